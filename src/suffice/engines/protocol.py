"""What the queries ask of an engine."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.columns.box import Box
from suffice.columns.prices import Prices
from suffice.search.oracle import Oracle
from suffice.search.smallest import Source

# For each column that must change, a closed range of which any value will do; NaN for missing.
Change = dict[int, tuple[float, float]]


class Nearest(NamedTuple):
    change: Change
    lower_bound: float  # on the cost of any change
    proved: bool  # the near ends of `change` cost `lower_bound`, but for rounding


class Widened(NamedTuple):
    box: Box  # no point of it meets the goal; only the widened columns are read
    undecided: list[int]  # the columns that might be wider still


class Probe(Oracle, Protocol):
    """An oracle over features: with these held at the row, does no point meet the goal?

    A free column takes any value of the box, or stays at the row's even if the box lacks it.
    An engine inherits the shortcuts that it has none of.
    """

    shares_witnesses: bool = False  # whether it has the two methods after `witness`

    def witness(self, held: Bools) -> Change:
        """A point that leaves `held` at the row. A check or sweep must have ended on that set."""

    def witness_cells(self, held: Bools) -> Any:
        """That point without the row's values, for the probe of a row of the same likeness."""
        return None

    def adopt_witness(self, held: Bools, cells: Any) -> None:
        """Go on as if a check had ended on `held`, at those cells."""
        return None

    def nearest(
        self, known: Bools, held: Bools, prices: Prices, budget: Budget, patience: int
    ) -> Nearest:
        """The cheapest point found that leaves `held` at the row; at worst `witness(known)`."""

    def smallest_reason(self) -> Bools | None:
        """The fewest features to hold, where a closed form proves it."""
        return None

    def cheapest_flip(self, held: Bools, cost: Floats | None, budget: Budget) -> Bools | None:
        """The fewest or cheapest features to free, none of them `held`, and none to spare.

        None leaves it to the search, as when there is no such set.
        """
        return None

    def good_order(self, order: Ints, budget: Budget) -> Ints:
        """In which to free the features for a short reason, where the row suggests a better one."""
        return order

    def reason_offers(self) -> Source | None:
        """Candidates for the cheapest set to hold, in place of hitting sets."""
        return None

    def flip_offers(self) -> Source | None:
        """Candidates for the cheapest set to free, in place of hitting sets."""
        return None

    def widen(self, held: Bools, columns: Ints, budget: Budget) -> Widened | None:
        """With `held` sufficient, give each of its `columns` in turn all the values that it can.

        Numbers stay one interval around the row's. None leaves it to checks on whole boxes.
        """
        return None
