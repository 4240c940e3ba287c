"""All that a search knows of a model."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

import numpy as np

from suffice.arrays import Bools, Ints
from suffice.budget import Budget


class Oracle(Protocol):
    """A property of sets that every superset inherits. A set is a mask over the members.

    No check takes more than `patience` steps, and one that is cut short decides nothing.
    """

    pace: float  # steps a second, roughly: a property of the model, never a measurement

    def check(self, members: Bools, budget: Budget, patience: int) -> bool | None:
        """Whether the set has the property."""

    def sweep(self, members: Bools, order: Ints, add: bool, budget: Budget, patience: int) -> Ints:
        """Edit `members`, trying each of `order` in turn, and return those left undecided.

        Remove each where the property then holds; or with `add`, add each where it then fails.
        """


class Dual:
    """Holds of a set where the other oracle fails of its complement: a contrast to its reason."""

    def __init__(self, oracle: Oracle) -> None:
        self.oracle, self.pace = oracle, oracle.pace

    def check(self, members: Bools, budget: Budget, patience: int) -> bool | None:
        holds = self.oracle.check(~members, budget, patience)
        return None if holds is None else not holds

    def sweep(self, members: Bools, order: Ints, add: bool, budget: Budget, patience: int) -> Ints:
        others = ~members
        undecided = self.oracle.sweep(others, order, not add, budget, patience)
        members[:] = ~others
        return undecided


class Stepwise:
    """An oracle that is made of its check alone."""

    def __init__(self, check: Callable[[Bools, Budget], bool | None], pace: float) -> None:
        self._check, self.pace = check, pace

    def check(self, members: Bools, budget: Budget, patience: int) -> bool | None:
        with budget.at_most(patience):
            return None if budget.exhausted else self._check(members, budget)

    def sweep(self, members: Bools, order: Ints, add: bool, budget: Budget, patience: int) -> Ints:
        undecided = []
        for member in order.tolist():
            members[member] = add
            holds = self.check(members, budget, patience)
            if holds is None or holds == add:
                members[member] = not add
            undecided += [member] * (holds is None)
        return np.array(undecided, np.int64)
