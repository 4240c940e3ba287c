"""The cheapest set with a monotone property.

Candidates come from implicit hitting sets: a set that fails is grown as far as it still fails, and
every set with the property must have a member outside it. An engine may offer its own instead.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.search.hitting import Hitter
from suffice.search.offers import Offers
from suffice.search.oracle import Oracle
from suffice.search.shrink import Shrunk, first_patience, more_patience, shrink

Source = Callable[[Floats, int], Offers]  # from the costs and the most members

_GROWING_PATIENCE = 4  # An undecided member only makes the demand weaker.
_ROUNDING = 1e-12  # Costs that differ by less than this share are equal.
_STRIDES = 16


class Cheapest:
    """The search, and what it knows so far of the sets of at most `most` members."""

    def __init__(
        self, oracle: Oracle, order: Ints, cost: Floats | None, most: int, source: Source | None
    ) -> None:
        self.oracle, self.order, self.most, self.source = oracle, order, most, source or Hitter
        self.counting, self.cost = cost is None, np.ones(len(order)) if cost is None else cost
        self.found: Shrunk | None = None
        # Until a set is found, this is more than any set that counts could cost.
        self.price = most + 1.0 if cost is None else 2 * float(cost.sum()) + 1
        self.lower_bound = 0.0
        self.any_will_do = False
        self._failing: list[Bools] = []

    @property
    def settled(self) -> bool:
        """Nothing is cheaper than `found`, or there is no such set at all."""
        return self.lower_bound >= self.price

    @property
    def done(self) -> bool:
        return self.settled or (self.any_will_do and self.found is not None)

    def consider(self, found: Shrunk) -> None:
        size = np.count_nonzero(found.members)
        price = float(size if self.counting else self.cost[found.members].sum())
        if size <= self.most and price < self.price:
            self.found, self.price = found, price

    def descend(self, budget: Budget) -> None:
        """Look for ever cheaper sets. The lower bound moves only at the very end."""
        patience: int | None = first_patience(self.oracle, budget, 4 * len(self.order))
        while patience and not self.done:
            patience = self._search(math.inf, budget, patience)

    def ascend(self, budget: Budget, up_to: float = math.inf) -> None:
        """Rule out ever dearer sets, so that the lower bound rises as the search goes."""
        patience: int | None = first_patience(self.oracle, budget, 4 * len(self.order))
        stride = 1.0 if self.counting else self.price / _STRIDES
        while patience and not self.done and self.lower_bound < up_to:
            patience = self._search(self.lower_bound + stride, budget, patience)

    def _search(self, ceiling: float, budget: Budget, patience: int) -> int | None:
        """Try the candidates below `ceiling`. Returns the patience to go on with, if any helps."""
        oracle, order, limit = self.oracle, self.order, min(ceiling, self.price)
        offers = self.source(self.cost, min(self.most, int(limit)) if self.counting else self.most)
        for failing in self._failing:
            offers.block(failing)
        put_off = hard = False
        while (candidate := offers.offer(limit * (1 - _ROUNDING), budget)) is not None:
            before = budget.spent
            holds = oracle.check(candidate, budget, patience)
            if holds:
                if self.counting and np.count_nonzero(candidate) <= self.lower_bound:
                    self.consider(Shrunk(candidate, order[:0]))
                else:
                    self.consider(shrink(oracle, candidate, order, budget))
                limit = min(limit, self.price)
                if self.done:
                    return None
                continue
            if holds is None:  # It is skipped in this pass, which therefore proves nothing.
                put_off, hard = True, hard or budget.spent - before >= patience
            elif offers.learns:
                oracle.sweep(candidate, order[~candidate[order]], True, budget, _GROWING_PATIENCE)
                self._failing.append(candidate)
            offers.block(candidate)
        if offers.exhausted and not put_off:
            self.lower_bound = max(self.lower_bound, limit)
            return patience
        return more_patience(patience) if hard and offers.exhausted else None
