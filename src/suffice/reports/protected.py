"""Whether a protected feature alone can change a prediction, and a pair of rows that shows it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from suffice.answers.shown import Shown
from suffice.answers.verdict import Verdict
from suffice.answers.wording import condition, in_words
from suffice.columns.column import Name
from suffice.reports.asking import Asking
from suffice.reports.listed import Listed, one_line
from suffice.reports.redrawing import redrawn


class Pair(NamedTuple):
    at: int | None  # the listed row that is the first of the two; None where both are made up
    values: list[str]
    changes: list[str]
    before: str
    after: str


@dataclass
class Protected:
    name: Name
    rows: list[bool | None]  # for each, whether this feature alone can change its prediction
    anywhere: bool | None  # in the domain
    pair: Pair | None = None
    obstacle: str = ""

    @property
    def matters(self) -> bool:
        return bool(self.anywhere) or any(self.rows)


def examine(asking: Asking, listed: Listed, name: Name, share: float) -> Protected:
    """A listed row makes the best witness: it is real, and the reader may see it."""
    found, witness = Protected(name, [], None), None
    for at, verdict in enumerate(asking.each_row("is_biased", share / 2, protected=[name])):
        found.rows.append(verdict.holds)
        if verdict.holds and (witness is None or listed.inside[at] > listed.inside[witness[0]]):
            witness = at, verdict
    if witness is not None:
        found.pair = _pair(listed, *witness)
    if listed.domain.origin == "radius":
        return found
    if witness is not None and listed.inside[witness[0]]:
        found.anywhere = True
        return found
    verdict = asking.explainer.is_biased([name], **asking.limits(share / 2))
    found.anywhere, found.obstacle = verdict.holds, verdict.obstacle
    if verdict.holds and witness is None:
        found.pair = _made_up(asking, listed, verdict, share)
    return found


def _made_up(asking: Asking, listed: Listed, verdict: Verdict, share: float) -> Pair | None:
    """None if time runs out before the user's own model confirms the redrawn pair."""
    explainer, schema = asking.explainer, listed.domain.schema
    pair = redrawn(explainer, np.array([one.numbers for one in verdict.shown]), verdict.tolerance)
    again = explainer.is_biased(
        verdict.features, Shown(schema, pair[0]).row, **asking.limits(share)
    )
    return _pair(listed, None, again) if again.holds else None


def _pair(listed: Listed, at: int | None, verdict: Verdict) -> Pair:
    assert verdict.changed is not None
    assert verdict.numbers is not None
    values = _values(listed, Shown(listed.domain.schema, verdict.numbers))
    changes = listed.changes(verdict.changed.changes, verdict.changed.numbers)
    told = map(verdict.tell, (verdict.prediction, verdict.witness_prediction))
    return Pair(at, [*map(one_line, values)], [*map(one_line, changes)], *told)


def _values(listed: Listed, row: Shown) -> Iterator[str]:
    groups = listed.withheld(row.numbers)
    hidden = {name for group in groups for name in group}
    yield from (condition(name, own) for name, own in row.values.items() if name not in hidden)
    yield from (f"{in_words(own)}: a combination seen in the data (withheld)" for own in groups)
