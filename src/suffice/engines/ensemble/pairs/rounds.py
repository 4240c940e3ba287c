"""Which features alone can change a prediction: climbing and proving, in ever longer rounds."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from suffice.arrays import Floats, Ints
from suffice.budget import Budget
from suffice.engines.ensemble.pairs.climbing import Climb
from suffice.engines.ensemble.pairs.proof import Proof
from suffice.engines.ensemble.pairs.together import Together
from suffice.engines.questions import NOTHING, UNDECIDED, Found

_FIRST_MOVES = 4
_GROWTH = 4
_MOST_MOVES = 4096
_MOVES_A_SET_UP = 16  # Setting up one proof costs about as much as a climb of this length.
_STEPS_A_MOVE = 64  # so that each way of searching gets a like share of the time


class Rounds:
    """`left` are the variables to decide, and `feature` is by variable.

    With `first`, the first pair ends the search.
    """

    def __init__(self, feature: Ints, left: set[int], first: bool, budget: Budget) -> None:
        self._feature, self._left, self._first, self._budget = feature, left, first, budget
        self._given_up: set[int] = set()
        self._pairs: dict[int, tuple[Floats, ...]] = {}

    @property
    def _over(self) -> bool:
        return not self._left or (self._first and bool(self._pairs)) or self._budget.exhausted

    def run(
        self, climb: Climb | None, together: Together | None, proof: Callable[[int], Proof]
    ) -> None:
        moves = _FIRST_MOVES
        while not self._over:
            count = len(self._left)
            if climb:
                self._climb(climb, min(moves, _MOST_MOVES))
            if 4 * len(self._left) <= 3 * count:  # Climbing still pays at this length.
                continue
            if together and moves > _FIRST_MOVES:
                with self._budget.at_most(_STEPS_A_MOVE * moves):
                    self._prove_together(together)
            if moves >= _MOVES_A_SET_UP * max(len(self._left), _GROWTH):
                self._prove_each(proof, _STEPS_A_MOVE * moves)
            moves *= _GROWTH

    def result(self, member: int) -> Found:
        if member in self._pairs:
            return Found(True, self._pairs[member])
        waiting = self._variables(member) & (self._left | self._given_up)
        return UNDECIDED if waiting else NOTHING

    def _variables(self, member: int) -> set[int]:
        return set(range(*self._feature.searchsorted([member, member + 1])))

    def _record(self, member: int, pair: tuple[Floats, ...]) -> None:
        self._pairs.setdefault(member, pair)
        self._left -= self._variables(member)

    def _climb(self, climb: Climb, moves: int) -> None:
        for variable, pair in climb.pairs(np.array(sorted(self._left)), moves, self._budget):
            self._record(self._feature.item(variable), pair)
            if self._over:
                break

    def _prove_together(self, together: Together) -> None:
        together.pairs |= self._pairs
        while not self._over:
            asked = np.isin(np.arange(self._feature[-1] + 1), self._feature[list(self._left)])
            if together.rules_out_the_rest(asked, self._budget):
                self._left.clear()
            new = [member for member in together.pairs if asked[member]]
            if not new:
                break
            self._record(new[0], together.pairs[new[0]])

    def _prove_each(self, proof: Callable[[int], Proof], steps: int) -> None:
        share = steps // max(len(self._left), 1)
        for variable in sorted(self._left):
            if variable not in self._left or self._over:
                continue
            with self._budget.at_most(share):
                found = proof(variable).search(self._budget)
                if found.exists is None and self._budget.exhausted:
                    continue
            self._left.remove(variable)
            if found.exists:
                self._record(self._feature.item(variable), found.points)
            elif found.exists is None:  # With steps to spare, so more would not help.
                self._given_up.add(variable)
