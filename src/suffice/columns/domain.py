"""The values that a freed column may take."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.columns.box import Box
from suffice.columns.column import Name
from suffice.columns.grid import Grid
from suffice.columns.rounding import short_number
from suffice.columns.schema import Rows, Schema
from suffice.columns.values import OneOf, Range, Values, show
from suffice.errors import BadInput


class Domain(Mapping[Name, Values]):
    """What an answer holds over: for each column, a `Range` or a `OneOf`."""

    def __init__(self, schema: Schema, box: Box, origin: str) -> None:
        self.schema, self.box, self.origin = schema, box, origin

    def __getitem__(self, name: Name) -> Values:
        box, column = self.box, self.schema.position[name]
        missing, largest = bool(box.missing[column]), self.schema.largest[column]
        if column in box.listed or box.low[column] > box.high[column]:
            numbers = box.numbers(column).tolist() if column in box.listed else []
            return OneOf(*(self.schema.value(column, n) for n in numbers), missing=missing)
        low = box.low[column] if box.low[column] > -largest else -math.inf
        high = box.high[column] if box.high[column] < largest else math.inf
        return Range(low, high, whole=bool(box.whole[column]), missing=missing)

    def __iter__(self) -> Iterator[Name]:
        return iter(self.schema.names)

    def __len__(self) -> int:
        return len(self.schema.names)

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {values}" for name, values in self.items())

    @cached_property
    def single_valued(self) -> tuple[Name, ...]:
        """The columns that cannot move at all."""
        stuck = self.box.single_valued() & ~self.schema.ignored
        return tuple(self.schema.names[i] for i in np.flatnonzero(stuck))

    @cached_property
    def without_missing(self) -> Domain:
        box = self.box.copy()
        box.missing &= self.schema.ignored
        return Domain(self.schema, box, self.origin) if len(self.gaps) else self

    @cached_property
    def gaps(self) -> Ints:
        """The columns that may be missing. Text in a dropped one only looks so."""
        return np.flatnonzero(self.box.missing & ~self.schema.ignored)

    @cached_property
    def observed(self) -> tuple[tuple[Name, ...], ...]:
        """The groups of columns that take only the combinations seen in the data."""
        return tuple(tuple(self.schema.names[c] for c in columns) for columns, _ in self.box.joint)

    @cached_property
    def as_json(self) -> dict[str, Any]:
        return {str(name): values.to_dict() for name, values in self.items()}


class Domains:
    """The domain that the user set up, and how each row stretches or narrows it."""

    def __init__(
        self,
        schema: Schema,
        grid: Grid,
        data: Floats | None,
        stated: Any,
        radius: Any,
        observed: list[list[int]],
    ) -> None:
        self.schema, count = schema, len(schema.columns)
        if data is None or schema.bits:
            whole = np.full(count, schema.bits)
            box = Box(schema.low.copy(), schema.high.copy(), whole, np.zeros(count, bool))
        else:
            box = _from_data(data, grid)
        for column in np.flatnonzero(schema.categorical).tolist():
            box.low[column], box.high[column] = schema.low[column], schema.high[column]
            box.only(column, np.arange(schema.high[column] + 1))
        self.stated = np.zeros(count, bool)
        for column, values in _by_column(schema, stated, "domain").items():
            restrict(box, schema, column, values, "domain")
            self.stated[column] = not schema.ignored[column]
        if observed and data is None:
            raise BadInput("Observed groups need data, in which to observe their combinations.")
        if data is not None:
            box.joint = tuple((np.array(own), _combinations(data[:, own])) for own in observed)
        if (box.single_valued() | schema.ignored).all():
            raise BadInput(
                "The domain holds every column to one value, so any claim would be trivially true. "
                "Give more rows as data, or a wider domain."
            )
        self.radius = _radius(schema, radius)
        unstated = "bits" if schema.bits else "numbers" if data is None else "data"
        origin = "stated" if self.stated.any() else unstated
        self.usual = Domain(schema, box, origin if self.radius is None else "radius")

    def require_bounds(self, columns: Bools) -> None:
        """Without bounds, a column along which the score keeps moving decides everything."""
        (low, high), largest = self.usual.box.ends(), self.schema.largest
        unbounded = columns & ((low <= -largest) | (high >= largest))
        if self.radius is not None:
            unbounded &= np.isinf(self.radius)
        for column in np.flatnonzero(unbounded)[:1].tolist():
            raise BadInput(
                f"Column {self.schema.names[column]!r} has no bounds, and this model's score moves "
                "with it without end. Give data, or a domain such as Range(low, high)."
            )

    def check(self, rows: Rows) -> Bools:
        """Which rows the usual domain serves as it is. A row outside a stated one is an error."""
        outside = ~self.usual.without_missing.box.holds(rows.values)
        if outside.any():
            beyond = self.stated & ~self.usual.box.holds(rows.values)
            for row, column in np.argwhere(beyond)[:1].tolist():
                name = self.schema.names[column]
                value = self.schema.value(column, rows.values[row, column])
                raise BadInput(
                    f"Column {name!r} of {rows.label(row)} is {show(value)}, "
                    f"outside its domain ({self.usual[name]}), so no proof would cover that row. "
                    "Widen the domain."
                )
        return np.asarray(~outside.any(axis=1) & (self.radius is None))

    def around(self, row: Floats, usual: Domain) -> Domain:
        """`usual`, or a variant of it, stretched to hold the row and then cut to the radius."""
        outside = ~usual.box.holds(row)
        if self.radius is None and not outside.any():
            return usual
        box, missing = usual.box.copy(), np.isnan(row)
        box.missing |= missing
        box.low, box.high = np.fmin(box.low, row), np.fmax(box.high, row)
        box.whole &= missing | (row == np.floor(row))
        return Domain(self.schema, self.near(box, row), usual.origin)

    def near(self, box: Box, row: Floats) -> Box:
        """Cut a box that is still being made to the radius."""
        if self.radius is not None:
            near, missing = np.isfinite(self.radius), np.isnan(row)
            with np.errstate(over="ignore"):
                box.low = np.fmax(box.low, row - self.radius)
                box.high = np.fmin(box.high, row + self.radius)
            # No number is near a missing value.
            box.missing &= missing | ~near
            box.low[near & missing], box.high[near & missing] = np.inf, -np.inf
        return box

    def narrow(self, box: Box, column: int, values: Values, where: str) -> None:
        """Give a column of a box that is still being made the values of a rule or a change.

        They count even beyond the data, as a row's do, but not beyond a stated domain. An open end
        stays at the box's own, unless the other end lies beyond that.
        """
        low, high, whole = box.low[column], box.high[column], box.whole[column]
        restrict(box, self.schema, column, values, where)
        if self.stated[column]:
            box.intersect(column, self.usual.box)
        elif isinstance(values, Range):
            least, most = box.low[column], box.high[column]
            if values.low == -math.inf:
                box.low[column] = max(least, min(low, np.floor(most)))
            if values.high == math.inf:
                box.high[column] = min(most, max(high, np.ceil(least)))
            box.whole[column] |= whole and np.ceil(box.low[column]) <= box.high[column]
        least, most = (end[column] for end in box.ends())
        if least > most and not box.missing[column]:
            name = self.schema.names[column]
            raise BadInput(
                f"What {where} allows for {name!r} leaves nothing of its domain "
                f"({self.usual[name]}), so any answer would be empty. Widen one of them."
            )

    def everywhere(self, asking: str) -> Domain:
        """The domain of a question about no row in particular."""
        if self.radius is not None:
            raise BadInput(f"{asking} has no row to stay near. Ask an Explainer without a radius.")
        return self.usual


def restrict(box: Box, schema: Schema, column: int, values: Any, where: str) -> None:
    """Replace what the box holds for one column."""
    name, largest = schema.names[column], schema.largest[column]
    if not isinstance(values, Range | OneOf):
        raise BadInput(
            f"{where} has {values!r} for {name!r}. Give Range(low, high) or OneOf(a, b)."
        )
    if values.missing and not schema.takes_missing[column]:
        raise BadInput(f"{where} lets {name!r} be missing, which this model does not accept.")
    box.missing[column] = values.missing
    box.listed.pop(column, None)
    box.low[column], box.high[column] = least, most = schema.columns[column].ends
    if schema.bits:
        bits = [bit for bit in (0, 1) if bit in values]
        if not bits or (isinstance(values, OneOf) and len(bits) < len(values.values)):
            raise BadInput(f"{where} has {values} for {name!r}, which takes only 0 and 1.")
        box.low[column], box.high[column], box.whole[column] = bits[0], bits[-1], True
        return
    if schema.categorical[column]:
        if isinstance(values, Range):
            raise BadInput(
                f"{where} has a Range for {name!r}, which holds categories. Give OneOf(a, b)."
            )
        box.only(column, np.unique([schema.category(column, v, where) for v in values.values]))
        return
    if isinstance(values, Range):
        box.low[column], box.high[column] = max(values.low, least), min(values.high, most)
        box.whole[column] = values.whole
        if box.low[column] > box.high[column]:
            limit = schema.limit(column, values.low if values.low > most else values.high)
            raise BadInput(f"{where} for {name!r} lies beyond the model's limit: numbers {limit}.")
        return
    if schema.ignored[column] and not all(isinstance(value, Real) for value in values.values):
        box.missing[column] = True  # as which text is read there
        return
    for value in values.values:
        if not (isinstance(value, Real | np.bool_) and abs(float(value)) <= largest):
            raise BadInput(f"{where} has {value!r} for {name!r}, where the model needs a number.")
        if not least <= float(value) <= most:
            limit = schema.limit(column, float(value))
            raise BadInput(
                f"{where} has {value!r} for {name!r}, where the model takes numbers {limit}."
            )
    box.only(column, np.unique(np.array(values.values, np.float64)))


def _combinations(values: Floats) -> Floats:
    distinct = np.unique(np.nan_to_num(values, nan=np.inf), axis=0)
    return np.where(distinct == np.inf, np.nan, distinct)


def _by_column(schema: Schema, given: Any, where: str) -> dict[int, Any]:
    if isinstance(given, Mapping):
        return {schema.find(name, where): value for name, value in given.items()}
    numeric = np.flatnonzero(~schema.categorical).tolist()
    return {} if given is None else dict.fromkeys(numeric, given)


def _radius(schema: Schema, given: Any) -> Floats | None:
    radius = np.full(len(schema.columns), np.inf)
    for column, distance in _by_column(schema, given, "radius").items():
        if not (isinstance(distance, Real) and float(distance) >= 0):
            raise BadInput(
                f"radius is {distance!r}. Give a distance of 0 or more, or a dict of them."
            )
        radius[column] = np.inf if schema.categorical[column] else distance
    return None if given is None else radius


def _from_data(data: Floats, grid: Grid) -> Box:
    missing = np.isnan(data)
    low, high = np.fmin.reduce(data), np.fmax.reduce(data)
    whole = (missing | (data == np.floor(data))).all(axis=0) & ~np.isnan(low)
    box = Box(np.nan_to_num(low), np.nan_to_num(high), whole, np.asarray(missing.any(axis=0)))
    # A thin sample must not make proofs cheap, so reach the outermost cells whatever was seen.
    for column, (first, last) in enumerate(
        zip(grid.first.tolist(), grid.missing - 1, strict=False)
    ):
        for end, cell in (box.low, first), (box.high, last):
            cell_range = grid.low.item(cell), grid.high.item(cell)
            end[column] = short_number(*cell_range, end.item(column), whole=whole[column])
    return box
