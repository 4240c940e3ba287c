"""Edges between the heads and MLPs of a transformer, as a plot and as DOT."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from suffice.errors import BadInput
from suffice.models.wiring import Wiring, ends
from suffice.pictures.canvas import CHANGED, FAINT, GROUND, INK, PROVED, Caption, axes, write
from suffice.pictures.parts import quoted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_DRAWN = 5000
_SLOTS = {
    "q": ("into a query", CHANGED, 0.10),
    "k": ("into a key", "#1b9e77", -0.10),
    "v": ("into a value", PROVED, 0.03),
    "": ("into an MLP or the logits", FAINT, -0.03),
}  # with the bend that keeps apart the edges between one pair of nodes


def draw(wiring: Wiring, edges: Sequence[str], caption: Caption, given: Axes | None) -> Axes:
    if len(edges) > MOST_DRAWN:
        raise BadInput(
            f"This circuit has {len(edges):,} edges, and at most {MOST_DRAWN:,} are drawn. Search "
            "for longer, or write it as DOT."
        )
    places = _places(wiring, edges)
    top = places["logits"][1]
    ax = axes(given, 8, float(np.clip(0.42 * top + 1, 3, 16)), caption)
    from matplotlib.lines import Line2D
    from matplotlib.patches import FancyArrowPatch

    alpha = float(np.clip(8 / np.sqrt(len(edges) + 1), 0.15, 0.9))
    for parent, child, slot in map(ends, edges):
        (x, low), (to, high), (_, colour, bend) = places[parent], places[child], _SLOTS[slot]
        # An edge that passes other rows bows out, so that it hides no shorter one.
        bend += 0.2 * (x == to and high - low > 1) * (-1) ** int(low)
        style: dict[str, Any] = {"arrowstyle": "-", "connectionstyle": f"arc3,rad={bend}"}
        ax.add_artist(
            FancyArrowPatch((x, low), (to, high), color=colour, alpha=alpha, lw=0.9, **style)
        )
    for name, (x, y) in places.items():
        face, ink = ("white", INK) if name.startswith("a") else (GROUND, INK)
        box = {"boxstyle": "round,pad=0.25", "fc": face, "ec": FAINT, "lw": 0.6}
        write(ax, x, y, name, ha="center", fontsize=7.5, color=ink, bbox=box)
    keys = [Line2D([], [], color=colour, label=name) for name, colour, _ in _SLOTS.values()]
    ax.legend(handles=keys, loc="lower center", ncols=4, frameon=False, fontsize=8, borderaxespad=0)
    ax.set(xlim=(0, 1), ylim=(-0.5 - 0.05 * max(top, 10), top + 0.5))
    return ax


def _places(wiring: Wiring, edges: Sequence[str]) -> dict[str, tuple[float, float]]:
    """A row for the heads of each layer, and one for each MLP, from the input at the bottom."""
    used = {"input", "logits", *(node for edge in edges for node in ends(edge)[:2])}
    nodes, places = (own for own in wiring.nodes() if own in used), {}
    for row, (stage, group) in enumerate(groupby(nodes, lambda own: own.partition(".")[0])):
        names = list(group)
        for at, name in enumerate(names):
            sway = 0.3 * (0.618 * row % 1 - 0.5) / len(names)  # so that no columns form
            across = 0.22 + 0.78 * ((at + 0.5) / len(names) + sway)
            places[name] = (
                across if stage[0] == "a" else 0.12 if stage[0] == "m" else 0.5,
                float(row),
            )
    return places


def dot(edges: Sequence[str], title: str) -> str:
    text = ["digraph circuit {", f"  label={quoted(title)}; labelloc=t; rankdir=BT;"]
    text.append("  node [shape=box, style=rounded];")
    for parent, child, slot in map(ends, edges):
        text.append(f'  "{parent}" -> "{child}" [color="{_SLOTS[slot][1]}", label="{slot}"];')
    return "\n".join([*text, "}", ""])
