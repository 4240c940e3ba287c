"""Which changes count as advice, and what each costs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.arrays import Floats
from suffice.columns.box import Box
from suffice.columns.domain import Domain
from suffice.columns.features import as_list, as_values
from suffice.columns.prices import Prices
from suffice.columns.values import Values, is_amount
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
        self.moves: dict[int, Values] = {}
        if change is not None:
            given = change if isinstance(change, Mapping) else dict.fromkeys(as_list(change))
            free = features.find_columns(given, "change")
            for column in set(self.keep) & set(free):
                raise BadInput(f"{schema.names[column]!r} is in both keep and change. Pick one.")
            self.keep = [column for column in range(len(schema.names)) if column not in free]
            for name, values in given.items():
                for column in features.find_columns([name] * (values is not None), "change"):
                    self.moves[column] = as_values(values, "change")
        self._narrowed(self.usual)  # A mistake shows before any row is searched.
        self.any = bool(self.keep or self.up or self.down or self.moves)

    @property
    def options(self) -> dict[str, Any]:
        """The same constraints, by column."""
        names = self.context.schema.names
        listed = {"keep": self.keep, "only_up": self.up, "only_down": self.down}
        named = {key: [names[column] for column in own] for key, own in listed.items()}
        return named | {"change": self.context.schema.by_name(self.moves)}

    def domain(self, case: Case) -> Domain:
        domain, row = self.context.domain(case, self.usual), case.values
        if not self.any:
            return domain
        box = self._narrowed(domain)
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

    def _narrowed(self, domain: Domain) -> Box:
        box = domain.box.copy()
        for column, values in self.moves.items():
            self.context.domains.narrow(box, column, values, "change")
        return box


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
    if not isinstance(distance.per_unit, Mapping | None):
        raise BadInput('Distance takes a dict of costs for each unit, such as {"Amount": 0.01}.')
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
