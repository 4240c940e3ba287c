"""What a step does to one column, in the very arithmetic of its library."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats
from suffice.columns.column import Dtype

Array = NDArray[Any]
NARROW_FLOATS = frozenset({"float16", "float32"})
# A NumPy function computes these in a narrow float too.
NARROW = NARROW_FLOATS | {"bool", "int8", "uint8", "int16", "uint16"}


class Operation:
    """Between its `cuts` it is monotone. The base class changes and rejects nothing."""

    takes_text: ClassVar[bool] = False  # otherwise it is given float64
    keeps_values: ClassVar[bool] = False  # a category that goes in can come out
    discrete: ClassVar[bool] = False  # it is constant between its cuts
    curved: ClassVar[bool] = False
    stacks: ClassVar[bool] = False  # with an array in each field, it acts on many columns at once
    refused_dtypes: frozenset[str] = frozenset()  # given these, it computes something else

    def __call__(self, values: Array) -> Array:
        return values

    def accepts(self, values: Array) -> Bools:
        return np.ones(len(values), bool)

    def cuts(self) -> Floats:
        """Each is the greatest float of the stretch below it."""
        return np.empty(0)

    def levels(self) -> tuple[Hashable, ...] | None:
        """The categories that it knows, if it reads categories."""
        return None

    def settings(self) -> list[Any]:
        return [getattr(self, field.name) for field in fields(self)]  # type: ignore[arg-type]


def _around(number: float) -> Floats:
    return np.array([np.nextafter(number, -np.inf), number])


@dataclass(frozen=True, eq=False)
class Check(Operation):
    """The numbers that a step or an estimator takes."""

    missing: bool
    largest: float = sys.float_info.max
    rounds_integers: bool = False
    refused_dtypes: frozenset[str] = frozenset()

    def accepts(self, values: Array) -> Bools:
        return np.asarray((np.abs(values) <= self.largest) | (np.isnan(values) & self.missing))


@dataclass(frozen=True, eq=False)
class Present(Operation):
    """Rejects one spelling of a missing value."""

    marker: Any
    takes_text = True

    def accepts(self, values: Array) -> Bools:
        return ~marked(values, self.marker)


@dataclass(frozen=True, eq=False)
class Single(Operation):
    """The value is stored as float32 here. Rounding float64 arithmetic gives that of float32."""

    keeps_values = stacks = True

    def __call__(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            return values.astype(np.float32).astype(np.float64)


class _Arithmetic(Operation):
    stacks, refused_dtypes = True, NARROW_FLOATS


@dataclass(frozen=True, eq=False)
class Add(_Arithmetic):
    amount: float

    def __call__(self, values: Array) -> Array:
        return values + self.amount


@dataclass(frozen=True, eq=False)
class Multiply(_Arithmetic):
    factor: float

    def __call__(self, values: Array) -> Array:
        return values * self.factor


@dataclass(frozen=True, eq=False)
class Divide(_Arithmetic):
    divisor: float

    def __call__(self, values: Array) -> Array:
        return values / self.divisor


@dataclass(frozen=True, eq=False)
class Clip(_Arithmetic):
    low: float
    high: float

    def __call__(self, values: Array) -> Array:
        return np.asarray(np.minimum(np.maximum(values, self.low), self.high))

    def cuts(self) -> Floats:
        return np.array([self.low, np.nextafter(self.high, -np.inf)])


@dataclass(frozen=True, eq=False)
class Curve(Operation):
    """A monotone function, which must not turn a number into NaN or infinity."""

    function: Callable[[Floats], Floats]
    curved, refused_dtypes = True, NARROW_FLOATS

    def __call__(self, values: Array) -> Array:
        return self.function(values)

    def accepts(self, values: Array) -> Bools:
        return np.asarray(np.isnan(values) | np.isfinite(self(values)))


class NumPyCurve(Curve):
    refused_dtypes = NARROW


@dataclass(frozen=True, eq=False)
class Bin(Operation):
    """The number of `tops` below a value."""

    tops: Floats
    discrete, refused_dtypes = True, NARROW_FLOATS

    def __call__(self, values: Array) -> Array:
        return np.where(np.isnan(values), np.nan, np.searchsorted(self.tops, values))

    def cuts(self) -> Floats:
        return self.tops


def marked(values: Array, marker: Any) -> Bools:
    """Where scikit-learn finds this marker. To it, None is no NaN."""
    if marker is pd.NA:
        return np.asarray(pd.isna(values))
    return np.asarray(values != values if marker != marker else values == marker, bool)


@dataclass(frozen=True, eq=False)
class FillNumber(_Arithmetic):
    """The usual imputer, which turns its input into floats first."""

    value: float
    keeps_values = True

    def __call__(self, values: Array) -> Array:
        return np.where(values != values, self.value, values)


@dataclass(frozen=True, eq=False)
class IsMarked(Operation):
    marker: Any
    takes_text = discrete = True

    def __call__(self, values: Array) -> Array:
        return marked(values, self.marker).astype(np.float64)

    def cuts(self) -> Floats:
        is_number = isinstance(self.marker, int | float | np.number) and self.marker == self.marker
        return _around(self.marker) if is_number else np.empty(0)


@dataclass(frozen=True, eq=False)
class Fill(IsMarked):
    value: Any
    is_placeholder: bool  # the value is a constant that only names the gap
    discrete, keeps_values, refused_dtypes = False, True, NARROW_FLOATS

    def __call__(self, values: Array) -> Array:
        filled = values.astype(object) if isinstance(self.value, str) else values.copy()
        filled[marked(values, self.marker)] = self.value
        return filled


@dataclass(frozen=True, eq=False)
class Absent(Operation):
    """A sparse matrix is made here, and leaves out each zero. XGBoost reads that as missing."""

    keeps_values = stacks = True

    def __call__(self, values: Array) -> Array:
        return np.where(values == 0, np.nan, values)

    def cuts(self) -> Floats:
        return _around(0.0)


@dataclass(frozen=True, eq=False)
class Encode(Operation):
    """A value's position in `known`. Any other gets the position after the last."""

    known: tuple[Hashable, ...]  # may hold NaN and None
    takes_unknown: bool
    dtype: Dtype = "any"  # with pandas categories, None and NaN are one
    takes_text = discrete = True

    def __call__(self, values: Array) -> Array:
        place = {value: i for i, value in enumerate(self.known)}
        gap = next((i for i, value in enumerate(self.known) if value != value), len(self.known))
        if self.dtype != "any":
            place[None] = gap
        found = [place.get(v, len(self.known)) if v == v else gap for v in values.tolist()]
        return np.array(found, np.float64)

    def accepts(self, values: Array) -> Bools:
        return np.asarray((self(values) < len(self.known)) | self.takes_unknown)

    def levels(self) -> tuple[Hashable, ...]:
        return self.known


