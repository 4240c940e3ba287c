"""What every query works with: the model's parts, and one row."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from suffice.arrays import Floats
from suffice.budget import Budget
from suffice.columns.column import Name
from suffice.columns.domain import Domain, Domains
from suffice.columns.features import Features
from suffice.columns.prices import Prices
from suffice.columns.schema import Rows
from suffice.decisions.decision import Decision
from suffice.engines.base import Engine
from suffice.engines.protocol import Probe
from suffice.models.goal import Goal
from suffice.records.encoding import encoded
from suffice.records.source import Parts, Question, Source

Result = TypeVar("Result", covariant=True)


class Case(NamedTuple):
    """One row, with the model's outcome for it."""

    rows: Rows
    at: int
    values: Floats
    outcome: Any
    usual: bool  # the domain serves this row as it is
    digest: object


class Draft(NamedTuple, Generic[Result]):
    """An answer that waits for the original's outcome on `row`, which must meet `goal`."""

    row: Floats
    goal: Goal
    finish: Callable[[Any], Result]


@dataclass
class Context:
    decision: Decision
    features: Features
    domains: Domains
    data: Floats | None
    engine: Engine

    def __post_init__(self) -> None:
        self.schema, self.model = self.decision.copy.schema, self.decision.copy.model
        self.source = Source(Parts(self.decision, self.features, self.domains, self.data))

    def cases(self, rows: Rows) -> list[Case]:
        usual, digests = self.domains.check(rows).tolist(), self.engine.digest(rows.values)
        outcomes = self.decision.outcomes(rows.values).tolist()
        each = zip(rows.values, outcomes, usual, digests, strict=True)
        return [Case(rows, i, *own) for i, own in enumerate(each)]

    def domain(self, case: Case, usual: Domain | None = None) -> Domain:
        usual = self.domains.usual if usual is None else usual
        return usual if case.usual else self.domains.around(case.values, usual)

    def probe(self, case: Case, domain: Domain, goal: Goal) -> Probe:
        return self.engine.probe(case.values, domain.box, goal, case.digest)

    @cached_property
    def nearness(self) -> Prices:
        """What makes one flip nearer than another, when the user has not said."""
        grid, schema = self.model.grid, self.schema
        low, high = self.domains.usual.box.ends()
        # Without bounds, the model's own splits give a column's scale.
        first, last = grid.first[:-1], np.maximum(grid.missing - 2, grid.first[:-1])
        low = np.where(low > -schema.largest, low, grid.high[first])
        high = np.where(high < schema.largest, high, grid.high[last])
        width = np.where(high > low, high / 2 - low / 2, 0.5)
        return Prices(np.where(schema.categorical, np.nan, 0.5 / width), np.ones(len(width)))

    def stuck(self, domain: Domain, features: Iterable[Name]) -> list[Name]:
        """The columns of these features that the model reads and the domain holds to one value."""
        names, columns = self.schema.names, self.features.columns_of(features)
        return [
            names[c] for c in columns if self.model.read[c] and names[c] in domain.single_valued
        ]

    def question(self, kind: str, **options: Any) -> Question:
        """What the records of a query's answers share."""
        return Question(self.source, kind, encoded(options) if options else {})

    def basics(self, domain: Domain, budget: Budget, question: Question) -> dict[str, Any]:
        """The fields that all answers share."""
        return {
            "question": question,
            "domain": domain,
            "usual_domain": self.domains.usual,
            "seconds": budget.elapsed,
            "feature_count": len(self.features.names),
            "noun": "feature" if self.features.grouped else "column",
            "describe": self.decision.describe,
            "tolerance": self.decision.tolerance and float(self.decision.tolerance),
            "tell": self.decision.tell,
        }
