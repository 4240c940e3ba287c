"""How a row lies in an array: flat, or along the axes of an image."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from suffice.columns.containers import wrong_dimensions
from suffice.columns.tensors import as_tensor
from suffice.errors import BadInput

Shape = tuple[int, ...]
CheckAxes = Callable[[Shape], None]


class Form(NamedTuple):
    """How one row is handed back: as a batch of one, which a network takes directly."""

    shape: Shape
    device: str | None = None  # where it is to be a tensor

    def of(self, row: NDArray[Any]) -> Any:
        batch = row.reshape(1, *self.shape)
        return batch if self.device is None else as_tensor(batch, self.device)


@dataclass(frozen=True)
class Layout:
    """The columns of an image are its values in C order."""

    count: int
    shape: Shape | None = None  # of one row, where the model states it
    takes_images: bool = False  # without a shape, any axes will do that hold `count` values
    check_axes: CheckAxes | None = None

    def flatten(self, array: NDArray[Any], device: str | None) -> tuple[NDArray[Any], Form | None]:
        """One flat row or a table of them, and the form of a changed row if that is not flat."""
        flat, axes = (self.count,), self._row_axes(array.shape)
        if axes is not None:
            if self.check_axes is not None:
                self.check_axes(axes)
            array = array.reshape(-1, self.count)
        if self.shape is not None:
            return array, Form(self.shape, device)
        if device is not None:  # A module that flattens its input takes the user's own axes.
            return array, Form(axes or flat, device)
        return array, None if axes is None else Form(flat)

    def _row_axes(self, given: Shape) -> Shape | None:
        """None for flat rows, whose length the schema checks."""
        if len(given) == 1 or given[1:] == (self.count,):
            return None
        if self.shape is not None:
            for axes in (given[1:], given):
                if _lacks_only_ones(axes, self.shape):
                    return axes
            raise self._wrong_axes(given, self.shape)
        if self.takes_images and math.prod(given[1:]) == self.count:
            return given[1:]
        if self.takes_images and len(given) <= 3 and math.prod(given) == self.count:
            return given
        if len(given) == 2:
            return None
        if self.takes_images:
            raise BadInput(
                f"The model takes {self.count} values a row, and the rows have the shape {given}. "
                "Give one image of that many values, or many along the first axis."
            )
        raise wrong_dimensions(len(given))

    def _wrong_axes(self, given: Shape, shape: Shape) -> BadInput:
        reordered = any(_long(axes) == _long(shape) for axes in (given, given[1:]))
        way_out = (
            "The axes are in another order: move them with numpy.moveaxis or Tensor.movedim, "
            "since reshaping could mix up the values."
            if reordered
            else f"Give one such row, many along a first axis, or flat rows of {self.count} values."
        )
        return BadInput(f"The model takes rows of the shape {shape}, and got {given}. {way_out}")


def _lacks_only_ones(axes: Shape, shape: Shape) -> bool:
    rest = iter(shape)
    return math.prod(axes) == math.prod(shape) and all(length in rest for length in axes)


def _long(axes: Shape) -> list[int]:
    return sorted(length for length in axes if length != 1)
