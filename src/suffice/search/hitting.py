"""Sets that meet every one of a growing list of cores, by one resumable branch and bound."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints, Words
from suffice.budget import Budget, Limits
from suffice.jit import kernel, lowest_bit, population, step
from suffice.search.offers import CANDIDATE, EXHAUSTED, PAUSED, Offers

_ONE = np.uint64(1)


class _State(NamedTuple):
    cost: Floats
    cores: Words  # (cores, member words)
    hits: Words  # (members, core words): the cores that each member is in
    met: Words  # (depth, core words); a new core is unmet at every depth, as it must be
    open: Words  # (depth, member words): the members that may still be chosen
    choices: Words  # (depth, member words): those still to branch on
    avoided: Words  # (sets, member words): no offer may hold all of one
    picked: Words  # (depth, member words)
    spare: Words  # (member words,)
    chosen: Ints  # by depth
    paid: Floats  # by depth
    at: Ints  # depth, whether that node is new, cores, work done, avoided sets


@step
def _lowest(word: int, bits: np.uint64) -> int:
    return 64 * word + lowest_bit(bits)


@step
def _expand(s: _State, depth: int, limit: float, most: int) -> bool:
    """Set the node's choices, which are none if it is hopeless. False if every core is met."""
    free, choices, words = s.open[depth], s.choices[depth], s.open.shape[1]
    left, cheapest = limit - s.paid[depth], np.inf
    for w in range(words):
        bits, choices[w], s.spare[w] = free[w], 0, 0
        while bits:
            member = _lowest(w, bits)
            if s.paid[depth] + s.cost[member] >= limit or depth == most:
                free[w] &= ~(_ONE << np.uint64(member & 63))
            cheapest = min(cheapest, s.cost[member])
            bits &= bits - _ONE
    if left <= 0:
        return True
    s.at[3] += s.at[4] * words
    for index in range(s.at[4]):
        lacking = 0
        for w in range(words):
            lacking += population(s.avoided[index, w] & ~s.picked[depth, w])
        if lacking == 0:
            return True
        for w in range(words if lacking == 1 else 0):
            free[w] &= ~s.avoided[index, w]
    # Where only one more member fits, it must be in every core that is left.
    last = depth + 1 >= most or s.paid[depth] + cheapest + cheapest >= limit
    smallest, least, disjoint, bound = -1, len(s.cost) + 1, 0, s.paid[depth]
    for block in range((s.at[2] + 63) >> 6):
        unmet = ~s.met[depth, block]
        while unmet and _lowest(block, unmet) < s.at[2]:
            core, size, shared = _lowest(block, unmet), 0, False
            unmet &= unmet - _ONE
            s.at[3] += words
            for w in range(words):
                bits = s.cores[core, w] & free[w]
                size += population(bits)
                shared |= (bits & s.spare[w]) != 0
                if last:
                    free[w] = bits
            if size < least:
                smallest, least = core, size
            if not shared and size:
                disjoint, bound = disjoint + 1, bound + cheapest
                for w in range(words):
                    s.spare[w] |= s.cores[core, w] & free[w]
            if size == 0 or bound >= limit or depth + disjoint > most:
                return True
    for w in range(words if smallest >= 0 else 0):
        choices[w] = s.cores[smallest, w] & free[w]
    return smallest >= 0


@step
def _best_choice(s: _State, depth: int) -> int:
    """The choice that meets the most cores for its cost, or -1."""
    best, top, blocks = -1, -1.0, (s.at[2] + 63) >> 6
    for w in range(s.choices.shape[1]):
        bits = s.choices[depth, w]
        while bits:
            member, count = _lowest(w, bits), 0
            bits &= bits - _ONE
            for block in range(blocks):
                count += population(s.hits[member, block] & ~s.met[depth, block])
            s.at[3] += blocks + 8
            if count / (s.cost[member] + 1e-300) > top:
                best, top = member, count / (s.cost[member] + 1e-300)
    return best


