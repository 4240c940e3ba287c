"""HTML for a notebook. It has no script or style sheet, and takes its theme's colours."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence

from suffice.pictures.canvas import CHANGED, PROVED
from suffice.pictures.tracks import Span, Track

_GREY = "rgba(128,136,148,.3)"
_STATUS_COLOURS = {"proved": "#1a7f4b", "impossible": "#1a7f4b", "refuted": "#c0392b"}
_UNSETTLED = "#a15c00"
_CELL = "text-align:left;vertical-align:top;padding:3px 14px 3px 0;overflow-wrap:anywhere"


def text(words: str) -> str:
    """MathJax pairs dollar signs and backslashed brackets only within one element."""
    return html.escape(words).replace("\\", "<span>\\</span>").replace("$", "<span>$</span>")


def card(status: str, parts: Iterable[str]) -> str:
    colour = _STATUS_COLOURS.get(status, _UNSETTLED)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="border-left:4px solid {colour};'
        'padding:4px 12px;max-width:760px;line-height:1.45;overflow-wrap:anywhere">'
        f'<div style="color:{colour};font-size:11px;font-weight:700;letter-spacing:.06em;'
        f'text-transform:uppercase">{text(status)}</div>{"".join(parts)}</div>'
    )


def sentence(words: str, *, first: bool) -> str:
    style = "font-weight:600" if first else "font-size:90%;opacity:.8"
    return f'<div style="{style}">{text(words)}</div>'


def listing(lines: Iterable[str]) -> str:
    style = f"display:inline-block;margin:2px 6px 2px 0;padding:1px 8px;border:1px solid {_GREY}"
    items = "".join(f'<span style="{style}">{text(line.strip())}</span>' for line in lines)
    return f'<div style="margin:6px 0">{items}</div>'


def tracks(every: Sequence[Track], rest: str = "") -> str:
    rows = [[text(own.label) + sentence(own.remark, first=False), _track(own)] for own in every]
    return _table([*rows, *[[text(rest)]] * bool(rest)])


def share(lower: float, upper: float) -> str:
    bars = _bar((0, 1), _GREY) + _bar((0, lower), PROVED) + _bar((upper, 1), CHANGED)
    return f'<div style="position:relative;height:22px;max-width:420px">{bars}</div>'


def _table(rows: Iterable[Sequence[str]]) -> str:
    cells = ("".join(f'<td style="{_CELL}">{cell}</td>' for cell in row) for row in rows)
    lines = "".join(f'<tr style="background:none">{own}</tr>' for own in cells)
    return f'<table style="border-collapse:collapse;margin:6px 0;font-size:100%">{lines}</table>'


def _track(track: Track) -> str:
    parts = [_bar(span, _GREY) for span in track.ground]
    parts += [_bar(span, PROVED) for span in track.proved]
    parts += [
        f'<div style="{_across(start, end)};top:16px;font-size:10px;opacity:.7;text-align:{align};'
        f'white-space:nowrap;overflow:hidden;text-overflow:ellipsis">{text(words)}</div>'
        for start, end, words, align in track.ticks
    ]
    parts += [
        f'<div style="position:absolute;left:{place:.2%};top:4px;margin-left:-6px;width:10px;'
        f'height:10px;border-radius:50%;border:1px solid white;background:{colour}"></div>'
        for place, colour in zip(track.places, ["currentColor", CHANGED], strict=False)
    ]
    return f'<div style="position:relative;width:360px;height:30px">{"".join(parts)}</div>'


def _bar(span: Span, colour: str) -> str:
    return f'<div style="{_across(*span)};top:5px;height:10px;background:{colour}"></div>'


def _across(start: float, end: float) -> str:
    return f"position:absolute;left:{start:.2%};width:{end - start:.2%}"
