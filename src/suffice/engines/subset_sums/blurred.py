"""The distribution of a sum on a grid, with certain bounds on all that was rounded."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from suffice.arrays import Floats
from suffice.budget import Budget
from suffice.engines.subset_sums.addends import Addend, Stretch
from suffice.engines.subset_sums.work import spend

_ROUNDOFF = 2.0**-53
# A convolution by three transforms is off by some 20 log2(n) roundings in the Euclidean norm
# (Higham, Accuracy and Stability of Numerical Algorithms, theorem 24.2), and so by sqrt(n) times
# that in total mass.
_ROUNDINGS_A_LEVEL = 64
_SHORT = 32  # Up to here a direct convolution is quicker, and it rounds less.
WORK_A_CELL = 64


class Blurred(NamedTuple):
    """A sum in cell `i` lies from `base + i * unit` to `blur` above that."""

    chances: Floats
    base: int
    unit: int
    blur: int
    error: float  # in the chance of any set of cells

    def surely_within(self, stretch: Stretch, shifts: int = 1) -> Floats:
        """At least the chance of a sum in the stretch, once 0, 1, 2, ... units are added to it."""
        running, count = np.append(0.0, np.cumsum(self.chances)), len(self.chances)

        def up_to(number: int) -> Floats:
            cells = min(max((number - self.base) // self.unit + 1, 0), count + shifts)
            return running[np.clip(cells - np.arange(shifts), 0, count)]

        within = up_to(stretch[1] - self.blur) - up_to(stretch[0] - 1)
        return np.asarray(np.maximum(within - self.error, 0.0))


def on_grid(addends: Sequence[Addend], unit: int, budget: Budget) -> Blurred | None:
    waiting, base, blur, error = deque([np.ones(1)]), 0, 0, 0.0
    for addend in sorted(addends, key=lambda own: own.width):
        parts = 2 * (addend.width // unit) + 1
        if not spend(budget, WORK_A_CELL * parts):
            return None
        own = addend.in_parts(parts)
        above = own.values - own.values[0]
        above = above.astype(object) if unit >> 62 else above
        cells = above // unit
        base, blur = base + int(own.values[0]), blur + own.blur + int((above - cells * unit).max())
        chances = np.asarray(own.weights / own.weights.sum(), np.float64)
        waiting.append(np.bincount(cells.astype(np.int64), chances).astype(np.float64))
        error += (2 * len(chances) + 16) * _ROUNDOFF
    while len(waiting) > 1:
        first, second = waiting.popleft(), waiting.popleft()
        length = len(first) + len(second) - 1
        if not spend(budget, WORK_A_CELL * length):
            return None
        size = 1 << (length - 1).bit_length()
        if min(len(first), len(second)) <= _SHORT:
            waiting.append(np.convolve(first, second))
        else:
            both = np.fft.irfft(np.fft.rfft(first, size) * np.fft.rfft(second, size), size)
            waiting.append(np.maximum(both[:length], 0.0))
        error += _ROUNDINGS_A_LEVEL * size.bit_length() * math.sqrt(size) * _ROUNDOFF
    # Twice over, for the products of errors, and then the rounding of any two running totals.
    error = 2 * error + 4 * (len(waiting[0]) + 8) * _ROUNDOFF
    return Blurred(waiting[0], base, unit, blur, error)
