"""A witness brought near to the row, in short numbers."""

from __future__ import annotations

import numpy as np

from suffice.arrays import Floats
from suffice.engines.network.checker import Checker
from suffice.engines.protocol import Change

_STEPS = 64


def as_change(checker: Checker, point: Floats, *, pull_back: bool = True) -> Change:
    """Each value is exact, since a network says nothing of the values beyond it."""
    row, box, model = checker.atoms.row, checker.atoms.box, checker.model
    movable = model.smooth & np.isfinite(point - row) & (point != row) & box.holds(row)
    movable[[*box.listed, *(column for own, _ in box.joint for column in own.tolist())]] = False
    trials = []
    if movable.any():
        shares = (
            np.linspace(0, 1, _STEPS + 1)[1:, None] if pull_back else 1 + np.array([[0], [1e-4]])
        )
        distance = np.where(movable, point - row, 1.0)
        unit = np.where(
            box.whole, 1.0, 10.0 ** ((2 if pull_back else 5) - np.floor(np.log10(np.abs(distance))))
        )
        numbers = np.round((row + shares * distance) * unit) / unit
        trials.append(np.where(movable & box.holds(numbers), numbers, point))
    trials.append(point[None])
    rows = np.vstack(trials)
    if model.roundoff > 2.0**-40:  # The model's own floats, kept inside the box.
        rounded = rows.astype(np.float32)
        inwards = np.nextafter(rounded, row.astype(np.float32))
        single = np.where(box.holds(rounded.astype(float)), rounded, inwards).astype(float)
        rows = np.vstack([np.where(movable & box.holds(single), single, rows), point])
    # The original is not asked about a trial until arithmetic is in its favour.
    rows = rows[
        (checker.goal.shortfall(model.scores(rows)) < 0) | (np.arange(len(rows)) == len(rows) - 1)
    ]
    met = checker.meets(rows)
    best = rows[met.index(True)] if True in met else point
    moved = (best != row) & ~(np.isnan(best) & np.isnan(row))
    return {column: (best.item(column),) * 2 for column in np.flatnonzero(moved).tolist()}
