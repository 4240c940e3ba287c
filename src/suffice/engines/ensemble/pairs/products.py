"""The product of a tree with itself: a tree whose leaves say where each of two points ends up."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.jit import kernel, signed, step

LEAF = -1  # as in models/trees.py; a cached kernel would not see a change there
_WHOLE = 2**20
_LEAST_ROOM = 1024


class Routes(NamedTuple):
    """How two points go down the trees. A *test* is a key for each pick of one variable."""

    children: Ints  # (nodes, 2)
    cut: Floats
    depth: Ints
    parts: Bools  # by node: whether the points can part here or further down
    test: Ints  # (nodes, 2): for the first point and for the second
    # (tests, 3): where its keys start, where its variable's picks start, and how many there are
    places: Ints
    keys: Floats


# Columns of a product's nodes. A split has the cut of SOURCE; a leaf is at FIRST and SECOND.
LEFT, RIGHT, TEST, SOURCE, FIRST, SECOND, _PARENT, _APART = range(8)
_FIELDS = 8


@step
def _back_up(routes: Routes, nodes: Ints, barred: Ints, at: int, go_on: bool) -> int:
    """The right side of the last split that still has it to do, or LEAF."""
    while nodes[at, _PARENT] != LEAF:
        parent = signed(nodes[at, _PARENT])
        turn, test = go_on and nodes[parent, LEFT] == at, nodes[parent, TEST]
        for pick in range(routes.places[test, 1], routes.places[test, 1] + routes.places[test, 2]):
            if barred[pick] == parent:
                barred[pick] = -1
            elif turn and barred[pick] < 0:
                barred[pick] = parent
        if turn:
            return signed(nodes[parent, RIGHT])
        at = parent
    return LEAF


@kernel
def multiply(routes: Routes, root: int, most_apart: int, nodes: Ints, barred: Ints) -> int:
    """Fill `nodes` with one tree's product, and return their number, or -1 if they do not fit.

    The points are followed for `most_apart` splits after they part, so that a leaf may stop short
    of the tree's own. `barred` is -1 for each pick, as it is left, or the split that rules it out.
    """
    nodes[0, FIRST] = nodes[0, SECOND] = root
    nodes[0, _PARENT], nodes[0, _APART] = LEAF, 0
    at, size, fits = signed(0), signed(1), True
    while at != LEAF:
        first, second, nodes[at, LEFT] = nodes[at, FIRST], nodes[at, SECOND], LEAF
        apart = nodes[at, _APART] if first != second else 0
        first_ends, second_ends = routes.children[first, 0] < 0, routes.children[second, 0] < 0
        if first == second:
            ends = not routes.parts[first]
        else:
            ends = (first_ends and second_ends) or apart >= most_apart
        fits &= ends or size + 2 <= len(nodes)
        if ends or not fits:
            at = _back_up(routes, nodes, barred, at, fits)
            continue
        # The point that is further behind moves, so that the two can meet again.
        behind = first_ends or (not second_ends and routes.depth[second] < routes.depth[first])
        node = second if behind else first
        test = routes.test[node, 1 if behind else 0]
        together = first == second and routes.test[node, 1] == test
        key, pick, count = routes.places[test, 0], routes.places[test, 1], routes.places[test, 2]
        going_left = going_right = 0
        for i in range(count):
            going_left += (barred[pick + i] < 0) & (routes.keys[key + i] <= routes.cut[node])
            going_right += (barred[pick + i] < 0) & (routes.keys[key + i] > routes.cut[node])
        splits = going_left > 0 and going_right > 0
        for side in range(2):
            if splits or (going_right > 0) == side:
                child, below = size + side if splits else at, routes.children[node, side]
                nodes[child, FIRST] = first if behind else below
                nodes[child, SECOND] = below if behind or together else second
                nodes[child, _APART] = apart + (splits and first != second)
        if splits:
            for i in range(count):
                if barred[pick + i] < 0 and routes.keys[key + i] > routes.cut[node]:
                    barred[pick + i] = at
            nodes[at, LEFT], nodes[at, RIGHT] = size, size + 1
            nodes[at, TEST], nodes[at, SOURCE] = test, node
            nodes[size, _PARENT] = nodes[size + 1, _PARENT] = at
            at, size = size, size + 2
    return size if fits else -1


def product(routes: Routes, root: int, room: int, barred: Ints) -> Ints:
    """As much of one tree's product as fits in `room` nodes, but at least where the points part."""
    nodes = np.empty((max(room, _LEAST_ROOM), _FIELDS), np.int64)
    for most_apart in (_WHOLE, 8, 4) if room else ():
        if (size := multiply(routes, root, most_apart, nodes, barred)) > 0:
            return nodes[:size].copy()
    while (size := multiply(routes, root, 1, nodes, barred)) < 0:
        nodes = np.concatenate([nodes, nodes])
    return nodes[:size].copy()


def load_kernel() -> None:
    """Compile now, so that no time limit pays for it."""
    ints, floats = np.full((1, 3), LEAF), np.zeros(1)
    product(Routes(ints, floats, ints[0], np.zeros(1, bool), ints, ints, floats), 0, 0, ints[0])
