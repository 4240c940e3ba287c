"""Values as a record spells them. Nothing is rounded, and a missing value is null."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from suffice.arrays import Floats
from suffice.columns.domain import Domain
from suffice.columns.schema import Schema
from suffice.columns.values import OneOf, Range, plain

_AS_THEY_ARE = frozenset([str, int, bool, type(None)])
_LONGEST_DENOMINATOR = 10**4000  # Python refuses to write or read much longer integers.


@dataclass(frozen=True, eq=False)
class Table:
    """Rows that a claim is about. They are spelled only when a record is made."""

    schema: Schema
    values: Floats


def encoded(value: Any) -> Any:
    if type(value) in _AS_THEY_ARE:  # the commonest, and so the first
        return value
    if isinstance(value, (list, tuple, np.ndarray)):
        return [encoded(item) for item in value]
    if isinstance(value, Range | OneOf):
        return value.to_dict()
    if isinstance(value, Table):
        return [list(row(value.schema, own).values()) for own in value.values]
    if isinstance(value, Mapping):
        return {str(plain(key)): encoded(item) for key, item in value.items()}
    return plain(value)


def share(value: Fraction, *, up: bool = False) -> str:
    """One that is too long to write is rounded down, or `up`, and so stays a true bound."""
    if value.denominator > _LONGEST_DENOMINATOR:
        units = (math.ceil if up else math.floor)(value * _LONGEST_DENOMINATOR)
        value = Fraction(units, _LONGEST_DENOMINATOR)
    return str(value)


def row(schema: Schema, numbers: Floats) -> dict[str, Any]:
    """Without the columns that a pipeline drops, which often say whose row it is."""
    each = zip(schema.names, numbers.tolist(), schema.ignored.tolist(), strict=True)
    return {
        str(name): plain(schema.value(column, number))
        for column, (name, number, ignored) in enumerate(each)
        if not ignored
    }


def domain(own: Domain) -> dict[str, Any]:
    if not own.schema.ignored.any():
        return own.as_json
    each = zip(own.as_json.items(), own.schema.ignored.tolist(), strict=True)
    return {name: values for (name, values), ignored in each if not ignored}


def witness(
    own: Domain, numbers: Floats, prediction: Any, start: Floats | None = None
) -> dict[str, Any]:
    """A whole row, or its changes from `start`.

    The values of an observed group are those of someone else's row, so they are given only as the
    number of their combination.
    """
    schema, combinations = own.schema, {}
    told = ~schema.ignored if start is None else ~schema.ignored & ~same(numbers, start)
    for columns, seen in own.box.joint:
        if told[columns].any():
            place = same(seen, numbers[columns]).all(axis=1).argmax()
            combinations[str(schema.names[columns[0]])], told[columns] = int(place), False
    values = {
        str(schema.names[column]): plain(schema.value(column, numbers.item(column)))
        for column in np.flatnonzero(told).tolist()
    }
    return {"values": values, "combinations": combinations, "prediction": encoded(prediction)}


def same(first: Floats, second: Floats) -> Any:
    """Like `==`, except that one missing value equals another."""
    return (first == second) | (np.isnan(first) & np.isnan(second))
