"""Which point to try, and where to split the box if that fails."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Ints
from suffice.engines.ensemble.kernel.boxes import (
    first_leaf,
    fits,
    slots_of,
)
from suffice.engines.ensemble.kernel.prices import (
    take_marks,
)
from suffice.engines.ensemble.kernel.state import (
    AGREED,
    DEAD,
    DEPTH,
    EXTRA,
    ONE,
    OPTION,
    Frame,
    Goals,
    Pack,
    Scratch,
    Space,
    Work,
)
from suffice.engines.ensemble.kernel.sums import (
    cheapest,
    headroom,
    slack_of,
)
from suffice.jit import signed, step


@step
def _weigh(
    s: Scratch, first: int, last: int, axis: int, low: int, high: int, home: int, tangled: bool
) -> tuple[float, int]:
    """Find the level of one axis with the least pull against it, and its sharpest conflict."""
    down, up, highest = 0.0, 0.0, -1
    for i in range(first, last):
        if s.pull[2 * s.cuts[i] + 1] > 0:
            up, highest = up + s.pull[2 * s.cuts[i] + 1], i
    least, score, choice, start = np.inf, 0.0, AGREED, low
    for i in range(first, last + 1):
        cut = signed(s.cuts[i]) if i < last else high
        end = min(cut, high)
        if start <= end:
            if down + up < least:
                least, s.ideal[axis] = down + up, min(max(home, start), end)
            if tangled:
                for level in range(start, end + 1):
                    s.loss[level] = down + up
            start = end + 1
        if i < last:
            down += s.pull[2 * cut]
            if i <= highest and low <= cut < high and down * up > score:
                score, choice = down * up, 2 * cut + (up > down)
            up -= s.pull[2 * cut + 1]
            s.pull[2 * cut] = s.pull[2 * cut + 1] = 0.0
    return score, choice


@step
def _settle(
    space: Space, frame: Frame, box: NDArray[np.int32], s: Scratch, variable: int, point: Ints
) -> tuple[float, int]:
    """Pick a tangled variable's best slot, and the axis that loses most by it."""
    first, last = space.variable_axes[variable], space.variable_axes[variable + 1]
    least, home, best = np.inf, frame.home[variable], -1
    begin, end, _ = slots_of(space, box, variable)
    for slot in range(begin, end):
        if fits(space, frame, box, variable, slot):
            loss = 0.0
            for axis in range(first, last):
                loss += s.loss[space.table[space.table_start[axis] + slot]]
            if loss < least or (loss == least and abs(slot - home) < abs(best - home)):
                least, best = loss, signed(slot)
    if best < 0:
        return np.inf, DEAD
    point[variable] = best
    worst, choice = 0.0, AGREED
    for axis in range(first, last):
        level, ideal = signed(space.table[space.table_start[axis] + best]), s.ideal[axis]
        if s.loss[level] - s.loss[ideal] > worst:
            worst = s.loss[level] - s.loss[ideal]
            choice = 2 * (ideal - 1) + 1 if level < ideal else 2 * ideal
    return worst * worst, choice


@step
def choose(space: Space, frame: Frame, box: NDArray[np.int32], s: Scratch, point: Ints) -> int:
    """Let the lowest leaves vote on a point, and return the side on which they disagree most."""
    count, axes = take_marks(s.marks[1], s.cuts), len(box) // 2
    top, choice, first = 0.0, AGREED, signed(0)
    for variable in range(len(point)):
        tangled = frame.tangled[frame.state[variable], variable]
        for axis in range(space.variable_axes[variable], space.variable_axes[variable + 1]):
            last = first
            while last < count and s.cuts[last] < space.axis_levels[axis + 1]:
                last += 1
            home = signed(space.table[space.table_start[axis] + frame.home[variable]])
            low, high = signed(box[axis]), signed(box[axes + axis])
            score, side = _weigh(s, first, last, axis, low, high, home, tangled)
            if score > top:
                top, choice = score, side
            first = last
        point[variable] = s.ideal[space.variable_axes[variable]] - slots_of(space, box, variable)[2]
        if tangled:
            score, side = _settle(space, frame, box, s, variable, point)
            if score > top:
                top, choice = score, side
    return choice


@step
def _open_need(space: Space, pack: Pack, box: NDArray[np.int32], leaf: int) -> int:
    for k in range(pack.leaf_needs[leaf], pack.leaf_needs[leaf + 1]):
        cut = pack.need_side[k] >> 1
        if box[space.axis_of[cut]] <= cut < box[len(box) // 2 + space.axis_of[cut]]:
            return signed(pack.need_side[k])
    return DEAD


@step
def _other_kind(space: Space, pack: Pack, work: Work, tree: int, lowest: int, room: int) -> int:
    alive, box = work.alive[work.at[DEPTH]], work.box[work.at[DEPTH]]
    failed = first_leaf(work.trial, signed(pack.tree_words[tree]))
    for leaf in range(lowest, 64 * pack.tree_words[tree + 1]):
        if (alive[leaf >> 6] >> np.uint64(leaf & 63)) & ONE:
            if pack.value[leaf] - pack.value[lowest] >= room:
                break
            if pack.kind[leaf] != pack.kind[failed]:
                side = max(_open_need(space, pack, box, leaf), _open_need(space, pack, box, failed))
                if side != DEAD:
                    return side
    return DEAD


@step
def tell_apart(space: Space, pack: Pack, goals: Goals, frame: Frame, work: Work, s: Scratch) -> int:
    """After `point` failed: a side that parts it from points that could still do, if any."""
    box, option = work.box[work.at[DEPTH]], work.at[OPTION]
    for index in range(goals.option_sums[option], goals.option_sums[option + 1]):
        slack = slack_of(space, pack, goals, index, frame, work, s)
        if slack <= 0:
            return DEAD
        for term in range(goals.sum_terms[index], goals.sum_terms[index + 1]):
            extra, (room, _) = goals.term[term, EXTRA], headroom(goals, term, s.raw[term], slack)
            for variable in range(len(frame.state) if extra >= 0 else 0):
                values, failed = frame.extra[extra, frame.state[variable]], work.point[variable]
                slot = cheapest(space, frame, box, extra, variable)
                if values[slot] < values[failed]:
                    up = slot > failed
                    cut = signed((slot + failed) >> 1) + slots_of(space, box, variable)[2]
                    return 2 * cut + signed(up)
            for block in goals.blocks[goals.term_blocks[term] : goals.term_blocks[term + 1]]:
                for tree in range(pack.block_trees[block], pack.block_trees[block + 1]):
                    side = _other_kind(space, pack, work, tree, s.lowest[tree], room)
                    if side != DEAD:
                        return side
    return DEAD
