"""A diagram over its whole domain, where a column matters only through the nodes that test it.

The way to a node reads no column that is read below it. So whatever its two children can do on
one input, two whole inputs can do that differ in its column alone.
"""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.engines.diagram import pairs, reach
from suffice.engines.diagram.chance import Odds, chance
from suffice.engines.diagram.fingerprints import Fingerprints
from suffice.engines.diagram.layout import Layout, charge, leading_to, route
from suffice.engines.questions import NOTHING, UNDECIDED, Bounds, Found
from suffice.jit import kernel
from suffice.models.graph import LEAVES, Graph
from suffice.models.read_once import UNRANKED

SAME: Bools = np.eye(2, dtype=bool)  # by the labels that a node's two children give
DIFFERENT: Bools = ~SAME
_QUICK_STEPS = 64
_TREE_ROOM, _MOST_ROOM = 2**15, 2**21


@kernel
def _bypass(column: Ints, children: Ints, allowed: Bools, stands_for: Ints) -> None:
    """Lead past the nodes that have only one way on."""
    for node in range(2, len(column)):
        low, high = stands_for[children[node, 0]], stands_for[children[node, 1]]
        children[node, 0], children[node, 1] = low, high
        if low == high or not allowed[column[node], 1]:
            stands_for[node] = low
        elif not allowed[column[node], 0]:
            stands_for[node] = high


class Whole:
    """`allowed` has the bits of the domain."""

    def __init__(self, layout: Layout, allowed: Bools) -> None:
        self.layout, self.allowed = layout, allowed
        self.start: Floats = np.where(allowed[:, 0], 0.0, 1.0)  # an input of the domain
        model, links, size = layout.model, layout.links, len(layout.graph.column)
        children, stands_for = links.children.copy(), np.arange(size)
        _bypass(links.column, children, allowed, stands_for)
        self.graph = Graph(links.column, children, int(stands_for[links.root]))
        self.via = reach.reached(*self.graph, allowed)[0]
        self.live: Ints = LEAVES + np.flatnonzero(self.via[LEAVES:])
        self.height = layout.height
        self.is_ordered = bool((model.ranks != UNRANKED).all())
        self.is_tree = int((children[self.live] >= LEAVES).sum()) < len(self.live)
        self.first_test: Ints = np.append(links.tests, size)[links.first_test[:-1]]
        self.prints = Fingerprints(self.graph, self.first_test)

    def tests(self, columns: Bools) -> Ints:
        return self.live[columns[self.graph.column[self.live]]]

    def surely_matter(self) -> Bools:
        """By column."""
        shown = self.live[self.prints.show(self.graph.children[self.live], equal=False)]
        return np.bincount(self.graph.column[shown], minlength=len(self.start)) > 0

    def walk(self, sought: Bools) -> pairs.Walk:
        rules = self._rules(np.ones(len(self.start), bool), sought, True, in_step=True)
        return pairs.Walk(rules, self.height, min(4 * len(self.live) + 1024, _MOST_ROOM))

    def _rules(self, shared: Bools, sought: Bools, seeking: bool, in_step: bool) -> pairs.Rules:
        """Unless the two sides go down `in_step`, the first goes all the way first."""
        model, (column, children, _) = self.layout.model, self.graph
        urgency, readable_from = model.heights, self.first_test
        if not in_step:
            urgency = np.zeros_like(column)
        elif self.is_ordered:
            urgency, readable_from = -model.ranks[column], np.full(len(shared), len(column))
        outcome = sought.astype(np.int64)
        return pairs.Rules(column, children, urgency, readable_from, shared, outcome, seeking)

    def find(self, nodes: Ints, walk: pairs.Walk, budget: Budget) -> Found:
        """Two inputs that part at one of the nodes, with a pair of labels that the walk seeks."""
        starts, sought = self.graph.children[nodes], walk.rules.outcome
        equal, shown = bool(sought[0, 0]), nodes[:0]
        if (sought == (SAME if equal else DIFFERENT)).all():
            shown = np.flatnonzero(self.prints.show(starts, equal))[:1]
        if len(shown):  # The walk is mostly quicker, but only the prints never lose their way.
            nodes, starts = nodes[shown], starts[shown]
        walk.begin(starts)
        with budget.at_most(_QUICK_STEPS + self.height // 64 if len(shown) else None):
            status = walk.run(budget)
        if status == pairs.FOUND:
            return self._parting(int(nodes[walk.current]), walk.state.bits)
        if len(shown) and (bits := self.prints.witness(starts[0], equal, budget)) is not None:
            return self._parting(int(nodes[0]), bits)
        return NOTHING if status == pairs.DONE else UNDECIDED

    def _parting(self, node: int, bits: Ints) -> Found:
        below = np.where(bits == pairs.UNSET, self.start, bits)
        points = np.tile(leading_to(self.graph, self.via, node, below), (2, 1))
        points[:, self.graph.column[node]] = 0, 1
        return Found(True, tuple(points))

    def avoiding(self, columns: Bools, budget: Budget) -> Floats | None:
        """An input whose path reads none of these columns."""
        allowed = self.allowed & ~columns[:, None]
        found, work = route(self.graph, allowed, np.ones(LEAVES, bool), self.start)
        charge(budget, work)
        return found.point

    def agreement(self, shared: Bools, odds: Odds, budget: Budget) -> Bounds:
        """Count the product of the diagram with itself, a piece at a time to bound the memory."""
        in_step = not self.is_tree and len(self.tests(shared)) > 0
        room = min(len(self.live) ** 2, _MOST_ROOM if in_step else _TREE_ROOM) + 4 * len(self.live)
        walk = pairs.Walk(self._rules(shared, SAME, False, in_step), self.height, room + 1)
        walk.begin(np.full((1, 2), self.graph.root))
        lower = upper = Fraction(0)
        status = pairs.FULL
        while status == pairs.FULL:
            with budget.keeping_back(0.3):
                status = walk.run(budget)
            with budget.keeping_back(0.2):
                piece = chance(walk.take_piece(), odds, 2 * self.height, 2, budget)
            lower, upper = lower + piece.lower, upper + piece.upper
        upper += chance(walk.unwalked(), odds, 2 * self.height, 2, budget).upper
        # Given the shared columns, two draws agree with the chance p² + (1 - p)².
        return Bounds(max(lower, Fraction(1, 2)), min(upper, Fraction(1)))
