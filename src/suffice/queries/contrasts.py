"""What is the least that flips the prediction?"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from suffice.answers.contrast import Contrast
from suffice.answers.lazy import Lazy
from suffice.arrays import Bools, Floats
from suffice.budget import UNLIMITED, Budget, Limits
from suffice.columns.column import Name
from suffice.columns.domain import Domain
from suffice.columns.values import Values, is_amount
from suffice.engines.protocol import Change, Probe
from suffice.errors import BadInput
from suffice.models.goal import Goal
from suffice.queries import changes, constraints, everywhere, options, widening
from suffice.queries.constraints import Constraints, Distance
from suffice.queries.context import Case, Context, Draft
from suffice.queries.row_query import RowQuery
from suffice.search.find import Result, find_from_few, known_smallest
from suffice.search.oracle import Dual

_NEARING_PATIENCE = 48


class WhyNot(RowQuery[tuple[Result, Change], Contrast]):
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
        if self.by_distance:
            cost = {"per_unit": dict(distance.per_unit or {})}
        elif self.priced:
            cost = {"per_feature": dict(cost)}
        advice = self.constraints.options | {"allow_missing": bool(allow_missing)}
        self.question = context.question(
            "contrast", target=target, margin=self.margin, **advice, prices=cost
        )

    @property
    def usual(self) -> Domain:
        return self.constraints.usual

    def domain(self, case: Case) -> Domain:
        return self.constraints.domain(case)

    def goal_for(self, case: Case) -> Goal:
        return self.goal or self.context.decision.other_than(case.outcome, self.margin)

    def search(
        self, case: Case, domain: Domain, limits: Limits
    ) -> tuple[tuple[Result, Change], Budget]:
        goal = self.goal_for(case)
        probe, budget = self.context.probe(case, domain, goal), Budget(limits)

        def find() -> tuple[Result, Bools | None]:
            with budget.keeping_back(0.5 if self.by_distance else 0.0):
                found = self._find(probe, budget)
            free = found.members
            return found, ~free if free is not None and free.any() else None

        if self.goal is not None and self._already_met(case, goal):
            result = known_smallest(np.zeros(len(self.wanted.order), bool), self.wanted)
        else:
            result, _ = self.reuse.refuted(case, domain, budget, probe, find)
        return self.with_change(probe, result, budget), budget

    def _find(self, probe: Probe, budget: Budget) -> Result:
        wanted, none = self.wanted, np.zeros(len(self.wanted.order), bool)
        few = None if wanted.strict else probe.cheapest_flip(none, wanted.cost, budget)
        if few is not None:
            result = known_smallest(few, wanted)
            if wanted.cost is None:
                return result
            if result.exists:  # Otherwise a dearer set may yet be small enough.
                return result._replace(lower_bound=float(wanted.cost[few].sum()))
        return find_from_few(Dual(probe), wanted, budget, probe.flip_offers())

    def with_change(self, probe: Probe, result: Result, budget: Budget) -> tuple[Result, Change]:
        """For a set that the probe has found."""
        if result.members is not None and result.members.any():
            return self._nearest(probe, result, budget)
        if self.by_distance and result.exists is None:
            result = result._replace(lower_bound=0.0)  # That one counts features.
        return result, {}

    def finish(
        self, case: Case, domain: Domain, found: tuple[Result, Change], budget: Budget
    ) -> Contrast | Draft[Contrast]:
        context, decision, goal = self.context, self.context.decision, self.goal_for(case)
        result, change = found
        before = decision.label(case.outcome)
        about = {"original_prediction": before, "numbers": case.values}
        if result.members is None:
            return self._contrast(result, domain, budget, **about)
        row, changed = changes.apply(context, case, change, domain.box, self.by_distance)
        moved, limits = list(changed.values), budget.limits.renewed()
        if self.by_distance:  # A move may be too small to survive in a float32 column.
            result = result._replace(members=context.features.members_of(moved))
        answer = self._contrast(result, domain, budget, changed=changed, **about)
        answer.ranges = Lazy(partial(self._ranges, row, domain, goal, moved, limits))
        if self.by_distance:
            answer.cost = self.prices.total(case.values, row)

        def finish(outcome: Any) -> Contrast:
            answer.prediction = decision.label(outcome)
            return answer

        return Draft(row, goal, finish)

    def _contrast(self, result: Result, domain: Domain, budget: Budget, **more: Any) -> Contrast:
        costs, cost = self.wanted.cost, None
        if result.members is not None:
            cost = (
                int(result.members.sum()) if costs is None else float(costs[result.members].sum())
            )
        return Contrast(
            target=self.target,
            margin=self.margin,
            never_blanks=self.constraints.never_blanks and domain is not self.context.domains.usual,
            constrained=self.constraints.any,
            priced=self.priced,
            cost=cost,
            **more,
            **options.set_fields(self.context.features, self.wanted, result, self.priced),
            **self.context.basics(domain, budget, self.question),
        )

    def require_plain(self) -> None:
        if self.goal or self.margin or self.by_distance or self.constraints.any:
            raise BadInput(
                "A target, a margin, a distance and constraints are about one row. Give a row."
            )

    def everywhere(self, limits: Limits) -> Contrast:
        self.require_plain()
        oracle, budget = everywhere.global_contrasts(self.context), Budget(limits)
        return self.global_answer(find_from_few(oracle, self.wanted, budget, None), budget)

    def global_answer(self, result: Result, budget: Budget) -> Contrast:
        usual = self.context.domains.usual
        return self._contrast(result, usual, budget, original_prediction=None, everywhere=True)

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
