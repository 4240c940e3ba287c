"""A weighted sum of the estimator's inputs, over the user's columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.columns.column import Column
from suffice.columns.grid import Grid
from suffice.errors import UnsupportedModel
from suffice.models.inputs import Inputs, Unchanged

_EXTRA_ROUNDINGS = 16  # for the steps before the sum, whose rounding bends an affine input


@dataclass(frozen=True)
class Weights:
    matrix: Floats  # (inputs, scores)
    intercept: Floats
    roundoff: float = 2.0**-53  # of the floats in which the library computes
    offset: float = 0.0  # a magnitude that the steps before the sum round too, and then cancel


class Linear:
    """A score is its intercept plus one *term* for each column.

    Within a cell, a column's terms for all scores move along one line and never turn back, so
    any signed sum of them is least and greatest at the ends of the cell.
    """

    def __init__(self, weights: Weights, columns: Sequence[Column], inputs: Inputs) -> None:
        self.weights, self.inputs = weights, inputs
        self.names = [column.name for column in columns]
        self.grid = Grid(columns, [inputs.breaks(column) for column in range(len(columns))])
        self._of_column = [weights.matrix[inputs.column == c] for c in range(len(columns))]
        self.read: Bools = np.array([own.any() for own in self._of_column])
        self._bare = ~np.isin(np.arange(len(columns)), inputs.column[~inputs.bare])
        self.smooth: Bools = np.array([self._moves(c, one) for c, one in enumerate(columns)])
        self.curved: Bools = self.smooth & np.isin(
            np.arange(len(columns)), inputs.column[inputs.curved]
        )
        self._by_column = np.argsort(inputs.column, kind="stable")
        self._fed, self._first = np.unique(inputs.column[self._by_column], return_index=True)
        # Both our sum and the library's may be off, in any order of addition.
        self.relative_error = 2 * (len(weights.matrix) + _EXTRA_ROUNDINGS) * weights.roundoff

    def _moves(self, at: int, column: Column) -> bool:
        cells = slice(self.grid.first[at], self.grid.missing[at])
        if column.categories is not None or not self.read[at]:
            return False
        if self._bare[at] and column.ends[0] < column.ends[1] and cells.stop == cells.start + 1:
            return True
        with np.errstate(all="ignore"):
            low, high = (self.inputs.of(at, end[cells]) for end in (self.grid.low, self.grid.high))
        moving = (low != high) & self._of_column[at].any(axis=1)
        bends = (moving & self.inputs.curved[self.inputs.column == at]).any(axis=1)
        if (bends & (moving.sum(axis=1) > 1)).any():
            raise UnsupportedModel(
                f"Column {column.name!r} reaches this linear model twice, once through a curve, so "
                "its effect need not be monotone. Feed it through one transformer, or bin it."
            )
        return bool(moving.any())

    def terms(self, column: int, numbers: Floats) -> Floats:
        """(numbers, scores)"""
        return np.asarray(self.inputs.of(column, numbers) @ self._of_column[column])

    def sizes(self, column: int, numbers: Floats) -> Floats:
        """For each number, the most that the column adds to the magnitude of any score's sum."""
        sizes: Floats = np.abs(self.inputs.of(column, numbers)) @ np.abs(self._of_column[column])
        return np.asarray(sizes.max(axis=1))

    def at(self, columns: Ints, numbers: Floats) -> tuple[Floats, Floats]:
        """Terms and sizes for numbers (n, m), where each of the n is of the column given."""
        if isinstance(self.inputs, Unchanged):
            terms = numbers[..., None] * self.weights.matrix[columns, None]
            return terms, np.abs(terms).max(axis=-1)
        terms = np.empty((*numbers.shape, len(self.weights.intercept)))
        sizes = np.empty(numbers.shape)
        for column in set(columns.tolist()):
            own = columns == column
            terms[own] = self.terms(column, numbers[own].ravel()).reshape(-1, *terms.shape[1:])
            sizes[own] = self.sizes(column, numbers[own].ravel()).reshape(-1, numbers.shape[1])
        return terms, sizes

    def by_column(self, rows: Floats) -> tuple[Floats, Floats]:
        """Terms (rows, columns, scores), and sizes (rows, columns)."""
        products = self.inputs.all(rows)[..., None] * self.weights.matrix
        if isinstance(self.inputs, Unchanged):
            return products, np.abs(products).max(axis=-1)
        products = products[:, self._by_column]
        terms, sizes = np.zeros((*rows.shape, products.shape[-1])), np.zeros(rows.shape)
        terms[:, self._fed] = np.add.reduceat(products, self._first, axis=1)
        sizes[:, self._fed] = np.add.reduceat(np.abs(products), self._first, axis=1).max(axis=-1)
        return terms, sizes

    def scores(self, rows: Floats) -> Floats:
        return self.inputs.all(rows) @ self.weights.matrix + self.weights.intercept

    def error(self, rows: Floats) -> Floats:
        matrix, intercept = np.abs(self.weights.matrix), np.abs(self.weights.intercept)
        magnitude = np.abs(self.inputs.all(rows)) @ matrix + intercept
        return np.asarray(self.relative_error * magnitude.max(axis=1))
