"""The linear relaxation of a region, and what its multipliers prove."""

from __future__ import annotations

from suffice.arrays import Floats
from suffice.engines.network.kernel.bounds import lower_bound, seed_sum
from suffice.engines.network.kernel.forward import add, dot, fill, row_of
from suffice.engines.network.kernel.simplex import INFEASIBLE, WORK, reprice, solve
from suffice.engines.network.kernel.state import (
    CHOICE,
    FIRST_CHOICE,
    Net,
    Pass,
    Program,
    Region,
    Sums,
)
from suffice.jit import package_kernel, step

_PIVOTS_FOR_A_BOUND = 40
_WORTH_TIGHTENING = 0.05  # of a neuron's range


@step
def _set_row(
    lp: Program, row: int, source: Floats, lower: float, upper: float, scale: float
) -> None:
    """`source` is in scaled variables, with a constant last."""
    v, columns = len(lp.nonbasic) + row, len(lp.nonbasic)
    lp.basic[row], lp.scale[v] = v, scale
    fill(lp.table[row], 0.0)
    add(lp.table[row], 1 / scale, source[:columns])
    lp.norm[row] = 1 + dot(lp.table[row], lp.table[row])
    lp.value[v], lp.lower[v], lp.upper[v] = source[columns] / scale, lower / scale, upper / scale


@step
def _set_column(lp: Program, v: int, lower: float, upper: float) -> float:
    scale = lp.scale[v] = upper - lower if upper > lower else 1.0
    lp.nonbasic[v], lp.value[v], lp.lower[v], lp.upper[v] = v, 0.0, lower / scale, upper / scale
    return scale


@package_kernel
def build(
    net: Net,
    sums: Sums,
    box: Region,
    lp: Program,
    terms: Floats,
    noisy: bool,
    first: int,
    work: int,
) -> int:
    """Add the neurons from `first` on, and return the next to do.

    `terms` has room for each neuron's output, and one more, in the variables and a constant.
    """
    atoms, unstable, columns = len(box.lo), len(lp.neuron), len(lp.nonbasic)
    slack, layers, spare = atoms + unstable, len(net.start) - 1, terms[len(terms) - 1]
    for a in range(atoms):
        _set_column(lp, a, box.lo[a], box.hi[a])
    u = lp.at[WORK] = 0
    while u < unstable and lp.neuron[u] < first:
        u += 1
    for layer in range(layers):
        for j in range(max(first, net.start[layer]), net.start[layer + 1]):
            if lp.at[WORK] >= work:
                return j
            lp.at[WORK] += 8 * columns
            z, low, high = terms[j], box.low[j], box.high[j]
            if noisy:
                _set_column(lp, slack + 1 + j, -box.error[j], box.error[j])
            if high <= 0 and net.leak[j] == 0:
                continue
            fill(z, 0.0)
            z[columns] = net.bias[j]
            if noisy:
                z[slack + 1 + j] = lp.scale[slack + 1 + j]
            for a in range(0 if layer else atoms):
                z[a] = net.entry[j, a] * lp.scale[a]
            for i in range(net.start[layer - 1] if layer else 0, net.start[layer]):
                weight = row_of(net, net.weight, layer, j)[i - net.start[layer - 1]]
                if weight != 0 and (box.high[i] > 0 or net.leak[i] != 0):
                    add(z, weight, terms[i])
                    lp.at[WORK] += columns
            open_ = u < unstable and lp.neuron[u] == j
            if open_:
                lp.chord[u], scale = high / (high - low), _set_column(lp, atoms + u, 0.0, high)
                for side in range(2):  # y - z >= 0, and y - chord * z <= -chord * low
                    fill(spare, 0.0)
                    add(spare, -lp.chord[u] if side else -1.0, z)
                    spare[atoms + u] += scale
                    top = -low * (lp.chord[u] if side else 1.0)
                    _set_row(lp, 2 * u + side, spare, 0.0, top, top)
            if open_ or high <= -low:  # One that barely crosses 0 is left on its larger side.
                for c in range(columns + 1):
                    z[c] *= net.leak[j]
            if open_:
                z[atoms + u] += (1 - net.leak[j]) * lp.scale[atoms + u]
                u += 1
    row = 2 * unstable
    for k in range(len(sums.shift)):
        fill(spare, 0.0)
        spare[columns], reach = sums.shift[k], 0.0
        for i in range(sums.weight.shape[1]):
            add(spare, sums.weight[k, i], terms[net.start[layers - 1] + i])
        for c in range(columns):
            reach += abs(spare[c]) * max(-lp.lower[c], lp.upper[c]) if c != slack else 0.0
        reach = reach if reach > 0 else 1.0
        floor = min(spare[columns] - reach, 0.0) - reach
        _set_row(lp, row + k, spare, floor, sums.blur[k] + 1e-7 * reach, reach)
    # With several sums, each is raised by a common slack, which is made as large as can be.
    _set_column(lp, slack, 0.0, 1.0 if len(sums.shift) > 1 else 0.0)
    for k in range(len(sums.shift)):
        lp.table[row + k, slack] = 1.0
    row += len(sums.shift) - 1
    for a in range(atoms):
        if box.kind[a] == FIRST_CHOICE:
            row += 1
            fill(spare, 0.0)
            _set_row(lp, row, spare, 1.0, 1.0, 1.0)
        if box.kind[a] == FIRST_CHOICE or box.kind[a] == CHOICE:
            lp.table[row, a] = lp.scale[a]
    aim_at_sums(lp, box, sums)
    return len(box.low)


