"""Certain bounds over all the sets of a node: on each neuron, and a linear one on a literal.

Their own rounding is far inside the band that `Task.maybe` leaves.
"""

from __future__ import annotations

import numpy as np

from suffice.arrays import Floats
from suffice.engines.network.kernel.forward import add, copy, dot, fill
from suffice.engines.neurons.kernel.forward import CALL, activated, fill_of, weights_of
from suffice.engines.neurons.kernel.state import IN, OPEN, WORK, Bounds, Net, Pass, Task, Walk
from suffice.jit import step

_MOST_WORK_A_LAYER = 2**22


@step
def _insert(top: Floats, values: Floats) -> None:
    """Keep the greater of each pair in `top`, and pass the lesser on."""
    for j in range(len(top)):
        a, b = top[j], values[j]
        top[j], values[j] = a if a > b else b, b if a > b else a


@step
def _terms(target: Floats, weights: Floats, low: float, high: float) -> None:
    """Add the greatest term for each neuron, and after those the negated least."""
    above, below = target[: len(weights)], target[len(weights) : 2 * len(weights)]
    for j in range(len(weights)):
        a, b = weights[j] * low, weights[j] * high
        above[j] += a if a > b else b
        below[j] -= b if a > b else a


@step
def _bound_layer(
    net: Net, task: Task, walk: Walk, bounds: Bounds, row: int, slot: int, layer: int
) -> None:
    """The open neurons all start on their commoner side. Those that gain most then cross over."""
    low, high, fills = bounds.low[slot], bounds.high[slot], fill_of(task, row)
    first, width = net.start[layer + 1], net.start[layer + 2] - net.start[layer + 1]
    need, open_ = walk.need[layer], walk.open[layer]
    crossing = min(need, open_ - need)
    counted = (
        0 <= crossing < len(bounds.tops) - 2 and crossing * open_ * width <= _MOST_WORK_A_LAYER
    )
    starts_live = (crossing != need) == task.stay
    total, change = bounds.tops[0, : 2 * width], bounds.tops[1, : 2 * width]
    fill(total, 0.0)
    held = 0
    for i in range(net.start[layer], first):
        a, b = activated(low[i], net.leak[layer]), activated(high[i], net.leak[layer])
        own, weights = fills[i], weights_of(net, layer, i)
        if walk.state[i] == OPEN and counted:
            idle = a == b == own
            fill(change, 0.0)
            if not idle:
                # The gain is what the other side adds, less what this one did.
                _terms(change, weights, a if starts_live else own, b if starts_live else own)
                add(total, 1.0, change)
                for j in range(len(change)):
                    change[j] = -change[j]
                _terms(change, weights, own if starts_live else a, own if starts_live else b)
            for rank in range(held):
                _insert(bounds.tops[2 + rank, : 2 * width], change)
            if held < crossing:
                copy(bounds.tops[2 + held], change)
                held += 1
            task.at[WORK] += (held + 5) * (2 * width + CALL)
            if not idle:
                continue
        elif walk.state[i] == OPEN:
            a, b = min(a, own), max(b, own)
        elif (walk.state[i] == IN) != task.stay:
            a = b = own
        if a != 0 or b != 0:
            _terms(total, weights, a, b)
            task.at[WORK] += 2 * width + CALL
    for rank in range(held):
        add(total, 1.0, bounds.tops[2 + rank, : 2 * width])
    for j in range(width):
        above, below = net.bias[first + j] + total[j], net.bias[first + j] - total[width + j]
        low[first + j], high[first + j] = min(above, below), max(above, below)


@step
def bound_row(net: Net, task: Task, walk: Walk, bounds: Bounds, row: int) -> int:
    """Returns the slot that holds the bounds."""
    slot = row % len(bounds.row)
    if bounds.row[slot] != row:
        bounds.row[slot] = row
        copy(bounds.low[slot], task.top[row])
        copy(bounds.high[slot], task.top[row])
        for layer in range(len(net.start) - 3):
            _bound_layer(net, task, walk, bounds, row, slot, layer)
    return slot


@step
def forget_stale(net: Net, walk: Walk, bounds: Bounds) -> None:
    """A choice in the last hidden layer moves no neuron."""
    stale = False
    for i in range(net.start[len(net.start) - 3]):
        stale |= bounds.state[i] != walk.state[i]
        bounds.state[i] = walk.state[i]
    if stale:
        for slot in range(len(bounds.row)):
            bounds.row[slot] = -1


