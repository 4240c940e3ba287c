"""Plots with a line for each column: intervals, changes, shares and roles."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from suffice.pictures.canvas import (
    CHANGED,
    FAINT,
    GROUND,
    INK,
    PROVED,
    Caption,
    axes,
    wrapped,
    write,
)
from suffice.pictures.tracks import Track

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDTH = 7.5  # inches
_LABELS = -0.62  # where they start, to the left of the tracks
_LETTERS_A_LABEL = 38
_LETTERS_A_TRACK = 84
_THICKNESS = 0.3


def draw_tracks(tracks: Sequence[Track], caption: Caption, proved: str, ax: Axes | None) -> Axes:
    """`proved` says what the coloured part of a track stands for."""
    ax = axes(ax, _WIDTH, 0.42 * (len(tracks) + 0.7), caption)
    keys: dict[str, Any] = {}
    for line, track in enumerate(tracks):
        write(ax, _LABELS, line, wrapped(track.label, _LETTERS_A_LABEL, 1 if track.remark else 2))
        if track.remark:
            remark = wrapped(track.remark, _LETTERS_A_LABEL + 10)
            write(ax, _LABELS, line + 0.37, remark, fontsize=7, color=FAINT)
        for key, spans, colour in ("domain", track.ground, GROUND), (proved, track.proved, PROVED):
            if spans:
                bars = [(start, end - start) for start, end in spans]
                across = line - _THICKNESS / 2, _THICKNESS
                keys[key] = ax.broken_barh(bars, across, color=colour, linewidth=0)
        for start, end, text, align in track.ticks:
            x = {"left": start, "right": end}.get(align, (start + end) / 2)
            text = wrapped(text, int((end - start) * _LETTERS_A_TRACK))
            write(ax, x, line + 0.37, text, ha=align, fontsize=7, color=FAINT)
        keys |= _dots(ax, line, track.places)
    ax.set(xlim=(_LABELS, 1.01), ylim=(len(tracks) + 0.2, -0.5))
    style: dict[str, Any] = {"frameon": False, "fontsize": 8, "borderaxespad": 0, "ncols": 4}
    ax.legend(keys.values(), keys, loc="lower right", handletextpad=0.5, **style)
    return ax


def _dots(ax: Axes, line: int, places: list[float]) -> dict[str, Any]:
    names = ["before", "after"] if len(places) == 2 else ["this row"]
    if len(places) == 2:
        ax.plot(places, [line, line], color=CHANGED, linewidth=1.6)
    return {
        name: ax.plot(place, line, "o", color=colour, markeredgecolor="white", markersize=8)[0]
        for name, place, colour in zip(names, places, [INK, CHANGED], strict=False)
    }


def draw_share(lower: float, upper: float, caption: Caption, ax: Axes | None) -> Axes:
    ax = axes(ax, _WIDTH, 1.0, caption)
    parts = [
        ("keeps the prediction", 0, lower, PROVED),
        ("undecided", lower, upper, GROUND),
        ("changes it", upper, 1, CHANGED),
    ]
    for name, start, end, colour in parts:
        if end > start:
            ax.barh(0, end - start, left=start, height=0.8, color=colour, label=name)
    ax.set(xlim=(0, 1), ylim=(-0.45, 1.2))
    ax.set_xticks([i / 4 for i in range(5)], [f"{25 * i}%" for i in range(5)], fontsize=8)
    ax.legend(loc="upper left", ncols=3, frameon=False, fontsize=8, borderaxespad=0)
    return ax


def draw_sorted(
    kinds: Mapping[str, Sequence[str]], caption: Caption, ax: Axes | None, most_named: int = 12
) -> Axes:
    """A bar for each kind, as long as it has members, with their names below."""
    ax = axes(ax, _WIDTH, 0.6 * len(kinds), caption)
    longest = max(map(len, kinds.values())) or 1
    colours = [INK, PROVED, GROUND, CHANGED]
    for line, (kind, names) in enumerate(kinds.items()):
        write(ax, -0.3, line, f"{kind}: {len(names):,}")
        ax.barh(line, len(names) / longest, 0.25, color=colours[line % len(colours)])
        listed = ", ".join(names[:most_named]) + ", …" * (len(names) > most_named)
        write(ax, 0, line + 0.2, wrapped(listed, 90, 2), va="top", fontsize=8, color=FAINT)
    ax.set(xlim=(-0.3, 1), ylim=(len(kinds) - 0.3, -0.3))
    return ax
