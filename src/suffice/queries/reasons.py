"""Which features force the prediction?"""

from __future__ import annotations

from typing import Any

from suffice.answers.reason import Reason
from suffice.budget import Budget, Limits
from suffice.queries import options
from suffice.queries.context import Case, Context
from suffice.search.find import find_from_all


class Why:
    def __init__(
        self, context: Context, size: str = "minimal", at_most: int | None = None, order: Any = None
    ) -> None:
        self.context = context
        self.wanted = options.wanted(context.features, size, at_most, order)

    def __call__(self, case: Case, limits: Limits) -> Reason:
        context, copy = self.context, self.context.copy
        domain = context.domain(case)
        probe = context.engine.probe(case.values, domain.box, copy.rule.other_than(case.outcome))
        budget = Budget(limits)
        fields = options.set_fields(
            context.features, self.wanted, find_from_all(probe, self.wanted, budget)
        )
        conditions = None
        if fields["exists"]:
            schema, columns = copy.schema, context.features.columns
            conditions = {
                schema.names[column]: schema.value(column, case.values.item(column))
                for name in fields["features"]
                for column in columns[name]
            }
        prediction = copy.labels[case.outcome]
        return Reason(
            prediction=prediction, conditions=conditions, **fields, **context.basics(domain, budget)
        )
