"""What is worked out once for a model, a box or a goal, and shared by all rows."""

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.columns.box import Box
from suffice.engines.linear.exactness import Scorecard
from suffice.engines.linear.pieces import Pieces, combinations_of, pieces_of
from suffice.engines.linear.sums import Sums
from suffice.models.goal import Goal
from suffice.models.linear import Linear


class Layout:
    def __init__(self, model: Linear, features: Sequence[Sequence[int]], domain: Box) -> None:
        self.model, self.scorecard = model, Scorecard(model)
        self._lengths = np.array([len(columns) for columns in features])
        self._columns: Ints = np.concatenate(features)
        self._first = np.cumsum(self._lengths) - self._lengths
        # Every box has the joint groups of the domain.
        self._combinations = [combinations_of(model, *group) for group in domain.joint]
        self._pieces: WeakKeyDictionary[Box, Pieces] = WeakKeyDictionary()
        self._sums: WeakKeyDictionary[Goal, Sums] = WeakKeyDictionary()

    def sums(self, goal: Goal) -> Sums:
        if (sums := self._sums.get(goal)) is None:
            sums = self._sums[goal] = Sums(self.model, goal)
        return sums

    def pieces(self, box: Box) -> Pieces:
        if (pieces := self._pieces.get(box)) is None:
            pieces = self._pieces[box] = pieces_of(self.model, box)
        return pieces

    def pieces_from(self, row: Floats, box: Box) -> Pieces:
        """With the combinations that this row may move to."""
        pieces = self.pieces(box)
        for group in range(len(box.joint)):
            own, at = self._combinations[group], box.moves(group, row)
            pieces = pieces.joined(
                Pieces(own.column[at], own.ends[at], own.terms[at], own.sizes[at])
            )
        return pieces

    def columns(self, features: Bools) -> Bools:
        columns = np.zeros(len(self.model.read), bool)
        columns[self._columns] = features.repeat(self._lengths)
        return columns

    def losses(self, values: Floats, floors: Floats) -> Floats:
        """How far each feature can lower each sum, (..., feature, side, inequality)."""
        by_column = np.maximum(values - floors, 0.0).take(self._columns, axis=-3)
        if len(self._first) == len(self._columns):
            return by_column
        return np.add.reduceat(by_column, self._first, axis=-3)
