"""The steps of checking that some features force a row's prediction."""

from __future__ import annotations

from typing import Any, TypeVar

from suffice.answers.verdict import Verdict
from suffice.answers.wording import in_words
from suffice.arrays import Bools
from suffice.budget import UNLIMITED, Budget
from suffice.columns.column import Name
from suffice.engines.protocol import Change, Probe
from suffice.models.goal import Goal
from suffice.queries import changes
from suffice.queries.context import Case, Context, Draft

Judged = TypeVar("Judged", bound=Verdict)

_TIDYING_PATIENCE = 8


def refute(
    context: Context, probe: Probe, held: Bools, budget: Budget
) -> tuple[bool | None, Change]:
    """Whether `held` suffices, and if not, a change that is small enough to read."""
    holds = probe.check(held, budget, UNLIMITED)
    if holds is not False:
        return holds, {}
    if (few := probe.cheapest_flip(held, None, budget)) is not None:
        held = ~few
    else:
        held, order = held.copy(), context.features.order
        probe.sweep(held, order[~held[order]], True, budget, _TIDYING_PATIENCE)
    return False, probe.nearest(held, held, context.nearness, budget, _TIDYING_PATIENCE).change


def with_witness(
    context: Context, case: Case, goal: Goal, change: Change, answer: Judged
) -> Draft[Judged]:
    row, answer.changed = changes.apply(context, case, change, answer.domain.box)

    def finish(outcome: Any) -> Judged:
        answer.witness_prediction = context.decision.label(outcome)
        return answer

    return Draft(row, goal, finish)


def claim(context: Context, case: Case, features: tuple[Name, ...]) -> dict[str, Any]:
    """The fields that state the claim."""
    prediction = context.decision.label(case.outcome)
    said = f"the prediction is {context.decision.describe(prediction)} for every input"
    if features:
        said += f" with this row's {in_words(features)}"
    return {"claim": said, "prediction": prediction, "features": features, "numbers": case.values}
