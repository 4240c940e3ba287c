"""The facts about every input of the domain that the global queries are made of."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from suffice.answers.shown import Shown
from suffice.arrays import Bools, Floats
from suffice.budget import Budget
from suffice.columns.points import tidied
from suffice.engines.questions import NOTHING, UNDECIDED, Found, PairQuestion
from suffice.queries.context import Context
from suffice.readers.self_check import mismatch
from suffice.search.oracle import Stepwise

_PACE = 2e4


def differing_pair(context: Context, free: Bools, budget: Budget) -> Found:
    """Two inputs that differ only in free features, and in their prediction."""
    engine, decision = context.engine, context.decision
    if not free.any():
        return NOTHING
    if decision.classes is None:
        return engine.pair(PairQuestion(decision, free), budget)
    # Going from one to the other a feature at a time, some single step must change the class.
    relevance = engine.relevance(decision, free, budget, first=True)
    for member in np.flatnonzero(relevance.matters & free)[:1].tolist():
        return Found(True, relevance.pair(member))
    return NOTHING if relevance.decided[free].all() else UNDECIDED


def stubborn_point(context: Context, free: Bools, budget: Budget) -> Found:
    """An input whose prediction no change of the free features can alter."""
    return context.engine.stubborn(context.decision, free, budget)


def _absent(found: Found) -> bool | None:
    return None if found.exists is None else not found.exists


def global_reasons(context: Context) -> Stepwise:
    """Holds of the sets on which alone the prediction depends."""
    return Stepwise(lambda held, budget: _absent(differing_pair(context, ~held, budget)), _PACE)


def global_contrasts(context: Context) -> Stepwise:
    """Holds of the sets that can change the prediction of every input."""
    return Stepwise(lambda free, budget: _absent(stubborn_point(context, free, budget)), _PACE)


def shown(
    context: Context, groups: Sequence[tuple[Floats, ...]], question: PairQuestion | None = None
) -> list[tuple[Shown, ...]]:
    """Points in plain values, with the user's own predictions, which each pair must bear out."""
    if not any(groups):
        return [() for _ in groups]
    model, decision = context.model, context.decision
    points = np.array([point for group in groups for point in group])
    points = tidied(points, model.grid, context.domains.usual.box, ~model.smooth)
    outcomes, at, result = decision.replay(points), 0, []
    for group in groups:
        own = outcomes[at : at + len(group)]
        if question is not None and group and not question.is_met(own[:1], own[1:])[0]:
            raise mismatch(
                decision.copy, points[at], "it does not bear out a pair that the copy found"
            )
        labels = map(decision.label, own.tolist())
        result.append(
            tuple(Shown(context.schema, points[at + i], one) for i, one in enumerate(labels))
        )
        at += len(group)
    return result
