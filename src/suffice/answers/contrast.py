"""The answer to "why not?"."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from suffice.answers.answer import Changed, SetAnswer
from suffice.columns.column import Name
from suffice.columns.values import show


@dataclass(kw_only=True, repr=False, eq=False)
class Contrast(SetAnswer):
    """Features whose change flips the prediction. `prediction` is that of the changed row."""

    original_prediction: Any
    target: Any
    cost: float | None
    changed: Changed | None
    never_blanks: bool

    @property
    def row(self) -> Any:
        return self.changed.row if self.changed else None

    @property
    def changes(self) -> dict[Name, tuple[Any, Any]] | None:
        """For each changed column, its value before and after."""
        return self.changed.changes if self.changed else None

    def summary(self) -> dict[str, Any]:
        return {**super().summary(), "cost": self.cost, "changes": self.changes}

    def _details(self) -> dict[str, Any]:
        own = {"original_prediction": self.original_prediction, "changes": self.changed}
        return own | super()._details()

    def __str__(self) -> str:
        predicted = f"Predicted {show(self.original_prediction)}."
        if self.features is None or self.changed is None:
            change = (
                "change"
                if self.at_most is None
                else f"change of at most {self._count(self.at_most)}"
            )
            gives = "another prediction" if self.target is None else show(self.target)
            if self.exists is None:
                return (
                    f"{predicted} No {change} that gives {gives} was found in time; one may exist."
                )
            blanks = " Making a value missing was not considered." if self.never_blanks else ""
            return f"{predicted} Proved: no {change} gives {gives}. {self._scope()}{blanks}"
        if not self.features:
            return f"{predicted} That is already the target, so nothing needs to change."
        share = f"{len(self.features)} of {self._count(self.feature_count)}"
        lines = [f"{predicted} Changing {share} makes it {show(self.prediction)}:"]
        lines += self.changed.lines()
        lines += [f"The model itself confirms this. {self._strength('change')}"]
        return "\n".join(lines)
