"""Read a model for a table of float32 columns, on which scalers and sums round differently."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from suffice.columns.column import Column
from suffice.readers import reference
from suffice.readers.reading import Reading

# Beside float32, these are computed in float32 too. An object may be a polars boolean.
_PROMOTED = frozenset({"bool", "int8", "uint8", "int16", "uint16", "object"})


def for_data(reading: Reading, read_again: Callable[[], Reading]) -> Reading:
    """`reading` itself, unless the data is float32 in a column where that matters."""
    if not any(
        "float32" in column.refused_dtypes and reference.is_single(column.name, at)
        for at, column in enumerate(reading.columns)
    ):
        return reading
    reading = read_again()
    return replace(
        reading, columns=tuple(map(_pinned, reading.columns, range(len(reading.columns))))
    )


def _pinned(column: Column, place: int) -> Column:
    """The copy now holds only for rows whose dtypes have the model compute as on the data."""
    refused = column.refused_dtypes
    if not column.ignored and reference.is_single(column.name, place):
        return replace(column, single=True, refused_dtypes=refused - {"float32"})
    if "float32" in refused:
        promoted = _PROMOTED if column.categories is None else _PROMOTED - {"object"}
        return replace(column, refused_dtypes=refused | promoted)
    return column
