"""What all plots share: axes, colours, and text that matplotlib does not read as a formula."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any, NamedTuple

from suffice.errors import BadInput
from suffice.optional import require_installed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PROVED, CHANGED, GROUND, INK, FAINT = "#2f7ed8", "#e8710a", "#dfe3e8", "#1c2430", "#66707d"
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

_LETTERS_AN_INCH = 125  # times the font's size in points


class Caption(NamedTuple):
    """What is claimed, and how much of it was proved."""

    title: str
    note: str


def pyplot() -> Any:
    require_installed("A plot", "matplotlib.pyplot")
    import matplotlib.pyplot as plt

    return plt


def axes(given: Axes | None, width: float, height: float, caption: Caption) -> Axes:
    """Bare axes between a title and a note. New ones have about this size, in inches."""
    plt = pyplot()
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    if not isinstance(given, plt.Axes | None):
        raise BadInput(f"ax is a {type(given).__name__}. Give matplotlib Axes, or leave it out.")
    if given is not None:
        width = given.bbox.width / given.figure.dpi
    title = wrapped(caption.title, int(width * _LETTERS_AN_INCH / 11), 4)
    note = wrapped(caption.note, int(width * _LETTERS_AN_INCH / 8), 8)
    height += 0.6 + 0.19 * title.count("\n") + 0.14 * note.count("\n")
    margins = ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.1)
    ax: Axes = given or plt.subplots(figsize=(width, height), layout=margins)[1]
    ax.set_title(title, loc="left", fontsize=11, color=INK, **LITERAL)
    ax.set_xlabel(note, loc="left", fontsize=8, color=FAINT, **LITERAL)
    ax.set(xticks=[], yticks=[], frame_on=False)
    return ax


def write(ax: Axes, x: float, y: float, text: str, **style: Any) -> None:
    usual: dict[str, Any] = {"color": INK, "va": "center", "fontsize": 9}
    ax.text(x, y, text, **(usual | style | LITERAL))


def wrapped(text: str, letters: int, lines: int = 1) -> str:
    text, letters = "".join(c if c.isprintable() else " " for c in text), max(letters, 4)
    every = textwrap.wrap(text, letters)
    if len(every) > lines:
        every[lines - 1 :] = [" ".join(every[lines - 1 :])[: letters - 1] + "…"]
    return "\n".join(every)
