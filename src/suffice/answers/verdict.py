"""The answer to a yes-or-no question."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from suffice.answers.answer import Answer, Changed
from suffice.columns.column import Name
from suffice.columns.values import show
from suffice.errors import Undecided


@dataclass(kw_only=True, repr=False, eq=False)
class Verdict(Answer):
    """`holds` is True or False only where that was proved."""

    holds: bool | None
    claim: str
    prediction: Any
    features: tuple[Name, ...]
    changed: Changed | None = None
    witness_prediction: Any = None

    @property
    def status(self) -> str:
        return "unknown" if self.holds is None else "proved" if self.holds else "refuted"

    @property
    def witness(self) -> tuple[Any, ...] | None:
        """The rows that show the result, where rows can."""
        return (self.changed.row,) if self.changed else None

    def __bool__(self) -> bool:
        if self.holds is None:
            raise Undecided(
                "This claim was neither proved nor refuted. Read .holds, or allow more time."
            )
        return self.holds

    def summary(self) -> dict[str, Any]:
        return {
            "prediction": self.prediction,
            "features": self.features,
            "holds": self.holds,
            "status": self.status,
            "complete": self.complete,
            "seconds": self.seconds,
        }

    def _details(self) -> dict[str, Any]:
        shown = {"changes": self.changed, "witness_prediction": self.witness_prediction}
        return {"claim": self.claim, **shown}

    def __str__(self) -> str:
        if self.holds is None:
            return f"Undecided: the search ended before it could tell whether {self.claim}."
        if self.changed is None:
            return f"Proved: {self.claim}.\n{self._scope(self.features)}"
        return "\n".join(
            [
                f"Refuted: it is not true that {self.claim}.",
                f"The model itself predicts {show(self.witness_prediction)} after this change:",
                *self.changed.lines(),
            ]
        )
