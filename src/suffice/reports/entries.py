"""One row's reason or flip, cut down to what the page shows of it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from suffice.answers.contrast import Contrast
from suffice.answers.reason import Reason
from suffice.answers.wording import condition
from suffice.columns.values import show
from suffice.reports.listed import Listed, within

# The page's size is bounded by giving each row an equal part of these letters.
_LETTERS_OF_REASONS, _LETTERS_OF_FLIPS = 10_000_000, 4_000_000
_MOST_LETTERS_A_ROW = 40_000

OPEN = {
    "may be shorter": "The reason is proved to force the prediction, but a shorter one may do.",
    "may be wider": "The reason is proved, but one of its conditions might be widened.",
    "may be nearer": "The model confirms the flip, but a smaller or cheaper one may exist.",
    "none found in time": "No flip was found, and none was proved impossible.",
}


class Entry(NamedTuple):
    prediction: str  # of the row, or after the flip
    text: str
    cut: bool  # Some lines are left out.
    size: int  # in columns
    remark: str
    open: str = ""  # a key of OPEN


def of_reason(reason: Reason, listed: Listed, size: str) -> Entry:
    conditions = reason.conditions or {}
    text, cut = within(_conditions(reason, listed), _room(_LETTERS_OF_REASONS, listed))
    settled = reason.guarantee in (size, "smallest")
    doubt = "may be shorter" if not settled else "" if reason.complete else "may be wider"
    text = text or "This prediction holds whatever the columns are."
    prediction = reason.describe(reason.prediction)
    return Entry(prediction, text, cut, len(conditions), str(reason.guarantee), doubt)


def of_flip(flip: Contrast, listed: Listed) -> Entry:
    if flip.exists is None:
        return Entry("", "", False, 0, "", "none found in time")
    if flip.changed is None or not flip.changes:
        text = "It is already the target." if flip.exists else "No allowed change flips it."
        return Entry("", text, False, 0, "" if flip.exists else "proved")
    lines = listed.changes(flip.changes, flip.changed.numbers)
    text, cut = within(lines, _room(_LETTERS_OF_FLIPS, listed))
    remark = str(flip.guarantee)
    if flip.priced:
        remark = f"{'cheapest, ' * flip.complete}costs {flip.cost:.4g}"
    doubt = "" if flip.complete else "may be nearer"
    return Entry(flip.tell(flip.prediction), text, cut, len(flip.changes), remark, doubt)


def _room(letters: int, listed: Listed) -> int:
    return min(letters // len(listed.values), _MOST_LETTERS_A_ROW)


def _conditions(reason: Reason, listed: Listed) -> Iterator[str]:
    values = reason.own_values.get() if reason.own_values else {}
    for name, held in (reason.conditions or {}).items():
        text, value = condition(name, held, listed.usual[name], values[name]), values[name]
        yield text if text == condition(name, value) else f"{text}  (is {show(value)})"
