"""Weighted sums behind the engine protocol."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property, partial

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget, Limits
from suffice.columns.box import Box
from suffice.columns.measure import Measure
from suffice.columns.prices import Prices
from suffice.decisions.decision import Decision
from suffice.engines.base import Engine
from suffice.engines.linear import smallest
from suffice.engines.linear.blocks import Block, Blocks, Place
from suffice.engines.linear.counting import Counting
from suffice.engines.linear.covers import Covers, Problem
from suffice.engines.linear.layout import Layout
from suffice.engines.linear.line import Space, orientations
from suffice.engines.linear.margins import Margins
from suffice.engines.linear.needed import find_needed
from suffice.engines.linear.pairs import PairSearch
from suffice.engines.linear.points import PACE, PointSearch
from suffice.engines.linear.ranges import change_to
from suffice.engines.linear.showing import ClearSampler
from suffice.engines.linear.stubborn import find_stubborn
from suffice.engines.linear.sums import HIGH, LOW
from suffice.engines.linear.sweep import DOUBT, HOLDS, sweep
from suffice.engines.linear.widening import Widening
from suffice.engines.protocol import Change, Nearest, Probe, Widened
from suffice.engines.questions import Bounds, Found, PairQuestion
from suffice.engines.subset_sums.shares import UNKNOWN, tightest
from suffice.models.goal import Goal
from suffice.models.linear import Linear
from suffice.search.smallest import Source

_SUMS_PACE = 1e7  # checks a second, where sums of losses decide
_MOST_TIES = 128  # An offer that fails lay within the band, and there may be no end of those.
_CHECK_PATIENCE = 16
_NONE: Ints = np.empty(0, np.int64)


class LinearEngine(Engine):
    def __init__(self, model: Linear, features: Sequence[Sequence[int]], domain: Box) -> None:
        super().__init__(model, features, domain)
        self.layout = Layout(model, features, domain)
        self.blocks = Blocks(self.layout, domain)
        self.in_bulk: set[Goal] = set()  # the goals that many rows share, of one inequality

    def prepare(self, goals: Iterable[Goal]) -> None:
        """Load the kernels, so that no query's time limit pays for it."""
        if not self.domain.joint:
            self.in_bulk = {goal for goal in goals if sum(map(len, goal.options)) == 1}
        sweep(np.ones((2, 1)), np.ones((1, 2, 1)), np.arange(2), np.ones(1, bool), _NONE, False)
        covers = Covers(lambda: [(np.ones((1, 1)), np.ones(1))], 1, np.ones(1), 1)
        covers.offer(1.0, Budget(Limits(None, 1)))

    def digest(self, rows: Floats) -> Sequence[object]:
        return self.blocks.places(rows)

    def probe(self, row: Floats, box: Box, goal: Goal, digest: object = None) -> LinearProbe:
        place = digest if isinstance(digest, Place) else Place(Block(row[None]), 0)
        return LinearProbe(self, row, box, goal, place)

    @cached_property
    def _space(self) -> Space:
        return Space(self.layout, self.domain, self.everything().point)

    def sampler(self, decision: Decision) -> ClearSampler:
        sampler = ClearSampler(self.model, self.features, self.domain, decision, self.seeds)
        sampler.layout = self.layout
        return sampler

    def prove_pair(self, question: PairQuestion, budget: Budget) -> Found:
        search = PairSearch(self._space, question, budget)
        found = search.run()
        if found.exists is None and search.missed:
            found = search.near_borders(self.sampler(question.decision))
        return super().prove_pair(question, budget) if found.exists is None else found

    def stubborn(self, decision: Decision, free: Bools, budget: Budget) -> Found:
        found = find_stubborn(self, self._space, decision, free, budget)
        return super().stubborn(decision, free, budget) if found.exists is None else found

    def needed(
        self, row: Floats, box: Box, goal: Goal, asked: Bools, budget: Budget
    ) -> tuple[Bools, Bools] | None:
        probe = self.probe(row, box, goal)
        if not probe.margins.sums.all_alone:
            return None
        return find_needed(Space(self.layout, box, row), probe.margins, probe, asked, budget)

    def count(
        self,
        row: Floats,
        held: Bools,
        goal: Goal,
        measure: Measure,
        budget: Budget,
        level: Fraction | None = None,
    ) -> Bounds:
        sums, bounds = self.layout.sums(goal), UNKNOWN
        if sums.all_alone:
            counting = Counting(Space(self.layout, measure.box, row), measure, held, budget)
            one_line = orientations(sums) is not None
            if self.probe(row, measure.box, goal).check(held, budget, _CHECK_PATIENCE):
                return Bounds(Fraction(1), Fraction(1))
            with budget.keeping_back(0.0 if one_line else 0.5):
                bounds = counting.completions(goal, level)
            if bounds.settles(level) or (one_line and counting.smooth):
                return bounds
        return tightest(bounds, super().count(row, held, goal, measure, budget, level))

    def agreement(
        self, decision: Decision, held: Bools, measure: Measure, budget: Budget
    ) -> Bounds:
        counting = Counting(self._space, measure, held, budget)
        bounds = counting.agreement(decision)
        if bounds.settles(None):
            return bounds
        if not counting.smooth:
            return tightest(bounds, super().agreement(decision, held, measure, budget))
        # No grid ever shows that every pair agrees, and splitting boxes would not beat its bounds.
        question = PairQuestion(decision, ~held)
        if bounds.upper == 1 and PairSearch(self._space, question, budget).run().exists is False:
            return Bounds(Fraction(1), Fraction(1))
        return bounds


