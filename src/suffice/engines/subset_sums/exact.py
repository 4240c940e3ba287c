"""Exact shares, from tallies that meet in the middle."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from suffice.arrays import Integers, integers
from suffice.budget import Budget
from suffice.engines.subset_sums.addends import Discrete, Stretch
from suffice.engines.subset_sums.tally import Plan, Tally
from suffice.engines.subset_sums.work import (
    BIG_WORK,
    MOST_SUMS,
    affordable,
    spend,
)

_LOOKUPS = 2**15  # between two looks at the clock


class _Halves:
    """A sum of addends as two tallies. The more it will be asked, the smaller one of them is."""

    def __init__(self, addends: Sequence[Discrete], questions: int) -> None:
        addends, splits = sorted(addends, key=lambda own: own.width), []
        for every in (2, 3, 5, len(addends) + 1) if questions > 4 else (2,):
            small = Plan(addends[every - 1 :: every])
            large = Plan([own for i, own in enumerate(addends, 1) if i % every])
            lookups = questions * small.size * max(small.lookup, large.lookup)
            splits.append((small.work + large.work + lookups, small, large))
        self.work, self._small, self._large = min(splits, key=lambda split: split[0])
        self.total = self._small.total * self._large.total

    def at_most(self, limits: Integers, budget: Budget) -> Integers | None:
        """For each limit, the number of draws whose sum is no greater."""
        small, large = self._small.run(budget), self._large.run(budget)
        if small is None or large is None:
            return None
        running = np.cumsum(np.append(0, integers(large.counts, self.total)))
        sums, weights = small.sums[::-1], integers(small.counts, self.total)[::-1]
        result, height = np.zeros(len(limits), running.dtype), max(1, _LOOKUPS // len(sums))
        for top in range(0, len(limits), height):
            for left in range(0, len(sums), _LOOKUPS):
                rows, own = slice(top, top + height), slice(left, left + _LOOKUPS)
                rest = limits[rows, None] - sums[own]
                if not spend(budget, rest.size * self._large.lookup):
                    return None
                result[rows] += running[large.sums.searchsorted(rest, "right")] @ weights[own]
        return result


def _ends(addends: Sequence[Discrete]) -> Stretch:
    return sum(int(own.values[0]) for own in addends), sum(int(own.values[-1]) for own in addends)


def _cuts(stretches: Sequence[Stretch], least: int, most: int) -> list[Stretch]:
    """Each stretch as the sums above one number and up to another, neither far out."""
    return [
        (low := min(max(first - 1, least - 1), most), min(max(last, low), most))
        for first, last in stretches
    ]


def _within(
    addends: Sequence[Discrete], cuts: Sequence[Stretch], shifts: Integers, budget: Budget
) -> tuple[list[Integers], int] | None:
    """For each stretch and each shift of the sum, the draws within it; and the number of all."""
    least, most = _ends(addends)
    ends = sorted({end for own in cuts for end in own})
    size = max(map(abs, (*ends, least, most))) + int(np.abs(shifts).max())
    limits = integers(ends, size)[:, None] - integers(shifts, size)
    inside = (least <= limits) & (limits < most)
    halves = _Halves(addends, int(inside.sum()))
    counts = np.zeros(limits.shape, object)
    counts[limits >= most] = halves.total
    if inside.any():
        if not affordable(budget, halves.work):
            return None
        if (found := halves.at_most(limits[inside], budget)) is None:
            return None
        counts[inside] = found
    return [counts[ends.index(high)] - counts[ends.index(low)] for low, high in cuts], halves.total


def shares(
    addends: Sequence[Discrete], stretches: Sequence[Stretch], budget: Budget
) -> list[Fraction] | None:
    """The chance of a sum in each stretch. None if that takes too much time or memory."""
    found = _within(addends, _cuts(stretches, *_ends(addends)), np.zeros(1, np.int64), budget)
    return found and [Fraction(own[0], found[1]) for own in found[0]]


def pair_shares(
    held: Sequence[Discrete],
    free: Sequence[Discrete],
    stretches: Sequence[Stretch],
    budget: Budget,
) -> tuple[Fraction, Fraction] | None:
    """For two sums that share the held addends: the chance that both fall in the same stretch,
    and that both fall in any."""
    cuts = _cuts(stretches, *_ends([*held, *free]))
    if (tally := _held_sums(held, free, cuts, budget)) is None:
        return None
    if (found := _within(free, cuts, tally.sums, budget)) is None:
        return None
    (counts, total), weights, same, either = found, tally.counts.astype(object), 0, 0
    for start in range(0, len(weights), _LOOKUPS):
        part = slice(start, start + _LOOKUPS)
        if not spend(budget, len(weights[part]) * len(counts) * BIG_WORK):
            return None
        same += weights[part] @ sum(own[part] ** 2 for own in counts)
        either += weights[part] @ sum(own[part] for own in counts) ** 2
    pairs = int(weights.sum()) * total**2
    return Fraction(same, pairs), Fraction(either, pairs)


def _held_sums(
    held: Sequence[Discrete], free: Sequence[Discrete], cuts: Sequence[Stretch], budget: Budget
) -> Tally | None:
    """All of them or, if that is cheaper, one for each run that the free sums treat alike."""
    own, other = Plan(held), Plan(free)
    least, most = _ends(held)
    free_least, free_most = _ends(free)
    ends = {end for cut in cuts for end in cut if least + free_least <= end < most + free_most}
    runs = len(ends) * other.size
    if runs < min(own.size, MOST_SUMS):
        halves = _Halves(held, runs)
        if other.work + halves.work < own.work:
            if not affordable(budget, other.work + halves.work) or not (tally := other.run(budget)):
                return None
            size = sum(map(abs, (least, most, free_least, free_most)))
            tops = integers(sorted(ends), size)[:, None] - integers(tally.sums, size)
            tops = np.unique(np.append(tops, integers([most], size)))
            running = halves.at_most(tops, budget)
            return None if running is None else Tally(tops, np.diff(running, prepend=0))
    return own.run(budget) if affordable(budget, own.work) else None
