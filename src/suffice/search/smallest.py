"""The cheapest set with a monotone property, by implicit hitting sets.

A set that fails is grown as far as it still fails. Every set with the property must then have a
member outside it, and once no cheaper set can meet all those demands, the best one is proved.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.search.hitting import Hitter
from suffice.search.oracle import Oracle
from suffice.search.shrink import Shrunk, first_patience, more_patience, shrink

_GROWING_PATIENCE = 8  # An undecided member only makes the demand weaker.
_KEPT_FOR_THE_BOUND = 0.05
_ROUNDING = 1e-12  # Costs that differ by less than this share are equal.


@dataclass
class Best:
    """What is known so far of the sets of at most `most` members."""

    cost: Floats
    most: int
    found: Shrunk | None = None
    lower_bound: float = 0.0
    settled: bool = False  # nothing is cheaper than `found`, or there is no such set at all
    failing: list[Bools] = field(default_factory=list)

    @property
    def price(self) -> float:
        return math.inf if self.found is None else float(self.cost[self.found.members].sum())

    def consider(self, found: Shrunk) -> None:
        if (
            np.count_nonzero(found.members) <= self.most
            and self.cost[found.members].sum() < self.price
        ):
            self.found = found


def improve(oracle: Oracle, best: Best, order: Ints, budget: Budget, *, any_will_do: bool) -> None:
    """Search until `best` is settled or the budget ends; with `any_will_do`, until it has a set."""
    patience = first_patience(oracle, budget, 4 * len(order))
    budget.keep_back(_KEPT_FOR_THE_BOUND)
    while not (best.settled or budget.exhausted or (any_will_do and best.found)):
        if not _search(oracle, best, order, budget, patience, any_will_do):
            break
        patience = more_patience(patience)
    budget.keep_back(0.0)
    if not (best.settled or (any_will_do and best.found)):
        _raise_lower_bound(best, budget)


def _hitter(best: Best, most: int) -> Hitter:
    hitter = Hitter(best.cost, most)
    for failing in best.failing:
        hitter.block(failing)
    return hitter


def _search(
    oracle: Oracle, best: Best, order: Ints, budget: Budget, patience: int, any_will_do: bool
) -> bool:
    """One pass over the candidates. True if some were put off that more patience might decide."""
    limit = best.price * (1 - _ROUNDING)
    within_limit = int(np.searchsorted(np.cumsum(np.sort(best.cost)), limit))
    hitter, put_off, hard = _hitter(best, min(best.most, within_limit + 1)), False, False
    while (candidate := hitter.offer(limit, budget)) is not None:
        before = budget.spent
        holds = oracle.check(candidate, budget, patience)
        if holds:
            best.found = shrink(oracle, candidate, order, budget)
            limit = best.price * (1 - _ROUNDING)
            if any_will_do:
                return False
        elif holds is None:
            put_off, hard = True, hard or budget.spent - before >= patience
            hitter.block(candidate)  # for this pass only, which therefore proves nothing
        else:
            oracle.sweep(candidate, order[~candidate[order]], True, budget, _GROWING_PATIENCE)
            best.failing.append(candidate)
            hitter.block(candidate)
    best.settled = hitter.exhausted and not put_off
    return hard


def _raise_lower_bound(best: Best, budget: Budget) -> None:
    ceiling = min(best.price, float(best.cost.sum()))
    stride = best.cost[0] if (best.cost == best.cost[0]).all() else ceiling / 16
    while best.lower_bound + stride <= ceiling and stride > 0 and not budget.exhausted:
        limit = float(best.lower_bound + stride)
        hitter = _hitter(best, len(best.cost))
        hitter.offer(limit * (1 - _ROUNDING), budget)
        if not hitter.exhausted:
            return
        best.lower_bound = limit
