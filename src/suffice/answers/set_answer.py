"""What reasons and contrasts share: a set of features, and what is proved about it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from suffice.answers.answer import Answer
from suffice.answers.wording import in_words
from suffice.columns.column import Name


@dataclass(kw_only=True, repr=False, eq=False)
class SetAnswer(Answer):
    exists: bool | None
    features: tuple[Name, ...] | None
    guarantee: str | None
    lower_bound: float
    undecided: tuple[Name, ...] = ()
    at_most: int | None = None
    prediction: Any = None
    everywhere: bool = False  # it is about every input, and not one row

    @property
    def status(self) -> str:
        return status_of_a_set(self.exists, self.complete)

    def summary(self) -> dict[str, Any]:
        return {
            "prediction": self.prediction,
            "features": self.features,
            "size": None if self.features is None else len(self.features),
            "exists": self.exists,
            "guarantee": self.guarantee,
            "lower_bound": self.lower_bound,
            "status": self.status,
            "complete": self.complete,
            "seconds": self.seconds,
        }

    def _details(self) -> dict[str, Any]:
        return {"undecided": self.undecided}

    def _claim(self) -> dict[str, Any]:
        fields = "prediction", "exists", "features", "guarantee", "lower_bound", "at_most"
        return {name: getattr(self, name) for name in fields}

    @property
    def _groups(self) -> tuple[Name, ...]:
        """The features, unless they are just the columns."""
        return () if self.noun == "column" else self.features or ()

    def _own_scope(self) -> str:
        return self._scope(everywhere=self.everywhere)

    def _strength(self, thing: str) -> str:
        if self.guarantee == "smallest":
            return f"No smaller {thing} exists."
        if self.guarantee == "valid" and not self.undecided:
            text = f"Some {self.noun} may not be needed."
        elif self.guarantee == "irreducible":
            text = f"No single {self.noun} can be left out."
        elif self.guarantee == "valid":
            text = f"The search ended before it knew whether it needs {in_words(self.undecided)}."
        else:
            text = f"No {self.noun} can be left out."
        if not self.complete and math.isfinite(self.lower_bound) and self.lower_bound > 1:
            text += f" A smaller {thing} may exist, but none under {self._count(self.lower_bound)}."
        elif not self.complete and self.guarantee != "valid":
            text += f" A smaller {thing} may exist."
        return text


def status_of_a_set(exists: bool | None, complete: bool) -> str:
    if not exists:
        return "unknown" if exists is None else "impossible"
    return "proved" if complete else "partial"
