"""The chance that a sum falls somewhere: exact if that can be afforded, and else ever closer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from suffice.budget import Budget
from suffice.engines.questions import Bounds
from suffice.engines.subset_sums import exact
from suffice.engines.subset_sums.addends import Addend, Discrete, Stretch
from suffice.engines.subset_sums.blurred import WORK_A_CELL, on_grid
from suffice.engines.subset_sums.work import affordable

UNKNOWN = Bounds(Fraction(0), Fraction(1))
_GRIDS = 2**10, 2**13, 2**16, 2**18, 2**20, 2**21  # cells
_MOST_EXACT = 20_000  # addends; merely to plan for more would take seconds
_CLOSE = 0.005  # The middle of closer bounds is a better estimate than sampling gives.


def tightest(*known: Bounds) -> Bounds:
    lower, upper = max(own.lower for own in known), min(own.upper for own in known)
    return Bounds(lower, upper, float(lower + upper) / 2 if upper - lower < _CLOSE else None)


def share(
    addends: Sequence[Addend],
    inside: Stretch,
    outside: Sequence[Stretch],
    budget: Budget,
    level: Fraction | None = None,
) -> Bounds:
    """The sums `inside` count and those `outside` do not. Any others are undecided."""

    def exactly(listed: list[Discrete]) -> Bounds | None:
        found = exact.shares(listed, [inside, *outside], budget)
        return None if found is None else Bounds(found[0], Fraction(1 - sum(found[1:])))

    def roughly(unit: int) -> Bounds | None:
        if (grid := on_grid(addends, unit, budget)) is None:
            return None
        found = [Fraction(grid.surely_within(own).item()) for own in (inside, *outside)]
        return Bounds(found[0], Fraction(1 - sum(found[1:])))

    return _refine(addends, exactly, roughly, budget, level)


def share_alike(
    held: Sequence[Addend], free: Sequence[Addend], classes: Sequence[Stretch], budget: Budget
) -> Bounds:
    """Of two sums that share the held addends, in the same class. Sums in none are undecided."""

    def exactly(listed: list[Discrete]) -> Bounds | None:
        found = exact.pair_shares(listed[: len(held)], listed[len(held) :], classes, budget)
        return found and Bounds(found[0], 1 - (found[1] - found[0]))

    def roughly(unit: int) -> Bounds | None:
        shared, own = on_grid(held, unit, budget), on_grid(free, unit, budget)
        if shared is None or own is None:
            return None
        own = own._replace(base=own.base + shared.base, blur=own.blur + shared.blur)
        sure = np.array([own.surely_within(stretch, len(shared.chances)) for stretch in classes])
        same = (sure**2).sum(axis=0)
        error = shared.error * (1 + len(classes))
        agree, differ = (
            Fraction(max(float(shared.chances @ both) - error, 0.0))
            for both in (same, sure.sum(axis=0) ** 2 - same)
        )
        return Bounds(agree, 1 - differ)

    return _refine([*held, *free], exactly, roughly, budget, None)


def share_near(addends: Sequence[Addend], near: int, far: int, budget: Budget) -> Bounds:
    """Of two sums that are at most `near` apart. Those less than `far` apart are undecided."""
    most = far + sum(own.width for own in addends)
    both = [*addends, *(own.negated() for own in addends)]
    return share(both, (-near, near), [(-most, -far), (far, most)], budget)


def _refine(
    addends: Sequence[Addend],
    exactly: Callable[[list[Discrete]], Bounds | None],
    roughly: Callable[[int], Bounds | None],
    budget: Budget,
    level: Fraction | None,
) -> Bounds:
    bounds, width = UNKNOWN, sum(own.width for own in addends)
    listed = [own for own in addends if isinstance(own, Discrete)]
    for cells in _GRIDS:
        if not affordable(budget, WORK_A_CELL * cells * len(addends).bit_length()):
            break
        with budget.keeping_back(0.5 if cells == _GRIDS[0] else 0.0):
            unit = 1 << (width // cells).bit_length()
            bounds = tightest(bounds, roughly(unit) or UNKNOWN)
        if bounds.settles(level) or budget.exhausted:
            break
        if cells == _GRIDS[0] and len(listed) == len(addends) <= _MOST_EXACT:
            with budget.keeping_back(0.1):
                if (found := exactly(listed)) is not None:
                    return tightest(bounds, found)
        if unit == 1:
            break
    return bounds
