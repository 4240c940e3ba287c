"""How raw scores become a class, and which scores give which class."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from functools import partial

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.models.goal import Below, Goal


class Rule(ABC):
    """Classes are numbered from 0."""

    def __init__(self) -> None:
        self._goals: dict[tuple[int, bool], Goal] = {}

    @abstractmethod
    def decide(self, scores: Floats) -> tuple[Ints, Bools]:
        """The class of each row, and whether rounding could make the original differ."""

    @abstractmethod
    def _ways_out(self, label: int) -> list[Below]:
        """Inequalities of which one holds exactly where the class is another."""

    def unstable(self, scores: Floats) -> bool:
        """Whether the library's ruling on these scores of its own could turn on a third class."""
        return False

    def other_than(self, label: int) -> Goal:
        if (label, False) not in self._goals:
            options = tuple((way,) for way in self._ways_out(label))
            self._goals[label, False] = Goal(options, partial(operator.ne, label))
        return self._goals[label, False]

    def exactly(self, label: int) -> Goal:
        if (label, True) not in self._goals:
            option = tuple(map(_opposite, self._ways_out(label)))
            self._goals[label, True] = Goal((option,), partial(operator.eq, label))
        return self._goals[label, True]


def _opposite(below: Below) -> Below:
    terms = tuple((score, -sign) for score, sign in below.terms)
    return Below(terms, -below.bound, below.band, None if below.tie is None else not below.tie)


class Cuts(Rule):
    """One score, and a class between each cut and the next."""

    def __init__(self, cuts: list[float], bands: list[float]) -> None:
        super().__init__()
        self.cuts, self.bands = np.array(cuts), np.array(bands)

    def decide(self, scores: Floats) -> tuple[Ints, Bools]:
        past = scores - self.cuts
        return (past > 0).sum(axis=1), (np.abs(past) <= self.bands).any(axis=1)

    def _ways_out(self, label: int) -> list[Below]:
        return [
            Below(((0, sign),), sign * float(self.cuts[cut]), float(self.bands[cut]))
            for cut, sign in ((label - 1, 1), (label, -1))
            if 0 <= cut < len(self.cuts)
        ]


class Largest(Rule):
    """The largest score wins. The link may merge two that are within `blur` of each other."""

    def __init__(self, classes: int, error: float, blur: float, plain_vote: bool) -> None:
        super().__init__()
        self.classes, self.blur, self.plain_vote = classes, blur, plain_vote
        self.band = 2 * error + blur

    def decide(self, scores: Floats) -> tuple[Ints, Bools]:
        labels, ranked = scores.argmax(axis=1), np.sort(scores, axis=1)
        lead = ranked[:, -1] - ranked[:, -2]
        if self.plain_vote:  # Our sums are the library's, bit for bit; only its division remains.
            return labels, (lead > 0) & (lead <= self.blur)
        return labels, lead <= self.band

    def unstable(self, scores: Floats) -> bool:
        second, first = np.sort(scores)[-2:]
        return self.classes > 2 and not self.plain_vote and bool(0 < first - second <= self.blur)

    def _ways_out(self, label: int) -> list[Below]:
        return [
            Below(
                ((label, 1), (rival, -1)),
                0.0,
                self.band,
                rival < label if self.plain_vote else None,
            )
            for rival in range(self.classes)
            if rival != label
        ]
