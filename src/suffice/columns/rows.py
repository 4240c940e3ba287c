"""Checked rows, and changed ones in the form in which they came."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from suffice.arrays import Floats, Ints
from suffice.columns.layout import Form
from suffice.errors import BadInput


@dataclass
class Rows:
    """`values` has the model's columns in the model's order."""

    values: Floats
    source: Any  # an array, a Series or a DataFrame: a copy, since answers read it later
    places: Ints  # where each of the model's columns is in the source
    rounded: bool = False  # the model would round this source to float32
    polars: Any = None  # the frame of which `source` is a copy
    gaps: Mapping[int, Any] = field(default_factory=dict)  # the columns where NaN will not do
    form: Form | None = None  # of a changed row, where the source was an image or a tensor

    @staticmethod
    def of_numbers(values: Floats) -> Rows:
        """Rows that have no other form than the model's own."""
        return Rows(values, values, np.arange(values.shape[1]))

    @property
    def index(self) -> pd.Index[Any]:
        if isinstance(self.source, pd.DataFrame):
            return self.source.index
        return pd.RangeIndex(len(self.source) if self.source.ndim == 2 else 1)

    @cached_property
    def kinds(self) -> list[str]:
        """By column: "whole" or "float32" where the source's dtype holds only those."""
        if isinstance(self.source, pd.DataFrame):
            return [_kind(dtype) for dtype in self.source.dtypes.iloc[self.places]]
        return [_kind(self.source.dtype)] * len(self.places)

    def label(self, row: int) -> str:
        return f"row {self.index[row]!r}" if len(self.index) > 1 else "the row"

    def paired(self, given: Any, where: str) -> Any:
        """An entry for each row. Those with labels are put in the rows' order."""
        by_label = isinstance(given, Mapping) or isinstance(self.source, pd.DataFrame)
        if isinstance(given, Mapping):
            given = pd.Series(given, dtype=object)
        labelled = by_label and isinstance(given, pd.Series | pd.DataFrame)
        if not labelled or given.index.equals(self.index):
            return given
        if not (given.index.is_unique and self.index.isin(given.index).all()):
            raise BadInput(
                f"{where} has another index than the rows, so they cannot be paired. "
                "Give it the rows' index, or pass a list in the rows' order."
            )
        return given.loc[self.index]

    def changed(self, row: int, changes: Mapping[int, Any]) -> Any:
        """One row in its own form, with these columns changed and all else bit for bit."""
        new = {
            self.places.item(column): value if value == value else self.gaps.get(column, value)
            for column, value in changes.items()
        }
        if self.polars is not None:
            return _changed_polars(self.polars.slice(row, 1), new)
        if isinstance(source := self.source, pd.DataFrame):
            frame = source.iloc[[row]].copy()
            for place, value in new.items():
                cell = _column_of(value, frame.dtypes.iloc[place], self.rounded)
                frame.isetitem(place, pd.Series(cell, frame.index, cell.dtype))  # type: ignore[arg-type]
            return frame
        if isinstance(source, pd.Series) and not isinstance(source.dtype, np.dtype):
            cells = source.to_numpy(object, copy=True)
            cells[list(new)] = list(new.values())
            fits = all(_column_of(v, source.dtype).dtype == source.dtype for v in new.values())
            return pd.Series(cells, source.index, source.dtype if fits else object, source.name)
        vector = np.array(source if source.ndim == 1 else source[row])
        if not all(_can_hold(vector.dtype, value, self.rounded) for value in new.values()):
            vector = vector.astype(np.float64 if all(map(_is_number, new.values())) else object)
        for place, value in new.items():
            vector[place] = value
        if isinstance(source, pd.Series):
            return pd.Series(vector, source.index, vector.dtype, source.name)
        return vector if self.form is None else self.form.of(vector)


def _kind(dtype: Any) -> str:
    if dtype.kind in "iub":
        return "whole"
    return "float32" if dtype.kind == "f" and dtype.itemsize == 4 else ""


def _is_number(value: Any) -> bool:
    return value is not None and not isinstance(value, str)


def _can_hold(dtype: np.dtype[Any], value: Any, rounded: bool = False) -> bool:
    if dtype.kind not in "fiub" or not _is_number(value):
        return dtype.kind == "O"
    with np.errstate(all="ignore"):
        stored = np.array(value).astype(dtype).astype(np.float32 if rounded else dtype).item()
    return bool(stored == value or (stored != stored and value != value))


def _column_of(value: Any, dtype: Any, rounded: bool = False) -> Any:
    """An array of one value: of that dtype if it can be."""
    if isinstance(dtype, pd.CategoricalDtype) and value is not None:
        if value == value and value not in dtype.categories:
            dtype = pd.CategoricalDtype([*dtype.categories, value], dtype.ordered)
        return pd.Categorical([value], dtype=dtype)
    if isinstance(dtype, np.dtype):
        if _can_hold(dtype, value, rounded):
            return np.array([value], dtype)
    elif isinstance(dtype, pd.StringDtype):
        if isinstance(value, str) or (value != value and dtype.na_value is not pd.NA):
            return pd.array([value], dtype)
    elif isinstance(storage := getattr(dtype, "numpy_dtype", None), np.dtype) and (
        _can_hold(storage, value, rounded) or value != value  # Its gaps lie beside its numbers.
    ):
        return pd.array(np.array([value], object), dtype)
    return np.array([value], None if _is_number(value) and dtype.kind != "O" else object)


def _changed_polars(frame: Any, new: Mapping[int, Any]) -> Any:
    for place, value in new.items():
        old = frame.to_series(place)
        cell = type(old)(old.name, [value if value == value else None])
        kept = cell.cast(old.dtype, strict=False)
        frame = frame.with_columns(kept if kept.to_list() == cell.to_list() else cell)
    return frame
