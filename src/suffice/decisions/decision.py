"""What the queries need of a decision."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Floats
from suffice.columns.values import show
from suffice.models.goal import Goal
from suffice.models.rule import Rule
from suffice.models.scale import Scale
from suffice.readers.copy import Copy
from suffice.readers.self_check import mismatch


class Decision(ABC):
    """An *outcome* is the number of a class or band, or a regressor's prediction."""

    classes: NDArray[Any] | None = None
    rule: Rule  # for a decision that has classes
    tolerance: float | None = None  # for a decision that has no classes
    cuts: Sequence[float] = ()  # the user's thresholds,
    cut_class: int | None = None  # and the class whose probability they cut
    tuples = False  # An outcome has an entry for each output, and `classes` are those of one entry.

    def __init__(self, copy: Copy) -> None:
        self.copy = copy
        self.describe: Callable[[Any], str] = show  # a prediction in words
        self.tell: Callable[[Any], str] = show  # likewise, without the tolerance around it

    @abstractmethod
    def outcomes(self, rows: Floats) -> NDArray[Any]:
        """By our copy, which asks the original wherever rounding could decide."""

    @abstractmethod
    def replay(self, rows: Floats) -> NDArray[Any]:
        """By the user's own model."""

    @abstractmethod
    def label(self, outcome: Any) -> Any:
        """The outcome as the user knows it."""

    @abstractmethod
    def other_than(self, outcome: Any, margin: float = 0.0) -> Goal: ...

    @abstractmethod
    def exactly(self, label: Any, where: str, margin: float = 0.0) -> Goal:
        """The goal of a prediction that the user named in the option `where`."""

    def check(self, rows: Floats) -> None:
        """Refuse the model if the copy decides one of these rows otherwise than the original."""
        ours, theirs = self.outcomes(rows), self.replay(rows)
        for i in np.flatnonzero(ours != theirs)[:1].tolist():
            given, copied = (show(self.label(outcomes.item(i))) for outcomes in (theirs, ours))
            raise mismatch(self.copy, rows[i], f"it gives {given}, and the copy {copied}")

    def likely_goals(self) -> list[Goal]:
        """Those that are worth preparing for."""
        return []


End = tuple[float, bool] | None  # a level, and whether a number right at it is inside


def window(
    scale: Scale, measure: Callable[[Floats], NDArray[Any]], low: End, high: End, slack: float = 0.0
) -> Goal:
    """The goal that a reported number lies between two ends."""
    sums, tests = [], []
    if low is not None:
        sums.append(scale.at_least(low[0], strictly=not low[1], slack=slack))
        tests.append(partial(operator.le if low[1] else operator.lt, low[0]))
    if high is not None:
        sums.append(scale.at_least(high[0], strictly=high[1], slack=slack).opposite())
        tests.append(partial(operator.ge if high[1] else operator.gt, high[0]))
    return Goal((tuple(sums),), measure, lambda number: all(test(number) for test in tests))
