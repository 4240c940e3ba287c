"""One column of the user's table, as the model takes it."""

from __future__ import annotations

import sys
from collections.abc import Hashable
from dataclasses import dataclass

Name = str | int

# Just inside the float32 range: scikit-learn rejects more, and CatBoost reads its ends as missing.
LARGEST_FLOAT32 = 3.4e38


@dataclass(frozen=True)
class Column:
    name: Name  # its position, where the model has no names
    takes_missing: bool = True
    largest: float = sys.float_info.max  # the greatest magnitude that counts as an ordinary number
    # A category travels as its position in this list.
    categories: tuple[Hashable, ...] | None = None
    rounds_integer_arrays: bool = False  # to float32, although it reads float64 as it is
