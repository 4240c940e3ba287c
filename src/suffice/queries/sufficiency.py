"""Do these features force the prediction?"""

from __future__ import annotations

from typing import Any

from suffice.answers.verdict import Verdict
from suffice.budget import UNLIMITED, Budget, Limits
from suffice.columns.names import listed
from suffice.columns.values import show
from suffice.queries.context import Case, Context, Draft

_TIDYING_PATIENCE = 8


class IsSufficient:
    def __init__(self, context: Context, features: Any) -> None:
        self.context = context
        given = set(context.features.check(features, "features"))
        self.features = tuple(name for name in context.features.names if name in given)
        self.held = context.features.mask(self.features)

    def __call__(self, case: Case, limits: Limits) -> Verdict | Draft[Verdict]:
        context, copy = self.context, self.context.copy
        domain, goal = context.domain(case), copy.rule.other_than(case.outcome)
        probe, held = context.engine.probe(case.values, domain.box, goal), self.held.copy()
        budget = Budget(limits)
        holds = probe.check(held, budget, UNLIMITED)
        if holds is False:  # A witness that changes few columns is easier to read.
            order = context.features.order
            probe.sweep(held, order[~held[order]], True, budget, _TIDYING_PATIENCE)
        prediction = copy.labels[case.outcome]
        fixing = f"fixing {listed(self.features)}" if self.features else "fixing nothing"
        answer = Verdict(
            holds=holds,
            complete=holds is not None,
            claim=f"{fixing} forces the prediction {show(prediction)}",
            prediction=prediction,
            features=self.features,
            **context.basics(domain, budget),
        )
        if holds is not False:
            return answer
        row, answer.changed = context.apply(case, probe.witness(held), domain)

        def finish(outcome: int) -> Verdict:
            answer.witness_prediction = copy.labels[outcome]
            return answer

        return Draft(row, goal, finish)
