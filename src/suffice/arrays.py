"""Short names for array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Words = NDArray[np.uint64]
Integers = NDArray[Any]  # int64 where no sum can overflow it, and otherwise Python's own integers

ROOM = 2**60  # for a sum of magnitudes in int64, of which a few may still be added together


def integers(numbers: Any, size: int) -> Integers:
    """For whole numbers that are used in sums of up to this magnitude."""
    return np.asarray(numbers, np.int64 if size < ROOM else object)
