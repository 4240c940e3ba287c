"""How raw scores become what a model reports."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Floats
from suffice.models.bisection import at_ranks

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
_FAR_RANK = int(np.float64(_FAR).view(np.int64))  # The bits of a positive float are its rank.
_ROUNDINGS = 8  # in one step of a link


@dataclass(frozen=True)
class Link:
    """The model reports `shape(score / divisor)`, passed through each curve of `after`.

    That never falls as the score rises. Softmax alone is no function of one score.
    """

    shape: Shape = "identity"
    divisor: float = 1.0  # positive: the number of trees that are averaged, for instance
    roundoff: float = 2.0**-53  # of the floats in which the library computes the link
    after: tuple[Curve, ...] = ()  # a calibrator, say: the library's own, for any finite number
    # The last curve is constant in places, as an isotonic one is, and its rounding is no matter of
    # doubt: it is the library's bit for bit, and never falls by even the last digit.
    has_flats: bool = False

    def __call__(self, scores: Floats, lean: float | Floats = 0.0) -> Floats:
        """With a `lean` of 1 or -1, every step but the last rounds up or down as far as it could.

        A steep curve magnifies what was rounded before it, so only this bounds the library's value.
        """

        def leaning(values: Floats) -> Floats:
            return np.asarray(values * (1 + np.sign(values) * (lean * _ROUNDINGS * self.roundoff)))

        with np.errstate(all="ignore"):
            values = _SHAPES[self.shape](leaning(scores / self.divisor))
            for curve in self.after:
                values = curve(np.clip(leaning(values), -_FAR, _FAR))
        return values

    def blur(self, score: float) -> float:
        """Near this score, the library's link can swap or merge only scores this close."""
        x = abs(score) / self.divisor
        # A sigmoid flattens out: 1 / (q * (1 - q)) of the score makes one unit of probability.
        flatness = 2 + 2 * math.cosh(min(x, 700)) if self.shape == "sigmoid" else 4
        return _ROUNDINGS * self.roundoff * self.divisor * (flatness + x)


def first_reaching(curve: Curve, levels: Floats) -> Floats:
    """For each level, the least score at which a rising curve reaches it, or a score far out.

    The curve is given several scores for each level at once, as an array of (scores, levels).
    """

    def number(steps: NDArray[np.uint64]) -> Floats:  # that many floats above the lowest score
        return at_ranks(np.minimum(steps, 2 * _FAR_RANK).view(np.int64) - _FAR_RANK)

    short, digits = np.zeros(len(levels), np.uint64), np.arange(1, 256, dtype=np.uint64)[:, None]
    for shift in range(56, -1, -8):  # A byte a round, since calling the curve is what costs.
        reached = curve(number(short + (digits << shift))) >= levels
        short += (
            np.where(reached.any(axis=0), reached.argmax(axis=0), 255).astype(np.uint64) << shift
        )
    return number(np.minimum(short, 2 * _FAR_RANK) + 1)
