"""Check the node arrays of a library and lay them out as `Trees`.

Compiled code follows these indices blindly, so they pass through here before anything predicts.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.errors import UnsupportedModel
from suffice.models.trees import LEAF, Trees
from suffice.readers.refusals import require
from suffice.readers.rounding import sum_error

LARGEST_CODE = 2**20  # of a category. The libraries allocate a bit for each code up to it.
SetTest = tuple[int, frozenset[int]]  # a column, and the codes that go one way


@dataclass(frozen=True)
class Nodes:
    """All trees, end to end. Children are numbered within their tree, whose root is 0."""

    sizes: Ints  # by tree
    left: Ints  # LEAF at a leaf, where only `value` counts
    right: Ints
    input: Ints
    cut: Floats
    missing_left: Bools
    value: Floats  # (nodes, 1) or (nodes, scores)
    hole_is_missing: Bools | bool = False
    spare: Bools | bool = False  # leaves that need no parent, such as those left by pruning


def joined(arrays: Sequence[Any], sizes: Ints, dtype: Any) -> Any:
    """One array from an array for each tree, which must have the lengths in `sizes`."""
    require([len(array) for array in arrays] == sizes.tolist(), "a tree's arrays differ in length")
    with np.errstate(all="ignore"):
        return np.concatenate(arrays, dtype=dtype, casting="unsafe")


def positions(sizes: Ints) -> tuple[Ints, Ints]:
    """For items in consecutive groups of the given sizes: the group, and the place within it."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    return group, np.arange(len(group)) - (np.cumsum(sizes) - sizes)[group]


def spread(split: Bools, by_split: Any, at_leaves: int = 0) -> Any:
    """An array by node, from one that has entries for the splits alone."""
    by_node = np.full(len(split), at_leaves, by_split.dtype)
    by_node[split] = by_split
    return by_node


def set_bits(words: Any) -> frozenset[int]:
    """The codes in a bit set of 32-bit words."""
    bits = np.unpackbits(np.array(words, "<u4").view(np.uint8), bitorder="little")
    return frozenset(np.flatnonzero(bits).tolist())


def with_set_tests(
    nodes: Nodes, sets: Mapping[int, frozenset[int]], inputs: int
) -> tuple[Nodes, list[SetTest]]:
    """Make these nodes test further inputs, one for each distinct test, that are 1 to go right."""
    if not sets:
        return nodes, []
    exists = (nodes.input >= 0) & (nodes.input < inputs)
    require(exists | (nodes.left == LEAF), "a node tests a column that does not exist")
    tested, cut = nodes.input.copy(), nodes.cut.copy()
    tests: dict[SetTest, int] = {}
    for node, codes in sets.items():
        tested[node] = tests.setdefault((tested.item(node), codes), inputs + len(tests))
        cut[node] = 0.5
    has_hole = (tested < inputs) & nodes.hole_is_missing
    return replace(nodes, input=tested, cut=cut, hole_is_missing=has_hole), list(tests)


def require_trees(count: int) -> None:
    if count == 0:
        raise UnsupportedModel("The model has no trees. Train it for at least one round.")


def assemble(
    nodes: Nodes,
    inputs: int,
    intercept: Floats,
    *,
    output: Ints | None = None,
    dtype: type[np.floating[Any]] = np.float64,
    hole: tuple[float, float] = (0.0, 0.0),
    detour: Floats | float = 0.0,
) -> Trees:
    """Validate `nodes`, put parents first and bound the rounding of a library that adds in `dtype`.

    `detour` is, by tree, the magnitude of what the library adds to a leaf and takes away again.
    """
    sizes = nodes.sizes
    require_trees(len(sizes))
    require(sizes.min() > 0, "a tree has no nodes")
    output = np.zeros(len(sizes), np.int64) if output is None else output
    last_output = len(intercept) - nodes.value.shape[1]
    require(
        output.shape == sizes.shape and 0 <= output.min() <= output.max() <= last_output,
        "a tree feeds a class that does not exist",
    )

    tree, place = positions(sizes)
    split = nodes.left != LEAF
    for child in nodes.left, nodes.right:
        require(~split | ((child >= 0) & (child < sizes[tree])), "a child lies outside its tree")
    require(
        ~split | ((nodes.input >= 0) & (nodes.input < inputs)),
        "a node tests a column that does not exist",
    )
    require(~(split & np.isnan(nodes.cut)), "a threshold is not a number")

    root = np.arange(len(tree)) - place
    left = np.where(split, nodes.left + root, LEAF)
    right = np.where(split, nodes.right + root, LEAF)
    order = _parents_first(left, right, tree, place == 0, nodes.spare & ~split)
    if isinstance(order, np.ndarray):
        renumbered = np.full(len(tree) + 1, LEAF)  # The last entry maps LEAF to itself.
        renumbered[order] = np.arange(len(order))
        left, right = renumbered[left], renumbered[right]
        sizes = np.bincount(tree[order])

    start = np.concatenate([[0], np.cumsum(sizes)])
    value = np.where(split[:, None], 0.0, nodes.value)[order]
    largest = np.maximum.reduceat(np.abs(value), start[:-1]).max(axis=1) + detour
    with np.errstate(over="ignore"):
        magnitude = np.bincount(output, largest).max() + np.abs(intercept).max()
    return Trees(
        start=start,
        output=output,
        left=left[order],
        right=right[order],
        input=np.where(split, nodes.input, 0)[order],
        cut=np.where(split, nodes.cut, 0.0)[order],
        missing_left=(split & nodes.missing_left)[order],
        hole_is_missing=(split & nodes.hole_is_missing)[order],
        value=value,
        intercept=intercept,
        error=sum_error(int(np.bincount(output).max()), float(magnitude), dtype),
        hole=hole,
    )


def _parents_first(left: Ints, right: Ints, tree: Ints, root: Bools, spare: Bools) -> Ints | slice:
    """The nodes that hang from a root, tree by tree, each after its parent."""
    splits = np.flatnonzero(left != LEAF)
    parents, children = np.tile(splits, 2), np.concatenate([left[splits], right[splits]])
    parent_count = np.bincount(children, minlength=len(left))
    require(parent_count <= ~root, "its nodes form a cycle or share a child")
    used = root | (parent_count == 1)
    require(used | spare, "a node is cut off from its tree")
    if (children > parents).all():
        return slice(None) if used.all() else np.flatnonzero(used)

    # Each round doubles the distance to the known ancestor, so deep trees take few rounds.
    ancestor = np.arange(len(left))
    ancestor[children] = parents
    depth = parent_count
    for _ in range(int(np.bincount(tree).max()).bit_length()):
        depth, ancestor = depth + depth[ancestor], ancestor[ancestor]
    require(root[ancestor] == used, "its nodes form a cycle")
    order = np.lexsort((depth, tree))
    return np.compress(used[order], order)
