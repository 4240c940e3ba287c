"""Branch and bound for a point of a box at which sums of trees fall below their limits.

A *variable* takes one of its *slots*. Trees see it through ordered *axes*, on each of which a
slot has a *level*. Cut `c` lies between levels `c` and `c + 1`; side `2c` is "at or below it" and
side `2c + 1` is "above it". A box is a range of levels on each axis.

Leaves are bits, sorted by value inside each tree, and narrowing the box clears bits. A leaf
*needs* the tightest sides on its path. Values are integers, rounded down, so every bound is exact.

Only two things decide a search: a point that was evaluated, and a box whose bound reaches the
limit. All else is a heuristic. State lives in arrays that the caller owns, so it can stop anywhere.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats, Ints, Words
from suffice.jit import kernel, leading_zeros, lowest_bit, signed, step

Index = NDArray[np.uint32]  # unsigned, so that indexing needs no test for negative numbers

# What a search ends with, or pauses for.
NO_POINT, FOUND, GAVE_UP, PAUSED, DOUBT, FULL = range(6)
# What `sweep` does with each feature.
CHECK, RELEASE, HOLD = range(3)
# Entries of Work.at. PHASE is one of the next line, or the caller's ruling on a doubt.
POSITION, PHASE, DEPTH, OPTION, TRIED, USED, SPENT, HAS_WITNESS = range(8)
IDLE, RUNNING, CONFIRMED, REJECTED, UNSTABLE = range(5)

_DEAD, _AGAIN, _AGREED = -1, -2, -3  # what a node ends with, if not a side to branch on
_ONE = np.uint64(1)
_LOOK_AHEAD = 4  # leaves of later words to try when a need is shared by a leaf's whole word
_SPREAD_WEIGHT = 0.25


class Space(NamedTuple):
    """Arrays named `a_b` hold, for each a, where its range of bs starts."""

    feature_variables: Index  # variables are numbered feature by feature
    variable_slots: Index
    variable_axes: Index
    plain: Bools  # by variable: it has one axis, whose levels are its slots in order
    axis_levels: Index
    axis_of: Index  # by level
    table: Index  # the level of `slot` on `axis` is table[table_start[axis] + slot]
    table_start: Ints


class Pack(NamedTuple):
    """Blocks of trees. Leaf `64 * word + bit` is that bit of that word."""

    block_trees: Index
    tree_words: Index
    everything: Words
    value: Ints
    kind: Index  # leaves of one kind are the same numbers to the library
    leaf_needs: Index
    need_side: Index
    need_escape: Words  # the leaves of the same word that can do without this need
    kill_start: Index  # by (block, side & 1, cut): the leaves that need that side
    kill_word: Index
    kill_mask: Words


class Goals(NamedTuple):
    """The goal is met when all sums of some option are. A sum adds up blocks."""

    option_sums: Index
    option_blocks: Index  # into `blocks`: every block that the option uses, once
    sum_blocks: Index  # into `blocks`
    blocks: Index
    limit: Ints  # by sum: it can be met only below this,
    sure: Ints  # and is met for certain below this. In between, the caller rules.


class Frame(NamedTuple):
    """The boxes of one query. Row 0 is for a free variable and row 1 for a held one."""

    allowed: Bools  # (2, slots)
    span: NDArray[np.int32]  # (2, 2 * axes): lowest levels, then highest
    tangled: Bools  # (2, variables): not every mix of levels in the span is an allowed slot
    home: Ints  # by variable: the slot to stay near
    held: Bools  # by feature
    state: NDArray[np.uint8]  # by variable: its row in the arrays above
    root: NDArray[np.int32]  # (2 * axes,) the span of each variable in its state
    cover: Words  # a binary tree of ANDs over the features' masks; row 0 is the free box


class Work(NamedTuple):
    at: Ints
    alive: Words  # (depth, words)
    box: NDArray[np.int32]  # (depth, 2 * axes)
    other: Ints  # by depth: the side still to try
    trial: Words  # the leaves of `point`
    point: Ints  # a slot for each variable
    witness: Ints


class Scratch(NamedTuple):
    """Used inside one node. `head`, `pull` and `marks` are left clean."""

    lowest: Ints  # by tree
    paid: Ints
    entry_tree: Index  # an entry is a need of a lowest leaf, numbered from 1
    entry_price: Ints  # the least that its tree rises by if the need is not met
    entry_next: Index
    waiting: Index
    head: Index  # by side: its first entry
    rest: Ints  # by side
    pull: Floats  # by side
    marks: Words  # (2, cuts / 64): the cuts with entries, and those with a pull
    cuts: Index
    loss: Floats  # by level
    ideal: Ints  # by axis


@step
def _first(words: Words, word: int) -> int:
    while words[word] == 0:
        word += 1
    return 64 * word + lowest_bit(words[word])


@step
def _kill(pack: Pack, alive: Words, block: int, levels: int, low: int, high: int, up: int) -> None:
    """Clear the leaves that need to be above (`up`), or at or below, any of cuts `low:high`."""
    base = (2 * block + up) * levels
    for k in range(pack.kill_start[base + low], pack.kill_start[base + high]):
        alive[pack.kill_word[k]] &= pack.kill_mask[k]


@step
def _narrow(
    space: Space,
    pack: Pack,
    blocks: Index,
    alive: Words,
    box: NDArray[np.int32],
    axis: int,
    low: int,
    high: int,
) -> None:
    axes, levels = len(box) // 2, len(space.axis_of)
    for block in blocks:
        _kill(pack, alive, block, levels, box[axis], low, 0)
        _kill(pack, alive, block, levels, high, box[axes + axis], 1)
    box[axis], box[axes + axis] = low, high


@step
def _copy_leaves(pack: Pack, blocks: Index, source: Words, target: Words) -> None:
    for block in blocks:
        first, last = pack.block_trees[block], pack.block_trees[block + 1]
        for word in range(pack.tree_words[first], pack.tree_words[last]):
            target[word] = source[word]


@step
def _total(pack: Pack, goals: Goals, index: int, alive: Words, lowest: Ints) -> int:
    """The sum of each tree's lowest live leaf."""
    total = 0
    for k in range(goals.sum_blocks[index], goals.sum_blocks[index + 1]):
        block = goals.blocks[k]
        for tree in range(pack.block_trees[block], pack.block_trees[block + 1]):
            leaf = _first(alive, signed(pack.tree_words[tree]))
            lowest[tree] = leaf
            total += pack.value[np.uint64(leaf)]
    return total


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
def _gather(
    space: Space,
    pack: Pack,
    blocks: Index,
    alive: Words,
    box: NDArray[np.int32],
    s: Scratch,
    weight: float,
) -> None:
    """List what the lowest leaves need, and what each tree pays to do without."""
    axes, entry = len(box) // 2, 1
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
                s.pull[side] += weight * (price + _SPREAD_WEIGHT * spread)
                s.marks[1, cut >> 6] |= _ONE << np.uint64(cut & 63)
                if price > 0:
                    s.marks[0, cut >> 6] |= _ONE << np.uint64(cut & 63)
                    s.entry_tree[entry], s.entry_price[entry] = tree, price
                    s.entry_next[entry], s.head[side] = s.head[side], entry
                    entry += 1


