"""The reasons that, read as rules, cover the most rows."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from suffice.answers.reason import Reason
from suffice.answers.wording import condition
from suffice.arrays import Bools, Floats, Ints
from suffice.columns.column import Name
from suffice.columns.features import as_values
from suffice.columns.rounding import short_number
from suffice.columns.values import OneOf, Range, Values
from suffice.reports.listed import Listed, within

_CANDIDATES = 1000  # Each is tried on every row, so their number must not grow with the rows.
_FIRST_OF_A_CLASS = 50  # so that a rare class has some
_RULES_A_CLASS, _RULES_IN_ALL = 5, 12
_ROOM = 40_000  # letters a rule

Conditions = tuple[tuple[Name, Values], ...]


class Rule(NamedTuple):
    prediction: str
    text: str
    cut: bool  # Some conditions are left out of the text.
    size: int
    covers: int
    adds: int  # the rows that no rule before it covers


class Candidates:
    """`by_class` gives each prediction rules of its own."""

    def __init__(self, listed: Listed, by_class: bool) -> None:
        self._listed, self._by_class = listed, by_class
        self._stride = math.ceil(len(listed.values) / _CANDIDATES)
        self._rows: dict[tuple[str, Conditions], list[int]] = {}
        self._seen: Counter[str] = Counter()
        self.tried = 0

    def add(self, at: int, reason: Reason) -> None:
        self._seen[prediction := reason.describe(reason.prediction)] += 1
        if at % self._stride == 0 or (
            self._by_class and self._seen[prediction] <= _FIRST_OF_A_CLASS
        ):
            conditions = (reason.conditions or {}).items()
            key = prediction, tuple((name, as_values(held, "A rule")) for name, held in conditions)
            self._rows.setdefault(key, []).append(at)
            self.tried += 1

    def best(self) -> list[Rule]:
        """Each in turn is the one that covers most of the rows that are left."""
        keys = sorted(self._rows, key=lambda key: len(key[1]))  # Of equals, the shortest wins.
        covered = np.array([self._covered(key[1], self._rows[key]) for key in keys])
        rules = []
        for wanted in self._seen if self._by_class else [None]:
            own = np.flatnonzero([wanted in (None, prediction) for prediction, _ in keys])
            left = covered[own]
            for _ in range(_RULES_A_CLASS if self._by_class else _RULES_IN_ALL):
                counts = left.sum(axis=1)
                if not counts.any():
                    break
                (prediction, conditions), rows = keys[best := own[counts.argmax()]], covered[best]
                text, cut = within(self._words(conditions, rows), _ROOM)
                numbers = len(conditions), int(rows.sum()), int(counts.max())
                rules.append(Rule(prediction, text, cut, *numbers))
                left &= ~rows
        return rules

    def _covered(self, conditions: Conditions, own: list[int]) -> Bools:
        """The proof is about the domain, and beyond it only about the rows that it was made for."""
        listed, schema = self._listed, self._listed.domain.schema
        alive: Ints = np.flatnonzero(listed.inside)
        certain = listed.inside[own].sum()
        for name, held in conditions:
            if len(alive) <= certain:
                break
            column = schema.position[name]
            alive = alive[self._meets(column, held, listed.values[alive, column])]
        covered = np.zeros(len(listed.values), bool)
        covered[alive] = covered[own] = True
        return covered

    def _meets(self, column: int, held: Values, numbers: Floats) -> Bools:
        schema = self._listed.domain.schema
        if isinstance(held, Range):
            met = (held.low <= numbers) & (numbers <= held.high)
        elif schema.categorical[column]:
            met = np.isin(numbers, [schema.category(column, own, "A rule") for own in held.values])
        else:
            met = np.isin(numbers, held.values)
        return np.where(np.isnan(numbers), held.missing, met)

    def _words(self, conditions: Conditions, rows: Bools) -> Iterator[str]:
        domain = self._listed.domain
        for name, held in conditions:
            numbers = self._listed.values[rows, domain.schema.position[name]]
            yield condition(name, _rounded(held, domain[name], numbers), domain[name])


def _rounded(held: Values, domain: Values, covered: Floats) -> Values:
    """Inwards, but past no covered value, so that the rule as it is shown has the same coverage."""
    if isinstance(held, OneOf) or isinstance(domain, OneOf) or held.whole:
        return held
    low, high = held.low, held.high
    if math.isfinite(low) and low != domain.low:
        least = float(np.fmin.reduce(covered, initial=high))
        low = short_number(low, least, math.nextafter(low, -math.inf))
    if math.isfinite(high) and high != domain.high:
        most = float(np.fmax.reduce(covered, initial=low))
        high = short_number(most, high, math.nextafter(high, math.inf))
    return replace(held, low=low, high=high)
