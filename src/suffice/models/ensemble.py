"""A sum of trees over the cells of the user's columns."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import cache, cached_property, partial

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.columns.column import Column
from suffice.columns.grid import Grid
from suffice.jit import kernel
from suffice.models.bisection import crossings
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


def _input(inputs: Inputs, column: int, place: int, numbers: Floats) -> Floats:
    return inputs.of(column, numbers)[:, place]


class Ensemble:
    """Every node compares one *view* of a column with its cut, and goes left at or below it.

    A view gives each cell of the column a key. It is what the estimator sees there, except that
    whatever counts as missing lies at one end. So every split, however odd, is a plain comparison.
    """

    def __init__(
        self,
        trees: Trees,
        columns: Sequence[Column],
        inputs: Inputs,
        more_cuts: Sequence[Floats] = (),
    ) -> None:
        """`more_cuts`, by column, make the cells finer than the trees need them."""
        self.trees = trees
        self.splits: Ints = np.flatnonzero(trees.left != LEAF)
        self.cut: Floats = np.minimum(trees.cut, sys.float_info.max)
        style = 4 * trees.input + 2 * trees.hole_is_missing + trees.missing_left
        styles, view = np.unique(style[self.splits], return_inverse=True)
        by_view = self.splits[np.argsort(view, kind="stable")]
        self.view_nodes = np.split(by_view, np.cumsum(np.bincount(view)))[:-1]
        self.view_column: Ints = inputs.column[styles // 4]
        # By view: which of its column's inputs it tests.
        order = np.argsort(inputs.column, kind="stable")
        place = np.argsort(order) - np.searchsorted(inputs.column[order], inputs.column)
        places: list[int] = place[styles // 4].tolist()
        with np.errstate(all="ignore"):
            cuts = self._cuts(styles, places, columns, inputs)
            for column, more in enumerate(more_cuts):
                cuts[column] = np.append(cuts[column], more)
            self.grid = Grid(columns, cuts)
            self.view_keys = self._keys(styles, places, inputs)
        self.read: Bools = np.isin(np.arange(len(columns)), self.view_column)
        self.smooth: Bools = np.zeros(len(columns), bool)

        offsets = np.cumsum([0, *map(len, self.view_keys)])[:-1] - self.grid.first[self.view_column]
        self._key = np.concatenate([np.empty(0), *self.view_keys])
        self._steps = np.zeros((len(self.cut), 4), np.int64)
        self._steps[:, 0], self._steps[:, 1] = trees.left, trees.right
        self._steps[self.splits, 2] = self.view_column[view]
        self._steps[self.splits, 3] = offsets[view]

    def _cuts(
        self, styles: Ints, places: list[int], columns: Sequence[Column], inputs: Inputs
    ) -> list[Floats]:
        """Every cut on an input, as a cut on its column."""
        found: list[list[Floats]] = [[np.empty(0)] for _ in columns]
        low, high = self.trees.hole
        breaks = cache(inputs.breaks)
        for style, place, nodes in zip(styles.tolist(), places, self.view_nodes, strict=True):
            tested, at, cuts = style // 4, inputs.column.item(style // 4), self.cut[nodes]
            if columns[at].categories is not None:
                continue
            if style & 2:
                cuts = np.append(cuts, [np.nextafter(low, -np.inf), high])
            if not inputs.bare[tested]:
                # Against infinity, a number that turns into NaN changes sides too.
                levels, function = (
                    np.unique(np.append(cuts, np.inf)),
                    partial(_input, inputs, at, place),
                )
                cuts = crossings(
                    function, columns[at].ends, breaks(at), levels, inputs.curved.item(tested)
                )
            found[at].append(cuts)
        return [np.concatenate(parts) for parts in found]

    def _keys(self, styles: Ints, places: list[int], inputs: Inputs) -> list[Floats]:
        grid, (low, high), keys = self.grid, self.trees.hole, []
        given = cache(lambda at: inputs.of(at, grid.sample[grid.first[at] : grid.first[at + 1]]))
        for style, at, place in zip(
            styles.tolist(), self.view_column.tolist(), places, strict=True
        ):
            seen = given(at)[:, place]
            missing = np.isnan(seen)
            if style & 2:
                missing |= (low <= seen) & (seen <= high)
            keys.append(np.where(missing, -np.inf if style & 1 else np.inf, seen))
        return keys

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
        return self.scores_in(self.grid.locate(rows))

    def scores_in(self, cells: Ints) -> Floats:
        trees = self.trees
        scores = np.empty((len(cells), len(trees.intercept)))
        scores[:] = trees.intercept
        _add_trees(
            trees.start, trees.output, self._steps, self.cut, self._key, trees.value, cells, scores
        )
        return scores
