"""From a record's spellings back to the model's numbers, boxes and outcomes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from suffice.arrays import Floats
from suffice.columns.box import Box
from suffice.columns.column import kinds_of
from suffice.columns.domain import restrict
from suffice.columns.schema import Schema
from suffice.columns.values import OneOf, Range, Values, plain
from suffice.decisions.decision import Decision
from suffice.models.goal import Goal
from suffice.records.encoding import encoded
from suffice.records.shapes import FRACTION, NUMBER, Misshapen


class Decoder:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        in_use = np.flatnonzero(~schema.ignored).tolist()
        self.columns = {str(schema.names[column]): column for column in in_use}
        self._categories = {
            at: {plain(category): float(i) for i, category in enumerate(column.categories)}
            for at, column in enumerate(kinds_of(schema.columns))
            if column.categories is not None
        }

    def column(self, key: Any) -> int:
        if key not in self.columns:
            raise Misshapen(f"it names the column {key!r:.40}, which the model does not take")
        return self.columns[key]

    def number(self, column: int, value: Any) -> float:
        schema = self.schema
        if value is None:
            number = math.nan if schema.takes_missing[column] else None
        elif column in self._categories:
            number = self._categories[column].get(value)
        else:
            fits = (
                NUMBER.accepts(value) and schema.low[column] <= float(value) <= schema.high[column]
            )
            number = float(value) if fits and not (schema.bits and value % 1) else None
        if number is None:
            raise Misshapen(f"the model takes no {value!r:.40} for {schema.names[column]!r}")
        return number

    def require_every_column(self, given: Mapping[str, Any], what: str) -> None:
        for key in (key for key in self.columns if key not in given):
            raise Misshapen(f"its {what} lacks the column {key!r}")

    def changed(self, row: Floats, values: Mapping[str, Any]) -> Floats:
        row = row.copy()
        for key, value in values.items():
            row[self.column(key)] = self.number(self.column(key), value)
        return row

    def row(self, values: Mapping[str, Any]) -> Floats:
        """A dropped column is 0."""
        self.require_every_column(values, "row")
        return self.changed(np.zeros(len(self.schema.names)), values)

    def values(self, column: int, given: Mapping[str, Any]) -> Values:
        if "values" not in given:
            return _range(given)
        listed = (self.schema.value(column, self.number(column, one)) for one in given["values"])
        return OneOf(*listed, missing=given["missing"])

    def by_column(self, given: Mapping[str, Any]) -> dict[int, Values]:
        return {self.column(key): self.values(self.column(key), own) for key, own in given.items()}

    def by_name(self, given: Mapping[str, Any]) -> dict[Any, Values]:
        return self.schema.by_name(self.by_column(given))

    def within(self, outer: Box, conditions: Mapping[str, Any]) -> Box:
        """`outer`, with these columns replaced."""
        box = outer.copy()
        for column, values in self.by_column(conditions).items():
            restrict(box, self.schema, column, values, "The record")
        return box


def _range(given: Mapping[str, Any]) -> Range:
    return Range(given["low"], given["high"], whole=given["whole"], missing=given["missing"])


def label(decision: Decision, given: Any) -> Any:
    """A prediction, a target or a rule's conclusion, as the `Explainer` knows it."""
    if decision.tuples and isinstance(given, list):
        return tuple(_amount(decision, one) for one in given)
    if decision.classes is None and not decision.tuples:
        return _range(given) if isinstance(given, dict) else _amount(decision, given)
    return decision.label(outcome(decision, given))


def outcome(decision: Decision, given: Any) -> Any:
    if decision.tuples != isinstance(given, list) or isinstance(given, dict):
        raise Misshapen("it holds a prediction of another kind than the model's")
    if decision.tuples or decision.classes is None:
        return label(decision, given)
    if given not in (known := encoded(decision.classes)):
        raise Misshapen(f"it names the class {given!r:.40}, which its settings lack")
    return known.index(given)


def _amount(decision: Decision, given: Any) -> Any:
    if decision.copy.schema.bits and (type(given) is int or FRACTION.accepts(given)):
        return given if type(given) is int else Fraction(given)
    if not NUMBER.accepts(given):
        raise Misshapen(f"it has {given!r:.40} as a prediction, where the model gives a number")
    return float(given)


def sought(decision: Decision, claim: Mapping[str, Any]) -> Goal:
    """What a point would have to meet to flip the row, or to break the rule."""
    if claim["kind"] == "rule":
        return decision.exactly(label(decision, claim["prediction"]), "prediction").opposite
    margin = claim.get("margin", 0.0)
    if claim.get("target") is not None:
        return decision.exactly(label(decision, claim["target"]), "target", margin)
    return decision.other_than(outcome(decision, claim["prediction"]), margin)
