"""Walk the nodes of an ONNX graph, and lower those that touch the row."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from suffice.arrays import Floats
from suffice.readers.networks import steps
from suffice.readers.networks.chain import MOST_VALUES, MOST_WEIGHTS, Chain, require_modest
from suffice.readers.networks.steps import Window
from suffice.readers.networks.tensors import Ending, require_ending_fits

_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
_ENDINGS: dict[str, Ending] = {
    "Sigmoid": "sigmoid",
    "Softmax": "softmax",
    "LogSoftmax": "log_softmax",
}
_RESHAPING = {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Cast"}
_MOVING = _RESHAPING | {"Transpose", "Slice", "Gather", "Pad"}
_ARITHMETIC = {"Add", "Sub", "Mul", "Div"}
_FOLDED = _MOVING | _ARITHMETIC | {"ConstantOfShape", "Expand"}
_FOLDED |= {"Constant", "Concat", "Shape", "Sqrt", "Reciprocal", "Neg", "ReduceProd", "CastLike"}
_MOST_FOLDED = 3 * MOST_WEIGHTS

Attributes = dict[str, Any]


def session(model: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Walker:
    """`scores` names the chain's last tensor. What follows from it is known by its role."""

    def __init__(self, model: onnx.ModelProto, chain: Chain, row: str) -> None:
        self.model, self.chain, self.scores, self.output = model, chain, row, row
        self.ending: Ending = "identity"
        self.classes: NDArray[Any] | None = None
        self.roles: dict[str, str] = {}
        self._shapes, self._folded = {row: chain.shape}, 0
        self._constants = {own.name: numpy_helper.to_array(own) for own in model.graph.initializer}
        self._opset = next(own.version for own in model.opset_import if own.domain in _DOMAINS[:2])
        for node in model.graph.node:
            self._visit(node)

    def _visit(self, node: onnx.NodeProto) -> None:
        kind = node.op_type
        if node.domain not in _DOMAINS:
            raise steps.unknown_step(f"{node.domain}.{kind}")
        given = {own.name: helper.get_attribute_value(own) for own in node.attribute}
        ours = [name for name in node.input if name and name not in self._constants]
        if not ours or (kind == "Shape" and ours[0] in self._shapes):
            self._fold(node, ours)
        elif self.roles or kind == "ArgMax":
            self._label(node, ours, given)
        elif kind not in {*_MOVING, *_ARITHMETIC, *_ENDINGS, *_LAYERS}:
            raise steps.unknown_step(kind)
        elif ours != [self.scores]:
            raise steps.branching(kind)
        elif kind in _ENDINGS:
            self._end(node, given)
        else:
            self._lower(node, given)
            self.scores = self.output = node.output[0]
            self._shapes[self.scores] = self.chain.shape

    def _fold(self, node: onnx.NodeProto, measured: list[str]) -> None:
        if node.op_type not in _FOLDED:
            raise steps.unknown_step(node.op_type)
        blanks = {name: np.zeros(self._shapes[name], np.float32) for name in measured}
        self._constants[node.output[0]] = constant = self._run(node, blanks)
        self._folded += constant.size

    def _run(self, node: onnx.NodeProto, ours: dict[str, NDArray[Any]]) -> NDArray[Any]:
        feed = {
            name: ours[name] if name in ours else self._constants[name]
            for name in filter(None, node.input)
        }
        if ours:
            require_modest(_most_values(node, feed), 2 * MOST_VALUES, "values in one step")
        else:
            require_modest(self._folded + _most_values(node, feed), _MOST_FOLDED, "constants")
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(own.dtype), None)
            for name, own in feed.items()
        ]
        output = helper.make_empty_tensor_value_info(node.output[0])
        alone = helper.make_model(
            helper.make_graph([node], "node", inputs, [output]),
            opset_imports=self.model.opset_import,
            ir_version=self.model.ir_version,
        )
        return np.asarray(session(alone.SerializeToString()).run(None, feed)[0])

    def _lower(self, node: onnx.NodeProto, given: Attributes) -> None:
        kind, chain, first = node.op_type, self.chain, node.input[0] == self.scores
        others = [self._constants.get(name) for name in node.input if name != self.scores]
        constants = [None if own is None else own.astype(np.float64) for own in others]
        if kind in _ARITHMETIC:
            steps.calculate(chain, kind.lower(), np.asarray(constants[0]), not first)
        elif not first:
            raise steps.unknown_step(f"{kind} with the row as a later input")
        elif kind in _LAYERS:
            _LAYERS[kind](chain, given, *constants)
        elif kind == "Pad" and (given.get("value") or any(map(np.any, constants[1:2]))):
            raise steps.unknown_step("padding with a value other than 0")
        else:  # The node itself shows where the values go, when it is given their numbers.
            numbers = (chain.places + 1).astype(chain.floats.dtype)
            moved = self._run(node, {self.scores: numbers})
            if moved.dtype != numbers.dtype:
                raise steps.unknown_step(f"a Cast from {numbers.dtype} to {moved.dtype}")
            chain.rearrange(moved.astype(np.int64) - 1)

    def _end(self, node: onnx.NodeProto, given: Attributes) -> None:
        self.ending, self.output = _ENDINGS[node.op_type], node.output[0]
        axis, shape = given.get("axis", -1 if self._opset >= 13 else 1), self.chain.shape
        if self._opset < 13 and self.ending != "sigmoid":  # It ran over all axes from this one on.
            self.chain.reshape((int(np.prod(shape[:axis])), int(np.prod(shape[axis:]))))
            axis = 1
        require_ending_fits(self.ending, self.chain, axis)
        self.roles[self.output], self._shapes[self.output] = "output", shape

    def _label(self, node: onnx.NodeProto, ours: list[str], given: Attributes) -> None:
        """The steps from the output to a label, as skl2onnx writes them."""
        if not self.roles:
            self.roles[self.scores] = "output"
        kind, roles = node.op_type, [self.roles.get(name) for name in ours]
        first = self._constants.get(node.input[0])
        is_sigmoid = self.ending == "sigmoid"
        if None in roles:
            raise steps.branching(kind)
        if kind in _RESHAPING and first is None and (kind != "Cast" or roles != ["output"]):
            role = str(roles[0])
        elif kind == "ZipMap":
            role = "table"
        elif kind == "Sub" and is_sigmoid and roles == ["output"] and np.all(first == 1):
            role = "complement"
        elif kind == "Concat" and roles == ["complement", "output"] and len(node.input) == 2:
            role, self.output, self.classes = "output", node.output[0], np.arange(2)
        elif kind == "ArgMax" and roles == ["output"] and given.get("axis", 0) != 0:
            role = "label"
        elif kind == "ArrayFeatureExtractor" and roles == ["label"] and first is not None:
            role, self.classes = "label", first.ravel()
        else:
            before = kind if self.ending == "identity" else f"{self.ending} before its end"
            raise steps.unknown_step(before)
        self.roles[node.output[0]] = role


