"""Does a written rule always give the prediction that it says?"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from suffice.answers.shown import Shown
from suffice.answers.verdict import Verdict
from suffice.answers.wording import condition
from suffice.budget import Budget, Limits
from suffice.columns.domain import Domain
from suffice.columns.features import as_values
from suffice.columns.points import inside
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
    given = [as_values(values, "conditions") for values in conditions.values()]
    for column, values in zip(columns, given, strict=True):
        context.domains.narrow(box, column, values, "conditions")
    if (start := inside(box)) is None:
        raise BadInput("No observed combination meets the conditions. Widen them.")
    domain, outcome = (
        Domain(schema, box, usual.origin),
        context.decision.outcomes(start[None]).item(),
    )
    case = Case(schema.many(schema.for_model(start[None])), 0, start, outcome, True, None)
    probe, budget = context.probe(case, domain, goal), Budget(limits)
    holds: bool | None = False
    change: Change = {}
    if not goal.accepts(case.outcome):
        holds, change = refute(
            context, probe, np.zeros(len(context.features.members), bool), budget
        )
    names = tuple(schema.names[column] for column in columns)
    # Beyond the domain's end a tree stays as it is, but a slope may still cross the threshold.
    sloping = context.model.smooth[columns].tolist()
    said = [domain[n] if on else own for n, on, own in zip(names, sloping, given, strict=True)]
    whenever = " and ".join(map(condition, names, said))
    question = context.question("rule", conditions=dict(zip(names, given, strict=True)))
    answer = Verdict(
        holds=holds,
        complete=holds is not None,
        claim=f"the prediction is {context.decision.describe(prediction)} for every input"
        + (f" with {whenever}" if whenever else ""),
        prediction=prediction,
        features=names,
        **context.basics(domain, budget, question),
    )
    if holds is not False:
        return answer
    row, _ = changes.apply(context, case, change, box)

    def finish(outcome: Any) -> Verdict:
        answer.shown = (Shown(schema, row, context.decision.label(outcome)),)
        return answer

    return Draft(row, goal, finish)
