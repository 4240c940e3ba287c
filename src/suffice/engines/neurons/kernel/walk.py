"""Branch and bound over every set that has so many members in each layer."""

from __future__ import annotations

from suffice.engines.network.kernel.state import Program
from suffice.engines.neurons.kernel import neuron_kernel
from suffice.engines.neurons.kernel.cuts import (
    COLD,
    DEPTH,
    FOUND,
    LITERAL,
    NODES,
    OPTION,
    ROW,
    bound_node,
    branching_column,
)
from suffice.engines.neurons.kernel.forward import forward, prepare, promote, ruling
from suffice.engines.neurons.kernel.state import (
    FAILS,
    HOLDS,
    IN,
    OPEN,
    OUT,
    PASSES,
    WORK,
    Bounds,
    Cuts,
    Net,
    Pass,
    Task,
    Walk,
)
from suffice.jit import stage, step

_FEW_SETS = 24  # Trying these costs less than a bound.


@step
def _choose(walk: Walk, column: int, side: int, last: bool) -> None:
    depth, layer = walk.at[DEPTH], walk.layer[column]
    walk.trail[depth], walk.last[depth], walk.at[DEPTH] = column, last, depth + 1
    walk.state[walk.neuron[column]] = side
    walk.open[layer] -= 1
    walk.need[layer] -= side == IN


@stage
def _backtrack(walk: Walk) -> bool:
    """To the next side that is left, if there is one."""
    walk.at[COLD] = 1
    while walk.at[DEPTH]:
        walk.at[DEPTH] -= 1
        column = walk.trail[walk.at[DEPTH]]
        side, walk.state[walk.neuron[column]] = walk.state[walk.neuron[column]], OPEN
        walk.open[walk.layer[column]] += 1
        walk.need[walk.layer[column]] += side == IN
        if not walk.last[walk.at[DEPTH]]:
            _choose(walk, column, OUT if side == IN else IN, True)
            return True
    return False


@stage
def _settle(walk: Walk) -> float:
    """Make the choices that the quotas force. Returns the number of sets left, if they are few."""
    sets = 1.0
    for layer in range(len(walk.need)):
        need, open_ = walk.need[layer], walk.open[layer]
        if need < -len(walk.neuron) - 1:
            sets *= 2.0 ** min(open_, 30)
        elif not 0 <= need <= open_:
            return 0.0
        elif open_ and (need == 0 or need == open_):
            for c in range(walk.first[layer], walk.first[layer + 1]):
                if walk.state[walk.neuron[c]] == OPEN:
                    _choose(walk, c, IN if need else OUT, True)
        else:
            for i in range(min(need, open_ - need, 8)):
                sets *= (open_ - i) / (i + 1)
    whole = True
    for c in walk.avoided:
        if c < 0 and whole:
            return 0.0
        whole = c < 0 or (whole and walk.state[walk.neuron[c]] == IN)
    return sets


@stage
def _try_set(net: Net, task: Task, walk: Walk, p: Pass) -> None:
    for neuron in walk.neuron:
        p.member[neuron] = walk.state[neuron]
    prepare(net, task, p)
    task.at[PASSES] += 1
    worst = HOLDS
    for place in range(len(task.order) if task.all_rows else 1):
        row = task.order[place] if task.all_rows else walk.at[ROW]
        forward(net, task, row, p)
        worst = min(worst, ruling(task, row, walk.at[LITERAL] if row == walk.at[ROW] else -1, p))
        if worst == FAILS:
            if task.all_rows:
                promote(task, place)
            return
    for c in range(len(walk.neuron)):
        walk.found[walk.at[FOUND], c] = walk.state[walk.neuron[c]] == IN
    walk.certain[walk.at[FOUND]] = worst == HOLDS
    walk.at[FOUND] += 1


@neuron_kernel
def walk_sets(
    net: Net,
    task: Task,
    walk: Walk,
    bounds: Bounds,
    cuts: Cuts,
    lp: Program,
    p: Pass,
    most: int,
    work: int,
) -> bool:
    """Until `most` sets are found or the work is done; true once there are no others.

    Where one row or one literal is enough, each is an *option* with a walk of its own.
    """
    at, literals = walk.at, 1 if task.all_literals else task.sure.shape[1]
    at[FOUND] = task.at[WORK] = 0
    while at[OPTION] < literals * (1 if task.all_rows else len(task.order)):
        if at[FOUND] == most or task.at[WORK] >= work:
            return False
        at[LITERAL] = -1 if task.all_literals else at[OPTION] % literals
        at[ROW] = at[ROW] if task.all_rows else at[OPTION] // literals
        task.at[WORK] += 4 * len(walk.neuron) + len(walk.avoided) + 100
        sets = _settle(walk)
        if sets > _FEW_SETS:
            at[NODES] += 1
            room, depth = bound_node(net, task, walk, bounds, cuts, lp, p), at[DEPTH]
            if not room < 0:
                for c in range(len(walk.neuron)):
                    if walk.state[walk.neuron[c]] == OPEN and abs(p.gain[c]) > room:
                        _choose(walk, c, IN if p.gain[c] > 0 else OUT, True)
                if at[DEPTH] == depth:
                    _choose(walk, branching_column(walk, lp, cuts), IN, False)
                continue
        elif at[DEPTH] < len(walk.neuron) and sets > 0:
            column = 0
            while walk.state[walk.neuron[column]] != OPEN:
                column += 1
            _choose(walk, column, IN, False)
            continue
        elif sets > 0:
            _try_set(net, task, walk, p)
        at[OPTION] += not _backtrack(walk)
        for slot in range(len(cuts.depth)):
            if cuts.depth[slot] >= at[DEPTH]:
                cuts.depth[slot] = -1
    return True
