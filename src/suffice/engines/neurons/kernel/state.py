"""The arrays that the searches share.

Neurons are numbered from the first layer that has a choice. The scores follow, and then a zero.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats, Ints

OUT, IN, OPEN = range(3)
FAILS, DOUBTFUL, HOLDS = range(3)
KNOWN, WORK, PASSES = range(3)  # in Task.at


class Net(NamedTuple):
    start: Ints  # by layer, scores included: its first neuron; then the zero's place
    offset: Ints  # by layer: where its weights start
    weight: Floats  # a row for each neuron, over the next layer
    bias: Floats
    leak: Floats  # by layer; 1 in the first, whose values are given


class Task(NamedTuple):
    """A row has *literals* `score[plus] - score[minus]`: false below `maybe`, true above `sure`."""

    top: Floats  # (rows, first layer)
    base: Floats  # (rows, second layer): its sums under the empty set
    fill: Floats  # (rows or 1, neurons): what a replaced neuron outputs
    plus: Ints  # (rows, literals), as are the next three
    minus: Ints
    maybe: Floats
    sure: Floats
    order: Ints  # of the rows. Those that have failed some set come first, and are "known".
    at: Ints
    empty: Floats  # by neuron: its membership in the empty set; 1 if that is what leaves it alone
    stay: bool  # Members are computed and the others replaced, or else the reverse.
    all_literals: bool  # A row needs all of them, or else one.
    all_rows: bool


class Pass(NamedTuple):
    """Scratch by neuron."""

    member: Floats  # from 0 to 1
    moved: Ints  # the neurons of the first layer that differ from the empty set, then -1
    z: Floats
    carry: Floats
    gain: Floats


class Bounds(NamedTuple):
    """On the neurons' sums under all sets of a node, remembered for some rows."""

    low: Floats  # (slots, neurons)
    high: Floats
    row: Ints  # by slot; -1 if stale
    state: NDArray[np.int8]  # of the node that they are for
    tops: Floats  # scratch


class Cuts(NamedTuple):
    """Inequalities `gain @ members + constant >= 0`, each true of all sets below some node."""

    gain: Floats  # (slots, columns)
    constant: Floats
    depth: Ints  # of that node; -1 for a free slot
    used: Ints  # the last node that it helped to bound
    sum: Floats  # by column: a combination of them
    pull: Floats  # likewise, of their magnitudes
    best: Floats  # scratch by column
    shortfall: Floats  # scratch by known row


class Walk(NamedTuple):
    """A depth-first search, in which a *column* is a neuron that may be chosen."""

    at: Ints
    state: NDArray[np.int8]  # by neuron
    neuron: Ints  # by column
    first: Ints  # by layer: its first column
    need: Ints  # by layer: how many more members it must get; far below 0 for any number
    open: Ints  # by layer
    layer: Ints  # by column
    trail: Ints  # by depth: a column
    last: Bools  # by depth: it has no other side left
    avoided: Ints  # the columns of each avoided set, and then -1
    found: Bools  # (sets, columns)
    certain: Bools
