"""Read a `torch.nn.Module` by running it once, so that its own `forward` says what it does."""

from __future__ import annotations

import copy
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from suffice.errors import BadInput, SufficeError, UnsupportedModel
from suffice.readers.networks import steps
from suffice.readers.networks.chain import Chain
from suffice.readers.networks.tensors import TensorOriginal, checked_shape, describe_tensors
from suffice.readers.networks.torch_calls import Follower, Unended
from suffice.readers.reading import Reading
from suffice.readers.refusals import Damaged, NeedsShape, WrongShape

_DTYPES = {torch.float32: np.float32, torch.float64: np.float64}
_ASK_SHAPE = "Give the shape of one row, as in shape=(1, 28, 28), or data of that shape."
_MISFITS = RuntimeError, TypeError, ValueError, IndexError, AssertionError, Damaged
_TRIAL_ROWS = 32
# Without a shape nothing can be run, but layers with such names are sure to be refused later.
_NEVER_READ = ("MaxPool", "AdaptiveMaxPool", "ConvTranspose", "LayerNorm", "GroupNorm", "Tanh")


class _Original(TensorOriginal):
    def __init__(self, module: Any, shape: tuple[int, ...], dtype: Any, ends: bool) -> None:
        super().__init__(shape, dtype)
        self.module, self.ends = module, ends
        self._alike = {shape[1:]}

    def check_axes(self, axes: tuple[int, ...]) -> None:
        """It was followed on rows of one shape, and its `forward` may treat others otherwise."""
        if axes in self._alike:
            return
        rows = self.batches(np.random.default_rng(0).normal(size=(_TRIAL_ROWS, *self.shape)))
        usual = np.ravel(self.outputs(rows.copy(), True))
        try:
            other = np.ravel(self.outputs(rows.reshape(-1, 1, *axes), True))
        except _MISFITS:  # Then the user, too, has to reshape such rows for it.
            other = usual
        near = _TRIAL_ROWS * np.finfo(self.dtype).eps * np.abs(usual).max()
        if other.shape == usual.shape and not np.abs(other - usual).max() <= near:
            raise BadInput(
                f"This network was read for rows of the shape {self.shape[1:]}, and computes "
                f"something else for rows of the shape {axes}. Give shape={axes}."
            )
        self._alike.add(axes)

    def outputs(self, batches: NDArray[Any], raw: bool) -> list[Any]:
        call = self._unended if raw and self.ends else self.module
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            return [call(batch).numpy() for batch in torch.from_numpy(batches)]

    def _unended(self, batch: torch.Tensor) -> torch.Tensor:
        with Unended() as watcher:
            self.module(batch)
        return watcher.scores


def read_object(model: torch.nn.Module, data: Any, shape: Any) -> Reading:
    title, dtype = type(model).__name__, _dtype(model)
    module = _snapshot(model)
    batch = (1, *(_shape(module, data) if shape is None else checked_shape(shape)))
    chain = Chain(batch, _DTYPES[dtype])
    row = torch.zeros(batch, dtype=dtype)
    follower, random_state = Follower(chain, row), torch.get_rng_state()
    try:
        output = follower.run(module)
    except SufficeError:
        raise
    except _MISFITS as error:
        raise (NeedsShape if shape is None and data is None else WrongShape)(
            f"This {title} does not run on a row of shape {batch[1:]}: "
            f"{str(error).strip().partition(chr(10))[0][:200]}. {_ASK_SHAPE}"
        ) from error
    if not torch.equal(random_state, torch.get_rng_state()):
        raise BadInput(
            f"This {title} draws random numbers as it runs, so a row has no prediction of its own. "
            "Call its eval() first, and run it once if it has lazy layers."
        )
    if not follower.is_current(output):
        raise steps.unknown_step("a result other than the one tensor of its last step")
    original = _Original(module, batch, _DTYPES[dtype], follower.ending != "identity")
    reading = describe_tensors(title, chain, follower.ending, original)
    return replace(reading, check_axes=original.check_axes)


def _dtype(model: torch.nn.Module) -> torch.dtype:
    if any(isinstance(own, torch.jit.ScriptModule) for own in model.modules()):
        raise UnsupportedModel(
            "TorchScript is not supported. Pass the module before scripting, or export it to ONNX."
        )
    weights = [own for own in (*model.parameters(), *model.buffers()) if own.is_floating_point()]
    if any(own.device.type != "cpu" for own in weights):
        raise UnsupportedModel(
            "This network is not on the CPU. A GPU may round more coarsely than the proofs allow "
            "for, so pass model.cpu()."
        )
    dtypes = {own.dtype for own in weights} or {torch.float32}
    if len(dtypes) > 1 or not dtypes <= _DTYPES.keys():
        raise UnsupportedModel(
            f"This network has weights of {' and '.join(sorted(map(str, dtypes)))}. Only float32 "
            "or float64 throughout is supported, so pass model.float()."
        )
    return dtypes.pop()


def _snapshot(model: torch.nn.Module) -> torch.nn.Module:
    """Further training changes the weights in place."""
    # Pruning leaves computed tensors on a module, and deepcopy refuses those.
    computed = {
        id(value): value.detach().clone()
        for own in model.modules()
        for value in vars(own).values()
        if isinstance(value, torch.Tensor) and not value.is_leaf
    }
    return copy.deepcopy(model, computed)


def _shape(module: torch.nn.Module, data: Any) -> tuple[int, ...]:
    if len(seen := np.shape(data)) > 1:
        return tuple(seen[1:])
    for own in module.modules():
        if isinstance(own, torch.nn.Linear):
            return (own.in_features,)
        if isinstance(own, torch.nn.Conv1d | torch.nn.Conv2d | torch.nn.Conv3d):
            break
    for kind in map(type, module.modules()):
        if kind.__module__.startswith("torch.") and kind.__name__.startswith(_NEVER_READ):
            raise steps.unknown_step(kind.__name__)
    raise NeedsShape(f"This {type(module).__name__} does not tell its input's size. {_ASK_SHAPE}")
