"""Does a written rule always give the prediction that it says?"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from suffice.answers.verdict import Verdict
from suffice.answers.wording import condition
from suffice.arrays import Floats
from suffice.budget import Budget, Limits
from suffice.columns.box import Box
from suffice.columns.domain import Domain, restrict
from suffice.columns.features import as_list
from suffice.columns.rounding import short_number
from suffice.columns.values import OneOf, Range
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
    given = [v if isinstance(v, Range | OneOf) else OneOf(*as_list(v)) for v in conditions.values()]
    for column, values in zip(columns, given, strict=True):
        _narrow(context, box, column, values)
    start, domain = _inside(context, box), Domain(schema, box, usual.origin)
    rows = schema.many(schema.for_model(start[None]) if schema.named else start)
    case = Case(rows, 0, start, context.decision.outcomes(start[None]).item(), True, None)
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
    draft = with_witness(context, case, goal, change, answer)
    if isinstance(draft, Draft):
        values = draft.row.tolist()
        answer.invented = {name: schema.value(c, values[c]) for c, name in enumerate(schema.names)}
    return draft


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
