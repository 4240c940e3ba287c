"""Watch every torch call of one forward pass, and lower those that touch the row."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from suffice.arrays import Floats
from suffice.errors import BadInput
from suffice.readers.networks import steps
from suffice.readers.networks.chain import Chain
from suffice.readers.networks.steps import Window
from suffice.readers.networks.tensors import Ending, require_ending_fits

_ENDINGS: dict[str, Ending] = {
    "sigmoid": "sigmoid",
    "softmax": "softmax",
    "log_softmax": "log_softmax",
}
# These tell nothing of a tensor's values, so `forward` may branch on them.
_ASKING = {
    *("size", "shape", "dim", "ndim", "numel", "len", "dtype", "device", "requires_grad"),
    *("is_floating_point", "is_cuda", "is_contiguous"),
}
# These take only the dtype and the device of a later argument.
_CASTING = {"to", "type_as"}
_COPYING = {
    *_CASTING,
    *("contiguous", "clone", "detach", "data", "as_tensor", "type", "float", "double", "cpu"),
}
_MOVING = {
    *_COPYING,
    *("view", "reshape", "flatten", "ravel", "unflatten", "squeeze", "unsqueeze", "expand"),
    *("permute", "transpose", "swapaxes", "movedim", "t", "T", "getitem", "pad"),
}
_ARITHMETIC = {"add": "add", "sub": "sub", "mul": "mul", "div": "div", "truediv": "div"}


def _name(function: Any) -> str:
    """Alike for a function, its method, its operator and its in-place form."""
    named = function.__self__ if function.__name__ == "__get__" else function
    return str(getattr(named, "__name__", named)).strip("_")


def _tensors(given: Any) -> Iterator[torch.Tensor]:
    if isinstance(given, torch.Tensor):
        yield given
    elif isinstance(given, tuple | list):
        for own in given:
            yield from _tensors(own)


class Follower(TorchFunctionMode):  # type: ignore[misc]
    """Each call must take the result of the one before, or a copy of it, beside constants."""

    def __init__(self, chain: Chain, row: torch.Tensor) -> None:
        super().__init__()
        self.chain, self.last = chain, row
        self.ending: Ending = "identity"
        self._followed = {id(row): row}  # Held, so that no other tensor gets one of these ids.
        self._current = {id(row)}
        self._failure: Exception | None = None

    def is_current(self, value: Any) -> bool:
        return id(value) in self._current

    def run(self, module: torch.nn.Module) -> Any:
        """The module's output for the row."""
        with torch.no_grad(), self:
            output = module(self.last)
        if self._failure is not None:  # `forward` caught it, and went another way than it would.
            raise self._failure
        return output

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        try:
            return self._follow(func, args, kwargs or {})
        except Exception as error:
            self._failure = self._failure or error
            raise

    def _follow(self, func: Any, args: Any, kwargs: Any) -> Any:
        name = _name(func)
        ours = [own for own in _tensors([args, [*kwargs.values()]]) if id(own) in self._followed]
        if not ours or name in _ASKING or (name in _CASTING and id(args[0]) not in self._followed):
            return func(*args, **kwargs)
        lower = self._lowering(name, func)
        if len(ours) > 1 or not self.is_current(ours[0]):
            raise steps.branching(name)
        self.last = ours[0]
        if not args and kwargs.get("input") is self.last:
            args = (kwargs.pop("input"),)
        if args and args[0] is self.last:
            _require_evaluation(name, args, kwargs)
            result = func(*args, **kwargs)
            lower(*args[1:], **kwargs)
        elif name in _ARITHMETIC and len(args) == 2 and not kwargs:
            result = func(args[0].clone() if torch.is_tensor(args[0]) else args[0], args[1])
            if func.__name__.endswith("_") and func.__name__ != f"__{name}__":
                raise steps.branching(name)
            steps.calculate(self.chain, _ARITHMETIC[name], _floats(args[0]), True)
        else:
            raise steps.unknown_step(f"{name} with the row as a later argument")
        if not isinstance(result, torch.Tensor) or result.dtype != self.last.dtype:
            raise steps.unknown_step(f"{name} to another dtype than that of its weights")
        self.chain.reshape(tuple(result.shape))
        self._followed[id(result)] = result
        self._current = {id(result)} | (self._current if name in _COPYING else set())
        return result

    def _lowering(self, name: str, func: Any) -> Callable[..., None]:
        chain = self.chain
        if name in _MOVING:
            return lambda *args, **kwargs: self._move(name, func, args, kwargs)
        if self.ending != "identity":
            raise steps.unknown_step(f"{self.ending} before its end")
        if name in _ENDINGS:
            return lambda dim=None, *_, **__: self._end(_ENDINGS[name], dim)
        operator = name[1:] if name[0] in "ir" and name[1:] in _ARITHMETIC else name
        if operator in _ARITHMETIC:
            turned = name == f"r{operator}"
            return _taking(
                name,
                lambda other: steps.calculate(chain, _ARITHMETIC[operator], _floats(other), turned),
            )
        axes = int(name[-2]) if name[-2:] in ("1d", "2d", "3d") else 0
        if (layer := _LAYERS.get(name[:-2] if axes else name)) is None:
            raise steps.unknown_step(name)
        return _taking(name, lambda *args, **kwargs: layer(chain, axes, *args, **kwargs))

    def _move(self, name: str, func: Any, args: Any, kwargs: Any) -> None:
        """The call itself shows where the values go, when it is given their numbers."""
        numbers = torch.tensor(self.chain.places + 1, dtype=self.last.dtype)
        if name == "pad" and (kwargs.get("value") or any(args[2:])):
            raise steps.unknown_step("padding with a value other than 0")
        places = func(numbers, *args, **kwargs).detach().to(torch.int64).numpy() - 1
        if self.ending != "identity" and places.ravel().tolist() != [*range(self.chain.count)]:
            raise steps.unknown_step(f"{self.ending} before its end")
        self.chain.rearrange(places)

    def _end(self, ending: Ending, dim: int | None) -> None:
        implied = 0 if len(self.chain.shape) in (1, 3) else 1  # as in torch.nn.functional
        require_ending_fits(ending, self.chain, implied if dim is None else dim)
        self.ending = ending


