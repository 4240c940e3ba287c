"""Read CSV and TSV: with pandas where the file is regular, and otherwise cell by cell."""

from __future__ import annotations

import csv
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from suffice.cli.tables.cells import MISSING, Columns, Numbers, Row, categories, is_blank, read_rows
from suffice.cli.tables.header import HEAD, find_start, locate
from suffice.columns.column import Name
from suffice.errors import BadInput

DELIMITERS = "\t;,|"  # In order of preference: beside a tab or semicolon, a comma is a decimal.
SNIFFED_LINES, SNIFFED_CHARACTERS = 5, 4096

# From 3.1 pandas always rounds correctly, and deprecates the option that asks for it.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
EXACT: dict[str, Any] = {} if _PANDAS >= (3, 1) else {"float_precision": "round_trip"}


def read_delimited(path: Path, names: Sequence[Name], text: Collection[Name]) -> Columns:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return _read(file, names, text)
    except UnicodeDecodeError as error:
        raise BadInput(
            'The file is not UTF-8 text. Save it as "CSV UTF-8", or as an .xlsx or .parquet file.'
        ) from error
    except csv.Error as error:
        raise BadInput(f"Cannot split the first lines ({error}). Close every quote.") from error


def _read(file: TextIO, names: Sequence[Name], text: Collection[Name]) -> Columns:
    head = list(islice(file, 2 * HEAD))
    if head and "\0" in head[0]:  # UTF-16 without a byte-order mark decodes, into nonsense.
        raise UnicodeDecodeError("utf-8", b"\0", 0, 1, "not text")
    start, delimiter, first, end = _find_table(head, names, text)
    width = len(first)

    def rows(lines: Iterable[str], skipped: int) -> Iterator[Row]:
        return _rows(islice(lines, skipped, None), skipped, delimiter, width)

    # The head may end inside a quoted cell, so it is split leniently.
    below = (("", cells) for cells in _split(head[end:], delimiter) if not is_blank(cells))
    positions, has_header = locate((f"line {start + 1}", first), below, names, text)
    skipped = end if has_header else start
    numbers = Numbers(point_is_decimal=delimiter == ",")

    if file.seekable():
        with suppress(ValueError, csv.Error):  # Cell by cell, below, it is read or explained.
            for row in islice(rows(head, skipped), HEAD // 2):
                read_rows([row], positions, names, text, numbers)
                if numbers.certain:
                    break
            # While the mark is in doubt, name one that no number has: pandas then takes integers.
            decimal = numbers.mark if numbers.certain else "." if delimiter == "," else "\x1f"
            is_text = {at: name in text for at, name in zip(positions, names, strict=True)}
            return _read_quickly(file, skipped, delimiter, decimal, width, is_text)
        file.seek(0)
        head, numbers = [], Numbers(point_is_decimal=delimiter == ",")
    columns = read_rows(rows(chain(head, file), skipped), positions, names, text, numbers)
    numbers.check_certain()
    return columns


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


def _rows(lines: Iterable[str], skipped: int, delimiter: str, width: int) -> Iterator[Row]:
    reader = _split(lines, delimiter, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            if not is_blank(cells):
                if len(cells) != width:
                    raise BadInput(
                        f"The table has {width} columns, but line {line} has {len(cells)}: "
                        f"{delimiter.join(cells)[:60]!r}. Give every row one cell for each "
                        f"column, quote cells that hold {delimiter!r}, and remove any notes."
                    )
                yield f"line {line}", cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise BadInput(
            f"Cannot split line {line} into cells ({error}). Close every quote, and double "
            "any quote inside a quoted cell."
        ) from error


def _read_quickly(
    file: TextIO, skipped: int, delimiter: str, decimal: str, width: int, is_text: dict[int, bool]
) -> Columns:
    """Give what `read_rows` would, or raise ValueError or csv.Error."""
    filled = np.fromiter(_filled(_rewind(file, skipped), delimiter, width), dtype=bool)
    if not filled.any():
        raise ValueError("There are no rows.")
    missing: Any = {at: MISSING for at, textual in is_text.items() if not textual}
    frame: pd.DataFrame = pd.read_csv(
        _rewind(file, skipped),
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


def _rewind(file: TextIO, skipped: int) -> TextIO:
    file.seek(0)
    for _ in range(skipped):
        file.readline()
    return file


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
