"""One row's scores under a set, and how far they are from its goal."""

from __future__ import annotations

import numpy as np

from suffice.arrays import Floats
from suffice.engines.network.kernel.forward import add, copy
from suffice.engines.neurons.kernel.state import (
    DOUBTFUL,
    FAILS,
    HOLDS,
    KNOWN,
    WORK,
    Net,
    Pass,
    Task,
)
from suffice.jit import stage, step

CALL = 24  # the work that a short loop costs, beside its multiplications


@stage
def weights_of(net: Net, layer: int, neuron: int) -> Floats:
    width = net.start[layer + 2] - net.start[layer + 1]
    first = net.offset[layer] + (neuron - net.start[layer]) * width
    return net.weight[first : first + width]


@stage
def fill_of(task: Task, row: int) -> Floats:
    return task.fill[row if len(task.fill) > 1 else 0]  # type: ignore[no-any-return]


@step
def activated(z: float, leak: float) -> float:
    return z if z > 0 else leak * z


@step
def prepare(net: Net, task: Task, p: Pass) -> None:
    """After the members have changed."""
    count = 0
    for i in range(net.start[1]):
        p.moved[count] = i
        count += p.member[i] != task.empty[i]
    p.moved[count] = -1


@step
def next_sums(net: Net, task: Task, fill: Floats, layer: int, p: Pass) -> int:
    """From those of a layer after the first. Returns the work."""
    sums, work = p.z[net.start[layer + 1] : net.start[layer + 2]], 0
    copy(sums, net.bias[net.start[layer + 1] : net.start[layer + 2]])
    for i in range(net.start[layer], net.start[layer + 1]):
        live = p.member[i] if task.stay else 1 - p.member[i]
        value = live * activated(p.z[i], net.leak[layer]) + (1 - live) * fill[i]
        if value != 0:
            add(sums, value, weights_of(net, layer, i))
            work += len(sums) + CALL
    return work


@step
def forward(net: Net, task: Task, row: int, p: Pass) -> None:
    """A neuron that is partly a member outputs a blend."""
    fill, sums = fill_of(task, row), p.z[net.start[1] : net.start[2]]
    copy(sums, task.base[row])
    count = 0
    while p.moved[count] >= 0:
        i = p.moved[count]
        change = (p.member[i] - task.empty[i]) * (fill[i] - task.top[row, i])
        if change != 0:
            add(sums, -change if task.stay else change, weights_of(net, 0, i))
        count += 1
    work = (count + 4) * (len(sums) + CALL)
    for layer in range(1, len(net.start) - 2):
        work += next_sums(net, task, fill, layer, p)
    task.at[WORK] += work + 4 * len(p.z)


@step
def literal(task: Task, row: int, k: int, p: Pass) -> float:
    return float(p.z[task.plus[row, k]] - p.z[task.minus[row, k]])


@step
def shortfall(task: Task, row: int, only: int, p: Pass) -> tuple[float, int]:
    """Negative if the goal is surely met; and the deciding literal, which may be the `only` one."""
    if only >= 0:
        return task.sure[row, only] - literal(task, row, only, p), only
    worst, which = -np.inf if task.all_literals else np.inf, 0
    for k in range(task.sure.shape[1]):
        own = task.sure[row, k] - literal(task, row, k, p)
        if own > worst if task.all_literals else own < worst:
            worst, which = own, k
    return worst, which


@step
def ruling(task: Task, row: int, only: int, p: Pass) -> int:
    if shortfall(task, row, only, p)[0] < 0:
        return HOLDS
    false = 0
    for k in range(task.sure.shape[1]):
        false += (only < 0 or k == only) and literal(task, row, k, p) < task.maybe[row, k]
    return (
        FAILS
        if false >= (1 if task.all_literals or only >= 0 else task.sure.shape[1])
        else DOUBTFUL
    )


@step
def promote(task: Task, place: int) -> None:
    """A row that has just failed a set is the likeliest to fail the next."""
    row, known = task.order[place], task.at[KNOWN]
    if place >= known:
        task.order[place], place = task.order[known], known
        task.at[KNOWN] += 1
    for i in range(place, 0, -1):
        task.order[i] = task.order[i - 1]
    task.order[0] = row
