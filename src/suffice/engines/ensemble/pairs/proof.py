"""The complete search for a pair, which keeps what it has set up from one try to the next."""

from __future__ import annotations

from functools import partial
from threading import Lock

import numpy as np

from suffice.arrays import Floats
from suffice.budget import UNLIMITED, Budget
from suffice.columns.box import Box
from suffice.engines.ensemble.pairs import products
from suffice.engines.ensemble.pairs.conditions import Way, ways
from suffice.engines.ensemble.pairs.packing import PairGoal, TwinPacker
from suffice.engines.ensemble.pairs.twin import Twin
from suffice.engines.ensemble.probe import EnsembleProbe
from suffice.engines.ensemble.slots import slots_in
from suffice.engines.ensemble.stage import Stage
from suffice.engines.questions import NOTHING, UNDECIDED, Found, PairQuestion
from suffice.models.trees import LEAF

_ROOM = 150_000  # nodes, for all the products of a twin
_NODES_A_SECOND = 7e5  # in setting up, which cannot be interrupted


class Proof:
    def __init__(self, twin: Twin, question: PairQuestion) -> None:
        self._twin, self._question = twin, question
        self._symmetric = twin.dials[0].second is None
        self._rooms = [0, _ROOM]
        self._stage: Stage | None = None
        self._setting_up = Lock()
        self._goals: dict[bool, PairGoal] = {}
        self._impossible = not len(twin.affected)
        self.size = len(twin.choices.model.cut)  # in nodes

    def _open_ways(self, whole: bool) -> tuple[Way, ...]:
        """Those for which some leaves move. The likeliest come first."""
        twin, nodes = self._twin, self._twin.product_nodes
        leaves = nodes[nodes[:, products.LEFT] == LEAF]
        found = ways(twin.choices.model, self._question, self._symmetric, whole)
        terms = {term for way in found for term in way.needed}
        falling = {term for term in terms if twin.falls(leaves, (term,)).any()}
        found = [way for way in found if falling.intersection(way.needed)]
        return tuple(sorted(found, key=lambda way: falling.isdisjoint(way.moving)))

    def is_ruled_out(self, budget: Budget) -> bool:
        """Whether the products alone show that there is no pair. The smallest often do."""
        with self._setting_up:
            while not self._impossible and self._rooms:
                if not self._twin.multiply(self._rooms[0], budget):
                    break
                self._impossible, self._rooms = not self._open_ways(True), self._rooms[1:]
        return self._impossible

    def search(self, budget: Budget) -> Found:
        if self.is_ruled_out(budget):
            return NOTHING
        if self._rooms or budget.exhausted:
            return UNDECIDED
        if self._stage is None:
            size = self.size + len(self._twin.product_nodes)
            if budget.seconds_left < size / _NODES_A_SECOND:
                return UNDECIDED
            self._stage, self.size = Stage(TwinPacker(self._twin)), size
        found = UNDECIDED
        for whole in (True,) if self._question.decision.classes is not None else (False, True):
            if found.exists is None and not budget.exhausted:
                found = self._search(self._stage, whole, budget)
        return found

    def _judge(self, whole: bool, settings: Floats) -> bool | None:
        """A failure carries to other points with these leaves only if no tree was left out."""
        outcomes = self._question.decision.outcomes(self._twin.rows(settings))
        met = bool(self._question.is_met(outcomes[:1], outcomes[1:])[0])
        return met if met or whole else None

    def _search(self, stage: Stage, whole: bool, budget: Budget) -> Found:
        if whole not in self._goals:
            judge, measure = partial(self._judge, whole), self._question.decision.replay
            self._goals[whole] = PairGoal((), measure, bool, judge, self._open_ways(whole))
        grid = stage.packer.ensemble.grid
        settings, free = np.zeros(len(grid.missing)), np.zeros(len(grid.missing), bool)
        box = Box(settings, grid.high[grid.missing - 1], ~free, free)
        slots = slots_in(stage.layout, (grid.low, grid.high), grid.possible)
        probe = EnsembleProbe(stage, slots, settings, grid.first[:-1], box, self._goals[whole])
        if (holds := probe.check(free, budget, UNLIMITED)) is not False:
            return NOTHING if holds else UNDECIDED
        for dial, (setting, _) in probe.witness(free).items():
            settings[dial] = setting
        return Found(True, tuple(self._twin.rows(settings)))
