"""The steps of checking that some features force a row's prediction."""

from __future__ import annotations

from collections.abc import Callable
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
Ruling = tuple[bool | None, Change]
_Checked = tuple[bool | None, Bools | None]  # with a set for which the probe has a witness
_Reusing = Callable[[Callable[[], _Checked]], _Checked]

_TIDYING_PATIENCE = 8


def refute(
    context: Context, probe: Probe, held: Bools, budget: Budget, reusing: _Reusing | None = None
) -> Ruling:
    """Whether `held` suffices, and if not, a change that is small enough to read."""

    def check() -> _Checked:
        holds = probe.check(held, budget, UNLIMITED)
        if holds is not False:
            return holds, None
        if (few := probe.cheapest_flip(held, None, budget)) is not None:
            return False, ~few
        most, order = held.copy(), context.features.order
        probe.sweep(most, order[~most[order]], True, budget, _TIDYING_PATIENCE)
        return False, most

    holds, most = check() if reusing is None else reusing(check)
    if most is None:
        return holds, {}
    return False, probe.nearest(most, most, context.nearness, budget, _TIDYING_PATIENCE).change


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
