"""An experiment on a model of which nothing is known but what its runs give."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.engines.units.criteria import Judge, Reading
from suffice.engines.units.subject import Experiment
from suffice.search.nonmonotone.descent import descend
from suffice.search.nonmonotone.trial import Trial


class Example(NamedTuple):
    """The input that shows a verdict, as the user gave it."""

    number: int
    row: Any

    def __str__(self) -> str:
        return f"Input {self.number} shows it."

    def to_dict(self) -> dict[str, Any]:
        return {"input": self.number}


class BlackBox(Trial):
    """`run` takes the numbers of the units to replace, and gives (inputs, classes) logits."""

    def __init__(
        self,
        layers: Ints,
        experiment: Experiment,
        judge: Judge,
        run: Callable[[Ints], Floats],
        row: Callable[[int], Any] = int,
    ) -> None:
        super().__init__(layers)
        self.experiment, self.judge, self._logits, self._row = experiment, judge, run, row
        self._last: tuple[bytes, Reading] | None = None

    def reading(self, members: Bools) -> Reading:
        if self._last is None or self._last[0] != members.tobytes():
            self.passes += 1
            logits = self._logits(self.experiment.replaced(members))
            self._last = members.tobytes(), self.judge.read(self.judge.narrow(logits))
        return self._last[1]

    def ruling(self, reading: Reading) -> bool | None:
        if np.isnan(reading.margins).any():
            return None
        met = reading.kept == self.experiment.keeps
        return bool(met.all() if self.experiment.every else met.any())

    def slack(self, reading: Reading) -> float:
        """By how much the set has the property."""
        margins = reading.margins if self.experiment.keeps else -reading.margins
        return float(margins.min() if self.experiment.every else margins.max())

    def _run(self, members: Bools, budget: Budget) -> bool | None:
        return self.ruling(self.reading(members))

    def score(self, members: Bools) -> float | None:
        return self.reading(members).score

    def witness(self, members: Bools) -> Example | None:
        met = self.reading(members).kept == self.experiment.keeps
        showing = np.flatnonzero(met != self.experiment.every)
        if len(met) == 1 or not len(showing):
            return None
        return Example(showing.item(0), self._row(showing.item(0)))

    def worth(self, members: Bools, budget: Budget) -> Floats:
        """What is left of the slack without each member, at one pass each."""
        worth = np.zeros(self.size)
        for member in np.flatnonzero(members) if self.judge.graded else ():
            if budget.exhausted:
                break
            budget.spent += 1
            worth[member] = -self.slack(self.reading(members & (np.arange(self.size) != member)))
        return worth

    def suggest(self, best: Bools | None, budget: Budget, again: int) -> Iterator[Bools]:
        if not again:
            yield from descend(self, np.ones(self.size, bool) if best is None else best, budget)
