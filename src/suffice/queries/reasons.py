"""Which features force the prediction?"""

from __future__ import annotations

from functools import partial
from typing import Any

from suffice.answers.lazy import Lazy
from suffice.answers.reason import Reason
from suffice.arrays import Floats
from suffice.budget import Budget, Limits
from suffice.columns.column import Name
from suffice.queries import options, widening
from suffice.queries.context import Case, Context
from suffice.queries.ranking import rank
from suffice.search.find import find_from_all, known_smallest


class Why:
    def __init__(
        self,
        context: Context,
        size: str = "minimal",
        at_most: int | None = None,
        order: Any = None,
        widen: bool = False,
    ) -> None:
        self.context, self.widen = context, widen
        self.wanted = options.wanted(context.features, size, at_most, order)

    def __call__(self, case: Case, limits: Limits) -> Reason:
        context, wanted = self.context, self.wanted
        domain, goal = context.domain(case), context.decision.other_than(case.outcome)
        probe, budget = context.probe(case, domain, goal), Budget(limits)
        if not wanted.strict and (smallest := probe.smallest_reason()) is not None:
            result = known_smallest(smallest, wanted)
        else:
            with budget.keeping_back(0.4 if self.widen else 0.0):
                result = find_from_all(probe, wanted, budget, probe.reason_offers())
        fields = options.set_fields(context.features, wanted, result)
        own_values = ranking = None
        if (members := result.members) is not None:
            own_values = Lazy(partial(self._values, case.values, fields["features"]))
            ranking = Lazy(
                partial(rank, context, case, domain, goal, members, limits.renewed()), cheap=False
            )
            if self.widen:
                features = context.features
                in_order = [features.members[i] for i in wanted.order.tolist() if members[i]]
                columns = features.columns_in_use(in_order)
                fields["widened"], fields["unwidened"] = widening.widen(
                    context, probe, case.values, domain, goal, members, columns, budget
                )
                fields["complete"] &= not fields["unwidened"]
        return Reason(
            prediction=context.decision.label(case.outcome),
            own_values=own_values,
            ranking=ranking,
            **fields,
            **context.basics(domain, budget),
        )

    def _values(self, row: Floats, features: tuple[Name, ...]) -> dict[Name, Any]:
        schema, columns = self.context.schema, self.context.features.columns_in_use(features)
        return {schema.names[column]: schema.value(column, row.item(column)) for column in columns}
