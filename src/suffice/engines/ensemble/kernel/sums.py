"""The least that a sum can be in a box, and what it is at a point."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Ints, Words
from suffice.engines.ensemble.kernel.boxes import (
    copy_leaves,
    first_leaf,
    fits,
    kill,
    slots_of,
    span_of,
)
from suffice.engines.ensemble.kernel.state import (
    CURVE,
    DEPTH,
    DOUBT,
    EXTRA,
    FAR,
    FOUND,
    NO_POINT,
    OFF,
    OPTION,
    Frame,
    Goals,
    Index,
    Pack,
    Scratch,
    Space,
    Work,
)
from suffice.jit import signed, step

_KILLS_A_WORD = 40  # masks that take as long to apply as a word of live leaves takes to sift


@step
def cheapest(space: Space, frame: Frame, box: NDArray[np.int32], extra: int, variable: int) -> int:
    """The slot with the least extra, or -1 if the box leaves none."""
    values, best = frame.extra[extra, frame.state[variable]], -1
    first, last, _ = slots_of(space, box, variable)
    if frame.flat[extra, variable]:
        return first
    for slot in range(first, last):
        if (best < 0 or values[slot] < values[best]) and fits(space, frame, box, variable, slot):
            best = slot
    return best


@step
def _lowest_leaves(pack: Pack, goals: Goals, term: int, alive: Words, lowest: Ints) -> int:
    total = 0
    for k in range(goals.term_blocks[term], goals.term_blocks[term + 1]):
        block = goals.blocks[k]
        for tree in range(pack.block_trees[block], pack.block_trees[block + 1]):
            leaf = first_leaf(alive, signed(pack.tree_words[tree]))
            lowest[tree] = leaf
            total += pack.value[np.uint64(leaf)]
    return total


@step
def curved(goals: Goals, term: int, raw: int, most: int) -> int:
    """The least that a term can be with this input, or with `most` the most."""
    curve = goals.term[term, CURVE]
    if curve < 0:
        return raw
    raw += goals.term[term, OFF] * (2 * most - 1)
    at = ((raw - goals.curve[curve, 0]) >> goals.curve[curve, 1]) + 1
    return signed(goals.steps[curve, most, min(max(at, 0), goals.steps.shape[2] - 1)])


@step
def headroom(goals: Goals, term: int, raw: int, slack: int) -> tuple[int, float]:
    """The rise in a term's input that surely uses up `slack`, and the term's slope up to there."""
    curve, now = goals.term[term, CURVE], curved(goals, term, raw, 0)
    if curve < 0:
        return slack, 1.0
    low, high = 1, goals.steps.shape[2] - 1
    while low < high:
        middle = (low + high) >> 1
        if goals.steps[curve, 0, middle] - now >= slack:
            high = middle
        else:
            low = middle + 1
    rise = goals.steps[curve, 0, low] - now
    room = (
        goals.curve[curve, 0] + ((low - 1) << goals.curve[curve, 1]) + goals.term[term, OFF] - raw
    )
    return room if rise >= slack else FAR, (rise + 1) / max(room, 1 << goals.curve[curve, 1])


@step
def least_term(
    space: Space, pack: Pack, goals: Goals, term: int, frame: Frame, work: Work, s: Scratch
) -> int:
    """A term when each of its trees and extras is at its lowest. Sets `lowest` and `raw`."""
    raw = _lowest_leaves(pack, goals, term, work.alive[work.at[DEPTH]], s.lowest)
    extra = goals.term[term, EXTRA]
    for variable in range(len(frame.state) if extra >= 0 else 0):
        slot = cheapest(space, frame, work.box[work.at[DEPTH]], extra, variable)
        raw += frame.extra[
            extra, frame.state[variable], max(slot, 0)
        ]  # With none, any bound holds.
    s.raw[term] = raw
    return curved(goals, term, raw, 0)


@step
def slack_of(
    space: Space, pack: Pack, goals: Goals, index: int, frame: Frame, work: Work, s: Scratch
) -> int:
    slack = signed(goals.limit[index])
    for term in range(goals.sum_terms[index], goals.sum_terms[index + 1]):
        slack -= least_term(space, pack, goals, term, frame, work, s)
    return slack


@step
def _sift(space: Space, pack: Pack, blocks: Index, leaves: Words, level: Ints) -> None:
    """Clear each tree's leaves up to the first whose needs the levels meet.

    Deep in the search of a large forest few leaves are left, while masks cover them all.
    """
    for block in blocks:
        for tree in range(pack.block_trees[block], pack.block_trees[block + 1]):
            word, met = signed(pack.tree_words[tree]), False
            while not met:
                leaf, met = first_leaf(leaves, word), True
                word = leaf >> 6
                for k in range(pack.leaf_needs[leaf], pack.leaf_needs[leaf + 1]):
                    side = signed(pack.need_side[k])
                    if (level[space.axis_of[side >> 1]] > side >> 1) != side & 1:
                        leaves[word] &= pack.need_escape[k]
                        met = False


@step
def evaluate(
    space: Space, pack: Pack, goals: Goals, blocks: Index, frame: Frame, work: Work, s: Scratch
) -> int:
    """Whether `point`, which lies in the box, meets the option: FOUND, DOUBT or NO_POINT."""
    box, option = work.box[work.at[DEPTH]], work.at[OPTION]
    alive, levels, kills = work.alive[work.at[DEPTH]], len(space.axis_of), 0
    for variable in range(len(work.point)):
        for axis in range(space.variable_axes[variable], space.variable_axes[variable + 1]):
            s.ideal[axis] = level = signed(
                space.table[space.table_start[axis] + work.point[variable]]
            )
            for block in blocks:
                below, above = (
                    pack.kill_start[2 * block * levels :],
                    pack.kill_start[(2 * block + 1) * levels :],
                )
                kills += signed(below[level] - below[box[axis]])
                kills += signed(above[box[len(box) // 2 + axis]] - above[level])
    if copy_leaves(pack, blocks, alive, work.trial) * _KILLS_A_WORD < kills:
        _sift(space, pack, blocks, work.trial, s.ideal)
    else:
        for axis in range(len(s.ideal)):
            old, level = span_of(box, axis), s.ideal[axis]
            for block in blocks if old[0] < old[1] else blocks[:0]:
                kill(pack, work.trial, signed(block), levels, old, (level, level))
    outcome = FOUND
    for index in range(goals.option_sums[option], goals.option_sums[option + 1]):
        least = most = 0
        for term in range(goals.sum_terms[index], goals.sum_terms[index + 1]):
            low = high = _lowest_leaves(pack, goals, term, work.trial, s.lowest)
            extra = goals.term[term, EXTRA]
            for variable in range(len(work.point) if extra >= 0 else 0):
                low += frame.extra[extra, frame.state[variable], work.point[variable]]
                high += frame.extra[extra, 2 + frame.state[variable], work.point[variable]]
            least, most = least + curved(goals, term, low, 0), most + curved(goals, term, high, 1)
        if least >= goals.limit[index]:
            return NO_POINT
        if most >= goals.sure[index]:
            outcome = DOUBT
    return outcome
