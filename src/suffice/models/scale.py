"""One number that a model reports, and which raw scores put it past a threshold."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from suffice.arrays import Floats
from suffice.models.goal import Below, Terms
from suffice.models.link import Link, first_reaching

_ROUNDINGS = 16


@dataclass(frozen=True)
class Scale:
    """The number is `link` of a signed sum of scores, or `mirror` minus that."""

    terms: Terms
    link: Link
    mirror: float | None = None
    exact: bool = False  # the library computes it just as we do, bit for bit

    @staticmethod
    def of_class(label: int, scores: int, link: Link, chances: bool, plain_vote: bool) -> Scale:
        """The probability of one of two classes, or its score where there are no `chances`."""
        if link.shape == "softmax":
            terms, link = ((1, 1), (0, -1)), replace(link, shape="sigmoid")
        elif scores == 2 and not link.after:
            return Scale(((label, 1),), link, exact=plain_vote)
        else:
            terms = ((scores - 1, 1),)
        return Scale(terms, link, None if label else float(chances))

    def values(self, scores: Floats, shift: float | Floats = 0.0) -> Floats:
        linked = self.link(Below(self.terms, 0.0, 0.0).excess(scores) + shift)
        return linked if self.mirror is None else self.mirror - linked

    def at_least(self, level: float, *, strictly: bool = False) -> Below:
        """The inequality that holds where the number is at least `level`, or above it."""
        if self.mirror is None:
            return self._rising(level, strictly, 0.0)
        return self._rising(-level, not strictly, self.mirror).opposite()

    def _rising(self, level: float, strictly: bool, offset: float) -> Below:
        """Where `link - offset` reaches the level."""
        link, terms = self.link, tuple((score, -sign) for score, sign in self.terms)
        is_chance = offset or link.shape == "sigmoid" or link.has_flats
        slop = _ROUNDINGS * link.roundoff * max(abs(level), 1.0 if is_chance else 1e-30)
        if link.shape == "identity" and not (link.after or self.exact):
            cut = (level + offset) * link.divisor
            return Below(terms, -cut, slop * link.divisor)
        levels = np.array([level - slop, level, math.nextafter(level, math.inf), level + slop])

        def curve(scores: Floats) -> Floats:
            return link(scores) - offset

        before, reaching, passing, after = first_reaching(curve, levels).tolist()
        cut = passing if strictly else reaching
        if self.exact:
            return Below(terms, -cut, 0.0, tie=True)
        if link.has_flats and passing - reaching > (reaching - before) + (after - passing):
            # The curve rests exactly at the level, so only one end of that stretch is in doubt.
            before, after = (passing, after) if strictly else (before, reaching)
        blur = max(cut - before, after - cut) + _ROUNDINGS * link.roundoff * abs(cut)
        return Below(terms, -cut, blur)
