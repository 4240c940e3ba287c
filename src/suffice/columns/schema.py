"""The model's columns: find them in the user's rows, and check what they hold."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from suffice.arrays import Floats, Ints
from suffice.columns import categories, names
from suffice.columns.cells import Cells
from suffice.columns.column import BitColumns, Column, Name, kinds_of
from suffice.columns.containers import as_source, is_polars
from suffice.columns.layout import CheckAxes, Form, Layout, Shape
from suffice.columns.rows import Rows
from suffice.columns.tensors import device_of
from suffice.columns.values import show
from suffice.errors import BadInput

__all__ = ["Rows", "Schema"]


class Schema:
    def __init__(
        self,
        columns: Sequence[Column],
        shape: Shape | None = None,
        check_axes: CheckAxes | None = None,
        *,
        network: bool = False,
    ) -> None:
        self.columns, kinds = columns, kinds_of(columns)
        self.names: tuple[Name, ...] = tuple(
            columns.names if isinstance(columns, BitColumns) else (own.name for own in columns)
        )
        self.named = isinstance(self.names[0], str)
        self.bits = self.columns[0].is_bit
        self.position = {name: i for i, name in enumerate(self.names)}

        def each(values: list[Any]) -> NDArray[Any]:
            return np.repeat(values, len(columns) // len(kinds), axis=0)

        self.largest = each([column.largest for column in kinds])
        self.takes_missing = each([column.takes_missing for column in kinds])
        self.low, self.high = each([column.ends for column in kinds]).T.copy()
        self.categorical = each([column.categories is not None for column in kinds])
        self.ignored = each([column.ignored for column in kinds])
        self.has_text = bool(self.categorical.any() or self.ignored.any())
        self._cells = Cells(self.columns)
        unlabelled = not (self.named or self._cells.has_categories)
        self.layout = Layout(len(columns), shape, network and unlabelled, check_axes)
        self._gaps = {at: None for at, column in enumerate(kinds) if column.gap == "None"}
        self._rounds_arrays = any(column.rounds_integer_arrays for column in kinds)
        self._rounds_frames = any(column.rounds_integer_frames for column in kinds)
        self._singles = [column.name for column in kinds if column.single]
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
        source, form = as_source(rows, keep_types=self._cells.has_categories, keep_axes=True), None
        if isinstance(source, np.ndarray):
            source, form = self.layout.flatten(source, device_of(rows))
            places = self._by_position(source.shape[-1])
        else:
            labels = (source.index if source.ndim == 1 else source.columns).tolist()
            if not self.named and isinstance(rows, pd.Series | pd.DataFrame):
                self._require_one_order(labels)
            places = self._by_name(labels)
        polars = rows.clone() if is_polars(rows) else None
        result = Rows(np.empty((0, 0)), source, places, polars=polars, gaps=self._gaps, form=form)
        result.values = values = self._cells.numbers(result)
        if self.bits:
            self._check_bits(result)
        elif not ((self.low <= values) & (values <= self.high)).all():
            self._check_odd_values(result)
        if self._is_rounded(result):
            result.rounded = True
            self._check_rounding(result)
        return result

    def _is_rounded(self, rows: Rows) -> bool:
        if isinstance(rows.source, np.ndarray):
            return self._rounds_arrays and rows.source.dtype.kind in "iu"
        return self._rounds_frames and all(
            kind == "whole"
            for kind, column in zip(rows.kinds, self.columns, strict=True)
            if column.rounds_integer_frames
        )

    def _by_position(self, count: int) -> Ints:
        if count != len(self.columns):
            raise BadInput(
                f"The model takes {len(self.columns)} columns, and the rows have {count}. "
                "Give exactly the model's columns, in its order."
            )
        return self._in_order

    def _require_one_order(self, labels: list[Hashable]) -> None:
        if labels != list(self.names) and set(labels) == set(self.names):
            raise BadInput(
                f"The columns are numbered {names.listed(labels)}, and a model without names would "
                "take them as they stand, whatever their numbers. Pass rows.to_numpy() if that is "
                "the model's order, and otherwise sort them."
            )

    def _by_name(self, labels: list[Hashable]) -> Ints:
        known, places = self._last_labels
        if labels != known:
            if self.named or set(map(str, self.names)) <= set(map(str, labels)):
                places = np.array(names.match(self.names, labels))
            else:
                places = self._by_position(len(labels))
            self._last_labels = labels, places
        return places

    def _check_bits(self, rows: Rows) -> None:
        odd = (rows.values != 0) & (rows.values != 1)
        for row, column in np.argwhere(odd)[:1].tolist() if odd.any() else ():
            raise BadInput(
                f"Column {column} of {rows.label(row)} is {show(rows.values[row, column])}, "
                "and this model takes only 0 and 1. Correct it."
            )

    def _check_odd_values(self, rows: Rows) -> None:
        values = rows.values
        beyond = (values < self.low) | (values > self.high)
        values[beyond & self.ignored] = np.nan
        bad = (beyond & ~self.ignored) | (np.isnan(values) & ~self.takes_missing)
        for row, column in np.argwhere(bad)[:1] if bad.any() else ():
            place, value = (
                f"Column {self.names[column]!r} of {rows.label(row)}",
                values[row, column],
            )
            if np.isnan(value):
                raise BadInput(f"{place} is missing, which this model does not accept. Fill it in.")
            raise BadInput(
                f"{place} is {value}, and the model takes numbers {self.limit(column, value)}. "
                "Correct it, or mark it as missing."
            )

    def limit(self, column: int, beyond: float) -> str:
        """The limit that a number lies beyond, in words."""
        if abs(beyond) > self.largest[column]:
            return f"up to {self.largest[column]:.3g} in size"
        if beyond > self.high[column]:
            return f"up to {self.high[column]:.6g}"
        before = np.nextafter(self.low[column], -np.inf) + 0.0
        return f"above {before:g}" if before % 1 == 0 else f"from {self.low[column]:.6g}"

    def _check_rounding(self, rows: Rows) -> None:
        inexact = np.abs(rows.values - rows.values.astype(np.float32)) > 0
        for row, column in np.argwhere(inexact & ~self.ignored)[:1]:
            raise BadInput(
                f"Column {self.names[column]!r} of {rows.label(row)} is "
                f"{rows.values[row, column]:.0f}, which this model rounds to float32 in an integer "
                "array and in no other. Pass rows.astype(float), both here and to the model."
            )

    def for_model(self, values: Floats) -> Any:
        """Rows as the user's model takes them, but always flat."""
        if self.bits:
            return values.astype(np.int64)
        table = self._table(values)
        if not self._singles:
            return table
        if isinstance(table, np.ndarray) and len(self._singles) + self.ignored.sum() == len(
            self.names
        ):
            return table.astype(np.float32)
        return pd.DataFrame(table).astype(dict.fromkeys(self._singles, np.float32))

    def as_row(self, numbers: Floats) -> Any:
        """As the model takes it: a one-row frame where it has column names, or else an array."""
        rows, shape = self.for_model(numbers[None].copy()), self.layout.shape
        if hasattr(rows, "columns"):
            return rows
        return rows[0] if shape is None else Form(shape).of(rows[0])

    def _table(self, values: Floats) -> Any:
        if not self._cells.has_categories:
            return (
                pd.DataFrame(values, columns=list(self.names), copy=False) if self.named else values
            )
        parts = [
            own if column.categories is None else categories.values_of(column, own)
            for column, own in zip(self.columns, values.T, strict=True)
        ]
        if not self.named and all(column.dtype == "any" for column in self.columns):
            return np.column_stack(parts)
        # Left to guess, pandas would read objects as text and turn each None into NaN.
        series = (pd.Series(own, dtype=object) if own.dtype == object else own for own in parts)
        return pd.DataFrame(dict(zip(self.names, series, strict=True)))

    def value(self, column: int, number: float) -> Any:
        """The user's value for one of our numbers."""
        if self.bits:
            return int(number)
        known = self.columns[column].categories
        return number if known is None or number != number else known[int(number)]

    def category(self, column: int, value: Any, where: str) -> float:
        """Our number for a category that the user named in an option."""
        positions = self._cells.positions[column] or {}
        if not isinstance(value, Hashable) or value not in positions:
            raise categories.unknown(self.columns[column], value, f"{where} has")
        return positions[value]

    @property
    def text_columns(self) -> list[Name]:
        """Those that a reader of files should leave as they are spelled."""
        return [c.name for c in self.columns if c.categories is not None or c.ignored]

    def from_text(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table that was read from a file, with each spelling replaced by what it stands for."""
        table = table.copy()
        for column in self.columns:
            known = (0.0,) if column.ignored else column.categories
            if known is not None or column.gap == "None":
                cells, gap = table[column.name], None if column.gap == "None" else np.nan
                meant = {
                    text: categories.spelled(text, known or ()) for text in cells.dropna().unique()
                }
                found = [meant.get(text, np.nan) for text in cells.tolist()]
                table[column.name] = pd.Series(
                    [v if v == v else gap for v in found], table.index, object
                )
        return table

    def by_name(self, values: Mapping[int, Any]) -> dict[Name, Any]:
        return {self.names[column]: value for column, value in values.items()}
