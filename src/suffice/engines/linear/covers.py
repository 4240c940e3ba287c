"""Cheap sets whose weights reach every one of several needs: a knapsack, by branch and bound.

A dual simplex, warm from the last node, only suggests multipliers. Each bound is then worked out
from them and the original numbers, so the simplex's own rounding cannot cut off a set.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.jit import kernel, step
from suffice.search.offers import CANDIDATE, EXHAUSTED, PAUSED, Offers

Problem = tuple[Floats, Floats]  # weights (need, item), none negative, and the needs

_OPEN = -1
_DEPTH, _NEW, _WORK, _PIVOTS = range(4)
_FRESH_AFTER = 2000  # pivots, whose rounding adds up in the tableau
_SMALL = 1e-9
_ROUNDING = 2.0**-50  # for each number in a sum


class _State(NamedTuple):
    cost: Floats
    weight: Floats  # (need, item), scaled so that each need is 1
    tableau: Floats  # (need + 1, item + need + 1): the last row has costs, the last column values
    basis: Ints  # by need
    value: Floats  # by item, then by need: the relaxed solution
    basic: Bools  # likewise
    reduced: Floats  # by item
    taken: Ints  # by item: 1, 0 or _OPEN
    trail: Ints  # by depth: the item that was decided
    branched: Bools  # by depth: leaving it out is still to be tried
    at: Ints


@step
def _reset(s: _State) -> None:
    needs, items = s.weight.shape
    for j in range(items + needs + 1):
        for k in range(needs):
            slack = 1.0 if j == items + k else -1.0 if j == items + needs else 0.0
            s.tableau[k, j] = -s.weight[k, j] if j < items else slack
            s.basis[k] = items + k
        s.tableau[needs, j] = s.cost[j] if j < items else 0.0
        s.basic[j], s.value[j] = j >= items, 0.0
    s.at[_PIVOTS] = 0


@step
def _pivot(s: _State) -> bool:
    """Repair the worst bound that the solution breaks. False if there is nothing to do."""
    t, (needs, items) = s.tableau, s.weight.shape
    row, worst, target = -1, _SMALL, 0.0
    for k in range(needs):
        value, j = t[k, items + needs], s.basis[k]
        for item in range(items):
            if not s.basic[item]:
                value -= t[k, item] * s.value[item]
        low = 1.0 if j < items and s.taken[j] == 1 else 0.0
        high = np.inf if j >= items else 0.0 if s.taken[j] == 0 else 1.0
        s.value[j] = value
        if low - value > worst:
            row, worst, target = k, low - value, low
        elif value - high > worst:
            row, worst, target = k, value - high, high
    if row < 0:
        return False
    entering, least, sign = -1, np.inf, 1.0 if s.value[s.basis[row]] > target else -1.0
    for j in range(items + needs):
        if not s.basic[j] and (j >= items or s.taken[j] == _OPEN):
            rate = t[row, j] * (-sign if s.value[j] > 0 else sign)
            if rate > _SMALL and abs(t[needs, j]) < least * rate:
                entering, least = j, abs(t[needs, j]) / rate
    if entering < 0:
        return False
    s.basic[s.basis[row]], s.value[s.basis[row]] = False, target
    s.basic[entering], s.basis[row], scale = True, entering, 1 / t[row, entering]
    for j in range(items + needs + 1):
        t[row, j] *= scale
    for k in range(needs + 1):
        factor = t[k, entering]
        for j in range(0 if k == row else items + needs + 1):
            t[k, j] -= factor * t[row, j]
    s.at[_PIVOTS] += 1
    return True


@step
def _bound(s: _State) -> float:
    """No set that agrees with `taken` and covers the needs is cheaper."""
    needs, items = s.weight.shape
    if s.at[_PIVOTS] >= _FRESH_AFTER:
        _reset(s)
    for j in range(items):
        if not s.basic[j] and s.taken[j] != _OPEN:
            s.value[j] = s.taken[j]
        elif not s.basic[j] and s.tableau[needs, j] != 0:
            s.value[j] = 1.0 if s.tableau[needs, j] < 0 else 0.0
    for _ in range(4 * (items + needs)):
        s.at[_WORK] += 2 * (needs + 1) * items
        if not _pivot(s):
            break
    bound = size = 0.0
    for j in range(items):
        s.reduced[j] = s.cost[j]
    for k in range(needs):
        multiplier = max(s.tableau[needs, items + k], 0.0)
        bound, size = bound + multiplier, size + multiplier
        for j in range(items):
            s.reduced[j] -= multiplier * s.weight[k, j]
            size += multiplier * s.weight[k, j]
    for j in range(items):
        if s.taken[j] == 1 or (s.taken[j] == _OPEN and s.reduced[j] < 0):
            bound += s.reduced[j]
    # Multipliers that overflowed bound nothing.
    return bound - _ROUNDING * (items + needs) * size if size < np.inf else -np.inf


@step
def _covered(s: _State, with_open: bool) -> bool:
    for k in range(len(s.weight)):
        total = 0.0
        for j in range(len(s.cost)):
            if s.taken[j] == 1 or (with_open and s.taken[j] == _OPEN):
                total += s.weight[k, j]
        if total < 1:
            return False
    return True


@step
def _decide(s: _State, item: int, taken: int, branched: bool) -> None:
    s.taken[item], s.trail[s.at[_DEPTH]], s.branched[s.at[_DEPTH]] = taken, item, branched
    s.at[_DEPTH] += 1
    s.at[_NEW] |= taken


@kernel
def _advance(s: _State, limit: float, most: int, work: int, members: Bools) -> int:
    at = s.at
    at[_WORK] = 0
    while at[_WORK] < work:
        at[_WORK] += 2 * s.weight.size + 64
        paid, count = 0.0, 0
        for j in range(len(s.cost)):
            if s.taken[j] == 1:
                paid, count = paid + s.cost[j], count + 1
        alive = paid < limit and count <= most and _covered(s, count < most)
        if alive and at[_NEW] and _covered(s, False):
            for j in range(len(s.cost)):
                members[j] = s.taken[j] == 1
            at[_NEW] = 0
            return CANDIDATE
        at[_NEW], choice, best, forced = 0, -1, -np.inf, False
        bound = _bound(s) if alive and count < most else np.inf
        if bound < limit:
            for j in range(len(s.cost)):
                if s.taken[j] != _OPEN:
                    continue
                if bound + abs(s.reduced[j]) * (1 - _SMALL) >= limit:
                    _decide(s, j, 1 if s.reduced[j] < 0 else 0, False)
                    forced = forced or s.reduced[j] < 0
                    continue
                split = min(s.value[j], 1 - s.value[j])
                promise = 2 + split if split > _SMALL else s.value[j]
                if choice < 0 or promise > best:
                    choice, best = j, promise
        if forced:
            continue
        if choice >= 0:
            _decide(s, choice, 1, True)
            continue
        while at[_DEPTH] and not s.branched[at[_DEPTH] - 1]:
            at[_DEPTH] -= 1
            s.taken[s.trail[at[_DEPTH]]] = _OPEN
        if at[_DEPTH] == 0:
            return EXHAUSTED
        s.taken[s.trail[at[_DEPTH] - 1]], s.branched[at[_DEPTH] - 1] = 0, False
    return PAUSED


class Covers(Offers):
    """Offers the sets that solve any of some problems, and gives up after `tries` failures.

    The problems are asked for again after each failure, from which they may have learnt.
    """

    learns = False

    def __init__(
        self, problems: Callable[[], list[Problem]], tries: float, cost: Floats, most: int
    ) -> None:
        super().__init__(len(cost))
        self._ask, self._tries, self._cost, self._most = problems, tries, cost, most
        self._whole, self._counting = bool((cost % 1 == 0).all()), bool((cost == 1).all())
        self._problems, self._at = problems(), 0
        self._state: _State | None = None

    def block(self, failing: Bools) -> None:
        self._tries, self._problems = self._tries - 1, self._ask()
        if self._state is not None:
            self._state = self._start(self._state)

    def offer(self, limit: float, budget: Budget) -> Bools | None:
        return super().offer(limit, budget) if self._tries > 0 else None

    def _start(self, resumed: _State | None) -> _State:
        (weight, need), items = self._problems[self._at], len(self._cost)
        need = need * (1 - _ROUNDING * items)
        weight = np.ascontiguousarray(np.minimum(weight[need > 0] / need[need > 0, None], 1.0))
        needs = len(weight)
        state = _State(
            cost=self._cost,
            weight=weight,
            tableau=np.empty((needs + 1, items + needs + 1)),
            basis=np.empty(needs, np.int64),
            value=np.empty(items + needs + 1),
            basic=np.empty(items + needs + 1, bool),
            reduced=np.empty(items),
            taken=resumed.taken if resumed else np.full(items, _OPEN),
            trail=resumed.trail if resumed else np.empty(items, np.int64),
            branched=resumed.branched if resumed else np.empty(items, bool),
            at=resumed.at if resumed else np.array([0, 1, 0, 0]),
        )
        state.at[_PIVOTS] = _FRESH_AFTER
        return state

    def _advance(self, limit: float, work: int, members: Bools) -> tuple[int, int]:
        if self._counting:
            limit = min(limit, self._most + 1)
        if self._whole and limit < 2**30:  # No set costs anything between two whole numbers.
            limit = min(limit, math.ceil(limit) - 1 + 1e-6)
        self._state = state = self._state or self._start(None)
        status = _advance(state, float(limit), self._most, work, members)
        if status == EXHAUSTED and self._at + 1 < len(self._problems):
            self._state, self._at, status = None, self._at + 1, PAUSED
        return status, state.at.item(_WORK)
