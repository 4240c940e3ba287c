"""Pairs astride a class border: close enough to it, any column with an effect changes the class."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.budget import Budget
from suffice.decisions.decision import Decision
from suffice.engines.generic.boxes import find
from suffice.engines.generic.sampling import Sampler
from suffice.engines.questions import PairQuestion

if TYPE_CHECKING:
    from suffice.engines.base import Engine

_HALVINGS = 44
_STEPS_FOR_A_CLASS = 200


class BorderSampler(Sampler):
    def __init__(self, engine: Engine, decision: Decision) -> None:
        super().__init__(engine.model, engine.features, engine.domain, decision, engine.seeds)
        self._engine, self._has_looked = engine, decision.classes is None

    def pair(self, question: PairQuestion, budget: Budget) -> tuple[Floats, Floats] | None:
        if not self._has_looked:
            self._has_looked = True
            self._add_a_rare_class(budget)
        found = super().pair(question, budget)
        if found is None and question.decision.classes is not None:
            return self._slide(question, budget)
        return found

    def _add_a_rare_class(self, budget: Budget) -> None:
        """Among many columns, random points may all have the same class."""
        if np.ptp(outcomes := self.decision.outcomes(self.points)) == 0:
            goal = self.decision.other_than(outcomes.item(0))
            with budget.at_most(_STEPS_FOR_A_CLASS):
                found = find(self._engine, self._engine.everything(), goal, budget)
            for point in found.points:
                self.points[: self.count // 2] = point

    @cached_property
    def _sliding(self) -> Bools:
        """The columns that can take the numbers between two of their own."""
        box, sliding = self.box, self.model.smooth.copy()
        sliding[[*box.listed, *(column for own, _ in box.joint for column in own.tolist())]] = False
        return sliding

    def _slide(self, question: PairQuestion, budget: Budget) -> tuple[Floats, Floats] | None:
        """Bisect each crossing, trying other free values at each step. The first pair is widest."""
        free, (near, far, _) = self._columns(question.free), self.crossings
        moves = np.nan_to_num(far - near) != 0
        usable = (moves & self._sliding).any(axis=1) & ~(moves & free).any(axis=1)
        near, far, moves = near[usable], far[usable], (moves & self._sliding)[usable]
        if not len(near):
            return None
        own, column = self.decision.outcomes(near), int(free.argmax())
        for _ in range(_HALVINGS):
            if budget.exhausted:
                break
            middle = np.where(moves, self._short_middle(near, far), near)
            rows = np.vstack([middle, np.where(free, self.draw(len(near)), middle)])
            decided = self.decision.rule.decide(self.model.scores(rows), self.model.error(rows))
            (first, second), doubtful = (array.reshape(2, -1) for array in decided)
            budget.spent += 1 + len(rows) // 64
            others = rows[len(near) :]
            rising, falling = question.is_met(first, second), question.is_met(second, first)
            if question.direction:
                rising &= middle[:, column] < others[:, column]
                falling &= middle[:, column] > others[:, column]
            for i in np.flatnonzero((rising | falling) & ~doubtful.any(axis=0))[:1]:
                return (middle[i], others[i]) if rising[i] else (others[i], middle[i])
            same = (first == own)[:, None]
            before, (near, far) = far - near, np.where([same, ~same], middle, [near, far])
            if np.array_equal(before, far - near, equal_nan=True):
                break
        return None

    def _short_middle(self, near: Floats, far: Floats) -> Floats:
        with np.errstate(all="ignore"):
            digits = 1 - np.floor(np.log10(np.abs(far - near)))
            unit = 10.0 ** np.where(self.box.whole, np.minimum(digits, 0), digits)
            middle = np.round((near / 2 + far / 2) * unit) / unit
            middle = np.where(self.box.whole, np.round(middle), middle)
        between = (np.minimum(near, far) <= middle) & (middle <= np.maximum(near, far))
        return np.where(between, middle, near)
