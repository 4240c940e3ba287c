"""Read an ONNX model, with onnxruntime as its original."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.external_data_helper import load_external_data_for_model, uses_external_data

from suffice.errors import BadInput, UnsupportedModel
from suffice.readers.networks import steps
from suffice.readers.networks.chain import Chain, require_modest
from suffice.readers.networks.onnx_nodes import Walker, session
from suffice.readers.networks.tensors import TensorOriginal, checked_shape, describe_tensors
from suffice.readers.reading import Reading
from suffice.readers.refusals import require, several_targets

_DTYPES = {onnx.TensorProto.FLOAT: np.float32, onnx.TensorProto.DOUBLE: np.float64}


class _Original(TensorOriginal):
    def __init__(self, walker: Walker, row: str, shape: tuple[int, ...], dtype: Any) -> None:
        super().__init__(shape, dtype)
        outputs = [own.name for own in walker.model.graph.output]
        roles = {walker.roles.get(name, "output"): name for name in outputs}
        self.classes, self._row, self._label = walker.classes, row, roles.get("label")
        self._scores, self._output = walker.scores, roles.get("output", walker.output)
        # Showing an inner tensor can change how nodes are fused, so the model is also kept as is.
        opened = onnx.ModelProto()
        opened.CopyFrom(walker.model)
        for name in {self._scores, self._output}.difference(outputs):
            opened.graph.output.add(name=name)
        self._outputs = outputs
        self._models = opened.SerializeToString(), walker.model.SerializeToString()
        self._sessions: dict[bool, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sessions": {}}

    def outputs(self, batches: NDArray[Any], raw: bool) -> list[Any]:
        return self._fetch(self._scores if raw else self._output, batches)

    def predict(self, rows: Any) -> NDArray[Any]:
        if self._label is None:
            return super().predict(rows)
        return np.ravel(self._fetch(self._label, self.batches(rows)))

    def _fetch(self, name: str, batches: NDArray[Any]) -> list[Any]:
        shown = name in self._outputs
        if shown not in self._sessions:
            self._sessions[shown] = session(self._models[shown])
        run = self._sessions[shown].run
        return [run([name], {self._row: batch})[0] for batch in batches]


def read_file(data: bytes, path: Path, shape: Any) -> Reading:
    model = onnx.load_model_from_string(data)
    for tensor in filter(uses_external_data, model.graph.initializer):
        require_modest(math.prod(tensor.dims))
    load_external_data_for_model(model, str(path.parent))
    return read_object(model, shape)


def read_object(model: onnx.ModelProto, shape: Any) -> Reading:
    graph = model.graph
    require(len(graph.node) > 0 and len(model.opset_import) > 0, "it holds no whole graph")
    if any(map(uses_external_data, graph.initializer)):
        raise BadInput("This ONNX model's weights are in another file. Pass the model's path.")
    weights = {own.name for own in graph.initializer}
    inputs = [own for own in graph.input if own.name not in weights]
    if len(inputs) != 1 or inputs[0].type.tensor_type.elem_type not in _DTYPES:
        raise UnsupportedModel(
            f"This ONNX model takes {[own.name for own in inputs][:8]}, and only one input of "
            "float32 or float64 is supported. Export it so, or pass the fitted model itself."
        )
    row, tensor = inputs[0].name, inputs[0].type.tensor_type
    batch, dtype = _batch_shape(tensor, shape), _DTYPES[tensor.elem_type]
    chain = Chain(batch, dtype)
    walker = Walker(model, chain, row)
    for output in graph.output:
        if walker.roles.get(output.name) not in ("output", "label", "table") and (
            walker.roles or output.name != walker.scores
        ):
            raise steps.unknown_step(f"the output {output.name!r}, which is not its last step")
    if model.producer_name == "skl2onnx" and not walker.roles and chain.count > 1:
        raise several_targets("scikit-learn")
    original = _Original(walker, row, batch, dtype)
    try:
        original.predict(np.zeros(batch))
    except Exception as error:  # Those of onnxruntime share no other base.
        raise BadInput(
            f"onnxruntime cannot run this ONNX model: {str(error).strip().splitlines()[0][:300]} "
            "Export it again, or pass the fitted model itself."
        ) from error
    return describe_tensors("ONNX model", chain, walker.ending, original)


def _batch_shape(tensor: Any, shape: Any) -> tuple[int, ...]:
    """Of a batch of one row. An axis without a fixed size has the size 0 or -1."""
    stated = tuple(max(own.dim_value, 0) for own in tensor.shape.dim)
    if len(stated) == 1 and stated[0] > 0:
        return stated
    if stated and stated[0] > 1:
        raise UnsupportedModel(
            f"This ONNX model takes only batches of {stated[0]} rows. Export it for one row, or "
            "for any number."
        )
    row = stated[1:] if shape is None else checked_shape(shape)
    if not row or 0 in row:
        raise BadInput(
            "This ONNX model leaves its input's size open. Give the shape of one row, as in "
            "shape=(1, 28, 28)."
        )
    if stated and (
        len(row) != len(stated) - 1
        or any(own not in (0, size) for own, size in zip(stated[1:], row, strict=True))
    ):
        raise BadInput(f"shape is {row}, and this ONNX model takes rows of {stated[1:]}.")
    return (1, *row)
