"""The smallest set found so far, and the ways to reduce it that need no exhaustive search."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from itertools import islice

import numpy as np

from suffice.arrays import Bools
from suffice.budget import Budget
from suffice.search.nonmonotone.trial import Trial, without
from suffice.search.shrink import more_patience

_STREAK = 3


class Best:
    """It is right at every moment, so that a search may be stopped anywhere."""

    def __init__(self, trial: Trial, told: Callable[[int], None] | None = None) -> None:
        self.trial, self._told = trial, told
        self.members: Bools | None = None
        self.size = trial.size + 1
        self.needed: list[int] = []  # The set is proved to be lost without any one of these.

    @property
    def irreducible(self) -> bool:
        return len(self.needed) == self.size

    def take(self, members: Bools) -> None:
        """A set that is proved to have the property. A tie goes to it, if no proof is lost."""
        if (size := int(np.count_nonzero(members))) < self.size + (not self.needed):
            self.needed = []
            self.members, self.size = members, size
            if self._told is not None:
                self._told(size)

    def offer(self, members: Bools, budget: Budget) -> bool | None:
        with budget.at_most(self.trial.patience):
            holds = self.trial.holds(members, budget)
        if holds:
            self.take(members)
        return holds

    def bisect(self, budget: Budget) -> None:
        """To a set with a breaking point, in about log2(size) checks. The empty set must fail."""
        assert self.members is not None
        start, order = self.members, self.trial.ranking(self.members, budget)
        low, high, fails = 0, len(order), True
        while high - low > 1 and not budget.exhausted:
            middle = (low + high) // 2
            if holds := self.offer(without(start, order[middle:]), budget):
                high = middle
            else:
                low, fails = middle, holds is False
        if high - low == 1 and fails and high == self.size:
            self.needed = [order.item(low)]

    def prune(self, budget: Budget, enough: int | None = None) -> None:
        """Until no member can go, or `enough` cannot. Each removal reopens all the others."""
        if self.members is None or self.irreducible or budget.exhausted:
            return
        worth, patience = self.trial.worth(self.members, budget), self.trial.patience
        own = np.flatnonzero(without(self.members, self.needed))
        waiting, hard = deque(own[np.argsort(worth[own], kind="stable")].tolist()), list[int]()
        streak = 0  # of removals. After a few, ever larger blocks are tried.
        while waiting and not budget.exhausted and len(self.needed) != enough:
            if streak > _STREAK and len(block := list(islice(waiting, streak // 2))) > 1:
                gone = self.offer(without(self.members, block), budget)
                waiting = deque(islice(waiting, len(block) if gone else 0, None))
                streak = streak + len(block) if gone else 0
                continue
            rest = without(self.members, member := waiting.popleft())
            with budget.at_most(patience):
                holds = self.trial.holds(rest, budget)
                cut_short = budget.exhausted
            streak = streak + 1 if holds else 0
            if holds:
                waiting += self.needed + hard
                hard = []
                self.take(rest)
            elif holds is False:
                self.needed.append(member)
            elif cut_short:
                hard.append(member)
            if hard and not waiting and patience is not None:
                waiting, hard, patience = deque(hard), [], more_patience(patience)
