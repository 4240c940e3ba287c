"""What a search looks for, in terms of raw scores."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Floats

Terms = tuple[tuple[int, int], ...]  # (score, +1 or -1)


class Below(NamedTuple):
    """A signed sum of scores is below `bound`.

    Within `blur` of it, plus the model's own error for each term, only the original can tell.
    """

    terms: Terms
    bound: float
    blur: float
    tie: bool | None = None  # whether an exact tie counts, where sums are compared as they are

    def opposite(self) -> Below:
        terms = tuple((score, -sign) for score, sign in self.terms)
        return Below(terms, -self.bound, self.blur, None if self.tie is None else not self.tie)

    def excess(self, scores: Floats) -> Floats:
        """For each row, how far the sum is above the bound."""
        return np.asarray(sum(sign * scores[:, score] for score, sign in self.terms) - self.bound)


@dataclass(frozen=True, eq=False)
class Goal:
    """Met where every inequality of some option holds."""

    options: tuple[tuple[Below, ...], ...]
    measure: Callable[[Floats], NDArray[Any]]  # what the user's own model gives for each row,
    accepts: Callable[[Any], bool]  # and whether that meets the goal
    # A quicker `measure` for one point; None where its word would not carry to points around it.
    judge: Callable[[Floats], Any] | None = None

    def is_met(self, point: Floats) -> bool | None:
        """The ruling on a point that lies too close to a bound for arithmetic."""
        outcome = self.judge(point) if self.judge else self.measure(point[None])[0]
        return None if outcome is None else bool(self.accepts(outcome))

    def shortfall(self, scores: Floats) -> Floats:
        """For each row, how far its scores are from meeting the goal; negative if they do."""
        by_option = [np.max([b.excess(scores) for b in option], axis=0) for option in self.options]
        return np.asarray(np.min(by_option, axis=0))

    @cached_property
    def opposite(self) -> Goal:
        options = tuple(tuple(b.opposite() for b in choice) for choice in product(*self.options))
        return Goal(options, self.measure, lambda outcome: not self.accepts(outcome), self.judge)
