"""Which features matter: to one row's reasons, or to any prediction at all."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from suffice.arrays import Bools
from suffice.budget import UNLIMITED, Budget, Limits
from suffice.columns.domain import Domain
from suffice.decisions.tolerance import Tolerance
from suffice.engines.questions import NOTHING, UNDECIDED, Found, PairQuestion
from suffice.queries import batch, changes, everywhere
from suffice.queries.context import Case, Context, Draft
from suffice.search.duality import Duality
from suffice.search.turns import in_turns

_NEARING_PATIENCE = 16


def needed_at(
    context: Context, case: Case, domain: Domain, asked: Bools, budget: Budget
) -> tuple[Bools, Bools]:
    """Which features are in some minimal reason for the row, and which of the asked are decided."""
    goal = context.decision.other_than(case.outcome)
    if (known := context.engine.needed(case.values, domain.box, goal, asked, budget)) is not None:
        return known
    duality = Duality(context.probe(case, domain, goal), context.features.order)
    decided = duality.decide(asked, budget)
    return duality.relevant, decided


def tolerated_everywhere(context: Context, feature: Bools, budget: Budget) -> Found:
    """For a regressor: a pair that puts a feature in some reason, or proof that it is in none.

    Small moves add up, so only a feature that never moves the prediction at all is in none.
    """
    with budget.keeping_back(0.5):
        found = everywhere.differing_pair(context, feature, budget)
    if found.exists or not context.decision.tolerance:
        return found
    strict = replace(context, decision=Tolerance(context.decision.copy, 0.0))
    return (
        NOTHING if everywhere.differing_pair(strict, feature, budget).exists is False else UNDECIDED
    )


def at_row(context: Context, case: Case, limits: Limits) -> pd.DataFrame:
    domain, goal = context.domain(case), context.decision.other_than(case.outcome)
    probe, budget, count = (
        context.probe(case, domain, goal),
        Budget(limits),
        len(context.features.members),
    )
    necessary: dict[int, bool] = {}
    drafts: dict[int, Draft[Any]] = {}

    def flip_alone(member: int) -> bool:
        held = np.arange(count) != member
        if (safe := probe.check(held, budget, UNLIMITED)) is False:
            change = probe.nearest(held, held, context.nearness, budget, _NEARING_PATIENCE).change
            row, changed = changes.apply(context, case, change, domain.box)
            drafts[member] = Draft(row, goal, lambda _: (changed.row,))
        if safe is not None:
            necessary[member] = not safe
        return safe is not None

    in_turns(list(range(count)), flip_alone, budget)
    relevant, decided = needed_at(
        context, case, domain, ~np.isin(np.arange(count), list(drafts)), budget
    )
    witnesses = dict(zip(drafts, batch.confirm(context, list(drafts.values())), strict=True))
    return _table(context, domain, necessary, relevant, decided, witnesses)


def globally(context: Context, limits: Limits) -> pd.DataFrame:
    decision, budget, count = context.decision, Budget(limits), len(context.features.members)
    asked = np.ones(count, bool)
    with budget.keeping_back(0.1):
        if decision.classes is not None:
            relevant, decided, pair = context.engine.relevance(decision, asked, budget, first=False)
            pairs = {member: pair(member) for member in np.flatnonzero(relevant).tolist()}
        else:
            (relevant, decided), pairs = np.zeros((2, count), bool), {}

            def attempt(member: int) -> bool:
                found = tolerated_everywhere(context, np.arange(count) == member, budget)
                relevant[member], decided[member] = bool(found.exists), found.exists is not None
                pairs[member] = found.points
                return found.exists is not None

            in_turns(list(range(count)), attempt, budget)
    necessary = dict.fromkeys(np.flatnonzero(decided & ~relevant).tolist(), False)

    def always_flips(member: int) -> bool:
        found = everywhere.stubborn_point(context, np.arange(count) == member, budget)
        if found.exists is not None:
            necessary[member] = not found.exists
        return found.exists is not None

    # One input at which few features are necessary rules out all the others at once.
    start = context.engine.everything()
    probe = context.engine.probe(
        start.point, start.box, decision.other_than(decision.outcomes(start.point[None]).item())
    )
    for member in range(count):
        if member not in necessary and probe.check(np.arange(count) != member, budget, 64):
            necessary[member] = False
    in_turns([member for member in range(count) if member not in necessary], always_flips, budget)
    rows = everywhere.shown(context, list(pairs.values()), PairQuestion(decision, asked))
    witnesses = {
        m: tuple(one.row for one in own) for m, own in zip(pairs, rows, strict=True) if own
    }
    return _table(context, context.domains.usual, necessary, relevant, decided, witnesses)


def _table(
    context: Context,
    domain: Domain,
    necessary: Mapping[int, bool],
    relevant: Bools,
    decided: Bools,
    witnesses: Mapping[int, Any],
) -> pd.DataFrame:
    features, rows = context.features, []
    number = {name: member for member, name in enumerate(features.members)}
    for name in features.names:
        status, needed, witness = "redundant", None, None
        if (member := number.get(name)) is not None:
            needed, witness = necessary.get(member), witnesses.get(member)
            if needed or relevant[member]:
                status = "necessary" if needed else "relevant"
            elif not decided[member] or context.stuck(domain, [name]):
                status = "undecided"
        complete = status == "redundant" or (status != "undecided" and needed is not None)
        rows.append((status, complete, witness))
    index = pd.Index(features.names, name="feature", tupleize_cols=False)
    table = pd.DataFrame(rows, index, ["status", "complete", "witness"])
    table.attrs["domain"] = domain.as_json
    return table
