"""What every query works with: the model's parts, and one row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from suffice.answers.answer import Answer, Changed
from suffice.arrays import Floats
from suffice.budget import Budget
from suffice.columns.domain import Domain, Domains
from suffice.columns.features import Features
from suffice.columns.rounding import short_number
from suffice.columns.schema import Rows
from suffice.engines.protocol import Change, Engine
from suffice.models.goal import Goal
from suffice.readers.copy import Copy

Result = TypeVar("Result", bound=Answer, covariant=True)


class Case(NamedTuple):
    """One row, with the model's outcome for it."""

    rows: Rows
    at: int
    values: Floats
    outcome: int
    usual: bool  # the domain serves this row as it is


class Draft(NamedTuple, Generic[Result]):
    """An answer that waits for the original's outcome on `row`, which must meet `goal`."""

    row: Floats
    goal: Goal
    finish: Callable[[int], Result]


@dataclass
class Context:
    copy: Copy
    features: Features
    domains: Domains
    engine: Engine

    def cases(self, rows: Rows) -> list[Case]:
        usual, outcomes = (
            self.domains.check(rows).tolist(),
            self.copy.outcomes(rows.values).tolist(),
        )
        return [Case(rows, i, rows.values[i], outcomes[i], usual[i]) for i in range(len(usual))]

    def domain(self, case: Case, usual: Domain | None = None) -> Domain:
        usual = self.domains.usual if usual is None else usual
        return usual if case.usual else self.domains.around(case.values, usual)

    def basics(self, domain: Domain, budget: Budget) -> dict[str, Any]:
        """The fields that all answers share."""
        noun = "feature" if self.features.grouped else "column"
        count = len(self.features.names)
        return {"domain": domain, "seconds": budget.elapsed, "feature_count": count, "noun": noun}

    def apply(self, case: Case, change: Change, domain: Domain) -> tuple[Floats, Changed]:
        """Pick a value for each change: in the domain, near the row, and easy to type."""
        schema, box, row = self.copy.schema, domain.box, case.values.copy()
        values, changes = {}, {}
        for column, (low, high) in sorted(change.items()):
            old, new = row.item(column), low
            near = old if old == old else 0.0
            if low == low and column in box.listed:
                numbers = box.numbers(column)
                numbers = numbers[(low <= numbers) & (numbers <= high)]
                new = numbers.item(np.abs(numbers - near).argmin())
            elif low == low:
                kind = case.rows.kinds[column]
                whole = box.whole.item(column) or kind == "whole"
                whole = whole or (near.is_integer() and self._looks_whole(column))
                low, high = max(low, box.low.item(column)), min(high, box.high.item(column))
                new = short_number(low, high, near, whole=whole, float32=kind == "float32")
            row[column], values[column] = new, schema.value(column, new)
            changes[schema.names[column]] = schema.value(column, old), values[column]
        return row, Changed(case.rows, case.at, values, changes)

    def __post_init__(self) -> None:
        self._looks_whole = cache(self._splits_like_whole_numbers)

    def _splits_like_whole_numbers(self, column: int) -> bool:
        halves = 2 * self.copy.ensemble.grid.cuts(column)
        return bool((np.abs(halves - np.round(halves)) <= 1e-6 * (1 + np.abs(halves))).all())
