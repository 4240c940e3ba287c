"""An exact model with several outputs, which predicts the tuple of their bits or scores."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Floats
from suffice.decisions.decision import Decision
from suffice.errors import BadInput
from suffice.models.exact import ExactModel, exact_number
from suffice.models.goal import Below, Goal
from suffice.readers.copy import Copy


def _as_tuples(matrix: NDArray[Any]) -> NDArray[Any]:
    return np.fromiter(map(tuple, matrix.tolist()), object, len(matrix))


def _describe(tolerance: Fraction | None, label: Any) -> str:
    text = f"({', '.join(map(str, label))})" if np.ndim(label) else str(label)  # or one entry
    return text + ("" if tolerance is None else f" ± {tolerance}")


def _all_hold(sums: Sequence[Below], numbers: Sequence[Any]) -> bool:
    excesses = (sum(sign * numbers[at] for at, sign in own.terms) - own.bound for own in sums)
    return all(e <= 0 if own.tie else e < 0 for own, e in zip(sums, excesses, strict=True))


class Tuples(Decision):
    """The prediction changes once any one output changes its bit, or moves past the tolerance."""

    tuples = True

    def __init__(self, copy: Copy, model: ExactModel, tolerance: Any, classes: Any) -> None:
        if classes is not None:
            raise BadInput(
                f"This model predicts a tuple of {model.score_count} bits. Leave classes out."
            )
        super().__init__(copy)
        self._model, self.tolerance = model, tolerance
        self.classes = np.arange(2) if tolerance is None else None
        self.describe, self.tell = partial(_describe, tolerance), partial(_describe, None)

    def _scores(self, rows: Floats) -> NDArray[Any]:
        return _as_tuples(self._model.exact_scores(rows))

    def replay(self, rows: Floats) -> NDArray[Any]:
        return self._scores(rows) if self.classes is None else _as_tuples(self._model.predict(rows))

    def outcomes(self, rows: Floats) -> NDArray[Any]:
        return self.replay(rows)

    def label(self, outcome: Any) -> Any:
        return outcome

    def _inside(self, outcome: Sequence[Any], margin: float) -> Goal:
        """The outcome's region, with its borders moved in by `margin`, or out if it is negative."""
        inwards: Any = Fraction(margin)
        if self.tolerance is None:
            sums = [
                Below(((at, 1 - 2 * bit),), -inwards, 0.0, margin > 0 if margin else not bit)
                for at, bit in enumerate(outcome)
            ]
        else:
            sums = [
                Below(((at, sign),), self.tolerance - inwards + sign * centre, 0.0, margin >= 0)
                for at, centre in enumerate(outcome)
                for sign in (1, -1)
            ]
        # A bit is on the same side of 0 as its score, so only a margin needs the scores.
        return Goal(
            (tuple(sums),), self._scores if margin else self.replay, partial(_all_hold, sums)
        )

    def other_than(self, outcome: Any, margin: float = 0.0) -> Goal:
        return self._inside(outcome, -margin).opposite

    def exactly(self, label: Any, where: str, margin: float = 0.0) -> Goal:
        count, bits = self._model.score_count, self.tolerance is None
        given = label.tolist() if isinstance(label, np.ndarray) else label
        if isinstance(given, list | tuple) and len(given) == count:
            numbers = [exact_number(own, f"An entry of {where}") for own in given]
            if not bits:
                return self._inside(numbers, margin)
            if set(numbers) <= {0, 1}:
                return self._inside([int(own) for own in numbers], margin)
        raise BadInput(
            f"{where} is {label!r:.60}. Give a tuple of {count} {'bits' if bits else 'numbers'}, "
            "one for each output."
        )
