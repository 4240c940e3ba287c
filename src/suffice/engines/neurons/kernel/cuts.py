"""Bound a node by a linear program over its members, with cuts that are added as they are needed.

The program only suggests multipliers and where to look. What they prove is worked out again.
Its columns are the walk's, and then a margin by which every cut holds, to be made large.
"""

from __future__ import annotations

import numpy as np

from suffice.engines.network.kernel.forward import add, dot, fill
from suffice.engines.network.kernel.simplex import reprice, solve
from suffice.engines.network.kernel.state import Program
from suffice.engines.neurons.kernel.bounds import best_of, bound_row, cut, forget_stale
from suffice.engines.neurons.kernel.forward import forward, prepare, promote, shortfall
from suffice.engines.neurons.kernel.state import (
    IN,
    KNOWN,
    OPEN,
    OUT,
    WORK,
    Bounds,
    Cuts,
    Net,
    Pass,
    Task,
    Walk,
)
from suffice.jit import stage, step

# Entries of Walk.at. The walk holds ROW to its LITERAL, or to all that it needs if that is -1.
DEPTH, NODES, OPTION, ROW, LITERAL, FOUND, COLD = range(7)

ROUNDING = 2.0**-36  # of a sum of cuts whose multipliers add up to 1
_ROUNDS = 12
_CUTS_A_ROUND, _MISSES_A_ROUND = 4, 5
_PIVOTS = 60
_VIOLATION = 1e-5
_MOST_WORK = 30_000_000  # of one node


@step
def _write_row(lp: Program, cuts: Cuts, slot: int, place: int) -> None:
    """The cut less the margin, in terms of the variables that are not basic."""
    count, own, gain = len(lp.nonbasic) - 1, lp.table[place], cuts.gain[slot]
    for j in range(count + 1):
        v = lp.nonbasic[j]
        own[j] = gain[v] if v < count else -1.0 if v == count else 0.0
    for i in range(len(lp.basic)):
        v = lp.basic[i]
        if v <= count:
            add(own, gain[v] if v < count else -1.0, lp.table[i])
    lp.norm[place] = 1 + dot(own, own)
    lp.value[count + 1 + slot] = cuts.constant[slot] + dot(gain, lp.value) - lp.value[count]


@stage
def _restart(walk: Walk, lp: Program, cuts: Cuts) -> None:
    """From a fresh basis, without the cuts that held only further down."""
    count, slots = len(walk.neuron), len(cuts.depth)
    for v in range(count + 1):
        lp.nonbasic[v], lp.value[v] = v, 0.0
    for i in range(len(lp.basic)):
        lp.basic[i], lp.value[count + 1 + i] = count + 1 + i, 0.0
        fill(lp.table[i], 0.0)
    for layer in range(len(walk.need)):
        fill(lp.table[slots + layer, walk.first[layer] : walk.first[layer + 1]], 1.0)
        lp.norm[slots + layer] = 1.0 + walk.first[layer + 1] - walk.first[layer]
    for slot in range(slots):
        if 0 <= cuts.depth[slot] < walk.at[DEPTH] and cuts.used[slot] > walk.at[NODES] - 8:
            _write_row(lp, cuts, slot, slot)
        else:
            cuts.depth[slot] = -1
    reprice(lp)


@stage
def _store(walk: Walk, lp: Program, cuts: Cuts, constant: float) -> bool:
    """The cut in `sum`, if the program's solution breaks it. It replaces the idlest one."""
    count, size = len(walk.neuron), abs(constant)
    for c in range(count):
        size += abs(cuts.sum[c])
    if not constant + dot(cuts.sum, lp.value) < -_VIOLATION * size:
        return False
    place, slot, oldest = -1, -1, 2 * walk.at[NODES] + 2
    for i in range(len(lp.basic)):
        own = lp.basic[i] - count - 1
        if 0 <= own < len(cuts.depth):
            age = -1 if cuts.depth[own] < 0 else 2 * cuts.used[own] + (lp.value[lp.basic[i]] < 0)
            if age < oldest:
                place, slot, oldest = i, own, age
    if place < 0:
        return False
    for c in range(count):
        cuts.gain[slot, c] = cuts.sum[c] / size
    cuts.constant[slot] = constant / size
    cuts.depth[slot], cuts.used[slot] = walk.at[DEPTH], walk.at[NODES]
    _write_row(lp, cuts, slot, place)
    return True


@stage
def _row_cut(
    net: Net, task: Task, walk: Walk, bounds: Bounds, cuts: Cuts, p: Pass, row: int, only: int
) -> float:
    """Into `sum`. Where any literal will do, it is the most of those that can still be true."""
    slot = bound_row(net, task, walk, bounds, row)
    forward(net, task, row, p)
    single = task.all_literals or only >= 0
    first = shortfall(task, row, only, p)[1] if single else 0
    constant = -np.inf
    for k in range(first, first + 1 if single else task.sure.shape[1]):
        own = cut(net, task, walk, bounds, row, slot, k, p)
        for c in range(len(walk.neuron)):
            cuts.pull[c] = p.gain[walk.neuron[c]]
        if single or own + best_of(walk, cuts.pull, cuts.best, p.gain) >= 0:
            scale = 1 / abs(own) if 1e-100 < abs(own) < 1e100 else 1.0
            for c in range(len(walk.neuron)):
                gain = scale * cuts.pull[c]
                cuts.sum[c] = gain if constant == -np.inf else max(gain, cuts.sum[c])
            constant = max(constant, scale * own)
    if constant == -np.inf:
        fill(cuts.sum, 0.0)
        return -1.0
    return constant


