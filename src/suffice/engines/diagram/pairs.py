"""Walk down from two nodes at once, for two inputs that share some columns.

A bit that only one side has read, and the other may yet read, is *pending*. What lies below a pair
depends only on the pair and on those bits, which is what the memo is keyed by. Where all paths
share one order nothing is ever pending, and in a tree no pair is met twice: both are polynomial.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Ints
from suffice.budget import Budget
from suffice.jit import kernel, step
from suffice.models.graph import Graph

DONE, FOUND, FULL, PAUSED = range(4)
UNSET = -1
_PACE, _WORK_A_STEP = 5e4, 512
# A frame: the pair, the column that it branches on, which of the two read it (1, 2 or both), the
# branch it is in, the result of the first, the last frame with a pending bit, and a serial number.
_A, _B, _COLUMN, _READERS, _BIT, _LOW, _PENDING, _STAMP = range(8)
# The registers: frames, starts begun, nodes made, serial numbers given, frames whose result is
# partial, and the result of the last start.
_SIZE, _BEGUN, _MADE, _CLOCK, _PARTIAL, _RESULT = range(6)


class Rules(NamedTuple):
    column: Ints
    children: Ints
    urgency: Ints  # by node: of a pair, the more urgent moves first
    readable_from: Ints  # by column: no node before this leads to a pending bit of it
    shared: Bools  # by column
    outcome: Ints  # (2, 2): the leaf that stands for each pair of leaves
    seeking: bool  # stop at the first outcome of 1, and build nothing


class State(NamedTuple):
    frames: Ints
    registers: Ints
    bits: Ints  # by column
    memo: Ints  # rows of a pair, a stamp and a result; a newer entry replaces an older one
    column: Ints  # of the product: the diagram of the outcome,
    children: Ints  # which reads an unshared column once for each input


@step
def _key(state: State, frame: Ints) -> tuple[int, int]:
    """The row of the memo, and the stamp."""
    stamp = state.frames[frame[_PENDING], _STAMP] if frame[_PENDING] >= 0 else 0
    mixed = (frame[_A] * 2654435761 + frame[_B] * 2246822519 + stamp * 40503) >> 7
    return mixed & (len(state.memo) - 1), stamp


@step
def _enter(rules: Rules, state: State, frame: Ints) -> tuple[int, int]:
    """The pair's result, or else UNSET once it is ready to branch; and the work done."""
    work = 1
    for side in range(2):
        while frame[side] >= 2 and state.bits[rules.column[frame[side]]] != UNSET:
            frame[side] = rules.children[frame[side], state.bits[rules.column[frame[side]]]]
            work += 1
    a, b = frame[_A], frame[_B]
    if a < 2 and b < 2:
        return rules.outcome[a, b], work
    if rules.seeking and a == b and rules.outcome[0, 0] + rules.outcome[1, 1] == 0:
        return 0, work
    while frame[_PENDING] >= 0:
        above = state.frames[frame[_PENDING]]
        if (b if above[_READERS] == 1 else a) >= rules.readable_from[above[_COLUMN]]:
            break
        frame[_PENDING] = above[_PENDING]
    row, stamp = _key(state, frame)
    entry = state.memo[row]
    if entry[0] == a and entry[1] == b and entry[2] == stamp:
        return entry[3], work
    first = b < 2 or (a >= 2 and rules.urgency[a] >= rules.urgency[b])
    frame[_COLUMN], frame[_READERS] = rules.column[a if first else b], 1 if first else 2
    if min(a, b) >= 2 and rules.column[a] == rules.column[b] and rules.shared[frame[_COLUMN]]:
        frame[_READERS] = 3
    frame[_BIT] = UNSET
    return UNSET, work


@step
def _leave(state: State, at: int, high: int) -> int:
    frame, registers, result = state.frames[at], state.registers, high
    state.bits[frame[_COLUMN]] = UNSET
    if frame[_LOW] != high:
        result = registers[_MADE]
        state.column[result] = frame[_COLUMN]
        state.children[result, 0], state.children[result, 1] = frame[_LOW], high
        registers[_MADE] += 1
    if at < registers[_PARTIAL]:
        registers[_PARTIAL] = at
    else:
        row, stamp = _key(state, frame)
        entry = state.memo[row]
        entry[0], entry[1], entry[2], entry[3] = frame[_A], frame[_B], stamp, result
    return result


