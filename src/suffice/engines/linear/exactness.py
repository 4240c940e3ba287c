"""When the library's sums are not rounded at all, as in a scorecard, so ties can be decided."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from suffice.arrays import Floats
from suffice.columns.box import Box
from suffice.engines.linear.pieces import Pieces
from suffice.engines.linear.sums import Sums
from suffice.models.linear import Linear

_MOST_TRIED = 4096  # whole numbers of one piece, where a transformer comes before the sum


class Exactness(NamedTuple):
    corners: bool = False  # where a sum is least it is exact, and the library's is least too
    # If positive, every sum in the box is exact and moves by multiples of this, which are so far
    # apart that only one can be within `band` of a bound.
    step: float = 0.0
    band: float = 0.0


def quantum(numbers: Floats) -> float:
    """The greatest power of two, up to 1, of which all these are multiples."""
    fractions, exponents = np.frexp(numbers[numbers != 0])
    digits = np.ldexp(fractions, 53).astype(np.int64)
    return float(np.ldexp(digits & -digits, exponents - 53).min(initial=1.0))


class Scorecard:
    """What can be told from the weights alone."""

    def __init__(self, model: Linear) -> None:
        weights, self._model = model.weights, model
        self._weight, self._intercept = quantum(weights.matrix), quantum(weights.intercept)
        self._most_steps = 0.25 / weights.roundoff
        self._plausible = np.abs(weights.matrix).max() < self._weight * self._most_steps

    def exactness(self, row: Floats, box: Box, pieces: Pieces, sums: Sums) -> Exactness:
        if not self._plausible:
            return Exactness()
        model = self._model
        joint = {c: own[:, i] for group, own in box.joint for i, c in enumerate(group.tolist())}
        finest, size = 1.0, float(np.abs(model.weights.intercept).max())
        discrete = monotone = True
        for column in np.flatnonzero(model.read).tolist():
            numbers = [row[column : column + 1]]
            if column in joint:
                numbers.append(joint[column])
            else:
                own = pieces.of(column)
                ends, sloped = pieces.ends[own], pieces.sloped[own]
                numbers.append(np.clip(0.0, ends[~sloped, 0], ends[~sloped, 1]))
                for piece in ends[sloped]:
                    at_low, at_high = model.inputs.of(column, piece)
                    bare = model.inputs.bare[model.inputs.column == column][at_low != at_high]
                    monotone &= len(bare) == 1
                    inner = _whole_numbers(piece, bare.all()) if box.whole[column] else None
                    discrete &= inner is not None
                    numbers += [piece] if inner is None else [piece, inner]
            tried = np.concatenate(numbers)
            finest = min(finest, quantum(model.inputs.of(column, tried)))
            size += model.sizes(column, tried).max()
        step, band = finest * self._weight, float(sums.band(size).max())
        if not size < min(step, self._intercept) * self._most_steps:
            return Exactness()
        # Rounding is monotone, so within a slope one score stays between its exact ends. The
        # difference of two scores need not.
        corners = discrete or (monotone and bool((sums.scores == 1).all()))
        return Exactness(corners, step if discrete and step > 4 * band else 0.0, band)


def _whole_numbers(ends: Floats, bare: bool | np.bool_) -> Floats | None:
    """Enough of a piece to show how fine its inputs are."""
    if bare:
        return ends[:1] + 1
    return (
        np.arange(ends[0], ends[1], dtype=np.float64) if ends[1] - ends[0] <= _MOST_TRIED else None
    )
