"""Certain bounds on neurons and sums."""

from __future__ import annotations

import numpy as np

from suffice.engines.network.kernel.forward import add, fill, row_of
from suffice.engines.network.kernel.state import ALONG, CHOICE, PLAIN, Net, Pass, Region, Sums
from suffice.jit import package_kernel, step

_ROUNDOFF = 2.0**-52


@step
def _least_of_atoms(box: Region, p: Pass) -> tuple[float, float]:
    """The least of `slope @ atoms`, and the size of its terms."""
    total = size = group = piece = 0.0
    for a in range(len(box.lo)):
        own = min(p.slope[a] * box.lo[a], p.slope[a] * box.hi[a])
        size += abs(p.slope[a]) * max(-box.lo[a], box.hi[a])
        if box.kind[a] == PLAIN:
            total += own
            continue
        if box.kind[a] == ALONG:
            piece += own
        else:
            group = group if box.kind[a] == CHOICE else np.inf
            piece = p.slope[a] if box.hi[a] > 0 else np.inf
        following = box.kind[a + 1] if a + 1 < len(box.lo) else PLAIN
        if following != ALONG:
            group = min(group, piece)
            total += 0.0 if following == CHOICE else group
    return total, size


@step
def lower_bound(net: Net, box: Region, p: Pass, top: int) -> float:
    """The least that `seed @ z` can be in the region, for seeds in layers up to `top`.

    Each neuron's equation is added with a multiplier, which leaves a sum of separate terms: one
    for each neuron and one for the atoms. Clears `seed` and `chosen`.
    """
    total = size = 0.0
    fill(p.carry[: net.start[top + 1]], 0.0)
    fill(p.slope, 0.0)
    for layer in range(top, -1, -1):
        for j in range(net.start[layer], net.start[layer + 1]):
            carry, seed, leak, low, high = (
                p.carry[j],
                p.seed[j],
                net.leak[j],
                box.low[j],
                box.high[j],
            )
            if carry == 0 and seed == 0 and not p.chosen[j]:
                continue
            if p.chosen[j]:
                multiplier = leak * carry + p.dual[j]
            else:
                on = 1.0 if low >= 0 else 0.0 if high <= 0 else high / (high - low)
                if carry * (1 - leak) > 0:  # It is held up from below, by the nearer side.
                    on = 1.0 if on > 0.5 else 0.0
                multiplier = seed + carry * (leak + (1 - leak) * on)
            p.seed[j], p.chosen[j] = 0.0, False
            above, below = carry + seed - multiplier, leak * carry + seed - multiplier
            own = min(low * (above if low > 0 else below), high * (above if high > 0 else below))
            own = min(own, 0.0) if low < 0 < high else own
            total += own + multiplier * net.bias[j] - abs(multiplier) * box.error[j]
            weights = abs(carry) * (1 + abs(leak)) + abs(seed) + abs(multiplier)
            size += weights * max(-low, high) + abs(multiplier) * (abs(net.bias[j]) + box.error[j])
            if multiplier != 0 and layer:
                below_layer = p.carry[net.start[layer - 1] : net.start[layer]]
                add(below_layer, multiplier, row_of(net, net.weight, layer, j))
            elif multiplier != 0:
                add(p.slope, multiplier, net.entry[j])
    least, atoms_size = _least_of_atoms(box, p)
    if least == np.inf and atoms_size < np.inf:  # A group has no piece left; nothing overflowed.
        return np.inf
    return total + least - (3 * len(p.z) + len(p.slope) + 16) * _ROUNDOFF * (size + atoms_size)


@step
def seed_sum(net: Net, sums: Sums, k: int, factor: float, p: Pass) -> float:
    """Add `factor` times one sum to the objective, and return its constant less its blur."""
    add(p.seed[net.start[len(net.start) - 2] :], factor, sums.weight[k])
    constant = factor * (sums.shift[k] - sums.blur[k])
    return float(constant - 8 * len(sums.shift) * _ROUNDOFF * abs(constant))


@step
def _interval(net: Net, box: Region, layer: int, j: int) -> tuple[float, float]:
    """From the bounds of the layer before. Also sets the neuron's error."""
    weights, sizes, first = (
        row_of(net, net.weight, layer, j),
        row_of(net, net.size, layer, j),
        net.start[layer - 1],
    )
    low = high = net.bias[j]
    size = 0.0
    for i in range(len(weights)):
        if sizes[i] != 0:
            a, b, leak = box.low[first + i], box.high[first + i], net.leak[first + i]
            at_a, at_b = a if a > 0 else leak * a, b if b > 0 else leak * b
            middle = 0.0 if a < 0 < b else at_a
            least, most = min(at_a, at_b, middle), max(at_a, at_b, middle)
            low += min(weights[i] * least, weights[i] * most)
            high += max(weights[i] * least, weights[i] * most)
            size += sizes[i] * max(-least, most)
    box.error[j] = net.least_error[j] + net.relative[j] * size
    return low - box.error[j], high + box.error[j]


@package_kernel
def bound_neurons(net: Net, box: Region, p: Pass, first: int, work: int) -> tuple[int, int]:
    """Tighten the neurons from `first` on. Returns the next to do, or -1 if none can be met."""
    layers, done = len(net.start) - 1, 0
    for layer in range(layers):
        for j in range(max(first, net.start[layer]), net.start[layer + 1]):
            if done >= work:
                return j, done
            if layer:
                low, high = _interval(net, box, layer, j)
            else:
                box.error[j], reach = net.least_error[j], 0.0
                for a in range(len(box.lo)):
                    reach += abs(net.entry[j, a]) * max(-box.lo[a], box.hi[a])
                reach = 2 * (reach + box.error[j])
                low, high = net.bias[j] - reach, net.bias[j] + reach
            box.low[j], box.high[j] = max(box.low[j], low), min(box.high[j], high)
            done += net.start[layer] + len(box.lo)
            for upper in range(2):
                if layer == 0 or (box.low[j] < 0 < box.high[j] and net.leak[j] != 1):
                    p.seed[j] = -1.0 if upper else 1.0
                    bound = lower_bound(net, box, p, layer)
                    if upper:
                        box.high[j] = min(box.high[j], -bound)
                    else:
                        box.low[j] = max(box.low[j], bound)
                    done += net.offset[layer] + (net.entry.size if layer else 8 * len(box.lo))
            if box.low[j] > box.high[j]:
                return -1, done
    return len(box.low), done


@package_kernel
def bound_sums(net: Net, sums: Sums, box: Region, p: Pass, bounds: np.ndarray) -> None:
    """Each sum less its blur is at least this."""
    for k in range(len(sums.shift)):
        constant = seed_sum(net, sums, k, 1.0, p)
        bounds[k] = constant + lower_bound(net, box, p, len(net.start) - 2)
