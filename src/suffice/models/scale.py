"""One number that a model reports, and which raw scores put it past a threshold."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from suffice.arrays import Floats
from suffice.models.goal import Below, Terms
from suffice.models.link import Link, first_reaching

_ROUNDINGS = 16
_SMALLEST_SIZE = 1e-30  # Further down, float32 loses digits.


@dataclass(frozen=True)
class Scale:
    """The number is `link` of a signed sum of scores, or `mirror` minus that."""

    terms: Terms
    link: Link
    mirror: float | None = None
    exact: bool = False  # the library computes it just as we do, bit for bit
    is_chance: bool = False  # then it is rounded as coarsely as 1 is, however small it may be

    @staticmethod
    def of_class(label: int, scores: int, link: Link, chances: bool, plain_vote: bool) -> Scale:
        """The probability of one of two classes, or its score where there are no `chances`."""
        terms: Terms
        if link.shape == "softmax":
            terms, link = ((1, 1), (0, -1)), replace(link, shape="sigmoid")
        elif scores == 2 and not link.after:
            return Scale(((label, 1),), link, exact=plain_vote, is_chance=chances)
        else:
            terms = ((scores - 1, 1),)
        return Scale(terms, link, None if label else float(chances), is_chance=chances)

    def values(self, scores: Floats, shift: float | Floats = 0.0) -> Floats:
        linked = self.link(Below(self.terms, 0.0, 0.0).excess(scores) + shift, np.sign(shift))
        return linked if self.mirror is None else self.mirror - linked

    def at_least(self, level: float, *, strictly: bool = False, slack: float = 0.0) -> Below:
        """The inequality that holds where the number is at least `level`, or above it.

        `slack` is how far the level itself may be off.
        """
        if self.mirror is None:
            return self._rising(float(level), strictly, 0.0, slack)
        return self._rising(-float(level), not strictly, self.mirror, slack).opposite()

    def _rising(self, level: float, strictly: bool, offset: float, slack: float) -> Below:
        """Where `link - offset` reaches the level."""
        link, terms = self.link, tuple((score, -sign) for score, sign in self.terms)
        if not link.has_flats:
            size = max(abs(level), 1.0 if self.is_chance else _SMALLEST_SIZE)
            slack += _ROUNDINGS * link.roundoff * size
        if link.shape == "identity" and not (link.after or self.exact):
            return Below(terms, -(level + offset) * link.divisor, slack * link.divisor)

        def curve(scores: Floats) -> Floats:
            return link(scores, np.array([1.0, 0.0, -1.0])) - offset

        level = math.nextafter(level, math.inf) if strictly else level
        levels = np.array([level - slack, level, level + slack])
        earliest, cut, latest = first_reaching(curve, levels).tolist()
        if self.exact:
            return Below(terms, -cut, 0.0, tie=True)
        return Below(terms, -cut, max(cut - earliest, latest - cut) + 2 * math.ulp(cut))
