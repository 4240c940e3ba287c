"""Branch and bound on one relaxation, by changing only the bounds of its variables."""

from __future__ import annotations

import numpy as np

from suffice.arrays import Floats
from suffice.engines.network.kernel.forward import copy, enter, finish
from suffice.engines.network.kernel.relaxation import certify, impose, input_of
from suffice.engines.network.kernel.simplex import CUT_OFF, OPTIMAL, UNFINISHED, WORK, solve
from suffice.engines.network.kernel.state import (
    ALONG,
    CANDIDATE,
    CHOICE,
    FIRST_CHOICE,
    NO_POINT,
    OPEN,
    PAUSED,
    PLAIN,
    Net,
    Pass,
    Program,
    Region,
    Sums,
    Walk,
)
from suffice.jit import package_kernel, step

# Entries of Walk.at. REJECTED: the caller has turned the last candidate down. STUCK: that candidate
# ends its branch, which the caller must settle or else leave undecided.
DEPTH, NODES, PIVOTS, REJECTED, STUCK = range(5)

_TOLERANCE = 1e-7
_PIVOTS_A_SLICE = 16
_MOST_PIVOTS_A_ROW = 30  # Beyond that, the simplex is going round in circles.


@step
def _confine_groups(box: Region) -> None:
    """A selected piece excludes the others, and nothing moves along an excluded one."""
    first = 0
    for a in range(len(box.lo)):
        first = a if box.kind[a] == FIRST_CHOICE else first
        if (box.kind[a] == FIRST_CHOICE or box.kind[a] == CHOICE) and box.lo[a] > 0:
            other = first
            while other < len(box.lo) and (other == first or box.kind[other] >= CHOICE):
                box.hi[other] = box.hi[other] if other == a or box.kind[other] == ALONG else 0.0
                other += 1
    for a in range(len(box.lo)):
        if box.kind[a] == ALONG and box.hi[a - 1] == 0:
            box.lo[a] = box.hi[a] = 0.0


@step
def _narrow(root: Region, box: Region, walk: Walk, depth: int) -> None:
    copy(box.lo, root.lo)
    copy(box.hi, root.hi)
    copy(box.low, root.low)
    copy(box.high, root.high)
    for d in range(depth):
        neuron = walk.subject[d] < len(box.low)
        at = walk.subject[d] - (0 if neuron else len(box.low))
        if walk.above[d]:
            (box.low if neuron else box.lo)[at] = walk.level[d] + (not neuron and box.whole[at])
        else:
            (box.high if neuron else box.hi)[at] = walk.level[d]
    _confine_groups(box)


@package_kernel
def narrow(root: Region, box: Region, walk: Walk, depth: int) -> None:
    """The region after the walk's first decisions."""
    _narrow(root, box, walk, depth)


@step
def _round(box: Region, lp: Program, point: Floats) -> None:
    """The nearest point of the region to the relaxation's solution."""
    best = 0
    for a in range(len(point)):
        value = lp.value[a] * lp.scale[a]
        point[a] = min(max(np.rint(value) if box.whole[a] else value, box.lo[a]), box.hi[a])
        if box.kind[a] == FIRST_CHOICE:
            best, other = -1, a
            while other < len(point) and (other == a or box.kind[other] >= CHOICE):
                open_ = box.kind[other] != ALONG and box.hi[other] > 0
                if open_ and (best < 0 or lp.value[other] > lp.value[best]):
                    best = other
                other += 1
        if box.kind[a] != PLAIN:
            point[a] = point[a] * (a - 1 == best) if box.kind[a] == ALONG else 1.0 * (a == best)


