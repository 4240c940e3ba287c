"""From the cells of a table to float64, refusing any that the model would read otherwise."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from suffice.arrays import Floats
from suffice.columns import categories
from suffice.columns.column import Column, kinds_of
from suffice.columns.rows import Rows
from suffice.errors import BadInput

_FEW_ROWS = 8  # Up to here, a loop over cells is quicker than pandas over columns.
_NOT_A_NUMBER = TypeError, ValueError, OverflowError


class Cells:
    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns, kinds = columns, kinds_of(columns)
        self.positions = [
            None if c.categories is None else {v: float(i) for i, v in enumerate(c.categories)}
            for c in kinds
        ] * (len(columns) // len(kinds))
        self.has_categories = any(own is not None for own in self.positions)
        self._choosy = [
            at for at, c in enumerate(kinds) if c.refused_dtypes or c.dtype != "any" or c.single
        ]
        self._refused = frozenset().union(*(column.refused_dtypes for column in kinds))
        self._needs_dtype = any(column.dtype != "any" or column.single for column in kinds)

    def numbers(self, rows: Rows) -> Floats:
        source, places = rows.source, rows.places
        if self._choosy:
            self._check_dtypes(rows)
        if isinstance(source, pd.DataFrame):
            if len(source) > _FEW_ROWS and not all(map(_is_numeric, source.dtypes.iloc[places])):
                return self._by_column(rows)
            if source.shape[1] > len(places):
                source, places = source.iloc[:, places], np.arange(len(places))
        cells = np.atleast_2d(source if isinstance(source, np.ndarray) else source.to_numpy())
        cells = cells.take(places, axis=1)
        if cells.dtype.kind in "fiub" and not self.has_categories:
            return np.array(cells, np.float64, order="C")
        if len(cells) > _FEW_ROWS:
            return self._by_column(rows)
        return np.array(
            [
                [self._number(value, at, rows, row) for at, value in enumerate(own)]
                for row, own in enumerate(cells.tolist())
            ]
        )

    def _by_column(self, rows: Rows) -> Floats:
        source, values = rows.source, np.empty((len(rows.source), len(self.columns)))
        for at, place in enumerate(rows.places.tolist()):
            own = source[:, place] if isinstance(source, np.ndarray) else source.iloc[:, place]
            values[:, at] = self._column(np.asarray(own), at, rows)
        return values

    def _column(self, cells: NDArray[Any], at: int, rows: Rows) -> Floats:
        if cells.dtype.kind in "fiub" and self.positions[at] is None:
            return cells.astype(np.float64)
        if self.columns[at].ignored and cells.dtype.kind != "O":
            return np.full(len(cells), np.nan)
        if self.positions[at] is None:
            return np.array([self._number(v, at, rows, row) for row, v in enumerate(cells)])
        try:
            found, distinct = pd.factorize(cells)
        except TypeError:  # Something that cannot be hashed is no category.
            found, distinct = np.arange(len(cells)), cells
        first = np.unique(found, return_index=True)[1][-len(distinct) or len(cells) :].tolist()
        numbers = [self._number(cells[row], at, rows, row) for row in first]
        for row in np.flatnonzero(found < 0).tolist() if self.columns[at].gap != "either" else ():
            self._gap(cells[row], at, rows, row)
        return np.array([*numbers, np.nan])[found]

    def _number(self, value: Any, at: int, rows: Rows, row: int) -> float:
        column, positions = self.columns[at], self.positions[at]
        if type(value) is np.float32 and "float32" in column.refused_dtypes:
            raise _wrong_dtype(column, "float32")
        try:
            if positions is not None:
                return positions[value]
            if column.ignored and isinstance(value, str):
                return np.nan
            return float(str(value) if isinstance(value, np.datetime64 | np.timedelta64) else value)
        except (KeyError, *_NOT_A_NUMBER):
            if column.ignored:
                return np.nan
            if pd.api.types.is_scalar(value) and pd.isna(value):
                return self._gap(value, at, rows, row)
        if positions is not None:
            raise categories.unknown(
                column, value, f"Column {column.name!r} of {rows.label(row)} is"
            )
        where = f" in row {rows.index[row]!r}" if isinstance(rows.source, pd.DataFrame) else ""
        raise BadInput(
            f"Column {column.name!r} holds {value!r}{where}, and the model needs a number there. "
            "Correct it, or leave it empty if it is missing."
        )

    def _gap(self, value: Any, at: int, rows: Rows, row: int) -> float:
        column, spelling = self.columns[at], "None" if value is None else "NaN"
        if column.gap not in ("either", spelling):
            raise BadInput(
                f"Column {column.name!r} of {rows.label(row)} is {spelling}, which this model "
                f"treats differently from its own missing value, {column.gap}. Write {column.gap} "
                "there, both here and for the model."
            )
        return np.nan

    def _check_dtypes(self, rows: Rows) -> None:
        source = rows.source
        if isinstance(source, pd.DataFrame):
            dtypes = source.dtypes.to_numpy()[rows.places].tolist()
        elif source.dtype.kind == "O" or not (
            self._needs_dtype or source.dtype.name.lower() in self._refused
        ):
            return
        else:
            dtypes = [source.dtype] * len(self.columns)
        for at in self._choosy:
            column, dtype = self.columns[at], dtypes[at]
            storage = getattr(dtype, "numpy_dtype", dtype)
            if (name := _name(storage)) in column.refused_dtypes:
                raise _wrong_dtype(column, name)
            if isinstance(
                source, pd.Series
            ):  # One dtype for the whole row says nothing of a cell's.
                continue
            if column.single and name != "float32":
                raise BadInput(
                    f"Column {column.name!r} is {name} here and float32 in the Explainer's data, "
                    "and this model rounds differently in each. Give both the dtype that it gets."
                )
            if column.dtype != "any":
                _check_category_dtype(column, dtype, rows.polars is not None)


_NAMES: dict[Any, str] = {}


def _name(dtype: Any) -> str:
    """NumPy spells a name afresh each time, which is slow."""
    if not isinstance(dtype, np.dtype):
        return str(dtype.name)
    return _NAMES.get(dtype) or _NAMES.setdefault(dtype, dtype.name)


def _is_numeric(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub"


def _wrong_dtype(column: Column, name: str) -> BadInput:
    if name == "category":
        return BadInput(
            f"Column {column.name!r} has the category dtype, of which this model would read the "
            "codes and not the values. Pass it as numbers, both here and to the model."
        )
    other = " Or give the Explainer data with these dtypes." if name == "float32" else ""
    return BadInput(
        f"Column {column.name!r} is {name}, in which this model would compute with less precision "
        "than its proofs assume. Convert it with astype(float), both here and for the model."
        + other
    )


def _check_category_dtype(column: Column, dtype: Any, polars: bool) -> None:
    if dtype.kind in "fiub":
        raise BadInput(
            f"Column {column.name!r} holds plain numbers, which this model would read as codes and "
            "not as categories. Pass a DataFrame in which it has the category dtype."
        )
    levels = tuple(dtype.categories) if isinstance(dtype, pd.CategoricalDtype) else None
    if column.dtype == "same category":
        garbled = polars or levels not in (None, column.categories)
    else:
        garbled = column.dtype == "ascii category" and not "".join(map(str, levels or ())).isascii()
    if garbled:
        raise BadInput(
            f"Column {column.name!r} lists other categories than in training. XGBoost then "
            "confuses names that are not ASCII. Give it the pandas dtype that it had in training."
        )
