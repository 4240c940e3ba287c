"""Rows from the user's containers to a float64 matrix, and back in the form in which they came."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from suffice.arrays import Floats, Ints
from suffice.columns import names
from suffice.columns.column import Column, Name
from suffice.errors import BadInput


@dataclass
class Rows:
    """Checked rows: `values` has the model's columns in the model's order."""

    values: Floats
    source: Any  # an array, a Series or a DataFrame: a copy, since answers read it later
    places: Ints  # where each of the model's columns is in the source
    rounded: bool = False  # the model would round this source to float32

    @property
    def index(self) -> pd.Index[Any]:
        if isinstance(self.source, pd.DataFrame):
            return self.source.index
        return pd.RangeIndex(len(self.values))

    @cached_property
    def kinds(self) -> list[str]:
        """By column: "whole" or "float32" where the source's dtype holds only those."""
        if isinstance(self.source, pd.DataFrame):
            return [_kind(dtype) for dtype in self.source.dtypes.iloc[self.places]]
        return [_kind(self.source.dtype)] * len(self.places)

    def label(self, row: int) -> str:
        return f"row {self.index[row]!r}" if len(self.values) > 1 else "the row"

    def changed(self, row: int, changes: Mapping[int, Any]) -> Any:
        """One row in its own form, with these columns changed and all else bit for bit."""
        source, at = self.source, self.places[list(changes)].tolist()
        if isinstance(source, pd.DataFrame):
            frame = source.iloc[[row]].copy()
            for place, value in zip(at, changes.values(), strict=True):
                frame.isetitem(place, _column_of(value, frame.dtypes.iloc[place]))
            return frame
        if isinstance(source, pd.Series) and not isinstance(source.dtype, np.dtype):
            cells = source.to_numpy(object, copy=True)
            cells[at] = list(changes.values())
            fits = all(_column_of(v, source.dtype).dtype == source.dtype for v in changes.values())
            return pd.Series(cells, source.index, source.dtype if fits else object, source.name)
        vector = np.array(source if source.ndim == 1 else source[row])
        dtypes = [vector.dtype, *[np.dtype(np.float32)] * self.rounded]
        if not all(_can_hold(dtype, value) for dtype in dtypes for value in changes.values()):
            vector = vector.astype(np.float64)
        vector[at] = list(changes.values())
        if isinstance(source, pd.Series):
            return pd.Series(vector, source.index, vector.dtype, source.name)
        return vector


def _kind(dtype: Any) -> str:
    if dtype.kind in "iub":
        return "whole"
    return "float32" if dtype.kind == "f" and dtype.itemsize == 4 else ""


def _can_hold(dtype: np.dtype[Any], value: Any) -> bool:
    with np.errstate(all="ignore"):
        stored = np.array(value).astype(dtype).item()
    return bool(stored == value or (stored != stored and value != value))


def _column_of(value: Any, dtype: Any) -> Any:
    storage = getattr(
        dtype, "numpy_dtype", dtype
    )  # Nullable dtypes hold gaps beside their numbers.
    if isinstance(storage, np.dtype) and (
        _can_hold(storage, value) or (storage is not dtype and value != value)
    ):
        return pd.array(np.array([value], object if storage is not dtype else storage), dtype)
    return np.array([value])


