"""Checks that sums of losses decide, one after another."""

from __future__ import annotations

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.jit import kernel, step

HOLDS, FAILS, DOUBT = range(3)


@step
def _verdict(slack: Floats, first: Ints) -> int:
    verdict = HOLDS
    for option in range(len(first) - 1):
        possible = True
        for k in range(first[option], first[option + 1]):
            possible &= not slack[0, k] > 0
        if possible:
            if first[option + 1] == first[option] + 1 and slack[1, first[option]] < 0:
                return FAILS
            verdict = DOUBT
    return verdict


def sweep(lead: Floats, loss: Floats, first: Ints, held: Bools, order: Ints, add: bool) -> int:
    """Hold or free each of `order` as an oracle's sweep does, and return how many were decided.

    With no `order` it returns the verdict on `held`.
    """
    scratch = np.empty((len(order) + 3, *lead.shape)), np.zeros(len(held), bool)
    return _sweep(lead, loss, first, held, order, add, *scratch)


@kernel
def _sweep(
    lead: Floats,
    loss: Floats,
    first: Ints,
    held: Bools,
    order: Ints,
    add: bool,
    later: Floats,
    waiting: Bools,
) -> int:
    # `later` sums the losses still to come. None is ever taken out of a sum again, since a huge
    # one would leave its rounding behind.
    (count, sides, width), base, slack = loss.shape, later[-1], later[-2]
    for feature in order:
        waiting[feature] = True
    for side in range(sides):
        for k in range(width):
            base[side, k], later[len(order), side, k] = lead[side, k], 0.0
            for feature in range(count):
                if not (held[feature] or waiting[feature]):
                    base[side, k] -= loss[feature, side, k]
            for i in range(len(order) - 1, -1, -1):
                own = 0.0 if held[order[i]] else loss[order[i], side, k]
                later[i, side, k] = later[i + 1, side, k] + own
    if len(order) == 0:
        return _verdict(base, first)
    for i, feature in enumerate(order):
        for side in range(sides):
            for k in range(width):
                own = 0.0 if add else loss[feature, side, k]
                slack[side, k] = base[side, k] - own - later[i + 1, side, k]
        verdict = _verdict(slack, first)
        if verdict == DOUBT:
            return i
        if verdict == (FAILS if add else HOLDS):
            held[feature] = add
        for side in range(0 if held[feature] else sides):
            for k in range(width):
                base[side, k] -= loss[feature, side, k]
    return len(order)
