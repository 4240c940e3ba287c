"""Each column as a list of cells, within which a model cannot tell values apart."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.columns.box import Box
from suffice.columns.column import Column
from suffice.jit import kernel


@kernel
def _locate(first: Ints, high: Floats, rows: Floats, cells: Ints) -> None:
    for i in range(len(rows)):
        for column in range(rows.shape[1]):
            value, low, top = rows[i, column], first[column], first[column + 1] - 2
            if value != value:
                low = top + 1
            while low < top:
                middle = (low + top) >> 1
                if value <= high[middle]:
                    top = middle
                else:
                    low = middle + 1
            cells[i, column] = low


class Grid:
    """Column `j` owns cells `first[j]:first[j + 1]`: closed intervals in order, then missing."""

    def __init__(self, columns: Sequence[Column], cuts: Sequence[Floats]) -> None:
        """A cut is the greatest float of the interval below it. Each category is a cell."""
        tops = []
        for column, given in zip(columns, cuts, strict=True):
            least, most = column.ends
            given = given if column.categories is None else np.arange(most)
            inner = np.unique(given[(least <= given) & (given < most)])
            tops.append(np.append(inner, [most, np.nan]))
        sizes = [len(top) for top in tops]
        self.first: Ints = np.cumsum([0, *sizes])
        self.column: Ints = np.repeat(np.arange(len(columns)), sizes)
        self.high: Floats = np.concatenate(tops)
        with np.errstate(over="ignore"):
            self.low: Floats = np.nextafter(np.roll(self.high, 1), np.inf)
        self.low[self.first[:-1]] = [column.ends[0] for column in columns]
        categorical = np.array([column.categories is not None for column in columns])[self.column]
        self.low[categorical] = self.high[categorical]
        self.missing: Ints = self.first[1:] - 1
        self.low[self.missing] = np.nan
        self.possible: Bools = np.ones(len(self.high), bool)
        self.possible[self.missing] = [column.takes_missing for column in columns]
        # Any value stands for its cell; the one nearest to zero is safe in every arithmetic.
        self.sample: Floats = np.clip(0.0, self.low, self.high)
        self._looks_whole: dict[int, bool] = {}

    @staticmethod
    def of_bits(count: int) -> Grid:
        """The cells 0, 1 and missing for each column, made without a loop over the columns."""
        grid = Grid.__new__(Grid)
        grid.first, grid.column = 3 * np.arange(count + 1), np.repeat(np.arange(count), 3)
        grid.low = grid.high = grid.sample = np.tile([0.0, 1.0, np.nan], count)
        grid.missing, grid.possible = grid.first[1:] - 1, ~np.isnan(grid.low)
        grid._looks_whole = {}
        return grid

    def cuts(self, column: int) -> Floats:
        return self.high[self.first[column] : self.first[column + 1] - 2]

    def looks_whole(self, column: int) -> bool:
        """Whether the column is cut as a model cuts whole numbers: at them, or halfway between."""
        if column not in self._looks_whole:
            halves = 2 * self.cuts(column)
            on_halves = np.abs(halves - np.round(halves)) <= 1e-6 * (1 + np.abs(halves))
            self._looks_whole[column] = bool(len(halves) and on_halves.all())
        return self._looks_whole[column]

    def locate(self, rows: Floats) -> Ints:
        """The cell of each value in a matrix."""
        rows = rows if rows.flags.carray else np.array(rows, order="C")  # Compile for one layout.
        cells = np.empty(rows.shape, np.int64)
        _locate(self.first, self.high, rows, cells)
        return cells

    def cells_of(self, column: int, values: Floats) -> Ints:
        """The cell of each value of one column."""
        numbers = self.first[column] + self.cuts(column).searchsorted(values)
        return np.asarray(np.where(np.isnan(values), self.missing[column], numbers))

    def standing_for(self, box: Box) -> Floats:
        """For each cell that meets the box, one of the values that they share."""
        low, high = self.ends(box)
        return np.where(np.isin(self.column, list(box.listed)), low, np.clip(0.0, low, high))

    def ends(self, box: Box) -> tuple[Floats, Floats]:
        """Each cell's least and greatest number in the box; crossed if it has none."""
        low = np.maximum(self.low, box.low[self.column])
        high = np.minimum(self.high, box.high[self.column])
        if box.whole.any():
            whole = box.whole[self.column]
            low, high = np.where(whole, np.ceil(low), low), np.where(whole, np.floor(high), high)
        for column in box.listed:
            own, numbers = slice(self.first[column], self.missing[column]), box.numbers(column)
            padded = np.concatenate([[-np.inf], numbers, [np.inf]])
            low[own] = padded[1 + numbers.searchsorted(self.low[own])]
            high[own] = padded[numbers.searchsorted(self.high[own], side="right")]
        return low, high

    def meets(self, box: Box, ends: tuple[Floats, Floats] | None = None) -> Bools:
        """For each cell, whether it holds a value of the box."""
        low, high = ends or self.ends(box)
        met: Bools = low <= high
        met[self.missing] = box.missing
        return met
