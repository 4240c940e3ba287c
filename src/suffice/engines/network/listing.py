"""Every point of a finite measure by its number, so that a batch of them is one forward pass."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Floats, Ints
from suffice.budget import Budget
from suffice.columns.measure import Listed, Measure
from suffice.engines.network.search import WORK_A_STEP
from suffice.models.network import Network

_VALUES_A_BATCH = 2**18  # of the rows and the neurons, so that a batch stays in the cache
_LEAST_BATCH = 64
_WORK_A_VALUE = 20  # what numpy's passes over one cost, in a kernel's multiplications
_LONGEST_AXIS = 2**22


class Axis(NamedTuple):
    """The values of a column or of a joint group, each with a whole weight above 0."""

    columns: list[int]
    values: Floats  # (count, columns)
    weights: NDArray[Any]


def whole_type(largest: int) -> type:
    return np.int64 if largest < 2**62 else object


def _axis(model: Network, measure: Measure, column: int) -> Axis | None:
    if (group := measure.group_of.get(column)) is not None:
        rows = measure.of_group(group)
        return Axis(measure.box.joint[group][0].tolist(), rows.values, rows.weights)
    weights: NDArray[Any]
    own, grid = measure.of(column), model.grid
    if not model.smooth[column]:
        chances = measure.of_cells(grid, column)
        values = grid.standing_for(measure.box)[grid.first[column] : grid.first[column + 1]]
        scale = math.lcm(*(chance.denominator for chance in chances))
        weights = np.array([int(chance * scale) for chance in chances], whole_type(scale))
    else:
        if isinstance(own, Listed):
            values, counts = own.values, own.weights
        elif own.whole and own.high - own.low < _LONGEST_AXIS and max(-own.low, own.high) < 2**53:
            values = np.arange(own.low, own.high + 1)
            counts = np.ones(len(values), np.int64)
        else:
            return None
        total, (gaps, every) = max(int(counts.sum()), 1), Fraction(own.missing).as_integer_ratio()
        gap: NDArray[Any] = np.array([gaps * total], whole_type(every * total))
        values = np.append(values, np.nan)
        weights = np.append(counts.astype(gap.dtype) * (every - gaps), gap)
    return Axis([column], values[weights > 0, None], weights[weights > 0])


def axes_of(
    model: Network, measure: Measure, columns: Sequence[int], most: int
) -> list[Axis] | None:
    """None if these columns have more than `most` settings that the model tells apart."""
    axes, size, done = list[Axis](), 1, set[int]()
    for column in columns:
        if column not in done:
            if (axis := _axis(model, measure, column)) is None:
                return None
            if (size := size * len(axis.values)) > most:
                return None
            axes.append(axis)
            done.update(axis.columns)
    return axes


class Listing:
    """Points are numbered with the last axis fastest. Other columns are as in `row`."""

    def __init__(self, model: Network, axes: list[Axis], row: Floats) -> None:
        self.axes, self.row = axes, row
        self.size = math.prod(len(axis.values) for axis in axes)
        self.total = math.prod(int(axis.weights.sum()) for axis in axes)
        values = len(row) + sum(len(layer.bias) for layer in model.layers)
        self._batch = max(_LEAST_BATCH, _VALUES_A_BATCH // values)
        self._work = _WORK_A_VALUE * values + sum(layer.weights.size for layer in model.layers)

    def steps(self, count: int) -> int:
        return 1 + count * self._work // WORK_A_STEP

    def _places(self, numbers: Ints, axes: list[Axis]) -> Iterator[tuple[Axis, Ints]]:
        for axis in reversed(axes):
            numbers, place = np.divmod(numbers, len(axis.values))
            yield axis, place

    def rows(self, numbers: Ints) -> Floats:
        rows = np.tile(self.row, (len(numbers), 1))
        for axis, place in self._places(numbers, self.axes):
            rows[:, axis.columns] = axis.values[place]
        return rows

    def weights(self, numbers: Ints) -> NDArray[Any]:
        weights: NDArray[Any] = np.ones(len(numbers), whole_type(self.total))
        for axis, place in self._places(numbers, self.axes * (self.total > self.size)):
            weights *= axis.weights.astype(weights.dtype)[place]
        return weights

    def batches(self, budget: Budget) -> Iterator[tuple[Ints, Floats]]:
        """Numbers and rows, in order, for as long as the budget lasts."""
        slow, inner = list(self.axes), 1
        while slow and inner * len(slow[-1].values) <= self._batch:
            inner *= len(slow.pop().values)
        # The fast axes repeat, so their values are laid out once.
        block, stride = self.rows(np.arange(inner)), self._batch // inner * inner
        for start in range(0, self.size, stride):
            if budget.exhausted:
                return
            numbers = np.arange(start, min(start + stride, self.size))
            rows = np.tile(block, (len(numbers) // inner, 1, 1))
            for axis, place in self._places(numbers[::inner] // inner, slow):
                rows[:, :, axis.columns] = axis.values[place, None]
            budget.spent += self.steps(len(numbers))
            yield numbers, rows.reshape(len(numbers), -1)
