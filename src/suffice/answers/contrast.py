"""The answer to "why not?"."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from suffice.answers import notebook, plots, tracked
from suffice.answers.changed import Changed
from suffice.answers.lazy import Lazy
from suffice.answers.set_answer import SetAnswer
from suffice.answers.wording import change, condition, in_words, indented
from suffice.columns.column import Name
from suffice.columns.values import Values, show


@dataclass(kw_only=True, repr=False, eq=False)
class Contrast(SetAnswer):
    """Features whose change flips the prediction. `prediction` is that of the changed row."""

    original_prediction: Any
    target: Any
    margin: float
    never_blanks: bool
    constrained: bool
    priced: bool
    cost: float | None = None
    changed: Changed | None = None
    ranges: Lazy[dict[Name, Values]] | None = None

    @property
    def row(self) -> Any:
        return self.changed.row if self.changed else None

    @property
    def changes(self) -> dict[Name, tuple[Any, Any]] | None:
        """For each changed column, its value before and after."""
        return self.changed.changes if self.changed else None

    @property
    def conditions(self) -> dict[Name, Values] | None:
        """For each changed column, the values that are proved to flip, in any combination."""
        return self.ranges.get() if self.ranges else None

    def summary(self) -> dict[str, Any]:
        return {**super().summary(), "cost": self.cost, "changes": self.changes}

    def _details(self) -> dict[str, Any]:
        own = {"original_prediction": self.original_prediction, "changes": self.changed}
        return own | {"conditions": self.conditions} | super()._details()

    def _claim(self) -> dict[str, Any]:
        # An observed group is held to one combination, which its witness gives by number.
        hidden = {name for group in self.domain.observed for name in group}
        ranges = self.conditions and {n: v for n, v in self.conditions.items() if n not in hidden}
        own = {"prediction": self.original_prediction, "cost": self.cost, "conditions": ranges}
        return super()._claim() | own

    def _witnesses(self) -> list[dict[str, Any]]:
        return self._recorded(self.changed, self.prediction)

    def _everywhere(self) -> str:
        if self.features is not None:
            found = f"Changing only {in_words(self.features)} can flip every input's prediction."
            return f"{found}\nProved. {self._quality('set')} {self._own_scope()}"
        what = "set" if self.at_most is None else f"set of at most {self._count(self.at_most)}"
        if self.exists is None:
            return f"No {what} that can flip every input was found in time; one may exist."
        return f"Proved: no {what} can flip every input. {self._own_scope()}"

    def plot(self, shape: Any = None, *, ax: Any = None) -> Any:
        return plots.contrast(self, shape, ax)

    def _repr_html_(self) -> str:
        return notebook.view(self, tracked.of_changes(self, self.changes, self.conditions))

    def __str__(self) -> str:
        if self.everywhere:
            return self._everywhere()
        predicted = f"Predicted {self.describe(self.original_prediction)}."
        if self.features is None or self.changes is None or self.conditions is None:
            return f"{predicted} {self._nothing()}"
        if not self.features:
            return f"{predicted} That is already the target, so nothing needs to change."
        share = f"{len(self.features)} of {self._count(self.feature_count)}"
        made = self.tell(self.prediction)
        changes = []
        for name, (old, new) in self.changes.items():
            proved = condition(name, self.conditions[name], self.usual_domain[name], new)
            also = "" if proved == condition(name, new) else f"  (works for {proved})"
            changes.append(change(name, old, new) + also)
        lines = [f"{predicted} Changing {share} makes it {made}{self._by()}:"]
        lines += indented(changes, self._groups)
        return "\n".join([*lines, f"The model itself confirms this. {self._quality('change')}"])

    def _quality(self, thing: str) -> str:
        if not self.priced:
            return self._strength(thing)
        if self.guarantee == "smallest":
            return f"It costs {self.cost:.4g}. No cheaper {thing} exists."
        least = f"none costs under {self.lower_bound:.4g}"
        return f"It costs {self.cost:.4g}. A cheaper one may exist; {least}."

    def _by(self) -> str:
        return f" by a margin of {show(self.margin)}" if self.margin else ""

    def _nothing(self) -> str:
        what = "allowed change" if self.constrained else "change"
        what += "" if self.at_most is None else f" of at most {self._count(self.at_most)}"
        gives = "another prediction" if self.target is None else self.describe(self.target)
        if self.exists is None:
            return f"No {what} that gives {gives}{self._by()} was found in time; one may exist."
        scope = "" if self.constrained else f" {self._scope()}"
        blanks = " Making a value missing was not considered." if self.never_blanks else ""
        return f"Proved: no {what} gives {gives}{self._by()}.{scope}{blanks}"
