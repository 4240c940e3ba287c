"""Branch and bound over cubes of bits, depth first and a batch at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.columns.box import Box
from suffice.engines.bit_network.conditions import Bounded, Conditions
from suffice.engines.questions import NOTHING, UNDECIDED, Bounds, Found

PACE = 5e3
_STEPS_A_BATCH = 16  # for a full one

# For cubes, False where no point of one is allowed. It must be exact on a single point.
Filter = Callable[[Bools, Bools], Bools]


class Space(NamedTuple):
    low: Bools
    high: Bools
    filters: Sequence[Filter] = ()

    @staticmethod
    def of(box: Box, row: Floats, columns: Sequence[int]) -> Space:
        """These columns range over the box, and the others stay at the row."""
        low, high = row != 0, row != 0
        low[columns] = ~box.holds(np.zeros(len(row)))[columns]
        high[columns] = box.holds(np.ones(len(row)))[columns]
        return Space(low, high)

    def allows(self, low: Bools, high: Bools) -> Bools:
        allowed = np.ones(len(low), bool)
        for own in self.filters:
            allowed &= own(low, high)
        return allowed


def one_of(variables: Ints, combinations: Floats) -> Filter:
    def allows(low: Bools, high: Bools) -> Bools:
        clashes = low[:, variables] @ (1 - combinations.T) + ~high[:, variables] @ combinations.T
        return np.asarray((clashes == 0).any(axis=1))

    return allows


class _Waiting:
    def __init__(self, space: Space, batch: int) -> None:
        self.stack, self.batch = [np.array([[space.low, space.high]])], batch

    def take(self, budget: Budget) -> tuple[Bools, Bools]:
        cubes = self.stack.pop()
        while self.stack and len(cubes) < self.batch:
            cubes = np.concatenate([self.stack.pop(), cubes])
        if len(cubes) > self.batch:
            self.stack.append(cubes[: -self.batch])
            cubes = cubes[-self.batch :]
        budget.spent += 1 + _STEPS_A_BATCH * len(cubes) // self.batch
        return cubes[:, 0], cubes[:, 1]

    def split(self, low: Bools, high: Bools, bounded: Bounded, which: Bools) -> None:
        """Each on its weightiest open bit, with the more promising half on top."""
        (at,) = np.nonzero(which & (low != high).any(axis=1))
        if len(at):
            bit = np.where(low != high, bounded.weight, -1)[at].argmax(axis=1)
            worse = bounded.pull[at, bit] > 0
            halves = np.stack([low[at], high[at]], axis=1).repeat(2, axis=0)
            values = np.stack([worse, ~worse], axis=1).reshape(-1, 1)
            halves[np.arange(len(halves)), :, bit.repeat(2)] = values
            self.stack.append(halves)


def find(conditions: Conditions, space: Space, near: Bools, budget: Budget) -> Found:
    """A point that meets the conditions. Bits that seem not to matter are as in `near`."""
    waiting = _Waiting(space, conditions.batch)
    while waiting.stack:
        if budget.exhausted:
            return UNDECIDED
        low, high = waiting.take(budget)
        bounded = conditions.bound(low, high)
        if not (alive := bounded.possible & space.allows(low, high)).any():
            continue
        points = ((np.where(bounded.pull == 0, near, bounded.pull < 0) | low) & high)[alive]
        for point in points[conditions.met(points) & space.allows(points, points)][-1:]:
            return Found(True, (point.astype(np.float64),))
        waiting.split(low, high, bounded, alive)
    return NOTHING


def missing(
    conditions: Conditions, space: Space, budget: Budget, level: Fraction | None = None
) -> Bounds:
    """The share of the points of a space without filters that miss the conditions."""
    waiting, bits = _Waiting(space, conditions.batch), int((space.low != space.high).sum())
    missed = met = 0
    bounds = Bounds(Fraction(0), Fraction(1))
    while not bounds.settles(level) and not budget.exhausted:
        low, high = waiting.take(budget)
        bounded, open_bits = conditions.bound(low, high), (low != high).sum(axis=1)
        missed += sum(1 << own for own in open_bits[~bounded.possible].tolist())
        met += sum(1 << own for own in open_bits[bounded.certain].tolist())
        waiting.split(low, high, bounded, bounded.possible & ~bounded.certain)
        bounds = Bounds(Fraction(missed, 1 << bits), 1 - Fraction(met, 1 << bits))
    return bounds
