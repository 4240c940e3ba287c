"""Features: columns, or named groups of columns that are fixed or freed together."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.columns import names
from suffice.columns.column import Name
from suffice.columns.schema import Schema
from suffice.columns.values import OneOf, Range, Values
from suffice.errors import BadInput


def as_list(given: Any) -> list[Any]:
    """A lone name stands for a list of one."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def as_values(given: Any, where: str) -> Values:
    """A value, or a list of them, stands for a `OneOf`. A pair could as well mean a `Range`."""
    if isinstance(given, tuple):
        raise BadInput(f"{where} has {given!r}. Write Range(low, high), or OneOf(a, b).")
    return given if isinstance(given, Range | OneOf) else OneOf(*as_list(given))


@dataclass(frozen=True)
class Observed:
    """A group whose columns take only the combinations that occur in `data`."""

    columns: Iterable[Name]


class Features:
    """In the model's order. Searches see only the *members*: the features that the model reads."""

    def __init__(
        self, schema: Schema, groups: Mapping[Name, Any] | None, read: Bools, importance: Floats
    ) -> None:
        owner = _owners(schema, groups or {})
        self.columns: dict[Name, list[int]] = {}
        for column, name in enumerate(schema.names):
            self.columns.setdefault(owner.get(column, name), []).append(column)
        self.names, self._schema = tuple(self.columns), schema
        self._place = {name: i for i, name in enumerate(self.names)}
        self.grouped = bool(owner)
        self._group_of = {schema.names[column]: group for column, group in owner.items()}
        if not read.any():  # A constant model still needs something to search over.
            read = np.arange(len(read)) == 0
        members = self.columns.copy()  # The lists are shared, for there may be millions.
        for column in np.flatnonzero(~read).tolist():
            name = owner.get(column, schema.names[column])
            members[name] = [c for c in members[name] if c != column]
        observed = [name for name, own in (groups or {}).items() if isinstance(own, Observed)]
        observed = [name for name in observed if members[name]]
        self.observed = [self.columns_in_use([name]) for name in observed]
        members |= zip(observed, self.observed, strict=True)
        self.members = [name for name, own in members.items() if own]
        self.member_columns = [own for own in members.values() if own]
        self._member = {name: i for i, name in enumerate(self.members)}
        by_column = importance.tolist().__getitem__
        weight = [sum(map(by_column, own)) for own in self.member_columns]
        self.order: Ints = np.argsort(weight, kind="stable")

    def check(self, given: Any, where: str) -> list[Name]:
        """The named features, each once, in the order given."""
        for name in (found := as_list(given)):
            if not isinstance(name, Hashable) or name not in self.columns:
                if isinstance(name, Hashable) and name in self._group_of:
                    raise BadInput(
                        f"{where} names the column {name!r}, which is part of the group "
                        f"{self._group_of[name]!r}. Name the group."
                    )
                raise names.unknown(name, self.names, where)
        return list(dict.fromkeys(found))

    def in_order(self, given: Any, where: str) -> tuple[Name, ...]:
        places = sorted(self._place[name] for name in self.check(given, where))
        return tuple(self.names[place] for place in places)

    def columns_of(self, features: Iterable[Name]) -> list[int]:
        return [column for name in features for column in self.columns[name]]

    def columns_in_use(self, features: Iterable[Name]) -> list[int]:
        """Without those that a pipeline drops, whose values we do not read."""
        return [column for column in self.columns_of(features) if not self._schema.ignored[column]]

    def find_columns(self, given: Any, where: str) -> list[int]:
        """The columns meant by names of groups or of single columns."""
        found = []
        for name in as_list(() if given is None else given):
            is_feature = isinstance(name, Hashable) and name in self.columns
            found += self.columns[name] if is_feature else [self._schema.find(name, where)]
        return found

    def members_of(self, columns: Collection[int]) -> Bools:
        return np.array([any(c in columns for c in own) for own in self.member_columns])

    def numbers(self, features: Iterable[Name]) -> Ints:
        return np.array([self._member[name] for name in features if name in self._member], np.int64)

    def mask(self, features: Iterable[Name]) -> Bools:
        mask = np.zeros(len(self.members), bool)
        mask[self.numbers(features)] = True
        return mask

    def named(self, members: Bools) -> tuple[Name, ...]:
        return tuple([self.members[i] for i in members.nonzero()[0].tolist()])


def _owners(schema: Schema, groups: Mapping[Name, Any]) -> dict[int, Name]:
    if not isinstance(groups, Mapping):
        raise BadInput('groups must be a dict, such as {"loan": ["Amount", "Price"]}.')
    owner: dict[int, Name] = {}
    for group, given in groups.items():
        if not (columns := as_list(given.columns if isinstance(given, Observed) else given)):
            raise BadInput(f"The group {group!r} is empty. List its columns, or leave it out.")
        for name in columns:
            column = schema.find(name, f"The group {group!r}")
            if owner.setdefault(column, group) != group:
                raise BadInput(
                    f"Column {name!r} is in the groups {owner[column]!r} and {group!r}. "
                    "Put it in only one."
                )
    for group in groups:
        if group in schema.position and schema.position[group] not in owner:
            raise BadInput(f"The group {group!r} has the name of a column outside it. Rename it.")
    return owner
