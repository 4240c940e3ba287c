"""A regressor's prediction, which counts as the same while it moves no further than a tolerance."""

from __future__ import annotations

import math
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from suffice.arrays import Floats
from suffice.columns.values import Range, show
from suffice.decisions.decision import Decision, window
from suffice.errors import BadInput
from suffice.models.goal import Goal
from suffice.readers.copy import Copy
from suffice.readers.self_check import check_link


def _describe(tolerance: float, label: Any) -> str:
    return str(label) if isinstance(label, Range) else f"{label:.6g} ± {show(tolerance)}"


class Tolerance(Decision):
    tolerance: float

    def __init__(self, copy: Copy, tolerance: float) -> None:
        super().__init__(copy)
        self.tolerance, self._scale = tolerance, copy.scale(None)
        self.describe = partial(_describe, tolerance)

    def replay(self, rows: Floats) -> Floats:
        return np.asarray(self.copy.reported(None, False, rows), np.float64)

    def outcomes(self, rows: Floats) -> Floats:
        return self.replay(rows)  # A tolerance is measured from the library's very last digit.

    def check(self, rows: Floats) -> None:
        check_link(self.copy, None, rows)

    def label(self, outcome: float) -> float:
        return outcome

    def _near(self, centre: float, distance: float, inclusive: bool) -> Goal:
        ends = (centre - distance, inclusive), (centre + distance, inclusive)
        # The ends above are rounded, so a number right at one is ruled on by its distance.
        slack = 2 * math.ulp(abs(centre) + abs(distance))
        options = window(self._scale, self.replay, *ends, slack).options

        def accepts(number: float) -> bool:
            return (
                abs(number - centre) <= distance if inclusive else abs(number - centre) < distance
            )

        return Goal(options, self.replay, accepts)

    def other_than(self, outcome: float, margin: float = 0.0) -> Goal:
        if not math.isfinite(outcome):
            raise BadInput(
                f"The model predicts {outcome} for this row, and no tolerance can be measured "
                "from that. Check the row's values, or give a threshold."
            )
        return self._near(outcome, self.tolerance + margin, not margin).opposite

    def exactly(self, label: Any, where: str, margin: float = 0.0) -> Goal:
        if isinstance(label, Real) and math.isfinite(label):
            if margin > self.tolerance:
                raise BadInput(
                    f"margin is {margin}, so no prediction is that far inside the tolerance of "
                    f"{show(self.tolerance)}. Give a smaller margin, or a range as {where}."
                )
            return self._near(float(label), self.tolerance - margin, True)
        if not isinstance(label, Range) or (label.low, label.high) == (-math.inf, math.inf):
            raise BadInput(
                f"{where} is {label!r}. For a regressor, give a number to come within the "
                "tolerance of, or a Range of predictions with at least one end."
            )
        low = (label.low + margin, True) if label.low > -math.inf else None
        high = (label.high - margin, True) if label.high < math.inf else None
        return window(self._scale, self.replay, low, high)

    def likely_goals(self) -> list[Goal]:
        return [self.other_than(0.0)]
