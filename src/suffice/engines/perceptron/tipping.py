"""Which of some losses can tip the balance: some others stay within a lead, and with it do not."""

from __future__ import annotations

import numpy as np

from suffice.arrays import Bools, Integers
from suffice.budget import Budget
from suffice.engines.subset_sums.reach import find_sum, subsets_of


class Tipping:
    """If one loss can, so can any that is as large. So a bisection on their sizes decides all."""

    def __init__(self, losses: Integers, lead: int) -> None:
        self._losses, self._lead = losses, lead
        self._too_small = 0  # the greatest loss that is known not to
        self._least: tuple[int, Bools] | None = None  # the least that is known to, with its others

    def decide(self, asked: Bools, budget: Budget, first: bool = False) -> tuple[Bools, Bools]:
        """Those that can, and those that are decided. With `first`, one that can is enough."""
        sizes = np.unique(self._losses[asked])
        sizes = sizes[sizes > 0][-1 if first else 0 :]
        if len(sizes) > 2:  # Often all can, which the smallest shows at once.
            with budget.keeping_back(0.7):
                if (tips := self._try(sizes[0], budget)) is not None:
                    sizes = sizes[:0] if tips else sizes[1:]
        while len(sizes) and (tips := self._try(sizes[len(sizes) // 2], budget)) is not None:
            sizes = sizes[: len(sizes) // 2] if tips else sizes[len(sizes) // 2 + 1 :]
        can = np.zeros(len(asked), bool)
        if self._least is not None:
            can = self._losses >= self._losses[self._least[0]]
        return can, can | (self._losses <= self._too_small)

    def _try(self, size: int, budget: Budget) -> bool | None:
        member, others = int((self._losses == size).argmax()), self._losses.copy()
        others[member] = 0
        found = find_sum(subsets_of(others), self._lead - int(size) + 1, self._lead, budget)
        if found.exists:
            self._least = member, found.values != 0
        elif found.exists is False:
            self._too_small = size
        return found.exists

    def others(self, member: int) -> Bools:
        """Those with which this member tips the balance. It changes places with the least one."""
        assert self._least is not None
        least, others = self._least[0], self._least[1].copy()
        others[least], others[member] = others[member], False
        return others
