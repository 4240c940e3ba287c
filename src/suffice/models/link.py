"""How raw scores become what a model reports."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from suffice.arrays import Floats, Ints

Shape = Literal["identity", "sigmoid", "softmax", "exp", "softplus", "signed_square"]
Curve = Callable[[Floats], Floats]

_SHAPES: dict[Shape, Curve] = {
    "identity": lambda x: x,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "exp": np.exp,
    "softplus": lambda x: np.logaddexp(0, x),
    "signed_square": lambda x: x * np.abs(x),
}
_FAR = 1e30  # No score is this large, and every float32 step can still take it.


@dataclass(frozen=True)
class Link:
    """The model reports `shape(score / divisor)`, passed through each curve of `after`.

    That never falls as the score rises. Softmax alone is no function of one score.
    """

    shape: Shape = "identity"
    divisor: float = 1.0  # positive: the number of trees that are averaged, for instance
    roundoff: float = 2.0**-53  # of the floats in which the library computes the link
    after: tuple[Curve, ...] = ()  # a calibrator, say: the library's own, for any finite number
    has_flats: bool = False  # a curve is exactly constant in places, as an isotonic one is

    def __call__(self, scores: Floats) -> Floats:
        with np.errstate(all="ignore"):
            values = _SHAPES[self.shape](scores / self.divisor)
            for curve in self.after:
                values = curve(np.clip(values, -_FAR, _FAR))
        return values

    def blur(self, score: float) -> float:
        """Near this score, the library's link can swap or merge only scores this close."""
        x = abs(score) / self.divisor
        # A sigmoid flattens out: 1 / (q * (1 - q)) of the score makes one unit of probability.
        flatness = 2 + 2 * math.cosh(min(x, 700)) if self.shape == "sigmoid" else 4
        return 8 * self.roundoff * self.divisor * (flatness + x)


def first_reaching(curve: Curve, levels: Floats) -> Floats:
    """For each level, the least score at which a rising curve reaches it, or a score far out."""

    def number(ranks: Ints) -> Floats:  # The bits of a positive float are its rank.
        return np.copysign(np.abs(ranks).view(np.float64), ranks)

    high = np.full(len(levels), _FAR).view(np.int64)
    low = -high
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        reached = curve(number(middle)) >= levels
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return number(high)
