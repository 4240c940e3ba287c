"""Does a written rule always give the prediction that it says?"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from suffice.answers.shown import Shown
from suffice.answers.verdict import Verdict
from suffice.answers.wording import condition
from suffice.budget import Budget, Limits
from suffice.columns.box import Box
from suffice.columns.domain import Domain, restrict
from suffice.columns.features import as_list
from suffice.columns.points import inside
from suffice.columns.values import OneOf, Range
from suffice.engines.protocol import Change
from suffice.errors import BadInput
from suffice.queries import changes
from suffice.queries.context import Case, Context, Draft
from suffice.queries.sufficiency import refute


def implies(
    context: Context, conditions: Any, prediction: Any, limits: Limits
) -> Verdict | Draft[Verdict]:
    if not isinstance(conditions, Mapping):
        raise BadInput("conditions must be a dict from a column to a value, a Range or a OneOf.")
    schema, usual = context.schema, context.domains.everywhere("A rule")
    goal = context.decision.exactly(prediction, "prediction").opposite
    box, columns = usual.box.copy(), [schema.find(name, "conditions") for name in conditions]
    given = [v if isinstance(v, Range | OneOf) else OneOf(*as_list(v)) for v in conditions.values()]
    for column, values in zip(columns, given, strict=True):
        _narrow(context, box, column, values)
    if (start := inside(box)) is None:
        raise BadInput("No observed combination meets the conditions. Widen them.")
    domain, outcome = (
        Domain(schema, box, usual.origin),
        context.decision.outcomes(start[None]).item(),
    )
    case = Case(schema.many(Shown(schema, start).row), 0, start, outcome, True, None)
    probe, budget = context.probe(case, domain, goal), Budget(limits)
    holds: bool | None = False
    change: Change = {}
    if not goal.accepts(case.outcome):
        holds, change = refute(
            context, probe, np.zeros(len(context.features.members), bool), budget
        )
    names = tuple(schema.names[column] for column in columns)
    whenever = " and ".join(map(condition, names, given))
    answer = Verdict(
        holds=holds,
        complete=holds is not None,
        claim=f"the prediction is {context.decision.describe(prediction)} for every input"
        + (f" with {whenever}" if whenever else ""),
        prediction=prediction,
        features=names,
        **context.basics(domain, budget),
    )
    if holds is not False:
        return answer
    row, _ = changes.apply(context, case, change, box)

    def finish(outcome: Any) -> Verdict:
        answer.shown = (Shown(schema, row, context.decision.label(outcome)),)
        return answer

    return Draft(row, goal, finish)


def _narrow(context: Context, box: Box, column: int, values: Range | OneOf) -> None:
    """A rule's values count even beyond the data, as a row's do, but not beyond a stated domain."""
    usual, name = context.domains.usual, context.schema.names[column]
    low, high, whole = usual.box.low[column], usual.box.high[column], usual.box.whole[column]
    restrict(box, context.schema, column, values, "conditions")
    if context.domains.stated[column]:
        box.intersect(column, usual.box)
    elif isinstance(values, Range):
        if values.low == -math.inf:
            box.low[column] = min(low, np.floor(box.high[column]))
        if values.high == math.inf:
            box.high[column] = max(high, np.ceil(box.low[column]))
        box.whole[column] |= whole and np.ceil(box.low[column]) <= box.high[column]
    least, most = box.ends()
    if least[column] > most[column] and not box.missing[column]:
        raise BadInput(
            f"The condition on {name!r} leaves nothing of its domain ({usual[name]}), so the rule "
            "would hold only because it never applies. Widen one of them."
        )
