"""What is the least that flips the prediction?"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from suffice.answers.contrast import Contrast
from suffice.answers.lazy import Lazy
from suffice.arrays import Floats
from suffice.budget import UNLIMITED, Budget, Limits
from suffice.columns.column import Name
from suffice.columns.domain import Domain
from suffice.columns.values import Values, is_amount
from suffice.engines.protocol import Change, Probe
from suffice.errors import BadInput
from suffice.models.goal import Goal
from suffice.queries import changes, constraints, options, widening
from suffice.queries.constraints import Constraints, Distance
from suffice.queries.context import Case, Context, Draft
from suffice.search.find import Result, find_from_few, known_smallest
from suffice.search.oracle import Dual

_NEARING_PATIENCE = 48


class WhyNot:
    def __init__(
        self,
        context: Context,
        size: str = "minimal",
        target: Any = None,
        keep: Any = (),
        only_up: Any = (),
        only_down: Any = (),
        change: Any = None,
        cost: Any = None,
        margin: float = 0.0,
        at_most: int | None = None,
        order: Any = None,
        allow_missing: bool = False,
    ) -> None:
        if not is_amount(margin):
            raise BadInput(f"margin is {margin!r}. Give how far past the threshold, 0 or more.")
        self.context, self.target, self.margin = context, target, float(margin)
        self.goal = None if target is None else context.decision.exactly(target, "target", margin)
        self.constraints = Constraints(context, keep, only_up, only_down, change, allow_missing)
        self.wanted = options.wanted(context.features, size, at_most, order)
        distance = Distance() if isinstance(cost, str) and cost == "distance" else cost
        self.priced, self.by_distance = cost is not None, isinstance(distance, Distance)
        if self.by_distance:
            if at_most is not None:
                raise BadInput("at_most does not go with a cost by distance. Use keep or change.")
            self.prices = constraints.distance_prices(context, distance)
            self.wanted = replace(self.wanted, size="minimal")  # only as a first flip
        else:
            self.prices = context.nearness
        if self.priced and not self.by_distance:
            costs = constraints.feature_costs(context, cost)
            self.wanted = replace(self.wanted, size="smallest", cost=costs)

    def __call__(self, case: Case, limits: Limits) -> Contrast | Draft[Contrast]:
        context, decision = self.context, self.context.decision
        domain = self.constraints.domain(case)
        goal = self.goal or decision.other_than(case.outcome, self.margin)
        probe, budget = context.probe(case, domain, goal), Budget(limits)
        change: Change = {}
        if self.goal is not None and self._already_met(case, goal):
            result = known_smallest(np.zeros(len(self.wanted.order), bool), self.wanted)
        else:
            with budget.keeping_back(0.5 if self.by_distance else 0.0):
                result = find_from_few(Dual(probe), self.wanted, budget, probe.flip_offers())
            if result.members is not None:
                result, change = self._nearest(probe, result, budget)
            elif self.by_distance and result.exists is None:
                result = result._replace(lower_bound=0.0)  # That one counts features.
        answer = Contrast(
            original_prediction=decision.label(case.outcome),
            target=self.target,
            margin=self.margin,
            never_blanks=self.constraints.never_blanks,
            constrained=self.constraints.any,
            priced=self.priced,
            **options.set_fields(context.features, self.wanted, result, self.priced),
            **context.basics(domain, budget),
        )
        if result.members is None:
            return answer
        row, answer.changed = changes.apply(context, case, change, domain.box, self.by_distance)
        moved = list(answer.changed.values)
        answer.ranges = Lazy(partial(self._ranges, row, domain, goal, moved, limits.renewed()))
        if self.by_distance:
            answer.cost = self.prices.total(case.values, row)
        else:
            costs = self.wanted.cost
            answer.cost = (
                int(result.members.sum()) if costs is None else costs[result.members].sum()
            )

        def finish(outcome: Any) -> Contrast:
            answer.prediction = decision.label(outcome)
            return answer

        return Draft(row, goal, finish)

    def _already_met(self, case: Case, goal: Goal) -> bool:
        return bool(goal.is_met(case.values) if self.margin else goal.accepts(case.outcome))

    def _nearest(self, probe: Probe, result: Result, budget: Budget) -> tuple[Result, Change]:
        """A near flip of the columns found or, by distance, the nearest of all."""
        assert result.members is not None
        held = ~result.members
        if not self.by_distance:
            return result, probe.nearest(held, held, self.prices, budget, _NEARING_PATIENCE).change
        found = probe.nearest(held, np.zeros_like(held), self.prices, budget, UNLIMITED)
        members = self.context.features.members_of(found.change)
        guarantee = "smallest" if found.proved else "valid"
        nearest = Result(
            True, members, result.undecided[:0], guarantee, found.lower_bound, found.proved
        )
        return nearest, found.change

    def _ranges(
        self, row: Floats, domain: Domain, goal: Goal, columns: list[int], limits: Limits
    ) -> dict[Name, Values]:
        """A widened reason for the flip, with every other column held."""
        context, held = self.context, np.ones(len(self.wanted.order), bool)
        box = domain.box.copy()
        # A range for each column of an observed group would promise combinations never seen.
        for column in (column for group in context.features.observed for column in group):
            box.pin(column, row.item(column))
        domain = Domain(domain.schema, box, domain.origin) if box.joint else domain
        probe = context.engine.probe(row, domain.box, goal.opposite)
        budget = Budget(limits)
        return widening.widen(context, probe, row, domain, goal.opposite, held, columns, budget)[0]
