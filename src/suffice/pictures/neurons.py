"""A set of neurons within its network, as a plot and as DOT."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.pictures.canvas import CHANGED, FAINT, GROUND, INK, PROVED, Caption, axes, write

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DRAWN, _MOST_WRITTEN = 150, 2000  # connections between two layers
_MOST_LABELS = 40  # in one layer


class Marked(NamedTuple):
    """The masks are by layer, from the inputs to the scores."""

    weights: Sequence[Floats]  # by layer: (inputs, outputs)
    members: Sequence[Bools]
    alone: bool  # The members run without the other hidden neurons.

    def connections(self, most: int) -> Iterator[tuple[int, int, int, float]]:
        """The strongest of those inside the circuit, or else of those that touch the set."""
        last = len(self.weights)
        for layer, matrix in enumerate(self.weights):
            before, after = self.members[layer][:, None], self.members[layer + 1]
            inside = (before | (layer == 0)) & (after | (layer + 1 == last))
            sources, targets = np.nonzero(
                (inside if self.alone else before | after) & (matrix != 0)
            )
            weights = matrix[sources, targets]
            for at in np.sort(np.argsort(-np.abs(weights), kind="stable")[:most]).tolist():
                yield layer, sources.item(at), targets.item(at), weights.item(at)

    def title(self, layer: int) -> str:
        own = self.members[layer]
        name = {0: "inputs", len(self.weights): "scores"}.get(layer, f"layer {layer}")
        inner = 0 < layer < len(self.weights) or own.any()
        return f"{name}: {own.sum():,} of {len(own):,}" if inner else f"{name}: {len(own):,}"


def draw(marked: Marked, caption: Caption, given: Axes | None) -> Axes:
    legend = " Lines are its strongest weights: blue if positive, and orange if negative."
    widths = [len(own) for own in marked.members]
    size = min(max(1.6 * len(widths), 6.5), 14), min(max(0.2 * max(widths), 2.5), 6)
    ax = axes(given, *size, caption._replace(note=caption.note + legend))
    from matplotlib.collections import LineCollection

    heights = [_heights(width, max(widths)) for width in widths]
    lines = list(marked.connections(_MOST_DRAWN))
    layers, sizes = np.array([own[0] for own in lines]), np.abs([own[3] for own in lines])
    shares = sizes / [sizes[layers == layer].max() for layer in layers]
    segments = [[(at, heights[at][i]), (at + 1, heights[at + 1][j])] for at, i, j, _ in lines]
    colours = [PROVED if own[3] > 0 else CHANGED for own in lines]
    ax.add_collection(LineCollection(segments, colors=colours, lw=0.2 + 1.3 * shares, alpha=0.4))
    for layer, (own, height) in enumerate(zip(marked.members, heights, strict=True)):
        area, inner = float(np.clip(2000 / len(own), 2, 70)), 0 < layer < len(widths) - 1
        ax.scatter(0 * height + layer, height, area, GROUND if inner else FAINT, lw=0, zorder=2)
        ax.scatter(0 * height[own] + layer, height[own], max(area, 24), INK, lw=0, zorder=3)
        write(ax, layer, 1.06, marked.title(layer), ha="center", color=FAINT)
        above = np.inf
        for index in np.flatnonzero(own).tolist() if own.sum() <= _MOST_LABELS else ():
            if above - height[index] > 0.12 / size[1]:
                box = {"fc": "white", "ec": "none", "alpha": 0.8, "pad": 0.5}
                write(ax, layer + 0.06, above := height[index], str(index), fontsize=7, bbox=box)
    ax.set(xlim=(-0.35, len(widths) - 0.65), ylim=(-0.03, 1.1))
    return ax


def _heights(width: int, widest: int) -> Floats:
    reach = 0.5 * min(1.0, (width - 1) / max(min(widest, 20) - 1, 1))
    return np.linspace(0.5 + reach, 0.5 - reach, width)


def dot(marked: Marked, title: str) -> str:
    """The members, and the neurons that their connections lead to. Nodes are "layer:index"."""
    lines = list(marked.connections(_MOST_WRITTEN))
    shown = [set(np.flatnonzero(own).tolist()) for own in marked.members]
    for layer, source, target, _ in lines:
        shown[layer].add(source)
        shown[layer + 1].add(target)
    label = json.dumps(title, ensure_ascii=False)
    text = ["digraph circuit {", f"  label={label}; labelloc=t; rankdir=LR; node [shape=circle];"]
    member = f' [style=filled, fillcolor="{INK}", fontcolor=white]'
    for layer, own in enumerate(shown):
        text.append(f'  subgraph cluster_{layer} {{ label="{marked.title(layer)}";')
        text += [f'    "{layer}:{i}"{member * marked.members[layer].item(i)};' for i in sorted(own)]
        text.append("  }")
    for layer, source, target, weight in lines:
        style = f'color="{PROVED if weight > 0 else CHANGED}", tooltip="{weight:.6g}"'
        text.append(f'  "{layer}:{source}" -> "{layer + 1}:{target}" [{style}];')
    return "\n".join([*text, "}", ""])
