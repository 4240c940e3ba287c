"""The values of a box as whole numbers along one inequality's sum, so that subset sums apply."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.columns.box import Box
from suffice.columns.points import plain_number
from suffice.engines.linear.layout import Layout
from suffice.engines.linear.sums import Sums
from suffice.engines.questions import NOTHING, UNDECIDED, Found
from suffice.engines.subset_sums.reach import find_sum

MOST_LISTED = 4096  # whole numbers of one column
_BITS = 57  # of the greatest sum. Rounding to these is far finer than the band.
_ZOOMS, _SAMPLES = 6, 65  # to invert a curve


class Mover(NamedTuple):
    """A column that the model reads, or a joint group of them."""

    columns: Ints
    ends: Floats  # (piece, end, column); a flat piece has one plain value at both
    listed: Floats | None  # (value, column): one for each term, unless there are too many


class Space:
    """A box, with a row in it."""

    def __init__(self, layout: Layout, box: Box, row: Floats) -> None:
        self.layout, self.model, self.box, self.row = layout, layout.model, box, row
        self.pieces, sizes = layout.pieces_from(row, box), self.model.by_column(row[None])[1][0]
        np.maximum.at(sizes, self.pieces.column, self.pieces.sizes.max(axis=1))
        self.size = float(sizes.sum())
        self.unit = math.ldexp(1.0, max(math.frexp(self.size)[1] - _BITS, -1000))
        self._lines: dict[bytes, Line] = {}
        self._exact: dict[bytes, bool] = {}

    @cached_property
    def movers(self) -> list[Mover]:
        return [self._mover(column) for column in np.unique(self.pieces.column).tolist()]

    def _mover(self, column: int) -> Mover:
        own, whole = self.pieces.of(column), self.box.whole.item(column)
        ends, sloped = self.pieces.ends[own].copy(), self.pieces.sloped[own]
        for columns, combinations in self.box.joint:
            if columns[0] == column:
                values = combinations[ends.astype(np.int64)]
                return Mover(columns, values, values[:, 0])
        for piece in np.flatnonzero(~sloped & (ends[:, 0] < ends[:, 1])).tolist():
            ends[piece] = plain_number(ends.item(piece, 0), ends.item(piece, 1), whole)
        listed = None
        if not sloped.any() or (whole and np.ptp(ends[sloped], axis=1).sum() <= MOST_LISTED):
            runs = [low + np.arange(high - low + 1) for low, high in ends[sloped]]
            listed = np.concatenate([ends[~sloped, 0], *runs])[:, None]
        return Mover(np.array([column]), ends[..., None], listed)

    def among(self, features: Bools) -> list[int]:
        """The movers of these features."""
        columns = self.layout.columns(features)
        return [i for i, mover in enumerate(self.movers) if columns[mover.columns[0]]]

    def line(self, signs: Floats) -> Line:
        if (key := signs.tobytes()) not in self._lines:
            self._lines[key] = Line(self, signs)
        return self._lines[key]

    def band(self, sums: Sums) -> Floats:
        """By inequality: twice as much as rounding can move it, ours and the library's together."""
        return sums.band(self.size)

    def is_exact(self, sums: Sums) -> bool:
        """Whether no sum is rounded, and different ones are more than four bands apart."""
        if (key := self.band(sums).tobytes()) not in self._exact:
            found = self.layout.scorecard.exactness(self.row, self.box, self.pieces, sums)
            self._exact[key] = found.step > 0
        return self._exact[key]

    def units(self, numbers: Floats) -> Ints:
        return np.asarray(np.rint(numbers / self.unit), np.int64)

    def within(self, low: float, high: float) -> tuple[int, int]:
        """The whole numbers of units in a window of sums, but for those that no sum comes near."""
        far = math.ldexp(self.unit, _BITS + 2)
        low, high = (min(max(end, -far), far) / self.unit for end in (low, high))
        return math.ceil(low), math.floor(high)


