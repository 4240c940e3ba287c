"""Conditions as wide as they can be, from the engine's shortcut or from checks on whole boxes."""

from __future__ import annotations

from functools import partial

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.columns.box import Box
from suffice.columns.column import Name
from suffice.columns.domain import Domain
from suffice.columns.values import Values
from suffice.engines.protocol import Probe, Widened
from suffice.models.goal import Goal
from suffice.queries.context import Context
from suffice.search.shrink import first_patience
from suffice.search.widen import widen_column

STEPS_OF_A_SLOPE = 4096  # on each side of the row, where a score moves within a cell
MOST_WHOLE_STEPS = 2**19  # Up to here every whole number is a step.


def widen(
    context: Context,
    probe: Probe,
    row: Floats,
    domain: Domain,
    goal: Goal,
    held: Bools,
    columns: list[int],
    budget: Budget,
) -> tuple[dict[Name, Values], tuple[Name, ...]]:
    """The conditions on `columns`, widened in that order, and the columns left undecided."""
    members = context.features.member_columns
    pinned = [column for member in np.flatnonzero(held) for column in members[member]]
    read: Ints = np.array([column for column in columns if column in pinned], np.int64)
    found = probe.widen(held, read, budget)
    if found is None:
        found = _Boxes(context, row, domain.box, goal, pinned, budget).widen(read)
    inner, names = Domain(context.schema, found.box, domain.origin), context.schema.names
    conditions = {names[c]: (inner if c in pinned else domain)[names[c]] for c in sorted(columns)}
    return conditions, tuple(names[column] for column in sorted(found.undecided))


class _Boxes:
    def __init__(
        self,
        context: Context,
        row: Floats,
        outer: Box,
        goal: Goal,
        pinned: list[int],
        budget: Budget,
    ) -> None:
        self.context, self.row, self.outer, self.goal, self.budget = (
            context,
            row,
            outer,
            goal,
            budget,
        )
        self.inner = outer.copy()
        for column in pinned:
            self.inner.pin(column, row.item(column))

    def widen(self, columns: Ints) -> Widened:
        undecided = []
        for column in columns.tolist():
            low, high = self._pieces(column)
            value = self.row[column]
            home = np.isnan(low) if np.isnan(value) else (low <= value) & (value <= high)
            ordered = 0 if column in self.outer.listed else int((low == low).sum())
            test = partial(self._is_safe, column, low, high)
            kept, decided = widen_column(len(low), ordered, int(home.argmax()), test)
            self.inner.take(column, self.outer, low[kept], high[kept])
            undecided += [] if decided else [column]
        return Widened(self.inner, undecided)

    def _pieces(self, column: int) -> tuple[Floats, Floats]:
        model, outer, value = self.context.model, self.outer, self.row.item(column)
        cells = slice(model.grid.first[column], model.grid.missing[column])
        tops, (least, most) = model.grid.high[cells], (end[column] for end in outer.ends())
        if column in outer.listed:
            low = high = outer.numbers(column)
        else:
            if seen := [own[:, group == column] for group, own in outer.joint if column in group]:
                # Values of one cell differ here: each brings in combinations of its own.
                values = np.append(seen[0], value)
                values = values[values == values]
                tops = np.unique([*tops, *values, *np.nextafter(values, -np.inf)])
            elif model.smooth[column] and least <= most:
                middle = value if value == value else least
                steps = STEPS_OF_A_SLOPE
                if outer.whole[column]:
                    steps = int(np.clip(most - least, 1, MOST_WHOLE_STEPS))
                sides = np.linspace([least, middle], [middle, most], steps + 1)
                tops = np.unique([*tops, *sides.ravel(), np.nextafter(middle, -np.inf)])
            with np.errstate(over="ignore"):
                low = np.maximum(np.append(least, np.nextafter(tops[:-1], np.inf)), least)
            high = np.minimum(tops, most)
            if outer.whole[column]:
                low, high = np.ceil(low), np.floor(high)
            low, high = low[low <= high], high[low <= high]
        gap = [np.nan] * bool(outer.missing[column])
        return np.append(low, gap), np.append(high, gap)

    def _is_safe(
        self, column: int, low: Floats, high: Floats, run: range
    ) -> tuple[int, int] | None:
        box, budget, pieces = self.inner.copy(), self.budget, sorted(run)
        box.take(column, self.outer, low[pieces], high[pieces])
        probe = self.context.engine.probe(self.row, box, self.goal)
        free = np.zeros(len(self.context.features.members), bool)
        if (safe := probe.check(free, budget, first_patience(probe, budget, 0))) is None:
            return None
        return (len(run), len(run)) if safe else (0, len(run) - 1)
