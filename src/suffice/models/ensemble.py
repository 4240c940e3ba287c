"""A sum of trees over the cells of the user's columns."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.columns.column import Column
from suffice.columns.grid import Grid
from suffice.jit import kernel
from suffice.models.inputs import Inputs
from suffice.models.trees import LEAF, Trees


@kernel
def _add_trees(
    start: Ints,
    output: Ints,
    steps: Ints,
    cut: Floats,
    key: Floats,
    value: Floats,
    cells: Ints,
    scores: Floats,
) -> None:
    for tree in range(len(output)):
        for i in range(len(cells)):
            node = start[tree]
            while steps[node, 0] != LEAF:
                goes_right = key[steps[node, 3] + cells[i, steps[node, 2]]] > cut[node]
                node = steps[node, 1] if goes_right else steps[node, 0]
            for k in range(value.shape[1]):
                scores[i, output[tree] + k] += value[node, k]


class Ensemble:
    """Every node compares one *view* of a column with its cut, and goes left at or below it.

    A view gives each cell of the column a key. It is what the estimator sees there, except that
    whatever counts as missing lies at one end. So every split, however odd, is a plain comparison.
    """

    def __init__(self, trees: Trees, columns: Sequence[Column], inputs: Inputs) -> None:
        self.trees = trees
        self.splits: Ints = np.flatnonzero(trees.left != LEAF)
        self.cut: Floats = np.minimum(trees.cut, sys.float_info.max)
        style = 4 * trees.input + 2 * trees.hole_is_missing + trees.missing_left
        styles, view = np.unique(style[self.splits], return_inverse=True)
        by_view = self.splits[np.argsort(view, kind="stable")]
        self.view_nodes = np.split(by_view, np.cumsum(np.bincount(view)))[:-1]
        self.view_column: Ints = styles // 4
        self.grid = Grid(columns, self._cuts(styles, len(columns)))
        self.read: Bools = np.isin(np.arange(len(columns)), self.view_column)
        self.smooth: Bools = np.zeros(len(columns), bool)
        self.view_keys = [self._keys(style) for style in styles]

        offsets = np.cumsum([0, *map(len, self.view_keys)])[:-1] - self.grid.first[self.view_column]
        self._key = np.concatenate([np.empty(0), *self.view_keys])
        self._steps = np.zeros((len(self.cut), 4), np.int64)
        self._steps[:, 0], self._steps[:, 1] = trees.left, trees.right
        self._steps[self.splits, 2] = self.view_column[view]
        self._steps[self.splits, 3] = offsets[view]

    def _cuts(self, styles: Ints, columns: int) -> list[Floats]:
        found: list[list[Floats]] = [[np.empty(0)] for _ in range(columns)]
        low, high = self.trees.hole
        for style, nodes in zip(styles.tolist(), self.view_nodes, strict=True):
            found[style // 4].append(self.cut[nodes])
            if style & 2:
                found[style // 4].append(np.array([np.nextafter(low, -np.inf), high]))
        return [np.concatenate(parts) for parts in found]

    def _keys(self, style: int) -> Floats:
        seen = self.grid.sample[self.grid.first[style // 4] : self.grid.first[style // 4 + 1]]
        missing = np.isnan(seen)
        if style & 2:
            missing |= (self.trees.hole[0] <= seen) & (seen <= self.trees.hole[1])
        return np.where(missing, -np.inf if style & 1 else np.inf, seen)

    @cached_property
    def tree_of(self) -> Ints:
        return np.repeat(np.arange(len(self.trees.output)), np.diff(self.trees.start))

    @cached_property
    def parent(self) -> Ints:
        """By node; LEAF at a root."""
        parent = np.full(len(self.cut), LEAF)
        parent[self.trees.left[self.splits]] = parent[self.trees.right[self.splits]] = self.splits
        return parent

    def reach(self) -> Floats:
        """For each score, a bound on the size of any partial sum."""
        trees, reach = self.trees, np.abs(self.trees.intercept)
        largest = np.maximum.reduceat(np.abs(trees.value), trees.start[:-1])
        np.add.at(reach, trees.output[:, None] + np.arange(largest.shape[1]), largest)
        return reach

    def error(self, rows: Floats) -> float:
        return 2 * self.trees.error  # Our sum and the library's may each be off the exact one.

    def scores(self, rows: Floats) -> Floats:
        """Raw scores, added up in float64 in the order of the trees."""
        trees, cells = self.trees, self.grid.locate(rows)
        scores = np.empty((len(rows), len(trees.intercept)))
        scores[:] = trees.intercept
        _add_trees(
            trees.start, trees.output, self._steps, self.cut, self._key, trees.value, cells, scores
        )
        return scores
