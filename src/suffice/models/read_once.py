"""Check that no path of a diagram tests a feature twice, in memory that is linear in its size.

Two quick filters clear every feature of a tree and of an ordered or layered diagram. The rest are
followed 64 at a time, over only the heights at which they occur.
"""

from __future__ import annotations

import numpy as np

from suffice.arrays import Ints, Words
from suffice.errors import BadInput
from suffice.jit import kernel
from suffice.models.graph import LEAVES, Ancestry, Graph, grouped

UNRANKED = -1


@kernel
def _peel(first: Ints, later: Ints, waiting: Ints, queue: Ints, size: int, ranks: Ints) -> None:
    rank = 0
    while rank < size:
        ranks[queue[rank]] = rank
        for column in later[first[queue[rank]] : first[queue[rank] + 1]]:
            waiting[column] -= 1
            if waiting[column] == 0:
                queue[size] = column
                size += 1
        rank += 1


def column_ranks(graph: Graph, count: int) -> Ints:
    """Numbers that rise along every path; UNRANKED for features on or below a clash of orders."""
    parents, sides = np.nonzero(graph.children >= LEAVES)
    later = graph.column[graph.children[parents, sides]]
    waiting, ranks = np.bincount(later, minlength=count), np.full(count, UNRANKED)
    ready = np.flatnonzero(waiting == 0)
    first, later = grouped(graph.column[parents], later, count)
    _peel(first, later, waiting, np.append(ready, ranks), len(ready), ranks)
    return ranks


@kernel
def _repeat(column: Ints, children: Ints, bit: Words, start: int, stop: int, below: Words) -> int:
    """A node whose feature's bit is also below it, or 0. None before `start` has a bit."""
    for node in range(start, stop):
        seen = np.uint64(0)
        for side in range(2):
            if children[node, side] >= start:
                seen |= below[children[node, side]]
        if seen & bit[column[node]]:
            return node
        below[node] = seen | bit[column[node]]
    return 0


def require_read_once(graph: Graph, heights: Ints, ranks: Ints, ancestry: Ancestry) -> None:
    column, count = graph.column, len(ranks)
    nodes = LEAVES + np.flatnonzero(ranks[column[LEAVES:]] == UNRANKED)
    nodes = nodes[np.lexsort((ancestry.finished[nodes], column[nodes]))]
    # Nodes of one height are not below each other, so look back past each run of them.
    run_ends = np.flatnonzero((np.diff(column[nodes]) != 0) | (np.diff(heights[nodes]) != 0))
    ends_before = np.searchsorted(run_ends, np.arange(len(nodes)))
    before, after = nodes[run_ends[ends_before[ends_before > 0] - 1]], nodes[ends_before > 0]
    may_be_below = ancestry.finished[before] >= ancestry.earliest[after]
    suspects = np.unique(column[after[may_be_below & (column[before] == column[after])]])
    start, stop = np.full(count, len(column)), np.zeros(count, np.int64)
    np.minimum.at(start, column[nodes], nodes)
    np.maximum.at(stop, column[nodes], nodes + 1)
    suspects = suspects[np.argsort(start[suspects])]
    bit, below = np.zeros(count, np.uint64), np.empty(len(column), np.uint64)
    for at in range(0, len(suspects), 64):
        batch = suspects[at : at + 64]
        bit[batch] = np.uint64(1) << np.arange(len(batch), dtype=np.uint64)
        span = int(start[batch].min()), int(stop[batch].max())
        if node := _repeat(column, graph.children, bit, *span, below):
            raise BadInput(
                f"Feature {column[node]} is read twice on a path: at node "
                f"{ancestry.given_id[node]}, and again below it. Remove the second test."
            )
        bit[batch] = 0
