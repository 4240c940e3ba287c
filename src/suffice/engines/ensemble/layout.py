"""From the cells in play to the kernel's variables, slots and axes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from suffice.arrays import Bools, Ints
from suffice.engines.ensemble.kernel import Index, Space
from suffice.engines.ensemble.needs import ALWAYS, NEVER
from suffice.models.ensemble import Ensemble


def starts(sizes: Sequence[int] | Ints) -> Index:
    """Where each of a row of ranges starts, and where the last ends."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.uint32)


class Layout:
    """A variable for each column of `features`, with a slot for each of its cells in play.

    Leaving out the other cells is what makes most columns a single axis: their views differ
    only in where a missing value goes.
    """

    def __init__(
        self, ensemble: Ensemble, features: Sequence[Sequence[int]], in_play: Bools
    ) -> None:
        grid = ensemble.grid
        self.in_play = in_play
        self.columns: Ints = np.concatenate(features)
        # By node: the side that the way into it needs, or ALWAYS or NEVER.
        self.way_in: Ints = np.full(len(ensemble.cut), ALWAYS)
        views_of: dict[int, list[int]] = {}
        for view, column in enumerate(ensemble.view_column.tolist()):
            views_of.setdefault(column, []).append(view)

        cells, axes, plain, tables, table_start, level_counts = [], [], [], [], [], []
        slot_count = level_count = table_size = 0
        for column in self.columns.tolist():
            own = np.flatnonzero(in_play[grid.first[column] : grid.first[column + 1]])
            views = {view: ensemble.view_keys[view][own] for view in views_of.get(column, [])}
            plain.append(all((keys[1:] >= keys[:-1]).all() for keys in views.values()))
            axes.append(1 if plain[-1] else len(views))
            for sharing in [list(views)] if plain[-1] else [[view] for view in views]:
                levels, count = np.arange(len(own)), len(own)
                for view in sharing:
                    keys = views[view]
                    if not plain[-1]:
                        keys, levels = np.unique(keys, return_inverse=True)
                        count = len(keys)
                    nodes = ensemble.view_nodes[view]
                    going_left = np.searchsorted(keys, ensemble.cut[nodes], side="right")
                    self._mark(ensemble, nodes, going_left, count, level_count)
                tables.append(level_count + levels)
                table_start.append(table_size - slot_count)
                level_counts.append(count)
                level_count, table_size = level_count + count, table_size + len(own)
            cells.append(grid.first[column] + own)
            slot_count += len(own)

        self.cell_of: Ints = np.concatenate(cells)
        self.slot_of: Ints = np.full(len(in_play), -1)
        self.slot_of[self.cell_of] = np.arange(slot_count)
        self.space = Space(
            feature_variables=starts([len(columns) for columns in features]),
            variable_slots=starts([len(own) for own in cells]),
            variable_axes=starts(axes),
            plain=np.array(plain),
            axis_levels=starts(level_counts),
            axis_of=np.repeat(np.arange(len(tables), dtype=np.uint32), level_counts),
            table=np.concatenate(tables).astype(np.uint32),
            table_start=np.array(table_start, np.int64),
        )

    def _mark(
        self, ensemble: Ensemble, nodes: Ints, going_left: Ints, count: int, base: int
    ) -> None:
        side = 2 * (base + going_left - 1)
        none, every = going_left == 0, going_left == count
        self.way_in[ensemble.trees.left[nodes]] = np.where(
            none, NEVER, np.where(every, ALWAYS, side)
        )
        self.way_in[ensemble.trees.right[nodes]] = np.where(
            none, ALWAYS, np.where(every, NEVER, side + 1)
        )
