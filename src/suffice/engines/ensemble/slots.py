"""What a box leaves of each slot, and where a row is among them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.columns.box import Box
from suffice.columns.grid import Grid
from suffice.engines.ensemble.kernel.state import Space
from suffice.engines.ensemble.layout import Layout


class Slots(NamedTuple):
    allowed: Bools
    low: Floats  # by pair: the least and greatest value in the box
    high: Floats


def slots_in(layout: Layout, ends: tuple[Floats, Floats], met: Bools) -> Slots:
    """From what `Grid.ends` and `Grid.meets` say of the cells. Joint variables await a row."""
    allowed = np.zeros(layout.space.variable_slots[-1], bool)
    allowed[layout.pair_slot] = met[layout.pair_cell]
    return Slots(allowed, ends[0][layout.pair_cell], ends[1][layout.pair_cell])


def settle_joints(
    layout: Layout, grid: Grid, slots: Slots, box: Box, row: Floats, cells: Ints, home: Ints
) -> tuple[Space, Slots]:
    """Give the row's own combinations their slots, and set `home` to them."""
    space = layout.space._replace(table=layout.space.table.copy())
    slots = Slots(*(array.copy() for array in slots))  # type: ignore[arg-type]
    for joint in layout.joints:
        columns, combinations = box.joint[joint.group]
        first, last = space.variable_slots[joint.variable : joint.variable + 2].tolist()
        home[joint.variable], slots.allowed[first : last - 1] = (
            last - 1,
            box.moves(joint.group, row),
        )
        values = np.vstack([combinations, row[columns]]).T.ravel()
        slots.low[joint.pairs] = slots.high[joint.pairs] = values
        for place, column, by_cell in joint.own_levels:
            space.table[place] = by_cell[cells[column] - grid.first[column]]
    return space, slots
