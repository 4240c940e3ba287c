"""Exactly how many draws give each sum."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from suffice.arrays import ROOM, Integers, Words, integers
from suffice.budget import Budget
from suffice.engines.subset_sums.addends import Discrete
from suffice.engines.subset_sums.work import (
    BIG_WORK,
    MOST_BYTES,
    MOST_SUMS,
    SORTED_WORK,
    spend,
)

_LIMB_BYTES = 5  # of a word hold digits. The rest is room to put carrying off.
_LIMB_BITS = 8 * _LIMB_BYTES
_HEADROOM = 2 ** (63 - _LIMB_BITS)


class Tally(NamedTuple):
    sums: Integers  # rising
    counts: Integers


class _Item(NamedTuple):
    values: list[int]  # from 0, in units
    weights: list[int]


class Plan:
    """A table with a place for every sum, or a list of those that occur: whichever is cheaper.

    `work` is infinite if neither fits in memory. `size` bounds the number of sums.
    """

    def __init__(self, addends: Sequence[Discrete]) -> None:
        lists = [(own.values.tolist(), own.weights.tolist()) for own in addends]
        self._base: int = sum(values[0] for values, _ in lists)
        self._unit = math.gcd(*(v - values[0] for values, _ in lists for v in values)) or 1
        self._items = sorted(
            (_Item([(v - own[0]) // self._unit for v in own], weights) for own, weights in lists),
            key=lambda item: item.values[-1],
        )
        self._length = 1 + sum(item.values[-1] for item in self._items)
        self._reach = abs(self._base) + self._length * self._unit
        mirrored = all(
            weights == weights[::-1] and values == [values[-1] - v for v in values[::-1]]
            for values, weights in self._items
        )
        self._kept = (self._length + 1) // 2 if mirrored else self._length
        self.size, self.total, length, table, listed, longest = 1, 1, 1, 0, 0, 1
        for values, weights in self._items:
            length, self.total = length + values[-1], self.total * sum(weights)
            table += len(values) * min(length, self._kept) * _limbs(self.total) // 2
            listed, longest = listed + self.size * len(values), self.size * len(values)
            self.size = min(longest, length)
            longest = max(longest, self.size)
        self.lookup = SORTED_WORK if max(self.total, self._reach) < ROOM else BIG_WORK
        table_fits = 8 * self._length * (_limbs(self.total) + 4) <= MOST_BYTES and all(
            sum(item.weights) <= _HEADROOM for item in self._items
        )
        by_table = table + self._kept * self.lookup if table_fits else math.inf
        by_list = 2 * listed * self.lookup if max(longest, self.size) <= MOST_SUMS else math.inf
        self.work, self._as_table = min(by_table, by_list), by_table < by_list

    def run(self, budget: Budget) -> Tally | None:
        found = self._table(budget) if self._as_table else self._list(budget)
        if found is None:
            return None
        return Tally(integers(found.sums, self._reach) * self._unit + self._base, found.counts)

    def _list(self, budget: Budget) -> Tally | None:
        sums, counts = integers([0], self._length), integers([1], self.total)
        for values, weights in self._items:
            if not spend(budget, 2 * len(sums) * len(values) * self.lookup):
                return None
            sums = (np.array(values, sums.dtype)[:, None] + sums).ravel()
            order = sums.argsort(kind="stable")
            sums, counts = sums[order], np.outer(np.array(weights, counts.dtype), counts).ravel()
            first = np.flatnonzero(np.append(True, sums[1:] != sums[:-1]))
            sums, counts = sums[first], np.add.reduceat(counts[order], first)
        return Tally(sums, counts)

    def _table(self, budget: Budget) -> Tally | None:
        """Counts are cut into limbs. Each limb takes a batch of items while it is in the cache."""
        table = np.zeros((_limbs(self.total), self._kept), np.uint64)
        table[0, 0], length, total, spare = 1, 1, 1, np.zeros(self._kept, np.uint64)
        for batch, growth in self._batches():
            lengths = length + np.cumsum([item.values[-1] for item in batch])
            lengths = np.minimum(lengths, self._kept).tolist()
            length = lengths[-1]
            for limb in table[: _limbs(total), :length]:
                if not spend(budget, sum(len(item.values) for item in batch) * length // 2):
                    return None
                spare[:length] = 0
                source, target = limb, spare[:length]
                for item, end in zip(batch, lengths, strict=True):
                    _convolve(source[:end], item, target[:end])
                    source, target = target, source
                if source is not limb:
                    limb[:] = source
            total *= growth
            for i in range(_limbs(total) - 1):
                table[i + 1, :length] += table[i, :length] >> _LIMB_BITS
                table[i, :length] &= 2**_LIMB_BITS - 1
        if (counts := self._joined(table, budget)) is None:
            return None
        counts = np.append(counts, counts[: self._length - self._kept][::-1])
        sums = np.flatnonzero(counts)
        return Tally(sums, counts[sums])

    def _batches(self) -> list[tuple[list[_Item], int]]:
        """Items in order, with the factor by which each batch of them can raise a count."""
        batches: list[tuple[list[_Item], int]] = []
        for item in self._items:
            batch, growth = [item], sum(item.weights)
            if batches and batches[-1][1] * growth <= _HEADROOM:
                before, so_far = batches.pop()
                batch, growth = before + batch, so_far * growth
            batches.append((batch, growth))
        return batches

    def _joined(self, table: Words, budget: Budget) -> Integers | None:
        if self.total < ROOM:
            return np.asarray(sum(own << _LIMB_BITS * i for i, own in enumerate(table)), np.int64)
        counts: list[int] = []
        for start in range(0, self._kept, 2**14):
            part = np.ascontiguousarray(table[:, start : start + 2**14].T, "<u8")
            if not spend(budget, len(part) * BIG_WORK):
                return None
            digits = part[..., None].view(np.uint8)[..., :_LIMB_BYTES].tobytes()
            size = len(table) * _LIMB_BYTES
            counts += [
                int.from_bytes(digits[at : at + size], "little")
                for at in range(0, len(digits), size)
            ]
        return np.array(counts, object)


def _limbs(total: int) -> int:
    return total.bit_length() // _LIMB_BITS + 1


def _convolve(source: Words, item: _Item, target: Words) -> None:
    if item.weights == [1, 1] and (shift := item.values[1]) < len(source):  # in a single pass
        target[:shift] = source[:shift]
        np.add(source[shift:], source[: len(source) - shift], out=target[shift:])
        return
    target[:] = 0
    for value, weight in zip(item.values, item.weights, strict=True):
        own = source[: max(len(source) - value, 0)]
        target[value:] += own if weight == 1 else own * np.uint64(weight)
