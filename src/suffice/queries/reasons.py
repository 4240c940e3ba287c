"""Which features force the prediction?"""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from suffice.answers.lazy import Lazy
from suffice.answers.reason import Reason
from suffice.arrays import Floats
from suffice.budget import Budget, Limits
from suffice.columns.column import Name
from suffice.columns.domain import Domain
from suffice.engines.protocol import Probe
from suffice.errors import BadInput
from suffice.queries import everywhere, options, widening
from suffice.queries.completions import Completions, check_measure
from suffice.queries.context import Case, Context
from suffice.queries.likely import LikelyReason
from suffice.queries.ranking import rank
from suffice.queries.row_query import RowQuery
from suffice.search.find import Result, Wanted, find_from_all, known_smallest, the_only_minimal

_Finding = tuple[Result, dict[str, Any]]  # with the fields of a widened or a likely reason


class Why(RowQuery[_Finding, Reason]):
    def __init__(
        self,
        context: Context,
        size: str = options.MINIMAL,
        at_most: int | None = None,
        order: Any = None,
        widen: bool = False,
        share: float | Fraction | None = None,
        measure: str = "uniform",
    ) -> None:
        self.context, self.widen, self.size_was_asked = context, widen, size is not options.MINIMAL
        self.wanted = options.wanted(context.features, size, at_most, order)
        self.measure, self.level = check_measure(context, measure), None
        self.question, schema = context.question("reason"), context.schema
        self._just_numbers = not (schema.bits or context.features.grouped or schema.has_text)
        if share is not None:
            if not (isinstance(share, Real) and 0 < share <= 1):
                raise BadInput(f"share is {share!r}. Give a number above 0 and at most 1.")
            if widen:
                raise BadInput("A widened reason holds always, so widen does not go with share.")
            self.level = Fraction(str(share))  # 0.95 means 19/20, not the float nearest to it.

    def search(self, case: Case, domain: Domain, limits: Limits) -> tuple[_Finding, Budget]:
        context, wanted = self.context, self.wanted
        goal = context.decision.other_than(case.outcome)
        probe, budget = context.probe(case, domain, goal), Budget(limits)
        if self.level is not None:  # A reason that always holds is where the search starts.
            wanted = replace(wanted, size="minimal", at_most=None)
        if not wanted.strict and (smallest := probe.smallest_reason()) is not None:
            result = known_smallest(smallest, wanted)
        else:
            find = partial(self._find, probe, wanted, budget)
            result, wanted = self.reuse.sets(case, domain, budget, find)
        if result.members is None or not (self.level or self.widen):
            return (result, {}), budget
        members = result.members.copy()
        if self.level is not None:
            search = LikelyReason(
                Completions(context, case, domain, self.measure), self.level, budget
            )
            result, share, confidence = search.find(members, self.wanted, self.size_was_asked)
            about = {"share": share, "confidence": confidence, "asked_share": self.level}
            return (result, {"measure": self.measure, **about}), budget
        features = context.features
        columns = features.columns_in_use(features.members[i] for i in wanted.order if members[i])
        widened, unwidened = widening.widen(
            context, probe, case.values, domain, goal, members, columns, budget
        )
        result = result._replace(complete=result.complete and not unwidened)
        return (result, {"widened": widened, "unwidened": unwidened}), budget

    def _find(self, probe: Probe, wanted: Wanted, budget: Budget) -> tuple[Result, Wanted]:
        """With the order that was used."""
        with budget.keeping_back(0.8 if self.level else 0.4 if self.widen else 0.0):
            if (
                not wanted.strict
                and (order := probe.good_order(wanted.order, budget)) is not wanted.order
            ):
                wanted = replace(wanted, order=order)
            return find_from_all(probe, wanted, budget, probe.reason_offers()), wanted

    def finish(self, case: Case, domain: Domain, found: _Finding, budget: Budget) -> Reason:
        return self.answer(case, domain, found[0], budget, **found[1])

    def answer(
        self, case: Case, domain: Domain, result: Result, budget: Budget, **more: Any
    ) -> Reason:
        context, own_values, ranking = self.context, None, None
        fields = options.set_fields(context.features, self.wanted, result)
        if result.members is not None:
            own_values = Lazy(partial(self._values, case.values, fields["features"]))
            work = partial(rank, context, case, domain, result.members, budget.limits.renewed())
            ranking = Lazy(work, cheap=False)
        return Reason(
            prediction=context.decision.label(case.outcome),
            own_values=own_values,
            ranking=ranking,
            numbers=case.values,
            **fields,
            **more,
            **context.basics(domain, budget, self.question),
        )

    def _values(self, row: Floats, features: tuple[Name, ...]) -> dict[Name, Any]:
        schema = self.context.schema
        if self._just_numbers:
            numbers, position = row.tolist(), schema.position
            return {name: numbers[position[name]] for name in features}
        columns = self.context.features.columns_in_use(features)
        return {schema.names[column]: schema.value(column, row.item(column)) for column in columns}

    def everywhere(self, limits: Limits) -> Reason:
        context, budget = self.context, Budget(limits)
        if self.widen or self.level:
            raise BadInput("widen and share are about one row's values. Give a row.")
        if context.decision.classes is None:  # Within a tolerance there may be several.
            result = find_from_all(everywhere.global_reasons(context), self.wanted, budget)
        else:
            asked = np.ones(len(self.wanted.order), bool)
            matters, decided, _ = context.engine.relevance(context.decision, asked, budget, False)
            result = the_only_minimal(matters, decided, self.wanted)
        return self.global_answer(result, budget)

    def global_answer(self, result: Result, budget: Budget) -> Reason:
        context = self.context
        fields = options.set_fields(context.features, self.wanted, result)
        basics = context.basics(context.domains.usual, budget, self.question)
        return Reason(own_values=None, ranking=None, everywhere=True, **fields, **basics)
