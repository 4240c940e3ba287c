"""Every minimal set with a monotone property, and which members are in any of them.

Each such set meets the complement of every set that fails. So a set that meets all the known
complements and holds no known minimal set is either new or teaches a new complement.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from suffice.arrays import Bools, Ints
from suffice.budget import UNLIMITED, Budget
from suffice.search.hitting import Hitter
from suffice.search.oracle import Oracle
from suffice.search.turns import in_turns


class Duality:
    """`minimal` sets have the property, and `failing` ones are maximal without it."""

    def __init__(self, oracle: Oracle, order: Ints) -> None:
        self.oracle, self.order = oracle, order
        self.minimal: list[Bools] = []
        self.failing: list[Bools] = []
        # A member is in some minimal set exactly if it is outside some maximal failing one.
        self.relevant: Bools = np.zeros(len(order), bool)
        self.exhausted = False  # the last search saw every set that it could have found

    def search(self, budget: Budget, member: int | None = None) -> Iterator[Bools]:
        """New minimal sets. With `member`, it ends once that is known to be in one, or in none."""
        oracle, count, self.exhausted = self.oracle, len(self.order), False
        hitter = Hitter(np.ones(count), count)
        for failing in ([] if member is None else [np.arange(count) != member]) + self.failing:
            hitter.block(failing)
        for minimal in self.minimal:
            hitter.avoid(minimal)
        while (candidate := hitter.offer(np.inf, budget)) is not None:
            order = self.order
            if member is not None:  # Keep those of which nothing is known for as long as can be.
                lateness = ~self.relevant[order] + 2 * (order == member)
                order = order[np.argsort(lateness, kind="stable")]
            holds = oracle.check(candidate, budget, UNLIMITED)
            if holds is None:
                return
            todo = order[candidate[order] == holds]
            if len(oracle.sweep(candidate, todo, not holds, budget, UNLIMITED)):
                return
            (self.minimal if holds else self.failing).append(candidate)
            (hitter.avoid if holds else hitter.block)(candidate)
            self.relevant |= candidate if holds else ~candidate
            if holds:
                yield candidate
            if member is not None and self.relevant[member]:
                return
        self.exhausted = hitter.exhausted

    def decide(self, asked: Bools, budget: Budget) -> Bools:
        """Fill in `relevant` for the asked members, and return those that are decided."""
        absent = np.zeros_like(asked)

        def attempt(member: int) -> bool:
            if not self.relevant[member]:
                for _ in self.search(budget, member):
                    pass
                absent[member] = self.exhausted
            return bool(self.relevant[member] or absent[member])

        in_turns([m for m in self.order[::-1].tolist() if asked[m]], attempt, budget)
        return self.relevant | absent
