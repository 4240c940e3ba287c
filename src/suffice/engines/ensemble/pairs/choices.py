"""The domain as a few values for each variable, which between them reach every leaf that it can."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from suffice.arrays import Floats, Ints
from suffice.columns.box import Box
from suffice.engines.generic.boxes import Part
from suffice.models.ensemble import Ensemble


class Choices:
    """A variable is a column, or a group that takes only its observed combinations.

    A *pick* numbers one of its values. A column's values rise, and a missing one comes last.
    """

    def __init__(self, model: Ensemble, features: Sequence[Sequence[int]], domain: Part) -> None:
        self.model, grid, box = model, model.grid, domain.box
        groups = {int(columns[0]): (columns, values) for columns, values in box.joint}
        own: list[list[Ints]] = [
            [groups[columns[0]][0]] if columns[0] in groups else list(np.array(columns)[:, None])
            for columns in features
        ]
        self.feature: Ints = np.repeat(np.arange(len(own)), list(map(len, own)))
        self.columns = [columns for each in own for columns in each]
        # A column that the model does not read has one value, and the variable after the last.
        self.variable_of: Ints = np.full(len(box.low), len(self.columns))
        values = list(domain.point[:, None])
        met, standing = grid.meets(box), grid.standing_for(box)
        for variable, columns in enumerate(self.columns):
            self.variable_of[columns] = variable
            if (first := columns.item(0)) in groups:
                table = _within(box, *groups[first])
            else:
                cells = slice(grid.first[first], grid.first[first + 1])
                table = standing[cells][met[cells], None]
            for column, numbers in zip(columns.tolist(), table.T, strict=True):
                values[column] = numbers
        self._start: Ints = np.cumsum([0, *map(len, values)])
        self.sizes: Ints = np.diff(self._start)[[columns[0] for columns in self.columns]]
        self._values = np.concatenate(values)
        self._cells = np.concatenate([grid.cells_of(*each) for each in enumerate(values)])
        self.view_variable: Ints = self.variable_of[model.view_column]
        self.keys = [  # by view, then by pick
            keys[self._cells[self._start[column] : self._start[column + 1]] - grid.first[column]]
            for keys, column in zip(model.view_keys, model.view_column.tolist(), strict=True)
        ]
        self.node_view: Ints = np.zeros(len(model.cut), np.int64)
        for view, nodes in enumerate(model.view_nodes):
            self.node_view[nodes] = view

    def _places(self, picks: Ints) -> Ints:
        padded = np.hstack([picks, np.zeros((len(picks), 1), np.int64)])
        return np.asarray(self._start[:-1] + padded.take(self.variable_of, axis=1))

    def rows(self, picks: Ints) -> Floats:
        return self._values[self._places(picks)]

    def scores(self, picks: Ints) -> Floats:
        return self.model.scores_in(self._cells[self._places(picks)])

    def picks(self, rows: Floats) -> Ints:
        """Picks that are like these rows: a group has the right cell in its first column only."""
        pick_of = np.zeros(len(self.model.grid.high), np.int64)
        places = np.arange(len(self._cells))
        pick_of[self._cells] = places - np.repeat(self._start[:-1], np.diff(self._start))
        return np.asarray(
            pick_of[self.model.grid.locate(rows)[:, [columns[0] for columns in self.columns]]]
        )

    def numbers(self, variable: int) -> int:
        """How many values of a one-column variable are not missing."""
        last = self._values[self._start[self.columns[variable][0] + 1] - 1]
        return self.sizes.item(variable) - int(np.isnan(last))


def _within(box: Box, columns: Ints, combinations: Floats) -> Floats:
    return np.asarray(combinations[box.holds(combinations, columns).all(axis=1)])
