"""How raw scores become a class, and which scores give which class."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.models.goal import Below


class Rule(Protocol):
    """Classes are numbered from 0."""

    def decide(self, scores: Floats, error: float | Floats) -> tuple[Ints, Bools]:
        """The class of each row, and whether rounding could make the original differ."""

    def ways_out(self, label: int) -> list[Below]:
        """Inequalities of which one holds exactly where the class is another."""


class Cuts:
    """Bands along one number. Each inequality holds from one cut up, and `labels` rise with it."""

    def __init__(self, cuts: Sequence[Below], labels: Sequence[int]) -> None:
        self.cuts, self.labels = cuts, np.array(labels)

    def decide(self, scores: Floats, error: float | Floats) -> tuple[Ints, Bools]:
        band, doubtful = np.zeros(len(scores), np.int64), np.zeros(len(scores), bool)
        for cut in self.cuts:
            excess = cut.excess(scores)
            band += excess <= 0 if cut.tie else excess < 0
            if cut.tie is None:
                doubtful |= np.abs(excess) <= cut.blur + len(cut.terms) * error
        return self.labels[band], doubtful

    def ways_out(self, label: int) -> list[Below]:
        band = self.labels.tolist().index(label)
        return [cut.opposite() for cut in self.cuts[:band][-1:]] + list(self.cuts[band:][:1])


class Largest:
    """The largest score wins. The link may merge two that are within `blur` of each other."""

    def __init__(self, classes: int, blur: float, plain_vote: bool) -> None:
        self.classes, self.blur, self.plain_vote = classes, blur, plain_vote

    def decide(self, scores: Floats, error: float | Floats) -> tuple[Ints, Bools]:
        labels, ranked = scores.argmax(axis=1), np.sort(scores, axis=1)
        if self.plain_vote:  # Our sums are the library's, bit for bit; only its division remains.
            return labels, self.may_merge(scores)
        return labels, ranked[:, -1] - ranked[:, -2] <= self.blur + 2 * error

    def may_merge(self, scores: Floats) -> Bools:
        """Whether any score is just short of the top, which several others may share."""
        gaps = scores.max(axis=1, keepdims=True) - scores
        return np.asarray(((gaps > 0) & (gaps <= self.blur)).any(axis=1))

    def ways_out(self, label: int) -> list[Below]:
        rivals = [rival for rival in range(self.classes) if rival != label]
        ties = [rival < label if self.plain_vote else None for rival in rivals]
        return [
            Below(((label, 1), (rival, -1)), 0.0, self.blur, tie)
            for rival, tie in zip(rivals, ties, strict=True)
        ]
