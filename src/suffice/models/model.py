"""What every kind of model offers."""

from __future__ import annotations

from typing import Protocol

from suffice.arrays import Bools, Floats
from suffice.columns.grid import Grid


class Model(Protocol):
    """Rows are float64 matrices of the user's columns, in the model's order."""

    @property
    def grid(self) -> Grid: ...

    @property
    def read(self) -> Bools:
        """By column: whether any score depends on it."""

    @property
    def smooth(self) -> Bools:
        """By column: whether a score can change within one cell."""

    def scores(self, rows: Floats) -> Floats:
        """Raw scores, (rows, scores)."""

    def error(self, rows: Floats) -> float | Floats:
        """How far a score can be from the library's: one number, or one for each row."""
