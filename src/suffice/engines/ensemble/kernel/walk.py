"""The depth-first search, and the checks and sweeps that are made of it."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Ints
from suffice.engines.ensemble.kernel.boxes import (
    copy_leaves,
    narrow,
    tighten,
)
from suffice.engines.ensemble.kernel.branching import choose, tell_apart
from suffice.engines.ensemble.kernel.holding import mask_row, toggle
from suffice.engines.ensemble.kernel.prices import (
    filter_levels,
    gather,
    gather_extra,
    match_needs,
    take_marks,
)
from suffice.engines.ensemble.kernel.state import (
    AGAIN,
    AGREED,
    CONFIRMED,
    DEAD,
    DEPTH,
    DOUBT,
    EXTRA,
    FOUND,
    FULL,
    GAVE_UP,
    HAS_WITNESS,
    HOLD,
    IDLE,
    NO_POINT,
    OPTION,
    PAUSED,
    PHASE,
    POSITION,
    PRICE,
    REJECTED,
    RELEASE,
    RUNNING,
    SPENT,
    TRIED,
    UNDERCUT,
    UNSTABLE,
    USED,
    Frame,
    Goals,
    Index,
    Pack,
    Scratch,
    Space,
    Work,
)
from suffice.engines.ensemble.kernel.sums import (
    curved,
    evaluate,
    headroom,
    least_term,
    slack_of,
)
from suffice.jit import package_kernel, signed, stage, step


@stage
def _visit(
    space: Space, pack: Pack, goals: Goals, blocks: Index, frame: Frame, work: Work, s: Scratch
) -> int:
    """Bound the box at the top of the stack, narrow it, and pick a point and a side."""
    alive, box, option = work.alive[work.at[DEPTH]], work.box[work.at[DEPTH]], work.at[OPTION]
    if not tighten(space, pack, blocks, frame, work, s.cuts):
        return DEAD
    outcome = AGREED
    for index in range(goals.option_sums[option], goals.option_sums[option + 1]):
        slack = slack_of(space, pack, goals, index, frame, work, s)
        for term in range(goals.sum_terms[index], goals.sum_terms[index + 1]):
            if slack > 0 and outcome == AGAIN and term > goals.sum_terms[index]:
                # Narrowing may have taken this term's lowest leaves.
                slack += curved(goals, term, s.raw[term], 0)
                slack -= least_term(space, pack, goals, term, frame, work, s)
            if slack <= 0:
                break
            room, slope = headroom(goals, term, s.raw[term], slack)
            own = goals.blocks[goals.term_blocks[term] : goals.term_blocks[term + 1]]
            entry = gather(space, pack, own, alive, box, s, slope / slack)
            if goals.term[term, EXTRA] >= 0:
                gather_extra(space, frame, box, goals.term[term, EXTRA], s, entry, slope / slack)
            count = take_marks(s.marks[0], s.cuts)
            gain = match_needs(space, s, count)
            slack -= curved(goals, term, s.raw[term] + gain, 0) - curved(
                goals, term, s.raw[term], 0
            )
            narrowed = filter_levels(space, pack, blocks, alive, box, s, count, room - gain)
            slack = 0 if narrowed == DEAD else slack
            outcome = max(outcome, narrowed)
        if slack <= 0:
            for i in range(take_marks(s.marks[1], s.cuts)):
                s.pull[2 * s.cuts[i]] = s.pull[2 * s.cuts[i] + 1] = 0.0
            return DEAD
    side = choose(space, frame, box, s, work.point)
    return outcome if side == AGREED else side


@stage
def _search(
    space: Space, pack: Pack, goals: Goals, frame: Frame, work: Work, s: Scratch, steps: int
) -> int:
    """Go on with the current option, until `at[SPENT]` reaches `steps`."""
    at, axes = work.at, len(frame.root) // 2
    blocks = goals.blocks[goals.option_blocks[at[OPTION]] : goals.option_blocks[at[OPTION] + 1]]
    if at[DEPTH] < 0:
        at[DEPTH] = 0
        copy_leaves(pack, blocks, frame.cover[mask_row(frame, 1)], work.alive[0])
        for i in range(2 * axes):
            work.box[0, i] = frame.root[i]
    while True:
        if at[PHASE] == REJECTED:
            at[PHASE], side = RUNNING, AGREED
        else:
            if at[DEPTH] + 1 == len(work.other):
                return FULL
            if at[SPENT] >= steps:
                return PAUSED
            at[SPENT] += 1
            side = _visit(space, pack, goals, blocks, frame, work, s)
            if side != DEAD:
                verdict = evaluate(space, pack, goals, blocks, frame, work, s)
                if verdict == FOUND or (verdict == DOUBT and side == AGREED):
                    return verdict
        if side == AGREED:
            side = tell_apart(space, pack, goals, frame, work, s)
        if side == AGAIN:
            continue
        depth = at[DEPTH]
        if side == DEAD:
            if depth == 0:
                return NO_POINT
            depth -= 1
            side = work.other[depth]
        else:
            work.other[depth] = side ^ 1
            depth += 1
            copy_leaves(pack, blocks, work.alive[depth - 1], work.alive[depth])
            for i in range(2 * axes):
                work.box[depth, i] = work.box[depth - 1, i]
        at[DEPTH], box, axis = depth, work.box[depth], space.axis_of[side >> 1]
        low = (side >> 1) + 1 if side & 1 else signed(box[axis])
        high = signed(box[axes + axis]) if side & 1 else side >> 1
        narrow(space, pack, blocks, work.alive[depth], box, signed(axis), low, high)


@step
def _witness_fits(frame: Frame, work: Work) -> bool:
    if not work.at[HAS_WITNESS] or len(frame.extra) > 1:  # Such extras differ within one slot.
        return False
    outside = 0
    for variable in range(len(work.witness)):
        outside += not frame.allowed[frame.state[variable], work.witness[variable]]
    return outside == 0


@step
def _undercut(goals: Goals, frame: Frame, work: Work) -> None:
    """Ask for a lower price than the point's. All that was ruled out so far stays ruled out."""
    price = 0
    for variable in range(len(work.point)):
        price += frame.extra[PRICE, frame.state[variable], work.point[variable]]
    for first in goals.option_sums[:-1]:
        goals.limit[first] = goals.sure[first] = price
    work.at[PHASE] = RUNNING