class Line:
    """The sum of the movers' terms, for scores that are added with these signs."""

    def __init__(self, space: Space, signs: Floats) -> None:
        self.space, self.signs = space, signs
        self._listed: dict[int, tuple[Ints, Floats]] = {}

    def terms(self, columns: Ints, values: Floats) -> Floats:
        """For values (..., column)."""
        terms = self.space.model.at(columns, values.reshape(-1, len(columns)).T)[0]
        return np.asarray(terms.sum(axis=0) @ self.signs).reshape(values.shape[:-1])

    @cached_property
    def ends(self) -> list[Floats]:
        """By mover, (piece, end)."""
        return [self.terms(mover.columns, mover.ends) for mover in self.space.movers]

    @cached_property
    def ranges(self) -> Floats:
        return np.array([(own.min(), own.max()) for own in self.ends]).reshape(-1, 2)

    def pushes(self, columns: Ints, values: Floats) -> Floats:
        """(..., push). Rounding is monotone: unless a push falls, the library's sum cannot."""
        model, flat = self.space.model, values.reshape(-1, len(columns))
        parts = [
            model.inputs.of(column, numbers)[..., None]
            * np.sign(model.weights.matrix[model.inputs.column == column] * self.signs)
            for column, numbers in zip(columns.tolist(), flat.T, strict=True)
        ]
        return np.concatenate(parts, axis=1).reshape(*values.shape[:-1], -1)

    def at_end(self, point: Floats, movers: Sequence[int], highest: bool) -> Floats:
        """The point with these movers where their terms are least, or greatest."""
        point = point.copy()
        for i in movers:
            mover, at = self.space.movers[i], self.ends[i].argsort(axis=None)[-int(highest)]
            point[mover.columns] = mover.ends[at // 2, at % 2]
        return point

    def _options(self, i: int) -> tuple[Ints, Floats]:
        if i not in self._listed:
            columns, _, listed = self.space.movers[i]
            assert listed is not None
            units, first = np.unique(self.space.units(self.terms(columns, listed)), True)
            self._listed[i] = units, listed[first]
        return self._listed[i]

    def find(self, movers: Sequence[int], low: float, high: float, budget: Budget) -> Found:
        """The row with these movers changed so that their terms add up to within the window.

        A mover with too many values to list counts as taking every term in its range. Where only a
        term that it lacks would do, the answer is undecided.
        """
        space, point = self.space, self.space.row.copy()
        listed = [i for i in movers if space.movers[i].listed is not None]
        smooth = [i for i in movers if space.movers[i].listed is None]
        least, most = self.ranges[smooth].sum(axis=0).tolist()
        options = [self._options(i)[0] for i in listed]
        table = np.empty((len(listed), max([2, *map(len, options)])), np.int64)
        for row, own in zip(table, options, strict=True):
            row[: len(own)], row[len(own) :] = own, own[-1]
        budget.spent += len(movers) // 8
        found, spare = None, (most - least) / 4
        # Leave the smooth movers room on both sides if that is easy, so that none is at an end.
        if spare and listed:
            with budget.at_most(64):
                window = space.within(low - most + spare, high - least - spare)
                found = find_sum(table, *window, budget)
        if found is None or not found.exists:
            found = find_sum(table, *space.within(low - most, high - least), budget)
        if not found.exists:
            return UNDECIDED if found.exists is None else NOTHING
        for i, own, value in zip(listed, options, found.values.tolist(), strict=True):
            point[space.movers[i].columns] = self._options(i)[1][own.searchsorted(value)]
        reached = int(found.values.sum()) * space.unit
        aim = max(low - reached, least) / 2 + min(high - reached, most) / 2
        for i in sorted(smooth, key=self._coarseness, reverse=True):  # The finest make up the rest.
            own_least, own_most = self.ranges[i].tolist()
            share = min(max((aim - least) / (most - least), 0.0), 1.0) if most > least else 0.0
            number, term = self._nearest(i, own_least + share * (own_most - own_least))
            point[space.movers[i].columns] = number
            aim, least, most = aim - term, least - own_least, most - own_most
        if smooth:
            columns = np.concatenate([space.movers[i].columns for i in movers])
            if not low <= self.sum(columns, point) <= high:
                return UNDECIDED
        return Found(True, (point,))

    def sum(self, columns: Ints | Bools, point: Floats) -> float:
        return float(self.space.model.by_column(point[None])[0][0, columns].sum(0) @ self.signs)

    def _coarseness(self, i: int) -> tuple[bool, float]:
        mover = self.space.movers[i]
        whole = self.space.box.whole[mover.columns[0]]
        numbers = np.nansum(np.ptp(mover.ends, axis=1)) if whole else np.inf
        return len(mover.ends) > 1, float(np.ptp(self.ranges[i]) / numbers)

    def _nearest(self, i: int, aim: float) -> tuple[float, float]:
        """The number of a mover whose term is nearest to the aim, and that term."""
        (columns, ends, _), terms = self.space.movers[i], self.ends[i]
        piece = np.abs(np.clip(aim, terms.min(axis=1), terms.max(axis=1)) - aim).argmin()
        (low, high), (at_low, at_high) = ends[piece, :, 0].tolist(), terms[piece].tolist()
        if at_low == at_high:
            return low, at_low
        whole, curved = self.space.box.whole[columns[0]], self.space.model.curved[columns[0]]
        for _ in range(_ZOOMS if curved else 0):
            numbers: Floats = np.linspace(low, high, _SAMPLES)
            numbers = np.round(numbers) if whole else numbers
            own = self.terms(columns, numbers[:, None])
            at = min(max(int(((own < aim) == (at_low < at_high)).sum()), 1), _SAMPLES - 1)
            if own[at - 1] != own[at]:
                (low, high), (at_low, at_high) = numbers[at - 1 : at + 1], own[at - 1 : at + 1]
        number = min(max(low + (aim - at_low) / (at_high - at_low) * (high - low), low), high)
        number = float(round(number)) if whole else number
        return number, at_low + (number - low) / (high - low) * (at_high - at_low)


def search_window(
    low: float,
    high: float,
    band: float,
    find: Callable[[float, float], Found],
    check: Callable[[Floats, bool], Found],
    exact: bool,
) -> Found:
    """Something that exists if a sum can be in the window, whose ends are known to within `band`.

    `check` gets each candidate, and whether it is a tie. If sums are `exact` there is at most one
    sum near each end, and what holds for one candidate there holds for all.
    """
    if low - band > high + band:
        return NOTHING
    result, margin = NOTHING, 2 * band
    windows = (
        (low + margin, high - margin),
        (low - band, low + margin),
        (high - margin, high + band),
    )
    for edge, window in enumerate(windows):
        if window[0] > window[1] or (found := find(*window)).exists is False:
            continue
        if found.exists and (exact or not edge):
            found = check(found.points[0], exact and edge > 0)
            if found.exists:
                return found
        if found.exists is not False or not edge:
            result = UNDECIDED
    return result


def orientations(sums: Sums) -> Floats | None:
    """By inequality, 1 or -1 for its direction along the first's sum; None if one is across it."""
    first = sums.signs[:, :1]
    along, against = ((sums.signs == sign * first).all(axis=0) for sign in (1, -1))
    return np.where(along, 1.0, -1.0) if (along | against).all() else None
