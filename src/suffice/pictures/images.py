"""Plots over an image: the pixels that a reason holds, and a change as before and after."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.pictures.canvas import CHANGED, FAINT, GROUND, PROVED, Caption, axes, write

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CHANNELS = (1, 2, 3, 4)
_APART = 1.08  # from one panel to the next, in widths of the image


def pixels(shape: Sequence[int]) -> Ints | None:
    """The column at each row, place and channel of the picture; None if it is not one."""
    columns = np.arange(np.prod(shape)).reshape(shape).squeeze()
    if columns.ndim == 3 and columns.shape[0] in _CHANNELS and columns.shape[-1] not in _CHANNELS:
        columns = np.moveaxis(columns, 0, -1)
    columns = columns[..., None] if columns.ndim == 2 else columns
    return columns if columns.ndim == 3 and columns.shape[-1] in _CHANNELS else None


def draw_held(row: Floats, held: Bools, grid: Ints, caption: Caption, ax: Axes | None) -> Axes:
    marked, (image,) = np.asarray(held[grid].any(axis=-1)), _colours([row], grid)
    tinted = np.where(marked[..., None], 0.55 * image + 0.45 * _rgb(PROVED), 0.25 * image + 0.75)
    panels = [("the row", image, None), ("the reason's pixels, in blue", tinted, marked)]
    return _panels(panels, PROVED, caption, ax)


def draw_change(
    before: Floats, after: Floats, grid: Ints, caption: Caption, ax: Axes | None
) -> Axes:
    moved = (before != after) & ~(np.isnan(before) & np.isnan(after))
    marked, (old, new) = moved[grid].any(axis=-1), _colours([before, after], grid)
    panels = [("before", old, None), ("after, with the changes outlined", new, marked)]
    return _panels(panels, CHANGED, caption, ax)


def _rgb(colour: str) -> Floats:
    return np.array([byte / 255 for byte in bytes.fromhex(colour.removeprefix("#"))])


def _colours(rows: list[Floats], grid: Ints) -> list[Floats]:
    """All on one scale. Without three channels, higher values are darker, like ink."""
    every = np.array(rows)
    known = every[np.isfinite(every)]
    low, high = known.min(initial=0.0), known.max(initial=0.0)
    scaled = ((every - low) / (high - low or 1))[:, grid]
    if grid.shape[-1] < 3:
        scaled = np.repeat(1 - scaled.mean(axis=-1, keepdims=True), 3, axis=-1)
    return list(np.where(np.isnan(scaled[..., :3]), _rgb(GROUND), scaled[..., :3]))


def _panels(
    panels: list[tuple[str, Floats, Any]], outline: str, caption: Caption, ax: Axes | None
) -> Axes:
    height, width = panels[0][1].shape[:2]
    inches = 3.1 * len(panels)
    ax = axes(ax, inches, min(inches / len(panels) * height / width, 8) + 0.15, caption)
    for at, (name, image, marked) in enumerate(panels):
        left = at * _APART * width
        ax.imshow(image.clip(0, 1), extent=(left, left + width, height, 0), interpolation="nearest")
        _outline(ax, np.ones((height, width), bool), left, GROUND)
        if marked is not None:
            _outline(ax, marked, left, outline)
        write(ax, left, 1.02 * height, name, va="top", color=FAINT)
    ax.set(xlim=(0, left + width), ylim=(1.1 * height, 0), anchor="W")
    return ax


def _outline(ax: Axes, marked: Bools, left: float, colour: str) -> None:
    padded, style = np.pad(marked, 1), {"color": colour, "linewidth": 1.2, "clip_on": False}
    down, across = np.nonzero(padded[1:, 1:-1] != padded[:-1, 1:-1])
    ax.hlines(down, left + across, left + across + 1, capstyle="projecting", **style)  # type: ignore[arg-type]
    down, across = np.nonzero(padded[1:-1, 1:] != padded[1:-1, :-1])
    ax.vlines(left + across, down, down + 1, capstyle="projecting", **style)  # type: ignore[arg-type]
