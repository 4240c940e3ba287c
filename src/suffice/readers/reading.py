"""What a reader returns: our copy of a model, beside the means to ask the original."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from suffice.arrays import Floats
from suffice.columns.column import Column
from suffice.models.bits import BitModel
from suffice.models.inputs import Inputs
from suffice.models.linear import Weights
from suffice.models.link import Link
from suffice.models.mixture import Member
from suffice.models.network import Layers
from suffice.models.trees import Trees


class Original(Protocol):
    """The user's own model. It pickles, never warns, and is never changed by being asked.

    `rows` is what `Schema.for_model` makes.
    """

    def predict(self, rows: Any) -> NDArray[Any]:
        """One label (a member of `Reading.classes`) or regression value for each row."""

    def scores(self, rows: Any) -> Floats:
        """The library's raw scores, (rows, scores), on the scale of the copy's sums."""

    def chances(self, rows: Any) -> NDArray[Any]:
        """A classifier's probabilities, (rows, classes), in the library's own dtype."""


class Cutoff(NamedTuple):
    """Of two classes, `label` wins where its probability, or else its score, reaches `level`."""

    label: int
    level: float
    strictly: bool = False
    on_score: bool = False  # the raw score, negated for the first class


@dataclass(frozen=True)
class Reading:
    """`cutoff` decides, if there is one. Otherwise, with one score the second class wins above
    `boundary`, and with more the largest wins.

    Close to a tie the original decides, so a reader need not state the library's tie rule.
    """

    title: str  # such as "XGBClassifier", for messages
    columns: Sequence[Column]
    # The one score of several members is their weighted mean probability of the second class.
    scorer: Trees | Weights | Layers | BitModel | tuple[Member, ...]
    link: Link
    classes: NDArray[Any] | None  # None for a regressor
    importance: Floats  # by column: the library's own, which only orders the searches
    original: Original
    inputs: Inputs | None = None  # None where the scorer is given the columns as they are
    boundary: float = 0.0
    cutoff: Cutoff | None = None
    has_chances: bool = True  # a classifier's link gives its probabilities
    # The library adds the leaves as they are, in float64, divides by `link.divisor` and gives a
    # tie to the first class. Ties among pure leaves are then decided without asking the original.
    plain_vote: bool = False
    shape: tuple[int, ...] | None = None  # of one row, where a network takes more than one axis
    # Refuses rows along axes for which the model computes something else than it was read to.
    check_axes: Callable[[tuple[int, ...]], None] | None = None
