"""Sources of candidates for the cheapest set."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from suffice.arrays import Bools
from suffice.budget import Budget

EXHAUSTED, CANDIDATE, PAUSED = range(3)
_WORK_PER_STEP = 2048  # machine words read
_PACE = 5e4


class Offers(ABC):
    """Offers sets until none is left that could have the property and cost less than the limit."""

    learns = True  # whether larger failing sets, given to `block`, make it offer fewer

    def __init__(self, members: int) -> None:
        self._members, self.exhausted = members, False

    @abstractmethod
    def block(self, failing: Bools) -> None:
        """Move on from the last offer, of which `failing` is a superset without the property."""

    @abstractmethod
    def _advance(self, limit: float, work: int, members: Bools) -> tuple[int, int]:
        """Do about `work`, setting `members` for a candidate; the status and the work done."""

    def offer(self, limit: float, budget: Budget) -> Bools | None:
        """The next set, or None if `exhausted` or out of budget. The limit may only fall."""
        members = np.zeros(self._members, bool)
        while steps := budget.grant(_PACE):
            status, work = self._advance(limit, steps * _WORK_PER_STEP, members)
            budget.spent += work // _WORK_PER_STEP
            if status != PAUSED:
                self.exhausted = status == EXHAUSTED
                return None if self.exhausted else members
        return None
