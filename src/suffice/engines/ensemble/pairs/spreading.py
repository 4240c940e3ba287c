"""A regressor's pairs found by local search, which pushes two predictions apart."""

from __future__ import annotations

import numpy as np

from suffice.arrays import Floats, Ints
from suffice.budget import Budget
from suffice.engines.ensemble.pairs.choices import Choices
from suffice.engines.questions import PairQuestion

_PAIRS = 32
_MOVES_A_VARIABLE = 8
_MOST_MOVES = 256


def spread(choices: Choices, question: PairQuestion, budget: Budget) -> tuple[Floats, ...] | None:
    """Each pair keeps any change that does not narrow it, and the widest pair is tried."""
    decision, random, at = question.decision, np.random.default_rng(0), np.arange(_PAIRS)
    scale, free = decision.copy.scale(None), question.free[choices.feature]
    own = int(free.argmax())

    def width(picks: Ints) -> Floats:
        first, second = np.split(scale.values(choices.scores(np.vstack(list(picks)))), 2)
        budget.spent += _PAIRS // 8
        if not question.direction:
            return np.asarray(np.abs(second - first))
        rising = (picks[0, :, own] < picks[1, :, own]) & (picks[1, :, own] < choices.numbers(own))
        return np.where(rising, question.direction * (second - first), -np.inf)

    picks = random.integers(choices.sizes, size=(2, _PAIRS, len(free)))
    picks[1][:, ~free] = picks[0][:, ~free]
    best = width(picks)
    for _ in range(min(_MOVES_A_VARIABLE * len(free), _MOST_MOVES)):
        if budget.exhausted or best.max() > (decision.tolerance or 0):
            break
        trial, variable = picks.copy(), random.integers(len(free), size=_PAIRS)
        new, point = random.integers(choices.sizes[variable]), random.integers(2, size=_PAIRS)
        trial[point, at, variable] = new
        trial[np.where(free[variable], point, 1 - point), at, variable] = new
        wider = (tried := width(trial)) >= best
        picks[:, wider], best[wider] = trial[:, wider], tried[wider]
    if not best.max() > (decision.tolerance or 0):
        return None
    rows = choices.rows(picks[:, best.argmax()])
    return tuple(rows) if question.is_met(*np.split(decision.outcomes(rows), 2))[0] else None
