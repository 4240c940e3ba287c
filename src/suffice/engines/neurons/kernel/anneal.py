"""Guess a set of one size by swapping members, with a growing weight on the rows that it fails."""

from __future__ import annotations

import math

import numpy as np

from suffice.arrays import Floats, Ints, Words
from suffice.engines.neurons.kernel import neuron_kernel
from suffice.engines.neurons.kernel.forward import forward, prepare, promote, shortfall
from suffice.engines.neurons.kernel.state import KNOWN, PASSES, WORK, Net, Pass, Task
from suffice.jit import step

_HEAT = 0.06  # A swap that is this share worse is taken about one time in three.
_SWAPS_A_WEIGHING = 200
_GROWTH = 1.15


@step
def _random(seed: Words) -> float:
    """From (0, 1], by a linear congruence."""
    seed[0] = seed[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(((seed[0] >> np.uint64(11)) + np.uint64(1)) * 2.0**-53)


@step
def _loss(net: Net, task: Task, p: Pass, weight: Floats, growth: float, limit: float) -> float:
    """0 only if the set surely has the property. It stops early above `limit`."""
    prepare(net, task, p)
    task.at[PASSES] += 1
    total = 0.0 if task.all_rows else np.inf
    for place in range(len(task.order)):
        if place >= task.at[KNOWN] and total > 0:
            break
        row = task.order[place]
        forward(net, task, row, p)
        short = shortfall(task, row, -1, p)[0]
        loss = 0.0 if short < 0 else weight[row] * math.sqrt(short + 1e-300)
        if not task.all_rows:
            total = min(total, loss)
            if total == 0:
                break
        elif loss != 0:
            total, weight[row] = total + loss, weight[row] * growth
            if place >= task.at[KNOWN] or total > limit:
                promote(task, place)
                break
    return total


@neuron_kernel
def anneal(
    net: Net, task: Task, p: Pass, neurons: Ints, size: int, weight: Floats, seed: Words, work: int
) -> bool:
    """True once the first `size` of `neurons`, which it shuffles, have the property."""
    for at in range(len(neurons)):
        p.member[neurons[at]] = at < size
    task.at[WORK] = swaps = 0
    loss = 1.0
    while loss > 0 and (task.at[WORK] < work or swaps < 2):
        weighing = swaps % _SWAPS_A_WEIGHING == 0
        a = min(int(_random(seed) * size), size - 1)
        b = (
            a
            if weighing
            else size + min(int(_random(seed) * (len(neurons) - size)), len(neurons) - size - 1)
        )
        p.member[neurons[a]], p.member[neurons[b]] = 0.0, 1.0
        limit = np.inf if weighing else loss * (1 - _HEAT * math.log(_random(seed)))
        new = _loss(net, task, p, weight, _GROWTH if weighing else 1.0, limit)
        if new <= limit:
            loss = new * _GROWTH if weighing else new
            neurons[a], neurons[b] = neurons[b], neurons[a]
        else:
            p.member[neurons[b]], p.member[neurons[a]] = 0.0, 1.0
        swaps += 1
    return loss == 0
