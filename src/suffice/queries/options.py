"""Options that several queries share, checked once for any number of rows."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np

from suffice.columns import names
from suffice.columns.features import Features
from suffice.errors import BadInput
from suffice.search.find import GUARANTEES, Result, Wanted


class _Unasked(str):
    """The size that nobody asked for, which a search that is not monotone need not reach."""


MINIMAL: str = _Unasked("minimal")


def wanted(features: Features, size: str, at_most: int | None, order: Any) -> Wanted:
    if size not in GUARANTEES:
        raise names.unknown(size, GUARANTEES, "size")
    if at_most is not None and not (isinstance(at_most, Integral) and at_most >= 0):
        raise BadInput(f"at_most is {at_most!r}. Give a whole number of features, 0 or more.")
    at_most = None if at_most is None else int(at_most)  # A NumPy one would compile anew.
    sequence = features.order
    if order is not None:
        first = features.numbers(features.check(order, "order"))
        sequence = np.concatenate([first, sequence[~np.isin(sequence, first)]])
    return Wanted(str(size), at_most, sequence, strict=order is not None)


def set_fields(
    features: Features, asked: Wanted, result: Result, priced: bool = False
) -> dict[str, Any]:
    """The fields that reasons and contrasts share."""
    bound = result.lower_bound
    return {
        "exists": result.exists,
        "features": None if result.members is None else features.named(result.members),
        "undecided": tuple([features.members[i] for i in sorted(result.undecided.tolist())]),
        "guarantee": result.guarantee,
        "lower_bound": int(bound) if not priced and bound < np.inf else bound,
        "complete": result.complete,
        "at_most": asked.at_most,
    }
