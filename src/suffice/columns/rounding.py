"""Numbers that a person would type."""

from __future__ import annotations

import math

import numpy as np

OVERSHOOT = 0.1  # of the distance that has to be moved anyway


def short_number(
    low: float,
    high: float,
    near: float,
    *,
    whole: bool = False,
    float32: bool = False,
    overshoot: float = OVERSHOOT,
) -> float:
    """A number from `low` to `high` with few digits, close to `near`.

    It is whole, or survives a cast to float32, where that is asked for and the range allows.
    """
    if low <= near <= high:
        return near
    if near > high:
        return 0.0 - short_number(
            -high, -low, -near, whole=whole, float32=float32, overshoot=overshoot
        )
    if whole and math.ceil(low) <= high:
        low = high = float(math.ceil(low))
    room = min(high - low, overshoot * max(low - near, 1e-3 * abs(low), 1e-6), 1e300)
    first = -math.floor(math.log10(room)) - 1 if room > 0 else 0
    for digits in range(first, first + 3 if room > 0 and abs(low) < 1e300 else first):
        number = round(low, digits)
        if (float(np.float32(number)) if float32 else number) < low:
            number = round(number + 10.0**-digits, digits)
        number = float(np.float32(number)) if float32 else number
        if low <= number <= min(high, low + room):
            return number + 0.0
    if float32:
        single = np.float32(low)
        above = float(single if float(single) >= low else np.nextafter(single, np.float32("inf")))
        return above if above <= high else low
    return low
