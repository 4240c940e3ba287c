"""Inputs in batches of bounded size, and a bounded store for what is kept between passes."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from suffice.arrays import Floats, Ints
from suffice.engines.transformer.inputs import Inputs
from suffice.errors import BadInput

Value = TypeVar("Value")
STORE_BYTES = 2**31


@dataclass(frozen=True, eq=False)
class Batch:
    rows: slice
    inputs: Inputs
    scored: Ints | None  # by row, the position whose logits count
    positions: list[list[int]] | None  # by row, those at which units are replaced; None for all

    def touched(self, activation: torch.Tensor) -> torch.Tensor | None:
        """For (rows, positions, channels): 1 at the positions where units are replaced."""
        if self.positions is None:
            return None
        if activation.ndim != 3:
            raise BadInput("These units are not computed token by token. Leave out positions.")
        mask = np.zeros((*activation.shape[:2], 1))
        for row, own in enumerate(self.positions):
            length = mask.shape[1] if self.inputs.lengths is None else self.inputs.lengths[row]
            mask[row, from_start(own, length, "positions", self.rows.start + row)] = 1
        return torch.as_tensor(mask, dtype=activation.dtype, device=activation.device)

    def at_scored(self, values: torch.Tensor, start: int = 0) -> torch.Tensor:
        """From (rows, positions from `start`, ...) to (rows, 1, ...)."""
        assert self.scored is not None
        return values[list(range(len(self.scored))), (self.scored - start).tolist()][:, None]


class Request(NamedTuple):
    """What one pass over one batch is to give."""

    tick: Callable[[], None] = lambda: None  # raises once time is up
    columns: Ints | None = None  # by row, the only logits that are wanted
    slope: Callable[[Floats], Floats] | None = None  # of the logits, for a gradient of the gates


Outcome = tuple[Floats, Floats | None]  # the logits, and the gradient if one was asked for


def floats(values: torch.Tensor) -> Floats:
    return np.asarray(values.detach().cpu().double().numpy())


def concluded(logits: torch.Tensor, gates: torch.Tensor, request: Request) -> Outcome:
    values = floats(logits)
    if request.slope is None or not logits.requires_grad:
        return values, None
    slope = torch.as_tensor(request.slope(values), dtype=logits.dtype, device=logits.device)
    (gradient,) = torch.autograd.grad(logits, gates, slope, materialize_grads=True)
    return values, floats(gradient)


def watched(values: torch.Tensor, request: Request) -> torch.Tensor:
    """Look at the clock now, and again when the backward pass comes by."""
    request.tick()
    if values.requires_grad:
        values.register_hook(lambda _: request.tick())
    return values


def from_start(positions: list[int], length: int, name: str, row: int) -> list[int]:
    for own in positions:
        if not -length <= own < length:
            raise BadInput(
                f"{name} has {own}, and input {row} has {length} tokens. Count from 0, or back "
                "from -1 for the last."
            )
    return [own % length for own in positions]


def by_row(given: Any, count: int, name: str) -> list[list[int]]:
    """From one position, a list of them, or such a list for each input."""
    own = given.tolist() if hasattr(given, "tolist") else given
    own = list(own) if isinstance(own, list | tuple | range) else [own]
    nested = all(isinstance(item, list | tuple | range) for item in own)
    rows = [list(item) for item in own] if nested else [own] * count
    if len(rows) != count or not all(
        row and all(isinstance(at, Integral) for at in row) for row in rows
    ):
        raise BadInput(
            f"{name} is {given!r:.60}. Give a position or a list of them, such as [4, -1], or a "
            f"list for each of these {count} inputs."
        )
    return [[int(at) for at in row] for row in rows]


class Store:
    """It keeps what comes first until it is full. The rest is worked out anew each time."""

    def __init__(self) -> None:
        self._room, self._values = STORE_BYTES, dict[Hashable, Any]()

    def get(self, key: Hashable, make: Callable[[], Value], size: int | None = None) -> Value:
        """`size` is in bytes, for a value that will grow."""
        if key in self._values:
            known: Value = self._values[key]
            return known
        value = make()
        if (size := _bytes(value) if size is None else size) <= self._room:
            self._room -= size
            self._values[key] = value
        return value


def _bytes(value: Any) -> int:
    if isinstance(value, torch.Tensor):
        return int(value.untyped_storage().nbytes())
    return sum(map(_bytes, value)) if isinstance(value, list | tuple) else 0
