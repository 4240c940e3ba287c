"""Points that are fit to show: clear of the rounding band, and short to read."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from suffice.arrays import Floats
from suffice.budget import Budget
from suffice.columns.box import Box
from suffice.engines.generic.sampling import Sampler
from suffice.engines.linear.layout import Layout
from suffice.engines.linear.sums import HIGH, LOW
from suffice.engines.questions import PairQuestion
from suffice.models.goal import Goal

_DIGITS = 1, 2, 3, 4, 5, 7, 9, 12  # of a column's width


def _excess(layout: Layout, goal: Goal, point: Floats) -> Floats:
    sums, (terms, sizes) = layout.sums(goal), layout.model.by_column(point[None])
    return np.asarray(sums.excess(sums.values(terms, sizes), sizes)[0])


def is_clear_pair(layout: Layout, question: PairQuestion, pair: Floats) -> bool:
    """Whether the two rows answer the question however the library rounds."""
    decision = question.decision
    outcomes = decision.outcomes(pair)
    if not question.is_met(outcomes[:1], outcomes[1:])[0] or not np.isfinite(outcomes).all():
        return False
    goals = [decision.other_than(outcome) for outcome in outcomes.tolist()]
    if decision.classes is None:
        return bool((_excess(layout, goals[0], pair[1])[HIGH] < 0).any())
    return all(
        (_excess(layout, goal, point)[LOW] > 0).all()
        for goal, point in zip(goals, pair, strict=True)
    )


def shortened(
    layout: Layout, box: Box, rows: Floats, accept: Callable[[Floats], bool]
) -> Floats | None:
    """The rows with as few digits as are accepted. Equal numbers stay equal, and none swap."""
    loose = layout.model.smooth & ~box.whole & (box.low < box.high)
    loose[[*box.listed, *(column for own, _ in box.joint for column in own.tolist())]] = False
    low, high, columns = box.low[loose], box.high[loose], np.flatnonzero(loose)
    for digits in _DIGITS if loose.any() else ():
        with np.errstate(all="ignore"):
            places = digits - np.floor(np.log10(high - low))
            # Only whole powers of ten are exact, so one of these two is 1.
            up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)
            steps = np.round(rows[:, loose] * up / down)
            steps = np.clip(steps, np.ceil(low * up / down), np.floor(high * up / down))
            numbers, short = steps * down / up + 0.0, rows.copy()
        short[:, loose] = np.where(np.isfinite(numbers), numbers, rows[:, loose])
        if box.holds(short[:, loose], columns).all() and accept(short):
            return short
    return rows if accept(rows) else None


class ClearSampler(Sampler):
    """Leaves a pair within the band to the search, which looks for a better one."""

    layout: Layout

    def pair(self, question: PairQuestion, budget: Budget) -> tuple[Floats, Floats] | None:
        if (pair := super().pair(question, budget)) is None:
            return None
        rows = shortened(
            self.layout,
            self.box,
            np.array(pair),
            lambda rows: is_clear_pair(self.layout, question, rows),
        )
        return None if rows is None else (rows[0], rows[1])