class Schema:
    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = tuple(columns)
        self.names = tuple(column.name for column in columns)
        self.named = isinstance(self.names[0], str)
        self.position = {name: i for i, name in enumerate(self.names)}
        self.largest = np.array([column.largest for column in columns])
        self.takes_missing = np.array([column.takes_missing for column in columns])
        self._in_order = np.arange(len(columns))
        self._last_labels: tuple[list[Hashable], Ints] = (list(self.names), self._in_order)

    def find(self, name: Any, where: str) -> int:
        """The position of a column that the user named in an option."""
        if isinstance(name, Hashable) and name in self.position:
            return self.position[name]
        raise names.unknown(name, self.names, where)

    def one(self, row: Any) -> Rows:
        rows = self.many(row)
        if len(rows.values) != 1:
            raise BadInput(
                f"This takes one row, and got {len(rows.values)}. Pick one, or use explain(rows)."
            )
        return rows

    def many(self, rows: Any) -> Rows:
        source = self._container(rows)
        if isinstance(source, np.ndarray):
            places = self._by_position(source.shape[-1])
        else:
            places = self._by_name((source.index if source.ndim == 1 else source.columns).tolist())
        result = Rows(np.empty((0, 0)), source, places)
        result.values = self._numbers(result)
        if not (np.abs(result.values) <= self.largest).all():
            self._check_odd_values(result)
        if isinstance(source, np.ndarray) and source.dtype.kind in "iu":
            result.rounded = any(column.rounds_integer_arrays for column in self.columns)
            if result.rounded:
                self._check_rounding(result)
        return result

    def _container(self, rows: Any) -> Any:
        if isinstance(rows, Mapping):
            lengths = {len(value) for value in rows.values() if np.ndim(value)}
            if len(lengths) > 1:
                raise BadInput("The columns differ in length. Give each a value for every row.")
            rows = pd.DataFrame(rows) if lengths else pd.Series(rows, dtype=object)
        elif hasattr(rows, "toarray"):
            raise BadInput(
                "The rows are a sparse matrix, whose gaps some models read as zero and others as "
                "missing. Pass a dense array with 0 or NaN, whichever the model should see."
            )
        elif isinstance(rows, list | tuple) and rows and isinstance(rows[0], Mapping | pd.Series):
            rows = pd.DataFrame(rows)
        elif isinstance(rows, pd.Series | pd.DataFrame):
            rows = rows.copy()
        else:
            try:
                rows = np.array(rows)
            except ValueError as error:
                raise BadInput("The rows differ in length. Give each every column.") from error
            if rows.ndim not in (1, 2):
                raise BadInput(
                    f"The rows have {rows.ndim} dimensions. Give a DataFrame, a Series, a dict, "
                    "or an array of one row or of many."
                )
        if len(rows) == 0:
            raise BadInput("The table is empty. Give at least one row.")
        return rows

    def _by_position(self, count: int) -> Ints:
        if count != len(self.columns):
            raise BadInput(
                f"The model takes {len(self.columns)} columns, and the rows have {count}. "
                "Give exactly the model's columns, in its order."
            )
        return self._in_order

    def _by_name(self, labels: list[Hashable]) -> Ints:
        known, places = self._last_labels
        if labels != known:
            if self.named or set(map(str, self.names)) <= set(map(str, labels)):
                places = np.array(names.match(self.names, labels))
            else:
                places = self._by_position(len(labels))
            self._last_labels = labels, places
        return places

    def _numbers(self, rows: Rows) -> Floats:
        source, places = rows.source, rows.places
        if isinstance(source, pd.DataFrame) and source.shape[1] > len(places):
            source, places = source.iloc[:, places], self._in_order
        cells: NDArray[Any] = np.atleast_2d(
            source if isinstance(source, np.ndarray) else source.to_numpy()
        )
        cells = cells if places is self._in_order else cells[:, places]
        if cells.dtype.kind in "fiub":
            return np.array(cells, np.float64, order="C")
        cells = np.where(pd.isna(cells), np.nan, cells.astype(object))
        try:
            return np.array(cells, np.float64, order="C")
        except (TypeError, ValueError, OverflowError):
            for (row, column), value in np.ndenumerate(cells):
                try:
                    float(value)
                except (TypeError, ValueError, OverflowError):
                    where = (
                        f" in row {rows.source.index[row]!r}"
                        if source.ndim == 2 and not isinstance(source, np.ndarray)
                        else ""
                    )
                    raise BadInput(
                        f"Column {self.names[column]!r} holds {value!r}{where}, and the model "
                        "needs a number there. Correct it, or leave it empty if it is missing."
                    ) from None
            raise

    def _check_odd_values(self, rows: Rows) -> None:
        values = rows.values
        bad = (np.abs(values) > self.largest) | (np.isnan(values) & ~self.takes_missing)
        for row, column in np.argwhere(bad)[:1]:
            place = f"Column {self.names[column]!r} of {rows.label(row)}"
            if np.isnan(values[row, column]):
                raise BadInput(f"{place} is missing, which this model does not accept. Fill it in.")
            raise BadInput(
                f"{place} is {values[row, column]}, and the model takes numbers up to "
                f"{self.largest[column]:.3g} in size. Correct it, or mark it as missing."
            )

    def _check_rounding(self, rows: Rows) -> None:
        for row, column in np.argwhere(rows.values != rows.values.astype(np.float32))[:1]:
            raise BadInput(
                f"Column {self.names[column]!r} of {rows.label(row)} is "
                f"{rows.values[row, column]:.0f}, which this model rounds to float32 in an integer "
                "array and in no other. Pass rows.astype(float), both here and to the model."
            )

    def for_model(self, values: Floats) -> Any:
        """Rows as the user's model takes them."""
        return pd.DataFrame(values, columns=list(self.names), copy=False) if self.named else values

    def value(self, column: int, number: float) -> Any:
        return number

    def by_name(self, values: Mapping[int, Any]) -> dict[Name, Any]:
        return {self.names[column]: value for column, value in values.items()}
