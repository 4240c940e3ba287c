"""One column of the user's table, as the model takes it."""

from __future__ import annotations

import math
import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Name = str | int
# What an estimator makes of a sparse matrix: it takes no NaN there, it reads an absent entry as
# zero, it reads one as missing, or its members disagree.
Sparse = Literal["finite", "zeros", "gaps", "mixed"]
# A library that reads pandas categories needs that dtype. XGBoost garbles other names than ASCII
# ones, and then tells them apart only among the very levels of its training.
Dtype = Literal["any", "category", "ascii category", "same category"]

# Just inside the float32 range: scikit-learn rejects more, and CatBoost reads its ends as missing.
LARGEST_FLOAT32 = 3.4e38


@dataclass(frozen=True)
class Column:
    name: Name  # its position, where the model has no names
    takes_missing: bool = True
    largest: float = sys.float_info.max  # the greatest magnitude that counts as an ordinary number
    # A category travels as its position in this list.
    categories: tuple[Hashable, ...] | None = None
    takes_unknown: bool = False  # the model has a rule for any other category
    rounds_integer_arrays: bool = False  # to float32, although it reads float64 as it is
    rounds_integer_frames: bool = False  # likewise, since a pipeline turns them into arrays
    limits: tuple[float, float] = (-math.inf, math.inf)  # where a logarithm, say, is defined
    ignored: bool = False  # a pipeline drops it unseen, so it may hold anything
    gap: Literal["NaN", "None", "either"] = "either"  # how a missing value has to be spelled
    dtype: Dtype = "any"
    refused_dtypes: frozenset[str] = frozenset()  # in these the model computes something else
    single: bool = False  # the model is given it as float32, and was read for that dtype alone
    sparse: Sparse = "finite"
    is_bit: bool = False  # It is 0 or 1, as then is every column of the model.

    @property
    def ends(self) -> tuple[float, float]:
        """The least and greatest number that it can hold."""
        if self.is_bit:
            return 0.0, 1.0
        if self.categories is not None:
            return 0.0, len(self.categories) - 1.0
        return max(-self.largest, self.limits[0]), min(self.largest, self.limits[1])


class BitColumns(Sequence[Column]):
    """Columns of 0 and 1, named by position. There may be millions, so each is made on demand."""

    def __init__(self, count: int) -> None:
        self.names = range(count)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return [self[name] for name in self.names[at]]
        return Column(self.names[at], False, is_bit=True)


def kinds_of(columns: Sequence[Column]) -> Sequence[Column]:
    """The columns; or the first, to stand for all, where they differ only in name."""
    return columns[:1] if isinstance(columns, BitColumns) else columns
