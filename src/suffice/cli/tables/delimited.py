"""Read CSV and TSV: with pandas where the file is regular, and otherwise cell by cell."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from suffice.cli.tables.cells import (
    MISSING,
    Columns,
    Numbers,
    Piece,
    Row,
    Unsplit,
    categories,
    is_blank,
    read_rows,
)
from suffice.cli.tables.header import HEAD, find_start, locate
from suffice.columns.column import Name
from suffice.errors import BadInput

DELIMITERS = "\t;,|"  # In order of preference: beside a tab or semicolon, a comma is a decimal.
SNIFFED_LINES, SNIFFED_CHARACTERS = 5, 4096
_CHARACTERS_A_PIECE = 2**20
_UNDECODED = re.compile("[\udc80-\udcff]")  # A stray byte spoils only its own row.
_NOT_UTF_8 = 'is not UTF-8 text. Save it as "CSV UTF-8", or as an .xlsx or .parquet file.'

# From 3.1 pandas always rounds correctly, and deprecates the option that asks for it.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
EXACT: dict[str, Any] = {} if _PANDAS >= (3, 1) else {"float_precision": "round_trip"}


def read_delimited(path: Path, names: Sequence[Name], text: Collection[Name]) -> Iterator[Piece]:
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            yield from _read(file, names, text)
    except csv.Error as error:
        raise BadInput(f"Cannot split the first lines ({error}). Close every quote.") from error


def count_lines(path: Path) -> int:
    with path.open("rb") as file:
        parts = iter(partial(file.read, _CHARACTERS_A_PIECE), b"")
        return 1 + sum(part.count(b"\n") or part.count(b"\r") for part in parts)


def _read(file: TextIO, names: Sequence[Name], text: Collection[Name]) -> Iterator[Piece]:
    head = list(islice(file, 2 * HEAD))
    if head and "\0" in head[0]:  # UTF-16 without a byte-order mark decodes, into nonsense.
        raise BadInput(f"The file {_NOT_UTF_8}")
    try:
        start, delimiter, first, end = _find_table(head, names, text)
        # The head may end inside a quoted cell, so it is split leniently.
        below = (("", cells) for cells in _split(head[end:], delimiter) if not is_blank(cells))
        positions, has_header = locate((f"line {start + 1}", first), below, names, text)
    except (BadInput, csv.Error):
        _require_decoded(head)
        raise
    skipped, width = end if has_header else start, len(first)
    _require_decoded(head[:skipped])
    numbers = Numbers(point_is_decimal=delimiter == ",")
    is_text = {at: name in text for at, name in zip(positions, names, strict=True)}

    for lines in _whole_rows(head[skipped:], file, delimiter):
        rows = partial(_rows, lines, skipped, delimiter, width)
        for row in () if numbers.certain else islice(rows(), HEAD // 2):
            read_rows([row], positions, names, text, numbers)
            if numbers.certain:
                break
        # While the mark is in doubt, name one that no number has: pandas then takes integers.
        decimal = numbers.mark if numbers.certain else "\x1f"
        try:
            piece = Piece(_read_quickly(lines, delimiter, decimal, width, is_text), {})
        except (ValueError, csv.Error):  # Cell by cell, it is read or explained.
            piece = read_rows(rows(), positions, names, text, numbers)
        yield piece
        skipped += len(lines)
    numbers.check_certain()


def _require_decoded(lines: list[str]) -> None:
    if any(map(_UNDECODED.search, lines)):
        raise BadInput(f"The file {_NOT_UTF_8}") from None


def _whole_rows(lines: list[str], file: TextIO, delimiter: str) -> Iterator[list[str]]:
    """These lines and the rest of the file, in parts that never end inside a quoted cell."""
    while lines := lines + file.readlines(_CHARACTERS_A_PIECE):
        count = len(lines)
        if any('"' in line for line in lines):
            ends = (end for _, end, _ in _records(lines, delimiter, file))
            count = next(end for end in ends if end >= count)
        yield lines[:count]
        lines = lines[count:]


def _records(
    lines: list[str], delimiter: str, more: Iterable[str] = ()
) -> Iterator[tuple[int, int, list[str] | csv.Error]]:
    """Each row's first line, the line after its last, and its cells. It adds `more` as needed.

    A row that cannot be split counts as one line, so that a stray quote swallows no others.
    """
    at, further = 0, iter(more)

    def feed() -> Iterator[str]:
        nonlocal at
        while True:
            lines.extend(islice(further, at == len(lines)))
            if at == len(lines):
                return
            at += 1
            yield lines[at - 1]

    reader = _split(feed(), delimiter, strict=True)
    while (start := at) < len(lines):
        try:
            cells = next(reader)
        except csv.Error as error:
            cells, at, reader = error, start + 1, _split(feed(), delimiter, strict=True)
        yield start, at, cells


def _find_table(
    head: Sequence[str], names: Sequence[Name], text: Collection[Name]
) -> tuple[int, str, list[str], int]:
    """The line on which the table starts, its delimiter, its first row and the line after that."""
    tried = []

    def candidates() -> Iterator[list[str]]:
        for start in range(min(len(head), HEAD)):
            for delimiter in _sniff(head[start : start + SNIFFED_LINES]):
                with suppress(csv.Error):  # A title may open a quote that it never closes.
                    reader = _split(head[start:], delimiter)
                    cells = next(reader)
                    tried.append((start, delimiter, cells, start + reader.line_num))
                    yield cells

    return tried[find_start(candidates(), names, text)]


def _sniff(lines: Sequence[str]) -> Iterator[str]:
    """The first line's delimiter, judged with the lines below and then without them."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(DELIMITERS)
    for sample in ("".join(lines), lines[0]):
        with suppress(csv.Error):
            yield sniffer.sniff(sample[:SNIFFED_CHARACTERS], DELIMITERS).delimiter
    yield ","  # A single column has no delimiter to find.


