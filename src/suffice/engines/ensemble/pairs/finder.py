"""Which pairs to look for, and how the budget is shared between climbing and proving."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from suffice.arrays import Ints
from suffice.budget import Budget
from suffice.decisions.tolerance import Tolerance
from suffice.engines.ensemble.pairs.choices import Choices
from suffice.engines.ensemble.pairs.climbing import Climb, Splits
from suffice.engines.ensemble.pairs.proof import Proof
from suffice.engines.ensemble.pairs.twin import Dial, Shape, Twin
from suffice.engines.generic.sampling import Sampler
from suffice.engines.questions import NOTHING, UNDECIDED, Found, PairQuestion

_FIRST_MOVES = 4
_MOVES_BEFORE_PROOFS = 64  # Setting up a proof costs about as much as a climb of this length.
_MOST_MOVES = 4096
_STEPS_A_MOVE = 8
_KEPT_NODES = 3_000_000
_MOST_SETTINGS = 100_000  # of a dial that lists every rising pair of values


class PairFinder:
    def __init__(self, choices: Choices) -> None:
        self._choices, self._shape, self._splits = choices, Shape(choices.model), Splits(choices)
        self._proofs: dict[Hashable, Proof] = {}

    def _proof(self, question: PairQuestion, name: Hashable, dials: list[Dial]) -> Proof:
        decision = question.decision
        rule = decision.tolerance if decision.classes is None else decision
        if (proof := self._proofs.get(key := (name, question.direction, rule))) is None:
            if sum(own.size for own in list(self._proofs.values())) > _KEPT_NODES:
                self._proofs = {}
            proof = self._proofs[key] = Proof(Twin(self._choices, self._shape, dials), question)
        return proof

    def by_feature(
        self, question: PairQuestion, sampler: Sampler | None, budget: Budget, first: bool
    ) -> dict[int, Found]:
        """Whether each free feature alone can change the prediction; with `first`, one will do.

        Between any two values lies a chain of neighbours, and some link of it must do so too.
        That is not true within a tolerance. Without a sampler, there is no climbing.
        """
        feature = self._choices.feature
        left = set(np.flatnonzero(question.free[feature] & (self._splits.counts > 0)).tolist())
        found: dict[int, Found] = {}
        given_up: set[int] = set()

        def record(variable: int, result: Found) -> None:
            left.discard(variable)
            if result.exists is None:
                given_up.add(variable)
            elif result.exists:
                found[feature.item(variable)] = result
                left.difference_update(np.flatnonzero(first | (feature == feature[variable])))

        climb, moves = None, _FIRST_MOVES
        if question.direction:  # Trees that were fitted to be monotone need no search at all.
            left -= {v for v in left if self._steps(question, v).is_ruled_out(budget)}
        asked = set(left)
        if sampler and left and not budget.exhausted:
            before, after, _ = sampler.crossings
            starts = np.vstack([before, after, sampler.points[: 1 if len(before) else None]])
            climb = Climb(self._choices, self._splits, question, starts)
        while left and not budget.exhausted:
            count = len(left)
            for variable, pair in (
                climb.pairs(np.array(sorted(left)), min(moves, _MOST_MOVES), budget)
                if climb
                else ()
            ):
                record(variable, Found(True, pair))
                if not left:
                    break
            if 4 * len(left) <= 3 * count:  # Climbing still pays at this length.
                continue
            for variable in sorted(left) if moves >= _MOVES_BEFORE_PROOFS else ():
                if variable in left and not budget.exhausted:
                    with budget.at_most(_STEPS_A_MOVE * moves):
                        result = self._steps(question, variable).search(budget)
                        cut_short = result.exists is None and budget.exhausted
                    if not cut_short:
                        record(variable, result)
            moves *= 4
        unsettled = asked if first and found else left | given_up
        waiting = {feature.item(variable) for variable in unsettled}
        members = np.flatnonzero(question.free).tolist()
        return {m: found.get(m, UNDECIDED if m in waiting else NOTHING) for m in members}

    def find(self, question: PairQuestion, sampler: Sampler | None, budget: Budget) -> Found:
        if question.decision.tolerance:
            return self._beyond_tolerance(question, budget)
        results = self.by_feature(question, sampler, budget, first=True).values()
        found = [result for result in results if result.exists is not False]
        return max(found, key=lambda result: bool(result.exists), default=NOTHING)

    def _count(self, question: PairQuestion, variable: int) -> int:
        choices = self._choices
        return choices.numbers(variable) if question.direction else choices.sizes.item(variable)

    def _steps(self, question: PairQuestion, variable: int) -> Proof:
        """For pairs of neighbouring values. A lone value is paired with itself."""
        picks: Ints = np.arange(max(self._count(question, variable), 1))
        ends = (picks[:-1], picks[1:]) if len(picks) > 1 else (picks, picks)
        return self._proof(question, variable, [Dial(variable, *ends)])

    def _beyond_tolerance(self, question: PairQuestion, budget: Budget) -> Found:
        free = np.flatnonzero(question.free[self._choices.feature]).tolist()
        if not question.direction:
            dials: list[Dial] = []
            for variable in free:
                picks = np.arange(self._count(question, variable))
                dials += Dial(variable, picks, None), Dial(variable, None, picks)
            return self._proof(question, tuple(free), dials).search(budget)
        (variable,), count = free, self._count(question, free[0])
        strict = replace(question, decision=Tolerance(question.decision.copy, 0.0))
        if count < 2 or self._steps(strict, variable).is_ruled_out(budget):
            return NOTHING
        if count * (count - 1) > 2 * _MOST_SETTINGS:
            return UNDECIDED
        dial = Dial(variable, *np.triu_indices(count, 1))
        return self._proof(question, tuple(free), [dial]).search(budget)
