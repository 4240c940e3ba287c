"""An input at which no change of some features changes the prediction."""

from __future__ import annotations

from typing import TYPE_CHECKING

from suffice.arrays import Bools, Floats
from suffice.budget import Budget
from suffice.columns.box import Box
from suffice.decisions.decision import Decision
from suffice.engines.generic.boxes import Part, find, halves, is_one_cell, pinned
from suffice.engines.questions import NOTHING, UNDECIDED, Found

if TYPE_CHECKING:
    from suffice.engines.base import Engine


def find_stubborn(
    engine: Engine, start: Part, decision: Decision, free: Bools, tries: Floats, budget: Budget
) -> Found:
    """Alternates two searches: a change that flips one point, and a point that it does not flip.

    A part is done with once two settings of the free features give different classes all over it.
    """
    moving, parts, result = engine.columns(free), [start], NOTHING
    # Within a tolerance, what counts as a change depends on the free features' own values too.
    fixed = engine.columns(~free if decision.classes is not None else free | True)
    parts += [pinned(start, fixed, point) for point in tries]
    while parts:
        if budget.exhausted:
            return UNDECIDED
        part = parts.pop()
        goal = decision.other_than(decision.outcomes(part.point[None]).item())
        flip = find(engine, Part(_freed(part, start, moving), part.point), goal, budget, ~free)
        if flip.exists is False:
            return Found(True, (part.point,))
        exception = UNDECIDED
        if flip.exists and decision.classes is not None:
            exception = find(engine, pinned(part, moving, part.point), goal, budget)
            if exception.exists is False:
                exception = find(
                    engine, pinned(part, moving, flip.points[0]), goal.opposite, budget
                )
            if exception.exists is False:
                continue
        split = halves(engine, part, fixed, exception.points[0] if exception.exists else None)
        parts += split
        if not split and (flip.exists is None or not is_one_cell(engine, part, fixed)):
            result = UNDECIDED
    return result


def _freed(part: Part, start: Part, columns: list[int]) -> Box:
    box = part.box.copy()
    for column in columns:
        box.adopt(column, start.box)
    return box
