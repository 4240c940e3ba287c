"""Bring the forms in which users hold rows down to three: array, Series and DataFrame."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from suffice.columns.tensors import without_tensors
from suffice.errors import BadInput


def is_polars(rows: Any) -> bool:
    return type(rows).__module__.startswith("polars.") and hasattr(rows, "to_dicts")


def as_source(rows: Any, *, keep_types: bool, keep_axes: bool = False) -> Any:
    """A copy, since answers read it later. With `keep_types`, a list may mix text and numbers.

    Without `keep_axes`, each row of an array is flattened unchecked.
    """
    if isinstance(rows, pd.Series | pd.DataFrame):
        rows = rows.copy()
    elif isinstance(rows, Mapping):
        lengths = {len(value) for value in rows.values() if np.ndim(value)}
        if len(lengths) > 1:
            raise BadInput("The columns differ in length. Give each a value for every row.")
        rows = pd.DataFrame(rows) if lengths else pd.Series(rows, dtype=object)
    elif is_polars(rows):
        rows = pd.DataFrame({own.name: _from_polars(own) for own in rows.get_columns()})
    elif hasattr(rows, "predict"):
        raise BadInput(f"A {type(rows).__name__} stands where rows belong. The model comes first.")
    elif isinstance(rows, str | PathLike | Integral):
        raise BadInput(
            f"{rows!r} stands where rows belong. Give the rows themselves, such as "
            "pandas.read_csv(path) or table.iloc[number]."
        )
    elif hasattr(rows, "toarray"):
        raise BadInput(
            "The rows are a sparse matrix, whose gaps some models read as zero and others as "
            "missing. Pass a dense array with 0 or NaN, whichever the model should see."
        )
    elif isinstance(rows, list | tuple) and rows and isinstance(rows[0], Mapping | pd.Series):
        rows = pd.DataFrame(rows)
    else:
        rows = _array(without_tensors(rows), keep_types)
    if len(rows) == 0:
        raise BadInput("The table is empty. Give at least one row.")
    return rows if keep_axes or rows.ndim <= 2 else rows.reshape(len(rows), -1)


def wrong_dimensions(count: int) -> BadInput:
    return BadInput(
        f"The rows have {count} dimensions. Give a DataFrame, a Series, a dict, "
        "or an array of one row or of many."
    )


def _from_polars(column: Any) -> pd.Series[Any]:
    """As scikit-learn reads it: a null is NaN among numbers, and None among anything else."""
    if column.dtype.is_integer() or column.dtype.is_float():
        return pd.Series(column.to_numpy(writable=True))
    return pd.Series(column.to_list(), dtype=object)


def _array(rows: Any, keep_types: bool) -> Any:
    try:
        array = np.array(rows)
    except ValueError as error:
        raise BadInput("The rows differ in length. Give each every column.") from error
    if array.ndim == 0:
        raise wrong_dimensions(0)
    return np.array(rows, object) if keep_types and array.dtype.kind == "U" else array
