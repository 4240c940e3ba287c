"""Which nodes the root leads to, and which lead to a goal, along the edges that are allowed.

`allowed` is (columns, 2). No path reads a column twice, so every such path is that of some input.
`via` is by node: twice the parent from which it was reached, plus the bit; 0 if it was not.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.jit import kernel, stage, step

ROOT = 1  # in `via`


class Links(NamedTuple):
    """A graph, and lists in the form that `grouped` gives."""

    column: Ints
    children: Ints
    root: int
    first_parent: Ints
    parents: Ints
    first_test: Ints
    tests: Ints  # the nodes of each column
    first_column: Ints
    columns: Ints  # of each feature


class Sweep(NamedTuple):
    own: Bools  # what is allowed where a column is held,
    free: Bools  # and where it is not
    allowed: Bools
    via: Ints
    leads: Bools  # by node
    queue: Ints


@kernel
def spread(column: Ints, children: Ints, allowed: Bools, via: Ints, queue: Ints, size: int) -> int:
    """Reach all that the queued nodes lead to. Returns the nodes visited."""
    at = 0
    while at < size:
        node = queue[at]
        at += 1
        for bit in range(2):
            child = children[node, bit]
            if allowed[column[node], bit] and not via[child]:
                via[child], queue[size] = 2 * node + bit, child
                size += 1
    return size


@kernel
def shortest(column: Ints, children: Ints, prices: Floats, via: Ints, distance: Floats) -> None:
    """`prices` is (columns, 2), and infinite where an edge is not allowed."""
    for node in range(len(column) - 1, 1, -1):
        for bit in range(2):
            child, total = children[node, bit], distance[node] + prices[column[node], bit]
            if total < distance[child]:
                distance[child], via[child] = total, 2 * node + bit


@kernel
def climb(column: Ints, via: Ints, node: int, point: Floats) -> None:
    """Write the bits of the way from the root to a node."""
    while via[node] != ROOT:
        point[column[via[node] >> 1]] = via[node] & 1
        node = via[node] >> 1


@step
def _review(links: Links, state: Sweep, nodes: Ints, size: int) -> int:
    """Correct `leads` for these nodes, and queue those for which it changes."""
    for node in nodes:
        column, leads = links.column[node], False
        for bit in range(2):
            leads |= state.allowed[column, bit] & state.leads[links.children[node, bit]]
        if leads != state.leads[node]:
            state.leads[node], state.queue[size] = leads, node
            size += 1
    return size


@stage
def _tests(links: Links, column: int) -> Ints:
    return links.tests[links.first_test[column] : links.first_test[column + 1]]


@step
def _opens_a_way(links: Links, state: Sweep, columns: Ints) -> bool:
    """Whether freeing these joins a reached node to one that leads on. For one, it is exact."""
    for column in columns:
        for node in _tests(links, column):
            for bit in range(2):
                child = links.children[node, bit]
                if state.via[node] and state.free[column, bit] and state.leads[child]:
                    return True
    return False


@step
def _allow(state: Sweep, columns: Ints, held: bool) -> None:
    for column in columns:
        for bit in range(2):
            state.allowed[column, bit] = state.own[column, bit] if held else state.free[column, bit]


@kernel
def find_leading(column: Ints, children: Ints, allowed: Bools, leads: Bools) -> None:
    for node in range(2, len(column)):
        low, high = leads[children[node, 0]], leads[children[node, 1]]
        leads[node] = (low & allowed[column[node], 0]) | (high & allowed[column[node], 1])


@kernel
def sweep(
    links: Links, state: Sweep, held: Bools, order: Ints, add: bool, most: int
) -> tuple[int, int]:
    """Returns the features tried and the work done.

    Freeing only ever grows `via` and `leads`, so a whole minimal reason takes linear time.
    """
    work = 0
    for at, member in enumerate(order):
        if work >= most:
            return at, work
        columns = links.columns[links.first_column[member] : links.first_column[member + 1]]
        for column in columns:
            work += 1 + len(_tests(links, column))
        if not add and _opens_a_way(links, state, columns):
            continue
        _allow(state, columns, add)
        size = done = 0
        for column in columns:
            size = _review(links, state, _tests(links, column), size)
        while done < size and state.leads[links.root] == add:
            node = state.queue[done]
            parents = links.parents[links.first_parent[node] : links.first_parent[node + 1]]
            size, done = _review(links, state, parents, size), done + 1
        work += 2 * size
        if state.leads[links.root] != add:
            _allow(state, columns, not add)
            for node in state.queue[:size]:
                state.leads[node] = add
            continue
        held[member], size = add, 0
        if not add:
            for column in columns:
                for node in _tests(links, column):
                    state.queue[size] = node
                    size += state.via[node] != 0
            work += spread(
                links.column, links.children, state.allowed, state.via, state.queue, size
            )
    return len(order), work


def reached(column: Ints, children: Ints, root: int, allowed: Bools) -> tuple[Ints, int]:
    """`via`, and the number of nodes in it."""
    via, queue = np.zeros(len(column), np.int64), np.empty(len(column), np.int64)
    via[root], queue[0] = ROOT, root
    return via, spread(column, children, allowed, via, queue, 1)
