"""From a question about pairs to the searches that answer it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from functools import partial

import numpy as np

from suffice.arrays import Ints
from suffice.budget import Budget
from suffice.decisions.tolerance import Tolerance
from suffice.engines.base import Engine
from suffice.engines.ensemble.pairs.choices import Choices
from suffice.engines.ensemble.pairs.climbing import Climb, Splits
from suffice.engines.ensemble.pairs.proof import Proof
from suffice.engines.ensemble.pairs.rounds import Rounds
from suffice.engines.ensemble.pairs.spreading import spread
from suffice.engines.ensemble.pairs.together import Together
from suffice.engines.ensemble.pairs.twin import Dial, Shape, Twin
from suffice.engines.questions import NOTHING, UNDECIDED, Found, PairQuestion
from suffice.models.ensemble import Ensemble

_KEPT_NODES = 3_000_000
_MOST_SETTINGS = 100_000  # of a dial that lists every rising pair of values


class PairFinder:
    def __init__(self, engine: Engine, model: Ensemble) -> None:
        self._engine, choices = engine, Choices(model, engine.features, engine.everything())
        self._choices, self._shape, self._splits = choices, Shape(model), Splits(choices)
        self._proofs: dict[Hashable, Proof] = {}

    def _proof(self, question: PairQuestion, name: Hashable, dials: list[Dial]) -> Proof:
        decision = question.decision
        rule = decision.tolerance if decision.classes is None else decision
        if (proof := self._proofs.get(key := (name, question.direction, rule))) is None:
            if sum(own.size for own in list(self._proofs.values())) > _KEPT_NODES:
                self._proofs = {}
            proof = self._proofs[key] = Proof(Twin(self._choices, self._shape, dials), question)
        return proof

    def by_feature(self, question: PairQuestion, budget: Budget, first: bool) -> dict[int, Found]:
        """Whether each free feature alone can change the class; with `first`, one will do.

        Between any two values lies a chain of neighbours, and some link of it must do so too.
        """
        feature, steps = self._choices.feature, partial(self._steps, question)
        left = set(np.flatnonzero(question.free[feature] & (self._splits.counts > 0)).tolist())
        if question.direction:  # Trees that were fitted to be monotone need no search at all.
            left = {variable for variable in left if not steps(variable).is_ruled_out(budget)}
        rounds, climb, together = Rounds(feature, left, first, budget), None, None
        if left and question.decision.classes is not None and not budget.exhausted:
            sampler = self._engine.sampler(question.decision)
            before, after, _ = sampler.crossings
            starts = np.vstack([before, after]) if len(before) else sampler.points
            climb = Climb(self._choices, self._splits, question, starts)
            together = None if question.direction else Together(self._engine, question.decision)
        rounds.run(climb, together, steps)
        return {member: rounds.result(member) for member in np.flatnonzero(question.free).tolist()}

    def find(self, question: PairQuestion, budget: Budget) -> Found:
        tolerance = question.decision.tolerance
        if tolerance is not None and (pair := spread(self._choices, question, budget)):
            return Found(True, pair)
        if budget.exhausted:
            return UNDECIDED
        if tolerance:  # Small moves add up, so neighbours are not enough.
            return self._beyond_tolerance(question, budget)
        results = self.by_feature(question, budget, first=True).values()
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
