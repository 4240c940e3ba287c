"""The reading of a network that maps one tensor to another, as torch and ONNX models do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Floats
from suffice.errors import BadInput, UnsupportedModel
from suffice.models.link import Shape
from suffice.readers.networks.chain import Chain
from suffice.readers.networks.described import describe
from suffice.readers.reading import Reading

Ending = Literal["identity", "sigmoid", "softmax", "log_softmax"]


class TensorOriginal(ABC):
    """Rows are run one by one, since an exported network may take no other batch."""

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self.shape, self.dtype = shape, dtype
        self.classes: NDArray[Any] | None = None

    @abstractmethod
    def outputs(self, batches: NDArray[Any], raw: bool) -> list[Any]:
        """For each batch of one row: the network's output or, if `raw`, that before its ending."""

    def predict(self, rows: Any) -> NDArray[Any]:
        values = self.chances(rows)
        return values[:, 0] if self.classes is None else self.classes[values.argmax(axis=1)]

    def scores(self, rows: Any) -> Floats:
        return _stacked(self.outputs(self.batches(rows), True)).astype(np.float64)

    def chances(self, rows: Any) -> NDArray[Any]:
        return _stacked(self.outputs(self.batches(rows), False))

    def batches(self, rows: Any) -> NDArray[Any]:
        return np.array(rows, self.dtype, order="C").reshape(-1, *self.shape)


def _stacked(outputs: list[Any]) -> NDArray[Any]:
    return np.array([np.ravel(own) for own in outputs], ndmin=2)


def checked_shape(shape: Any) -> tuple[int, ...]:
    sizes = tuple(shape) if isinstance(shape, tuple | list) else (shape,)
    if not sizes or not all(isinstance(size, Integral) and int(size) > 0 for size in sizes):
        raise BadInput(f"shape is {shape!r}. Give the sizes of one row, such as (3, 32, 32).")
    return tuple(map(int, sizes))


def require_ending_fits(ending: Ending, chain: Chain, axis: int) -> None:
    if ending == "sigmoid" and chain.count > 1:
        raise UnsupportedModel(
            f"This network ends in a sigmoid of {chain.count} outputs. Large scores all round to "
            "1 there, so no class is the largest. Pass the network without that sigmoid."
        )
    if ending != "sigmoid" and not chain.shape[axis] == chain.count > 1:
        raise UnsupportedModel(
            f"This network's {ending} does not run over the classes of a row: it takes axis "
            f"{axis} of {chain.shape}. Give it the axis that holds the classes."
        )


def describe_tensors(title: str, chain: Chain, ending: Ending, original: TensorOriginal) -> Reading:
    """Without classes of its own, the largest output wins, and a single one is a number."""
    if chain.count not in (1, *chain.shape):
        raise BadInput(
            f"For one row of shape {original.shape[1:]}, this {title} gives an output of shape "
            f"{chain.shape}, which is not one score for each class. Check the shape of its rows."
        )
    if original.classes is None and chain.count > 1:
        original.classes = np.arange(chain.count)
    link: Shape = "softmax" if ending == "log_softmax" else ending
    reading = describe(title, chain, link, original.classes, original)
    return replace(
        reading,
        has_chances=ending in ("sigmoid", "softmax"),
        shape=original.shape[1:] if len(original.shape) > 2 else None,
    )