@step
def aim_at_sums(lp: Program, box: Region, sums: Sums) -> None:
    fill(lp.cost, 0.0)
    if len(sums.shift) > 1:
        lp.cost[len(box.lo) + len(lp.neuron)] = -1.0
    else:
        lp.cost[len(lp.nonbasic) + 2 * len(lp.neuron)] = 1.0
    reprice(lp)


@step
def impose(lp: Program, box: Region) -> None:
    """Give the variables the bounds of a region within the one that the program was built for."""
    for a in range(len(box.lo)):
        lp.lower[a], lp.upper[a] = box.lo[a] / lp.scale[a], box.hi[a] / lp.scale[a]
    for u in range(len(lp.neuron)):
        output, gap, j = len(box.lo) + u, len(lp.nonbasic) + 2 * u, lp.neuron[u]
        lp.upper[output] = max(box.high[j], 0.0) / lp.scale[output]
        lp.upper[gap] = max(-box.low[j], 0.0) / lp.scale[gap]


@step
def certify(net: Net, sums: Sums, box: Region, lp: Program, p: Pass) -> float:
    """A certain lower bound on what is seeded, wherever the sums are met, from the last prices."""
    first, total = len(lp.nonbasic), 0.0
    for u in range(len(lp.neuron)):
        gap, under = first + 2 * u, first + 2 * u + 1
        j, own = lp.neuron[u], lp.cost[gap] / lp.scale[gap] - lp.price[gap]
        p.dual[j], p.chosen[j] = lp.chord[u] * lp.price[under] - own, True
    for k in range(len(sums.shift)):
        v = first + 2 * len(lp.neuron) + k
        total += seed_sum(net, sums, k, max(0.0, lp.cost[v] / lp.scale[v] - lp.price[v]), p)
    lp.at[WORK] += net.entry.size + net.weight.size
    return total + lower_bound(net, box, p, len(net.start) - 2)


@step
def input_of(lp: Program, atoms: int, u: int) -> float:
    gap = len(lp.nonbasic) + 2 * u
    return float(lp.value[atoms + u] * lp.scale[atoms + u] - lp.value[gap] * lp.scale[gap])


@package_kernel
def tighten(
    net: Net, sums: Sums, box: Region, lp: Program, p: Pass, seen: Floats, first: int, work: int
) -> int:
    """Bound the unstable neurons where the sums are met. Returns the next, or -1 if nowhere.

    `seen` holds the least and the negated greatest value of each in any solution so far.
    """
    atoms, lp.at[WORK] = len(box.lo), 0
    for u in range(first, len(lp.neuron)):
        if lp.at[WORK] >= work:
            return u
        j, gap = lp.neuron[u], len(lp.nonbasic) + 2 * u
        for turn in range(2):
            upper = (box.high[j] < -box.low[j]) != (turn == 1)
            sign, room = -1.0 if upper else 1.0, box.high[j] - box.low[j]
            gain = seen[int(upper), u] - (-box.high[j] if upper else box.low[j])
            if not box.low[j] < 0 < box.high[j] or gain < _WORTH_TIGHTENING * room:
                continue
            fill(lp.cost, 0.0)
            lp.cost[atoms + u], lp.cost[gap] = (
                sign * lp.scale[atoms + u] / room,
                -sign * lp.scale[gap] / room,
            )
            reprice(lp)
            impose(lp, box)
            outcome = solve(lp, 1e-6, _PIVOTS_FOR_A_BOUND)
            p.seed[j] = sign / room
            bound = certify(net, sums, box, lp, p) * room
            bound -= 1e-15 * abs(bound)
            if upper:
                box.high[j] = min(box.high[j], -bound)
            else:
                box.low[j] = max(box.low[j], bound)
            if box.low[j] > box.high[j]:
                return -1
            for other in range(len(lp.neuron) if outcome < INFEASIBLE else 0):
                value = input_of(lp, atoms, other)
                seen[0, other], seen[1, other] = (
                    min(seen[0, other], value),
                    min(seen[1, other], -value),
                )
    return len(lp.neuron)
