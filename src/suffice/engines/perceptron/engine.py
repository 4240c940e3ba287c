"""Perceptrons behind the engine protocol: closed forms, and subset sums for the hard questions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.budget import UNLIMITED, Budget
from suffice.columns.box import Box
from suffice.columns.measure import Even, Measure
from suffice.decisions.decision import Decision
from suffice.engines.base import Engine
from suffice.engines.perceptron.moves import Layout, Moves, stretches
from suffice.engines.perceptron.probe import PerceptronProbe
from suffice.engines.perceptron.tipping import Tipping
from suffice.engines.questions import NOTHING, Bounds, Found, PairQuestion, Relevance
from suffice.engines.subset_sums.addends import Discrete, merged
from suffice.engines.subset_sums.reach import find_sum
from suffice.engines.subset_sums.shares import UNKNOWN, share, share_alike, share_near
from suffice.engines.subset_sums.work import affordable
from suffice.models.goal import Goal
from suffice.models.perceptron import Perceptron

_ALL = Bounds(Fraction(1), Fraction(1))
_WORK_AN_ADDEND = 2**14  # in Python, before any counting starts


class PerceptronEngine(Engine):
    def __init__(self, model: Perceptron, features: Sequence[Sequence[int]], domain: Box) -> None:
        super().__init__(model, features, domain)
        self._model, self._layout = model, Layout(model, features, domain)

    def probe(self, row: Floats, box: Box, goal: Goal, digest: object = None) -> PerceptronProbe:
        return PerceptronProbe(Moves(self._layout, row, box), goal)

    @cached_property
    def _moves(self) -> Moves:
        """From the input with the lowest sum, so that every option is a rise."""
        moves = Moves(self._layout, self.everything().point, self.domain)
        lowest = moves.at_end(np.ones(self._layout.count, bool), highest=False)
        return Moves(self._layout, lowest, self.domain)

    def _tolerance(self, decision: Decision) -> int:
        return math.floor(Fraction(decision.tolerance or 0) * self._model.denominator)

    def pair(self, question: PairQuestion, budget: Budget) -> Found:
        return self.prove_pair(question, budget)

    def prove_pair(self, question: PairQuestion, budget: Budget) -> Found:
        moves, free = self._moves, question.free
        rise, low = moves.reach(free)[1], moves.row
        if question.direction:
            (column,) = self.columns(free)
            rise *= int(question.direction * self._model.units[column] > 0)
        if rise <= self._tolerance(question.decision):
            return NOTHING
        if question.decision.classes is not None:
            shared = self._layout.movers(~free)
            found = find_sum(moves.options[shared], 1 - moves.sum - rise, -moves.sum, budget)
            if not found.exists:
                return Found(found.exists)
            low = moves.moved(shared, found.values)
        high = moves.at_end(free, True, low)
        return Found(True, (high, low) if question.direction < 0 else (low, high))

    def relevance(self, decision: Decision, asked: Bools, budget: Budget, first: bool) -> Relevance:
        if not self._layout.plain:
            return super().relevance(decision, asked, budget, first)
        moves = self._moves
        tipping = Tipping(moves.up, -moves.sum)

        def pair(member: int) -> tuple[Floats, ...]:
            low = moves.at_end(tipping.others(member), True)
            return low, moves.at_end(np.arange(len(asked)) == member, True, low)

        return Relevance(*tipping.decide(asked, budget, first), pair)

    def stubborn(self, decision: Decision, free: Bools, budget: Budget) -> Found:
        moves = self._moves
        rise = moves.reach(free)[1]
        if decision.classes is None:  # The free features' own sum must be near both its ends.
            movers, tolerance = self._layout.movers(free), self._tolerance(decision)
            found = find_sum(moves.options[movers], rise - tolerance, tolerance, budget)
            points = (moves.moved(movers, found.values),) if found.exists else ()
            return Found(found.exists, points)
        if moves.sum + rise <= 0:
            return Found(True, (moves.row,))
        if moves.sum + moves.reach(~free)[1] > 0:
            return Found(True, (moves.at_end(~free, True),))
        return NOTHING

    def needed(
        self, row: Floats, box: Box, goal: Goal, asked: Bools, budget: Budget
    ) -> tuple[Bools, Bools] | None:
        if not (probe := self.probe(row, box, goal)).separable:
            return None
        needed, decided = np.zeros(len(asked), bool), np.ones(len(asked), bool)
        for i, way in enumerate(probe.ways):
            with budget.keeping_back(1 - 1 / (len(probe.ways) - i)):
                can, known = Tipping(way.losses, way.lead).decide(asked, budget)
            needed, decided = needed | can, decided & known
        return needed, decided

    def count(
        self,
        row: Floats,
        held: Bools,
        goal: Goal,
        measure: Measure,
        budget: Budget,
        level: Fraction | None = None,
    ) -> Bounds:
        probe, size = self.probe(row, measure.box, goal), self._model.size
        if len(missed := stretches(self._model, goal.opposite)) != 1:
            return super().count(row, held, goal, measure, budget, level)
        if probe.check(held, budget, UNLIMITED):
            return _ALL
        if (free := self._addends(~held, measure, budget)) is None:
            return UNKNOWN
        rest = row.copy()
        rest[self.columns(~held)] = 0
        low, high = (end - int(self._model.sums(rest[None])[0]) for end in missed[0])
        outside = [(min(-size, low), low - 1), (high + 1, max(size, high))]
        return share(free, (low, high), outside, budget, level)

    def agreement(
        self, decision: Decision, held: Bools, measure: Measure, budget: Budget
    ) -> Bounds:
        with budget.keeping_back(0.8):
            if self.prove_pair(PairQuestion(decision, ~held), budget).exists is False:
                return _ALL
        if (free := self._addends(~held, measure, budget)) is None:
            return UNKNOWN
        if decision.classes is None:
            tolerance = self._tolerance(decision)
            return share_near(free, tolerance, tolerance + 1, budget)
        if (shared := self._addends(held, measure, budget)) is None:
            return UNKNOWN
        size, cut = self._model.size, -self._model.offset
        return share_alike(shared, free, [(-size, cut), (cut + 1, size)], budget)

    def _addends(self, features: Bools, measure: Measure, budget: Budget) -> list[Discrete] | None:
        columns, addends = self._layout.columns[self._layout.movers(features)].tolist(), []
        if not affordable(budget, len(columns) * _WORK_AN_ADDEND):
            return None
        for column in columns:
            if budget.exhausted:
                return None
            group = measure.group_of.get(column)
            own = measure.of(column) if group is None else measure.of_group(group)
            bits, weights = (
                (np.arange(2), np.ones(2, np.int64)) if isinstance(own, Even) else own[:2]
            )
            units = self._model.units[[column] if group is None else measure.box.joint[group][0]]
            addends.append(merged(bits.astype(np.int64).reshape(len(weights), -1) @ units, weights))
        return addends
