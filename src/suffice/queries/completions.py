"""Completions of a row: counted, or drawn, by one of the measures."""

from __future__ import annotations

from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from suffice.answers.share import Share
from suffice.arrays import Bools, Floats
from suffice.budget import Budget, Limits
from suffice.columns import names
from suffice.columns.domain import Domain
from suffice.columns.measure import MEASURES, Measure
from suffice.columns.points import inside
from suffice.engines.questions import Bounds, PairQuestion
from suffice.errors import BadInput
from suffice.queries.context import Case, Context
from suffice.queries.row_query import RowQuery

_ROWS_A_STEP = 16
_CHUNK_VALUES = 200_000
_ESTIMATE_ROWS = 100_000


def check_measure(context: Context, measure: str) -> str:
    if measure not in MEASURES:
        raise names.unknown(measure, MEASURES, "measure")
    if measure != "uniform" and context.data is None:
        raise BadInput(f'The measure "{measure}" comes from data. Give the Explainer data.')
    return measure


class Completions:
    """Of one row, or with no `case` of every input, each drawn by the same measure."""

    def __init__(self, context: Context, case: Case | None, domain: Domain, measure: str) -> None:
        self.context, self.case, self.domain, self.by_rows = (
            context,
            case,
            domain,
            measure == "rows",
        )
        self.measure = Measure(context.schema, domain.box, context.data, measure == "uniform")
        self.everything: Bools = np.ones(len(context.features.members), bool)
        self.chunk = max(1, _CHUNK_VALUES // len(context.schema.names))

    def _real(self, free: Bools) -> Floats:
        """The rows of the data whose values of these features are in the domain."""
        data, columns = self.context.data, self.context.engine.columns(free)
        assert data is not None
        rows: Floats = data[self.domain.box.holds(data)[:, columns].all(axis=1)]
        if not len(rows):
            raise BadInput("No row of the data lies within the domain. Widen it, or use more data.")
        return rows

    def draw(self, free: Bools, count: int, random: np.random.Generator) -> Floats:
        """Rows of which only the free features mean anything."""
        if self.by_rows:
            return (real := self._real(free))[random.integers(len(real), size=count)]
        start = inside(self.domain.box) if self.case is None else self.case.values
        rows = np.tile(np.asarray(start), (count, 1))
        self.measure.draw(rows, self.context.engine.columns(free), random)
        return rows

    def kept(self, rows: Floats, held: Bools, others: Floats, budget: Budget) -> int:
        """How many `others` keep the prediction of `rows` (one or each) given the held values."""
        decision, mixed, columns = (
            self.context.decision,
            others.copy(),
            self.context.engine.columns(held),
        )
        mixed[:, columns] = rows[:, columns]
        budget.spent += 1 + len(others) // _ROWS_A_STEP
        own = decision.outcomes(rows) if self.case is None else np.array([self.case.outcome])
        return int((~PairQuestion(decision, ~held).is_met(own, decision.outcomes(mixed))).sum())

    def bounds(self, held: Bools, budget: Budget, level: Fraction | None = None) -> Bounds:
        context, case = self.context, self.case
        if held.all():
            return Bounds(Fraction(1), Fraction(1))
        if self.by_rows:
            return self._by_rows(held, budget)
        if case is None:
            return context.engine.agreement(context.decision, held, self.measure, budget)
        goal = context.decision.other_than(case.outcome)
        return context.engine.count(case.values, held, goal, self.measure, budget, level)

    def _by_rows(self, held: Bools, budget: Budget) -> Bounds:
        others = self._real(~held)
        firsts = self._real(self.everything) if self.case is None else self.case.values[None]
        kept = seen = 0
        total = len(firsts) * len(others)
        while seen < total and not budget.exhausted:
            first, other = np.divmod(np.arange(seen, min(seen + self.chunk, total)), len(others))
            kept, seen = (
                kept + self.kept(firsts[first], held, others[other], budget),
                seen + len(other),
            )
        return Bounds(Fraction(kept, total), Fraction(kept + total - seen, total))

    def sample(
        self, held: Bools, count: int, random: np.random.Generator, budget: Budget
    ) -> tuple[int, int]:
        """Of up to `count` fresh completions, and at least a few: those kept, and those drawn."""
        kept = drawn = 0
        while drawn < count and not (drawn and budget.exhausted):
            size = min(count - drawn, self.chunk, 256 + 4 * drawn)
            first = (
                self.draw(self.everything, size, random)
                if self.case is None
                else self.case.values[None]
            )
            kept += self.kept(first, held, self.draw(~held, size, random), budget)
            drawn += size
        return kept, drawn


_Finding = tuple[Fraction, Fraction, float | None]  # the bounds, and an estimate


class CountCompletions(RowQuery[_Finding, Share]):
    def __init__(self, context: Context, features: Any, measure: str = "uniform") -> None:
        self.context, self.measure = context, check_measure(context, measure)
        self.features = context.features.in_order(features, "features")
        self.question = context.question("share")

    def everywhere(self, limits: Limits) -> Share:
        usual = self.context.domains.usual
        return self.finish(None, usual, *self.search(None, usual, limits))

    def search(self, case: Case | None, domain: Domain, limits: Limits) -> tuple[_Finding, Budget]:
        budget = Budget(limits)
        count = partial(self._count, case, domain, budget)
        return count() if case is None else self.reuse.sets(case, domain, budget, count), budget

    def _count(self, case: Case | None, domain: Domain, budget: Budget) -> _Finding:
        context, held = self.context, self.context.features.mask(self.features)
        completions = Completions(context, case, domain, self.measure)
        with budget.keeping_back(0.1):
            lower, upper, estimate = completions.bounds(held, budget)
        if estimate is None and lower < upper:
            kept, drawn = completions.sample(held, _ESTIMATE_ROWS, np.random.default_rng(0), budget)
            estimate = kept / drawn
        return lower, upper, estimate

    def finish(self, case: Case | None, domain: Domain, found: _Finding, budget: Budget) -> Share:
        context, (lower, upper, estimate) = self.context, found
        return Share(
            lower=lower,
            upper=upper,
            estimate=float(
                lower if estimate is None else min(max(Fraction(estimate), lower), upper)
            ),
            measure=self.measure,
            features=self.features,
            prediction=None if case is None else context.decision.label(case.outcome),
            complete=lower == upper,
            numbers=None if case is None else case.values,
            **context.basics(domain, budget, self.question),
        )
