"""A pruned network as a file that runs without the original."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

Layers = Sequence[tuple[NDArray[Any], NDArray[Any]]]  # weights (outputs, inputs), and a bias

_OPSET, _IR_VERSION = 16, 8


def as_json(layers: Layers) -> bytes:
    """A JSON model, whose fractions are text."""
    weights, biases = (
        [own.tolist() for own in part] for part in zip(*_filled(layers), strict=True)
    )
    return json.dumps(
        {"type": "mlp", "weights": weights, "biases": biases}, default=_spelled
    ).encode()


def _spelled(number: Fraction) -> int | str:
    return int(number) if number.denominator == 1 else str(number)


def as_onnx(layers: Layers, leaks: Sequence[float]) -> bytes:
    """From float32 `rows` to `scores`."""
    from onnx import TensorProto, helper, numpy_helper

    nodes, stored, value = [], [], "rows"
    for at, ((weights, bias), leak) in enumerate(zip(_filled(layers), [*leaks, 1], strict=True)):
        names = [f"weights{at}", f"bias{at}"]
        for name, own in zip(names, (weights, bias), strict=True):
            stored.append(numpy_helper.from_array(own.astype(np.float32), name))
        sums = f"sums{at}" if at < len(leaks) else "scores"
        nodes.append(helper.make_node("Gemm", [value, *names], [sums], transB=1))
        if at < len(leaks):
            kind, slope = ("LeakyRelu", {"alpha": float(leak)}) if leak else ("Relu", {})
            nodes.append(helper.make_node(kind, [sums], [value := f"layer{at + 1}"], **slope))
    rows, scores = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, width])
        for name, width in (("rows", layers[0][0].shape[1]), ("scores", len(layers[-1][1])))
    )
    graph = helper.make_graph(nodes, "circuit", [rows], [scores], stored)
    opsets = [helper.make_opsetid("", _OPSET)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
    return bytes(model.SerializeToString())


def _filled(layers: Layers) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """Neither format has empty layers, so such a one gets a neuron that is always off."""
    for weights, bias in layers:
        whole = np.zeros(np.maximum(weights.shape, 1), weights.dtype)
        yield weights if weights.size else whole, bias if len(bias) else np.zeros(1, bias.dtype)
