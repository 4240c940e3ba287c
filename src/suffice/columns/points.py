"""Plain rows inside a box, which are nobody's own."""

from __future__ import annotations

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.columns.box import Box
from suffice.columns.grid import Grid
from suffice.columns.rounding import short_number

_UNBOUNDED = 1e30


def plain_number(low: float, high: float, whole: bool) -> float:
    """A short number near the middle of a range or, if that has an open end, near zero."""
    if max(-low, high) >= _UNBOUNDED:
        return short_number(low, high, 0.0, whole=whole)
    return short_number(low / 2 + high / 2, high, low, whole=whole, overshoot=1.0)


def inside(box: Box) -> Floats | None:
    """None if the box is empty."""
    low, high = box.ends()
    if ((low > high) & ~box.missing).any():
        return None
    row = np.where(low <= high, low, np.nan)
    for column in np.flatnonzero((low < high) & ~(box.whole & (high - 1 <= low))).tolist():
        if column not in box.listed:
            row[column] = plain_number(low.item(column), high.item(column), box.whole.item(column))
    for columns, combinations in box.joint:
        allowed = combinations[box.holds(combinations, columns).all(axis=1)]
        if not len(allowed):
            return None
        row[columns] = allowed[0]
    return row


def tidied(rows: Floats, grid: Grid, box: Box, columns: Bools) -> Floats:
    """These columns with each value replaced by a plain one from the same cell."""
    rows, (low, high), columns = rows.copy(), grid.ends(box), columns.copy()
    columns[[*box.listed, *(column for own, _ in box.joint for column in own.tolist())]] = False
    cells = grid.locate(rows)
    for row, column in np.argwhere(columns & (low[cells] < high[cells])).tolist():
        least, most = low.item(cell := cells.item(row, column)), high.item(cell)
        whole = box.whole.item(column) or grid.looks_whole(column)
        rows[row, column] = plain_number(least, most, whole)
    return rows