@step
def _decide(box: Region, lp: Program, walk: Walk, solved: bool) -> bool:
    """Choose the next decision: where the solution strays most from what the network can do."""
    depth, atoms, top = walk.at[DEPTH], len(box.lo), 0.0
    for u in range(len(lp.neuron)):
        j, under = lp.neuron[u], len(lp.nonbasic) + 2 * u + 1
        if box.low[j] < 0 < box.high[j]:
            z = input_of(lp, atoms, u)
            excess = lp.value[atoms + u] * lp.scale[atoms + u] - max(z, 0.0)
            score = (abs(lp.price[under]) * lp.scale[under] + 1e-6) * excess / lp.scale[under]
            if (excess > _TOLERANCE * lp.scale[under] and score > top) or not (solved or top):
                top = max(score, 1e-300)
                walk.subject[depth], walk.level[depth], walk.above[depth] = j, 0.0, z > 0
    by_neuron, continuous = top > 0, False
    for a in range(0 if by_neuron else atoms):
        continuous |= not box.whole[a] and box.lo[a] < box.hi[a]
        if box.whole[a] and box.lo[a] < box.hi[a]:
            value = min(max(lp.value[a] * lp.scale[a], box.lo[a]), box.hi[a])
            score = abs(value - np.rint(value)) + 1e-12
            if a + 1 < atoms and box.kind[a + 1] == ALONG:
                score += (1 - value) * abs(lp.value[a + 1])
            if score > top:
                level = min(np.floor(value), box.hi[a] - 1)
                top, walk.subject[depth], walk.level[depth] = score, len(box.low) + a, level
                walk.above[depth] = value > level + 0.5
    # In the rounding band, only a single point can be settled, by asking the original.
    return by_neuron or top > _TOLERANCE or (top > 0 and not continuous)


@package_kernel
def branch(
    net: Net,
    sums: Sums,
    root: Region,
    box: Region,
    lp: Program,
    walk: Walk,
    p: Pass,
    nodes: int,
    work: int,
) -> int:
    """NO_POINT when every branch has ended, or OPEN once more than `nodes` have been visited."""
    at, lp.at[WORK] = walk.at, 0
    while True:
        ended = bool(at[REJECTED] and at[STUCK])
        if not at[REJECTED]:
            if at[NODES] > nodes or at[DEPTH] == len(walk.subject):
                return OPEN
            if lp.at[WORK] >= work:
                return PAUSED
            _narrow(root, box, walk, at[DEPTH])
            impose(lp, box)
            outcome, cutoff = CUT_OFF, 1e-7 if len(sums.shift) == 1 else np.inf
            while outcome == CUT_OFF and not ended:
                outcome, cutoff = solve(lp, cutoff, _PIVOTS_A_SLICE), np.inf
                low = len(sums.shift) == 1 and outcome in (OPTIMAL, UNFINISHED)
                low = low and lp.value[len(lp.nonbasic) + 2 * len(lp.neuron)] < 0
                ended = not low and certify(net, sums, box, lp, p) > 0
            lp.at[WORK] += 4 * len(lp.value) + 256
            if (
                not ended
                and outcome == UNFINISHED
                and at[PIVOTS] < _MOST_PIVOTS_A_ROW * len(lp.basic)
            ):
                at[PIVOTS] += _PIVOTS_A_SLICE
                continue
            at[NODES], at[PIVOTS] = at[NODES] + 1, 0
            if not ended:
                _round(box, lp, walk.point)
                enter(net, walk.point, p.z)
                lp.at[WORK] += net.entry.size + net.weight.size
                at[STUCK] = not _decide(box, lp, walk, outcome == OPTIMAL)
                if at[STUCK] or finish(net, sums, p)[0] < 0:
                    return CANDIDATE
        at[REJECTED] = 0
        if not ended:
            walk.last[at[DEPTH]] = False
            at[DEPTH] += 1
            continue
        while at[DEPTH] and walk.last[at[DEPTH] - 1]:
            at[DEPTH] -= 1
        if at[DEPTH] == 0:
            return NO_POINT
        walk.last[at[DEPTH] - 1], walk.above[at[DEPTH] - 1] = True, not walk.above[at[DEPTH] - 1]
