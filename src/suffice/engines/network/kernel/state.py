"""The arrays that the passes share. Neurons are numbered through all layers, scores included."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats, Ints

# An atom is free-standing, or selects one of its group's pieces, or moves along the piece that the
# atom before it selects, and is 0 if that is not selected.
PLAIN, FIRST_CHOICE, CHOICE, ALONG = range(4)
NO_POINT, CANDIDATE, OPEN, PAUSED = range(4)


class Net(NamedTuple):
    entry: Floats  # (first layer, atoms)
    start: Ints  # by layer: its first neuron
    offset: Ints  # by layer after the first: where its rows start in the next two
    weight: Floats
    size: Floats
    bias: Floats  # by neuron, as are the rest; in the first layer, its value with every atom 0
    least_error: Floats  # all of its error, in the first layer
    relative: Floats  # the error for each unit of `size @ abs(h)`
    leak: Floats


class Sums(NamedTuple):
    """Inequalities `weight @ scores + shift < 0`, each doubtful within its `blur`."""

    weight: Floats
    shift: Floats
    blur: Floats


class Region(NamedTuple):
    """A box of atoms, and bounds on the neurons that hold wherever the goal is met in it."""

    kind: NDArray[np.int8]
    whole: Bools
    lo: Floats
    hi: Floats
    low: Floats
    high: Floats
    error: Floats


class Pass(NamedTuple):
    """Scratch for one pass, by neuron. `seed` and `chosen` are left clear."""

    z: Floats
    h: Floats
    seed: Floats  # the objective, on the neurons' inputs
    carry: Floats
    dual: Floats
    chosen: Bools  # whether `dual` says its multiplier
    multiplier: Floats
    slope: Floats  # by atom, as are the next two
    target: Floats
    trial: Floats
    step: Floats  # by neuron of the first layer, as is the next
    base: Floats


class Program(NamedTuple):
    """A linear relaxation as a tableau, with each variable divided by its `scale`.

    Variables are the atoms, a ReLU output for each unstable neuron, a slack for all the sums, any
    rounding errors, and then the rows: two for each unstable neuron, the sums, and the groups.
    """

    table: Floats  # (rows, columns): each basic variable in terms of the others
    norm: Floats  # by row
    basic: Ints
    nonbasic: Ints
    reduced: Floats  # by column
    value: Floats  # by variable, as are the next five
    lower: Floats
    upper: Floats
    scale: Floats
    cost: Floats
    price: Floats  # its reduced cost, unscaled
    neuron: Ints  # by unstable neuron
    chord: Floats  # the slope of its upper side
    picked: Ints  # scratch by column, as are the next two
    ratio: Floats
    reach: Floats
    at: Ints  # the work done


class Walk(NamedTuple):
    """A depth-first search. A decision puts a neuron, or an atom after them, on one side."""

    at: Ints
    subject: Ints  # by depth
    above: Bools
    level: Floats
    last: Bools  # its other side has been searched
    point: Floats
