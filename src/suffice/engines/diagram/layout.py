"""A diagram with the indexes that the searches need, and the searches for one path."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.columns.box import Box
from suffice.engines.diagram import reach
from suffice.models.diagram import Diagram
from suffice.models.goal import Goal
from suffice.models.graph import LEAVES, Graph, grouped

PACE = 5e4  # steps a second
WORK_A_STEP = 2048  # nodes
_CLEAR = 1e-6  # A score further than this from a bound is on that side, however that was rounded.


class Route(NamedTuple):
    price: float
    point: Floats | None  # None if no path is allowed


NO_ROUTE = Route(np.inf, None)


def charge(budget: Budget, work: int) -> None:
    budget.spent += 1 + work // WORK_A_STEP


def bits_in(box: Box) -> Bools:
    """(columns, 2): whether the box holds each bit."""
    return np.column_stack([box.holds(np.full(len(box.low), bit)) for bit in (0.0, 1.0)])


def bits_of(row: Floats) -> Bools:
    return np.column_stack([row == 0, row == 1])


def route(graph: Graph, allowed: Bools, ends: Bools, start: Floats) -> tuple[Route, int]:
    """`start`, changed to lead to one of the leaves `ends`; and the work that it took."""
    via, work = reach.reached(*graph, allowed)
    for leaf in np.flatnonzero(ends & (via[:LEAVES] > 0)).tolist():
        return Route(0.0, leading_to(graph, via, leaf, start)), work
    return NO_ROUTE, work


def cheapest_route(graph: Graph, prices: Floats, ends: Bools, start: Floats) -> Route:
    via, distance = np.zeros(len(graph.column), np.int64), np.full(len(graph.column), np.inf)
    via[graph.root], distance[graph.root] = reach.ROOT, 0.0
    reach.shortest(graph.column, graph.children, prices, via, distance)
    totals = np.where(ends, distance[:LEAVES], np.inf)
    if np.isinf(totals[leaf := int(totals.argmin())]):
        return NO_ROUTE
    return Route(totals.item(leaf), leading_to(graph, via, leaf, start))


def leading_to(graph: Graph, via: Ints, node: int, start: Floats) -> Floats:
    point = start.copy()
    reach.climb(graph.column, via, node, point)
    return point


class Layout:
    def __init__(self, model: Diagram, features: Sequence[Sequence[int]]) -> None:
        self.model, self.graph = model, model.graph
        column, children, root = model.graph
        self.height = int(model.heights[root])
        nodes = np.arange(LEAVES, len(column))
        sizes = np.fromiter(map(len, features), np.int64)
        self.columns: Ints = np.fromiter(chain.from_iterable(features), np.int64)
        self.owners: Ints = np.repeat(np.arange(len(features)), sizes)  # of each of `columns`
        self.grouped = len(self.columns) > len(features)
        self.links = reach.Links(
            *model.graph,
            *grouped(children[LEAVES:].ravel(), np.repeat(nodes, 2), len(column)),
            *grouped(column[LEAVES:], nodes, model.n_features),
            np.append(0, np.cumsum(sizes)),
            self.columns,
        )

    def by_column(self, members: Bools) -> Bools:
        mask = np.zeros(self.model.n_features, bool)
        mask[self.columns] = members[self.owners]
        return mask

    def by_member(self, columns: Bools) -> Bools:
        return np.asarray(
            np.logical_or.reduceat(columns[self.columns], self.links.first_column[:-1])
        )

    def leaves_meeting(self, goal: Goal) -> Bools:
        shortfall = goal.shortfall(np.array([[0.0], [1.0]]))
        ends, count = shortfall < 0, self.model.n_features
        for leaf in np.flatnonzero(np.abs(shortfall) < _CLEAR).tolist():
            anything, only = np.ones((count, 2), bool), np.arange(LEAVES) == leaf
            point = route(self.graph, anything, only, np.zeros(count))[0].point
            ends[leaf] = point is not None and goal.is_met(point)
        return ends