@step
def _take_marks(marks: Words, cuts: Index) -> int:
    count = 0
    for word in range(len(marks)):
        left, marks[word] = marks[word], 0
        while left:
            cuts[count] = 64 * word + lowest_bit(left)
            count += 1
            left &= left - _ONE
    return count


@step
def _match(space: Space, s: Scratch, count: int) -> int:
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
def _filter(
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
        return _DEAD
    axes, outcome, first = len(box) // 2, _AGREED, 0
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
            return _DEAD
        if low > box[axis] or high < box[axes + axis]:
            _narrow(space, pack, blocks, alive, box, axis, low, high)
            outcome = _AGAIN
        first = last
    return outcome


@step
def _fits(space: Space, frame: Frame, box: NDArray[np.int32], variable: int, slot: int) -> bool:
    if not frame.allowed[frame.state[variable], slot]:
        return False
    for axis in range(space.variable_axes[variable], space.variable_axes[variable + 1]):
        level = space.table[space.table_start[axis] + slot]
        if level < box[axis] or level > box[len(box) // 2 + axis]:
            return False
    return True


@step
def _tighten(
    space: Space, pack: Pack, blocks: Index, frame: Frame, work: Work, slots: Index
) -> bool:
    """Shrink the axes of each tangled variable to its slots in the box; false if it has none."""
    alive, box = work.alive[work.at[DEPTH]], work.box[work.at[DEPTH]]
    for variable in range(len(frame.state)):
        if not frame.tangled[frame.state[variable], variable]:
            continue
        count = 0
        for slot in range(space.variable_slots[variable], space.variable_slots[variable + 1]):
            if _fits(space, frame, box, variable, slot):
                slots[count] = slot
                count += 1
        if count == 0:
            return False
        for axis in range(space.variable_axes[variable], space.variable_axes[variable + 1]):
            low, high = len(space.axis_of), 0
            for i in range(count):
                level = signed(space.table[space.table_start[axis] + slots[i]])
                low, high = min(low, level), max(high, level)
            _narrow(space, pack, blocks, alive, box, axis, low, high)
    return True


@step
def _weigh(
    s: Scratch, first: int, last: int, axis: int, low: int, high: int, home: int, tangled: bool
) -> tuple[float, int]:
    """Find the level of one axis with the least pull against it, and its sharpest conflict."""
    down, up, highest = 0.0, 0.0, -1
    for i in range(first, last):
        if s.pull[2 * s.cuts[i] + 1] > 0:
            up, highest = up + s.pull[2 * s.cuts[i] + 1], i
    least, score, choice, start = np.inf, 0.0, _AGREED, low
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
    for slot in range(space.variable_slots[variable], space.variable_slots[variable + 1]):
        if _fits(space, frame, box, variable, slot):
            loss = 0.0
            for axis in range(first, last):
                loss += s.loss[space.table[space.table_start[axis] + slot]]
            if loss < least or (loss == least and abs(slot - home) < abs(best - home)):
                least, best = loss, signed(slot)
    if best < 0:
        return np.inf, _DEAD
    point[variable] = best
    worst, choice = 0.0, _AGREED
    for axis in range(first, last):
        level, ideal = signed(space.table[space.table_start[axis] + best]), s.ideal[axis]
        if s.loss[level] - s.loss[ideal] > worst:
            worst = s.loss[level] - s.loss[ideal]
            choice = 2 * (ideal - 1) + 1 if level < ideal else 2 * ideal
    return worst * worst, choice


@step
def _choose(space: Space, frame: Frame, box: NDArray[np.int32], s: Scratch, point: Ints) -> int:
    """Let the lowest leaves vote on a point, and return the side on which they disagree most."""
    count, axes = _take_marks(s.marks[1], s.cuts), len(box) // 2
    top, choice, first = 0.0, _AGREED, 0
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
            point[variable] = frame.home[variable] + s.ideal[axis] - home
        if tangled:
            score, side = _settle(space, frame, box, s, variable, point)
            if score > top:
                top, choice = score, side
    return choice


@step
def _evaluate(space: Space, pack: Pack, goals: Goals, blocks: Index, work: Work, s: Scratch) -> int:
    """Whether `point`, which lies in the box, meets the option: FOUND, DOUBT or NO_POINT."""
    box, option = work.box[work.at[DEPTH]], work.at[OPTION]
    axes, levels = len(box) // 2, len(space.axis_of)
    _copy_leaves(pack, blocks, work.alive[work.at[DEPTH]], work.trial)
    for variable in range(len(work.point)):
        for axis in range(space.variable_axes[variable], space.variable_axes[variable + 1]):
            if box[axis] < box[axes + axis]:
                level = space.table[space.table_start[axis] + work.point[variable]]
                for block in blocks:
                    _kill(pack, work.trial, block, levels, box[axis], level, 0)
                    _kill(pack, work.trial, block, levels, level, box[axes + axis], 1)
    outcome = FOUND
    for index in range(goals.option_sums[option], goals.option_sums[option + 1]):
        total = _total(pack, goals, index, work.trial, s.lowest)
        if total >= goals.limit[index]:
            return NO_POINT
        if total >= goals.sure[index]:
            outcome = DOUBT
    return outcome


@step
def _open_need(space: Space, pack: Pack, box: NDArray[np.int32], leaf: int) -> int:
    for k in range(pack.leaf_needs[leaf], pack.leaf_needs[leaf + 1]):
        cut = pack.need_side[k] >> 1
        if box[space.axis_of[cut]] <= cut < box[len(box) // 2 + space.axis_of[cut]]:
            return signed(pack.need_side[k])
    return _DEAD


@step
def _tell_apart(space: Space, pack: Pack, goals: Goals, work: Work, s: Scratch) -> int:
    """After `point` failed: a side towards leaves of another kind that could still do, if any."""
    alive, box, option = work.alive[work.at[DEPTH]], work.box[work.at[DEPTH]], work.at[OPTION]
    for index in range(goals.option_sums[option], goals.option_sums[option + 1]):
        slack = goals.limit[index] - _total(pack, goals, index, alive, s.lowest)
        for block in goals.blocks[goals.sum_blocks[index] : goals.sum_blocks[index + 1]]:
            for tree in range(pack.block_trees[block], pack.block_trees[block + 1]):
                failed = _first(work.trial, signed(pack.tree_words[tree]))
                for leaf in range(s.lowest[tree], 64 * pack.tree_words[tree + 1]):
                    if pack.value[leaf] - pack.value[s.lowest[tree]] >= slack:
                        break
                    live = (alive[leaf >> 6] >> np.uint64(leaf & 63)) & _ONE
                    if live and pack.kind[leaf] != pack.kind[failed]:
                        side = _open_need(space, pack, box, leaf)
                        if side == _DEAD:
                            side = _open_need(space, pack, box, failed)
                        if side != _DEAD:
                            return side
    return _DEAD


@step
def _visit(
    space: Space, pack: Pack, goals: Goals, blocks: Index, frame: Frame, work: Work, s: Scratch
) -> int:
    """Bound the box at the top of the stack, narrow it, and pick a point and a side."""
    alive, box, option = work.alive[work.at[DEPTH]], work.box[work.at[DEPTH]], work.at[OPTION]
    if not _tighten(space, pack, blocks, frame, work, s.cuts):
        return _DEAD
    outcome = _AGREED
    for index in range(goals.option_sums[option], goals.option_sums[option + 1]):
        slack = goals.limit[index] - _total(pack, goals, index, alive, s.lowest)
        if slack > 0:
            own = goals.blocks[goals.sum_blocks[index] : goals.sum_blocks[index + 1]]
            _gather(space, pack, own, alive, box, s, 1.0 / slack)
            count = _take_marks(s.marks[0], s.cuts)
            slack -= _match(space, s, count)
            narrowed = _filter(space, pack, blocks, alive, box, s, count, slack)
        else:
            narrowed = _DEAD
        if narrowed == _DEAD:
            for i in range(_take_marks(s.marks[1], s.cuts)):
                s.pull[2 * s.cuts[i]] = s.pull[2 * s.cuts[i] + 1] = 0.0
            return _DEAD
        outcome = max(outcome, narrowed)
    side = _choose(space, frame, box, s, work.point)
    return outcome if side == _AGREED else side


@step
def _search(
    space: Space, pack: Pack, goals: Goals, frame: Frame, work: Work, s: Scratch, steps: int
) -> int:
    """Go on with the current option, until `at[SPENT]` reaches `steps`."""
    at, axes = work.at, len(frame.root) // 2
    blocks = goals.blocks[goals.option_blocks[at[OPTION]] : goals.option_blocks[at[OPTION] + 1]]
    if at[DEPTH] < 0:
        at[DEPTH] = 0
        _copy_leaves(pack, blocks, frame.cover[_mask_row(frame, 1)], work.alive[0])
        for i in range(2 * axes):
            work.box[0, i] = frame.root[i]
    while True:
        if at[PHASE] == REJECTED:
            at[PHASE], side = RUNNING, _AGREED
        else:
            if at[DEPTH] + 1 == len(work.other):
                return FULL
            if at[SPENT] >= steps:
                return PAUSED
            at[SPENT] += 1
            side = _visit(space, pack, goals, blocks, frame, work, s)
            if side != _DEAD:
                verdict = _evaluate(space, pack, goals, blocks, work, s)
                if verdict == FOUND or (verdict == DOUBT and side == _AGREED):
                    return verdict
        if side == _AGREED:
            side = _tell_apart(space, pack, goals, work, s)
        if side == _AGAIN:
            continue
        depth = at[DEPTH]
        if side == _DEAD:
            if depth == 0:
                return NO_POINT
            depth -= 1
            side = work.other[depth]
        else:
            work.other[depth] = side ^ 1
            depth += 1
            _copy_leaves(pack, blocks, work.alive[depth - 1], work.alive[depth])
            for i in range(2 * axes):
                work.box[depth, i] = work.box[depth - 1, i]
        at[DEPTH], box, axis = depth, work.box[depth], space.axis_of[side >> 1]
        low = (side >> 1) + 1 if side & 1 else signed(box[axis])
        high = signed(box[axes + axis]) if side & 1 else side >> 1
        _narrow(space, pack, blocks, work.alive[depth], box, axis, low, high)


@step
def _mask_row(frame: Frame, node: int) -> int:
    features = len(frame.held)
    return node if node < features or frame.held[node - features] else 0


@step
def _join(frame: Frame, node: int) -> None:
    left, right = (
        frame.cover[_mask_row(frame, 2 * node)],
        frame.cover[_mask_row(frame, 2 * node + 1)],
    )
    both = frame.cover[node]
    for word in range(len(both)):
        both[word] = left[word] & right[word]


@step
def _set_state(space: Space, frame: Frame, feature: int, held: bool) -> None:
    frame.held[feature], axes, row = held, len(frame.root) // 2, 1 if held else 0
    for variable in range(space.feature_variables[feature], space.feature_variables[feature + 1]):
        frame.state[variable] = row
        for axis in range(space.variable_axes[variable], space.variable_axes[variable + 1]):
            frame.root[axis] = frame.span[row, axis]
            frame.root[axes + axis] = frame.span[row, axes + axis]


@step
def _toggle(space: Space, frame: Frame, feature: int) -> None:
    _set_state(space, frame, feature, not frame.held[feature])
    node = (len(frame.held) + feature) >> 1
    while node:
        _join(frame, node)
        node >>= 1


@step
def _witness_fits(frame: Frame, work: Work) -> bool:
    for variable in range(len(work.witness) if work.at[HAS_WITNESS] else 0):
        if not frame.allowed[frame.state[variable], work.witness[variable]]:
            return False
    return bool(work.at[HAS_WITNESS])


@step
def _check(
    space: Space,
    pack: Pack,
    goals: Goals,
    frame: Frame,
    work: Work,
    s: Scratch,
    patience: int,
    steps: int,
) -> int:
    """Go on with a check of all options, starting from the one that last gave a point."""
    at, options = work.at, len(goals.option_sums) - 1
    if at[PHASE] == UNSTABLE:
        return GAVE_UP
    while at[TRIED] < options:
        outcome, before = FOUND, at[SPENT]
        if at[PHASE] != CONFIRMED:
            last = before + patience + at[TRIED] - at[USED]
            outcome = _search(space, pack, goals, frame, work, s, min(steps, last))
            at[USED] += at[SPENT] - before
            if outcome == PAUSED and at[SPENT] >= last:
                return GAVE_UP
        if outcome == FOUND:
            at[HAS_WITNESS] = 1
            for variable in range(len(work.point)):
                work.witness[variable] = work.point[variable]
        if outcome != NO_POINT:
            return outcome
        at[TRIED] += 1
        at[OPTION], at[DEPTH] = (at[OPTION] + 1) % options, -1
    return NO_POINT


@kernel
def sweep(
    space: Space,
    pack: Pack,
    goals: Goals,
    frame: Frame,
    work: Work,
    s: Scratch,
    held: Bools,
    mode: int,
    order: Ints,
    outcomes: NDArray[np.int8],
    patience: int,
    steps: int,
) -> int:
    """Run one check for each feature of `order`, giving up on each after `patience` steps.

    RELEASE frees the feature in `held` if no point appears; HOLD holds it if a point remains;
    CHECK leaves it. Returns NO_POINT when done, and otherwise what it needs to go on.
    """
    at = work.at
    at[SPENT] = 0
    while at[POSITION] < len(order):
        feature, outcome = order[at[POSITION]], PAUSED
        if at[PHASE] == IDLE:
            for other in range(len(held)):
                if frame.held[other] != (held[other] != (mode != CHECK and other == feature)):
                    _toggle(space, frame, other)
            at[PHASE], at[DEPTH], at[TRIED], at[USED] = RUNNING, -1, 0, 0
            if _witness_fits(frame, work):
                outcome = FOUND
        if outcome != FOUND:
            outcome = _check(space, pack, goals, frame, work, s, patience, steps)
        if outcome > GAVE_UP:
            return outcome
        if (mode == RELEASE and outcome == NO_POINT) or (mode == HOLD and outcome == FOUND):
            held[feature] = mode == HOLD
        outcomes[at[POSITION]], at[PHASE] = outcome, IDLE
        at[POSITION] += 1
    return NO_POINT


@kernel
def place(space: Space, pack: Pack, frame: Frame, at_home: bool) -> None:
    """Derive the frame from `allowed`, with every feature held; `at_home` holds them at `home`.

    Each variable must have an allowed slot in both rows.
    """
    axes, levels, features = len(frame.root) // 2, len(space.axis_of), len(frame.held)
    if at_home:
        for slot in range(frame.allowed.shape[1]):
            frame.allowed[1, slot] = False
        for slot in frame.home:
            frame.allowed[1, slot] = True
    for row in range(2):
        for variable in range(len(frame.home)):
            first = signed(space.variable_slots[variable])
            last = signed(space.variable_slots[variable + 1]) - 1
            if row and at_home:
                first = last = frame.home[variable]
            while not frame.allowed[row, first]:
                first += 1
            while not frame.allowed[row, last]:
                last -= 1
            count = 0
            for slot in range(first, last + 1):
                count += frame.allowed[row, slot]
            tangled = not space.plain[variable] or count <= last - first
            tangled = tangled and not first == last == frame.home[variable]
            frame.tangled[row, variable] = tangled
            for axis in range(space.variable_axes[variable], space.variable_axes[variable + 1]):
                low, high = levels, 0
                for slot in range(first, last + 1, 1 if tangled else max(1, last - first)):
                    if frame.allowed[row, slot]:
                        level = signed(space.table[space.table_start[axis] + slot])
                        low, high = min(low, level), max(high, level)
                frame.span[row, axis], frame.span[row, axes + axis] = low, high
    for feature in range(-1, features):  # The free box first: every feature's mask starts from it.
        row = 0 if feature < 0 else 1
        mask = frame.cover[row * (features + feature)]
        source = frame.cover[0] if row else pack.everything
        for word in range(len(mask)):
            mask[word] = source[word]
        first = space.variable_axes[space.feature_variables[feature if row else 0]]
        last = space.variable_axes[space.feature_variables[feature + 1 if row else features]]
        for axis in range(first, last):
            bottom, top = space.axis_levels[axis], space.axis_levels[axis + 1]
            for block in range(len(pack.block_trees) - 1):
                _kill(pack, mask, block, levels, bottom, frame.span[row, axis], 0)
                _kill(pack, mask, block, levels, frame.span[row, axes + axis], top, 1)
        if row:
            _set_state(space, frame, feature, True)
    for node in range(features - 1, 0, -1):
        _join(frame, node)
