"""An experiment on a torch module. Real passes decide, and gradients only order the units."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget, OutOfBudget
from suffice.engines.transformer.batches import Batch, Request
from suffice.engines.transformer.rig import Pass
from suffice.engines.units.black_box import BlackBox
from suffice.engines.units.criteria import Judge, Reading
from suffice.engines.units.subject import Experiment
from suffice.errors import UnsupportedModel
from suffice.models.units import Units

_AJAR = 0.8
_MOST_REMEMBERED = 2**26  # bytes of sets


class Passes(NamedTuple):
    batches: list[Batch]
    surest: Pass  # the model's own, except for edges
    fastest: Pass  # the same or another,
    band: float  # which decides unless the margin is under this
    untouched: Floats  # the logits with nothing replaced
    seconds: float  # for one of the model's own


class TorchTrial(BlackBox):
    def __init__(
        self,
        units: Units,
        experiment: Experiment,
        judge: Judge,
        passes: Passes,
        row: Callable[[int], Any],
    ) -> None:
        super().__init__(units.layers[experiment.pool], experiment, judge, self._own_logits, row)
        self._count, self._passes = len(units.names), passes
        self._fastest, self._surest = passes.fastest, passes.surest
        self._margins: dict[bytes, float] = {}
        self._worths: tuple[Any, Floats] = None, np.zeros(0)
        self.scoring_seconds = passes.seconds

    def _gates(self, replaced: Ints) -> Floats:
        gates = np.ones(self._count)
        gates[replaced] = 0
        return gates

    def _sweep(
        self, run: Pass, gates: Floats, budget: Budget | None, wide: bool | None = None
    ) -> tuple[Floats, Floats]:
        """The logits, and unless `wide` is None the gradient. It stops when time is up."""

        def tick() -> None:
            if budget is not None and not budget.seconds_left:
                raise OutOfBudget

        judge, logits, gradient = self.judge, [], np.zeros(self._count)
        for batch in self._passes.batches:
            columns = None if judge.columns is None else judge.columns[batch.rows]
            slope = partial(judge.slope, rows=batch.rows, keeps=self.experiment.keeps)
            request = Request(tick, columns, None if wide is None else slope, bool(wide))
            own, part = run(batch, gates, request)
            logits.append(own)
            gradient += 0 if part is None else part
        self.passes += 1
        return np.concatenate(logits), gradient

    def _own_logits(self, replaced: Ints, budget: Budget | None = None) -> Floats:
        if not len(replaced):
            return self._passes.untouched
        return self._sweep(self._surest, self._gates(replaced), budget)[0]

    def reading(self, members: Bools, budget: Budget | None = None) -> Reading:
        if self._last is None or self._last[0] != members.tobytes():
            logits = self._own_logits(self.experiment.replaced(members), budget)
            self._last = members.tobytes(), self.judge.read(logits)
        return self._last[1]

    def _run(self, members: Bools, budget: Budget) -> bool | None:
        replaced, logits = self.experiment.replaced(members), None
        try:
            if self._fastest is not self._surest and self.judge.graded and len(replaced):
                logits = self._sweep(self._fastest, self._gates(replaced), budget)[0]
            return self._decide(members, logits, budget)
        except OutOfBudget:
            return None

    def _decide(self, members: Bools, logits: Floats | None, budget: Budget) -> bool | None:
        """From the logits of the fastest pass, unless they are within its rounding of a tie."""
        reading = None if logits is None else self.judge.read(logits)
        if reading is None or not abs(self.slack(reading)) > self._passes.band:
            reading = self.reading(members, budget)
        if len(self._margins) * len(members) > _MOST_REMEMBERED:
            self._margins.clear()
        self._margins[members.tobytes()] = self.slack(reading)
        return self.ruling(reading)

    def margin(self, members: Bools, budget: Budget) -> float:
        if members.tobytes() not in self._margins and not budget.exhausted:
            budget.spent += 1
            if (holds := self._run(members, budget)) is not None:
                self.remember(members, holds)
        return self._margins.get(members.tobytes(), -math.inf)

    def replay(self, members: Bools) -> float | None:
        """By the model's own pass, as a last check on the faster one."""
        if not self.ruling(reading := self.reading(members)):
            raise UnsupportedModel(
                "The model's own pass does not confirm what the search found. It may have changed "
                "since Circuits was made; if so, make a new one."
            )
        return reading.score

    def worth(self, members: Bools, budget: Budget, wide: bool = False) -> Floats:
        if self._worths[0] not in ((members.tobytes(), own) for own in (wide, True)):
            try:
                self._worths = (members.tobytes(), wide), self._slopes(members, budget, wide)
            except OutOfBudget:
                return np.zeros(self.size)
        return self._worths[1]

    def promise(self, members: Bools, budget: Budget) -> Floats:
        return self.worth(members, budget, wide=True)

    def _slopes(self, members: Bools, budget: Budget, wide: bool) -> Floats:
        experiment, gates = self.experiment, self._gates(self.experiment.replaced(members))
        if budget.exhausted:
            raise OutOfBudget
        budget.spent += 1
        if self.judge.peaked:  # At a peak there is no slope, so look from a little way down.
            gates[experiment.pool] *= _AJAR
        logits, gradient = self._sweep(
            self._fastest, gates, budget, wide or not experiment.members_stay
        )
        if not self.judge.peaked and (holds := self._decide(members, logits, budget)) is not None:
            self.remember(members, holds)
        sign = 1 if experiment.members_stay == experiment.keeps else -1
        return np.nan_to_num(sign * gradient[experiment.pool])
