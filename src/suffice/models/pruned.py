"""A network that is only a circuit."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from suffice.errors import BadInput
from suffice.files import replacing
from suffice.models import pruned_files
from suffice.models.network import activated
from suffice.optional import require_installed


@dataclass(frozen=True, repr=False, eq=False)
class PrunedNetwork:
    """It takes the model's own rows. A JSON model's numbers stay exact, in arrays of objects."""

    weights: Sequence[NDArray[Any]]  # by layer: (outputs, inputs)
    biases: Sequence[NDArray[Any]]
    leaks: Sequence[float]  # by hidden layer: its slope below zero
    neurons: Sequence[Sequence[int]]  # by hidden layer: the model's index of each that is left
    _encode: Callable[[Any], NDArray[Any]]
    _decide: Callable[[NDArray[Any]], NDArray[Any]]
    _bare: bool  # The first layer takes the columns as they are.

    def scores(self, rows: Any) -> NDArray[Any]:
        """(rows, outputs), before any sigmoid or softmax."""
        values = self._encode(rows)
        for weights, bias, leak in zip(self.weights, self.biases, [*self.leaks, 1], strict=True):
            values = activated(values @ weights.T + bias, leak)
        return values

    def predict(self, rows: Any) -> NDArray[Any]:
        return self._decide(self.scores(rows))

    def save(self, path: str | os.PathLike[str]) -> None:
        """As .json, if the model was a JSON one; or as .onnx, which gives the scores in float32."""
        suffix, layers = Path(path).suffix.lower(), [*zip(self.weights, self.biases, strict=True)]
        if suffix == ".json" and self.weights[0].dtype == object:
            content = pruned_files.as_json(layers)
        elif suffix != ".onnx":
            raise BadInput(f"{path} should end with .onnx. Only a JSON model is saved as .json.")
        elif not self._bare:
            raise BadInput(
                "A file would lack the pipeline's steps before the network. Use the pruned "
                "network in Python, or find the circuit in the network alone."
            )
        else:
            require_installed("Writing this file", "onnx")
            content = pruned_files.as_onnx(layers, self.leaks)
        with replacing(path) as draft:
            draft.write_bytes(content)

    def __repr__(self) -> str:
        widths = [self.weights[0].shape[1], *map(len, self.biases)]
        return f"PrunedNetwork({'-'.join(map(str, widths))})"