class LinearProbe(Probe):
    pace = PACE

    def __init__(
        self, engine: LinearEngine, row: Floats, box: Box, goal: Goal, place: Place
    ) -> None:
        self._engine, self._row, self._box, self._goal, self._place = engine, row, box, goal, place
        self._witnesses: dict[bytes, Floats] = {}  # those that are no plain corner

    @cached_property
    def margins(self) -> Margins:
        terms, sizes = (
            part[self._place.at] for part in self._engine.blocks.terms(self._place.block)
        )
        return Margins(self._engine.layout, self._row, self._box, self._goal, terms, sizes)

    def check(self, members: Bools, budget: Budget, patience: int) -> bool | None:
        if budget.exhausted:
            return None
        budget.spent += 1
        margins = self.margins
        verdict = sweep(margins.lead, margins.loss, margins.sums.first, members, _NONE, False)
        return self._settle(members, budget, patience) if verdict == DOUBT else verdict == HOLDS

    def sweep(self, members: Bools, order: Ints, add: bool, budget: Budget, patience: int) -> Ints:
        margins, done, undecided = self.margins, 0, []
        order = np.ascontiguousarray(order)
        while done < len(order) and (steps := budget.grant(_SUMS_PACE)):
            turn = order[done : done + steps]
            decided = sweep(margins.lead, margins.loss, margins.sums.first, members, turn, add)
            done, budget.spent = done + decided, budget.spent + decided
            if decided < len(turn):
                feature, trial = order.item(done), members.copy()
                trial[feature], done = add, done + 1
                holds = self.check(trial, budget, patience)
                if holds is None:
                    undecided.append(feature)
                elif holds != add:
                    members[feature] = add
        return np.array(undecided + order[done:].tolist(), np.int64)

    def _settle(self, held: Bools, budget: Budget, patience: int) -> bool | None:
        """A check that rounding, or an option of several inequalities, leaves open."""
        margins, free = self.margins, self._engine.layout.columns(~held)
        if not margins.can_move(free):
            met = margins.meets(self._row)
            return self._conclude(held, self._row if met else None, met is False)
        decided, together = True, []
        for option in margins.sums.options:
            if (margins.slack(held)[LOW, option] > 0).any():
                continue
            if option.stop > option.start + 1:
                together.append(option)
            elif met := margins.meets(corner := margins.corner(free, option.start)):
                return self._conclude(held, corner, True)
            else:
                decided &= met is False and margins.is_lowest(corner)
        if not together:
            return decided or None
        search = PointSearch(margins, free, None)
        search.run(together, budget, patience)
        return self._conclude(held, search.point, decided and search.decided)

    def _conclude(self, held: Bools, witness: Floats | None, decided: bool) -> bool | None:
        if witness is None:
            return decided or None
        self._witnesses[held.tobytes()] = witness
        return False

    def _point(self, held: Bools) -> Floats:
        if (point := self._witnesses.get(held.tobytes())) is not None:
            return point
        margins = self.margins
        inequality = min(margins.sums.alone, key=margins.slack(held)[HIGH].item)
        return margins.corner(self._engine.layout.columns(~held), inequality, caution=1.0)

    def witness(self, held: Bools) -> Change:
        return change_to(self.margins, self._point(held))

    def nearest(
        self, known: Bools, held: Bools, prices: Prices, budget: Budget, patience: int
    ) -> Nearest:
        margins, free = self.margins, self._engine.layout.columns(~held)
        if not free.any():
            return Nearest({}, 0.0, True)
        search, slack = PointSearch(margins, free, prices, self._point(known)), margins.slack(held)
        options = [own for own in margins.sums.options if not (slack[LOW, own] > 0).any()]
        search.run(options, budget, patience)
        assert search.point is not None
        return Nearest(change_to(margins, search.point), search.lower_bound, search.decided)

    def smallest_reason(self) -> Bools | None:
        engine, (block, at) = self._engine, self._place
        if self._box is engine.domain and self._goal in engine.in_bulk:
            return engine.blocks.reasons(block, self._goal)[at]
        margins = self.margins
        return (
            smallest.fewest_for_all(margins.lead, margins.loss) if margins.sums.all_alone else None
        )

    def reason_offers(self) -> Source | None:
        return partial(Covers, self._to_hold, _MOST_TIES) if self.margins.sums.all_alone else None

    def flip_offers(self) -> Source:
        tries = _MOST_TIES if self.margins.sums.all_alone else math.inf
        return partial(Covers, self._to_free, tries)

    def _to_hold(self) -> list[Problem]:
        """Unless the held features keep back this much loss, the goal is surely met."""
        lead, loss = np.maximum(self.margins.lead[HIGH], 0.0), self.margins.loss[:, HIGH]
        # A loss beyond the lead must be held anyway, and a huge one would drown the others.
        loss = np.minimum(loss, 2 * lead)
        return [(loss.T, loss.sum(axis=0) * (1 - len(loss) * 2.0**-51) - lead)]

    def _to_free(self) -> list[Problem]:
        """For each option, the loss without which it is surely not met."""
        lead, loss = self.margins.lead[LOW], self.margins.loss[:, LOW].T
        return [(loss[option], lead[option]) for option in self.margins.sums.options]

    def widen(self, held: Bools, columns: Ints, budget: Budget) -> Widened | None:
        margins = self.margins
        if not margins.sums.all_alone or any(
            np.isin(own, columns).any() for own, _ in self._box.joint
        ):
            return None
        for inequality in np.flatnonzero(margins.slack(held)[LOW] <= 0).tolist():
            free = self._engine.layout.columns(~held)
            margins.meets(margins.corner(free, inequality))  # to learn how an exact tie goes
        if not (margins.slack(held)[LOW] > 0).all():
            return None
        return Widening(margins, held).run(columns, budget)
