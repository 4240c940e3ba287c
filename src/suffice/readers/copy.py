"""Our copy of the user's model, beside the original, both over float64 rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Floats
from suffice.columns.schema import Schema
from suffice.models.bits import BitModel
from suffice.models.ensemble import Ensemble
from suffice.models.inputs import Unchanged
from suffice.models.linear import Linear, Weights
from suffice.models.link import Link
from suffice.models.mixture import Mixture
from suffice.models.model import Model
from suffice.models.network import Layers, Network
from suffice.models.scale import Scale
from suffice.models.trees import Trees
from suffice.readers.reading import Reading


class Copy:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.schema = Schema(
            reading.columns,
            reading.shape,
            reading.check_axes,
            network=isinstance(reading.scorer, Layers),
        )
        scorer, inputs = reading.scorer, reading.inputs or Unchanged(len(reading.columns))
        self.model: Model
        if isinstance(scorer, Trees):
            self.model = Ensemble(scorer, reading.columns, inputs)
        elif isinstance(scorer, Weights):
            self.model = Linear(scorer, reading.columns, inputs)
        elif isinstance(scorer, Layers):
            self.model = Network(scorer, reading.columns, inputs)
        elif isinstance(scorer, BitModel):
            self.model = scorer
        else:
            self.model = Mixture(scorer, reading.columns)
        if isinstance(scorer, BitModel):
            self.score_count = scorer.score_count
        else:
            self.score_count = 1 if isinstance(scorer, tuple) else len(scorer.intercept)

    def predict(self, rows: Floats) -> NDArray[Any]:
        """By the user's own model, as are the next three."""
        return self.reading.original.predict(self.schema.for_model(rows))

    def scores(self, rows: Floats) -> Floats:
        return self.reading.original.scores(self.schema.for_model(rows))

    def chances(self, rows: Floats) -> NDArray[Any]:
        return self.reading.original.chances(self.schema.for_model(rows))

    def reported(self, label: int | None, on_score: bool, rows: Floats) -> NDArray[Any]:
        """The number of `scale`, in the library's own dtype."""
        if label is None:  # Given a tolerance, an exact model predicts its score.
            return self.scores(rows)[:, 0] if self.schema.bits else self.predict(rows)
        if on_score or not self.reading.has_chances:
            return np.asarray(self.scores(rows)[:, -1] * (1 if label else -1))
        return self.chances(rows)[:, label]

    def scale(self, label: int | None, on_score: bool = False) -> Scale:
        """A regressor's prediction, or the probability or raw score of one of two classes."""
        reading = self.reading
        if label is None:
            return Scale(((0, 1),), reading.link, is_chance=reading.link.shape == "sigmoid")
        if on_score or not reading.has_chances:
            link = Link(roundoff=reading.link.roundoff)
            return Scale.of_class(label, self.score_count, link, False, False)
        return Scale.of_class(label, self.score_count, reading.link, True, reading.plain_vote)
