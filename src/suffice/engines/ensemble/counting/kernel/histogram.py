"""Bounds on a sum that is nearly one of independent parts, one for each variable.

The parts are rounded to a grid and convolved. What is left, interactions and rounding, has mean 0
and a known variance, and that limits how much of the histogram it can push across a limit.
"""

from __future__ import annotations

from suffice.arrays import Floats
from suffice.engines.ensemble.counting.kernel.state import BINS, Scratch
from suffice.jit import step


@step
def _add_shifted(target: Floats, source: Floats, chance: float) -> None:
    for i in range(len(source)):
        target[i] += chance * source[i]


@step
def convolve(scratch: Scratch, parts: int, width: float) -> tuple[Floats, float, float]:
    """The chance of each bin, where the first lies, and the variance that rounding leaves out."""
    old, new = scratch.bins[:BINS], scratch.bins[BINS:]
    old[0], size, origin, variance, first = 1.0, 1, 0.0, 0.0, 0
    for i in range(parts):
        part, mean, square = scratch.parts[i], 0.0, 0.0
        grown = size + int((part.most - part.least) / width + 0.5)
        for k in range(grown):
            new[k] = 0.0
        for k in range(first, part.last):
            piece = scratch.pieces[k]
            shift = int((piece.offset - part.least) / width + 0.5)
            off = piece.offset - part.least - shift * width
            mean, square = mean + piece.chance * off, square + piece.chance * off * off
            _add_shifted(new[shift:], old[:size], piece.chance)
        origin, variance = origin + part.least + mean, variance + square - mean * mean
        old, new, size, first = new, old, grown, part.last
    return old[:size], origin, variance


@step
def most_across(
    bins: Floats, backwards: bool, first: float, width: float, variance: float
) -> float:
    """Bounds the chance of ending at or below 0, when the bins rise from `first`.

    Moving a chance `p` by `d` takes `p d^2` of the variance, so the nearest bins are the cheapest.
    """
    across = 0.0
    for i in range(len(bins)):
        chance = bins[len(bins) - 1 - i if backwards else i]
        price = max(first + i * width, 0.0) ** 2
        if chance * price > variance:
            return across + variance / price
        across, variance = across + chance, variance - chance * price
    return across
