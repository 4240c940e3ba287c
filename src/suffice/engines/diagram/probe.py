"""The questions about one row, each a search for a path to the other leaf."""

from __future__ import annotations

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import UNLIMITED, Budget, Limits
from suffice.columns.box import Box
from suffice.columns.prices import Prices
from suffice.engines.diagram import reach
from suffice.engines.diagram.layout import (
    PACE,
    WORK_A_STEP,
    Layout,
    Route,
    bits_in,
    bits_of,
    charge,
    cheapest_route,
    route,
)
from suffice.engines.protocol import Change, Nearest, Probe
from suffice.models.goal import Goal
from suffice.models.graph import LEAVES

_NEGLIGIBLE = 1e-6  # A cost below this share of a sum may be lost in its rounding.


class DiagramProbe(Probe):
    """A pass over the nodes cannot get stuck, so it needs no `patience`."""

    pace = PACE

    def __init__(self, layout: Layout, row: Floats, box: Box, goal: Goal) -> None:
        self.layout, self.row, self.box = layout, row, box
        self.ends, self.own = layout.leaves_meeting(goal), bits_of(row)
        self.free = self.own | bits_in(box)

    def _allowed(self, held: Bools) -> Bools:
        return np.where(self.layout.by_column(~held)[:, None], self.free, self.own)

    def _route(self, allowed: Bools, prices: Floats | None, budget: Budget) -> Route | None:
        """Any route, or the cheapest by the price of changing each column; None if out of time."""
        if budget.exhausted:
            return None
        graph = self.layout.graph
        if prices is None:
            found, work = route(graph, allowed, self.ends, self.row)
        else:
            by_edge = np.where(allowed, np.where(self.own, 0.0, prices[:, None]), np.inf)
            found, work = cheapest_route(graph, by_edge, self.ends, self.row), len(graph.column)
        charge(budget, work + len(allowed))
        return found

    def _change(self, point: Floats) -> Change:
        return {c: (point.item(c),) * 2 for c in np.flatnonzero(point != self.row).tolist()}

    def check(self, members: Bools, budget: Budget, patience: int) -> bool | None:
        found = self._route(self._allowed(members), None, budget)
        return None if found is None else found.point is None

    def sweep(self, members: Bools, order: Ints, add: bool, budget: Budget, patience: int) -> Ints:
        if budget.exhausted or not len(order):
            return order
        graph, allowed, order = self.layout.graph, self._allowed(members), np.array(order)
        via, leads = reach.reached(*graph, allowed)[0], np.zeros(len(graph.column), bool)
        leads[:LEAVES] = self.ends
        reach.find_leading(graph.column, graph.children, allowed, leads)
        charge(budget, len(leads))
        state = reach.Sweep(self.own, self.free, allowed, via, leads, np.empty_like(via))
        while len(order) and (steps := budget.grant(PACE)):
            most = steps * WORK_A_STEP
            tried, work = reach.sweep(self.layout.links, state, members, order, bool(add), most)
            charge(budget, work)
            order = order[tried:]
        return order

    def witness(self, held: Bools) -> Change:
        found = self._route(self._allowed(held), None, Budget(Limits(None, None)))
        assert found is not None
        assert found.point is not None
        return self._change(found.point)

    def nearest(
        self, known: Bools, held: Bools, prices: Prices, budget: Budget, patience: int
    ) -> Nearest:
        with budget.at_most(patience):
            found = self._route(self._allowed(held), prices.per_unit, budget)
        if found is None or found.point is None:
            return Nearest(self.witness(known), 0.0, False)
        return Nearest(self._change(found.point), found.price, True)

    def cheapest_flip(self, held: Bools, cost: Floats | None, budget: Budget) -> Bools | None:
        layout = self.layout
        if layout.grouped:  # A group is paid for once, which no price on edges can say.
            return None
        prices = np.ones(len(self.row))
        prices[layout.columns] = 1.0 if cost is None else cost
        found = self._route(self._allowed(held), prices, budget)
        if found is None or found.point is None:
            return None
        kept = ~layout.by_member(found.point != self.row)
        spare = np.flatnonzero(~kept & (prices[layout.columns] <= _NEGLIGIBLE * found.price))
        if cost is not None and len(self.sweep(kept, spare, True, budget, UNLIMITED)):
            return None
        return ~kept
