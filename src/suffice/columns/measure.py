"""How likely each value of a freed column is."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from suffice.arrays import Floats, Ints
from suffice.columns.box import Box
from suffice.columns.grid import Grid
from suffice.columns.schema import Schema
from suffice.errors import BadInput

MEASURES = ("uniform", "columns", "rows")


class Listed(NamedTuple):
    """Rising numbers, or the rows of a joint group, each with a whole weight."""

    values: Floats
    weights: Ints
    missing: Fraction = Fraction(0)  # the chance of a missing value; the rest share what is left


class Even(NamedTuple):
    """Every number, or every whole one, from `low` to `high` is as likely as any other."""

    low: float
    high: float
    whole: bool
    missing: Fraction = Fraction(0)


class Measure:
    """Columns, and the joint groups of the box, are drawn independently from within the box.

    They are `even` over it, or else as frequent as in `data`.
    """

    def __init__(self, schema: Schema, box: Box, data: Floats | None, even: bool) -> None:
        self.schema, self.box, self.data, self.even = schema, box, data, even
        self.group_of = {c: g for g, (own, _) in enumerate(box.joint) for c in own.tolist()}
        self._known: dict[int, Listed | Even] = {}
        self._groups: dict[int, Listed] = {}

    @cached_property
    def _ends(self) -> tuple[Floats, Floats]:
        return self.box.ends()

    def of(self, column: int) -> Listed | Even:
        """For a column outside the joint groups."""
        if column not in self._known:
            self._known[column] = self._even(column) if self.even else self._seen(column)
        return self._known[column]

    def _even(self, column: int) -> Listed | Even:
        box, name = self.box, self.schema.names[column]
        low, high = self._ends[0].item(column), self._ends[1].item(column)
        if low > high:
            return Listed(np.empty(0), np.empty(0, np.int64), Fraction(1))
        if column in box.listed or low == high:
            numbers = box.numbers(column) if column in box.listed else np.array([low])
            missing = self._missing(column, len(numbers))
            return Listed(numbers, np.ones(len(numbers), np.int64), missing)
        if max(-low, high) >= self.schema.largest[column]:
            raise BadInput(
                f"Column {name!r} has no bounds, so it has no uniform measure. "
                "Give the Explainer data, or a domain that bounds it."
            )
        whole = bool(box.whole[column])
        return Even(low, high, whole, self._missing(column, int(high - low) + 1 if whole else None))

    def _missing(self, column: int, values: int | None) -> Fraction:
        if not self.box.missing[column]:
            return Fraction(0)
        if self.data is not None:
            return Fraction(int(np.isnan(self.data[:, column]).sum()), len(self.data))
        if values is None:
            raise BadInput(
                f"Column {self.schema.names[column]!r} may be missing, and only data can say how "
                "often. Give the Explainer data."
            )
        return Fraction(1, values + 1)

    def _seen(self, column: int) -> Listed:
        seen = self._within(np.array([column]), self.data)[:, 0]
        numbers, counts = np.unique(seen[~np.isnan(seen)], return_counts=True)
        return Listed(numbers, counts, 1 - Fraction(int(counts.sum()), len(seen)))

    def _within(self, columns: Ints, rows: Floats | None) -> Floats:
        assert rows is not None
        inside: Floats = rows[:, columns][self.box.holds(rows[:, columns], columns).all(axis=1)]
        if not len(inside):
            names = [self.schema.names[column] for column in columns.tolist()]
            raise BadInput(f"No row of the data has values of {names} in the domain. Widen it.")
        return inside

    def of_group(self, group: int) -> Listed:
        if group not in self._groups:
            seen = np.nan_to_num(self._within(self.box.joint[group][0], self.data), nan=np.inf)
            rows, counts = np.unique(seen, axis=0, return_counts=True)
            weights = np.ones_like(counts) if self.even else counts
            self._groups[group] = Listed(np.where(rows == np.inf, np.nan, rows), weights)
        return self._groups[group]

    def between(self, column: int, low: float, high: float) -> Fraction:
        """The chance of a number in this closed range. Ranges of adjacent floats leave no gap."""
        own = self.of(column)
        if isinstance(own, Listed):
            inside = int(own.weights[(low <= own.values) & (own.values <= high)].sum())
            return (1 - own.missing) * Fraction(inside, int(own.weights.sum()) or 1)
        low, high = max(low, own.low), min(high, own.high)
        if low > high:
            return Fraction(0)
        if own.whole:
            count = math.floor(high) - math.ceil(low) + 1
            return (1 - own.missing) * Fraction(count, int(own.high) - int(own.low) + 1)
        length = Fraction(high) - Fraction(max(math.nextafter(low, -math.inf), own.low))
        return (1 - own.missing) * length / (Fraction(own.high) - Fraction(own.low))

    def of_cells(self, grid: Grid, column: int) -> list[Fraction]:
        """The chance of each of a column's cells, the missing one last."""
        cells = slice(grid.first[column], grid.missing[column])
        ends = zip(grid.low[cells].tolist(), grid.high[cells].tolist(), strict=True)
        return [*(self.between(column, *own) for own in ends), self.of(column).missing]

    def within(self, box: Box, column: int) -> Fraction:
        """The chance that a column, or its whole joint group, falls in a part of the box."""
        if (group := self.group_of.get(column)) is not None:
            own = self.of_group(group)
            inside = box.holds(own.values, box.joint[group][0]).all(axis=1)
            return Fraction(int(own.weights[inside].sum()), int(own.weights.sum()))
        ranges = [(box.low.item(column), box.high.item(column))]
        if column in box.listed:
            ranges = [(number, number) for number in box.numbers(column).tolist()]
        missing = self.of(column).missing if box.missing[column] else Fraction(0)
        return sum((self.between(column, *own) for own in ranges), missing)

    def draw(self, rows: Floats, columns: list[int], random: np.random.Generator) -> None:
        """Fill in these columns, which include all or none of each joint group."""
        count = len(rows)
        if self.schema.bits and self.even and not self.box.joint:  # There may be a million columns.
            low, high = (end[columns] for end in self._ends)
            rows[:, columns] = np.clip(random.integers(2, size=(count, len(columns))), low, high)
            return
        for group in {self.group_of[column] for column in columns if column in self.group_of}:
            rows[:, self.box.joint[group][0]] = _drawn(self.of_group(group), count, random)
        for column in (column for column in columns if column not in self.group_of):
            own = self.of(column)
            if isinstance(own, Listed):
                numbers = _drawn(own, count, random) if len(own.values) else np.zeros(count)
            else:
                along = random.random(count)  # The range's width may be too large for a float.
                numbers = np.maximum(
                    (1 - along) * own.low + along * (own.high + own.whole), own.low
                )
                numbers = np.minimum(np.floor(numbers) if own.whole else numbers, own.high)
            rows[:, column] = np.where(random.random(count) < float(own.missing), np.nan, numbers)


def _drawn(listed: Listed, count: int, random: np.random.Generator) -> Floats:
    running = np.cumsum(listed.weights)
    return listed.values[running.searchsorted(random.integers(running[-1], size=count), "right")]
