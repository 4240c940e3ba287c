"""Try every set up to a size: each choice above the last hidden layer, with all in it at once.

The last layer's members add to a literal, so each row strikes out its failures by table look-ups.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from suffice.arrays import Floats, Ints, Words
from suffice.engines.network.kernel.forward import add, copy
from suffice.engines.neurons.kernel import neuron_kernel
from suffice.engines.neurons.kernel.forward import (
    activated,
    fill_of,
    next_sums,
    promote,
    weights_of,
)
from suffice.engines.neurons.kernel.state import PASSES, WORK, Net, Pass, Task
from suffice.jit import lowest_bit, population, step

CHOICE, LANE = range(2)  # in Sieve.at
MOST_LANES = 16  # bits: 6 within a word, and twice 5 for its number
_UPDATES = 64  # of a row's sums, before they are worked out afresh
_ONE = np.uint64(1)


class Sieve(NamedTuple):
    """A set is a *choice* of `outer` neurons and a *lane* of `inner` ones, both as bits."""

    at: Ints  # the next set to try
    outer: Ints
    inner: Ints
    top_bits: int  # the outer bits that lie in the first layer
    score: Floats  # by score, and the zero: the weights from the last hidden layer, then the bias
    small: Words  # by count: the bits of a word whose own number has fewer set
    alive: Words
    word: Ints  # the number of each live word
    gain: Floats  # by neuron
    tables: Floats  # (3, 64)
    sums: Floats  # (slots, second layer), each for the row and choice in `held`
    held: Ints  # (slots, 3): those, and how many updates it has had


@step
def _sums(net: Net, task: Task, s: Sieve, row: int, choice: int, p: Pass) -> None:
    if len(net.start) == 3:  # The last hidden layer is the first.
        copy(p.z[: net.start[1]], task.top[row])
        return
    slot, fill = row & (len(s.held) - 1), fill_of(task, row)
    sums = s.sums[slot]
    if s.held[slot, 0] != row or s.held[slot, 2] > _UPDATES:
        copy(sums, task.base[row])
        s.held[slot, 0], s.held[slot, 1], s.held[slot, 2] = row, 0, 0
    moved = np.uint64((choice ^ s.held[slot, 1]) & s.top_bits)
    s.held[slot, 1] = choice
    while moved:
        i, moved = s.outer[lowest_bit(moved)], moved & (moved - _ONE)
        change = task.top[row, i] - fill[i]
        if change != 0:
            add(sums, change if (p.member[i] == 1) == task.stay else -change, weights_of(net, 0, i))
            s.held[slot, 2] += 1
    copy(p.z[net.start[1] : net.start[2]], sums)
    task.at[WORK] += 3 * len(sums) + 60
    for layer in range(1, len(net.start) - 3):
        task.at[WORK] += next_sums(net, task, fill, layer, p)


@step
def _table(s: Sieve, which: int, first: int, bits: int) -> None:
    """The sum of each subset of these inner neurons' gains."""
    table = s.tables[which]
    for bit in range(min(bits, len(s.inner) - first)):
        gain, upper = s.gain[s.inner[first + bit]], table[1 << bit :]
        for i in range(1 << bit):
            upper[i] = table[i] + gain


@step
def _strike(net: Net, task: Task, s: Sieve, row: int, k: int, words: int, p: Pass) -> int:
    """Returns how many words are left."""
    fill, layer = fill_of(task, row), len(net.start) - 3
    first, leak, sign = net.start[layer], net.leak[layer], 1.0 if task.stay else -1.0
    plus, minus = (
        s.score[task.plus[row, k] - net.start[layer + 1]],
        s.score[task.minus[row, k] - net.start[layer + 1]],
    )
    width, needed = len(plus) - 1, task.maybe[row, k] - (plus[-1] - minus[-1])
    gains, sums, fills, members = s.gain[first:], p.z[first:], fill[first:], p.member[first:]
    for j in range(width):
        weight = plus[j] - minus[j]
        gain = weight * (activated(sums[j], leak) - fills[j])
        needed -= weight * fills[j] + gain * (members[j] if task.stay else 1 - members[j])
        gains[j] = sign * gain
    _table(s, 0, 0, 6)
    _table(s, 1, 6, 5)
    _table(s, 2, 11, 5)
    low, left = s.tables[0], 0
    for at in range(words):
        word, alive, passing = s.word[at], s.alive[at], np.uint64(0)
        least = needed - s.tables[1, word & 31] - s.tables[2, word >> 5]
        if population(alive) > 8:
            for i in range(64):
                passing |= np.uint64(not low[i] < least) << np.uint64(i)
            passing &= alive
        else:
            while alive:
                i, alive = lowest_bit(alive), alive & (alive - _ONE)
                passing |= np.uint64(not low[i] < least) << np.uint64(i)
        s.word[left], s.alive[left] = word, passing
        left += passing != 0
    task.at[WORK] += 8 * width + 150 + 40 * words
    return left


@step
def _lanes(s: Sieve, room: int) -> int:
    """Those from `LANE` on, with at most so many members. Returns how many words they take."""
    words, lanes = 0, 1 << len(s.inner)
    for word in range(s.at[LANE] >> 6, (lanes + 63) >> 6):
        alive = s.small[max(0, min(7, 1 + room - population(np.uint64(word))))]
        if word == s.at[LANE] >> 6:
            alive &= ~np.uint64(0) << np.uint64(s.at[LANE] & 63)
        s.word[words], s.alive[words] = word, alive
        words += alive != 0
    return words


@neuron_kernel
def sift(net: Net, task: Task, s: Sieve, p: Pass, most: int, work: int) -> bool:
    """True at a set that no row refutes. It also stops after so much work, and past the last."""
    task.at[WORK], last = 0, 0
    for neuron in s.outer:
        p.member[neuron] = 0.0
    while s.at[CHOICE] >> len(s.outer) == 0 and task.at[WORK] < work:
        choice = s.at[CHOICE]
        count = population(np.uint64(choice))
        if count > most:
            s.at[CHOICE], s.at[LANE] = choice + max(choice & -choice, 1), 0
            continue
        moved, last = np.uint64(choice ^ last), choice
        while moved:
            bit, moved = lowest_bit(moved), moved & (moved - _ONE)
            p.member[s.outer[bit]] = choice >> bit & 1
        words = _lanes(s, most - count)
        task.at[PASSES] += 1
        task.at[WORK] += 40
        for place in range(len(task.order) if words else 0):
            row = task.order[place]
            _sums(net, task, s, row, choice, p)
            for k in range(task.sure.shape[1]):
                words = _strike(net, task, s, row, k, words, p) if words else 0
            if not words:
                promote(task, place)
                break
        if words:
            s.at[LANE] = 64 * s.word[0] + lowest_bit(s.alive[0])
            return True
        s.at[CHOICE], s.at[LANE] = choice + 1, 0
    return False
