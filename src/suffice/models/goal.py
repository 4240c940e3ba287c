"""What a search looks for, in terms of raw scores."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple


class Below(NamedTuple):
    """A signed sum of scores is below `bound`. Within `band` of it, only the original can tell."""

    terms: tuple[tuple[int, int], ...]  # (score, +1 or -1)
    bound: float
    band: float
    tie: bool | None = None  # whether an exact tie counts, where that is known


@dataclass(frozen=True, eq=False)
class Goal:
    """Met where every inequality of some option holds, which is where `accepts` the outcome."""

    options: tuple[tuple[Below, ...], ...]
    accepts: Callable[[float], bool]
