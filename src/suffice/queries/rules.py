"""Does a written rule always give the prediction that it says?"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from suffice.answers.verdict import Verdict
from suffice.answers.wording import condition
from suffice.arrays import Floats
from suffice.budget import Budget, Limits
from suffice.columns.box import Box
from suffice.columns.domain import Domain
from suffice.columns.features import as_values
from suffice.columns.rounding import short_number
from suffice.engines.protocol import Change
from suffice.errors import BadInput
from suffice.queries.context import Case, Context, Draft
from suffice.queries.sufficiency import refute, with_witness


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
    start, domain = _inside(context, box), Domain(schema, box, usual.origin)
    rows = schema.many(schema.for_model(start[None]))
    case = Case(rows, 0, start, context.decision.outcomes(start[None]).item(), True, None)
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
    answer = Verdict(
        holds=holds,
        complete=holds is not None,
        claim=f"the prediction is {context.decision.describe(prediction)} for every input"
        + (f" with {whenever}" if whenever else ""),
        prediction=prediction,
        features=names,
        **context.basics(domain, budget),
    )
    draft = with_witness(context, case, goal, change, answer)
    if isinstance(draft, Draft):
        used = np.flatnonzero(~schema.ignored).tolist()
        answer.invented = schema.by_name({c: schema.value(c, draft.row.item(c)) for c in used})
    return draft


def _inside(context: Context, box: Box) -> Floats:
    """A plain row of the box to start from, near the middle of the data."""
    low, high = box.ends()
    row = np.full(len(low), np.nan)
    for column in np.flatnonzero(low <= high).tolist():
        least, most = low.item(column), high.item(column)
        bounded = max(-least, most) < context.schema.largest[column]
        if column in box.listed:
            row[column] = least
        elif bounded:
            row[column] = short_number(
                least / 2 + most / 2, most, least, whole=box.whole.item(column)
            )
        else:
            row[column] = short_number(least, most, 0.0, whole=box.whole.item(column))
    for columns, combinations in box.joint:
        allowed = combinations[box.holds(combinations, columns).all(axis=1)]
        if not len(allowed):
            names = [context.schema.names[column] for column in columns]
            raise BadInput(f"No observed combination of {names} meets the conditions. Widen them.")
        row[columns] = allowed[0]
    return row
