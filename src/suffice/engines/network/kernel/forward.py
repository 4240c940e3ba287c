"""The value and gradient at a point, and a descent from it."""

from __future__ import annotations

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.engines.network.kernel.state import PLAIN, Net, Pass, Region, Sums
from suffice.jit import in_any_order, package_kernel, stage, step

_ROUNDS = 12
_HALVINGS = 5
_STALE_STEPS = 12


@in_any_order
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@in_any_order
def add(target: Floats, factor: float, source: Floats) -> None:
    for i in range(len(source)):
        target[i] += factor * source[i]


@step
def fill(target: Floats, value: float) -> None:
    for i in range(len(target)):
        target[i] = value


@step
def copy(target: Floats, source: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@stage
def row_of(net: Net, flat: Floats, layer: int, neuron: int) -> Floats:
    width = net.start[layer] - net.start[layer - 1]
    first = net.offset[layer] + (neuron - net.start[layer]) * width
    return flat[first : first + width]


@step
def enter(net: Net, point: Floats, z: Floats) -> None:
    for j in range(len(net.entry)):
        z[j] = net.bias[j] + dot(net.entry[j], point)


@step
def finish(net: Net, sums: Sums, p: Pass) -> tuple[float, int]:
    """From the first layer's `z`: the greatest of the sums, and which it is."""
    layers = len(net.start) - 1
    for layer in range(1, layers):
        below = p.h[net.start[layer - 1] : net.start[layer]]
        for j in range(net.start[layer - 1], net.start[layer]):
            p.h[j] = p.z[j] if p.z[j] > 0 else net.leak[j] * p.z[j]
        for j in range(net.start[layer], net.start[layer + 1]):
            p.z[j] = net.bias[j] + dot(row_of(net, net.weight, layer, j), below)
    worst, which = -np.inf, 0
    for k in range(len(sums.shift)):
        value = sums.shift[k] + dot(sums.weight[k], p.z[net.start[layers - 1] :])
        if value > worst:
            worst, which = value, k
    return worst, which


@step
def gradient(net: Net, weight: Floats, p: Pass) -> None:
    """Into `multiplier`: that of one sum by each neuron's input, at the point of the last pass."""
    layers = len(net.start) - 1
    copy(p.multiplier[net.start[layers - 1] :], weight)
    for layer in range(layers - 1, 0, -1):
        below = p.multiplier[net.start[layer - 1] : net.start[layer]]
        fill(below, 0.0)
        for j in range(net.start[layer], net.start[layer + 1]):
            if p.multiplier[j] != 0:
                add(below, p.multiplier[j], row_of(net, net.weight, layer, j))
        for j in range(net.start[layer - 1], net.start[layer]):
            p.multiplier[j] *= 1.0 if p.z[j] > 0 else net.leak[j]


@step
def slopes(net: Net, p: Pass) -> None:
    fill(p.slope, 0.0)
    for j in range(len(net.entry)):
        if p.multiplier[j] != 0:
            add(p.slope, p.multiplier[j], net.entry[j])


@step
def polish(
    net: Net, sums: Sums, box: Region, free: Bools, point: Floats, p: Pass, goal: float
) -> float:
    """Move the point downhill, until it is below `goal` or stuck. `z` must be the point's."""
    width = len(net.entry)
    value, which = finish(net, sums, p)
    for _ in range(_ROUNDS):
        if value < goal:
            break
        gradient(net, sums.weight[which], p)
        slopes(net, p)
        greatest, discrete = 0.0, False
        for a in range(len(point)):
            moves = free[a] and box.kind[a] == PLAIN and p.slope[a] != 0
            p.target[a] = (
                ((box.lo[a] if p.slope[a] > 0 else box.hi[a]) - point[a]) if moves else 0.0
            )
            greatest = max(greatest, -p.slope[a] * p.target[a])
            discrete |= box.whole[a] and p.target[a] != 0
        copy(p.base, p.z[:width])
        share, better = 1.0, False
        for halving in range(_HALVINGS if greatest > 0 else 0):
            # Whole atoms cannot go part of the way, so ever fewer of them go.
            for a in range(len(point)):
                gain = -p.slope[a] * p.target[a]
                stays = box.whole[a] and gain < greatest * halving / (_HALVINGS - 1)
                p.trial[a] = 0.0 if stays else p.target[a] * (1.0 if box.whole[a] else share)
            for j in range(width):
                p.step[j] = dot(net.entry[j], p.trial) if discrete or not halving else p.step[j] / 2
                p.z[j] = p.base[j] + p.step[j]
            lower, worst = finish(net, sums, p)
            if lower < value:
                better = value - lower > 1e-3 * abs(value)
                value, which = lower, worst
                add(point, 1.0, p.trial)
                copy(p.base, p.z[:width])
                break
            share /= 2
        if not better:
            copy(p.z, p.base)
            return finish(net, sums, p)[0]
    return value


@step
def refine(
    net: Net, sums: Sums, box: Region, free: Bools, point: Floats, p: Pass, aim: float
) -> float:
    """Go on where `polish` is stuck in a crease: Polyak's steps towards the value `aim`.

    Each step is bent so as not to undo the last. The point ends at the best that was seen.
    """
    width, (value, which) = len(net.entry), finish(net, sums, p)
    best, stale = value, 0
    copy(p.trial, point)
    copy(p.base, p.z[:width])
    fill(p.target, 0.0)
    while stale < _STALE_STEPS and best > aim / 2:
        gradient(net, sums.weight[which], p)
        slopes(net, p)
        for a in range(len(point)):
            inside = p.trial[a] > box.lo[a] if p.slope[a] > 0 else p.trial[a] < box.hi[a]
            moves = inside and free[a] and box.kind[a] == PLAIN and not box.whole[a]
            p.slope[a] *= (box.hi[a] - box.lo[a]) * moves
        back = -dot(p.slope, p.target)
        bend = 1.5 * back / dot(p.target, p.target) if back > 0 else 0.0
        for a in range(len(point)):
            p.target[a] = p.slope[a] + bend * p.target[a]
        norm = dot(p.target, p.target)
        if not norm > 0:
            break
        for a in range(len(point)):
            move = (value - aim) / norm * p.target[a] * (box.hi[a] - box.lo[a])
            p.trial[a] = min(max(p.trial[a] - move, box.lo[a]), box.hi[a]) if move else p.trial[a]
        enter(net, p.trial, p.z)
        value, which = finish(net, sums, p)
        stale = 0 if value < best - (best - aim) / 20 else stale + 1
        if value < best:
            best = value
            copy(point, p.trial)
            copy(p.base, p.z[:width])
    copy(p.z, p.base)
    return finish(net, sums, p)[0]


@package_kernel
def attack(
    net: Net, sums: Sums, box: Region, free: Bools, point: Floats, p: Pass, goal: float
) -> float:
    """Also leaves the gradient at the point in `multiplier` and `slope`."""
    enter(net, point, p.z)
    value = polish(net, sums, box, free, point, p, goal)
    gradient(net, sums.weight[finish(net, sums, p)[1]], p)
    slopes(net, p)
    return value
