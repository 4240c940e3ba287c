"""The answer to a yes-or-no question."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from suffice.answers import notebook, plots, tracked
from suffice.answers.answer import Answer
from suffice.answers.changed import Changed
from suffice.answers.shown import Shown
from suffice.answers.wording import change, condition, in_words, indented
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
    shown: tuple[Shown, ...] = ()  # the witness, where it stems from no row of the user's
    fixes: bool = True  # whether the claim holds its features to the row's values
    note: str = ""
    obstacle: str = "the search ended before it could tell"

    @property
    def status(self) -> str:
        return "unknown" if self.holds is None else "proved" if self.holds else "refuted"

    @property
    def witness(self) -> tuple[Any, ...] | None:
        """The rows that show the result, where rows can."""
        return (self.changed.row,) if self.changed else tuple(one.row for one in self.shown) or None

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
        local = {"changes": self.changed, "witness_prediction": self.witness_prediction}
        return {"claim": self.claim, **({"witness": self.shown} if self.shown else local)}

    def _claim(self) -> dict[str, Any]:
        return {"prediction": self.prediction, "features": self.features, "holds": self.holds}

    def _witnesses(self) -> list[dict[str, Any]]:
        return self._recorded(self.changed, self.witness_prediction, self.shown)

    def plot(self, shape: Any = None, *, ax: Any = None) -> Any:
        return plots.verdict(self, shape, ax)

    def _repr_html_(self) -> str:
        return notebook.view(self, tracked.of_changes(self, tracked.witness_changes(self)))

    def __str__(self) -> str:
        lines = [f"Claim: {self.claim}."]
        ruling = "Proved." if self.holds else "Refuted."
        if self.holds is None:
            lines.append(f"Undecided: {self.obstacle}.")
        elif self.changed is not None:
            told = self.tell(self.witness_prediction)
            lines.append(f"{ruling} The model itself predicts {told} after this change:")
            lines += indented(change(name, *both) for name, both in self.changed.changes.items())
        elif self.shown:
            first, *second = self.shown
            lines.append(
                f"{ruling} The model itself predicts {self.tell(first.prediction)} for this row:"
            )
            lines += indented(condition(*item) for item in first.values.items())
            if not (second or self.fixes):  # No row can show that nothing flips it.
                moving, scope = in_words(self.features) or "nothing", self._scope(everywhere=True)
                lines.append(f"Changing {moving} is proved not to change that. {scope}")
            for other in second:
                lines.append(f"and {self.tell(other.prediction)} after this change:")
                both = zip(first.values.items(), other.values.values(), strict=True)
                lines += indented(change(n, a, b) for (n, a), b in both if show(a) != show(b))
        else:
            lines.append(f"{ruling} {self._scope(self.features if self.fixes else ())}")
        return "\n".join([*lines, self.note] if self.note else lines)


@dataclass(kw_only=True, repr=False, eq=False)
class Audit(Verdict):
    """A verdict on claimed features, with what they lack."""

    add: tuple[Name, ...] | None  # enough to make them suffice; None while that is undecided
    add_is_minimal: bool
    share: float | None  # of the rows of `data` that keep the prediction, given the claimed values
    share_rows: int
    share_is_sampled: bool

    def summary(self) -> dict[str, Any]:
        row = self.changed.row if self.changed else None
        return super().summary() | {"add": self.add, "share": self.share, "witness": row}

    def _details(self) -> dict[str, Any]:
        about = {"share_rows": self.share_rows, "share_is_sampled": self.share_is_sampled}
        row = {"witness": self.changed, "add_is_minimal": self.add_is_minimal}
        return super()._details() | row | about

    def _claim(self) -> dict[str, Any]:
        fields = "add", "add_is_minimal", "share", "share_rows"
        return super()._claim() | {name: getattr(self, name) for name in fields}

    def __str__(self) -> str:
        lines = [super().__str__()]
        if self.add:
            spare = "" if self.add_is_minimal else "; fewer might do"
            lines.append(f"Adding {in_words(self.add)} makes the claim true{spare}.")
        if self.share is not None:
            rows = f"{self.share_rows:,} {'sampled' if self.share_is_sampled else 'real'} rows"
            # Rounded down, so that 100% always means every row.
            percent = int(1000 * self.share) / 10
            lines.append(f"With the other values taken from {rows}, it holds for {percent:g}%.")
        return "\n".join(lines)
