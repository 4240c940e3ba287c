"""How raw scores become what a model reports."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Shape = Literal["identity", "sigmoid", "softmax", "exp", "softplus", "signed_square"]


@dataclass(frozen=True)
class Link:
    """The model reports `shape(score / divisor)`, which never falls as that score rises."""

    shape: Shape = "identity"
    divisor: float = 1.0  # positive: the number of trees that are averaged, for instance
    roundoff: float = 2.0**-53  # of the floats in which the library computes the link