@stage
def _check(
    space: Space,
    pack: Pack,
    goals: Goals,
    frame: Frame,
    work: Work,
    s: Scratch,
    mode: int,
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
            at[HAS_WITNESS] = 1 + at[OPTION]
            for variable in range(len(work.point)):
                work.witness[variable] = work.point[variable]
            if mode == UNDERCUT:
                _undercut(goals, frame, work)
                continue
        if outcome != NO_POINT:
            return outcome
        at[TRIED] += 1
        at[OPTION], at[DEPTH] = (at[OPTION] + 1) % options, -1
    return NO_POINT


@package_kernel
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
    CHECK leaves it, and so does UNDERCUT, which takes each point as a new limit on the price
    and so ends when no cheaper one is left.

    Returns NO_POINT when done, and otherwise what it needs to go on.
    """
    at = work.at
    at[SPENT] = 0
    while at[POSITION] < len(order):
        feature, outcome = order[at[POSITION]], PAUSED
        if at[PHASE] == IDLE:
            for other in range(len(held)):
                if frame.held[other] != (held[other] != (mode >= RELEASE and other == feature)):
                    toggle(space, frame, other)
            at[PHASE], at[DEPTH], at[TRIED], at[USED] = RUNNING, -1, 0, 0
            if _witness_fits(frame, work):
                outcome = FOUND
        if outcome != FOUND:
            outcome = _check(space, pack, goals, frame, work, s, mode, patience, steps)
        if outcome > GAVE_UP:
            return outcome
        if (mode == RELEASE and outcome == NO_POINT) or (mode == HOLD and outcome == FOUND):
            held[feature] = mode == HOLD
        outcomes[at[POSITION]], at[PHASE] = outcome, IDLE
        at[POSITION] += 1
    return NO_POINT
