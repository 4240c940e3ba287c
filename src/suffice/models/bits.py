"""What the exact models share: features that are 0 or 1, and a class for each score."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.columns.grid import Grid

MOST_FEATURES = 10_000_000


class BitModel(ABC):
    """It is its own original: `scores` are on the right side of `boundary`, however rounded."""

    boundary = 0.0  # The class is 1 above it, so a tie is class 0.
    score_count = 1
    read: Bools
    importance: Floats  # by feature; it only orders the searches

    def __init__(self, n_features: int) -> None:
        self.n_features = n_features
        self.smooth: Bools = np.zeros(n_features, bool)

    @cached_property
    def grid(self) -> Grid:
        return Grid.of_bits(self.n_features)

    @abstractmethod
    def scores(self, rows: Floats) -> Floats:
        """(rows, scores), for a matrix of 0 and 1 in any numeric dtype."""

    def error(self, rows: Floats) -> float:
        return 0.0

    def predict(self, rows: Floats) -> Ints:
        bits = (self.scores(rows) > self.boundary).astype(np.int64)
        return bits if self.score_count > 1 else bits[:, 0]

    def chances(self, rows: Floats) -> Floats:
        return np.eye(2)[self.predict(rows)]
