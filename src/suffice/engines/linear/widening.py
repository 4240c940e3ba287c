"""Give each column of a reason in turn all the values that the slack left over can pay for."""

from __future__ import annotations

import math

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.engines.linear.margins import Margins
from suffice.engines.linear.sums import HIGH, LOW
from suffice.engines.protocol import Widened

_AROUND = 10.0 ** -np.arange(1, 17)
_SPREAD = np.concatenate([-_AROUND, [0.0], _AROUND])  # around a guess, as shares of the bracket
_EVENLY = np.arange(1, 16) / 16
_NEXT = np.array([-1.0, 1.0])


class Widening:
    """For a goal with one inequality to an option, and held features that leave some slack."""

    def __init__(self, margins: Margins, held: Bools) -> None:
        self._margins, self._held = margins, held
        pieces = margins.pieces
        values = margins.sums.values(pieces.terms, pieces.sizes)
        self._rises = values - margins.values[pieces.column, None]  # (piece, end, side, inequality)
        self._first = pieces.column.searchsorted(np.arange(len(margins.row) + 1)).tolist()
        self._doubts: list[float] = []  # values that are left out for their rounding alone

    def run(self, columns: Ints, budget: Budget) -> Widened:
        margins, box = self._margins, self._margins.box.copy()
        for column in np.flatnonzero(margins.layout.columns(self._held)).tolist():
            box.pin(column, margins.row.item(column))
        self._slack, self._box, undecided = margins.slack(self._held), box, []
        for column in columns.tolist():
            if budget.exhausted:
                undecided.append(column)
                continue
            budget.spent += 1
            undecided += [] if self._widen(column) else [column]
        return Widened(box, undecided)

    def _widen(self, column: int) -> bool:
        """Whether it is known that the column could be no wider."""
        margins, outer, box = self._margins, self._margins.box, self._box
        own, value = slice(*self._first[column : column + 2]), margins.row.item(column)
        self._column, self._doubts = column, []
        ends, room = margins.pieces.ends[own], self._slack + self._rises[own]
        safe: Bools = np.minimum.reduce(room[:, :, LOW], axis=2) > 0
        ranged = 0 if column in outer.listed else len(ends) - outer.missing.item(column)
        self._least = self._slack  # the room at the worst value taken so far
        for piece in range(ranged, len(ends)):
            if safe[piece, 0]:
                self._take(room[piece, 0])
            else:
                self._doubt(ends.item(piece, 0), room[piece, 0])
        low, high, known = value, value, True
        if ranged:
            numbers, room = ends[:ranged].ravel(), room.reshape(-1, *room.shape[2:])
            good, start, at_start = safe[:ranged].ravel(), value, self._slack
            if value != value:  # Any one run of numbers will do.
                start, at_start, known = self._anchor(numbers, room, good)
                self._take(at_start)
            if start == start:
                at = int(numbers.searchsorted(start))
                low = self._walk(start, at_start, numbers, room, good, range(at - 1, -1, -1))
                high = self._walk(start, at_start, numbers, room, good, range(at, len(numbers)))
        for number in self._doubts:
            shift = margins.shift.copy()
            known &= self._is_unsafe(number)
            if (shift != margins.shift).any():  # A tie was ruled on, so the doubt is gone.
                self._slack = self._slack + (margins.shift - shift)
                return self._widen(column)
        box.adopt(column, outer)
        box.missing[column] = value != value or (outer.missing[column] and safe[-1, 0])
        if column in outer.listed:
            numbers = np.union1d(ends[safe[:, 0], 0], [value])
            box.only(column, numbers[numbers == numbers])
        else:
            box.low[column], box.high[column] = (low, high) if low == low else (np.inf, -np.inf)
        self._slack = self._least
        return known

    def _room_at(self, numbers: Floats) -> Floats:
        """The slack that would be left with the column at each of these."""
        terms, sizes = self._margins.model.at(np.array([self._column]), numbers[None])
        values = self._margins.sums.values(terms[0], sizes[0])
        return np.asarray(self._slack + (values - self._margins.values[self._column]))

    def _take(self, room: Floats) -> None:
        self._least = np.minimum(self._least, room)

    def _doubt(self, number: float, room: Floats) -> None:
        if room[HIGH].min() >= 0:
            self._doubts.append(number)

    def _anchor(self, numbers: Floats, room: Floats, good: Bools) -> tuple[float, Floats, bool]:
        """A safe number or NaN, the room there, and whether NaN is known to be all there is."""
        for end in np.flatnonzero(good)[-1:].tolist():
            return numbers.item(end), room[end], True
        known, model, column = True, self._margins.model, self._column
        for end in range(0, len(numbers), 2):  # A slope may be safe only in its middle.
            (low, high), (at_low, at_high) = numbers[end : end + 2], room[end : end + 2, HIGH]
            share = at_low / np.where(at_low == at_high, np.inf, at_low - at_high)
            since, until = share[at_low < 0].max(initial=0), share[at_high < 0].min(initial=1)
            if ((at_low < 0) & (at_high < 0)).any() or since > until:
                continue
            guesses = self._numbers(low, high, np.append((since + until) / 2, _EVENLY))
            rooms = self._room_at(guesses)
            for at in np.flatnonzero(rooms[:, LOW].min(axis=1) > 0)[:1].tolist():
                return guesses.item(at), rooms[at], True
            # Along a straight slope, the whole numbers beside the middle were the only hope.
            straight = self._margins.box.whole[column] and not model.curved[column]
            known &= bool(straight and rooms[:, HIGH].min(axis=1).max() < 0)
        return np.nan, self._slack, known

    def _numbers(self, start: float, stop: float, shares: Floats) -> Floats:
        """Values of the column, in order from `start` to `stop`."""
        numbers: Floats = start + (stop - start) * shares
        if self._margins.box.whole[self._column]:
            numbers = np.rint(np.concatenate([numbers, numbers[0] + _NEXT]))
        numbers = np.sort(np.clip(numbers, min(start, stop), max(start, stop)))
        return numbers if start < stop else numbers[::-1]

    def _walk(
        self, last: float, at_last: Floats, ends: Floats, room: Floats, good: Bools, path: range
    ) -> float:
        """The furthest safe number along these ends of pieces."""
        for end in path:
            if not good[end]:
                if end % 2 == (path.step > 0):  # The far end of the piece that `last` is in.
                    return self._crossing(last, at_last, ends.item(end), room[end])
                self._doubt(ends.item(end), room[end])
                break
            last, at_last = ends.item(end), room[end]
            self._take(at_last)
        return last

    def _crossing(self, safe: float, at_safe: Floats, unsafe: float, at_unsafe: Floats) -> float:
        """Close in on where a slope uses up the room. One round does it for a straight one."""
        whole = self._margins.box.whole.item(self._column)
        straight = not self._margins.model.curved.item(self._column)
        # A little is kept back, so that later columns can still take values that lose nothing.
        reserve = (not whole) * (at_safe[HIGH] - at_safe[LOW]) / 4
        while abs(unsafe - safe) > 1 if whole else math.nextafter(safe, unsafe) != unsafe:
            left, fall = at_safe[LOW], at_safe[LOW] - at_unsafe[LOW]
            if whole and straight and min((at_safe[HIGH] - fall / abs(unsafe - safe)).tolist()) < 0:
                return safe  # The very next number is too far.
            short = at_unsafe[LOW] <= reserve
            if not whole and any((short & (left <= 4 * reserve)).tolist()):
                break  # What is left is less than the rounding band.
            guess = ((left - 2 * reserve)[short] / fall[short]).min()
            shares = np.concatenate([[guess], guess * (1 + _SPREAD), _EVENLY])
            numbers = self._numbers(safe, unsafe, shares)
            room, before = self._room_at(numbers), (safe, unsafe)
            count = int(np.append((room[:, LOW] > reserve).all(axis=1), False).argmin())
            if count:
                safe, at_safe = numbers.item(count - 1), room[count - 1]
                self._take(at_safe)
            if count < len(numbers):
                unsafe, at_unsafe = numbers.item(count), room[count]
            if (safe, unsafe) == before:
                break
        if whole:
            self._doubt(unsafe, at_unsafe)
        return safe

    def _is_unsafe(self, number: float) -> bool:
        """Whether the original confirms that with this value some point meets the goal."""
        margins, box = self._margins, self._box.copy()
        box.listed.pop(self._column, None)
        box.pin(self._column, number)
        terms, sizes = margins.model.by_column(margins.row[None])
        inner = Margins(margins.layout, margins.row, box, margins.goal, terms[0], sizes[0])
        near = np.flatnonzero(self._room_at(np.array([number]))[0, LOW] <= 0).tolist()
        return any(margins.meets(inner.corner(np.ones(len(box.low), bool), k)) for k in near)
