"""A witness brought near to the row, in short numbers."""

from __future__ import annotations

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.engines.network.checker import Checker
from suffice.engines.protocol import Change

_STEPS = 64


def as_change(checker: Checker, point: Floats, *, pull_back: bool = True) -> Change:
    """Each value is exact, since a network says nothing of the values beyond it."""
    row, box, model = checker.atoms.row, checker.atoms.box, checker.model
    movable = model.smooth & np.isfinite(point - row) & (point != row) & box.holds(row)
    movable[[*box.listed, *(column for own, _ in box.joint for column in own.tolist())]] = False
    trials, moved = [], _moved(point, row)
    if pull_back and len(moved) == 1 and not any(moved[0] in own for own, _ in box.joint):
        trials.append(_nearer_alone(checker, point, moved[0]))
    elif movable.any():
        shares = (
            np.linspace(0, 1, _STEPS + 1)[1:, None] if pull_back else 1 + np.array([[0], [1e-4]])
        )
        distance = np.where(movable, point - row, 1.0)
        numbers = _short(row + shares * distance, distance, box.whole, 3 if pull_back else 6)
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
    return {column: (best.item(column),) * 2 for column in _moved(best, row)}


def _moved(point: Floats, row: Floats) -> list[int]:
    return np.flatnonzero((point != row) & ~(np.isnan(point) & np.isnan(row))).tolist()


def _short(numbers: Floats, distance: Floats, whole: Bools | bool, digits: int) -> Floats:
    """With just enough digits to give that many of the distance."""
    place = np.floor(np.log10(np.maximum(np.abs(distance), 1e-200)))
    unit = np.where(whole, 1.0, 10.0 ** (digits - 1 - place))
    return np.asarray(np.round(numbers * unit) / unit)


def _nearer_alone(checker: Checker, point: Floats, column: int) -> Floats:
    """Rows that move this column no further, to either side, the nearest first."""
    box, value = checker.atoms.box, checker.atoms.row[column]
    reach = abs(point[column] - value)
    if column in box.listed:
        numbers = box.numbers(column)
    else:
        shares = np.append(np.linspace(0, 1, _STEPS + 1)[1:], np.geomspace(1e-3, 1, 2 * _STEPS))
        moves = reach * np.append(shares, -shares)
        numbers = np.unique(_short(value + moves, moves, box.whole.item(column), 3))
    gaps = np.abs(numbers - value)
    fits = (gaps > 0) & (gaps <= reach) & box.holds(numbers[:, None], np.array([column]))[:, 0]
    rows = np.tile(point, (int(fits.sum()), 1))
    rows[:, column] = numbers[fits][gaps[fits].argsort(kind="stable")]
    return rows
