"""The answer to "why?"."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from suffice.answers import notebook, plots, tracked
from suffice.answers.lazy import Lazy
from suffice.answers.set_answer import SetAnswer
from suffice.answers.wording import DRAWN, abridged, condition, in_words, indented, label, percent
from suffice.columns.column import Name
from suffice.records import encoding


@dataclass(kw_only=True, repr=False, eq=False)
class Reason(SetAnswer):
    """Features whose values force the prediction, whatever the others are."""

    own_values: Lazy[dict[Name, Any]] | None
    ranking: Lazy[tuple[Name, ...]] | None
    widened: dict[Name, Any] | None = None
    unwidened: tuple[Name, ...] = ()  # columns whose conditions might be wider still
    asked_share: Fraction | None = None
    share: Fraction | float | None = None  # a certain lower bound, or else a sample's own share
    confidence: float | None = None  # that a sampled share shows the asked one to be reached
    measure: str | None = None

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

    def summary(self) -> dict[str, Any]:
        if self.asked_share is None:
            return super().summary()
        share = None if self.share is None else float(self.share)
        about = {"share": share, "confidence": self.confidence, "measure": self.measure}
        return super().summary() | about

    def _details(self) -> dict[str, Any]:
        ranked = {"ranked": self.ranked} if self.ranking and self.ranking.known else {}
        return {"conditions": self.conditions, **ranked, **super()._details()}

    def _claim(self) -> dict[str, Any]:
        share = None
        if self.asked_share is not None:
            certain = isinstance(self.share, Fraction)
            share = {
                "asked": str(self.asked_share),
                "reached": encoding.share(Fraction(self.share or 0)) if certain else None,
                "confidence": self.confidence,
                "measure": self.measure,
            }
        own = {"conditions": self.widened, "unwidened": self.unwidened, "share": share}
        return super()._claim() | own

    def plot(self, shape: Any = None, *, ax: Any = None) -> Any:
        return plots.reason(self, shape, ax)

    def _repr_html_(self) -> str:
        return notebook.view(self, tracked.of_reason(self))

    def __str__(self) -> str:
        predicted = "" if self.everywhere else f"Predicted {self.describe(self.prediction)}"
        if self.features is None:
            what = (
                f"{'global ' * self.everywhere}reason of at most {self._count(self.at_most or 0)}"
            )
            what += f" for a share of {percent(self.asked_share)}" if self.asked_share else ""
            start = predicted and f"{predicted}. "
            if self.exists is False:
                return f"{start}Proved: no {what} exists. {self._own_scope()}"
            return f"{start}No {what} was found in time; one may exist."
        if self.conditions is None or self.own_values is None:
            share = f"{len(self.features)} of {self._count(self.feature_count)}"
            names = "".join(f"\n{line}" for line in indented(map(label, self.features)))
            proof = f"Proved. {self._strength('set')} {self._own_scope()}"
            return (
                f"Every prediction depends on {share} alone{':' if names else '.'}{names}\n{proof}"
            )
        values = self.own_values.get()
        lines = [predicted + self._whenever(len(self.features))]
        conditions = (
            condition(name, held, self.usual_domain[name], values[name])
            for name, held in self.conditions.items()
        )
        lines += indented(conditions, self._groups)
        lines += [
            self._proof(),
            DRAWN[self.measure] if self.measure else self._scope(self.conditions),
        ]
        if self.ranking and self.ranking.known:
            lines.append(
                f"Most decisive first: {', '.join(abridged(map(str, self.ranking.get())))}."
            )
        return "\n".join(lines)

    def _whenever(self, count: int) -> str:
        others, total = self.feature_count - count, self._count(self.feature_count)
        these = f"this 1 of {total} holds" if count == 1 else f"these {count} of {total} hold"
        if self.share is not None:
            often = f"{'about' if self.confidence else 'at least'} {percent(self.share)}"
            when = f" when {these}:" if count else ", with nothing fixed."
            return f" on {often} of completions{when}"
        if count == 0:
            return f" whatever the {self.noun}s are."
        rest = "the other is" if others == 1 else f"the other {others} are"
        return f" whenever {these}{f', whatever {rest}' if others else ''}:"

    def _proof(self) -> str:
        if self.confidence and self.asked_share:
            return (
                f"Sampled, not proved: at {100 * self.confidence:g}% confidence, the share is "
                f"at least {percent(self.asked_share)}."
            )
        proof = f"Proved. {self._strength('reason')}" if self.features else "Proved."
        if self.unwidened:
            return (
                f"{proof} The search ended while {in_words(self.unwidened)} might still be widened."
            )
        return f"{proof} No condition can be widened." if self.widened else proof
