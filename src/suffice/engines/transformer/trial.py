"""An experiment on a torch module. Real passes decide, and gradients only order the units."""

from __future__ import annotations

from collections.abc import Callable, Iterator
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
from suffice.search.nonmonotone.slopes import exchange, grow, thin

_AJAR, _NEARLY_OPEN = 0.8, 0.95
_SLOPES_KEPT = 4
_MOST_TRADED = 50  # members; in a larger set a trade costs many passes and gains little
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
        self._slopes: dict[bytes, Floats] = {}
        self.scoring_seconds = passes.seconds

    def _gates(self, replaced: Ints) -> Floats:
        gates = np.ones(self._count)
        gates[replaced] = 0
        return gates

    def _sweep(
        self, run: Pass, gates: Floats, budget: Budget | None, learning: bool = False
    ) -> tuple[Floats, Floats]:
        """The logits, and if `learning` the gradient. It stops when time is up."""

        def tick() -> None:
            if budget is not None and not budget.seconds_left:
                raise OutOfBudget

        judge, logits, gradient = self.judge, [], np.zeros(self._count)
        for batch in self._passes.batches:
            columns = None if judge.columns is None else judge.columns[batch.rows]
            slope = partial(judge.slope, rows=batch.rows, keeps=self.experiment.keeps)
            request = Request(tick, columns, slope if learning else None)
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

    def _quick_logits(self, members: Bools, budget: Budget) -> Floats | None:
        replaced = self.experiment.replaced(members)
        if self._fastest is self._surest or not (self.judge.graded and len(replaced)):
            return None
        return self._sweep(self._fastest, self._gates(replaced), budget)[0]

    def _run(self, members: Bools, budget: Budget) -> bool | None:
        try:
            return self._decide(members, self._quick_logits(members, budget), budget)
        except OutOfBudget:
            return None

    def _decide(self, members: Bools, logits: Floats | None, budget: Budget) -> bool | None:
        """From the logits of the fastest pass, unless they are within its rounding of a tie."""
        reading = None if logits is None else self.judge.read(logits)
        if reading is None or not self._clear(reading):
            reading = self.reading(members, budget)
        if len(self._margins) * len(members) > _MOST_REMEMBERED:
            self._margins.clear()
        self._margins[members.tobytes()] = self.slack(reading)
        if (holds := self.ruling(reading)) is not None:
            self.remember(members, holds)
        return holds

    def _clear(self, reading: Reading) -> bool:
        if self._fastest is self._surest:
            return True
        return self.judge.graded and abs(self.slack(reading)) > self._passes.band

    def margin(self, members: Bools, budget: Budget) -> float:
        if members.tobytes() not in self._margins:
            _spend(budget)
            self._decide(members, self._quick_logits(members, budget), budget)
        return self._margins[members.tobytes()]

    def replay(self, members: Bools) -> float | None:
        """By the model's own pass, as a last check on the faster one."""
        if not self.ruling(reading := self.reading(members)):
            raise UnsupportedModel(
                "The model's own pass does not confirm what the search found. It may have changed "
                "since Circuits was made; if so, make a new one."
            )
        return reading.score

    def slopes(self, members: Bools, budget: Budget) -> Floats:
        if (known := self._slopes.get(members.tobytes())) is not None:
            return known
        _spend(budget)
        experiment, gates = self.experiment, self._gates(self.experiment.replaced(members))
        # The whole model is saturated, or at a peak, so look from a little way down.
        if ajar := self.judge.peaked or gates.all():
            gates[experiment.pool] *= _AJAR if gates.all() else _NEARLY_OPEN
        logits, gradient = self._sweep(self._fastest, gates, budget, learning=True)
        if not ajar:
            self._decide(members, logits, budget)
        sign = 1 if experiment.members_stay == experiment.keeps else -1
        slopes = np.nan_to_num(sign * gradient[experiment.pool] / len(logits))
        self._slopes = dict([*self._slopes.items(), (members.tobytes(), slopes)][-_SLOPES_KEPT:])
        return slopes

    def worth(self, members: Bools, budget: Budget) -> Floats:
        try:
            return self.slopes(members, budget)
        except OutOfBudget:
            return np.zeros(self.size)

    def outline(self, best: Bools | None, budget: Budget, finest: float = 0.1) -> Iterator[Bools]:
        if not self.experiment.members_stay and (grown := grow(self, budget)) is not None:
            yield (best := grown)
        if best is not None or self.experiment.members_stay:
            yield from thin(
                self, np.ones(self.size, bool) if best is None else best, budget, finest
            )

    def suggest(self, best: Bools | None, budget: Budget, again: int) -> Iterator[Bools]:
        for members in () if again else self.outline(best, budget, 0.02):
            yield (best := members)
        if best is not None:
            small = np.count_nonzero(best) <= _MOST_TRADED
            yield from exchange(self, best, budget, rounds=2 * bool(small) + again)


def _spend(budget: Budget) -> None:
    if budget.exhausted:
        raise OutOfBudget
    budget.spent += 1
