"""A short reason that keeps the prediction on a given share of its completions.

Shares are not monotone: holding one more feature can lower one. So nothing is inferred from one
set to another here. Samples suggest sets; a count proves one, or a fresh sample vouches for it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools
from suffice.budget import Budget
from suffice.engines.questions import Bounds
from suffice.queries.completions import Completions
from suffice.search.find import GUARANTEES, Result, Wanted

CONFIDENCE = 0.99
_MISSES_TO_SUGGEST = 100  # expected in a sample whose true share is the one asked for
_MISSES_TO_VOUCH = 1000
_MOST_DRAWS = 200_000
_FRESH_SAMPLES = 4
_STEPS_UNASKED = 200_000  # for one count, unless a size was asked for: a fraction of a second
_FEW = 6  # With no more features than this, every subset is tried unasked.

Rivals = Callable[[Bools], Iterator[Bools]]


class Likely(NamedTuple):
    result: Result
    share: Fraction | float | None  # a Fraction is certain
    confidence: float | None


class LikelyReason:
    def __init__(self, completions: Completions, level: Fraction, budget: Budget) -> None:
        self.completions, self.level, self.budget = completions, level, budget
        self._random = np.random.default_rng(0)
        self._known: dict[bytes, Bounds] = {}
        self._steps: int | None = None

    def _draws(self, misses: int) -> int:
        return min(int(misses / max(1 - self.level, Fraction(1, _MOST_DRAWS))), _MOST_DRAWS)

    def reaches(self, held: Bools, part: float) -> bool | None:
        """Whether the share is certainly high enough, spending at most this part of the budget."""
        bounds = self._known.get(held.tobytes())
        if bounds is None or not (bounds.settles(self.level) or self._steps):
            with self.budget.keeping_back(1 - part), self.budget.at_most(self._steps):
                bounds = self.completions.bounds(held, self.budget, self.level)
            self._known[held.tobytes()] = bounds
        return bounds.lower >= self.level if bounds.settles(self.level) else None

    def _suggestions(self, start: Bools) -> list[Bools]:
        """Ever larger sets within `start` that look good enough, by always freeing the safest."""
        completions, case = self.completions, self.completions.case
        assert case is not None
        count = min(self._draws(_MISSES_TO_SUGGEST), completions.chunk * 4)
        others = completions.draw(completions.everything, count, self._random)
        held, found = start, []
        while held.any() and not self.budget.exhausted:
            best, most = held, -1
            for smaller in one_fewer(held):
                if not self.budget.exhausted:
                    kept = completions.kept(case.values[None], smaller, others, self.budget)
                    best, most = (smaller, kept) if kept > most else (best, most)
            held = best
            if most >= float(self.level) * count - np.sqrt(_MISSES_TO_SUGGEST):
                found.append(held)
        return found[::-1]

    def _vouched(self, held: Bools) -> float | None:
        """The share of a fresh sample, if that shows the level to be reached."""
        from scipy.special import betaincinv

        draws = self._draws(_MISSES_TO_VOUCH)
        with self.budget.keeping_back(0.5):
            kept, drawn = self.completions.sample(held, draws, self._random, self.budget)
        # Clopper and Pearson's bound, with the risk divided among all the samples we may take.
        least = betaincinv(kept, drawn - kept + 1, (1 - CONFIDENCE) / _FRESH_SAMPLES) if kept else 0
        return kept / drawn if least >= self.level else None

    def find(self, sure: Bools, wanted: Wanted, asked: bool) -> Likely:
        """`sure` keeps the prediction on every completion. Unless a size was `asked`, it is
        enough that no single feature can go."""
        best, samples, self._steps = sure, _FRESH_SAMPLES, None if asked else _STEPS_UNASKED
        self._known[sure.tobytes()] = Bounds(Fraction(1), Fraction(1))
        with self.budget.keeping_back(0.6):
            suggestions = self._suggestions(sure)
        for held in suggestions:
            if reaches := self.reaches(held, 0.3):
                best = held
                break
            if reaches is None and samples and held.sum() <= wanted.most:
                samples -= 1
                if (share := self._vouched(held)) is not None:
                    return Likely(
                        Result(True, held, wanted.order[:0], None, 0, False), share, CONFIDENCE
                    )
        best, guarantee, lower = self._improved(best, wanted, asked)
        size = int(best.sum())
        if size > wanted.most:
            none = lower > wanted.most
            return Likely(
                Result(False if none else None, None, wanted.order[:0], None, lower, none),
                None,
                None,
            )
        complete = GUARANTEES.index(guarantee) >= GUARANTEES.index(
            wanted.size if asked else "irreducible"
        )
        result = Result(True, best, wanted.order[:0], guarantee, lower, complete)
        return Likely(result, self._known[best.tobytes()].lower, None)

    def _improved(self, best: Bools, wanted: Wanted, asked: bool) -> tuple[Bools, str, int]:
        """The set after all that counting can do for it, its guarantee, and a bound on any size."""
        best, clear = self._first_of(best, one_fewer)
        guarantee, lower = "irreducible" if clear else "valid", 0
        if wanted.size == "smallest" or best.sum() > wanted.most:
            better = None
            for size in range(min(int(best.sum()), wanted.most + 1)):
                better, clear = self._first(subsets(np.ones_like(best), size))
                best = best if better is None else better
                if better is not None or not clear:
                    break
                lower = size + 1
            if lower >= best.sum():
                return best, "smallest", lower
            guarantee = guarantee if better is None else "valid"
        elif clear and ((asked and wanted.size == "minimal") or best.sum() <= _FEW):
            found, clear = self._first_of(best, all_fewer)
            guarantee = "minimal" if clear else guarantee if found is best else "valid"
            best = found
        return best, guarantee if best.any() else "smallest", lower

    def _first(self, sets: Iterator[Bools]) -> tuple[Bools | None, bool]:
        """The first set that reaches the level, and whether all before it certainly do not."""
        clear = True
        for held in sets:
            if self.budget.exhausted:
                return None, False
            if reaches := self.reaches(held, 0.2):
                return held, clear
            clear &= reaches is False
        return None, clear

    def _first_of(self, best: Bools, rivals: Rivals) -> tuple[Bools, bool]:
        """Move to a rival for as long as one reaches the level; whether none is left undecided."""
        while (found := self._first(rivals(best)))[0] is not None:
            best = found[0]
        return best, found[1]


def subsets(held: Bools, size: int) -> Iterator[Bools]:
    for members in combinations(np.flatnonzero(held), size):
        subset = np.zeros_like(held)
        subset[list(members)] = True
        yield subset


def one_fewer(held: Bools) -> Iterator[Bools]:
    return subsets(held, int(held.sum()) - 1) if held.any() else iter(())


def all_fewer(held: Bools) -> Iterator[Bools]:
    return (subset for size in range(int(held.sum())) for subset in subsets(held, size))
