"""Sums of trees, and mixtures of them, behind the engine protocol: what is packed once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget, Limits
from suffice.columns.box import Box
from suffice.columns.measure import Measure
from suffice.decisions.decision import Decision
from suffice.engines.base import Engine
from suffice.engines.ensemble.counting.counter import Counter
from suffice.engines.ensemble.layout import Layout
from suffice.engines.ensemble.mixing import MixturePacker, as_ensemble
from suffice.engines.ensemble.packing import Packer
from suffice.engines.ensemble.pairs.finder import PairFinder
from suffice.engines.ensemble.pairs.products import load_kernel
from suffice.engines.ensemble.probe import EnsembleProbe
from suffice.engines.ensemble.slots import Slots, slots_in
from suffice.engines.ensemble.stage import Stage
from suffice.engines.generic.counting import ALL
from suffice.engines.questions import Bounds, Found, PairQuestion, Relevance
from suffice.models.ensemble import Ensemble
from suffice.models.goal import Goal
from suffice.models.mixture import Mixture

_PREPARED_LEAVES = 2_000_000  # further classes are packed when a row first has them
_COUNTED_NODES = 300_000  # Beyond this, listing the leaves for a count outlasts a time limit.
_STEPS_TO_PROVE_ALL = 100_000  # A check proves a share of 1 far sooner than a count would.


class EnsembleEngine(Engine):
    def __init__(
        self, model: Ensemble | Mixture, features: Sequence[Sequence[int]], domain: Box
    ) -> None:
        super().__init__(model, features, domain)
        self._ensemble = model if isinstance(model, Ensemble) else as_ensemble(model, domain)
        grid = self._ensemble.grid
        self._read: Bools = np.isin(np.arange(len(grid.missing)), np.concatenate(features))
        self._usual = self._new_stage(grid.meets(domain))
        self._beyond: Bools = ~self._usual.layout.in_play & self._read[grid.column]
        self._complete: Stage | None = None  # for rows outside the domain, made when one comes
        self._boxes: WeakKeyDictionary[Box, tuple[Stage, Slots]] = WeakKeyDictionary()
        # A linear member moves within a cell, and an observed group tells its values apart.
        self._by_cells = not (model.smooth.any() or domain.joint)
        small = len(self._ensemble.cut) <= _COUNTED_NODES or len(self._ensemble.trees.output) == 1
        self._counts_by_leaves = small and isinstance(model, Ensemble)

    def _new_stage(self, in_play: Bools) -> Stage:
        layout = Layout(self._ensemble, self.features, in_play, self.domain.joint)
        if isinstance(self.model, Mixture):
            return Stage(MixturePacker(self.model, self._ensemble, layout))
        return Stage(Packer(self._ensemble, layout))

    def prepare(self, goals: Iterable[Goal]) -> None:
        load_kernel()
        low, high = self.domain.ends()
        point, leaves = np.where(low <= high, low, np.nan), 0
        for goal in goals:
            probe, budget = self.probe(point, self.domain, goal), Budget(Limits(None, 1))
            if offers := probe.flip_offers():
                offers(np.ones(len(self.features)), 0).offer(0.0, budget)
            probe.check(np.ones(len(self.features), bool), Budget(Limits(None, 1)), 0)
            if (leaves := leaves + len(self._usual.aim(goal).pack.value)) > _PREPARED_LEAVES:
                break

    @cached_property
    def _finder(self) -> PairFinder:
        return PairFinder(self, self._ensemble)

    def pair(self, question: PairQuestion, budget: Budget) -> Found:
        if isinstance(self.model, Mixture):
            return super().pair(question, budget)
        return self._finder.find(question, budget)

    def relevance(self, decision: Decision, asked: Bools, budget: Budget, first: bool) -> Relevance:
        if isinstance(self.model, Mixture):
            return super().relevance(decision, asked, budget, first)
        found = self._finder.by_feature(PairQuestion(decision, asked), budget, first)
        return Relevance.of(found, len(asked))

    def _fit(self, box: Box, beyond: bool) -> tuple[Stage, Slots]:
        grid, stage = self._ensemble.grid, self._usual
        ends = grid.ends(box)
        met = grid.meets(box, ends)
        if beyond or (met & self._beyond).any():
            stage = self._complete = self._complete or self._new_stage(grid.possible)
        return stage, slots_in(stage.layout, ends, met)

    def _fit_row(self, row: Floats, box: Box, digest: object = None) -> tuple[Stage, Slots, Ints]:
        if (fit := self._boxes.get(box)) is None:
            fit = self._boxes[box] = self._fit(box, False)
        cells = digest if isinstance(digest, np.ndarray) else self.digest(row[None])[0]
        if fit[0] is self._usual and self._beyond[cells].any():  # The box lacks the row.
            fit = self._fit(box, True)
        return *fit, cells

    def digest(self, rows: Floats) -> list[Ints]:
        return list(self._ensemble.grid.locate(rows))

    def likeness(self, row: Floats, digest: object) -> bytes:
        return (digest if self._by_cells and isinstance(digest, np.ndarray) else row).tobytes()

    def probe(self, row: Floats, box: Box, goal: Goal, digest: object = None) -> EnsembleProbe:
        stage, slots, cells = self._fit_row(row, box, digest)
        return EnsembleProbe(stage, slots, row, cells, box, goal)

    @cached_property
    def _counter(self) -> Counter:
        return Counter(self._ensemble, self.domain.joint)

    def count(
        self,
        row: Floats,
        held: Bools,
        goal: Goal,
        measure: Measure,
        budget: Budget,
        level: Fraction | None = None,
    ) -> Bounds:
        if not self._counts_by_leaves or {len(option) for option in goal.options} != {1}:
            return super().count(row, held, goal, measure, budget, level)
        with budget.keeping_back(0.5):
            if self.probe(row, measure.box, goal).check(held, budget, _STEPS_TO_PROVE_ALL):
                return ALL
        packer = self._fit_row(row, measure.box)[0].packer
        return self._counter.count(packer, row, self.columns(held), goal, measure, budget, level)

    def agreement(
        self, decision: Decision, held: Bools, measure: Measure, budget: Budget
    ) -> Bounds:
        if not self._counts_by_leaves:
            return super().agreement(decision, held, measure, budget)
        if not self._counter.is_one_tree:
            if decision.classes is None or not held.any():  # Then one draw at a time is better.
                return super().agreement(decision, held, measure, budget)
            with budget.keeping_back(0.5), budget.at_most(_STEPS_TO_PROVE_ALL):
                matters, decided, _ = self.relevance(decision, ~held, budget, True)
            if (decided & ~matters)[~held].all():
                return ALL
        point = self.everything().point
        packer = self._fit_row(point, measure.box)[0].packer
        return self._counter.agreement(packer, point, self.columns(held), decision, measure, budget)
