"""An answer in a notebook: its own words, with a picture in place of its list of columns."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING

from suffice.answers.tracked import Tracked
from suffice.pictures import cards

if TYPE_CHECKING:
    from suffice.answers.answer import Answer


def view(answer: Answer, tracked: Tracked | None = None, last: str = "") -> str:
    """The tracks stand for the last list. `last` is HTML that closes the view."""
    lines = str(answer).split("\n")
    runs = [(listed, [*run]) for listed, run in groupby(lines, lambda line: line[:2] == "  ")]
    final = max((at for at, (listed, _) in enumerate(runs) if listed), default=None)
    parts: list[str] = []
    for at, (listed, run) in enumerate(runs):
        if at == final and tracked and tracked.tracks:
            parts.append(cards.tracks(tracked.tracks, tracked.rest))
        elif listed:
            parts.append(cards.listing(run))
        else:
            parts += [cards.sentence(line, first=not (at or i)) for i, line in enumerate(run)]
    return cards.card(answer.status, [*parts, last])
