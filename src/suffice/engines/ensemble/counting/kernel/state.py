"""The arrays and constants that the count is made of."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats, Ints

# What a walk stops for.
ENDED, PAUSED, NO_ROOM_FOR_NODES, NO_ROOM_FOR_LEAVES, LISTED = range(5)
# What is known of a box. In a DOUBTFUL one, every tree is constant and only the original can tell.
UNSEEN, OPEN, KEPT, LOST, DOUBTFUL = range(5)
# Entries of Path.at.
DEPTH, DEEPEST, NODES, SPENT, BOXES = range(5)

WORK_A_STEP = 1024  # about a microsecond
BINS = 512

Records = NDArray[np.void]


def _record(**fields: type) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


# `low` and `high` are edges. A need with gaps has its runs in `first:last`; others have none.
NEED = _record(variable=np.uint32, low=np.int32, high=np.int32, first=np.int32, last=np.int32)
# Sorted by sum, tree and value. Leaves of one kind are the same numbers to the library.
LEAF = _record(
    value=np.int64, kind=np.int32, tree=np.int32, sum=np.int32, first=np.uint32, last=np.uint32
)
# `lower` and `upper` bound the share of the box that is kept. `urgency` is the most that any
# unsplit box inside it has, and 0 once all are settled. Its halves are `child` and the next.
NODE = _record(
    lower=np.float64,
    upper=np.float64,
    urgency=np.float64,
    child=np.int32,
    variable=np.int32,
    cut=np.int32,
    verdict=np.int32,
)
# A box on the way down: the range that its variable had, the share of that below the cut, how
# many halves were entered, and where its live leaves are.
LEVEL = _record(
    node=np.int64,
    low=np.int64,
    high=np.int64,
    below=np.float64,
    mass=np.float64,
    entered=np.int64,
    first=np.int64,
    last=np.int64,
)
# A need of a leaf with several: its ends as chances, and one over its own chance.
ENTRY = _record(low=np.float64, high=np.float64, inverse=np.float64, term=np.uint32, need=np.uint32)
# Such a leaf: its value times its chance, and its dependence so far on the leaf `against`.
TERM = _record(weight=np.float64, ratio=np.float64, against=np.int64)
# A sum's mean given one variable is a *part* of it, constant on each of some *pieces*.
PART = _record(least=np.float64, most=np.float64, last=np.int64)
PIECE = _record(offset=np.float64, chance=np.float64)


class Problem(NamedTuple):
    chance: Floats  # by slot; never 0
    leaves: Records
    needs: Records
    runs: Ints  # (runs, 2): edges
    limit: Ints  # by sum: it can meet the goal only below this,
    sure: Ints  # and does for certain below this
    variable_entries: Ints  # where each variable's room starts


class Path(NamedTuple):
    """The way down to the current box."""

    at: Ints
    levels: Records
    live: NDArray[np.uint32]  # each level's leaves, of the trees that still vary in its box
    constant: Ints  # (levels, sums): what the other trees add up to
    box: Ints  # (variables, 2): edges
    before: Floats  # by edge in the box: the chance, within the box, of a slot below it


class Scratch(NamedTuple):
    """Used for one box. Those by edge and by variable are left clean."""

    least: Ints  # by sum
    most: Ints
    last: Ints  # where its live leaves end
    jump: Floats  # by edge: the change there in the sum's mean, given this one variable
    is_cut: Bools
    tangle: Floats  # about how much interaction a cut there would remove
    centre: Floats  # by variable
    touched: Bools
    filled: Ints
    entries: Records  # in `Problem.variable_entries`
    parts: Records
    pieces: Records
    bins: Floats  # two histograms
    terms: Records
    active: Ints  # one leaf's needs that the box does not imply,
    chances: Floats  # and their chances
