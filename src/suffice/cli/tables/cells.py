"""Turn cells into numbers and categories, refusing any that can be read in two ways."""

from __future__ import annotations

import math
import re
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.columns.column import Name
from suffice.errors import BadInput

Row = tuple[str, Sequence[object]]  # where it is ("line 3"), and its cells
Columns = list[NDArray[Any]]

_CELLS_A_PIECE = 2**17

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "NULL", "None")
WORDS = {word.lower(): math.nan for word in MISSING} | {"true": 1.0, "false": 0.0}
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


class Piece(NamedTuple):
    """Some rows of a table. A cell that could not be read is NaN."""

    columns: Columns
    errors: dict[int, str]  # by the row's place in the piece


class Unsplit(list[object]):
    """Stands for the cells of a row that cannot be told apart. The first may be its id."""

    def __init__(self, error: str, first: Iterable[object] = ()) -> None:
        super().__init__(first)
        self.error = error


class BadCell(BadInput):
    """It casts no doubt on the other rows."""


def rows_a_piece(width: int) -> int:
    return 1 + _CELLS_A_PIECE // width


def spelling(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def is_blank(cells: Iterable[object]) -> bool:
    return not any(map(spelling, cells))


def parse(spelled: str) -> float | None:
    """The correctly rounded number, with either decimal mark, or None for other text."""
    try:
        # float() would take a code such as 2024_01 for a number.
        return None if "_" in spelled else float(spelled.replace(",", "."))
    except ValueError:
        return WORDS.get(spelled.lower())


def categories(cells: Iterable[object]) -> NDArray[np.object_]:
    return np.array([spelling(cell) or math.nan for cell in cells], dtype=object)


class Numbers:
    """Reads the numbers of one table, which must agree on their decimal mark."""

    def __init__(self, *, point_is_decimal: bool = False) -> None:
        self.mark = ""  # the first one met
        self.certain = False  # whether some number shows that it does not group thousands
        self._first = ""  # where it was met
        self._point_is_decimal = point_is_decimal

    def read(self, cell: object, place: str, name: Name) -> float:
        if isinstance(cell, int | float | Decimal):
            return float(cell)
        spelled = spelling(cell).replace("\N{MINUS SIGN}", "-")
        value = parse(spelled)
        if value is None:
            raise BadCell(
                f"{_describe(spelled, place, name)} is not a number. Write a plain number, with "
                "no unit or thousands separator, or leave the cell empty if it is missing."
            )
        mark = "." if "." in spelled else "," if "," in spelled else ""
        if mark and not (self.certain and mark == self.mark):
            self._note(mark, spelled, _describe(spelled, place, name))
        return value

    def _note(self, mark: str, spelled: str, described: str) -> None:
        if not self.mark:
            self.mark, self._first = mark, described
        if mark != self.mark:
            raise (BadCell if self.certain else BadInput)(
                f"Points and commas are mixed. {self._first} has {self.mark!r}. {described} has "
                f"{mark!r}. Use one decimal mark throughout, and no thousands separators."
            )
        trusted = mark == "." and self._point_is_decimal
        self.certain = trusted or not MAYBE_THOUSANDS.fullmatch(spelled)

    def check_certain(self) -> None:
        if self.mark and not self.certain:
            raise BadInput(
                f"{self._first} is ambiguous: {self.mark!r} may mark decimals or thousands, and "
                "no other number tells which. Remove thousands separators, or if these are "
                "decimals, add a trailing 0 to one of them."
            )


def _describe(spelled: str, place: str, name: Name) -> str:
    return f"The value {spelled[:60]!r} ({place}, column {name!r})"


def read_rows(
    rows: Iterable[Row],
    positions: Sequence[int],
    names: Sequence[Name],
    text: Collection[Name],
    numbers: Numbers,
) -> Piece:
    """The model's columns, which are at `positions` in each row."""
    stores: list[Any] = [[] if name in text else array("d") for name in names]
    errors: dict[int, str] = {}
    for at, (place, cells) in enumerate(rows):
        if isinstance(cells, Unsplit):
            errors[at] = cells.error
            cells = cells if 0 in positions and names[positions.index(0)] in text else []
        for position, name, store in zip(positions, names, stores, strict=True):
            cell = cells[position] if position < len(cells) else None  # Sheets omit empty ends.
            try:
                store.append(cell if name in text else numbers.read(cell, place, name))
            except BadCell as error:
                store.append(math.nan)
                errors.setdefault(at, str(error))
    return Piece([categories(s) if isinstance(s, list) else np.array(s) for s in stores], errors)


def read_in_pieces(
    rows: Iterator[Row], positions: Sequence[int], names: Sequence[Name], text: Collection[Name]
) -> Iterator[Piece]:
    numbers = Numbers()
    while some := list(islice(rows, rows_a_piece(len(names)))):
        yield read_rows(some, positions, names, text, numbers)
    numbers.check_certain()
