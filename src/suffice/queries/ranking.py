"""Order a reason's features by how far the score can fall when each alone is freed."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from suffice.arrays import Bools
from suffice.budget import Budget, Limits
from suffice.columns.column import Name
from suffice.columns.domain import Domain
from suffice.models.goal import Goal
from suffice.queries.context import Case, Context
from suffice.search.shrink import first_patience

_PRECISION = 1e-3
_MOST_CHECKS = 60  # for one feature


def rank(
    context: Context, case: Case, domain: Domain, members: Bools, limits: Limits
) -> tuple[Name, ...]:
    """A check that runs out of time counts as no further fall: the order is not a proof."""
    budget, features = Budget(limits), context.features
    goal = context.decision.other_than(case.outcome)
    lead = abs(float(goal.shortfall(context.model.scores(case.values[None]))[0])) or 1.0

    def fall(member: int) -> float:
        held = members.copy()
        held[member] = False
        reached, beyond = 0.0, None
        for _ in range(_MOST_CHECKS):
            if beyond is not None and beyond - reached <= _PRECISION * max(
                beyond, _PRECISION * lead
            ):
                break
            depth = max(lead, 4 * reached) if beyond is None else (reached + beyond) / 2
            probe = context.probe(case, domain, _deeper(goal, depth))
            patience = first_patience(probe, budget, 4 * int(members.sum()))
            if probe.check(held, budget, patience) is False:
                reached = depth
            else:
                beyond = depth
        return reached

    important_first = [member for member in features.order[::-1].tolist() if members[member]]
    ranked = sorted(important_first, key=fall, reverse=True)
    return tuple(features.members[member] for member in ranked)


def _yes(_: Any) -> bool:
    return True


def _deeper(goal: Goal, depth: float) -> Goal:
    options = [[b._replace(bound=b.bound - depth) for b in option] for option in goal.options]
    return replace(goal, options=tuple(map(tuple, options)), accepts=_yes, judge=_yes)
