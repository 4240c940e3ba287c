"""What it costs to move a row."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from suffice.arrays import Floats, Ints


class Prices(NamedTuple):
    """By column."""

    per_unit: Floats  # of the distance between two numbers; NaN for categories
    per_switch: Floats  # to another category, or to or from missing

    def of(self, columns: Ints, old: Floats, new: Floats) -> Floats:
        """The cost of each move."""
        with np.errstate(over="ignore", invalid="ignore"):
            moved = self.per_unit[columns] * np.abs(new - old)
        same = (old == new) | (np.isnan(old) & np.isnan(new))
        return np.where(np.isnan(moved), self.per_switch[columns] * ~same, moved)

    def total(self, old: Floats, new: Floats) -> float:
        return float(self.of(np.arange(len(old)), old, new).sum())
