"""A dual simplex on a dense tableau. Every variable is bounded, so any basis can start it."""

from __future__ import annotations

import numpy as np

from suffice.arrays import Floats
from suffice.engines.network.kernel.forward import add, dot
from suffice.engines.network.kernel.state import Program
from suffice.jit import in_any_order, step

OPTIMAL, INFEASIBLE, CUT_OFF, UNFINISHED = range(4)
WORK = 0  # in Program.at

_TOLERANCE = 1e-9
_NOISE = 1e-9  # on the costs, so that no two steps tie
_FAR_ALONG_THE_RAY = 1e7
_MOST_WORK = 12_000_000  # of one call, so that a large tableau is no threat to a time limit


@in_any_order
def _eliminate(row: Floats, factor: float, pivot_row: Floats) -> float:
    norm = 1.0
    for j in range(len(row)):
        row[j] += factor * pivot_row[j]
        norm += row[j] * row[j]
    return norm


@step
def reprice(lp: Program) -> None:
    """After the costs have changed."""
    for j in range(len(lp.nonbasic)):
        noise = _NOISE * (1 + lp.nonbasic[j] * 0.6180339887 % 1)
        lp.reduced[j] = lp.cost[lp.nonbasic[j]] + noise
    for i in range(len(lp.basic)):
        if lp.cost[lp.basic[i]] != 0:
            add(lp.reduced, lp.cost[lp.basic[i]], lp.table[i])


@step
def _settle(lp: Program) -> None:
    """Put each nonbasic variable at the bound that its reduced cost asks for."""
    count = 0
    for j in range(len(lp.nonbasic)):
        v = lp.nonbasic[j]
        wanted = lp.lower[v] if lp.reduced[j] >= 0 else lp.upper[v]
        if wanted != lp.value[v]:
            lp.picked[count], lp.reach[count], lp.value[v] = j, wanted - lp.value[v], wanted
            count += 1
    for i in range(len(lp.basic) if count else 0):
        row, change = lp.table[i], 0.0
        for k in range(count):
            change += row[np.uint64(lp.picked[k])] * lp.reach[k]
        lp.value[lp.basic[i]] += change


@step
def _entering(lp: Program, row: int, sign: float, gap: float) -> int:
    """The column at which, flipping the cheaper ones first, the row's gap closes; or -1."""
    count = 0
    for j in range(len(lp.nonbasic)):
        v, rate = lp.nonbasic[j], sign * lp.table[row, j]
        rate = rate if lp.reduced[j] >= 0 else -rate
        if rate > _TOLERANCE and lp.upper[v] > lp.lower[v]:
            lp.picked[count], lp.ratio[count] = j, abs(lp.reduced[j]) / rate
            lp.reach[count] = rate * (lp.upper[v] - lp.lower[v])
            count += 1
    while count:  # A weighted quickselect.
        middle, below, below_count = count >> 1, 0.0, 0
        ratio, column, equal = lp.ratio[middle], lp.picked[middle], 0.0
        for k in range(count):
            below += lp.reach[k] if lp.ratio[k] < ratio else 0.0
            equal += lp.reach[k] if lp.ratio[k] == ratio else 0.0
        lower_half = below >= gap
        if not lower_half:
            gap -= below + equal
            if gap <= _TOLERANCE:
                return int(column)
        for k in range(count):
            keep = lp.ratio[k] < ratio if lower_half else lp.ratio[k] > ratio
            lp.picked[below_count], lp.ratio[below_count] = lp.picked[k], lp.ratio[k]
            lp.reach[below_count] = lp.reach[k]
            below_count += keep
        count = below_count
    return -1


@step
def _pivot(lp: Program, row: int, column: int, bound: float) -> None:
    leaving, entering, own = lp.basic[row], lp.nonbasic[column], lp.table[row]
    rate = own[column]
    move = (bound - lp.value[leaving]) / rate
    for j in range(len(own)):
        own[j] *= -1 / rate
    own[column] = 1 / rate
    lp.norm[row] = 1 + dot(own, own)
    for i in range(len(lp.basic)):
        factor = lp.table[i, column]
        if i != row and factor != 0:
            lp.value[lp.basic[i]] += factor * move
            lp.table[i, column] = 0.0
            lp.norm[i] = _eliminate(lp.table[i], factor, own)
    factor, lp.reduced[column] = lp.reduced[column], 0.0
    add(lp.reduced, factor, own)
    lp.value[leaving], lp.value[entering] = bound, lp.value[entering] + move
    lp.basic[row], lp.nonbasic[column] = entering, leaving


@step
def solve(lp: Program, cutoff: float, pivots: int) -> int:
    """At most so many pivots. Whatever it returns, `price` holds usable multipliers."""
    outcome, ray, sign = UNFINISHED, -1, 0.0
    pivots = min(pivots, 1 + _MOST_WORK // lp.table.size)
    for turn in range(pivots + 1):
        _settle(lp)
        if dot(lp.cost, lp.value) > cutoff:
            outcome = CUT_OFF
            break
        row, worst = -1, 0.0
        for i in range(len(lp.basic)):
            v = lp.basic[i]
            gap = max(lp.lower[v] - lp.value[v], lp.value[v] - lp.upper[v])
            if gap > 100 * _TOLERANCE and gap * gap > worst * lp.norm[i]:
                row, worst = i, gap * gap / lp.norm[i]
        if row < 0 or turn == pivots:
            outcome = OPTIMAL if row < 0 else UNFINISHED
            break
        v = lp.basic[row]
        sign, bound = (1.0, lp.lower[v]) if lp.value[v] < lp.lower[v] else (-1.0, lp.upper[v])
        column = _entering(lp, row, sign, abs(bound - lp.value[v]))
        if column < 0:
            outcome, ray = INFEASIBLE, row
            break
        _pivot(lp, row, column, bound)
        lp.at[WORK] += lp.table.size + 8 * len(lp.nonbasic)
    for i in range(len(lp.basic)):
        lp.price[lp.basic[i]] = sign * _FAR_ALONG_THE_RAY / lp.scale[lp.basic[i]] * (i == ray)
    for j in range(len(lp.nonbasic)):
        along = sign * _FAR_ALONG_THE_RAY * lp.table[ray, j] if ray >= 0 else 0.0
        lp.price[lp.nonbasic[j]] = (lp.reduced[j] - along) / lp.scale[lp.nonbasic[j]]
    return outcome
