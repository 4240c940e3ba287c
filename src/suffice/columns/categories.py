"""Categories: from the user's values to their positions, and back."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from suffice.arrays import Floats
from suffice.columns import names
from suffice.columns.column import Column
from suffice.errors import BadInput


def spelled(text: Any, known: Sequence[Hashable]) -> Any:
    """What a cell of a text file stands for. Text stays itself unless the categories are not."""
    if not isinstance(text, str) or text in known:
        return text
    composed = normalize("NFC", text)  # An accent may be saved apart from its letter.
    for category in known:  # A reader of files trims its cells.
        if isinstance(category, str) and normalize("NFC", category.strip()) == composed:
            return category
    if all(isinstance(category, str) for category in known):
        return text
    words = {"true": True, "false": False} | dict.fromkeys(("na", "n/a", "null", "none"), np.nan)
    try:
        number = words[text.lower()] if text.lower() in words else float(text.replace(",", "."))
    except ValueError:
        return text
    return int(number) if isinstance(number, float) and number.is_integer() else number


def unknown(column: Column, value: Any, where: str) -> BadInput:
    value = value.item() if isinstance(value, np.generic) else value
    way_out = (
        "If it is spelled right, give the Explainer data that holds it, such as the training "
        "table with these rows added. It is then scored by the model's rule for unknown categories."
        if column.takes_unknown
        else "Correct it or leave it out, since the model has no rule for unknown categories."
    )
    return BadInput(
        f"{where} {value!r}, which is not among the categories that the model knows for "
        f"{column.name!r}: {names.listed(column.categories or ())}. {way_out}"
    )


def values_of(column: Column, positions: Floats) -> Any:
    """The categories at these positions, in a dtype that the model takes."""
    known = column.categories or ()
    codes = np.where(np.isnan(positions), -1, positions).astype(np.intp)
    if column.dtype != "any":
        return pd.Categorical.from_codes(codes, pd.Index(known))
    has_gaps, kinds = bool((codes < 0).any()), set(map(type, known))
    if kinds <= {int, float} and not (has_gaps and column.gap == "None"):
        return np.array([*known, *[np.nan] * has_gaps])[codes]
    if kinds == {bool} and not has_gaps:
        return np.array(known)[codes]
    return np.array([*known, None if column.gap == "None" else np.nan], object)[codes]
