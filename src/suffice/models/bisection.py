"""Find exactly where a function of one float changes sides."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from suffice.arrays import Bools, Floats, Ints

_WOBBLE = 64  # floats on each side of a crossing, within which rounding may turn a curve back


def _ranks(numbers: Floats) -> Ints:
    """The bits of a positive float are its rank."""
    ranks = np.abs(numbers).view(np.int64)
    return np.where(numbers < 0, -ranks, ranks)


def at_ranks(ranks: Ints) -> Floats:
    return np.copysign(np.abs(ranks).view(np.float64), ranks)


def last_alike(test: Callable[[Floats], Bools], start: Floats, end: Floats) -> Floats:
    """On each way from `start` to `end`, where the test differs, the last float where it agrees."""
    near, far, side = _ranks(start), _ranks(end), test(start)
    for _ in range(64):
        middle = (near >> 1) + (far >> 1) + (near & far & 1)
        alike = test(at_ranks(middle)) == side
        near, far = np.where(alike, middle, near), np.where(alike, far, middle)
    return at_ranks(near)


def crossings(
    function: Callable[[Floats], Floats],
    ends: tuple[float, float],
    breaks: Floats,
    levels: Floats,
    curved: bool,
) -> Floats:
    """Each x for which `function(x) <= level` differs from the same at the next float up.

    Between `breaks`, each the greatest float of the stretch below, the function is monotone.
    """
    breaks = np.unique(breaks[(ends[0] <= breaks) & (breaks < ends[1])])
    low, high = np.append(ends[0], np.nextafter(breaks, np.inf)), np.append(breaks, ends[1])
    below_low, below_high = (function(end)[:, None] <= levels for end in (low, high))
    at_breaks = breaks[(below_high[:-1] != below_low[1:]).any(axis=1)]
    stretch, crossed = np.nonzero(below_low != below_high)
    if not len(stretch):
        return np.asarray(at_breaks)
    low, high, levels = low[stretch], high[stretch], levels[crossed]
    found = last_alike(lambda x: function(x) <= levels, low, high)
    if curved:
        around = _ranks(found)[:, None] + np.arange(-_WOBBLE, _WOBBLE + 1)
        near = at_ranks(np.clip(around, _ranks(low)[:, None], _ranks(high)[:, None]))
        below = function(near.ravel()).reshape(near.shape) <= levels[:, None]
        found = near[:, :-1][below[:, :-1] != below[:, 1:]]
    return np.append(at_breaks, found)
