"""A set of values for every column, chosen independently."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from suffice.arrays import Bools, Floats, Ints


@dataclass(eq=False)
class Box:
    """Arrays by column. A column with `low > high` holds no number.

    A box is edited only while it is being made: engines remember what they derive from one.
    """

    low: Floats
    high: Floats
    whole: Bools
    missing: Bools
    listed: dict[int, Floats] = field(default_factory=dict)  # the only numbers allowed, sorted
    # Groups of columns that move together, each with the only combinations that it may move to.
    # Such a group is one feature, with all of these columns.
    joint: tuple[tuple[Ints, Floats], ...] = ()

    def copy(self) -> Box:
        arrays = self.low.copy(), self.high.copy(), self.whole.copy(), self.missing.copy()
        return Box(*arrays, dict(self.listed), self.joint)

    def holds(self, rows: Floats, columns: Ints | None = None) -> Bools:
        """For each value of one row or many, of all columns or these, whether it is in the box."""
        at = slice(None) if columns is None else columns
        inside = (self.low[at] <= rows) & (rows <= self.high[at])
        inside &= ~self.whole[at] | (rows == np.floor(rows))
        for place, column in enumerate(self.listed if columns is None else columns.tolist()):
            if column in self.listed and len(numbers := self.listed[column]):
                place = column if columns is None else place
                next_up = numbers[np.searchsorted(numbers[:-1], rows[..., place])]
                inside[..., place] &= next_up == rows[..., place]
        return np.where(np.isnan(rows), self.missing[at], inside)

    def moves(self, group: int, row: Floats) -> Bools:
        """Which combinations of a joint group the row may move to."""
        columns, combinations = self.joint[group]
        same = (combinations == row[columns]) | (np.isnan(combinations) & np.isnan(row[columns]))
        return np.asarray((same | self.holds(combinations, columns)).all(axis=1))

    def pin(self, column: int, value: float) -> None:
        self.missing[column], self.whole[column] = value != value, False
        self.low[column], self.high[column] = (
            (value, value) if value == value else (np.inf, -np.inf)
        )
        if column in self.listed:  # The list may lack it.
            self.listed[column] = np.array([value] * (value == value), np.float64)

    def adopt(self, column: int, other: Box) -> None:
        self.low[column], self.high[column] = other.low[column], other.high[column]
        self.whole[column], self.missing[column] = other.whole[column], other.missing[column]
        self.listed.pop(column, None)
        if column in other.listed:
            self.listed[column] = other.listed[column]

    def intersect(self, column: int, other: Box) -> None:
        self.low[column] = max(self.low[column], other.low[column])
        self.high[column] = min(self.high[column], other.high[column])
        self.whole[column] |= other.whole[column]
        self.missing[column] &= other.missing[column]
        if lists := [box.listed[column] for box in (self, other) if column in box.listed]:
            numbers = np.intersect1d(lists[0], lists[-1])
            self.only(column, numbers[(numbers == np.floor(numbers)) | ~self.whole[column]])

    def only(self, column: int, numbers: Floats) -> None:
        self.listed[column], self.whole[column] = numbers, False
        if not len(numbers):
            self.low[column], self.high[column] = np.inf, -np.inf

    def take(self, column: int, outer: Box, low: Floats, high: Floats) -> None:
        """Hold what `outer` has in these rising pieces; a last one of NaN stands for missing."""
        self.adopt(column, outer)
        self.missing[column] = gap = bool(np.isnan(low[-1]))
        low, high = low[: len(low) - gap], high[: len(high) - gap]
        if not len(low):
            self.low[column], self.high[column] = np.inf, -np.inf
        elif column in outer.listed:
            numbers = outer.numbers(column)
            piece = np.searchsorted(high[:-1], numbers)
            self.only(column, numbers[(low[piece] <= numbers) & (numbers <= high[piece])])
        else:
            least, most = max(low[0], outer.low[column]), min(high[-1], outer.high[column])
            ends = (np.ceil(least), np.floor(most)) if self.whole[column] else (least, most)
            self.low[column], self.high[column] = ends

    def numbers(self, column: int) -> Floats:
        """The listed numbers of a column that lie within its bounds."""
        numbers = self.listed[column]
        inside: Bools = (self.low[column] <= numbers) & (numbers <= self.high[column])
        return numbers[inside]

    def ends(self) -> tuple[Floats, Floats]:
        """The least and greatest number that each column can take."""
        low = np.where(self.whole, np.ceil(self.low), self.low)
        high = np.where(self.whole, np.floor(self.high), self.high)
        for column in self.listed:
            numbers = self.numbers(column)
            low[column], high[column] = numbers.min(initial=np.inf), numbers.max(initial=-np.inf)
        return low, high

    def single_valued(self) -> Bools:
        low, high = self.ends()
        return np.where(self.missing, low > high, low == high)