@kernel
def _advance(s: _State, limit: float, most: int, work: int, members: Bools) -> int:
    at = s.at
    at[3] = 0
    while at[0] >= 0:
        depth = at[0]
        if at[3] >= work:
            return PAUSED
        at[3] += len(s.cost)
        if at[1] and not _expand(s, depth, limit, most):
            for i in range(depth):
                members[s.chosen[i]] = True
            return CANDIDATE
        member = _best_choice(s, depth)
        if member < 0:
            at[0], at[1] = depth - 1, 0
            continue
        s.choices[depth, member >> 6] &= ~(_ONE << np.uint64(member & 63))
        s.open[depth, member >> 6] &= ~(_ONE << np.uint64(member & 63))
        s.chosen[depth], s.paid[depth + 1] = member, s.paid[depth] + s.cost[member]
        for w in range(s.open.shape[1]):
            s.open[depth + 1, w], s.picked[depth + 1, w] = s.open[depth, w], s.picked[depth, w]
        s.picked[depth + 1, member >> 6] |= _ONE << np.uint64(member & 63)
        for block in range((at[2] + 63) >> 6):
            s.met[depth + 1, block] = s.met[depth, block] | s.hits[member, block]
        at[0], at[1] = depth + 1, 1
    return EXHAUSTED


@kernel
def _record(cores: Words, hits: Words, count: int, outside: Bools) -> None:
    for member in range(len(outside)):
        if not outside[member]:
            cores[count, member >> 6] |= _ONE << np.uint64(member & 63)
            hits[member, count >> 6] |= _ONE << np.uint64(count & 63)


class Hitter(Offers):
    """Offers sets of at most `most` members."""

    def __init__(self, cost: Floats, most: int) -> None:
        members, words = len(cost), (len(cost) + 63) // 64
        self.most = most = min(most, members)
        super().__init__(members)
        self._state = _State(
            cost=cost,
            cores=np.zeros((256, words), np.uint64),
            hits=np.zeros((members, 4), np.uint64),
            met=np.zeros((most + 1, 4), np.uint64),
            open=np.zeros((most + 1, words), np.uint64),
            choices=np.zeros((most + 1, words), np.uint64),
            avoided=np.zeros((1, words), np.uint64),
            picked=np.zeros((most + 1, words), np.uint64),
            spare=np.zeros(words, np.uint64),
            chosen=np.zeros(most + 1, np.int64),
            paid=np.zeros(most + 1),
            at=np.array([0, 1, 0, 0, 0]),
        )
        everyone = np.packbits(np.arange(64 * words) < members, bitorder="little")
        self._state.open[0] = everyone.view(np.uint64)

    def block(self, failing: Bools) -> None:
        """Offer no subset of `failing` again. It must include the set that was offered last."""
        state, count = self._state, self._state.at.item(2)
        if count == len(state.cores):
            self._state = state = state._replace(
                cores=np.vstack([state.cores, np.zeros_like(state.cores)]),
                hits=np.hstack([state.hits, np.zeros_like(state.hits)]),
                met=np.hstack([state.met, np.zeros_like(state.met)]),
            )
        _record(state.cores, state.hits, count, failing)
        state.at[2] = count + 1

    def avoid(self, members: Bools) -> None:
        """Offer no superset of `members` again."""
        state, count = self._state, self._state.at.item(4)
        if count == len(state.avoided):
            more = np.vstack([state.avoided, np.zeros_like(state.avoided)])
            self._state = state = state._replace(avoided=more)
        packed = np.packbits(members, bitorder="little")
        state.avoided[count].view(np.uint8)[: len(packed)], state.at[4] = packed, count + 1

    def _advance(self, limit: float, work: int, members: Bools) -> tuple[int, int]:
        return _advance(self._state, limit, self.most, work, members), self._state.at.item(3)


@cache
def load_kernels() -> None:
    """Compile now, so that no query's time limit pays for it."""
    hitter = Hitter(np.ones(1), 1)
    hitter.block(np.zeros(1, bool))
    hitter.offer(1.0, Budget(Limits(None, None)))
