"""From the cells in play to the kernel's variables, slots and axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.engines.ensemble.kernel.state import Index, Space
from suffice.engines.ensemble.needs import ALWAYS, NEVER
from suffice.models.ensemble import Ensemble


def starts(sizes: Sequence[int] | Ints) -> Index:
    """Where each of a row of ranges starts, and where the last ends."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.uint32)


class Joint(NamedTuple):
    """A variable whose slots are a group's combinations and, last of all, the row's own."""

    group: int
    variable: int
    pairs: slice
    own_levels: list[tuple[int, int, Ints]]  # the last slot's place in the table; column; by cell


class Layout:
    """A variable for each column of `features`, with a slot for each of its cells in play.

    Leaving out the other cells is what makes most columns a single axis: their views differ
    only in where a missing value goes. A *pair* is a slot with one of its variable's columns.
    """

    def __init__(
        self,
        ensemble: Ensemble,
        features: Sequence[Sequence[int]],
        in_play: Bools,
        joint: Sequence[tuple[Ints, Floats]],
    ) -> None:
        self._ensemble, self.in_play = ensemble, in_play
        # By node: the side that the way into it needs, or ALWAYS or NEVER.
        self.way_in: Ints = np.full(len(ensemble.cut), ALWAYS)
        self.slot_of: Ints = np.full(len(in_play), -1)  # by cell
        self.joints: list[Joint] = []
        self._views: dict[int, list[int]] = {}
        for view, column in enumerate(ensemble.view_column.tolist()):
            self._views.setdefault(column, []).append(view)
        self._tables: list[Ints] = []
        self._table_start: list[int] = []
        self._slots, self._axes, self._levels, self._table_size = [0], [0], [0], 0
        self._pairs: list[tuple[Ints, Ints]] = []  # slots and cells

        groups = {int(columns[0]): group for group, (columns, _) in enumerate(joint)}
        first_columns: list[int] = []
        counts = []
        for columns in features:
            if (group := groups.get(columns[0])) is None:
                for column in columns:
                    self._add_column(column)
            else:
                self._add_joint(group, *joint[group])
            first_columns += columns if group is None else columns[:1]
            counts.append(len(first_columns))
        self.columns: Ints = np.array(first_columns)  # by variable
        self.variable_of = {column: variable for variable, column in enumerate(first_columns)}
        self.pair_slot, self.pair_cell = map(np.concatenate, zip(*self._pairs, strict=True))
        self.pair_column: Ints = ensemble.grid.column[self.pair_cell]
        self.slot_feature: Ints = np.repeat(
            np.arange(len(features)), np.diff(np.array(self._slots)[[0, *counts]])
        )
        self.space = Space(
            feature_variables=np.array([0, *counts], np.uint32),
            variable_slots=np.array(self._slots, np.uint32),
            variable_axes=np.array(self._axes, np.uint32),
            axis_levels=np.array(self._levels, np.uint32),
            axis_of=np.repeat(np.arange(len(self._tables), dtype=np.uint32), np.diff(self._levels)),
            table=np.concatenate(self._tables).astype(np.uint32),
            table_start=np.array(self._table_start, np.int64),
        )

    def _add_column(self, column: int) -> None:
        cells = self._cells(column)
        for levels in self._new_axes(column, cells):
            self._add_table(levels)
        self.slot_of[cells] = self._slots[-1] + np.arange(len(cells))
        self._pairs.append((self.slot_of[cells], cells))
        self._end_variable(len(cells))

    def _add_joint(self, group: int, columns: Ints, combinations: Floats) -> None:
        grid, count = self._ensemble.grid, len(combinations) + 1
        slots, own_levels = self._slots[-1] + np.arange(count), []
        pairs = sum(len(own) for own, _ in self._pairs)
        self._add_table(self._new_levels(count) + np.arange(count))
        for column, values in zip(columns.tolist(), combinations.T, strict=True):
            cells, first = self._cells(column), grid.first[column]
            own = np.append(grid.cells_of(column, values), cells[0])
            for levels in self._new_axes(column, cells):
                by_cell = np.full(grid.first[column + 1] - first, levels[0])  # if not in play
                by_cell[cells - first] = levels
                self._add_table(by_cell[own - first])
                own_levels.append((self._table_size - 1, column, by_cell))
            self._pairs.append((slots, own))
        own_pairs = slice(pairs, pairs + count * len(columns))
        self.joints.append(Joint(group, len(self._slots) - 1, own_pairs, own_levels))
        self._end_variable(count)

    def _cells(self, column: int) -> Ints:
        first, last = self._ensemble.grid.first[column : column + 2]
        return np.flatnonzero(self.in_play[first:last]) + int(first)

    def _new_axes(self, column: int, cells: Ints) -> list[Ints]:
        """For each of the column's axes, the level of each cell. The first is the cells' order."""
        ensemble = self._ensemble
        base = self._new_levels(len(cells))
        axes = [base + np.arange(len(cells))]
        for view in self._views.get(column, []):
            keys, own = ensemble.view_keys[view][cells - ensemble.grid.first[column]], base
            if not (keys[1:] >= keys[:-1]).all():
                keys, levels = np.unique(keys, return_inverse=True)
                own = self._new_levels(len(keys))
                axes.append(own + levels)
            nodes = ensemble.view_nodes[view]
            going_left = np.searchsorted(keys, ensemble.cut[nodes], side="right")
            side, cases = 2 * (own + going_left - 1), [going_left == 0, going_left == len(keys)]
            self.way_in[ensemble.trees.left[nodes]] = np.select(cases, [NEVER, ALWAYS], side)
            self.way_in[ensemble.trees.right[nodes]] = np.select(cases, [ALWAYS, NEVER], side + 1)
        return axes

    def _new_levels(self, count: int) -> int:
        self._levels.append(self._levels[-1] + count)
        return self._levels[-2]

    def _add_table(self, levels: Ints) -> None:
        self._tables.append(levels)
        self._table_start.append(self._table_size - self._slots[-1])
        self._table_size += len(levels)

    def _end_variable(self, slots: int) -> None:
        self._slots.append(self._slots[-1] + slots)
        self._axes.append(len(self._tables))
