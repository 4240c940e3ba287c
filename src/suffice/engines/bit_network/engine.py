"""Networks over bits behind the engine protocol: each question is a search or a count of cubes."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache, partial

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.budget import Budget
from suffice.columns.box import Box
from suffice.columns.measure import Measure
from suffice.decisions.decision import Decision
from suffice.engines.base import Engine
from suffice.engines.bit_network.conditions import Conditions
from suffice.engines.bit_network.cubes import Space, find, missing
from suffice.engines.bit_network.probe import BitNetworkProbe
from suffice.engines.bit_network.twin import Twin
from suffice.engines.questions import NOTHING, Bounds, Found, PairQuestion
from suffice.models.bit_network import BitNetwork
from suffice.models.goal import Goal

_GOALS_KEPT = 16
_MOST_DOUBLED = 8  # Beyond this, counting each class alone beats counting pairs.


def _is_plain(measure: Measure) -> bool:
    return measure.even and not measure.box.joint


class BitNetworkEngine(Engine):
    def __init__(self, model: BitNetwork, features: Sequence[Sequence[int]], domain: Box) -> None:
        super().__init__(model, features, domain)
        self._model, self._read = model, self.columns(np.ones(len(features), bool))
        self._limited = lru_cache(_GOALS_KEPT)(partial(Conditions, model.layers))

    def _conditions(self, goal: Goal) -> Conditions:
        most = partial(self._model.most_units, goal=goal)
        return self._limited(tuple(tuple((b.terms, most(b)) for b in own) for own in goal.options))

    def probe(self, row: Floats, box: Box, goal: Goal, digest: object = None) -> BitNetworkProbe:
        return BitNetworkProbe(self, self._conditions(goal), row, box)

    def prove_pair(self, question: PairQuestion, budget: Budget) -> Found:
        twin = Twin(self._model, free := self.columns(question.free))
        space = twin.space(*self.everything(), self._read)
        # The inputs may be swapped, so one way is enough, unless a single bit tells which is which.
        signs = [question.direction or 1]
        if len(free) == 1:
            if space.low[-1] == space.high[-1]:
                return NOTHING
            space.high[free], space.low[-1] = False, True
            signs = signs if question.direction else [1, -1]
        found = find(twin.moving(question.decision, signs), space, space.low, budget)
        return Found(True, twin.inputs(found.points[0])) if found.exists else found

    def count(
        self,
        row: Floats,
        held: Bools,
        goal: Goal,
        measure: Measure,
        budget: Budget,
        level: Fraction | None = None,
    ) -> Bounds:
        if not _is_plain(measure):
            return super().count(row, held, goal, measure, budget, level)
        space = Space.of(measure.box, row, self.columns(~held))
        return missing(self._conditions(goal), space, budget, level)

    def agreement(
        self, decision: Decision, held: Bools, measure: Measure, budget: Budget
    ) -> Bounds:
        if not _is_plain(measure) or len(free := self.columns(~held)) > _MOST_DOUBLED:
            return super().agreement(decision, held, measure, budget)
        twin = Twin(self._model, free)
        space = twin.space(measure.box, self.everything().point, self._read)
        return missing(twin.moving(decision, [1, -1]), space, budget)
