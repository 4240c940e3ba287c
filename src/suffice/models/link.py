"""How raw scores become what a model reports."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

Shape = Literal["identity", "sigmoid", "softmax", "exp", "softplus", "signed_square"]


@dataclass(frozen=True)
class Link:
    """The model reports `shape(score / divisor)`, which never falls as that score rises."""

    shape: Shape = "identity"
    divisor: float = 1.0  # positive: the number of trees that are averaged, for instance
    roundoff: float = 2.0**-53  # of the floats in which the library computes the link

    def blur(self, score: float) -> float:
        """Near this score, the library's link can swap or merge only scores this close."""
        x = abs(score) / self.divisor
        # A sigmoid flattens out: 1 / (q * (1 - q)) of the score makes one unit of probability.
        flatness = 2 + 2 * math.cosh(min(x, 700)) if self.shape == "sigmoid" else 4
        return 8 * self.roundoff * self.divisor * (flatness + x)
