"""A last row of totals would be explained as a row, or would stretch a reference's domain."""

from __future__ import annotations

import numpy as np

from suffice.arrays import Floats
from suffice.cli.tables.cells import Columns


class Totals:
    """For each column of numbers, over the rows so far."""

    def __init__(self) -> None:
        self._sums = self._largest = self._filled = np.zeros(1)

    def add(self, columns: Columns) -> None:
        numbers = _numbers(columns)
        numbers[np.isnan(numbers)] = 0
        with np.errstate(all="ignore"):
            self._sums = self._sums + numbers.sum(axis=1)
        self._largest = np.maximum(self._largest, np.abs(numbers).max(axis=1, initial=0))
        self._filled = self._filled + np.count_nonzero(numbers, axis=1)

    def end(self, columns: Columns) -> bool:
        """Whether these last rows end with the totals."""
        self.add([column[:-1] for column in columns])
        last = _numbers(columns)[:, -1]
        with np.errstate(all="ignore"):
            adds_up = np.isnan(last) | np.isclose(last, self._sums, rtol=1e-9, atol=0)
        # Small or sparse columns add up by chance.
        telling = (self._filled >= 3) & (np.abs(last) > self._largest)
        return bool(adds_up.all() and telling.sum() >= 2)


def _numbers(columns: Columns) -> Floats:
    numeric = [column for column in columns if column.dtype != object]
    return np.array(numeric, np.float64).reshape(len(numeric), len(columns[0]))
