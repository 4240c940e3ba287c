"""The engine for diagrams. Observed groups tie columns together, and get the shared searches."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.budget import Budget, Limits
from suffice.columns.box import Box
from suffice.columns.measure import Measure
from suffice.decisions.decision import Decision
from suffice.engines.base import Engine
from suffice.engines.diagram.chance import Odds, chance
from suffice.engines.diagram.layout import Layout, bits_in
from suffice.engines.diagram.observed import ObservedProbe
from suffice.engines.diagram.probe import DiagramProbe
from suffice.engines.diagram.whole import DIFFERENT, SAME, Whole
from suffice.engines.generic.counting import ALL, NONE
from suffice.engines.questions import NOTHING, UNDECIDED, Bounds, Found, PairQuestion, Relevance
from suffice.models.diagram import Diagram
from suffice.models.goal import Goal
from suffice.models.graph import LEAVES
from suffice.search.turns import in_turns

_LABELS = np.arange(LEAVES)


class DiagramEngine(Engine):
    def __init__(self, model: Diagram, features: Sequence[Sequence[int]], domain: Box) -> None:
        super().__init__(model, features, domain)
        self.layout = Layout(model, features)

    @cached_property
    def whole(self) -> Whole:
        return Whole(self.layout, bits_in(self.domain))

    def prepare(self, goals: Iterable[Goal]) -> None:
        """Run each kernel on a diagram of one node, so that no query pays for loading it."""
        box = Box(np.zeros(1), np.ones(1), np.ones(1, bool), np.zeros(1, bool))
        tiny, budget = (
            DiagramEngine(Diagram([[0, 0, 1]], 2, 1), [[0]], box),
            Budget(Limits(None, None)),
        )
        tiny.whole.agreement(np.zeros(1, bool), Odds(np.array([1]), np.array([2])), budget)
        tiny.whole.avoiding(np.zeros(1, bool), budget)
        for goal in goals:
            probe = tiny.probe(np.zeros(1), box, Goal(goal.options, tiny.model.scores, bool))
            probe.cheapest_flip(np.zeros(1, bool), None, budget)
            probe.sweep(np.ones(1, bool), np.arange(1), False, budget, 1)

    def probe(self, row: Floats, box: Box, goal: Goal, digest: object = None) -> DiagramProbe:
        return (ObservedProbe if box.joint else DiagramProbe)(self.layout, row, box, goal)

    def pair(self, question: PairQuestion, budget: Budget) -> Found:
        if self.domain.joint:
            return super().pair(question, budget)
        if not (sought := question.is_met(_LABELS[:, None], _LABELS)).any():
            return NOTHING
        nodes = self.whole.tests(self.layout.by_column(question.free))
        return self.whole.find(nodes, self.whole.walk(sought), budget)

    def relevance(self, decision: Decision, asked: Bools, budget: Budget, first: bool) -> Relevance:
        if self.domain.joint:
            return super().relevance(decision, asked, budget, first)
        layout, whole, links = self.layout, self.whole, self.layout.links
        walk, found = whole.walk(DIFFERENT), dict[int, Found]()
        tested = np.bincount(links.column[whole.live], minlength=len(whole.start)) > 0
        matters = layout.by_member(whole.surely_matter()) & asked
        decided = matters | ~layout.by_member(tested)

        def search(member: int) -> Found:
            spans = (links.first_test[column : column + 2] for column in self.features[member])
            nodes = np.concatenate([links.tests[start:stop] for start, stop in spans])
            return found.get(member) or whole.find(nodes[whole.via[nodes] > 0], walk, budget)

        def decide(member: int) -> bool:
            if first and found:
                return True
            own = search(member)
            matters[member], decided[member] = bool(own.exists), own.exists is not None
            if own.exists:
                found[member] = own
            return own.exists is not None

        if first and matters.any():  # Its pair is wanted, so it counts only once that is found.
            member = int(matters.argmax())
            decided, matters = decided & ~matters, np.zeros_like(matters)
            decide(member)
        else:
            in_turns(np.flatnonzero(asked & ~decided).tolist(), decide, budget)
        return Relevance(matters, decided, lambda member: search(member).points)

    def stubborn(self, decision: Decision, free: Bools, budget: Budget) -> Found:
        if self.domain.joint or not _tells_labels_apart(decision):
            return super().stubborn(decision, free, budget)
        if budget.exhausted:
            return UNDECIDED
        whole, columns = self.whole, self.layout.by_column(free)
        if (point := whole.avoiding(columns, budget)) is not None:
            return Found(True, (point,))
        walk = whole.walk(SAME)
        if columns.sum() == 1:  # Every path reads it, so the two children must agree somewhere.
            found = whole.find(whole.tests(columns), walk, budget)
            return Found(found.exists, found.points[:1])
        with budget.keeping_back(0.5):  # One column that always flips is enough.
            for column in np.flatnonzero(columns).tolist():
                if budget.exhausted:
                    break
                one = np.arange(len(columns)) == column
                on_every_path = whole.avoiding(one, budget) is None
                if on_every_path and whole.find(whole.tests(one), walk, budget).exists is False:
                    return NOTHING
        return super().stubborn(decision, free, budget)

    def count(
        self,
        row: Floats,
        held: Bools,
        goal: Goal,
        measure: Measure,
        budget: Budget,
        level: Fraction | None = None,
    ) -> Bounds:
        if measure.box.joint:
            return super().count(row, held, goal, measure, budget, level)
        layout = self.layout
        if (ends := layout.leaves_meeting(goal))[0] == ends[1]:
            return NONE if ends[0] else ALL
        odds = _odds(measure, layout.by_column(~held), row)
        return chance(layout.graph, odds, layout.height, 1, budget, level, int(ends.argmin()))

    def agreement(
        self, decision: Decision, held: Bools, measure: Measure, budget: Budget
    ) -> Bounds:
        if measure.box.joint:
            return super().agreement(decision, held, measure, budget)
        if not _tells_labels_apart(decision):
            return ALL
        odds = _odds(measure, self.layout.by_column(held | True), self.whole.start)
        return self.whole.agreement(self.layout.by_column(held), odds, budget)


def _tells_labels_apart(decision: Decision) -> bool:
    return (decision.tolerance or 0) < 1


def _odds(measure: Measure, drawn: Bools, row: Floats) -> Odds:
    """The columns that are not drawn are as in the row."""
    allowed = bits_in(measure.box)
    ones = np.where(drawn, 1 + allowed[:, 1] - allowed[:, 0], 2 * row).astype(np.int64)
    total = np.full(len(row), 2)
    for column in () if measure.even else np.flatnonzero(drawn).tolist():
        share = measure.between(column, 1, 1)
        total[column] = max(share.denominator, 2)
        ones[column] = int(share * total.item(column))
    return Odds(ones, total)
