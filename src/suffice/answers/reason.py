"""The answer to "why?"."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from suffice.answers.answer import SetAnswer
from suffice.columns.column import Name
from suffice.columns.values import is_missing, show


@dataclass(kw_only=True, repr=False, eq=False)
class Reason(SetAnswer):
    """Features whose values force the prediction, whatever the others are."""

    conditions: dict[Name, Any] | None  # by column

    def _details(self) -> dict[str, Any]:
        return {"conditions": self.conditions, **super()._details()}

    def __str__(self) -> str:
        predicted = f"Predicted {show(self.prediction)}"
        if self.features is None or self.conditions is None:
            bound = f"of at most {self._count(self.at_most or 0)}"
            if self.exists is False:
                return f"{predicted}. Proved: no reason {bound} exists. {self._scope()}"
            return (
                f"{predicted}. No reason {bound} was found before the search ended; one may exist."
            )
        count, others = len(self.features), self.feature_count - len(self.features)
        if count == 0:
            return f"{predicted} whatever the {self.noun}s are.\nProved. {self._scope()}"
        these = f"this 1 of {self._count(self.feature_count)} holds"
        if count > 1:
            these = f"these {count} of {self._count(self.feature_count)} hold"
        rest = "the other is" if others == 1 else f"the other {others} are"
        lines = [f"{predicted} whenever {these}{f', whatever {rest}' if others else ''}:"]
        lines += [f"  {condition(name, value)}" for name, value in self.conditions.items()]
        lines += [f"Proved. {self._strength('reason')}", self._scope(self.conditions)]
        return "\n".join(lines)


def condition(name: Name, value: Any) -> str:
    label = f"column {name}" if isinstance(name, int) else name
    return f"{label} is missing" if is_missing(value) else f"{label} = {show(value)}"
