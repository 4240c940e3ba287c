"""What the estimator is given, as functions of the user's columns."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from suffice.arrays import Bools, Floats, Ints


class Inputs(Protocol):
    """Each input depends on one column. Categories are their numbers, and a missing value NaN."""

    @property
    def column(self) -> Ints:
        """By input."""

    @property
    def curved(self) -> Bools:
        """By input: whether it is merely monotone between breaks, and not constant or affine."""

    @property
    def bare(self) -> Bools:
        """By input: whether it is the column's own number."""

    def breaks(self, column: int) -> Floats:
        """Cuts, each the greatest float of the stretch below it."""

    def of(self, column: int, numbers: Floats) -> Floats:
        """That column's inputs at each number, (numbers, inputs), as the estimator gets them."""

    def all(self, rows: Floats) -> Floats:
        """Every input of each row, (rows, inputs)."""


class Unchanged:
    """The inputs of a bare estimator."""

    def __init__(self, count: int) -> None:
        self.column: Ints = np.arange(count)
        self.curved: Bools = np.zeros(count, bool)
        self.bare: Bools = np.ones(count, bool)

    def breaks(self, column: int) -> Floats:
        return np.empty(0)

    def of(self, column: int, numbers: Floats) -> Floats:
        return numbers[:, None]

    def all(self, rows: Floats) -> Floats:
        return rows
