"""Whether one option of each item can be chosen so that their sum falls in a window."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from suffice.arrays import Integers
from suffice.budget import Budget
from suffice.engines.subset_sums.work import (
    MOST_BYTES,
    MOST_SUMS,
    SORTED_WORK,
    spend,
    steps_for,
    work_on,
)

_SIZES = 2**6, 2**10, 2**14, 2**17, MOST_SUMS  # Where many choices fit, small lists find one.
_LOOKUPS = 2**15  # between two looks at the clock
_NODES_A_STEP = 16


class Choice(NamedTuple):
    exists: bool | None  # None if the budget ran out
    values: Integers = np.empty(0, np.int64)  # by item


def subsets_of(numbers: Integers) -> Integers:
    """The options of items that are each taken or left."""
    return np.column_stack([np.minimum(numbers, 0), np.maximum(numbers, 0)])


def find_sum(options: Integers, low: int, high: int, budget: Budget) -> Choice:
    """`options` is (items, two or more), with rows that never fall. The window is closed."""
    least = options[:, 0]
    options, base = options - least[:, None], int(least.sum())
    options, unit, low, high = _reduced(options, low - base, high - base)
    if low > high:
        return Choice(False)
    if not spend(budget, work_on(options)):
        return Choice(None)
    # An item whose gaps are no wider than the window cannot jump over it. It can be chosen last,
    # and for all the others it widens the window by its own range.
    gaps = np.diff(options, axis=1).max(axis=1)
    order = np.argsort(gaps, kind="stable")
    ranges = options[order, -1]
    jumps = gaps[order] > np.cumsum(ranges) - ranges + (high - low + 1)
    count = int(jumps.argmax()) if jumps.any() else len(order)
    fine, coarse, values = order[:count], order[count:], np.zeros_like(least)
    if len(coarse):
        coarse = coarse[np.argsort(options[coarse, -1], kind="stable")]
        rest, times, *window = _reduced(options[coarse], low - int(ranges[:count].sum()), high)
        if not (found := _search(rest, window[0], window[1], budget)).exists:
            return found
        values[coarse] = found.values * times
    reached = int(values.sum())
    values[fine[::-1]] = _filled(options[fine[::-1]], low - reached, high - reached)
    return Choice(True, least + values * unit)


def _common_divisor(numbers: Integers) -> int:
    if numbers.dtype == object:
        return math.gcd(*numbers.ravel().tolist()) or 1
    return int(np.gcd.reduce(numbers, axis=None)) or 1


def _reduced(options: Integers, low: int, high: int) -> tuple[Integers, int, int, int]:
    unit = _common_divisor(options)
    low, high = max(low, 0), min(high, int(options[:, -1].sum()))
    return options // unit if unit > 1 else options, unit, -(-low // unit), high // unit


def _filled(options: Integers, low: int, high: int) -> Integers:
    """Give each item in turn its greatest option that still fits."""
    values, left = np.zeros_like(options[:, 0]), np.arange(len(options))
    smallest = np.where(options > 0, options, high + 1).min(axis=1)
    while low > 0:
        left = left[smallest[left] <= high]
        whole = int(np.searchsorted(np.cumsum(options[left, -1]), high, "right"))
        if whole:
            taken, values[left[:whole]] = left[:whole], options[left[:whole], -1]
        else:
            taken, own = left[:1], options[left[0]]
            values[taken] = own[own <= high][-1]
        added, left = int(values[taken].sum()), left[len(taken) :]
        low, high = low - added, high - added
    return values


def _search(options: Integers, low: int, high: int, budget: Budget) -> Choice:
    """Meet in the middle on the smallest items, and branch on those that two lists cannot hold."""
    if low > high:
        return Choice(False)
    lists, listed = (_Sums(options.dtype, high), _Sums(options.dtype, high)), 0
    table_fits = len(options) * high < 8 * MOST_BYTES
    for size in _SIZES:
        last = size == _SIZES[-1]
        if table_fits and (last or options.size * high // 64 <= 4 * SORTED_WORK * size):
            return _by_table(options, low, high, budget)
        while listed < len(options):
            shorter, own = min(lists, key=lambda one: one.held), np.unique(options[listed])
            if len(shorter.sums) * len(own) > size or shorter.held > 2 * size:
                break
            if not spend(budget, work_on(shorter.sums) * len(own)):
                return Choice(None)
            shorter.add(listed, own)
            listed += 1
        patience = len(options) + 16 + steps_for(4 * SORTED_WORK * size)
        with budget.at_most(None if last or listed == len(options) else patience):
            found = _branch(options, listed, lists, low, high, budget)
        if found.exists is not None or budget.exhausted:
            break
    return found


def _by_table(options: Integers, low: int, high: int, budget: Budget) -> Choice:
    """Bit `s` of an integer says whether the items so far reach the sum `s`."""
    stages, within = [1], (2 << high) - 1
    for own in options:
        if not spend(budget, len(own) * high // 8):
            return Choice(None)
        reached = 0
        for value in {value for value in own.tolist() if value <= high}:
            reached |= stages[-1] << value
        stages.append(reached & within)
    if not (last := stages.pop()) >> low:
        return Choice(False)
    values, left = np.zeros_like(options[:, 0]), last.bit_length() - 1
    for item in reversed(range(len(options))):
        before = stages.pop()
        value = next(v for v in options[item].tolist() if v <= left and before >> (left - v) & 1)
        values[item], left = value, left - value
    return Choice(True, values)


class _Sums:
    """The rising sums of some items, up to `most`. Earlier stages are kept to trace one back."""

    def __init__(self, dtype: np.dtype[np.generic], most: int) -> None:
        self.sums: Integers = np.zeros(1, dtype)
        self.held, self._most = 1, most
        self._stages: list[tuple[int, Integers, Integers]] = []

    def add(self, item: int, options: Integers) -> None:
        self._stages.append((item, options, self.sums))
        sums = (options[:, None] + self.sums).ravel()
        sums.sort(kind="stable")  # which merges the runs
        sums = sums[: sums.searchsorted(self._most, "right")]
        self.sums = sums[np.append(True, sums[1:] != sums[:-1])]
        self.held += len(self.sums)

    def trace(self, total: int, values: Integers) -> None:
        for item, options, before in reversed(self._stages):
            wanted = total - options
            values[item] = options[(before[before[:-1].searchsorted(wanted)] == wanted).argmax()]
            total -= values[item]


def _branch(
    options: Integers, listed: int, lists: tuple[_Sums, _Sums], low: int, high: int, budget: Budget
) -> Choice:
    values, (first, second) = np.zeros_like(options[:, 0]), lists
    below = np.cumsum(np.append(values[:1], options[listed:, -1]))
    below += first.sums[-1] + second.sums[-1]
    # Each entry has the item that was last chosen, its value, and the sum from that item on.
    stack, nodes = [(len(options), 0, 0)], 0
    while stack:
        if nodes % _NODES_A_STEP == 0 and not spend(budget, 0):
            return Choice(None)
        (item, value, total), nodes = stack.pop(), nodes + 1
        values[item : item + 1] = value
        if item > listed:
            rest = int(below[item - 1 - listed])
            own = {v for v in options[item - 1].tolist() if low - rest <= total + v <= high}
            aim = (low + high - rest) // 2 - total  # Most sums of the rest lie near their middle.
            stack += [(item - 1, v, total + v) for v in sorted(own, key=lambda v: -abs(v - aim))]
            continue
        start, stop = first.sums.searchsorted([low - total - second.sums[-1], high - total + 1])
        for at in range(start, stop, _LOOKUPS):
            sums = first.sums[at : min(at + _LOOKUPS, stop)][::-1]
            if not spend(budget, work_on(sums)):
                return Choice(None)
            others = second.sums[second.sums.searchsorted(low - total - sums)]
            for hit in np.flatnonzero(sums + others <= high - total)[:1]:
                first.trace(sums[hit], values)
                second.trace(others[hit], values)
                return Choice(True, values)
    return Choice(False)
