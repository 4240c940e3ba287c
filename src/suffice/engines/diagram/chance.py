"""The chance of reaching a leaf, in fixed point with as many digits as it takes to be exact.

A node's digits are the weighted mean of its children's, rounded down. Carries are never passed up:
a digit grows by at most the radix at each level, for which it has room. So too few digits still
give certain bounds, and a value that is short is found exactly with few, however deep the graph.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from suffice.arrays import Ints
from suffice.budget import Budget
from suffice.engines.diagram import reach
from suffice.engines.diagram.layout import PACE, WORK_A_STEP, charge
from suffice.engines.questions import Bounds
from suffice.jit import kernel
from suffice.models.graph import LEAVES, Graph

_FIRST_DIGITS = 3
_GROWTH = 16
_MOST_WORDS = 2**25  # of memory
_DIGITS_A_NODE = 8  # take as long as a visit


class Odds(NamedTuple):
    """By column: its bit is 1 with the chance `ones / total`. A total is at least 2."""

    ones: Ints
    total: Ints


@kernel
def _share_slots(children: Ints, nodes: Ints, last_use: Ints, slots: Ints, spare: Ints) -> int:
    """A node's memory is reused once its last parent is done. Returns the slots needed."""
    for node in nodes:
        last_use[children[node, 0]] = last_use[children[node, 1]] = node
    count, size = 2, 0
    for node in nodes:
        if size:
            size -= 1
            slots[node] = spare[size]
        else:
            slots[node], count = count, count + 1
        for child in children[node]:
            if slots[child] >= 2 and last_use[child] == node:
                spare[size], last_use[child] = slots[child], 0
                size += 1
    return count


@kernel
def _average(
    column: Ints, children: Ints, nodes: Ints, slots: Ints, odds: Odds, width: int, digits: Ints
) -> bool:
    """Returns whether anything was rounded."""
    lost = 0
    for node in nodes:
        ones, total = odds.ones[column[node]], odds.total[column[node]]
        low, high = digits[slots[children[node, 0]]], digits[slots[children[node, 1]]]
        own, rest = digits[slots[node]], 0
        if total == 2:  # With no division, and no digit that waits for another.
            low, high = high if ones == 2 else low, high if ones else low
            for i in range(len(own)):
                both = low[i] + high[i]
                own[i], rest = (both >> 1) + (rest << (width - 1)), both & 1
        else:
            for i in range(len(own)):
                both = (total - ones) * low[i] + ones * high[i] + (rest << width)
                own[i] = both // total
                rest = both - own[i] * total
        lost |= rest
    return lost != 0


def chance(
    graph: Graph,
    odds: Odds,
    depth: int,
    draws: int,
    budget: Budget,
    level: Fraction | None = None,
    leaf: int = 1,
) -> Bounds:
    """No path has more than `depth` nodes, nor draws a column more than `draws` times."""
    if graph.root < LEAVES:
        return Bounds(exact := Fraction(graph.root == leaf), exact)
    bounds = Bounds(Fraction(0), Fraction(1))
    if budget.exhausted:
        return bounds
    via, work = reach.reached(*graph, np.column_stack([odds.ones < odds.total, odds.ones > 0]))
    nodes, slots = LEAVES + np.flatnonzero(via[LEAVES:]), np.zeros(len(via), np.int64)
    slots[1] = 1
    room = _share_slots(graph.children, nodes, via, slots, np.empty_like(via))
    charge(budget, work)
    powers = _denominator(odds, depth, draws)
    width = 62 - int(odds.total.max()).bit_length() - (depth + 2).bit_length()
    enough = sum(power * math.log2(base) for base, power in powers) + depth.bit_length() + 1
    last = min(2 + int(enough // width), max(_MOST_WORDS // room, 2))
    length = last if last <= _GROWTH * _FIRST_DIGITS else _FIRST_DIGITS
    while True:
        digits, rounded, left = np.zeros((room, length), np.int64), False, nodes
        digits[leaf, 0], each = 1, 1 + length // _DIGITS_A_NODE
        while len(left):
            if not (steps := budget.grant(PACE)):
                return bounds
            part, left = np.split(left, [1 + steps * WORK_A_STEP // each])
            rounded |= _average(graph.column, graph.children, part, slots, odds, width, digits)
            charge(budget, len(part) * each)
        value, places = _joined(digits[slots[graph.root]].tolist(), width), width * (length - 1)
        if not rounded:
            return Bounds(exact := Fraction(value, 1 << places), exact)
        if places >= enough:  # Only one fraction with this denominator is within the error.
            whole = math.prod(base**power for base, power in powers)
            return Bounds(exact := Fraction(-(-value * whole >> places), whole), exact)
        lower, upper = (Fraction(min(v, 1 << places), 1 << places) for v in (value, value + depth))
        bounds = Bounds(lower, upper, float(lower))
        if length == last or bounds.settles(level):
            return bounds
        length = min(_GROWTH * length, last)


def _denominator(odds: Odds, depth: int, draws: int) -> list[tuple[int, int]]:
    """Bases and powers, whose product every path's chance can be written over."""
    uncertain = odds.total[(odds.ones > 0) & (odds.ones < odds.total)]
    bases, counts = np.unique(uncertain, return_counts=True)
    common = math.lcm(*bases.tolist())
    if depth * math.log2(common) < draws * np.log2(bases) @ counts:
        return [(common, depth)]
    return list(zip(bases.tolist(), (draws * counts).tolist(), strict=True))


def _joined(digits: list[int], width: int) -> int:
    """In pairs, since one digit at a time takes quadratic time."""
    while len(digits) > 1:
        digits = [0] * (len(digits) % 2) + digits
        pairs = zip(digits[::2], digits[1::2], strict=True)
        digits, width = [(high << width) + low for high, low in pairs], 2 * width
    return digits[0]
