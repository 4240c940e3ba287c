"""The answer to "which features matter?"."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from suffice.answers import plots
from suffice.answers.answer import Answer
from suffice.answers.changed import Changed
from suffice.answers.shown import Shown
from suffice.answers.wording import abridged, label
from suffice.columns.column import Name

_MEANINGS = {  # at one row, and at every input
    "necessary": ("in every reason", "can change every prediction"),
    "relevant": ("in some minimal reason", "can change some prediction"),
    "redundant": ("in no minimal reason", "never changes a prediction"),
    "undecided": ("neither shown to matter nor proved not to",) * 2,
}


class Role(NamedTuple):
    status: str
    complete: bool  # A relevant feature that is not complete might be necessary too.
    changed: Changed | None = None  # at one row: a flip of this feature alone
    shown: tuple[Shown, ...] = ()  # at every input: two rows that differ in this feature alone
    flipped: Any = None  # the prediction for `changed`

    @property
    def witness(self) -> tuple[Any, ...] | None:
        return (self.changed.row,) if self.changed else tuple(one.row for one in self.shown) or None

    def to_dict(self) -> dict[str, Any]:
        shows = {"witness": self.shown or None, "changes": self.changed}
        return {"status": self.status, "complete": self.complete, **shows}


@dataclass(kw_only=True, repr=False, eq=False)
class Roles(Answer):
    """Every feature's part in one row's prediction, or in all predictions."""

    roles: dict[Name, Role]
    prediction: Any  # None at every input

    @property
    def status(self) -> str:
        return "proved" if self.complete else "partial"

    def having(self, status: str) -> tuple[Name, ...]:
        return tuple(name for name, role in self.roles.items() if role.status == status)

    def table(self) -> pd.DataFrame:
        rows = [(role.status, role.complete, role.witness) for role in self.roles.values()]
        index = pd.Index(list(self.roles), name="feature", tupleize_cols=False)
        table = pd.DataFrame(rows, index, ["status", "complete", "witness"])
        table.attrs["domain"] = self.domain.as_json
        return table

    def summary(self) -> dict[str, Any]:
        return {
            "prediction": self.prediction,
            **{status: self.having(status) for status in _MEANINGS},
            "status": self.status,
            "complete": self.complete,
            "seconds": self.seconds,
        }

    def _details(self) -> dict[str, Any]:
        return {"roles": {name: role.to_dict() for name, role in self.roles.items()}}

    def _claim(self) -> dict[str, Any]:
        roles = {status: self.having(status) for status in _MEANINGS}
        unsure = [name for name in roles["relevant"] if not self.roles[name].complete]
        return {"prediction": self.prediction, **roles, "maybe_necessary": unsure}

    def _witnesses(self) -> list[dict[str, Any]]:
        each = (self._recorded(own.changed, own.flipped, own.shown) for own in self.roles.values())
        return [witness for own in each for witness in own]

    def plot(self, shape: Any = None, *, ax: Any = None) -> Any:
        return plots.roles(self, ax)

    def __str__(self) -> str:
        everywhere = self.prediction is None
        lines = [
            f"Over every input, each {self.noun} by itself:"
            if everywhere
            else f"Predicted {self.describe(self.prediction)}."
        ]
        for status, meanings in _MEANINGS.items():
            if names := self.having(status):
                lines.append(f"  {status} ({meanings[everywhere]}): {_listed(names)}")
        if unsure := [name for name in self.having("relevant") if not self.roles[name].complete]:
            lines.append(f"  might be necessary too: {_listed(unsure)}")
        proof = "Proved." if self.complete else "The rest is proved."
        return "\n".join([*lines, f"{proof} {self._scope(everywhere=everywhere)}"])


def _listed(names: Sequence[Name]) -> str:
    return ", ".join(abridged(map(label, names)))
