"""What the libraries' floating-point arithmetic does to cuts and to sums."""

from __future__ import annotations

from typing import Any

import numpy as np

from suffice.arrays import Floats
from suffice.errors import UnsupportedModel

_FLOAT32_OVERFLOW = 2.0**128  # where the float32 after the largest would lie
# Beyond one for each tree: weights, averaging, and an intercept that is recomputed by a logarithm.
_EXTRA_ROUNDINGS = 8


def cut_at_most(threshold: Floats) -> Floats:
    """The largest float64 x with float32(x) <= threshold."""
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = threshold.astype(np.float32)
        below = np.where(nearest > threshold, np.nextafter(nearest, -np.inf), nearest)
        above = np.nextafter(below, np.inf)
        ends = np.clip(np.array([below, above], np.float64), -_FLOAT32_OVERFLOW, _FLOAT32_OVERFLOW)
        middle = (ends[0] + ends[1]) / 2  # exact, and rounds to whichever neighbour is even
        cut = np.where(middle.astype(np.float32) > below, np.nextafter(middle, -np.inf), middle)
    return np.where(threshold == np.inf, np.inf, cut)


def cut_below(threshold: Floats) -> Floats:
    """The largest float64 x with float32(x) < threshold."""
    with np.errstate(over="ignore", invalid="ignore"):
        return cut_at_most(np.nextafter(threshold, -np.inf))


def same_float32(number: float) -> tuple[float, float]:
    """The closed interval of float64 values that round to the same float32 as `number`."""
    with np.errstate(over="ignore"):
        rounded = np.array([number]).astype(np.float32).astype(np.float64)
    return -float(cut_at_most(-rounded)[0]), float(cut_at_most(rounded)[0])


def sum_error(terms: int, magnitude: float, dtype: type[np.floating[Any]]) -> float:
    """A bound on the rounding of a sum in any order, given the total of its terms' magnitudes."""
    floats = np.finfo(dtype)
    relative = (terms + _EXTRA_ROUNDINGS) * float(floats.eps) / 2
    if not (magnitude < float(floats.max) / 2 and relative < 0.5):
        raise UnsupportedModel(
            f"The model's leaves add up to {magnitude:g}, so its scores are not finite numbers. "
            "Its training has probably diverged: fit it again."
        )
    underflow = terms * float(floats.smallest_subnormal)
    return relative / (1 - relative) * magnitude + underflow