@stage
def _separate(
    net: Net, task: Task, walk: Walk, bounds: Bounds, cuts: Cuts, lp: Program, p: Pass
) -> int:
    """Add cuts from the rows that the program's solution serves worst, and count them."""
    for c in range(len(walk.neuron)):
        share = lp.value[c]
        p.member[walk.neuron[c]] = 0.0 if share < 1e-9 else 1.0 if share > 1 - 1e-9 else share
    prepare(net, task, p)
    rows = min(task.at[KNOWN], len(cuts.shortfall)) if task.all_rows else 1
    for place in range(rows):
        row = task.order[place] if task.all_rows else walk.at[ROW]
        forward(net, task, row, p)
        only = walk.at[LITERAL] if row == walk.at[ROW] else -1
        cuts.shortfall[place] = shortfall(task, row, only, p)[0]
    added = missed = 0
    while added < _CUTS_A_ROUND and missed < _MISSES_A_ROUND:
        worst = 0
        for place in range(rows):
            worst = place if cuts.shortfall[place] > cuts.shortfall[worst] else worst
        if not cuts.shortfall[worst] > 0:
            break
        cuts.shortfall[worst] = 0.0
        row = task.order[worst] if task.all_rows else walk.at[ROW]
        only = walk.at[LITERAL] if row == walk.at[ROW] else -1
        if _store(walk, lp, cuts, _row_cut(net, task, walk, bounds, cuts, p, row, only)):
            added += 1
            if task.all_rows and 2 * worst > len(cuts.shortfall):  # It might drop out of sight.
                promote(task, worst)
                break
        else:
            missed += 1
    return added


@stage
def _certify(walk: Walk, lp: Program, cuts: Cuts, p: Pass) -> float:
    """No set of the node is left if this is negative. Leaves each column's slack in `p.gain`."""
    count, total, constant = len(walk.neuron), 0.0, 0.0
    fill(cuts.sum, 0.0)
    fill(cuts.pull, 0.0)
    for slot in range(len(cuts.depth)):
        price = lp.price[count + 1 + slot]
        if cuts.depth[slot] >= 0 and 0 < price < 1e100:
            cuts.used[slot] = walk.at[NODES]
            total, constant = total + price, constant + price * cuts.constant[slot]
            for c in range(count):
                cuts.sum[c] += price * cuts.gain[slot, c]
                cuts.pull[c] += price * abs(cuts.gain[slot, c])
    return constant + best_of(walk, cuts.sum, cuts.best, p.gain) + ROUNDING * total


@stage
def bound_node(
    net: Net, task: Task, walk: Walk, bounds: Bounds, cuts: Cuts, lp: Program, p: Pass
) -> float:
    """As `_certify`, after the last round."""
    count, slots, until = len(walk.neuron), len(cuts.depth), task.at[WORK] + _MOST_WORK
    forget_stale(net, walk, bounds)
    if walk.at[COLD]:
        _restart(walk, lp, cuts)
        walk.at[COLD] = 0
    for layer in range(len(walk.need)):
        inside = 0
        for c in range(walk.first[layer], walk.first[layer + 1]):
            state = walk.state[walk.neuron[c]]
            lp.lower[c], lp.upper[c] = 1.0 * (state == IN), 1.0 * (state != OUT)
            inside += state == IN
        need, v = walk.need[layer], count + 1 + slots + layer
        lp.lower[v] = inside + need if need >= 0 else 0
        lp.upper[v] = inside + need if need >= 0 else count
    room = 0.0
    for turn in range(_ROUNDS + 1):
        lp.at[0] = lp.table.size
        solve(lp, 1e-7, _PIVOTS)
        task.at[WORK] += lp.at[0] // 2 + 60 * count
        room = _certify(walk, lp, cuts, p)
        if room < 0 or turn == _ROUNDS or task.at[WORK] > until:
            break
        if not _separate(net, task, walk, bounds, cuts, lp, p):
            room = _certify(walk, lp, cuts, p)
            break
    return room


@stage
def branching_column(walk: Walk, lp: Program, cuts: Cuts) -> int:
    chosen, top = -1, -1.0
    for c in range(len(walk.neuron)):
        if walk.state[walk.neuron[c]] == OPEN:
            share = min(max(lp.value[c], 0.0), 1.0)
            score = (share * (1 - share) + 0.02 * share) * (cuts.pull[c] + 1e-6)
            if chosen < 0 or score > top:
                chosen, top = c, score
    return chosen
