"""A free binary decision diagram: an acyclic graph in which no path tests a feature twice."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np

from suffice.arrays import Floats, Ints
from suffice.errors import BadInput
from suffice.jit import kernel
from suffice.models.bits import MOST_FEATURES, BitModel
from suffice.models.graph import LEAVES, arrange
from suffice.models.read_once import column_ranks, require_read_once

MOST_NODES = 10_000_000  # One pass over the nodes is never interrupted.


@kernel
def _follow(nodes: Ints, root: int, rows: Floats, labels: Floats) -> None:
    for i in range(len(rows)):
        node = root
        while node >= LEAVES:
            node = nodes[node - LEAVES, 2 if rows[i, nodes[node - LEAVES, 0]] else 1]
        labels[i] = node


class Diagram(BitModel):
    """`nodes` lists `[feature, low, high]`, in any order; entry `k` has the id `k + 2`.

    The ids 0 and 1 are the leaves with those labels. A node goes to `low` where its feature is 0.
    """

    boundary = 0.5  # The score is the leaf's label.

    def __init__(self, nodes: Any, root: int, n_features: int) -> None:
        super().__init__(_whole(n_features, "n_features", 1, MOST_FEATURES))
        self.nodes = _checked(nodes, self.n_features)
        self.root = _whole(root, "root", 0, len(self.nodes) + LEAVES - 1)
        self.graph, self.heights, ancestry = arrange(self.nodes, self.root)
        self.ranks = column_ranks(self.graph, self.n_features)
        require_read_once(self.graph, self.heights, self.ranks, ancestry)
        tests = np.bincount(self.graph.column[LEAVES:], minlength=self.n_features)
        self.read, self.importance = tests > 0, np.zeros(self.n_features)
        np.maximum.at(self.importance, self.graph.column[LEAVES:], self.heights[LEAVES:] * 1.0)

    def __repr__(self) -> str:
        return f"Diagram({len(self.nodes)} nodes, {self.n_features} features)"

    def scores(self, rows: Floats) -> Floats:
        """From the nodes as they were given, so that it checks what is derived from them."""
        rows, labels = np.require(rows, np.float64, ["C", "W"]), np.empty(len(rows))
        if rows.shape[1:] != (self.n_features,):
            raise BadInput(f"The rows have shape {rows.shape}. Give (rows, {self.n_features}).")
        _follow(self.nodes, self.root, rows, labels)
        return labels[:, None]


def _whole(value: Any, name: str, least: int, most: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise BadInput(
            f"The diagram's {name} is {value!r:.60}. Give a whole number from {least} to {most:,}."
        )
    return int(value)


def _checked(given: Any, n_features: int) -> Ints:
    try:
        nodes = np.asarray(given)
    except ValueError:  # The entries differ in length.
        nodes = np.asarray(None)
    if nodes.shape in ((0,), (0, 3)):
        return np.empty((0, 3), np.int64)
    if nodes.shape[1:] != (3,):
        raise BadInput("The diagram's nodes have the wrong shape. List [feature, low, high] each.")
    if nodes.dtype.kind not in "iu":
        raise BadInput("The diagram's nodes hold something other than integers of up to 64 bits.")
    if len(nodes) > MOST_NODES:
        raise BadInput(f"The diagram has {len(nodes):,} nodes, and the limit is {MOST_NODES:,}.")
    counts = np.array([n_features, len(nodes) + LEAVES, len(nodes) + LEAVES])
    for at, part in np.argwhere((nodes < 0) | (nodes >= counts))[:1].tolist():
        raise BadInput(
            f"Node {at + LEAVES} (entry {at} of nodes) has {nodes[at, part]} as its "
            f"{('feature', 'low', 'high')[part]}, which is out of range. "
            f"Give 0 to {counts[part] - 1}."
        )
    return np.array(nodes, np.int64, order="C")
