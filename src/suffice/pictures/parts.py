"""Heads, blocks, neurons or channels, layer by layer, as a plot and as DOT."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from suffice.arrays import Bools
from suffice.pictures.canvas import FAINT, GROUND, INK, PROVED, Caption, axes, wrapped, write

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CELLS = 64  # in a row; wider layers get a bar each


class Layered(NamedTuple):
    noun: str
    titles: Sequence[str]
    members: Sequence[Bools]


def draw(parts: Layered, caption: Caption, given: Axes | None) -> Axes:
    """The first layer is at the bottom."""
    widest, depth = max(map(len, parts.members)), len(parts.members)
    width = float(np.clip(1.5 + 0.4 * widest, 6.5, 14)) if widest <= _MOST_CELLS else 6.5
    ax = axes(given, width, min(0.3 * depth, 12) + 0.4, caption)
    (_cells if widest <= _MOST_CELLS else _bars)(ax, parts, widest)
    ax.set_yticks(range(depth))
    ax.set_yticklabels([wrapped(own, 30) for own in parts.titles], fontsize=8, parse_math=False)
    ax.tick_params(length=0, labelcolor=FAINT)
    ax.set_ylim(-0.6, depth - 0.4)
    return ax


def _cells(ax: Axes, parts: Layered, widest: int) -> None:
    for layer, own in enumerate(parts.members):
        colours = np.where(own, PROVED, GROUND).tolist()
        ax.barh([layer] * len(own), 0.9, 0.86, np.arange(len(own)) - 0.45, color=colours)
        for index in np.flatnonzero(own).tolist() if 1 < widest <= 32 else ():
            text = f"{layer}.{index}" if parts.noun == "head" else str(index)
            write(ax, index, layer, text, ha="center", color="white", fontsize=7)
    ticks = range(0, widest * (widest > 1), 1 + widest // 33)
    ax.set_xticks(ticks, [str(at) if at else f"{parts.noun} 0" for at in ticks], fontsize=8)
    ax.set_xlim(-0.55, max(widest, 6) - 0.45)


def _bars(ax: Axes, parts: Layered, widest: int) -> None:
    counts = [int(own.sum()) for own in parts.members]
    ax.barh(range(len(counts)), counts, 0.7, color=PROVED)
    for layer, (count, own) in enumerate(zip(counts, parts.members, strict=True)):
        write(ax, count, layer, f"  {count:,} of {len(own):,}", fontsize=8)
    ax.set_xlim(0, 1.3 * max(*counts, 1))


def dot(parts: Layered, title: str) -> str:
    """A box for each layer that has members. Nodes are "layer:index"."""
    text = ["digraph circuit {", f"  label={quoted(title)}; labelloc=t; rankdir=BT;"]
    text.append(f'  node [shape=box, style=filled, fillcolor="{INK}", fontcolor=white];')
    firsts = []
    for layer, own in enumerate(parts.members):
        if nodes := [f'"{layer}:{index}"' for index in np.flatnonzero(own).tolist()]:
            label = quoted(parts.titles[layer])
            text.append(f"  subgraph cluster_{layer} {{ label={label}; {'; '.join(nodes)}; }}")
            firsts.append(nodes[0])
    text += [f"  {' -> '.join(firsts)} [style=invis];"] * (len(firsts) > 1)
    return "\n".join([*text, "}", ""])


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