@step
def _greatest(
    carry: float, multiplier: float, low: float, high: float, leak: float, own: float
) -> tuple[float, float]:
    """Of `carry * output - multiplier * z`: for a neuron that is computed, and one replaced."""
    live = max(
        carry * activated(low, leak) - multiplier * low,
        carry * activated(high, leak) - multiplier * high,
    )
    replaced = carry * own - min(multiplier * low, multiplier * high)
    return max(live, 0.0) if low < 0 < high else live, replaced


@step
def cut(
    net: Net, task: Task, walk: Walk, bounds: Bounds, row: int, slot: int, k: int, p: Pass
) -> float:
    """The literal can be true only where `gain @ members` over the open neurons, plus this, is 0 or
    more. Each neuron's equation gets the multiplier that is tightest at the last pass."""
    layers, fills = len(net.start) - 2, fill_of(task, row)
    fill(p.carry[net.start[layers] :], 0.0)
    p.carry[task.plus[row, k]] += 1.0
    p.carry[task.minus[row, k]] -= 1.0
    constant = -task.maybe[row, k] + dot(
        p.carry[net.start[layers] : -1], net.bias[net.start[layers] :]
    )
    for layer in range(layers - 1, -1, -1):
        after, leak = p.carry[net.start[layer + 1] : net.start[layer + 2]], net.leak[layer]
        for i in range(net.start[layer], net.start[layer + 1]):
            low, high, own = bounds.low[slot, i], bounds.high[slot, i], fills[i]
            gone = walk.state[i] != OPEN and (walk.state[i] == IN) != task.stay
            p.carry[i] = p.gain[i] = 0.0
            if own == 0 and (gone or activated(low, leak) == 0 == activated(high, leak)):
                continue
            carry = dot(weights_of(net, layer, i), after)
            task.at[WORK] += len(after) + 3 * CALL
            live, replaced = _greatest(carry, 0.0, low, high, leak, own)
            if low < high and not gone:
                share = p.member[i] if task.stay else 1 - p.member[i]
                least = share * live + (1 - share) * replaced
                chord = (activated(high, leak) - activated(low, leak)) / (high - low)
                for option in range(1 if carry > 0 or not low < 0 < high else 2):
                    slope = chord if carry > 0 or not low < 0 < high else leak if option else 1.0
                    a, b = _greatest(carry, carry * slope, low, high, leak, own)
                    value = share * a + (1 - share) * b + carry * slope * p.z[i]
                    if value <= least:
                        least, live, replaced, p.carry[i] = value, a, b, carry * slope
                constant += p.carry[i] * net.bias[i]
            if walk.state[i] == OPEN:
                constant += replaced if task.stay else live
                p.gain[i] = live - replaced if task.stay else replaced - live
            else:
                constant += replaced if gone else live
    return float(constant)


@step
def best_of(walk: Walk, gain: Floats, scratch: Floats, slack: Floats) -> float:
    """The most that `gain @ members` can be. `slack` gets, for each open column, how much of that
    is lost if it takes its other side: positive for one that is in, and negative for one out."""
    total = 0.0
    for layer in range(len(walk.need)):
        count, need = 0, walk.need[layer]
        for c in range(walk.first[layer], walk.first[layer + 1]):
            if walk.state[walk.neuron[c]] == OPEN:
                scratch[count] = gain[c]
                count += 1
            elif walk.state[walk.neuron[c]] == IN:
                total += gain[c]
        least_in = most_out = 0.0
        if count and need >= 0:
            least_in, most_out = _around(scratch[:count], need)
        total += max(need, 0) * least_in
        for c in range(walk.first[layer], walk.first[layer + 1]):
            if walk.state[walk.neuron[c]] == OPEN:
                total += max(gain[c] - least_in, 0.0)
                slack[c] = gain[c] - (most_out if gain[c] >= least_in else least_in)
    return total


@step
def _around(values: Floats, count: int) -> tuple[float, float]:
    """The least of the `count` greatest, and the greatest of the rest. Neither part is empty."""
    left, right = 0, len(values) - 1
    while left < right:  # Hoare's selection
        pivot, i, j = values[count - 1], left, right
        while i <= j:
            while values[i] > pivot:
                i += 1
            while values[j] < pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        left, right = i if j < count - 1 else left, j if count - 1 < i else right
    rest = -np.inf
    for i in range(count, len(values)):
        rest = max(rest, values[i])
    return values[count - 1], rest
