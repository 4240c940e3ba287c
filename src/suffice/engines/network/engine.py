"""Networks behind the engine protocol."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache, partial

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.budget import UNLIMITED, Budget, Limits
from suffice.columns.box import Box
from suffice.columns.measure import Measure
from suffice.decisions.decision import Decision
from suffice.engines.base import Engine
from suffice.engines.generic.counting import sum_of_squares
from suffice.engines.network.atoms import Atoms, Layout
from suffice.engines.network.borders import BorderSampler
from suffice.engines.network.checker import Checker, meets
from suffice.engines.network.counting import in_turn, share_agreeing, share_missing
from suffice.engines.network.kernel.hope import Pool, hope
from suffice.engines.network.kernel.state import PLAIN, Net, Region, Sums
from suffice.engines.network.listing import Listing, axes_of
from suffice.engines.network.packing import at_row, pack
from suffice.engines.network.probe import NetworkProbe
from suffice.engines.network.search import Search
from suffice.engines.network.tails import Tails
from suffice.engines.network.twin import find_pair
from suffice.engines.questions import Bounds, Found, PairQuestion
from suffice.models.goal import Goal
from suffice.models.network import Network

_MOST_LISTED = 2**32  # points
# The completions of one input are weighed in one go, which a time limit cannot interrupt.
_MOST_IN_A_LINE, _MOST_SORTED = 2**22, 2**18


class NetworkEngine(Engine):
    def __init__(self, model: Network, features: Sequence[Sequence[int]], domain: Box) -> None:
        super().__init__(model, features, domain)
        self._layout, self._net = Layout(model, features), pack(model)

    def prepare(self, goals: Iterable[Goal]) -> None:
        load_kernels()

    def probe(self, row: Floats, box: Box, goal: Goal, digest: object = None) -> NetworkProbe:
        return NetworkProbe(self._layout, self._net, row, box, goal)

    def sampler(self, decision: Decision) -> BorderSampler:
        return BorderSampler(self, decision)

    def prove_pair(self, question: PairQuestion, budget: Budget) -> Found:
        return find_pair(self._layout, self.everything().box, question, budget)

    def count(
        self,
        row: Floats,
        held: Bools,
        goal: Goal,
        measure: Measure,
        budget: Budget,
        level: Fraction | None = None,
    ) -> Bounds:
        model = self._layout.model
        search = partial(super().count, row, held, goal, measure, budget, level)
        if (axes := axes_of(model, measure, self.columns(~held), _MOST_LISTED)) is not None:
            points = Listing(model, axes, row)
            listed = partial(share_missing, points, partial(meets, model, goal), budget, level)
            return in_turn(search, listed, points.steps(points.size), budget, level)
        if (tails := self._tails(row, held, goal, measure, budget)) is None:
            return search()
        return in_turn(search, partial(tails.bounds, level), UNLIMITED, budget, level)

    def _tails(
        self, row: Floats, held: Bools, goal: Goal, measure: Measure, budget: Budget
    ) -> Tails | None:
        atoms = Atoms(self._layout, row, measure.box)
        free = ~held[atoms.feature]
        if not (measure.even and free.any() and (atoms.kind[free] == PLAIN).all()):
            return None
        net = at_row(self._net, atoms.entry, atoms.bias, atoms.error)
        return Tails(Checker(atoms, net, goal), free, budget)

    def agreement(
        self, decision: Decision, held: Bools, measure: Measure, budget: Budget
    ) -> Bounds:
        model, row = self._layout.model, self.everything().point
        search = partial(super().agreement, decision, held, measure, budget)
        longest = _MOST_SORTED if decision.classes is None else _MOST_IN_A_LINE
        fixed = axes_of(model, measure, self.columns(held), _MOST_LISTED)
        free = axes_of(model, measure, self.columns(~held), longest)
        if fixed is not None and free is not None:
            points, *parts = (Listing(model, axes, row) for axes in (fixed + free, fixed, free))
            if points.size <= _MOST_LISTED:
                question = PairQuestion(decision, ~held)
                listed = partial(share_agreeing, points, parts[0], parts[1], question, budget)
                return in_turn(search, listed, points.steps(points.size), budget, None)
        if decision.classes is None:
            return search()
        by_classes = partial(self._by_classes, decision, held, measure, budget)
        return in_turn(search, by_classes, UNLIMITED, budget, None)

    def _by_classes(
        self, decision: Decision, held: Bools, measure: Measure, budget: Budget
    ) -> Bounds:
        """Inputs that share features agree at least as often as independent ones."""
        row, nothing, shares = self.everything().point, np.zeros_like(held), []
        assert decision.classes is not None
        goals = [decision.other_than(c) for c in range(len(decision.classes))]
        for i, goal in enumerate(counted := goals[: 1 if len(goals) == 2 else None]):
            with budget.keeping_back(1 - 1 / (len(counted) - i)):
                shares.append(self.count(row, nothing, goal, measure, budget))
        if len(goals) == 2:
            shares.append(Bounds(1 - shares[0].upper, 1 - shares[0].lower))
        lower, upper, _ = sum_of_squares(shares)
        return Bounds(lower, Fraction(1) if held.any() else upper)


@cache
def load_kernels() -> None:
    """On a network of one neuron, so that no query's time limit pays for it."""
    one, none = np.ones(1), np.zeros(0, np.int64)
    net = Net(np.ones((1, 1)), np.arange(2), np.zeros(2, np.int64), *np.ones((6, 1)))
    sums = Sums(np.ones((1, 1)), one, one)
    box = Region(np.zeros(1, np.int8), np.zeros(1, bool), -one, one, -9 * one, 9 * one, one.copy())
    search = Search(net, Budget(Limits(None, None)), False, lambda point: True)
    search.exercise(sums, box)
    flags, flat, deep = np.zeros(0, bool), np.zeros((0, 0)), np.zeros((0, 0, 0))
    pool = Pool(none, flags, flat, flat, flat, deep, deep, flat, flags)
    hope(net, sums, box, none, none, pool, search.scratch, 0.0, np.zeros(0, np.int8), flat)
