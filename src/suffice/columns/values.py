"""Sets of values for one column, as users write them."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import numpy as np

from suffice.errors import BadInput


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float | np.floating) and math.isnan(value))


def is_amount(value: Any) -> bool:
    """Whether it is a finite number, 0 or more."""
    return isinstance(value, Real) and 0 <= float(value) < math.inf


def plain(value: Any) -> Any:
    """The value as JSON can hold it; a missing or infinite one is None."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        return int(value) if value.is_integer() and abs(value) < 1e15 else value
    return value if value is None or isinstance(value, str | int) else str(value)


def show(value: Any) -> str:
    """The value in full, since a rounded one could lie across a split."""
    if type(value) is float and value % 1 > 0:  # the commonest, and so the first
        return repr(value)
    if is_missing(value):
        return "missing"
    return f'"{value}"' if isinstance(value, str) else str(plain(value))


@dataclass(frozen=True)
class Range:
    """The numbers from `low` to `high`, both included. None leaves that end open."""

    low: float = -math.inf
    high: float = math.inf
    _: KW_ONLY
    whole: bool = False
    missing: bool = False

    def __post_init__(self) -> None:
        for end, open_end in (("low", -math.inf), ("high", math.inf)):
            value: Any = getattr(self, end)
            if value is not None and (not isinstance(value, Real) or value != value):
                raise BadInput(f"Range got {value!r} as its {end} end. Give a number, or None.")
            object.__setattr__(self, end, open_end if value is None else float(value))
        low, high = (
            (np.ceil(self.low), np.floor(self.high)) if self.whole else (self.low, self.high)
        )
        if low > high or low == math.inf or high == -math.inf:
            kind = "whole number" if self.whole else "number"
            raise BadInput(
                f"No {kind} lies from {self.low} to {self.high}. Give the low end first."
            )

    def __contains__(self, value: Any) -> bool:
        if is_missing(value):
            return self.missing
        return bool(self.low <= value <= self.high and (not self.whole or value % 1 == 0))

    def __str__(self) -> str:
        if self.low == self.high:
            text = show(self.low)
        else:
            text = "any whole number" if self.whole else "any number"
            text += f" from {show(self.low)}" if self.low > -math.inf else ""
            text += f" up to {show(self.high)}" if self.high < math.inf else ""
        return text + (", or missing" if self.missing else "")

    def to_dict(self) -> dict[str, Any]:
        ends = {"low": plain(self.low), "high": plain(self.high)}
        return ends | {"whole": self.whole, "missing": self.missing}


@dataclass(frozen=True, init=False)
class OneOf:
    """The listed values and no others."""

    values: tuple[Any, ...]
    missing: bool

    def __init__(self, *values: Any, missing: bool = False) -> None:
        if any(isinstance(value, list | tuple | set | np.ndarray) for value in values):
            raise BadInput("OneOf takes its values one by one: write OneOf(*values).")
        if not values and not missing:
            raise BadInput("OneOf needs at least one value, or missing=True.")
        present = dict.fromkeys(value for value in values if not is_missing(value))
        object.__setattr__(self, "values", tuple(present))
        object.__setattr__(self, "missing", missing or any(map(is_missing, values)))

    def __contains__(self, value: Any) -> bool:
        return self.missing if is_missing(value) else value in self.values

    def __str__(self) -> str:
        shown = [*map(show, self.values), *["missing"] * self.missing]
        return shown[0] if len(shown) == 1 else "one of " + ", ".join(shown)

    def to_dict(self) -> dict[str, Any]:
        return {"values": [plain(value) for value in self.values], "missing": self.missing}


Values = Range | OneOf
