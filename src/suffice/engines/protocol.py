"""What the queries ask of an engine."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from suffice.arrays import Bools, Floats
from suffice.columns.box import Box
from suffice.models.goal import Goal
from suffice.search.offers import Offers
from suffice.search.oracle import Oracle

# The model's outcome for one row, or None where that settles nothing about the rows around it.
Judge = Callable[[Floats], float | None]
# For each column that must change, the closed range to pick from; NaN for a missing value.
Change = dict[int, tuple[float, float]]


class Probe(Oracle, Protocol):
    """Over features: with these held at the row, does no point of the box meet the goal?"""

    def shortlist(self, cost: Floats, most: int) -> Offers:
        """Candidates among which is every set whose freeing meets the goal, or a subset of it."""

    def witness(self, held: Bools) -> Change:
        """A point that leaves `held` at the row. A check or sweep must have ended on that set."""


class Engine(Protocol):
    def probe(self, row: Floats, box: Box, goal: Goal) -> Probe: ...
