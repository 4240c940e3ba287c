"""A stronger bound: what each tree pays if its lowest leaf does not get what it needs."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Words
from suffice.engines.ensemble.kernel.boxes import (
    fits,
    narrow,
    slots_of,
)
from suffice.engines.ensemble.kernel.state import (
    AGAIN,
    AGREED,
    DEAD,
    FAR,
    ONE,
    Frame,
    Index,
    Pack,
    Scratch,
    Space,
)
from suffice.engines.ensemble.kernel.sums import (
    cheapest,
)
from suffice.jit import leading_zeros, lowest_bit, signed, step

_LOOK_AHEAD = 4  # leaves of later words to try when a need is shared by a leaf's whole word
_SPREAD_WEIGHT = 0.25  # in a need's pull, beside its price


@step
def _note(s: Scratch, entry: int, side: int, payer: int, price: int, pull: float) -> int:
    """Record that `payer` rises by `price` unless the point is on `side`; the next free entry."""
    cut = side >> 1
    s.pull[side] += pull
    s.marks[1, cut >> 6] |= ONE << np.uint64(cut & 63)
    if price <= 0:
        return entry
    s.marks[0, cut >> 6] |= ONE << np.uint64(cut & 63)
    s.entry_tree[entry], s.entry_price[entry] = payer, price
    s.entry_next[entry], s.head[side] = s.head[side], entry
    return entry + 1


@step
def _escape(space: Space, pack: Pack, alive: Words, side: int, word: int, end: int) -> int:
    """A leaf no higher than the lowest live one in words `word:end` that does without `side`."""
    axis, tries, leaf = space.axis_of[side >> 1], _LOOK_AHEAD, 64 * word - 1
    for w in range(word, end):
        left = alive[w]
        while left:
            leaf = 64 * w + lowest_bit(left)
            before = left
            for k in range(pack.leaf_needs[leaf], pack.leaf_needs[leaf + 1]):
                need = signed(pack.need_side[k])
                tighter = need >= side if side & 1 else need <= side
                if tighter and (need ^ side) & 1 == 0 and space.axis_of[need >> 1] == axis:
                    left &= pack.need_escape[k]
            tries -= 1
            if left == before or tries == 0:
                return leaf
    return leaf


@step
def gather(
    space: Space,
    pack: Pack,
    blocks: Index,
    alive: Words,
    box: NDArray[np.int32],
    s: Scratch,
    weight: float,
) -> int:
    """List what the lowest leaves need, and what each tree pays to do without."""
    axes, entry = len(box) // 2, signed(1)
    for block in blocks:
        for tree in range(pack.block_trees[block], pack.block_trees[block + 1]):
            leaf, end = s.lowest[tree], signed(pack.tree_words[tree + 1])
            top = end - 1
            while alive[top] == 0:
                top -= 1
            value = pack.value[leaf]
            spread = pack.value[64 * top + 63 - leading_zeros(alive[top])] - value
            if spread == 0:
                continue
            word, s.paid[tree] = leaf >> 6, 0
            for k in range(pack.leaf_needs[leaf], pack.leaf_needs[leaf + 1]):
                side = signed(pack.need_side[k])
                cut = side >> 1
                axis = space.axis_of[cut]
                if cut < box[axis] or cut >= box[axes + axis]:
                    continue
                left = alive[word] & pack.need_escape[k]
                if left:
                    other = 64 * word + lowest_bit(left)
                else:
                    other = _escape(space, pack, alive, side, word + 1, end)
                price = pack.value[np.uint64(other)] - value
                entry = _note(
                    s, entry, side, signed(tree), price, weight * (price + _SPREAD_WEIGHT * spread)
                )
    return entry


@step
def gather_extra(
    space: Space,
    frame: Frame,
    box: NDArray[np.int32],
    extra: int,
    s: Scratch,
    entry: int,
    weight: float,
) -> None:
    """Each cut beyond a variable's cheapest slot has a price of its own: the rise across it."""
    for variable in range(len(frame.state)):
        first, last, shift = slots_of(space, box, variable)
        varies = last - first > 1 and not frame.flat[extra, variable]
        best = cheapest(space, frame, box, extra, variable) if varies else -1
        for below in range(2 if best >= 0 else 0):
            slot, beyond = first if below else last - 1, FAR
            while slot != best + (1 if below else -1):
                value = frame.extra[extra, frame.state[variable], slot]
                if value < beyond and fits(space, frame, box, variable, slot):
                    if beyond < FAR:
                        side = 2 * (slot + shift - below) + below
                        payer, price = len(s.lowest) + side, beyond - value
                        s.paid[payer] = 0
                        entry = _note(s, entry, side, payer, price, weight * price)
                    beyond = value
                slot += 1 if below else -1


@step
def take_marks(marks: Words, cuts: Index) -> int:
    count = 0
    for word in range(len(marks)):
        left, marks[word] = marks[word], 0
        while left:
            cuts[count] = 64 * word + lowest_bit(left)
            count += 1
            left &= left - ONE
    return count


@step
def match_needs(space: Space, s: Scratch, count: int) -> int:
    """Raise the bound by pairing needs that exclude each other: one of the two trees must pay.

    A tree that misses several needs pays only the highest price, so each pairing draws on what is
    left of the price after all that the tree has paid before.
    """
    gain, axis, size = 0, -1, 0
    for i in range(count):
        cut = s.cuts[i]
        if space.axis_of[cut] != axis:
            axis, size = space.axis_of[cut], 0
        entry = s.head[2 * cut]
        while entry:
            s.waiting[size] = entry
            size += 1
            entry = s.entry_next[entry]
        entry = s.head[2 * cut + 1]
        while entry and size:
            tree, below = s.entry_tree[entry], s.waiting[size - 1]
            mine = s.entry_price[entry] - s.paid[tree]
            theirs = s.entry_price[below] - s.paid[s.entry_tree[below]]
            amount = max(0, min(mine, theirs))
            s.paid[tree] += amount
            s.paid[s.entry_tree[below]] += amount
            gain += amount
            if theirs <= amount:
                size -= 1
            if mine <= amount:
                entry = s.entry_next[entry]
    return gain


@step
def filter_levels(
    space: Space,
    pack: Pack,
    blocks: Index,
    alive: Words,
    box: NDArray[np.int32],
    s: Scratch,
    count: int,
    slack: int,
) -> int:
    """Cut off the levels at which the unpaid prices alone use up the slack."""
    for i in range(count):
        for side in range(2 * s.cuts[i], 2 * s.cuts[i] + 2):
            entry, s.head[side], rest = s.head[side], 0, 0
            while entry and slack > 0:
                rest += max(0, s.entry_price[entry] - s.paid[s.entry_tree[entry]])
                entry = s.entry_next[entry]
            s.rest[side] = rest
    if slack <= 0:
        return DEAD
    axes, outcome, first = len(box) // 2, AGREED, 0
    while first < count:
        axis, last, price = space.axis_of[s.cuts[first]], first, 0
        low, high = signed(box[axis]), signed(box[axes + axis])
        while last < count and space.axis_of[s.cuts[last]] == axis:
            price += s.rest[2 * s.cuts[last]]
            if price >= slack:
                high = min(high, signed(s.cuts[last]))
            last += 1
        price = 0
        for i in range(last - 1, first - 1, -1):
            price += s.rest[2 * s.cuts[i] + 1]
            if price >= slack:
                low = max(low, s.cuts[i] + 1)
        if low > high:
            return DEAD
        if low > box[axis] or high < box[axes + axis]:
            narrow(space, pack, blocks, alive, box, signed(axis), low, high)
            outcome = AGAIN
        first = last
    return outcome