def _split(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _rows(lines: list[str], skipped: int, delimiter: str, width: int) -> Iterator[Row]:
    for start, _, cells in _records(lines, delimiter):
        place = f"line {skipped + start + 1}"
        if isinstance(cells, csv.Error):
            error = (
                f"Cannot split {place} into cells ({cells}). Close every quote, and double "
                "any quote inside a quoted cell."
            )
            yield place, Unsplit(error)
        elif is_blank(cells):
            continue
        elif any(map(_UNDECODED.search, cells)):
            id = [] if _UNDECODED.search(cells[0]) else cells[:1]
            yield place, Unsplit(f"At {place}, the file {_NOT_UTF_8}", id)
        elif len(cells) == width:
            yield place, cells
        else:
            error = (
                f"The table has {width} columns, but {place} has {len(cells)}: "
                f"{delimiter.join(cells)[:60]!r}. Give every row one cell for each "
                f"column, quote cells that hold {delimiter!r}, and remove any notes."
            )
            yield place, Unsplit(error, cells[:1])


def _read_quickly(
    lines: list[str], delimiter: str, decimal: str, width: int, is_text: dict[int, bool]
) -> Columns:
    """Give what `read_rows` would, or raise ValueError or csv.Error."""
    filled = np.fromiter(_filled(iter(lines), delimiter, width), dtype=bool)
    if not filled.any():
        raise ValueError("There are no rows.")
    missing: Any = {at: MISSING for at, textual in is_text.items() if not textual}
    frame: pd.DataFrame = pd.read_csv(
        io.BytesIO("".join(lines).encode()),
        sep=delimiter,
        decimal=decimal,
        header=None,
        names=range(width),
        usecols=list(is_text),
        dtype={at: object if textual else np.float64 for at, textual in is_text.items()},
        na_values=missing,
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        **EXACT,
    )
    if len(frame) != len(filled):
        raise ValueError("pandas split the rows differently.")
    if not filled.all():
        frame = frame[filled]
    return [
        categories(frame[at].to_numpy()) if textual else frame[at].to_numpy()
        for at, textual in is_text.items()
    ]


def _filled(lines: Iterator[str], delimiter: str, width: int) -> Iterator[bool]:
    """Whether each row holds anything. Raises on a ragged one, which pandas would pad or cut."""
    for line in lines:  # Until the first quote, counting does the job faster than splitting.
        if '"' in line or "\0" in line:
            lines = chain([line], lines)
            break
        filled = line[0].isalnum() or bool(line.replace(delimiter, "").strip())
        if filled and line.count(delimiter) != width - 1:
            raise ValueError("A row is ragged.")
        yield filled
    for cells in _split(lines, delimiter, strict=True):
        content = "".join(cells).strip()
        if content and (len(cells) != width or "\0" in content):  # pandas ends a cell at a NUL.
            raise ValueError("A row is ragged, or is not text.")
        yield bool(content)