class Unended(TorchFunctionMode):  # type: ignore[misc]
    """Keeps what goes into the last sigmoid or softmax."""

    scores: torch.Tensor

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if _name(func) in _ENDINGS:
            self.scores = (args[0] if args else kwargs["input"]).clone()
        return func(*args, **kwargs)


def _taking(name: str, lower: Callable[..., None]) -> Callable[..., None]:
    def checked(*args: Any, **kwargs: Any) -> None:
        try:
            lower(*args, **kwargs)
        except TypeError as error:  # An argument that the lowering does not know.
            raise steps.unknown_step(f"{name} with the arguments {[*kwargs]}") from error

    return checked


def _require_evaluation(name: str, args: Any, kwargs: Any) -> None:
    dropping = "dropout" in name and kwargs.get("p", args[1:2] != (0,))
    training = args[2] if dropping and len(args) > 2 else kwargs.get("train", True)
    if (dropping or name == "batch_norm") and kwargs.get("training", training):
        raise BadInput(
            f"This network runs {name} as in training, so a row has no prediction of its own. "
            "Call its eval() first, and let batch norm track running statistics."
        )


def _floats(constant: Any) -> Floats:
    if isinstance(constant, torch.Tensor):
        constant = constant.detach().numpy()
    return np.array(constant, np.float64)


def _each(value: Any, axes: int) -> list[Any]:
    values = list(value) if isinstance(value, tuple | list) else [value]
    return values * axes if len(values) == 1 else values


def _linear(chain: Chain, _: int, weight: Any, bias: Any = None) -> None:
    chain.dense(np.atleast_2d(_floats(weight)), _floats(0 if bias is None else bias))


def _matmul(chain: Chain, _: int, other: Any) -> None:
    chain.dense(np.atleast_2d(_floats(other).T), np.zeros(()))


def _conv(
    chain: Chain,
    axes: int,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> None:
    windows = []
    each = (_each(own, axes) for own in (stride, padding, dilation))
    for size, step, pad, gap in zip(weight.shape[2:], *each, strict=True):
        total = {"same": gap * (size - 1), "valid": 0}[pad] if isinstance(pad, str) else 2 * pad
        windows.append(Window(size, step, total // 2, total - total // 2, gap))
    steps.convolve(chain, _floats(weight), None if bias is None else _floats(bias), windows, groups)


def _avg_pool(
    chain: Chain,
    axes: int,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> None:
    if divisor_override is not None:
        raise steps.unknown_step("average pooling with divisor_override")
    each = (_each(own, axes) for own in (kernel_size, stride or kernel_size, padding, padding))
    windows = [Window(*own) for own in zip(*each, strict=True)]
    steps.pool(chain, windows, count_include_pad, ceil_mode)


def _adaptive_avg_pool(chain: Chain, axes: int, output_size: Any) -> None:
    sizes = zip(_each(output_size, axes), chain.shape[-axes:], strict=True)
    steps.pool_to(chain, [size or length for size, length in sizes])


def _reducing(step: steps.Reduction) -> Callable[..., None]:
    def lower(
        chain: Chain, _: int, dim: Any = None, keepdim: bool = False, axis: Any = None
    ) -> None:
        given = axis if dim is None else dim
        step(chain, range(len(chain.shape)) if given is None else _each(given, 1), keepdim)

    return lower


def _clamp(chain: Chain, _: int, min: Any = None, max: Any = None) -> None:
    steps.clip(chain, *(None if own is None else _floats(own) for own in (min, max)))


def _batch_norm(
    chain: Chain,
    _: int,
    running_mean: Any,
    running_var: Any,
    weight: Any,
    bias: Any,
    training: bool,
    momentum: float,
    eps: float,
) -> None:
    given = running_mean, running_var, 1 if weight is None else weight, 0 if bias is None else bias
    centre, variance, factor, shift = map(_floats, given)
    steps.normalize(chain, centre, variance, factor, shift, eps)


def _leaky_relu(chain: Chain, _: int, negative_slope: float = 0.01, inplace: bool = False) -> None:
    chain.activate(float(chain.floats.dtype.type(negative_slope)))


_LAYERS: dict[str, Callable[..., None]] = {
    "linear": _linear,
    "matmul": _matmul,
    "mm": _matmul,
    "conv": _conv,
    "avg_pool": _avg_pool,
    "adaptive_avg_pool": _adaptive_avg_pool,
    "mean": _reducing(steps.mean),
    "sum": _reducing(steps.total),
    "batch_norm": _batch_norm,
    "relu": lambda chain, _, inplace=False: chain.activate(0.0),
    "leaky_relu": _leaky_relu,
    "prelu": lambda chain, _, weight: steps.learned_leak(chain, _floats(weight)),
    "clamp": _clamp,
    "clamp_min": _clamp,
    "clip": _clamp,
    "neg": lambda chain, _: steps.negate(chain),
    "dropout": lambda *_, **__: None,
    "alpha_dropout": lambda *_, **__: None,
}
