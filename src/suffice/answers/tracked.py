"""An answer's conditions or changes as tracks, which both its plot and its notebook view draw."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from suffice.answers.wording import change, condition
from suffice.columns.column import Name
from suffice.columns.features import as_values
from suffice.columns.values import Values, show
from suffice.pictures.tracks import Track, track

if TYPE_CHECKING:
    from suffice.answers.answer import Answer
    from suffice.answers.reason import Reason
    from suffice.answers.verdict import Verdict

_MOST_TRACKS = 30

Changes = Mapping[Name, tuple[Any, Any]]


class Tracked(NamedTuple):
    tracks: list[Track]
    total: int

    @property
    def rest(self) -> str:
        hidden = self.total - len(self.tracks)
        return f"{hidden:,} more of these {self.total:,} columns are not drawn." if hidden else ""


def of_reason(reason: Reason) -> Tracked:
    conditions = reason.conditions or {}
    values = reason.own_values.get() if reason.own_values else {}
    tracks = [
        track(
            condition(name, held, reason.usual_domain[name], values[name]),
            reason.domain[name],
            as_values(held, "A condition"),
            [values[name]],
        )
        for name, held in islice(conditions.items(), _MOST_TRACKS)
    ]
    return Tracked(tracks, len(conditions))


def of_changes(
    answer: Answer, changes: Changes | None, ranges: Mapping[Name, Values] | None = None
) -> Tracked:
    tracks = []
    for name, (old, new) in islice((changes or {}).items(), _MOST_TRACKS):
        domain, proved = answer.usual_domain[name], (ranges or {}).get(name)
        own = track(change(name, old, new, "→"), domain, proved, [old, new])
        if proved and (works := condition(name, proved, domain, new)) != condition(name, new):
            own = own._replace(remark=f"works for {works}")
        tracks.append(own)
    return Tracked(tracks, len(changes or ()))


def witness_changes(verdict: Verdict) -> Changes | None:
    if len(verdict.shown) != 2:
        return verdict.changed.changes if verdict.changed else None
    first, second = (one.values for one in verdict.shown)
    return {n: (old, second[n]) for n, old in first.items() if show(old) != show(second[n])}
