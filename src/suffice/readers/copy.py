"""Our copy of the user's model. It asks the original wherever rounding could decide."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats, Ints
from suffice.columns.schema import Schema
from suffice.errors import UnsupportedModel
from suffice.models.ensemble import Ensemble
from suffice.models.rule import Cuts, Largest, Rule
from suffice.readers.reading import Reading


class Copy:
    """Outcomes are class numbers. Rows are float64 matrices in the model's order."""

    def __init__(self, reading: Reading) -> None:
        if reading.classes is None:
            raise UnsupportedModel(f"{reading.title} is a regressor, and has no class to explain.")
        self.reading = reading
        self.classes: NDArray[Any] = reading.classes
        self.labels: list[Any] = self.classes.tolist()
        self.schema = Schema(reading.columns)
        self.ensemble = Ensemble(reading.trees, reading.columns)
        self.rule = _rule(reading, self.ensemble)
        self.read: Bools = np.isin(np.arange(len(reading.columns)), self.ensemble.view_column)
        self._number = {label: i for i, label in enumerate(self.labels)}

    def outcomes(self, rows: Floats) -> Ints:
        outcomes, doubtful = self.rule.decide(self.ensemble.scores(rows))
        if doubtful.any():
            outcomes[doubtful] = self.replay(rows[doubtful])
        return outcomes

    def replay(self, rows: Floats) -> Ints:
        """The outcomes that the user's own `predict` gives."""
        labels = self.reading.original.predict(self.schema.for_model(rows))
        return np.array([self._number[label] for label in labels.tolist()])

    def judge(self, point: Floats) -> float | None:
        rows = point[None]
        if len(self.classes) > 2 and not self.reading.plain_vote:
            own = self.reading.original.scores(self.schema.for_model(rows))
            if self.rule.unstable(own[0]):
                return None
        return float(self.outcomes(rows)[0])


def _rule(reading: Reading, ensemble: Ensemble) -> Rule:
    link, scores = reading.link, len(reading.trees.intercept)
    if scores == 1:
        # Our float64 sum and the library's may each be `error` away from the exact one.
        return Cuts([reading.boundary], [2 * reading.trees.error + link.blur(reading.boundary)])
    # Near a tie that matters, neither score is above what the runner-up can reach.
    blur = link.blur(float(np.sort(ensemble.reach())[-2]))
    return Largest(scores, reading.trees.error, blur, reading.plain_vote)
