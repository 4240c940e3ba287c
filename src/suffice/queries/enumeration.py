"""Every minimal reason or contrast, found only as they are asked for."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import TypeVar

import numpy as np

from suffice.answers.contrast import Contrast
from suffice.answers.enumeration import Enumeration
from suffice.answers.reason import Reason
from suffice.budget import Budget, Limits
from suffice.queries import batch, everywhere
from suffice.queries.context import Case, Context
from suffice.queries.contrasts import WhyNot
from suffice.queries.reasons import Why
from suffice.search.duality import Duality
from suffice.search.find import Result, known_minimal
from suffice.search.oracle import Dual, Oracle

Item = TypeVar("Item")


def _every(
    context: Context, oracle: Oracle, budget: Budget, answer: Callable[[Result], Item]
) -> Enumeration[Item]:
    def items() -> Generator[Item, None, bool]:
        duality = Duality(oracle, context.features.order)
        for members in duality.search(budget):
            yield answer(known_minimal(np.array(members)))
        return duality.exhausted

    return Enumeration(items(), budget)


def reasons(context: Context, case: Case | None, limits: Limits) -> Enumeration[Reason]:
    why, budget = Why(context), Budget(limits)
    if case is not None:
        domain, goal = context.domain(case), context.decision.other_than(case.outcome)
        probe = context.probe(case, domain, goal)
        return _every(context, probe, budget, lambda found: why.answer(case, domain, found, budget))
    if context.decision.classes is None:
        oracle = everywhere.global_reasons(context)
        return _every(context, oracle, budget, lambda found: why.global_answer(found, budget))

    def the_only_one() -> Generator[Reason, None, bool]:
        if (reason := why.everywhere(limits)).complete:
            yield reason
        return reason.complete

    return Enumeration(the_only_one(), budget)


def contrasts(
    context: Context, case: Case | None, why_not: WhyNot, limits: Limits
) -> Enumeration[Contrast]:
    budget = Budget(limits)
    if case is None:
        why_not.require_plain()
        oracle = everywhere.global_contrasts(context)
        return _every(context, oracle, budget, lambda found: why_not.global_answer(found, budget))
    domain, goal = why_not.domain(case), why_not.goal_for(case)
    probe = context.probe(case, domain, goal)

    def answer(found: Result) -> Contrast:
        draft = why_not.finish(case, domain, why_not.with_change(probe, found, budget), budget)
        return batch.confirm(context, [draft])[0]

    return _every(context, Dual(probe), budget, answer)
