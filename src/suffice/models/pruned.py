"""A network that is only a circuit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from suffice.models.network import activated


@dataclass(frozen=True, repr=False, eq=False)
class PrunedNetwork:
    """It takes the model's own rows. A JSON model's numbers stay exact, in arrays of objects."""

    weights: Sequence[NDArray[Any]]  # by layer: (outputs, inputs)
    biases: Sequence[NDArray[Any]]
    leaks: Sequence[float]  # by hidden layer: its slope below zero
    neurons: Sequence[Sequence[int]]  # by hidden layer: the model's index of each that is left
    _encode: Callable[[Any], NDArray[Any]]
    _decide: Callable[[NDArray[Any]], NDArray[Any]]

    def scores(self, rows: Any) -> NDArray[Any]:
        """(rows, outputs), before any sigmoid or softmax."""
        values = self._encode(rows)
        for weights, bias, leak in zip(self.weights, self.biases, [*self.leaks, 1], strict=True):
            values = activated(values @ weights.T + bias, leak)
        return values

    def predict(self, rows: Any) -> NDArray[Any]:
        return self._decide(self.scores(rows))

    def __repr__(self) -> str:
        widths = [self.weights[0].shape[1], *map(len, self.biases)]
        return f"PrunedNetwork({'-'.join(map(str, widths))})"
