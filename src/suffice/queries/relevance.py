"""Which features matter: to one row's reasons, or to any prediction at all."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from suffice.answers.roles import Role, Roles
from suffice.arrays import Bools
from suffice.budget import UNLIMITED, Budget, Limits
from suffice.columns.domain import Domain
from suffice.decisions.choose import choose
from suffice.engines.protocol import Change
from suffice.engines.questions import NOTHING, UNDECIDED, Found, PairQuestion, Relevance
from suffice.queries import batch, changes, everywhere
from suffice.queries.context import Case, Context, Draft
from suffice.queries.row_query import RowQuery
from suffice.search.duality import Duality
from suffice.search.turns import in_turns

_NEARING_PATIENCE = 16
_GLANCE = 64
_VALUES_AT_ONCE = 200_000
_REDUNDANT, _OPEN = Role("redundant", True), Role("undecided", False)


def needed_at(
    context: Context, case: Case, domain: Domain, asked: Bools, budget: Budget
) -> tuple[Bools, Bools]:
    """Which features are in some minimal reason for the row, and which of the asked are decided."""
    goal = context.decision.other_than(case.outcome)
    known = context.engine.needed(case.values, domain.box, goal, asked, budget)
    relevant, decided = known or (np.zeros_like(asked), np.zeros_like(asked))
    if decided[asked].all() or budget.exhausted:
        return relevant, decided
    duality = Duality(context.probe(case, domain, goal), context.features.order)
    decided = decided | duality.decide(asked & ~decided, budget)
    return relevant | duality.relevant, decided


def tolerated_everywhere(context: Context, feature: Bools, budget: Budget) -> Found:
    """For a regressor: a pair that puts a feature in some reason, or proof that it is in none.

    Small moves add up, so only a feature that never moves the prediction at all is in none.
    """
    if not context.decision.tolerance:
        return everywhere.differing_pair(context, feature, budget)
    strict = replace(context, decision=choose(context.decision.copy, None, 0, None))
    if everywhere.differing_pair(strict, feature, budget).exists is False:
        return NOTHING
    found = everywhere.differing_pair(context, feature, budget)
    return found if found.exists else UNDECIDED


class _Finding(NamedTuple):
    necessary: dict[int, bool]  # by member, where that is decided
    flips: dict[int, Change]
    relevant: Bools
    decided: Bools


class FindRoles(RowQuery[_Finding, Roles]):
    """Whether each feature is necessary, relevant or redundant."""

    def __init__(self, context: Context) -> None:
        self.context, self.count = context, len(context.features.members)
        self.question = context.question("roles")

    def _only(self, member: int) -> Bools:
        return np.asarray(np.arange(self.count) == member)

    def search(self, case: Case, domain: Domain, limits: Limits) -> tuple[_Finding, Budget]:
        context, goal = self.context, self.context.decision.other_than(case.outcome)
        probe, budget = context.probe(case, domain, goal), Budget(limits)
        necessary: dict[int, bool] = {}
        flips: dict[int, Change] = {}

        def flip_alone(member: int) -> bool:
            held = ~self._only(member)
            if (safe := probe.check(held, budget, UNLIMITED)) is False:
                near = probe.nearest(held, held, context.nearness, budget, _NEARING_PATIENCE)
                flips[member] = near.change
            if safe is not None:
                necessary[member] = not safe
            return safe is not None

        in_turns(list(range(self.count)), flip_alone, budget)
        asked = ~np.isin(np.arange(self.count), list(flips))
        find = partial(needed_at, context, case, domain, asked, budget)
        needed = self.reuse.sets(case, domain, budget, find, asked.tobytes())
        return _Finding(necessary, flips, *needed), budget

    def finish(self, case: Case, domain: Domain, found: _Finding, budget: Budget) -> Roles:
        context, goal = self.context, self.context.decision.other_than(case.outcome)
        label = context.decision.label

        def draft(change: Change) -> Draft[Role]:
            row, changed = changes.apply(context, case, change, domain.box)
            return Draft(row, goal, lambda got: Role("necessary", True, changed, (), label(got)))

        roles = _roles(found.necessary, found.relevant, found.decided)
        confirmed: list[Role] = batch.confirm(context, [*map(draft, found.flips.values())])
        for member, role in zip(found.flips, confirmed, strict=True):
            roles[member] = role
        return self._answer(roles, label(case.outcome), domain, budget, case)

    def everywhere(self, limits: Limits) -> Roles:
        context, budget = self.context, Budget(limits)
        with budget.keeping_back(0.1):
            relevant, decided, pair = self._relevance(budget)
        with budget.keeping_back(0.5):
            roles = _roles(self._necessity(relevant | ~decided, budget), relevant, decided)
        question, members = (
            PairQuestion(context.decision, np.ones(self.count, bool)),
            np.flatnonzero(relevant).tolist(),
        )
        # A pair for each of very many columns is quadratic work, so later ones wait for time.
        size = max(1, _VALUES_AT_ONCE // len(context.schema.names))
        for first in range(0, len(members), size):
            if first and budget.exhausted:
                break
            own = members[first : first + size]
            shown = everywhere.shown(context, [pair(member) for member in own], question)
            for member, rows in zip(own, shown, strict=True):
                roles[member] = roles[member]._replace(shown=rows)
        return self._answer(roles, None, context.domains.usual, budget, None)

    def _relevance(self, budget: Budget) -> Relevance:
        context, asked = self.context, np.ones(self.count, bool)
        if context.decision.classes is not None:
            return context.engine.relevance(context.decision, asked, budget, first=False)
        found = [UNDECIDED] * self.count

        def attempt(member: int) -> bool:
            found[member] = tolerated_everywhere(context, self._only(member), budget)
            return found[member].exists is not None

        in_turns(list(range(self.count)), attempt, budget)
        matters = np.array([bool(own.exists) for own in found])
        decided = np.array([own.exists is not None for own in found])
        return Relevance(matters, decided, lambda member: found[member].points)

    def _necessity(self, asked: Bools, budget: Budget) -> dict[int, bool]:
        """For those of the asked that are decided, whether they can flip every input."""
        engine, decision = self.context.engine, self.context.decision
        # Few features are necessary at any one input, which so rules out the others cheaply.
        box, point = engine.everything()
        probe = engine.probe(point, box, decision.other_than(decision.outcomes(point[None]).item()))
        members, necessary = np.flatnonzero(asked).tolist(), {}
        for member in members:
            if not budget.exhausted and probe.check(~self._only(member), budget, _GLANCE):
                necessary[member] = False

        def always_flips(member: int) -> bool:
            found = everywhere.stubborn_point(self.context, self._only(member), budget)
            if found.exists is not None:
                necessary[member] = not found.exists
            return found.exists is not None

        in_turns([member for member in members if member not in necessary], always_flips, budget)
        return necessary

    def _answer(
        self, found: list[Role], prediction: Any, domain: Domain, budget: Budget, case: Case | None
    ) -> Roles:
        context = self.context
        roles = dict.fromkeys(context.features.names, _REDUNDANT)  # as those never read are
        for name, role in zip(context.features.members, found, strict=True):
            # A column that the domain never lets move has not been shown to have no effect.
            roles[name] = _OPEN if role is _REDUNDANT and context.stuck(domain, [name]) else role
        complete = all(role.complete for role in roles.values())
        basics = context.basics(domain, budget, self.question)
        basics["numbers"] = None if case is None else case.values
        return Roles(roles=roles, prediction=prediction, complete=complete, **basics)


def _roles(necessary: Mapping[int, bool], relevant: Bools, decided: Bools) -> list[Role]:
    def role(member: int) -> Role:
        if necessary.get(member):
            return Role("necessary", True)
        if relevant[member]:
            return Role("relevant", member in necessary)
        return _REDUNDANT if decided[member] else _OPEN

    return [role(member) for member in range(len(relevant))]
