"""Each node's polynomial at one random point, modulo a prime (Blum, Chandra and Wegman).

Two nodes with different prints differ on some input, for certain. Equal prints prove nothing.
"""

from __future__ import annotations

import numpy as np

from suffice.arrays import Bools, Ints
from suffice.budget import Budget
from suffice.engines.diagram.layout import charge
from suffice.engines.diagram.pairs import UNSET
from suffice.jit import kernel
from suffice.models.graph import LEAVES, Graph

_PRIME = 2**31 - 1


@kernel
def _evaluate(column: Ints, children: Ints, point: Ints, start: int, prints: Ints) -> None:
    for node in range(start, len(prints)):
        low, high = prints[children[node, 0]], prints[children[node, 1]]
        prints[node] = (low + point[column[node]] * (high - low)) % _PRIME


class Fingerprints:
    """`first_test` is the first node of each column."""

    def __init__(self, graph: Graph, first_test: Ints) -> None:
        self.graph, self.first_test = graph, first_test
        self.point: Ints = np.random.default_rng(0).integers(_PRIME, size=len(first_test))
        self.prints: Ints = np.arange(len(graph.column))
        _evaluate(graph.column, graph.children, self.point, LEAVES, self.prints)

    def show(self, pairs: Ints, equal: bool) -> Bools:
        """For which pairs they show an input with equal labels, or with different ones."""
        return _show(self.prints, pairs, equal)

    def witness(self, pair: Ints, equal: bool, budget: Budget) -> Ints | None:
        """Bits by column, for a pair that they show. None if time runs out.

        The gap between the prints is linear in each column, so one of its two bits keeps it open.
        """
        (column, children, _), pair = self.graph, pair.copy()
        point, prints, bits = self.point.copy(), self.prints.copy(), np.full(len(self.point), UNSET)
        while (node := int(pair.max())) >= LEAVES:
            if budget.exhausted:
                return None
            own, start = column[node], int(self.first_test[column[node]])
            for bit in (0, 1) if bits[own] == UNSET else ():
                point[own] = bits[own] = bit
                _evaluate(column, children, point, start, prints[: node + 1])
                charge(budget, node - start)
                if _show(prints, pair, equal):
                    break
            pair[pair == node] = children[node, bits[own]]
        return bits


def _show(prints: Ints, pairs: Ints, equal: bool) -> Bools:
    first, second = prints[pairs].T
    return np.asarray((first + second) % _PRIME != 1 if equal else first != second)
