"""The arrays and constants that the search is made of."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats, Ints, Words

Index = NDArray[np.uint32]  # unsigned, so that indexing needs no test for negative numbers
Span = tuple[int, int]  # an axis's lowest and highest level

# What a search ends with, or pauses for.
NO_POINT, FOUND, GAVE_UP, PAUSED, DOUBT, FULL = range(6)
# What `sweep` does with each feature.
CHECK, UNDERCUT, RELEASE, HOLD = range(4)
PRICE = 0  # the extra that every frame has
# Entries of Work.at. PHASE is one of the next line, or the caller's ruling on a doubt.
# HAS_WITNESS is 0, or one more than the option that the witness meets.
POSITION, PHASE, DEPTH, OPTION, TRIED, USED, SPENT, HAS_WITNESS = range(8)
IDLE, RUNNING, CONFIRMED, REJECTED, UNSTABLE = range(5)

EXTRA, CURVE, OFF = range(3)
FAR = 2**61
DEAD, AGAIN, AGREED = -1, -2, -3  # what a node ends with, if not a side to branch on
ONE = np.uint64(1)


class Space(NamedTuple):
    """Arrays named `a_b` hold, for each a, where its range of bs starts."""

    feature_variables: Index  # variables are numbered feature by feature
    variable_slots: Index
    variable_axes: Index  # the levels of a variable's first axis are its slots in order
    axis_levels: Index
    axis_of: Index  # by level
    table: Index  # the level of `slot` on `axis` is table[table_start[axis] + slot]
    table_start: Ints


class Pack(NamedTuple):
    """Blocks of trees. Leaf `64 * word + bit` is that bit of that word."""

    block_trees: Index
    tree_words: Index
    everything: Words
    value: Ints
    kind: Index  # leaves of one kind are the same numbers to the library
    leaf_needs: Index
    need_side: Index
    need_escape: Words  # the leaves of the same word that can do without this need
    kill_start: Index  # by (block, side & 1, cut): the leaves that need that side
    kill_word: Index
    kill_mask: Words


class Goals(NamedTuple):
    """The goal is met when all sums of some option are.

    A sum adds up terms. A term adds up blocks and perhaps an *extra*, a number for each slot, and
    may pass that through a rising curve, given as steps.
    """

    option_sums: Index
    option_blocks: Index  # into `blocks`: every block that the option uses, once
    sum_terms: Index
    term_blocks: Index  # into `blocks`
    blocks: Index
    term: Ints  # (terms, 3): its extra and its curve, or -1, and how far its input may be off
    curve: Ints  # (curves, 2): where its second step starts, and the logarithm of a step's width
    steps: Ints  # (curves, 2, steps): the least and the most on each step
    limit: Ints  # by sum: it can be met only below this,
    sure: Ints  # and is met for certain below this. In between, the caller rules.


class Frame(NamedTuple):
    """The boxes of one query. Row 0 is for a free variable and row 1 for a held one."""

    allowed: Bools  # (2, slots)
    span: NDArray[np.int32]  # (2, 2 * axes): lowest levels, then highest
    tangled: Bools  # (2, variables): not every mix of levels in the span is an allowed slot
    home: Ints  # by variable: the slot to stay near
    held: Bools  # by feature
    state: NDArray[np.uint8]  # by variable: its row in the arrays above
    root: NDArray[np.int32]  # (2 * axes,) the span of each variable in its state
    extra: Ints  # (extras, 4, slots): the least in each state, then the most at a chosen point
    flat: Bools  # (extras, variables): the extra is the same in all of the variable's slots
    cover: Words  # a binary tree of ANDs over the features' masks; row 0 is the free box


class Work(NamedTuple):
    at: Ints
    alive: Words  # (depth, words)
    box: NDArray[np.int32]  # (depth, 2 * axes)
    other: Ints  # by depth: the side still to try
    trial: Words  # the leaves of `point`
    point: Ints  # a slot for each variable
    witness: Ints


class Scratch(NamedTuple):
    """Used inside one node. `head`, `pull` and `marks` are left clean."""

    lowest: Ints  # by tree
    paid: Ints  # by tree, then by side for the extras
    raw: Ints  # by term: the least that goes into its curve
    entry_tree: Index  # an entry is a need of a lowest leaf, numbered from 1
    entry_price: Ints  # the least that its tree rises by if the need is not met
    entry_next: Index
    waiting: Index
    head: Index  # by side: its first entry
    rest: Ints  # by side
    pull: Floats  # by side
    marks: Words  # (2, cuts / 64): the cuts with entries, and those with a pull
    cuts: Index
    loss: Floats  # by level
    ideal: Ints  # by axis
