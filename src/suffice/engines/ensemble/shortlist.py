"""The few sets of features whose freeing could meet a goal, by a bound on what each can gain.

With some features already free, each tree has a lowest leaf. A lower leaf that needs `j` more
features freed credits each of them with a `j`th of its gain. No set gains more than its credits.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats, Ints, Words
from suffice.engines.ensemble.kernel.state import Frame, Goals, Pack
from suffice.jit import kernel, lowest_bit, signed, step
from suffice.search.offers import CANDIDATE, EXHAUSTED, PAUSED, Offers

Index = NDArray[np.uint32]

_SHARES = 4  # A leaf that needs more features than this is counted as needing this many.
_OPEN, _FREE, _HELD = range(3)
_DEPTH, _STAGE, _OPTION, _WORK = range(4)
_NEW, _EXPANDED = range(2)


class _Model(NamedTuple):
    block_trees: Index
    tree_words: Index
    value: Ints
    option_sums: Index
    sum_blocks: Index
    blocks: Index
    limit: Ints
    cover: Words


class _State(NamedTuple):
    cost: Floats
    cheapest_first: Ints
    role: NDArray[np.uint8]  # by feature
    start: Ints  # by (feature, block): the entries below
    word: Ints
    needing: Words  # the leaves of that word that need the feature freed
    tree_of: Ints  # by word
    within: Words  # (words, _SHARES + 1): the leaves that need at most so many open features
    lowest: Ints  # by tree
    ranked: Ints  # (depth, features): the open features, most credit first
    credit: Floats  # likewise
    level: Ints  # (depth, 2): the next of `ranked` to free, and their number
    paid: Floats  # by depth
    deficit: Floats  # by depth
    at: Ints


@step
def _room(s: _State, paid: float, limit: float, most: int) -> int:
    """How many more open features could be paid for."""
    count = 0
    for feature in s.cheapest_first:
        if s.role[feature] == _OPEN:
            paid += s.cost[feature]
            if paid >= limit or count == most:
                break
            count += 1
    return count


@step
def _count_needs(m: _Model, s: _State, block: int, room: int) -> int:
    """Fill `within` and `lowest` for a block, and return the sum of the lowest leaves."""
    first, last, blocks = m.block_trees[block], m.block_trees[block + 1], len(m.block_trees) - 1
    for word in range(m.tree_words[first], m.tree_words[last]):
        for j in range(_SHARES + 1):
            s.within[word, j] = m.cover[0, word]
    for feature in range(len(s.role)):
        begin, end = s.start[feature * blocks + block], s.start[feature * blocks + block + 1]
        s.at[_WORK] += end - begin + 1
        for k in range(begin, end if s.role[feature] != _FREE else begin):
            within, others = s.within[s.word[k]], ~s.needing[k]
            if s.role[feature] == _HELD:
                for j in range(_SHARES + 1):
                    within[j] &= others
            else:
                for j in range(_SHARES - (room > _SHARES), 0, -1):
                    within[j] = (within[j] & others) | within[j - 1]
                within[0] &= others
    total = 0
    for tree in range(first, last):
        word = signed(m.tree_words[tree])
        while s.within[word, 0] == 0:
            word += 1
        s.lowest[tree] = m.value[64 * word + lowest_bit(s.within[word, 0])]
        total += s.lowest[tree]
    return total


@step
def _credit(m: _Model, s: _State, feature: int, block: int, room: int) -> float:
    at, total, tree, best = feature * (len(m.block_trees) - 1) + block, 0.0, -1, 0.0
    for k in range(s.start[at], s.start[at + 1]):
        word = s.word[k]
        if s.tree_of[word] != tree:
            total, tree, best = total + best, s.tree_of[word], 0.0
        for j in range(1, min(room, _SHARES) + 1):
            leaves = s.within[word, j] & s.needing[k]
            if leaves:
                best = max(best, (s.lowest[tree] - m.value[64 * word + lowest_bit(leaves)]) / j)
    return total + best


@step
def _expand(m: _Model, s: _State, limit: float, most: int) -> None:
    """Rank the open features by their credit towards the sum that is furthest from its limit."""
    depth, option = s.at[_DEPTH], s.at[_OPTION]
    room, deficit, hardest = _room(s, s.paid[depth], limit, most - depth), -np.inf, 0
    for index in range(m.option_sums[option], m.option_sums[option + 1]):
        total = 0
        for k in range(m.sum_blocks[index], m.sum_blocks[index + 1]):
            total += _count_needs(m, s, m.blocks[k], room)
        if total - m.limit[index] + 1 > deficit:
            deficit, hardest = float(total - m.limit[index] + 1), signed(index)
    ranked, credit, count = s.ranked[depth], s.credit[depth], 0
    for feature in range(len(s.role) if room else 0):
        if s.role[feature] == _OPEN and s.paid[depth] + s.cost[feature] < limit:
            own = 0.0
            for k in range(m.sum_blocks[hardest], m.sum_blocks[hardest + 1]):
                own += _credit(m, s, feature, m.blocks[k], room)
            if room > 1 or own * (1 + 1e-9) >= deficit:
                place, count = count, count + 1
                while place and credit[place - 1] < own:
                    ranked[place], credit[place] = ranked[place - 1], credit[place - 1]
                    place -= 1
                ranked[place], credit[place] = feature, own
    s.level[depth, 0], s.level[depth, 1], s.deficit[depth] = 0, count, deficit


@step
def _descend(s: _State, limit: float, most: int) -> bool:
    """Free the next feature that could be part of enough credit, holding those before it."""
    depth = s.at[_DEPTH]
    ranked, credit, count = s.ranked[depth], s.credit[depth], s.level[depth, 1]
    for i in range(s.level[depth, 0], count):
        s.role[ranked[i]] = _HELD
        paid = s.paid[depth] + s.cost[ranked[i]]
        if paid < limit:
            total = 0.0
            for j in range(i, min(count, i + 1 + _room(s, paid, limit, most - depth - 1))):
                total += credit[j]
            if total * (1 + 1e-9) >= s.deficit[depth]:  # The margin covers the rounding of floats.
                s.role[ranked[i]], s.level[depth, 0], s.paid[depth + 1] = _FREE, i + 1, paid
                return True
    for i in range(count):
        s.role[ranked[i]] = _OPEN
    return False


@kernel
def _advance(m: _Model, s: _State, limit: float, most: int, work: int, members: Bools) -> int:
    at, features, blocks = s.at, len(s.role), len(m.block_trees) - 1
    if at[_OPTION] < 0:
        at[_OPTION], size = 0, 0
        for feature in range(features):
            for block in range(blocks):
                for tree in range(m.block_trees[block], m.block_trees[block + 1]):
                    for word in range(m.tree_words[tree], m.tree_words[tree + 1]):
                        s.tree_of[word], s.word[size] = tree, word
                        s.needing[size] = m.cover[0, word] & ~m.cover[features + feature, word]
                        size += s.needing[size] != 0
                s.start[feature * blocks + block + 1] = size
    at[_WORK] = 0
    while at[_OPTION] < len(m.option_sums) - 1:
        if at[_WORK] >= work:
            return PAUSED
        if at[_STAGE] == _NEW:
            _expand(m, s, limit, most)
            at[_STAGE] = _EXPANDED
            if s.deficit[at[_DEPTH]] <= 0 and at[_DEPTH]:
                for feature in range(features):
                    members[feature] = s.role[feature] == _FREE
                return CANDIDATE
        if _descend(s, limit, most):
            at[_DEPTH], at[_STAGE] = at[_DEPTH] + 1, _NEW
        elif at[_DEPTH]:
            at[_DEPTH] -= 1
            s.role[s.ranked[at[_DEPTH], s.level[at[_DEPTH], 0] - 1]] = _HELD
        else:
            at[_OPTION], at[_STAGE] = at[_OPTION] + 1, _NEW
    return EXHAUSTED


class Shortlist(Offers):
    """Offers every non-empty set of features that the bound cannot rule out.

    Each sum must be one term, with neither curve nor extra.
    """

    learns = False

    def __init__(self, pack: Pack, goals: Goals, frame: Frame, cost: Floats, most: int) -> None:
        super().__init__(len(cost))
        features, words, self._most = len(cost), len(pack.everything), most
        sums = goals.option_sums, goals.term_blocks, goals.blocks, goals.limit
        self._model = _Model(pack.block_trees, pack.tree_words, pack.value, *sums, frame.cover)
        entries = min(features * words, len(pack.kill_word)) + 1
        self._state = _State(
            cost=cost,
            cheapest_first=cost.argsort(),
            role=np.zeros(features, np.uint8),
            start=np.zeros(features * (len(pack.block_trees) - 1) + 1, np.int64),
            word=np.empty(entries, np.int64),
            needing=np.empty(entries, np.uint64),
            tree_of=np.empty(words, np.int64),
            within=np.empty((words, _SHARES + 1), np.uint64),
            lowest=np.empty(len(pack.tree_words), np.int64),
            ranked=np.empty((most + 1, features), np.int64),
            credit=np.empty((most + 1, features)),
            level=np.empty((most + 1, 2), np.int64),
            paid=np.zeros(most + 1),
            deficit=np.empty(most + 1),
            at=np.array([0, _NEW, -1, 0]),
        )

    def block(self, failing: Bools) -> None:
        pass

    def _advance(self, limit: float, work: int, members: Bools) -> tuple[int, int]:
        status = _advance(self._model, self._state, limit, self._most, work, members)
        return status, self._state.at.item(_WORK)
