"""Whole numbers that are drawn independently, to be added up."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Integers


class Discrete(NamedTuple):
    values: Integers  # rising
    weights: NDArray[Any]  # whole; or floats, which only bounds can be had from
    blur: int = 0  # what is drawn may be up to this much more than its value

    @property
    def width(self) -> int:
        return int(self.values[-1] - self.values[0]) + self.blur

    def in_parts(self, parts: int) -> Discrete:
        return self

    def negated(self) -> Discrete:
        return Discrete(-self.values[::-1] - self.blur, self.weights[::-1], self.blur)


class Smooth(NamedTuple):
    """Too many values to list. They can be cut into about any number of parts."""

    width: int
    in_parts: Callable[[int], Discrete]

    def negated(self) -> Smooth:
        return Smooth(self.width, lambda parts: self.in_parts(parts).negated())


def merged(values: Integers, weights: NDArray[Any]) -> Discrete:
    """From values in any order, which may repeat, and their whole weights."""
    order = np.flatnonzero(weights)
    order = order[np.argsort(values[order], kind="stable")]
    distinct, first = np.unique(values[order], return_index=True)
    weights = np.add.reduceat(weights[order], first)
    return Discrete(distinct, weights // math.gcd(*weights.tolist()))


Addend = Discrete | Smooth
Stretch = tuple[int, int]  # of sums, closed; empty if its ends are crossed
