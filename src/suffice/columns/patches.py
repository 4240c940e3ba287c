"""Groups in which a pixel's channels, or a patch of pixels, count as one feature."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any, Literal

import numpy as np

from suffice.errors import BadInput

_MOST_CHANNELS = 4  # RGBA


def patches(
    shape: Sequence[int],
    size: int | tuple[int, int] = 1,
    channels: Literal["first", "last"] | None = None,
) -> dict[str, list[int]]:
    """The `groups` that cut an image of this shape into patches, each with all its channels.

    `size` is a patch's side, or its height and width; those at the edges may be smaller. Without
    `channels`, they are on the one end of the shape that is at most 4 long.
    """
    axes, sides = lengths(shape), lengths((size, size) if isinstance(size, Integral) else size)
    if len(axes) not in (2, 3):
        raise BadInput(
            f"shape is {shape!r}. Give that of one image, without the batch's axis, such as "
            "(28, 28), (3, 32, 32) or (32, 32, 3)."
        )
    if len(sides) != 2:
        raise BadInput(f"size is {size!r}. Give a whole number from 1, or a (height, width) pair.")
    if channels not in (None, "first", "last"):
        raise BadInput(f'channels is {channels!r}. Give "first" or "last".')
    columns = np.arange(math.prod(axes)).reshape(axes)
    if len(axes) == 3 and (channels or _guess_channels(axes)) == "first":
        columns = np.moveaxis(columns, 0, -1)
    noun = "pixel" if sides == (1, 1) else "patch"
    return {
        f"{noun} {rows},{across}": sorted(columns[down, along].ravel().tolist())
        for rows, down in _spans(columns.shape[0], sides[0])
        for across, along in _spans(columns.shape[1], sides[1])
    }


def lengths(given: Any) -> tuple[int, ...]:
    """Empty unless all are whole numbers from 1."""
    found: list[Any] = list(given) if isinstance(given, Iterable) else [None]
    valid = all(isinstance(length, Integral) and int(length) > 0 for length in found)
    return tuple(map(int, found)) if valid else ()


def _guess_channels(axes: tuple[int, ...]) -> str:
    first, last = axes[0] <= _MOST_CHANNELS, axes[-1] <= _MOST_CHANNELS
    if first == last:
        raise BadInput(
            f"The channels of the shape {axes} could be at either end. "
            'Give channels="first" or channels="last".'
        )
    return "first" if first else "last"


def _spans(length: int, side: int) -> list[tuple[str, slice]]:
    ends = [(start, min(start + side, length) - 1) for start in range(0, length, side)]
    return [(f"{a}-{b}" if a < b else str(a), slice(a, b + 1)) for a, b in ends]
