"""Decisions with a few outcomes: the model's own classes, or bands along one number."""

from __future__ import annotations

import operator
from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Floats, Ints
from suffice.columns import names
from suffice.decisions.decision import Decision, window
from suffice.errors import BadInput
from suffice.models.ensemble import Ensemble
from suffice.models.goal import Below, Goal
from suffice.models.rule import Cuts, Largest, Rule
from suffice.readers.copy import Copy
from suffice.readers.self_check import check_link


class _Discrete(Decision):
    def __init__(self, copy: Copy, classes: NDArray[Any], rule: Rule) -> None:
        super().__init__(copy)
        self.classes, self.labels, self.rule = classes, classes.tolist(), rule
        self._goals: dict[tuple[int, bool, float], Goal] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_goals": {}}

    def outcomes(self, rows: Floats) -> Ints:
        model = self.copy.model
        outcomes, doubtful = self.rule.decide(model.scores(rows), model.error(rows))
        if doubtful.any():
            outcomes[doubtful] = self.replay(rows[doubtful])
        return outcomes

    def _judge(self, point: Floats) -> int | None:
        return int(self.outcomes(point[None])[0])

    def label(self, outcome: int) -> Any:
        return self.labels[outcome]

    def other_than(self, outcome: int, margin: float = 0.0) -> Goal:
        if (key := (outcome, False, margin)) not in self._goals:
            if margin:
                self._goals[key] = self._well_inside(outcome, -margin).opposite
            else:
                options = tuple((way,) for way in self.rule.ways_out(outcome))
                accepts = partial(operator.ne, outcome)
                self._goals[key] = Goal(options, self.replay, accepts, self._judge)
        return self._goals[key]

    def exactly(self, label: Any, where: str, margin: float = 0.0) -> Goal:
        if np.ndim(label) or label not in self.labels:
            raise names.unknown(label, self.labels, where)
        outcome = self.labels.index(label)
        if not margin:
            return self.other_than(outcome).opposite
        if (key := (outcome, True, margin)) not in self._goals:
            self._goals[key] = self._well_inside(outcome, margin)
        return self._goals[key]

    @abstractmethod
    def _well_inside(self, outcome: int, margin: float) -> Goal:
        """The outcome's region, with its borders moved in by `margin`, or out if it is negative."""

    def likely_goals(self) -> list[Goal]:
        return [self.other_than(outcome) for outcome in range(len(self.labels))]

    def _in_band(
        self, label: int | None, on_score: bool, cuts: Sequence[float], band: int, margin: float
    ) -> Goal:
        """A number that is exactly `margin` past a cut is far enough, from either side."""
        low = (cuts[band - 1] + margin, margin > 0) if band else None
        high = (cuts[band] - margin, margin > 0) if band < len(cuts) else None
        measure = partial(self.copy.reported, label, on_score)
        return window(self.copy.scale(label, on_score), measure, low, high)


class OwnClasses(_Discrete):
    """What the model's `predict` gives."""

    def __init__(self, copy: Copy, own: NDArray[Any], classes: NDArray[Any]) -> None:
        super().__init__(copy, classes, _own_rule(copy))
        self._number = {label: i for i, label in enumerate(own.tolist())}

    def check(self, rows: Floats) -> None:
        super().check(rows)
        cutoff = self.copy.reading.cutoff
        if cutoff is not None and not cutoff.on_score:
            check_link(self.copy, cutoff.label, rows)

    def replay(self, rows: Floats) -> Ints:
        return np.array([self._number[label] for label in self.copy.predict(rows).tolist()])

    def _judge(self, point: Floats) -> int | None:
        rule = self.rule
        if isinstance(rule, Largest) and rule.classes > 2 and not rule.plain_vote:
            merging = rule.may_merge(self.copy.scores(point[None]))[0]  # A third score may tip it.
            return None if merging else super()._judge(point)
        return super()._judge(point)

    def _well_inside(self, outcome: int, margin: float) -> Goal:
        reading, cutoff = self.copy.reading, self.copy.reading.cutoff
        if len(self.labels) > 2 or (self.copy.score_count == 2 and not reading.has_chances):
            return self._leading(outcome, margin)
        if cutoff is not None:
            band = int(outcome == cutoff.label)
            return self._in_band(cutoff.label, cutoff.on_score, [cutoff.level], band, margin)
        level = 0.5
        if self.copy.score_count == 1:
            level = float(self.copy.scale(1).link(np.array([reading.boundary]))[0])
        return self._in_band(1, False, [level], outcome, margin)

    def _leading(self, outcome: int, margin: float) -> Goal:
        """With many classes, or two bare scores, a margin is the lead over the next class."""
        link = self.copy.reading.link
        if link.shape != "identity" and self.copy.reading.has_chances:
            raise BadInput(
                "A margin needs a threshold to be past, and this model picks the likeliest of "
                f"{len(self.labels)} classes through a softmax. Leave margin out."
            )
        bound = -margin * (link.divisor if self.copy.reading.has_chances else 1.0)
        ways = [way.opposite() for way in self.rule.ways_out(outcome)]
        sums = tuple(
            way._replace(bound=bound, blur=way.blur + link.blur(bound), tie=None) for way in ways
        )
        accepts = partial(operator.le if margin > 0 else operator.lt, margin)
        return Goal((sums,), partial(self._lead, outcome), accepts)

    def _lead(self, outcome: int, rows: Floats) -> Floats:
        copy = self.copy
        scores = copy.chances(rows) if copy.reading.has_chances else copy.scores(rows)
        return np.asarray(scores[:, outcome] - np.delete(scores, outcome, axis=1).max(axis=1))


class Bands(_Discrete):
    """The user's thresholds on a prediction, or on the probability of the class `label`."""

    def __init__(
        self,
        copy: Copy,
        label: int | None,
        cuts: list[float],
        order: list[int],
        classes: NDArray[Any],
    ) -> None:
        scale = copy.scale(label)
        super().__init__(copy, classes, Cuts([scale.at_least(cut) for cut in cuts], order))
        self.cut_class, self.cuts, self._order = label, cuts, order

    def check(self, rows: Floats) -> None:
        super().check(rows)
        check_link(self.copy, self.cut_class, rows)

    def replay(self, rows: Floats) -> Ints:
        numbers = self.copy.reported(self.cut_class, False, rows)
        # Each comparison is the one that the user would write, so float32 rounds the cut alike.
        bands = np.sum([numbers >= cut for cut in self.cuts], axis=0)
        return np.asarray(np.array(self._order)[bands])

    def _well_inside(self, outcome: int, margin: float) -> Goal:
        return self._in_band(self.cut_class, False, self.cuts, self._order.index(outcome), margin)


def _own_rule(copy: Copy) -> Rule:
    reading, link = copy.reading, copy.reading.link
    if (cutoff := reading.cutoff) is not None:
        cut = copy.scale(cutoff.label, cutoff.on_score).at_least(
            cutoff.level, strictly=cutoff.strictly
        )
        return Cuts([cut], [1 - cutoff.label, cutoff.label])
    if copy.schema.bits:  # Nothing is rounded, and a tie is class 0.
        return Cuts([Below(((0, -1),), -reading.boundary, 0.0, tie=False)], [0, 1])
    if copy.score_count == 1:
        return Cuts([Below(((0, -1),), -reading.boundary, link.blur(reading.boundary))], [0, 1])
    # Near a tie that matters, neither score is above what the runner-up can reach.
    reach = np.sort(copy.model.reach())[-2] if isinstance(copy.model, Ensemble) else 0.0
    return Largest(copy.score_count, link.blur(float(reach)), reading.plain_vote)
