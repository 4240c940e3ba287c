"""The region of each leaf, as the slots that it leaves to each variable."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Ints
from suffice.models.ensemble import Ensemble
from suffice.models.trees import LEAF


class Variable(NamedTuple):
    """One column, whose slots are its cells, or a joint group, with combinations of cells."""

    columns: Ints
    cells: Ints  # (slots, columns)


def as_mask(slots: Bools) -> int:
    return int.from_bytes(np.packbits(slots, bitorder="little").tobytes(), "little")


def runs_of(mask: int) -> Iterator[tuple[int, int]]:
    """Where each run of set bits starts and ends."""
    changes = mask ^ (mask << 1)
    while changes:
        start = (changes & -changes).bit_length() - 1
        changes &= changes - 1
        yield start, (changes & -changes).bit_length() - 1
        changes &= changes - 1


class Regions:
    """A *condition* is a variable with a set of its slots, as bits. A leaf needs a few of them."""

    def __init__(self, ensemble: Ensemble, variables: list[Variable]) -> None:
        self.variables, self.node_count = variables, len(ensemble.cut)
        numbers: dict[tuple[int, int], int] = {}
        by_leaf = {
            leaf: [numbers.setdefault(condition, len(numbers)) for condition in region.items()]
            for leaf, region in self._regions(ensemble)
        }
        self.conditions = list(numbers)
        self.variable_of: Ints = np.array([variable for variable, _ in numbers], np.int64)
        self.leaves: Ints = np.array(sorted(by_leaf), np.int64)
        needs = [by_leaf[leaf] for leaf in self.leaves.tolist()]
        self.needs: Ints = np.array([need for own in needs for need in own], np.int64)
        self.need_leaf: Ints = np.repeat(self.leaves, [len(own) for own in needs])
        runs = [(i, *run) for i, (_, mask) in enumerate(numbers) for run in runs_of(mask)]
        self.runs: Ints = np.array(runs, np.int64).reshape(-1, 3)  # condition, start, end

    def _going_left(self, ensemble: Ensemble) -> dict[int, tuple[int, int]]:
        """By split: its variable, and the slots that go left."""
        homes = {
            column: (variable, cells - ensemble.grid.first[column])
            for variable, own in enumerate(self.variables)
            for column, cells in zip(own.columns.tolist(), own.cells.T, strict=True)
        }
        splits: dict[int, tuple[int, int]] = {}
        for view, nodes in enumerate(ensemble.view_nodes):
            variable, cells = homes[ensemble.view_column.item(view)]
            keys, cuts = ensemble.view_keys[view][cells], ensemble.cut[nodes].tolist()
            masks = {cut: (variable, as_mask(keys <= cut)) for cut in set(cuts)}
            splits.update(zip(nodes.tolist(), map(masks.__getitem__, cuts), strict=True))
        return splits

    def _regions(self, ensemble: Ensemble) -> Iterator[tuple[int, dict[int, int]]]:
        """Each leaf that some slots reach, with the slots by variable."""
        trees, splits = ensemble.trees, self._going_left(ensemble)
        left, right = trees.left.tolist(), trees.right.tolist()
        every = [(1 << len(variable.cells)) - 1 for variable in self.variables]
        waiting = [(root, dict[int, int]()) for root in trees.start[:-1].tolist()]
        while waiting:
            node, region = waiting.pop()
            if left[node] == LEAF:
                yield node, region
                continue
            variable, going_left = splits[node]
            slots = region.get(variable, every[variable])
            for child, own in (left[node], slots & going_left), (right[node], slots & ~going_left):
                if own:
                    waiting.append((child, region | {variable: own}))
