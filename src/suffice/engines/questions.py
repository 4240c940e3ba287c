"""Questions about every input of a box, and the forms that their answers take."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats
from suffice.decisions.decision import Decision
from suffice.models.goal import Goal


class Found(NamedTuple):
    exists: bool | None  # None if that is undecided
    points: tuple[Floats, ...] = ()  # rows of the box that show it, clear of any doubt


NOTHING, UNDECIDED = Found(False), Found(None)


@dataclass(frozen=True)
class PairQuestion:
    """Are there two points that share all but the `free` features, and get other predictions?

    For classes, one feature is free. With a `direction`, it is one numeric column, the second
    point has the greater number, and its prediction must be lower (-1) or higher (1).
    """

    decision: Decision
    free: Bools
    direction: int = 0

    def is_met(self, first: NDArray[Any], second: NDArray[Any]) -> Bools:
        """From the outcomes of the two points. Of tuples, any one entry may move."""
        if self.decision.tuples:
            first, second = (np.array(own.tolist(), object) for own in (first, second))
            return np.asarray(self._moves(first, second).any(axis=-1))
        return self._moves(first, second)

    def _moves(self, first: NDArray[Any], second: NDArray[Any]) -> Bools:
        kind = object if first.dtype == object else np.float64  # Exact scores stay exact.
        rise = np.asarray(second, kind) - np.asarray(first, kind)
        moved = self.direction * rise if self.direction else np.abs(rise)
        return np.asarray(moved > (self.decision.tolerance or 0))

    def ways(self) -> list[tuple[Goal, Goal]]:
        """For classes: a goal for each point. With no direction, the points may be swapped."""
        assert self.decision.classes is not None
        goals = [self.decision.other_than(c).opposite for c in range(len(self.decision.classes))]
        return [(a, b) if self.direction >= 0 else (b, a) for a, b in combinations(goals, 2)]


class Relevance(NamedTuple):
    """By feature."""

    matters: Bools
    decided: Bools
    pair: Callable[[int], tuple[Floats, ...]]  # for one that matters: points differing only in it

    @staticmethod
    def of(found: dict[int, Found], count: int) -> Relevance:
        matters, decided = np.zeros((2, count), bool)
        for member, own in found.items():
            matters[member], decided[member] = bool(own.exists), own.exists is not None
        return Relevance(matters, decided, lambda member: found[member].points)


class Bounds(NamedTuple):
    """Certain bounds on a share."""

    lower: Fraction
    upper: Fraction
    estimate: float | None = None  # where the engine has a better one than plain sampling gives

    def settles(self, level: Fraction | None) -> bool:
        """Whether they are equal, or show on which side of `level` the share is."""
        return self.lower == self.upper or (
            level is not None and not self.lower < level <= self.upper
        )
