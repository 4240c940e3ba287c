"""Typed numbers and ranges. Both raise ValueError, for the caller to name the option."""

from __future__ import annotations

import math

from suffice.columns.values import Range


def finite(typed: str) -> float:
    if not math.isfinite(number := float(typed)):
        raise ValueError(typed)
    return number


def span(typed: str) -> Range:
    """LOW..HIGH, where one end may be left out."""
    low, _, high = typed.partition("..")
    if not (low.strip() or high.strip()) or high.startswith("."):  # 1...5 can be read in two ways.
        raise ValueError(typed)
    return Range(
        finite(low) if low.strip() else -math.inf, finite(high) if high.strip() else math.inf
    )
