"""Certain bounds on a share, by splitting the heaviest part that is not yet settled."""

from __future__ import annotations

import heapq
from collections.abc import Callable
from fractions import Fraction
from itertools import count
from typing import TYPE_CHECKING

from suffice.arrays import Bools, Floats
from suffice.budget import Budget
from suffice.columns.measure import Measure
from suffice.decisions.decision import Decision
from suffice.engines.generic.boxes import Part, find, halves, is_one_cell, pinned
from suffice.engines.questions import Bounds
from suffice.models.goal import Goal

if TYPE_CHECKING:
    from suffice.engines.base import Engine

NONE, ALL = Bounds(Fraction(0), Fraction(0)), Bounds(Fraction(1), Fraction(1))
_OPEN = Bounds(Fraction(0), Fraction(1))
_FIRST_STEPS = 20_000  # for one part


def _refine(
    engine: Engine,
    start: Part,
    columns: list[int],
    measure: Measure,
    budget: Budget,
    level: Fraction | None,
    settle: Callable[[Part], tuple[Bounds | None, Floats | None]],
) -> Bounds:
    """`settle` gives the share within a part, or else a point that suggests where to split it."""
    lower, upper, tick = Fraction(0), Fraction(1), count()
    waiting = [(Fraction(-1), next(tick), start, Fraction(1), _OPEN, _FIRST_STEPS)]
    while waiting and not budget.exhausted and not Bounds(lower, upper).settles(level):
        _, _, part, weight, known, steps = heapq.heappop(waiting)
        with budget.at_most(steps if waiting else None):  # One hard part must not starve the rest.
            own, hint = settle(part)
            cut_short = budget.exhausted
        if own is not None:
            own = Bounds(max(own.lower, known.lower), min(own.upper, known.upper))
            lower += weight * (own.lower - known.lower)
            upper += weight * (own.upper - known.upper)
            if cut_short and own.lower < own.upper:
                urgency = weight * (own.upper - own.lower) * _FIRST_STEPS / (4 * steps)
                heapq.heappush(waiting, (-urgency, next(tick), part, weight, own, 4 * steps))
            continue
        if known is not _OPEN:  # Its bounds are counted, so its halves' must not be.
            continue
        for half in halves(engine, part, columns, hint):
            box, old = half.box, part.box
            moved = (box.low != old.low) | (box.high != old.high) | (box.missing != old.missing)
            column = int(moved.argmax())
            if share := measure.within(box, column) / measure.within(old, column):
                mass = weight * share
                heapq.heappush(waiting, (-mass, next(tick), half, mass, _OPEN, _FIRST_STEPS))
    return Bounds(lower, upper)


def count_completions(
    engine: Engine,
    row: Floats,
    held: Bools,
    goal: Goal,
    measure: Measure,
    budget: Budget,
    level: Fraction | None,
) -> Bounds:
    def settle(part: Part) -> tuple[Bounds | None, Floats | None]:
        if (met := goal.is_met(part.point)) is None:
            return None, None
        other = find(engine, part, goal.opposite if met else goal, budget)
        if other.exists is False:
            return NONE if met else ALL, None
        return None, other.points[0] if other.exists else None

    start = pinned(Part(measure.box, row), engine.columns(held), row)
    return _refine(engine, start, engine.columns(~held), measure, budget, level, settle)


def sum_of_squares(shares: list[Bounds]) -> Bounds:
    """Of shares that add up to 1. What their lower bounds leave over adds least if it is spread
    evenly and meets only the smallest, and most if the largest takes it all."""
    lows = [share.lower for share in shares]
    left, squares = 1 - sum(lows), sum((low**2 for low in lows), Fraction(0))
    lower = squares + 2 * left * min(lows) + left**2 / Fraction(len(lows))
    return Bounds(max(lower, Fraction(1, len(lows))), squares + 2 * left * max(lows) + left**2)


def count_pairs(
    engine: Engine, start: Part, decision: Decision, held: Bools, measure: Measure, budget: Budget
) -> Bounds:
    """Given the held features, the chance that two draws of the rest agree is a sum of squares."""
    # A tolerance or a tuple has no list of classes to sum over, so the first draw is split as well.
    classes = None if decision.tuples else decision.classes
    fixed = engine.columns(held if classes is not None else held | True)

    def settle(part: Part) -> tuple[Bounds | None, Floats | None]:
        goal, other = decision.other_than(decision.outcomes(part.point[None]).item()), None
        if classes is not None and (other := find(engine, part, goal, budget)).exists is False:
            return ALL, None
        hint = other.points[0] if other and other.exists else None
        if halves(engine, part, fixed, hint) or not is_one_cell(engine, part, fixed):
            return None, hint
        if classes is None:
            return engine.count(part.point, held, goal, measure, budget), None
        goals = [decision.other_than(c) for c in range(len(classes))]
        shares = []
        for i, goal in enumerate(goals[:-1]):
            with budget.keeping_back(1 - 1 / (len(goals) - 1 - i)):
                shares.append(engine.count(part.point, held, goal, measure, budget))
        least, most = (
            sum(ends, Fraction(0)) for ends in zip(*(s[:2] for s in shares), strict=True)
        )
        return sum_of_squares([*shares, Bounds(max(1 - most, Fraction(0)), 1 - least)]), None

    return _refine(engine, start, fixed, measure, budget, None, settle)
