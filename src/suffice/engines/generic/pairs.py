"""Two points that share some features and differ in class, by splitting on the shared ones."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from suffice.budget import Budget
from suffice.engines.generic.boxes import Part, find, halves, is_one_cell
from suffice.engines.questions import NOTHING, UNDECIDED, Found, PairQuestion

if TYPE_CHECKING:
    from suffice.engines.base import Engine

_MOST_TRIED = 4096  # whole numbers of one column


def find_pair(engine: Engine, start: Part, question: PairQuestion, budget: Budget) -> Found:
    """A part is done with once it has one class throughout, or is one cell without a pair."""
    decision, shared = question.decision, engine.columns(~question.free)
    if decision.classes is None:  # Within a tolerance of one point is not within it of another.
        return UNDECIDED
    parts, result = [start], NOTHING
    while parts:
        if budget.exhausted:
            return UNDECIDED
        part = parts.pop()
        goal = decision.other_than(decision.outcomes(part.point[None]).item())
        other = find(engine, part, goal, budget)
        if other.exists is False:
            continue
        at_points = []
        for point in (part.point, *other.points):
            at_points.append(_at_point(engine, Part(part.box, point), question, budget))
            if at_points[-1].exists:
                return at_points[-1]
        split = halves(engine, part, shared, other.points[0] if other.exists else None)
        parts += split
        if not split and (at_points[0].exists is None or not is_one_cell(engine, part, shared)):
            result = UNDECIDED
    return result


def _at_point(engine: Engine, part: Part, question: PairQuestion, budget: Budget) -> Found:
    """A pair with the shared features as in the part's point."""
    decision, held = question.decision, ~question.free
    if not question.direction:
        goal = decision.other_than(decision.outcomes(part.point[None]).item())
        found = find(engine, part, goal, budget, held)
        return Found(True, (part.point, *found.points)) if found.exists else found
    (column,) = engine.columns(question.free)
    low, high = engine.model.grid.ends(part.box)
    cells = slice(engine.model.grid.first[column], engine.model.grid.missing[column])
    numbers = np.unique(np.array([low[cells], high[cells]])[:, low[cells] <= high[cells]])
    between = engine.model.smooth[column] and column not in part.box.listed and len(numbers) > 1
    if between and part.box.whole[column] and numbers[-1] - numbers[0] <= _MOST_TRIED:
        numbers, between = np.arange(numbers[0], numbers[-1] + 1), False
    elif column in part.box.listed:
        numbers = part.box.numbers(column)
    rows = np.tile(part.point, (len(numbers), 1))
    rows[:, column] = numbers
    outcomes = decision.outcomes(rows) if len(rows) else numbers
    for i in np.flatnonzero(question.is_met(outcomes[:-1], outcomes[1:]))[:1]:
        return Found(True, (rows[i], rows[i + 1]))
    # Between the ends of a cell, a slope could take the class up and down again.
    return UNDECIDED if between else NOTHING
