"""A finite list of inputs, on which a plain forward pass says what a replacement does."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats, Ints
from suffice.engines.neurons.behaviour import Borders
from suffice.engines.neurons.dense import Dense, denominator_of
from suffice.engines.neurons.fills import Fill
from suffice.engines.neurons.kernel.state import DOUBTFUL, FAILS, HOLDS

_AT_ONCE = 2**22  # values of neurons
_UNDERFLOW = 1e-200  # more than all that is lost below the smallest floats


@dataclass(eq=False)
class Cases:
    """Each row stems from one of the user's inputs, its origin, and has a prediction to keep."""

    dense: Dense
    first: int  # the first layer in which anything is replaced
    fill: Fill
    borders: Borders
    rows: Floats
    origins: Ints
    top: Floats  # the values of that first layer
    maybe: Floats  # A border is surely not passed below this,
    sure: Floats  # and surely is above this.

    @staticmethod
    def of(
        dense: Dense, first: int, fill: Fill, rows: Floats, origins: Ints, borders: Borders
    ) -> Cases:
        layers = dense.run(inputs := dense.inputs(rows))
        reach = np.add(*borders.both(dense.reach(inputs, fill.of(fill.reach, origins))))
        passing = failing = borders.bound.astype(np.float64)
        band = dense.relative_error * (reach + np.abs(passing)) + _UNDERFLOW
        if (unit := _unit(dense, fill, inputs, reach, borders)) is not None:
            passing, failing = attainable(borders, unit)
        else:
            noise = dense.noise(layers, fill.of(fill.values, origins))
            band += borders.blur + np.add(*borders.both(noise))
        ends = passing - band, failing + band
        return Cases(dense, first, fill, borders, rows, origins, layers[first], *ends)

    def joined(self, other: Cases) -> Cases:
        borders = Borders(*map(np.concatenate, zip(self.borders, other.borders, strict=True)))
        names = "rows", "origins", "top", "maybe", "sure"
        arrays: Any = {n: np.concatenate([getattr(self, n), getattr(other, n)]) for n in names}
        return replace(self, borders=borders, **arrays)

    def fills(self, rows: Any) -> Floats:
        return self.fill.of(self.fill.values, self.origins[rows])

    def __len__(self) -> int:
        return len(self.rows)

    def run(self, replaced: Bools, rows: Any) -> list[Floats]:
        return self.dense.run(self.top[rows], self.first, replaced, self.fills(rows))

    def rulings(self, replaced: Bools, rows: Ints) -> NDArray[np.int8]:
        """By row: whether the prediction stays."""
        borders, scores = self.borders.take(rows), self.run(replaced, rows)[-1]
        values = borders.values(scores)
        lost, kept = (values < self.maybe[rows]).any(axis=1), (values > self.sure[rows]).all(axis=1)
        rulings = np.where(kept, HOLDS, np.where(lost, FAILS, DOUBTFUL)).astype(np.int8)
        if len(close := np.flatnonzero(rulings == DOUBTFUL)):
            rulings[close] = self._closely(replaced, rows[close], scores[close])
        return rulings

    def _closely(self, replaced: Bools, rows: Ints, scores: Floats) -> Ints:
        dense, fill, borders = self.dense, self.fill, self.borders.take(rows)
        origins = self.origins[rows]
        if dense.exact:
            bits = self.rows[rows].astype(np.int64).astype(object)
            exact = dense.run(bits, 0, replaced, fill.of(fill.exact, origins))[-1]
            return np.where(borders.inside(exact).all(axis=1), HOLDS, FAILS)
        fills, blurred = (
            fill.of(fill.values, origins),
            dense.relative_error * fill.of(fill.reach, origins),
        )
        error = np.add(*borders.both(dense.errors(self.rows[rows], replaced, fills, blurred)))
        apart, inside = np.abs(borders.values(scores) - borders.bound), borders.inside(scores)
        clear = (apart > error + borders.blur) | ((apart == 0) & (error == 0))
        lost, kept = (clear & ~inside).any(axis=1), (clear & inside).all(axis=1)
        return np.where(kept, HOLDS, np.where(lost, FAILS, DOUBTFUL))

    def pull(self, replaced: Bools, rows: Ints, keeps: bool) -> Floats:
        """By neuron: how much the goal gains, to first order, if it is computed and not replaced.

        The rows that are nearest to failing count most.
        """
        layers = self.run(replaced, rows)
        leads = self.borders.take(rows).values(layers[-1]) - self.sure[rows]
        spread = np.abs(leads.min(axis=1)).mean() / 2 + _UNDERFLOW
        weight = np.exp(-(leads - leads.min(axis=1, keepdims=True)) / spread)
        urgency = leads.min(axis=1, keepdims=True) / spread * (1 if keeps else -1)
        weight *= np.exp(urgency.min() - urgency) / weight.sum(axis=1, keepdims=True)
        return np.asarray(
            self._effects(replaced, rows, layers, weight if keeps else -weight).sum(0)
        )

    def _parts(self) -> list[Ints]:
        return np.array_split(np.arange(len(self)), 1 + len(self) * self.dense.count // _AT_ONCE)

    def idle(self, replaced: Bools) -> Bools:
        """By neuron: whether it computes just what would replace it, on every row."""
        idle, start = np.ones(len(replaced), bool), self.dense.start[self.first]
        for rows in self._parts():
            outputs = np.hstack(self.run(replaced, rows)[:-1])
            idle[start:] &= (outputs == self.fills(rows)[:, start:]).all(axis=0)
        return idle

    def tightest(self, replaced: Bools, keeps: bool, most: int) -> tuple[Ints, Floats, Floats]:
        """The borders that are nearest to failing the goal: their rows, their leads, and (borders,
        neurons) what a lead gains, to first order, if a neuron is computed and not replaced."""
        values = np.vstack(
            [self.borders.take(rows).values(self.run(replaced, rows)[-1]) for rows in self._parts()]
        )
        leads = values - self.sure if keeps else self.maybe - values
        if not keeps:  # One border a row is enough to cross.
            leads[np.arange(leads.shape[1]) != leads.argmax(axis=1)[:, None]] = np.inf
        places = np.argpartition(leads, min(most, leads.size - 1), axis=None)[:most]
        places = places[np.argsort(leads.flat[places])][: np.count_nonzero(leads < np.inf)]
        rows, sides = np.divmod(places, leads.shape[1])
        weight = (sides[:, None] == np.arange(leads.shape[1])) * (1.0 if keeps else -1.0)
        effects = self._effects(replaced, rows, self.run(replaced, rows), weight)
        return rows, leads[rows, sides], effects

    def _effects(self, replaced: Bools, rows: Ints, layers: list[Floats], weight: Floats) -> Floats:
        """(rows, neurons), on each row's weighted sum of its leads."""
        dense, borders, fills = self.dense, self.borders.take(rows), self.fills(rows)
        carry, lines = np.zeros((len(rows), dense.widths[-1] + 1)), np.arange(len(rows))[:, None]
        np.add.at(carry, (lines, borders.plus), weight)
        np.add.at(carry, (lines, borders.minus), -weight)
        carry, effects = carry[:, :-1], np.zeros((len(rows), dense.count))
        live: Any = slice(None)
        for at in range(len(dense.leaks) - 1, self.first - 1, -1):
            span, values = dense.spans[at], layers[at - self.first]
            carry, live = carry @ dense.floats.weights[at][:, live].T, ~replaced[span]
            effects[:, span] = carry * (values - fills[:, span])
            carry = carry[:, live] * np.where(values[:, live] > 0, 1.0, dense.leaks[at - 1])
        return effects


def _unit(dense: Dense, fill: Fill, inputs: Floats, reach: Floats, borders: Borders) -> int | None:
    """A denominator of all the scores, if the model never rounds any."""
    if dense.denominator is None or fill.denominator is None:
        return None
    unit = dense.denominator * fill.denominator
    if dense.exact:
        return unit
    unit *= denominator_of(inputs) or 0
    binary = 0 < unit < 2**53 and unit & (unit - 1) == 0
    fits = binary and unit * reach.max(initial=0) * dense.roundoff < 0.25
    return unit if fits and denominator_of(borders.bound) else None


def attainable(borders: Borders, unit: int) -> tuple[Floats, Floats]:
    """Among the multiples of one over `unit`: the least that passes each border, and the next."""
    known: dict[tuple[Any, bool], tuple[float, float]] = {}
    pairs = list(
        zip(borders.bound.ravel().tolist(), borders.inclusive.ravel().tolist(), strict=True)
    )
    for bound, inclusive in set(pairs):
        units = Fraction(bound) * unit
        least = math.ceil(units) if inclusive else math.floor(units) + 1
        known[bound, inclusive] = least / unit, (least - 1) / unit
    both = np.array([known[pair] for pair in pairs]).reshape(*borders.bound.shape, 2)
    return both[..., 0], both[..., 1]
