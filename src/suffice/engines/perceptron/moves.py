"""The ways in which a box lets a row's sum move, and the sums that meet a goal."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from suffice.arrays import Bools, Floats, Integers, Ints
from suffice.columns.box import Box
from suffice.engines.subset_sums.addends import Stretch
from suffice.engines.subset_sums.reach import subsets_of
from suffice.models.goal import Goal
from suffice.models.perceptron import Perceptron


class Layout:
    """A *mover* is a column, or a joint group under its first column. They go by feature."""

    def __init__(self, model: Perceptron, features: Sequence[Sequence[int]], domain: Box) -> None:
        self.model, self.count = model, len(features)
        columns = np.fromiter(chain.from_iterable(features), np.int64)
        owner = np.repeat(np.arange(len(features)), np.fromiter(map(len, features), np.int64))
        kept = ~np.isin(columns, [c for group, _ in domain.joint for c in group[1:].tolist()])
        self.columns: Ints = columns[kept]
        self.owner: Ints = owner[kept]
        self.joint = [int((self.columns == group[0]).argmax()) for group, _ in domain.joint]
        self.plain = len(self.columns) == self.count and not domain.joint  # a column to a feature
        self._first = np.flatnonzero(np.diff(self.owner, prepend=-1))

    def movers(self, features: Bools) -> Ints:
        return np.flatnonzero(features[self.owner])

    def by_feature(self, numbers: Integers) -> Integers:
        return numbers if self.plain else np.add.reduceat(numbers, self._first)


class Moves:
    """A mover may always stay as it is in the row, which is the option 0."""

    def __init__(self, layout: Layout, row: Floats, box: Box) -> None:
        self.layout, self.row, self.box, units = layout, row, box, layout.model.units
        self.sum = int(layout.model.sums(row[None])[0])
        flips = np.where(box.holds(1 - row), np.where(row == 0, units, -units), 0)
        self.options = subsets_of(flips[layout.columns])  # (mover, option), rising
        self._groups: dict[int, tuple[Ints, Floats, Integers]] = {}
        for group, (mover, (columns, seen)) in enumerate(zip(layout.joint, box.joint, strict=True)):
            rows = np.vstack([row[columns], seen[box.moves(group, row)]])
            steps = (rows - row[columns]).astype(np.int64) @ units[columns]
            self._groups[mover], distinct = (columns, rows, steps), np.unique(steps)
            width = max(len(distinct), self.options.shape[1])
            self.options = self.options[:, np.minimum(np.arange(width), self.options.shape[1] - 1)]
            self.options[mover] = distinct[np.minimum(np.arange(width), len(distinct) - 1)]

    @cached_property
    def down(self) -> Integers:
        """By feature: how far it can lower the sum."""
        return self.layout.by_feature(-self.options[:, 0])

    @cached_property
    def up(self) -> Integers:
        return self.layout.by_feature(self.options[:, -1])

    def reach(self, features: Bools) -> Stretch:
        """The least and greatest change that these features can make."""
        return -int(self.down[features].sum()), int(self.up[features].sum())

    def moved(self, movers: Ints, steps: Integers, start: Floats | None = None) -> Floats:
        """`start`, or the row, with each of these movers at the option given."""
        point = (self.row if start is None else start).copy()
        columns = self.layout.columns[movers]
        point[columns] = np.where(steps != 0, 1 - self.row[columns], self.row[columns])
        for at in np.flatnonzero(np.isin(movers, self.layout.joint)).tolist():
            group, rows, own = self._groups[movers.item(at)]
            point[group] = rows[(own == steps[at]).argmax()]
        return point

    def at_end(self, features: Bools, highest: bool, start: Floats | None = None) -> Floats:
        movers = self.layout.movers(features)
        return self.moved(movers, self.options[movers, -int(highest)], start)


def stretches(model: Perceptron, goal: Goal) -> list[Stretch]:
    """The sums that meet the goal. An open end lies at the model's size, which no sum passes."""
    found = []
    for option in goal.options:
        low, high = -model.size, model.size
        for below in option:
            ((_, sign),), most = below.terms, model.most_units(below, goal)
            low, high = (low, min(high, most)) if sign > 0 else (max(low, -most), high)
        if low <= high:
            found.append((low, high))
    return found
