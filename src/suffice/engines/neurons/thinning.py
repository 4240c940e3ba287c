"""Guess ever smaller sets that work on every row, by flips in a linear model of the leads."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.budget import Budget

# For a set: its tightest leads, which must all be positive, and what each member adds to each.
Linearised = Callable[[Bools], tuple[Floats, Floats]]

_WIDEST_STEP = 0.1  # of the members, between two linear models
_PATIENCE = 8  # linear models without a smaller set
_SOFTNESS = 3.0  # A lead stops to matter at about so many times a typical member's effect.
_TABU = 4  # flips before one is undone


def thinned(linearised: Linearised, start: Bools, useful: Bools, budget: Budget) -> Iterator[Bools]:
    """`start` works. A set that does not is repaired in the next model, rather than taken back."""
    members, share, misses = start & useful, _WIDEST_STEP, 0
    best = int(np.count_nonzero(start)) + 1
    while misses <= _PATIENCE and not budget.exhausted:
        leads, effects = linearised(members)
        if (size := int(np.count_nonzero(members))) < best and leads.min(initial=1.0) > 0:
            yield members
            best, share, misses = size, min(_WIDEST_STEP, share * (1.5 if misses < 2 else 1)), 0
        elif size < best or misses:
            share, misses = share / (1 + misses % 2), misses + 1
        if not (size and len(leads)):
            return
        flips = 4 + int(share * size)
        members = _flipped(members, useful, leads, effects, best, flips, bool(misses))
        misses += not misses and int(members.sum()) >= best
        budget.spent += flips


def _flipped(
    start: Bools, useful: Bools, leads: Floats, effects: Floats, best: int, flips: int, repair: bool
) -> Bools:
    """Each flip is the one that leaves the least sum of exp(-lead), which one product finds."""
    members, found, last = start.copy(), None, np.where(useful, -_TABU, 3 * flips)
    typical = np.sqrt(np.mean(effects[members] ** 2))
    scale = min(_SOFTNESS * typical, np.abs(leads).mean() / 2) + 1e-300
    effects = np.where(members[:, None], -effects, effects)
    factors = np.exp(np.clip(-effects / scale, -20, 20), dtype=np.float32)
    for step in range(2 * flips):
        works, size = leads.min() > 0, np.count_nonzero(members)
        if works and size < best:
            found = members.copy()
            if repair or step >= flips:
                break
        drop = works or size >= best - 1 or step % 2 == 1
        left = factors @ np.exp(np.maximum((leads.min() - leads) / scale, -30), dtype=np.float32)
        left[(members != drop) | (last > step - _TABU)] = np.inf
        if left[flip := left.argmin()] < np.inf:
            leads, members[flip], last[flip] = leads + effects[flip], not drop, step
            effects[flip], factors[flip] = -effects[flip], 1 / factors[flip]
    return members if found is None else found
