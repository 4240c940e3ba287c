"""What a reader returns: our copy of a model, beside the means to ask the original."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from suffice.arrays import Floats
from suffice.columns.column import Column
from suffice.models.link import Link
from suffice.models.trees import Trees


class Original(Protocol):
    """The user's own model. It pickles, never warns, and is never changed by being asked.

    `rows` is a DataFrame of float64 columns in the model's order where the model has column names,
    and otherwise a float64 array.
    """

    def predict(self, rows: Any) -> NDArray[Any]:
        """One label (a member of `Reading.classes`) or regression value for each row."""

    def scores(self, rows: Any) -> Floats:
        """The library's raw scores, (rows, scores), on the scale of the copy's sums."""


@dataclass(frozen=True)
class Reading:
    """With one score, the second class wins above `boundary`. With more, the largest wins.

    Close to a tie the original decides, so a reader need not state the library's tie rule.
    """

    title: str  # such as "XGBClassifier", for messages
    columns: tuple[Column, ...]
    trees: Trees
    link: Link
    classes: NDArray[Any] | None  # None for a regressor
    importance: Floats  # by column: the library's own, which only orders the searches
    original: Original
    boundary: float = 0.0
    # The library adds the leaves as they are, in float64, divides by `link.divisor` and gives a
    # tie to the first class. Ties among pure leaves are then decided without asking the original.
    plain_vote: bool = False