@dataclass(frozen=True, eq=False)
class Codes(Operation):
    """Whole numbers that a library takes as the codes of categories."""

    known: tuple[int, ...]
    keeps_values, refused_dtypes = True, frozenset({"category"})  # It would read the dtype's codes.

    def accepts(self, values: Array) -> Bools:
        whole = (values == np.floor(values)) & (np.abs(values) < 2**24)
        return np.asarray(whole | np.isnan(values))

    def levels(self) -> tuple[Hashable, ...]:
        return self.known


@dataclass(frozen=True, eq=False)
class Table(Operation):
    """What an encoder gives for each position."""

    outputs: Floats
    dtype: str = "float64"
    discrete = True

    def __call__(self, values: Array) -> Array:
        missing = np.isnan(values)
        return np.where(missing, np.nan, self.outputs[np.where(missing, 0, values).astype(np.intp)])


@dataclass(frozen=True, eq=False)
class GoesRight(Operation):
    """1 where a split on a set of codes sends one right, and 0 where it sends it left."""

    codes: frozenset[int]
    listed_go_right: bool
    discrete = True

    def __call__(self, values: Array) -> Array:
        listed = np.array([code in self.codes for code in values.tolist()], bool)
        return np.where(np.isnan(values), np.nan, listed == self.listed_go_right)
