"""Which changes count as advice, and what each costs."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.arrays import Floats
from suffice.columns.domain import Domain, restrict
from suffice.columns.features import as_list
from suffice.columns.prices import Prices
from suffice.columns.values import OneOf, Range, is_amount
from suffice.errors import BadInput
from suffice.queries.context import Case, Context


@dataclass(frozen=True)
class Distance:
    """Cost by how far the columns move, in total.

    `per_unit` gives a column's cost for each unit moved, or for any change of category. The other
    columns cost 1 for a move across their whole domain.
    """

    per_unit: Mapping[Any, float] | None = None


class Constraints:
    def __init__(
        self, context: Context, keep: Any, only_up: Any, only_down: Any, change: Any, blanks: bool
    ) -> None:
        self.context, schema, features = context, context.schema, context.features
        usual = context.domains.usual
        self.usual = usual if blanks else usual.without_missing
        self.never_blanks = self.usual is not usual
        self.keep = features.find_columns(keep, "keep")
        self.up = features.find_columns(only_up, "only_up")
        self.down = features.find_columns(only_down, "only_down")
        for column in self.up + self.down:
            if schema.columns[column].categories is not None:
                raise BadInput(
                    f"Column {schema.names[column]!r} holds categories, which have no up or down. "
                    "List the ones that it may become in change."
                )
        self.moves: dict[int, Any] = {}
        if change is not None:
            given = change if isinstance(change, Mapping) else dict.fromkeys(as_list(change))
            for name, values in given.items():
                self.moves |= dict.fromkeys(
                    features.find_columns([name], "change"), _values(values)
                )
            for column in set(self.keep) & set(self.moves):
                raise BadInput(f"{schema.names[column]!r} is in both keep and change. Pick one.")
            self.keep = [column for column in range(len(schema.names)) if column not in self.moves]
        self.stated = usual.box.copy()
        self.moves = {column: values for column, values in self.moves.items() if values is not None}
        for column, values in self.moves.items():
            restrict(self.stated, schema, column, values, "change")
            # Whole numbers stay whole, where the range leaves any.
            low, high = self.stated.low[column], self.stated.high[column]
            if isinstance(values, Range) and np.ceil(low) <= high:
                self.stated.whole[column] |= usual.box.whole[column]
        self.any = bool(self.keep or self.up or self.down or self.moves)

    def domain(self, case: Case) -> Domain:
        domain, row = self.context.domain(case, self.usual), case.values
        if not self.any:
            return domain
        box = domain.box.copy()
        for column, values in self.moves.items():
            box.adopt(column, self.stated)
            if isinstance(values, Range):  # An open end stays at the domain's.
                box.low[column] = max(box.low[column], _end(values.low, domain.box.low[column]))
                box.high[column] = min(box.high[column], _end(values.high, domain.box.high[column]))
        box.low[self.up] = np.fmax(box.low[self.up], row[self.up])
        box.high[self.down] = np.fmin(box.high[self.down], row[self.down])
        box.missing[self.up + self.down] = False
        box = self.context.domains.near(box, row)
        low, high = box.ends()
        stuck = np.flatnonzero((low > high) & ~box.missing).tolist()
        # A missing value is neither above nor below any number.
        for column in self.keep + stuck + [c for c in self.up + self.down if np.isnan(row[c])]:
            box.pin(column, row.item(column))
        return Domain(domain.schema, box, domain.origin)


def _end(given: float, otherwise: float) -> float:
    return given if math.isfinite(given) else otherwise


def _values(given: Any) -> Range | OneOf | None:
    if given is None or isinstance(given, Range | OneOf):
        return given
    if isinstance(given, tuple):
        raise BadInput(f"change has {given!r}. Write Range(low, high), or OneOf(a, b).")
    return OneOf(*as_list(given))


def _amount(value: Any, name: Any) -> float:
    if not is_amount(value):
        raise BadInput(
            f"The cost of {name!r} is {value!r}. Give a finite number, 0 or more; "
            "a column that cannot change goes in keep."
        )
    return float(value)


def feature_costs(context: Context, cost: Any) -> Floats:
    """By member. One that is not named costs 1."""
    if not isinstance(cost, Mapping):
        raise BadInput(
            f'cost is {cost!r}. Give a dict from features to costs, "distance", or a Distance.'
        )
    features = context.features
    features.check(list(cost), "cost")
    amounts = {name: _amount(value, name) for name, value in cost.items()}
    return np.array([amounts.get(name, 1.0) for name in features.members])


def distance_prices(context: Context, distance: Distance) -> Prices:
    schema, (low, high) = context.schema, context.domains.usual.box.ends()
    unbounded = (low <= -schema.largest) | (high >= schema.largest)
    per_unit, per_switch = (prices.copy() for prices in context.nearness)
    for name, value in (distance.per_unit or {}).items():
        column = schema.find(name, "cost")
        per_switch[column] = amount = _amount(value, name)
        if schema.columns[column].categories is None:
            per_switch[column] /= per_unit[column]  # Filling a gap is as dear as the longest move.
            per_unit[column] = amount
        unbounded[column] = False
    for column in np.flatnonzero(unbounded & context.model.read)[:1].tolist():
        raise BadInput(
            f"Column {schema.names[column]!r} has no bounds to measure a distance by. "
            "Give the Explainer data or a domain, or price each unit with Distance({...})."
        )
    return Prices(per_unit, per_switch)
