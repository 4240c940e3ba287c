"""The answer to "how often?"."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from suffice.answers import notebook, plots
from suffice.answers.answer import Answer
from suffice.answers.wording import DRAWN, in_words, percent
from suffice.columns.column import Name
from suffice.pictures import cards
from suffice.records import encoding

_LONGEST_FRACTION = 10**12  # in words
_LONGEST_EXACT = 10**4000  # in JSON, since Python refuses to write much longer integers


@dataclass(kw_only=True, repr=False, eq=False)
class Share(Answer):
    """Of the completions that keep the prediction. The bounds are certain; the estimate is not."""

    lower: Fraction
    upper: Fraction
    estimate: float
    measure: str
    features: tuple[Name, ...]
    prediction: Any  # None for the global share

    @property
    def status(self) -> str:
        return "proved" if self.complete else "partial"

    def summary(self) -> dict[str, Any]:
        lower, upper = float(self.lower), float(self.upper)
        if not self.complete:  # A float must not make a bound any tighter.
            lower = math.nextafter(lower, 0) if lower > self.lower else lower
            upper = math.nextafter(upper, 1) if upper < self.upper else upper
        return {
            "prediction": self.prediction,
            "features": self.features,
            "lower": lower,
            "upper": upper,
            "estimate": self.estimate,
            "measure": self.measure,
            "status": self.status,
            "complete": self.complete,
            "seconds": self.seconds,
        }

    def _details(self) -> dict[str, Any]:
        printable = self.complete and self.lower.denominator < _LONGEST_EXACT
        return {"exact": str(self.lower) if printable else None}

    def _claim(self) -> dict[str, Any]:
        bounds = {"lower": encoding.share(self.lower), "upper": encoding.share(self.upper, up=True)}
        about = {"prediction": self.prediction, "features": self.features, "measure": self.measure}
        return about | bounds

    def plot(self, shape: Any = None, *, ax: Any = None) -> Any:
        return plots.share(self, ax)

    def _repr_html_(self) -> str:
        return notebook.view(self, last=cards.share(float(self.lower), float(self.upper)))

    def __str__(self) -> str:
        if self.complete:
            exact = f" ({self.lower})" if 1 < self.lower.denominator < _LONGEST_FRACTION else ""
            rounded = not exact and percent(self.lower) != percent(self.lower, up=True)
            share = f"{'just over ' * rounded}{percent(self.lower)}{exact}"
            proof = "The count is exact."
        else:
            share = f"between {percent(self.lower)} and {percent(self.upper, up=True)}"
            proof = f"Those bounds are certain. The estimate is {100 * self.estimate:.4g}%."
        fixed = f"with {in_words(self.features)} fixed" if self.features else "with nothing fixed"
        what = (
            "an input's prediction" if self.prediction is None else self.describe(self.prediction)
        )
        return (
            f"The share of completions that keep {what}, {fixed}, is {share}.\n"
            f"{proof} {DRAWN[self.measure]}"
        )
