"""The exact weight of each slot under a measure, and a point that stands for it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from suffice.arrays import Floats, Ints
from suffice.columns.grid import Grid
from suffice.columns.measure import Measure
from suffice.engines.ensemble.counting.regions import Variable, as_mask, runs_of


class Weights:
    """Whole numbers, by slot. `values` has a row for each slot, and is valid where it can occur."""

    def __init__(self, weights: Sequence[int], values: Floats) -> None:
        self.values, self.before = values, [0, *accumulate(weights)]
        self.total = self.before[-1]
        occurs = np.array([weight > 0 for weight in weights])
        self.slots: Ints = np.flatnonzero(occurs)
        self.mask = as_mask(occurs)
        self.rank: Ints = np.append(0, occurs.cumsum())  # by edge: the slots before it that occur
        self.chances: Floats = np.array([weight / self.total for weight in weights if weight])

    def of(self, mask: int) -> int:
        return sum(self.before[end] - self.before[start] for start, end in runs_of(mask))


def cells_of(grid: Grid, columns: Ints, values: Floats) -> Ints:
    rows = np.zeros((len(values), len(grid.missing)))
    rows[:, columns] = values
    return grid.locate(rows)[:, columns]


def pinned(variable: Variable, row: Floats, cells: Ints) -> Weights:
    here = (variable.cells == cells[variable.columns]).all(axis=1)
    return Weights(here.astype(int).tolist(), np.tile(row[variable.columns], (len(here), 1)))


def drawn(variable: Variable, grid: Grid, measure: Measure, samples: Floats) -> Weights:
    """`samples` has a value of the measure's box for each cell that meets it."""
    column = variable.columns.item(0)
    if (group := measure.group_of.get(column)) is None:
        chances = measure.of_cells(grid, column)
        total = math.lcm(*(chance.denominator for chance in chances))
        weights = [chance.numerator * (total // chance.denominator) for chance in chances]
        return Weights(weights, samples[variable.cells])
    listed = measure.of_group(group)
    number = {cells: slot for slot, cells in enumerate(map(tuple, variable.cells.tolist()))}
    slots = [number[tuple(own)] for own in cells_of(grid, variable.columns, listed.values).tolist()]
    counts, values = np.zeros(len(number), np.int64), np.zeros(variable.cells.shape)
    np.add.at(counts, slots, listed.weights)
    values[slots] = listed.values
    return Weights(counts.tolist(), values)
