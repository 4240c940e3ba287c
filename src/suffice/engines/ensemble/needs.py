"""Compiled passes over the leaves: what each needs, and the masks that follow from it."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Ints, Words
from suffice.jit import kernel

Index = NDArray[np.uint32]

ALWAYS, NEVER = -1, -2  # in place of a side, where no slot or every slot goes another way


@kernel
def trace(
    parent: Ints, way_in: Ints, axis_of: Index, leaves: Ints, count: Ints, sides: Index, best: Ints
) -> None:
    """Count each leaf's needs, or -1 if no point reaches it; list them too if `sides` has room.

    A negative leaf is a place with no needs. `best` is scratch by (axis, direction), all -1.
    """
    size = 0
    for i in range(len(leaves)):
        node, reachable = leaves[i], True
        while node >= 0:
            side, node = way_in[node], parent[node]
            reachable &= side != NEVER
            if side >= 0:
                at = 2 * axis_of[side >> 1] + (side & 1)
                if best[at] < 0 or (side > best[at]) == (side & 1):
                    best[at] = side
                below, above = best[at & ~1], best[at | 1]
                reachable &= below < 0 or above < below
        node, first = leaves[i], size
        while node >= 0:
            side, node = way_in[node], parent[node]
            if side >= 0 and best[2 * axis_of[side >> 1] + (side & 1)] == side:
                best[2 * axis_of[side >> 1] + (side & 1)] = -1
                if len(sides):
                    sides[size] = side
                size += 1
        count[i] = size - first if reachable else -1


@kernel
def spread_masks(
    leaf_needs: Index,
    sides: Index,
    axis_of: Index,
    word_block: Ints,
    escape: Words,
    kill_at: Index,
    kill_word: Index,
    kill_mask: Words,
    needing: Words,
    lists: Ints,
) -> None:
    """Count each (block, direction, cut)'s kills into `kill_at`, or with room for them, fill them.

    Filling moves `kill_at` from the end of each range to its start. `needing` is scratch by side,
    all zero, and `lists` is three such rows, all -1.
    """
    found, latest, before = lists[0], lists[1], lists[2]
    for word in range(len(word_block)):
        size = 0
        for bit in range(64):
            for k in range(leaf_needs[64 * word + bit], leaf_needs[64 * word + bit + 1]):
                if needing[sides[k]] == 0:
                    found[size] = sides[k]
                    size += 1
                needing[sides[k]] |= np.uint64(1) << np.uint64(bit)
        for i in range(size):
            key = (2 * word_block[word] + (found[i] & 1)) * len(axis_of) + (found[i] >> 1)
            if len(kill_word):
                kill_at[key] -= 1
                kill_word[kill_at[key]], kill_mask[kill_at[key]] = word, ~needing[found[i]]
            else:
                kill_at[key] += 1
        # A leaf that needs a tighter side cannot do without this one either.
        for i in range(size if len(kill_word) else 0):
            side = found[i]
            way = 2 * axis_of[side >> 1] + (side & 1)
            other = before[side] = latest[way]
            latest[way] = side
            while other >= 0:
                if (other > side) == (side & 1):
                    needing[side] |= needing[other]
                else:
                    needing[other] |= needing[side]
                other = before[other]
        for k in range(leaf_needs[64 * word], leaf_needs[64 * word + 64]):
            escape[k] = ~needing[sides[k]]
        for i in range(size):
            needing[found[i]], latest[2 * axis_of[found[i] >> 1] + (found[i] & 1)] = 0, -1