def _most_values(node: onnx.NodeProto, feed: dict[str, NDArray[Any]]) -> int:
    """At least as many as the node gives, which a few bytes can make any number."""
    kind, inputs = node.op_type, [feed[name] for name in filter(None, node.input)]
    given = {own.name: own for own in node.attribute}
    if kind == "Constant":
        return math.prod(given["sparse_value"].sparse_tensor.dims) if "sparse_value" in given else 0
    if kind in ("ConstantOfShape", "Expand"):
        shapes = [own.shape for own in inputs[:-1]] + [np.abs(inputs[-1]).ravel().tolist()]
        return math.prod(np.broadcast_shapes(*shapes))
    if kind in _ARITHMETIC:
        return math.prod(np.broadcast_shapes(*(own.shape for own in inputs)))
    if kind == "Gather":
        length = inputs[0].shape[given["axis"].i if "axis" in given else 0]
        return int(inputs[0].size // max(length, 1) * inputs[1].size)
    if kind == "Pad":
        pads = np.maximum(given["pads"].ints if "pads" in given else inputs[1], 0.0)
        axes = feed[node.input[3]] if any(node.input[3:]) else slice(None)
        sizes = np.array(inputs[0].shape, float)
        sizes[axes] += pads.reshape(2, -1).sum(axis=0)
        return int(sizes.prod())
    return sum(own.size for own in inputs)


def _windows(chain: Chain, given: Attributes, sizes: Any) -> list[Window]:
    count, windows = len(sizes), []
    pads, padding = given.get("pads", [0] * 2 * count), given.get("auto_pad", b"NOTSET")
    for axis, (size, length) in enumerate(zip(sizes, chain.shape[2:], strict=True)):
        stride, dilation = (given.get(key, [1] * count)[axis] for key in ("strides", "dilations"))
        window = Window(size, stride, pads[axis], pads[axis + count], dilation)
        if padding.startswith(b"SAME"):
            total = max((length - 1) // stride * stride + window.span - length, 0)
            before = (total + (padding == b"SAME_LOWER")) // 2
            window = window._replace(before=before, after=total - before)
        windows.append(window)
    return windows


def _gemm(chain: Chain, given: Attributes, weights: Floats, bias: Floats | None = None) -> None:
    if given.get("transA"):
        chain.rearrange(chain.places.T)
    alpha, beta = given.get("alpha", 1.0), given.get("beta", 1.0)
    weights = alpha * (weights if given.get("transB") else weights.T)
    shift = np.zeros(()) if bias is None else beta * bias
    chain.dense(weights, shift, extra=0 if alpha == beta == 1 else 2)


def _conv(chain: Chain, given: Attributes, kernels: Floats, bias: Floats | None = None) -> None:
    windows = _windows(chain, given, kernels.shape[2:])
    steps.convolve(chain, kernels, bias, windows, given.get("group", 1))


def _average_pool(chain: Chain, given: Attributes) -> None:
    windows = _windows(chain, given, given["kernel_shape"])
    steps.pool(chain, windows, bool(given.get("count_include_pad")), bool(given.get("ceil_mode")))


def _reducing(step: steps.Reduction) -> Callable[..., None]:
    def lower(chain: Chain, given: Attributes, axes: Floats | None = None) -> None:
        listed = given.get("axes", []) if axes is None else axes.astype(int).ravel().tolist()
        if listed or not given.get("noop_with_empty_axes"):
            step(chain, listed or range(len(chain.shape)), bool(given.get("keepdims", 1)))

    return lower


def _clip(chain: Chain, given: Attributes, *ends: Floats | None) -> None:
    """Before opset 11, the ends were attributes."""
    stated = (np.array(given[end]) if end in given else None for end in ("min", "max"))
    steps.clip(chain, *(ends or stated))


def _batch_norm(chain: Chain, given: Attributes, *constants: Floats) -> None:
    if given.get("training_mode"):
        raise steps.unknown_step("BatchNormalization as in training")
    weight, bias, centre, variance = constants
    steps.normalize(chain, centre, variance, weight, bias, given.get("epsilon", 1e-5))


def _dropout(chain: Chain, given: Attributes, ratio: Any = None, training: Any = None) -> None:
    if training:
        raise steps.unknown_step("Dropout as in training")


def _scaler(chain: Chain, given: Attributes) -> None:
    steps.calculate(chain, "sub", np.array(given["offset"]), False)
    steps.calculate(chain, "mul", np.array(given["scale"]), False)


_LAYERS: dict[str, Callable[..., None]] = {
    "Gemm": _gemm,
    "MatMul": lambda chain, _, weights: chain.dense(weights.T, np.zeros(())),
    "Conv": _conv,
    "AveragePool": _average_pool,
    "GlobalAveragePool": lambda chain, _: steps.mean(chain, range(2, len(chain.shape)), True),
    "ReduceMean": _reducing(steps.mean),
    "ReduceSum": _reducing(steps.total),
    "BatchNormalization": _batch_norm,
    "Dropout": _dropout,
    "Scaler": _scaler,
    "Relu": lambda chain, _: chain.activate(0.0),
    "Clip": _clip,
    "Neg": lambda chain, _: steps.negate(chain),
    "PRelu": lambda chain, _, slopes: steps.learned_leak(chain, slopes),
    "LeakyRelu": lambda chain, given: chain.activate(given.get("alpha", float(np.float32(0.01)))),
}
