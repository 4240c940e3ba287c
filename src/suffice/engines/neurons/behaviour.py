"""A prediction as inequalities on the scores."""

from __future__ import annotations

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats, Ints
from suffice.decisions.classes import Bands
from suffice.decisions.decision import Decision
from suffice.engines.neurons.dense import Numbers
from suffice.models.goal import Below
from suffice.models.rule import Cuts


class Borders(NamedTuple):
    """(rows, borders). A prediction stays where every `score[plus] - score[minus]` is above its
    `bound`, or right at it if `inclusive`. The place after the last score holds a zero."""

    plus: Ints
    minus: Ints
    bound: Numbers
    inclusive: Bools
    blur: Floats

    def take(self, rows: Any) -> Borders:
        return Borders(*(own[rows] for own in self))

    def both(self, by_score: Numbers) -> tuple[Numbers, Numbers]:
        padded = np.concatenate([by_score, np.zeros_like(by_score[:, :1])], axis=1)
        rows = np.arange(len(padded))[:, None]
        return padded[rows, self.plus], padded[rows, self.minus]

    def values(self, scores: Numbers) -> Numbers:
        return np.subtract(*self.both(scores))

    def inside(self, scores: Numbers) -> Bools:
        """With no allowance for rounding."""
        values = self.values(scores)
        return np.asarray(np.where(self.inclusive, values >= self.bound, values > self.bound), bool)


def borders(decision: Decision, outcomes: NDArray[Any], exact: bool) -> Borders:
    zero, places = decision.copy.score_count, dict[Any, int]()
    place = np.array([places.setdefault(own, len(places)) for own in outcomes.tolist()], np.int64)
    table = [
        [_border(decision, own, way) for (way,) in decision.other_than(own).options]
        for own in places
    ]
    rule = getattr(decision, "rule", None)
    width = 2 if isinstance(rule, Cuts) and len(rule.cuts) > 1 else max(map(len, table))
    padded = [own + [(zero, zero, -1, True, 0.0)] * (width - len(own)) for own in table]
    fields = np.array(padded, object).reshape(len(table), width, len(Borders._fields))
    kinds = np.int64, np.int64, object if exact else np.float64, bool, np.float64
    return Borders(*(fields[:, :, at].astype(kind)[place] for at, kind in enumerate(kinds)))


def _border(decision: Decision, outcome: Any, way: Below) -> tuple[int, int, Any, bool, float]:
    by_sign, zero = {sign: score for score, sign in way.terms}, decision.copy.score_count
    plus, minus, leaves = by_sign.get(1, zero), by_sign.get(-1, zero), way.tie
    if leaves is None and decision.classes is None:
        leaves = False
    elif leaves is None and isinstance(decision.rule, Cuts):
        leaves = (way in decision.rule.cuts) == _reaches_at_a_tie(decision)
    elif leaves is None:
        leaves = minus < outcome
    bound = Fraction(way.bound) if decision.copy.schema.bits else way.bound
    return plus, minus, bound, not leaves, way.blur


def _reaches_at_a_tie(decision: Decision) -> bool:
    cutoff = decision.copy.reading.cutoff
    return isinstance(decision, Bands) or (cutoff is not None and not cutoff.strictly)


def predictions(decision: Decision, scores: Numbers) -> NDArray[Any]:
    """As the user knows them."""
    exact = scores.dtype == object
    if decision.tuples:
        return scores if decision.classes is None else (scores > 0).astype(np.int64)
    if decision.classes is None:
        return scores[:, 0] if exact else decision.copy.scale(None).values(scores)
    outcomes = np.zeros(len(scores), np.int64)
    for outcome in range(len(decision.classes)):
        own = borders(decision, np.array([outcome]), exact)
        outcomes[own.inside(scores).all(axis=1)] = outcome
    return decision.classes[outcomes]