@kernel
def _advance(rules: Rules, state: State, starts: Ints, most: int) -> tuple[int, int]:
    """The status and the work done. Between calls, the last frame has not been entered."""
    frames, registers, work = state.frames, state.registers, 0
    while work < most:
        if not registers[_SIZE]:
            if registers[_BEGUN] == len(starts):
                return DONE, work
            frames[0, _A], frames[0, _B] = (
                starts[registers[_BEGUN], 0],
                starts[registers[_BEGUN], 1],
            )
            frames[0, _PENDING], registers[_SIZE] = -1, 1
            registers[_BEGUN] += 1
        if not rules.seeking and registers[_MADE] + 2 * len(frames) > len(state.column):
            return FULL, work
        at = registers[_SIZE] - 1
        result, spent = _enter(rules, state, frames[at])
        work += spent
        if result == 1 and rules.seeking:
            return FOUND, work
        if result != UNSET:
            at -= 1
            while at >= 0 and frames[at, _BIT] == 1:
                result, at = _leave(state, at, result), at - 1
            if at < 0:
                registers[_SIZE], registers[_RESULT] = 0, result
                continue
            frames[at, _LOW] = result
        frame, below = frames[at], frames[at + 1]
        frame[_BIT] += 1
        registers[_CLOCK] += 1
        frame[_STAMP], below[_PENDING], registers[_SIZE] = (
            registers[_CLOCK],
            frame[_PENDING],
            at + 2,
        )
        for side in range(2):
            moves = frame[_READERS] >> side & 1
            below[side] = rules.children[frame[side], frame[_BIT]] if moves else frame[side]
        if rules.shared[frame[_COLUMN]]:
            state.bits[frame[_COLUMN]] = frame[_BIT]
            below[_PENDING] = frame[_PENDING] if frame[_READERS] == 3 else at
    return PAUSED, work


class Walk:
    """`room` is about the size of the memo, and of each piece of the product."""

    def __init__(self, rules: Rules, height: int, room: int) -> None:
        frames = np.zeros((2 * height + 2, 8), np.int64)
        nodes = 2 if rules.seeking else room + 2 * len(frames) + 2
        self.rules, self.starts = rules, np.empty((0, 2), np.int64)
        self.state = State(
            frames,
            np.zeros(6, np.int64),
            np.full(len(rules.shared), UNSET),
            np.zeros((1 << room.bit_length(), 4), np.int64),
            np.zeros(nodes, np.int64),
            np.zeros((nodes, 2), np.int64),
        )
        self.state.children[1], self.state.registers[_MADE] = 1, 2

    def begin(self, starts: Ints) -> None:
        """Walk from each of these pairs in turn. The memo is kept."""
        self.state.bits[self._open()[:, _COLUMN]] = UNSET
        self.starts, self.state.registers[[_SIZE, _BEGUN]] = starts, 0

    def run(self, budget: Budget) -> int:
        status = PAUSED
        while status == PAUSED and (steps := budget.grant(_PACE)):
            status, work = _advance(self.rules, self.state, self.starts, steps * _WORK_A_STEP)
            budget.spent += 1 + work // _WORK_A_STEP
        return status

    @property
    def current(self) -> int:
        """The number of the start that is being walked."""
        return int(self.state.registers[_BEGUN]) - 1

    def _open(self) -> Ints:
        return self.state.frames[: max(self.state.registers[_SIZE] - 1, 0)]

    def take_piece(self) -> Graph:
        """The product as far as it was walked since the last piece; all else leads to 0."""
        state, frames = self.state, self._open()
        made = state.registers[_MADE]
        if not state.registers[_SIZE]:
            return Graph(state.column[:made], state.children[:made], int(state.registers[_RESULT]))
        others = np.where(frames[:, _BIT], frames[:, _LOW], 0)
        piece = _chained(state.column[:made], state.children[:made], frames, others, 0)
        frames[:, _LOW], state.memo[:], state.registers[[_MADE, _PARTIAL]] = 0, 0, (2, len(frames))
        return piece

    def unwalked(self) -> Graph:
        """Leads to 1 where the walk has not been."""
        state, frames = self.state, self._open()
        ended = state.registers[_BEGUN] and not state.registers[_SIZE]
        return _chained(
            state.column[:2], state.children[:2], frames, 1 - frames[:, _BIT], int(not ended)
        )


def _chained(column: Ints, children: Ints, frames: Ints, others: Ints, end: int) -> Graph:
    """With a node for each frame. The branch that it is in leads on, and the other to `others`."""
    ids = np.append(end, len(column) + np.arange(len(frames)))
    frames, others = frames[::-1], others[::-1]
    added = np.where(frames[:, _BIT, None] == np.arange(2), ids[:-1, None], others[:, None])
    return Graph(np.append(column, frames[:, _COLUMN]), np.vstack([children, added]), int(ids[-1]))
