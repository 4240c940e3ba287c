"""Deletion by attack alone: a guess at the reason, with a witness for each feature it keeps."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats, Ints
from suffice.engines.network.kernel.forward import copy, finish, gradient, polish, refine
from suffice.engines.network.kernel.state import Net, Pass, Region, Sums
from suffice.jit import package_kernel, stage, step

FREED, NEEDED, TOO_CLOSE = range(3)
_FALL = 0.8  # A point is polished again once its value has fallen to this share.
_NEAR = 4.0  # It is also polished once this many more falls like the last would flip it.


class Pool(NamedTuple):
    """Points within the features freed so far, each after one sum.

    A *guided* point takes the values of a known witness, and so finds its way there. The guide
    is NaN where that witness had no freedom.
    """

    aim: Ints
    guided: Bools
    guide: Floats  # (points, atoms), as are the next two
    point: Floats
    moved: Floats  # the point with the current feature freed
    z: Floats  # (2, points, first layer): of `point`, and of `moved`
    pull: Floats  # (2, points, first layer): the gradient there
    value: Floats  # (3, points): the same two, and that at the last polishing
    free: Bools  # by atom


@stage
def _one(sums: Sums, k: int) -> Sums:
    return Sums(sums.weight[k : k + 1], sums.shift[k : k + 1], sums.blur[k : k + 1])


@step
def _extend(
    net: Net, sums: Sums, box: Region, pool: Pool, i: int, first: int, last: int, p: Pass
) -> None:
    width = len(net.entry)
    copy(p.z, pool.z[0, i])
    for a in range(first, last):
        slope = 0.0
        for j in range(width):
            slope += pool.pull[0, i, j] * net.entry[j, a]
        pool.moved[i, a] = box.lo[a] if slope > 0 else box.hi[a]
        if pool.guided[i] and pool.guide[i, a] == pool.guide[i, a]:
            pool.moved[i, a] = pool.guide[i, a]
        for j in range(width):
            p.z[j] += net.entry[j, a] * pool.moved[i, a]
    pool.value[1, i] = finish(net, _one(sums, pool.aim[i]), p)[0]
    copy(pool.z[1, i], p.z[:width])


@package_kernel
def hope(
    net: Net,
    sums: Sums,
    box: Region,
    feature_atoms: Ints,
    order: Ints,
    pool: Pool,
    p: Pass,
    band: float,
    outcomes: NDArray[np.int8],
    witnesses: Floats,
) -> int:
    """Free each feature unless a point then comes within `band` of a sum. Atoms must be plain.

    Witnesses of the needed ones go to the rows of `witnesses`, in turn; returns how many.
    """
    count, width, points = 0, len(net.entry), len(pool.aim)
    for turn in range(len(order)):
        first, last = feature_atoms[order[turn]], feature_atoms[order[turn] + 1]
        for a in range(first, last):
            pool.free[a] = True
        nearest, least, polished = 0, np.inf, False
        for i in range(points):
            nearest = i if pool.value[0, i] < pool.value[0, nearest] else nearest
        for visit in range(points):
            i = (nearest + visit) % points
            _extend(net, sums, box, pool, i, first, last, p)
            value, own = pool.value[1, i], _one(sums, pool.aim[i])
            fall = pool.value[0, i] - value
            near = value < _NEAR * fall or value < _FALL * pool.value[2, i]
            gradient(net, own.weight[0], p)
            copy(pool.pull[1, i], p.multiplier[:width])
            if near and value >= -band and (value < _NEAR * fall or not pool.guided[i]):
                polished, point = True, witnesses[count] if pool.guided[i] else pool.moved[i]
                copy(point, pool.moved[i])
                value = polish(net, own, box, pool.free, point, p, -band)
                if -band <= value < _NEAR * fall:
                    value = refine(net, own, box, pool.free, point, p, -2 * band - fall / 8)
                if not pool.guided[i]:  # A guided one stays on its way, and only lends a start.
                    pool.value[1, i] = pool.value[2, i] = value
                    copy(pool.z[1, i], p.z[:width])
                    gradient(net, own.weight[0], p)
                    copy(pool.pull[1, i], p.multiplier[:width])
            else:
                point = pool.moved[i]
            least = min(least, value)
            if value < 0:
                copy(witnesses[count], point)
                break
        outcomes[turn] = FREED if least >= band else NEEDED if least < 0 else TOO_CLOSE
        count += outcomes[turn] == NEEDED
        begin, end = (0, pool.point.shape[1]) if polished else (first, last)
        for i in range(points):
            if outcomes[turn] == FREED:
                copy(pool.point[i, begin:end], pool.moved[i, begin:end])
                copy(pool.z[0, i], pool.z[1, i])
                copy(pool.pull[0, i], pool.pull[1, i])
                pool.value[0, i] = pool.value[1, i]
            else:
                copy(pool.moved[i, begin:end], pool.point[i, begin:end])
        for a in range(first, last):
            pool.free[a] = outcomes[turn] == FREED
    return count
