"""Guess small sets from gradients, for a model that is dear to run. Nothing here proves."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget

_MEMORY = 0.35  # the weight of earlier slopes; without it, units that stand in for others seesaw
_STAKE = 0.6  # the share of the margin that one step may be expected to lose
_GRUDGE = 0.9  # what is left, after a step, of the blame for a loss
_NOTHING = 1e-6  # of the largest slope
_MANY = 1000
_REPAIRS = 3


class Sloped(Protocol):
    """Both methods raise `OutOfBudget` when time is up."""

    size: int

    def margin(self, members: Bools, budget: Budget) -> float:
        """By how much the set has the property."""

    def slopes(self, members: Bools, budget: Budget) -> Floats:
        """What each unit adds to the margin, or would add, to first order; 0 if unknown."""


def _best(worth: Floats, count: int) -> Bools:
    members = np.zeros(len(worth), bool)
    members[np.argsort(-worth, kind="stable")[:count]] = True
    return members


def _idle(slopes: Floats) -> Bools:
    return np.asarray(np.abs(slopes) <= _NOTHING * np.abs(slopes).max())


class _Estimate:
    """What each unit is worth, from the slopes at several sets."""

    def __init__(self, slopes: Floats) -> None:
        self._mean, self._missed = slopes, np.zeros(len(slopes))
        # Once a large set has lost the units that oppose the behaviour, it is so far from the
        # model that what is left may merely imitate it. So these count too, less with each loss.
        self._respect = float(len(slopes) > _MANY)

    @property
    def worth(self) -> Floats:
        worth = np.maximum(self._mean, -self._respect * self._mean) if self._respect else self._mean
        return np.where(self._missed > 0, np.maximum(worth, self._missed), worth)

    def update(self, members: Bools, slopes: Floats, dropped: Bools) -> None:
        """`dropped` are those to blame for a loss. One may be saturated, and so flat when kept."""
        known = members | ~_idle(slopes)
        self._mean = np.where(known, _MEMORY * self._mean + (1 - _MEMORY) * slopes, self._mean)
        self._missed = np.maximum(_GRUDGE * self._missed, dropped * slopes / 2)
        self._respect *= (0.5 if dropped.any() else 1) * (self._respect > 0.03)


def grow(trial: Sloped, budget: Budget) -> Bools | None:
    """From nothing, double the set with the most promising units until it has the property."""
    members = np.zeros(trial.size, bool)
    while not members.all():
        promise = np.where(members, np.inf, trial.slopes(members, budget))
        members = _best(promise, max(1, 2 * int(np.count_nonzero(members))))
        if trial.margin(members, budget) >= 0:
            return members
    return None


def thin(trial: Sloped, members: Bools, budget: Budget, finest: float) -> Iterator[Bools]:
    """Ever smaller sets, until a step would drop under the share `finest` of the members.

    Each step keeps the best of all units, so one that was dropped in error can come back. A step
    that loses the property is repaired from the slopes where it ended.
    """
    estimate, boldness = _Estimate(trial.slopes(members, budget)), 1.0
    while (size := int(np.count_nonzero(members))) > 1:
        losses = np.cumsum(np.maximum(np.sort(estimate.worth[members]), 0))
        affordable = np.searchsorted(losses, _STAKE * trial.margin(members, budget), "right")
        # Most of a large set does nothing, whatever the margin.
        least, most = (
            np.interp(math.log10(size), [1.5, 3.5], [0.05, 0.3]),
            0.4 + 0.2 * (size > _MANY),
        )
        step = math.ceil(boldness * size * np.clip(affordable / size, least, most))
        if step < finest * size:
            return
        for attempt in range(_REPAIRS):
            trying = _best(estimate.worth, size - step)
            slopes = trial.slopes(trying, budget)
            lost = trial.margin(trying, budget) < 0
            estimate.update(trying, slopes, members & ~trying & lost)
            if not lost:
                yield (members := trying)
                boldness = min(boldness * (0.5 if attempt > 1 else 1.3), 1.0)
                break
            if step == 1:
                return
            step = step if attempt == 0 and size > 100 else math.ceil(step / 2)
        else:
            if (boldness := boldness / 8) < 1 / 32:
                return


def exchange(trial: Sloped, members: Bools, budget: Budget, rounds: int) -> Iterator[Bools]:
    """Drop the weakest members, and in so many rounds trade them for better outsiders.

    Slopes choose whom to try, and passes measure them.
    """
    while members.any():
        order = np.argsort(slopes := trial.slopes(members, budget), kind="stable")
        rest = members & ~_idle(slopes)
        if (rest != members).any() and trial.margin(rest, budget) >= 0:
            yield (members := rest)
        count, start = 4 + int(np.count_nonzero(members)) // 8, members
        weak, losses = _effects(trial, members, order[members[order]][:count], budget)
        for member in weak[losses >= -trial.margin(start, budget)]:
            if trial.margin(rest := _flipped(members, member), budget) >= 0:
                yield (members := rest)
        if members is not start:
            continue
        if (rounds := rounds - 1) < 0:
            return
        strong, gains = _effects(trial, members, order[~members[order]][-count:], budget)
        for leaving, loss, entering, gain in zip(weak, losses, strong, gains, strict=False):
            traded = _flipped(members, [leaving, entering])
            if loss + gain > 0 and trial.margin(traded, budget) > trial.margin(members, budget):
                yield (members := traded)
        if members is start:
            return


def _effects(trial: Sloped, members: Bools, units: Ints, budget: Budget) -> tuple[Ints, Floats]:
    """What it does to the margin to flip each of these units alone, the best first."""
    here = trial.margin(members, budget)
    effects = np.array([trial.margin(_flipped(members, own), budget) - here for own in units])
    order = np.argsort(-effects, kind="stable")
    return units[order], effects[order]


def _flipped(members: Bools, units: object) -> Bools:
    return members ^ np.isin(np.arange(len(members)), np.asarray(units))
