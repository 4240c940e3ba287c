"""What is the least that flips the prediction?"""

from __future__ import annotations

from typing import Any

import numpy as np

from suffice.answers.contrast import Contrast
from suffice.arrays import Bools
from suffice.budget import Budget, Limits
from suffice.columns import names
from suffice.queries import options
from suffice.queries.context import Case, Context, Draft
from suffice.search.find import Result, find_from_few
from suffice.search.oracle import Dual


class WhyNot:
    def __init__(
        self,
        context: Context,
        size: str = "minimal",
        target: Any = None,
        at_most: int | None = None,
        order: Any = None,
        allow_missing: bool = False,
    ) -> None:
        self.context, self.target = context, target
        self.wanted = options.wanted(context.features, size, at_most, order)
        if target is not None and target not in context.copy.labels:
            raise names.unknown(target, context.copy.labels, "target")
        usual = context.domains.usual
        self.usual = usual if allow_missing else usual.without_missing

    def __call__(self, case: Case, limits: Limits) -> Contrast | Draft[Contrast]:
        context, copy = self.context, self.context.copy
        domain = context.domain(case, self.usual)
        if self.target is None:
            goal = copy.rule.other_than(case.outcome)
        else:
            goal = copy.rule.exactly(copy.labels.index(self.target))
        probe = context.engine.probe(case.values, domain.box, goal)
        budget = Budget(limits)
        if goal.accepts(case.outcome):
            nothing: Bools = np.zeros(len(self.wanted.order), bool)
            result, change = Result(True, nothing, np.empty(0, np.int64), "smallest", 0, True), {}
        else:
            result = find_from_few(Dual(probe), self.wanted, budget, probe.shortlist)
            change = {} if result.members is None else probe.witness(~result.members)
        answer = Contrast(
            original_prediction=copy.labels[case.outcome],
            target=self.target,
            cost=None,
            changed=None,
            never_blanks=self.usual is not context.domains.usual,
            **options.set_fields(context.features, self.wanted, result),
            **context.basics(domain, budget),
        )
        if answer.features is None:
            return answer
        row, answer.changed = context.apply(case, change, domain)
        answer.cost = len(answer.features)

        def finish(outcome: int) -> Contrast:
            answer.prediction = copy.labels[outcome]
            return answer

        return Draft(row, goal, finish)
