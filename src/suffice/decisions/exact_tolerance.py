"""An exact model's score, compared with a tolerance without any rounding."""

from __future__ import annotations

from fractions import Fraction
from functools import partial
from numbers import Real
from typing import Any

from numpy.typing import NDArray

from suffice.arrays import Floats
from suffice.columns.values import Range
from suffice.decisions.tolerance import Tolerance
from suffice.models.exact import ExactModel, exact_number
from suffice.models.goal import Below, Goal
from suffice.readers.copy import Copy


def _describe(tolerance: Fraction, label: Any) -> str:
    return str(label) if isinstance(label, Range) else f"{label} ± {tolerance}"


class ExactTolerance(Tolerance):
    """Outcomes, the tolerance and the bounds of goals are all `Fraction`s or integers."""

    def __init__(self, copy: Copy, tolerance: Any) -> None:
        super().__init__(copy, tolerance)
        self.describe = partial(_describe, tolerance)

    def replay(self, rows: Floats) -> NDArray[Any]:
        model = self.copy.model
        assert isinstance(model, ExactModel)
        return model.exact_scores(rows)

    def check(self, rows: Floats) -> None:
        """The model is its own copy."""

    def _near(self, centre: float, distance: float, inclusive: bool) -> Goal:
        above = Below(((0, -1),), distance - centre, 0.0, inclusive)
        below = Below(((0, 1),), distance + centre, 0.0, inclusive)

        def accepts(number: float) -> bool:
            apart = abs(number - centre)
            return apart <= distance if inclusive else apart < distance

        return Goal(((above, below),), self.replay, accepts)

    def other_than(self, outcome: Any, margin: float = 0.0) -> Goal:
        distance: Any = Fraction(self.tolerance) + Fraction(margin)
        centre: Any = Fraction(outcome)
        return self._near(centre, distance, not margin).opposite

    def exactly(self, label: Any, where: str, margin: float = 0.0) -> Goal:
        if isinstance(label, Real) and margin <= self.tolerance:
            ends: Any = exact_number(label, where), Fraction(self.tolerance) - Fraction(margin)
            return self._near(ends[0], ends[1], True)
        return super().exactly(label, where, margin)
