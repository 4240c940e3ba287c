"""From a point that meets a goal to ranges around it that do, from which to pick short numbers."""

from __future__ import annotations

import numpy as np

from suffice.arrays import Floats
from suffice.engines.linear.margins import Margins
from suffice.engines.linear.sums import HIGH
from suffice.engines.protocol import Change

# How far past the point a range goes, as a share of the move so far: the first that fits.
_FURTHER = np.array([np.inf, 1.0, 0.1, 1e-2, 1e-3, 1e-5, 0.0])


def change_to(margins: Margins, point: Floats) -> Change:
    row, pieces, sums = margins.row, margins.pieces, margins.sums
    moved = (point != row) & ~(np.isnan(point) & np.isnan(row))
    number, alone = point[pieces.column], moved.copy()
    alone[list(margins.joint)] = False
    own = alone[pieces.column] & (pieces.ends[:, 0] <= number) & (number <= pieces.ends[:, 1])
    low, high = point.copy(), point.copy()
    flat, sloped = own & ~pieces.sloped, own & pieces.sloped & ~np.isnan(row[pieces.column])
    low[pieces.column[flat]], high[pieces.column[flat]] = pieces.ends[flat].T
    if sloped.any():
        at, further = pieces.column[sloped], np.tile(point, (len(_FURTHER), 1))
        reach = point[at] + _FURTHER[:, None] * (point[at] - row[at])
        further[:, at] = np.clip(reach, *pieces.ends[sloped].T)
        terms, sizes = margins.model.by_column(further)
        values = sums.values(terms, sizes)
        worst = sums.excess(np.maximum(values, values[-1]), np.maximum(sizes, sizes[-1]))
        holds = np.logical_and.reduceat(worst[:, HIGH] + margins.shift < 0, sums.first[:-1], axis=1)
        holds[-1] = True  # the point itself
        far = further[holds.any(axis=1).argmax(), at]
        low[at], high[at] = np.minimum(point[at], far), np.maximum(point[at], far)
    return {c: (low.item(c), high.item(c)) for c in np.flatnonzero(moved).tolist()}
