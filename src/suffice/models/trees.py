"""Trees as a library holds them: tests on the numbers that the estimator is given."""

from __future__ import annotations

from dataclasses import dataclass

from suffice.arrays import Bools, Floats, Ints

LEAF = -1


@dataclass(frozen=True)
class Trees:
    """A sum of trees, in flat arrays by node.

    Tree `t` owns nodes `start[t]:start[t + 1]`, and the first is its root. Every other node has
    exactly one parent, which comes before it. Score `output[t] + k` is `intercept` plus
    `value[leaf, k]` of each tree.
    """

    start: Ints
    output: Ints  # by tree
    left: Ints  # an index into these same arrays, or LEAF
    right: Ints
    input: Ints  # the input that the node tests; 0 at a leaf
    cut: Floats  # a float64 x goes left when x <= cut: the library's casts are folded in
    missing_left: Bools
    hole_is_missing: Bools  # whether the numbers in `hole` go the way of a missing value
    value: Floats  # (nodes, 1), or (nodes, scores) where a leaf feeds every score; 0 off the leaves
    intercept: Floats  # by score
    error: float  # no score, as the library computes it, is further than this from the exact sum
    hole: tuple[float, float] = (0.0, 0.0)  # a closed interval
