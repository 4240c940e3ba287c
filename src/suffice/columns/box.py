"""A set of values for every column, chosen independently."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from suffice.arrays import Bools, Floats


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

    def copy(self) -> Box:
        arrays = self.low.copy(), self.high.copy(), self.whole.copy(), self.missing.copy()
        return Box(*arrays, dict(self.listed))

    def holds(self, rows: Floats) -> Bools:
        """For each value of one row or many, whether it is in the box."""
        inside = (self.low <= rows) & (rows <= self.high) & (~self.whole | (rows == np.floor(rows)))
        for column, numbers in self.listed.items():
            inside[..., column] &= np.isin(rows[..., column], numbers)
        return np.where(np.isnan(rows), self.missing, inside)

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
