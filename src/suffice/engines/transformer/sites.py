"""The places in a model at which its units are read and replaced."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

import torch

from suffice.errors import UnsupportedModel

Edit = Callable[[torch.Tensor], torch.Tensor | None]  # None leaves the activation alone
INPUT, OUTPUT, STEP = "input", "output", "step"


class Site(NamedTuple):
    """A module's input, its output, or the step from one to the other.

    Its channels lie along `axis`, and are split evenly among `size` units.
    """

    name: str
    module: torch.nn.Module
    side: str
    size: int
    axis: int = -1

    def attach(self, hooks: ExitStack, edit: Edit) -> None:
        """`edit` sees the channels last. The hook comes off when `hooks` closes."""

        def edited(values: torch.Tensor) -> torch.Tensor | None:
            new = edit(values.movedim(self.axis, -1))
            return None if new is None else new.movedim(-1, self.axis).contiguous()

        def before(_: Any, args: tuple[Any, ...]) -> Any:
            return None if (new := edited(args[0])) is None else (new, *args[1:])

        def after(_: Any, args: tuple[Any, ...], output: Any) -> Any:
            values = self.tensor_of(output)
            if (new := edited(values - args[0] if self.side == STEP else values)) is None:
                return None
            new = args[0] + new if self.side == STEP else new
            return (new, *output[1:]) if isinstance(output, tuple) else new

        if self.side == INPUT:
            hooks.enter_context(self.module.register_forward_pre_hook(before))
        else:
            hooks.enter_context(self.module.register_forward_hook(after))

    def tensor_of(self, output: Any) -> torch.Tensor:
        values = output[0] if type(output) is tuple and output else output
        if not (
            isinstance(values, torch.Tensor) and values.ndim > 1 and values.is_floating_point()
        ):
            raise UnsupportedModel(
                f"The submodule {self.name!r} does not output a tensor with channels. Name another."
            )
        return values
