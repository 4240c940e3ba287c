"""A diagram's nodes, numbered so that one pass meets children before their parents."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from suffice.arrays import Ints
from suffice.errors import BadInput
from suffice.jit import kernel

LEAVES = 2
_UNSEEN, _OPEN = -1, -2


class Graph(NamedTuple):
    """By node. The leaves come first, with their labels as numbers."""

    column: Ints
    children: Ints  # (nodes, 2): where the bits 0 and 1 lead
    root: int


class Ancestry(NamedTuple):
    """By node: all that lie below it were finished from `earliest` up to its own `finished`."""

    finished: Ints
    earliest: Ints
    given_id: Ints


@kernel
def _search(
    children: Ints, starts: Ints, finished: Ints, earliest: Ints, heights: Ints, stack: Ints
) -> int:
    """Depth first. Returns a node on a cycle, or 0."""
    clock = 2
    for start in starts:
        stack[0], size = start, int(finished[start] == _UNSEEN)
        while size:
            node = stack[size - 1]
            finished[node], low, high = _OPEN, children[node, 0], children[node, 1]
            child = low if finished[low] < 0 else high
            if finished[child] == _OPEN:
                return int(child)
            if finished[child] == _UNSEEN:
                stack[size] = child
                size += 1
            else:
                finished[node], earliest[node] = clock, min(clock, earliest[low], earliest[high])
                heights[node] = 1 + max(heights[low], heights[high])
                clock, size = clock + 1, size - 1
    return 0


def arrange(nodes: Ints, root: int) -> tuple[Graph, Ints, Ancestry]:
    """The nodes that the root leads to, by rising height: the longest way down to a leaf."""
    table = np.vstack([[[0, 0, 0], [0, 1, 1]], nodes])
    count, children = len(table), table[:, 1:].copy()
    finished, earliest = np.full(count, _UNSEEN), np.full(count, count)
    finished[:LEAVES], (heights, stack) = (0, 1), np.zeros((2, count), np.int64)
    starts = np.append(root, np.arange(count))
    if node := _search(children, starts, finished, earliest, heights, stack):
        raise BadInput(f"The diagram has a cycle through node {node}. Every path must end.")
    kept = np.argsort(finished)[: max(finished[root] + 1, LEAVES)]
    kept = kept[np.argsort(heights[kept], kind="stable")]
    number = np.zeros(count, np.int64)
    number[kept] = np.arange(len(kept))
    graph = Graph(table[kept, 0], number[children[kept]], int(number[root]))
    return graph, heights[kept], Ancestry(finished[kept], earliest[kept], kept)


def grouped(keys: Ints, values: Ints, count: int) -> tuple[Ints, Ints]:
    """`first` and `items`, such that the values with key `k` are `items[first[k]:first[k + 1]]`."""
    first = np.append(0, np.cumsum(np.bincount(keys, minlength=count)))
    return first, values[np.argsort(keys, kind="stable")]
