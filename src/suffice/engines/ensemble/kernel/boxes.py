"""A box as levels, slots and live leaves, and how it narrows."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Words
from suffice.engines.ensemble.kernel.state import (
    DEPTH,
    Frame,
    Index,
    Pack,
    Space,
    Span,
    Work,
)
from suffice.jit import lowest_bit, signed, step


@step
def first_leaf(words: Words, word: int) -> int:
    while words[word] == 0:
        word += 1
    return 64 * word + lowest_bit(words[word])


@step
def kill(pack: Pack, alive: Words, block: int, levels: int, old: Span, new: Span) -> None:
    """Clear the leaves of a block that narrowing an axis puts out of reach."""
    for up in range(2):
        base = (2 * block + up) * levels
        first, last = (new[1], old[1]) if up else (old[0], new[0])
        for k in range(pack.kill_start[base + first], pack.kill_start[base + last]):
            alive[pack.kill_word[k]] &= pack.kill_mask[k]


@step
def span_of(box: NDArray[np.int32], axis: int) -> Span:
    return signed(box[axis]), signed(box[len(box) // 2 + axis])


@step
def narrow(
    space: Space,
    pack: Pack,
    blocks: Index,
    alive: Words,
    box: NDArray[np.int32],
    axis: int,
    low: int,
    high: int,
) -> None:
    for block in blocks:
        kill(pack, alive, signed(block), len(space.axis_of), span_of(box, axis), (low, high))
    box[axis], box[len(box) // 2 + axis] = low, high


@step
def copy_leaves(pack: Pack, blocks: Index, source: Words, target: Words) -> int:
    """Returns how many words have any."""
    count = 0
    for block in blocks:
        first, last = pack.block_trees[block], pack.block_trees[block + 1]
        for word in range(pack.tree_words[first], pack.tree_words[last]):
            target[word] = source[word]
            count += source[word] != 0
    return count


@step
def fits(space: Space, frame: Frame, box: NDArray[np.int32], variable: int, slot: int) -> bool:
    if not frame.allowed[frame.state[variable], slot]:
        return False
    for axis in range(space.variable_axes[variable], space.variable_axes[variable + 1]):
        level = space.table[space.table_start[axis] + slot]
        if level < box[axis] or level > box[len(box) // 2 + axis]:
            return False
    return True


@step
def slots_of(space: Space, box: NDArray[np.int32], variable: int) -> tuple[int, int, int]:
    """The range of a variable's slots that its first axis leaves, and a slot's level on it."""
    axis = space.variable_axes[variable]
    shift = signed(space.axis_levels[axis]) - signed(space.variable_slots[variable])
    return box[axis] - shift, box[len(box) // 2 + axis] - shift + 1, shift


@step
def tighten(
    space: Space, pack: Pack, blocks: Index, frame: Frame, work: Work, slots: Index
) -> bool:
    """Shrink the axes of each tangled variable to its slots in the box; false if it has none."""
    alive, box = work.alive[work.at[DEPTH]], work.box[work.at[DEPTH]]
    for variable in range(len(frame.state)):
        if not frame.tangled[frame.state[variable], variable]:
            continue
        count, (first, last, _) = 0, slots_of(space, box, variable)
        for slot in range(first, last):
            if fits(space, frame, box, variable, slot):
                slots[count] = slot
                count += 1
        if count == 0:
            return False
        for axis in range(space.variable_axes[variable], space.variable_axes[variable + 1]):
            low, high = len(space.axis_of), 0
            for i in range(count):
                level = signed(space.table[space.table_start[axis] + slots[i]])
                low, high = min(low, level), max(high, level)
            narrow(space, pack, blocks, alive, box, signed(axis), low, high)
    return True
