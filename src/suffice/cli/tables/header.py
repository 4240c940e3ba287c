"""Decide where a table starts, and which of its columns are the model's."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterable, Sequence

from suffice.cli.tables.cells import Row, is_blank, parse, spelling
from suffice.columns.column import Name
from suffice.columns.names import loose, match
from suffice.errors import BadInput

HEAD = 200  # how far down the header may be, and how many rows are compared with a doubtful one


def is_unnamed(names: Sequence[Name]) -> bool:
    return list(names) == list(range(len(names)))


def find_start(
    candidates: Iterable[Sequence[object]], names: Sequence[Name], text: Collection[Name]
) -> int:
    """The index of the first candidate that has the model's names, or else is not a title."""
    wanted, unnamed = set(map(loose, names)), is_unnamed(names)
    nearest: list[str] = []
    nearest_score = (0, 0)
    for index, cells in enumerate(candidates):
        if is_blank(cells):
            continue
        labels = list(map(spelling, cells))
        score = len(wanted.intersection(map(loose, labels))), sum(map(bool, labels))
        starts = not _is_title(labels, len(names), text) if unnamed else score[0] == len(wanted)
        if starts:
            return index
        if score > nearest_score:
            nearest, nearest_score = labels, score
    if not nearest:
        raise BadInput(f"The table is empty, or starts below its first {HEAD} lines. Add rows.")
    if unnamed:
        raise wrong_width(len(names), len(nearest))
    try:
        match(names, nearest)
    except BadInput as error:
        where = "" if nearest_score[0] else f" The header must be in the first {HEAD} lines."
        raise BadInput(f"{error}{where}") from None
    raise AssertionError("A row that lacks some names cannot match them all.")


def locate(
    first: Row, below: Iterable[Row], names: Sequence[Name], text: Collection[Name]
) -> tuple[list[int], bool]:
    """The positions of the model's columns, and whether the first row is a header."""
    place, labels = first[0], list(map(spelling, first[1]))
    if not is_unnamed(names):
        return match(names, ["" if cell is None else str(cell) for cell in first[1]]), True

    n = len(names)
    rows = [dict(enumerate(map(spelling, cells))) for _, cells in below]
    columns = [{row.get(i, "") for row in rows} for i in range(len(labels))]
    # A name does not turn up again in its own column, as a category would.
    recurs = any(
        _is_word(label) and label in column for label, column in zip(labels, columns, strict=True)
    )
    doubt = BadInput(
        f"The model has no column names, and {place} could be a header or a row of data. Give "
        f"the table one header of words, such as x0, x1 and so on, above its {n} columns."
    )
    if is_numbered(labels, n) and not recurs:
        if len(labels) == n and _could_count_up(columns):
            raise doubt
        if labels[0]:  # Only pandas' unnamed index column puts it beyond doubt.
            warnings.warn(f"Reading {place} (0 to {n - 1}) as the header, not data.", stacklevel=1)
        return match(names, labels), True

    if len(labels) != n:
        raise wrong_width(n, len(labels))
    if n > 2 and labels == ["", *map(str, range(n - 1))]:  # pandas' index, and one column too few
        raise doubt
    if recurs or not all(map(_is_word, labels)):
        return list(range(n)), False
    if len(text) == n and labels != [f"x{i}" for i in range(n)]:  # No number can give it away.
        raise doubt
    return list(range(n)), True


def is_numbered(labels: Sequence[str], n: int) -> bool:
    """Whether the labels are 0 to n - 1, beside which only words and blanks may stand."""
    numbers = [label for label in labels if label and not _is_word(label)]
    return sorted(numbers) == sorted(map(str, range(n))) and (
        len(labels) > n or numbers == list(map(str, range(n)))
    )


def wrong_width(n: int, width: int) -> BadInput:
    return BadInput(
        f"The model has no column names, so the table must hold exactly its {n} columns, in "
        f"order, but it has {width}. Keep only the model's columns, or head them "
        f"0 to {n - 1} and the others with words."
    )


def _is_word(label: str) -> bool:
    return parse(label) is None and any(map(str.isalpha, label))


def _is_title(labels: Sequence[str], n: int, text: Collection[Name]) -> bool:
    return n > 1 and 0 not in text and _is_word(labels[0]) and not any(labels[1:])


def _could_count_up(columns: Sequence[set[str]]) -> bool:
    """Whether 0, 1, 2, ... would pass for one more row: whole numbers, of no unusual size."""
    wholes = [[float(cell) for cell in column if cell.isdecimal()] for column in columns]
    return all(wholes) and (len(columns) <= 2 or max(map(max, wholes)) >= len(columns) - 1)
