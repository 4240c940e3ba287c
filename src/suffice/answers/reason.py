"""The answer to "why?"."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from suffice.answers.answer import SetAnswer
from suffice.answers.lazy import Lazy
from suffice.answers.wording import condition, in_words
from suffice.columns.column import Name


@dataclass(kw_only=True, repr=False, eq=False)
class Reason(SetAnswer):
    """Features whose values force the prediction, whatever the others are."""

    own_values: Lazy[dict[Name, Any]] | None
    ranking: Lazy[tuple[Name, ...]] | None
    widened: dict[Name, Any] | None = None
    unwidened: tuple[Name, ...] = ()  # columns whose conditions might be wider still

    @property
    def conditions(self) -> dict[Name, Any] | None:
        """By column: the row's value or, in a widened reason, a `Range` or `OneOf`."""
        if self.widened is not None or self.own_values is None:
            return self.widened
        return self.own_values.get()

    @property
    def ranked(self) -> tuple[Name, ...] | None:
        """The features, first the one whose freeing lets the score fall furthest."""
        return self.ranking.get() if self.ranking else None

    def _details(self) -> dict[str, Any]:
        ranked = {"ranked": self.ranked} if self.ranking and self.ranking.known else {}
        return {"conditions": self.conditions, **ranked, **super()._details()}

    def __str__(self) -> str:
        predicted = f"Predicted {self.describe(self.prediction)}"
        if self.features is None or self.conditions is None or self.own_values is None:
            bound = f"of at most {self._count(self.at_most or 0)}"
            if self.exists is False:
                return f"{predicted}. Proved: no reason {bound} exists. {self._scope()}"
            return f"{predicted}. No reason {bound} was found in time; one may exist."
        count, others = len(self.features), self.feature_count - len(self.features)
        if count == 0:
            return f"{predicted} whatever the {self.noun}s are.\nProved. {self._scope()}"
        these = f"this 1 of {self._count(self.feature_count)} holds"
        if count > 1:
            these = f"these {count} of {self._count(self.feature_count)} hold"
        rest = "the other is" if others == 1 else f"the other {others} are"
        lines = [f"{predicted} whenever {these}{f', whatever {rest}' if others else ''}:"]
        values = self.own_values.get()
        lines += [
            f"  {condition(name, held, self.usual_domain[name], values[name])}"
            for name, held in self.conditions.items()
        ]
        proof = f"Proved. {self._strength('reason')}"
        if self.unwidened:
            proof += f" The search ended while {in_words(self.unwidened)} might still be widened."
        elif self.widened:
            proof += " No condition can be widened."
        lines += [proof, self._scope(self.conditions)]
        if self.ranking and self.ranking.known:
            lines.append(f"Most decisive first: {', '.join(map(str, self.ranking.get()))}.")
        return "\n".join(lines)
