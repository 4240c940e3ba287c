"""What every query works with: the model's parts, and one row."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.columns.column import Name
from suffice.columns.domain import Domain, Domains
from suffice.columns.features import Features
from suffice.columns.prices import Prices
from suffice.columns.schema import Rows
from suffice.decisions.decision import Decision
from suffice.engines.base import Engine
from suffice.engines.choose import engine_for
from suffice.engines.protocol import Probe
from suffice.models.goal import Goal
from suffice.records.source import Parts, Question, Source
from suffice.search.hitting import load_kernels

Result = TypeVar("Result", covariant=True)

_VALUES_AT_ONCE = 2**16


class Case(NamedTuple):
    """One row, with the model's outcome for it."""

    rows: Rows
    at: int
    values: Floats
    outcome: Any
    usual: bool  # the domain serves this row as it is
    digest: object
    claim: tuple[Name, ...] | None = None  # the features to audit


@dataclass
class Block:
    """Rows that have passed every check, with what is known of each before its search."""

    rows: Rows
    at: Ints  # which of `rows` these are
    outcomes: NDArray[Any]
    usual: Bools
    claims: NDArray[np.object_]

    def __len__(self) -> int:
        return len(self.at)

    def __getitem__(self, which: slice | Ints) -> Block:
        known = self.outcomes[which], self.usual[which], self.claims[which]
        return Block(self.rows, self.at[which], *known)

    def bare(self) -> Block:
        """With just what a search needs, and nothing of any other row."""
        rows = Rows.of_numbers(self.rows.values[self.at])
        return replace(self, rows=rows, at=np.arange(len(self)))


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

    @staticmethod
    def of(
        decision: Decision, features: Features, domains: Domains, data: Floats | None
    ) -> Context:
        engine = engine_for(decision.copy.model, features.member_columns, domains.usual.box)
        engine.seeds = data
        engine.prepare(decision.likely_goals())
        load_kernels()
        return Context(decision, features, domains, data, engine)

    def __reduce__(self) -> tuple[Any, ...]:
        """The engine is left out of a pickle, and built again from the rest."""
        return Context.of, (self.decision, self.features, self.domains, self.data)

    def block(self, rows: Rows) -> Block:
        usual, count = self.domains.check(rows), len(rows.values)
        outcomes = self.decision.outcomes(rows.values)
        return Block(rows, np.arange(count), outcomes, usual, np.full(count, None))

    def case(self, row: Rows) -> Case:
        """For a single row, which a block would slow down."""
        usual, outcomes = self.domains.check(row), self.decision.outcomes(row.values)
        known = outcomes.tolist()[0], usual.item(), self.engine.digest(row.values)[0]
        return Case(row, 0, row.values[0], *known)

    def cases(self, block: Block) -> Iterator[Case]:
        size = 1 + _VALUES_AT_ONCE // len(self.schema.names)
        for start in range(0, len(block), size):
            part = block if len(block) <= size else block[start : start + size]
            values = part.rows.values[part.at]
            known = part.outcomes.tolist(), part.usual.tolist(), self.engine.digest(values)
            each = zip(repeat(part.rows), part.at.tolist(), values, *known, part.claims.tolist())
            yield from map(Case._make, each)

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
        """What the records of a query's answers share. The options must not change later."""
        return Question(self.source, kind, options)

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
