"""Give each column of a reason in turn all the values that the slack left over can pay for."""

from __future__ import annotations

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
        self._values = margins.sums.values(margins.pieces.terms, margins.pieces.sizes)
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
        own, value = margins.pieces.of(column), margins.row.item(column)
        self._column, self._home, self._doubts = column, margins.values[column], []
        ends, room = margins.pieces.ends[own], self._room(self._values[own])
        safe = (room[..., LOW, :] > 0).all(axis=-1)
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
            if start == start:
                self._take(at_start)
                at = int(numbers.searchsorted(start))
                low = self._walk(start, at_start, numbers, room, good, range(at - 1, -1, -1))
                high = self._walk(start, at_start, numbers, room, good, range(at, len(numbers)))
        shift = margins.shift.copy()
        known &= all([self._is_unsafe(number) for number in self._doubts])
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

    def _room(self, values: Floats) -> Floats:
        """The slack that would be left with the column at these values."""
        return np.asarray(self._slack + (values - self._home))

    def _room_at(self, numbers: Floats) -> Floats:
        terms, sizes = self._margins.model.at(np.array([self._column]), numbers[None])
        return self._room(self._margins.sums.values(terms[0], sizes[0]))

    def _take(self, room: Floats) -> None:
        self._least = np.minimum(self._least, room)

    def _doubt(self, number: float, room: Floats) -> None:
        if room[HIGH].min() >= 0:
            self._doubts.append(number)

    def _anchor(self, numbers: Floats, room: Floats, good: Bools) -> tuple[float, Floats, bool]:
        """A safe number or NaN, the room there, and whether NaN is known to be all there is."""
        for end in np.flatnonzero(good)[-1:].tolist():
            return numbers.item(end), room[end], True
        known = True
        for end in range(0, len(numbers), 2):  # A slope may be safe only in its middle.
            (low, high), pair = numbers[end : end + 2].tolist(), room[end : end + 2]
            if (pair[:, HIGH].max(axis=0) < 0).any():
                continue
            at_low, at_high = pair[:, LOW]
            share = at_low / np.where(at_low == at_high, np.inf, at_low - at_high)
            since, until = share[at_low <= 0].max(initial=0), share[at_high <= 0].min(initial=1)
            guesses = self._numbers(low, high, np.append((since + until) / 2, _EVENLY))
            rooms = self._room_at(guesses)
            for at in np.flatnonzero(rooms[:, LOW].min(axis=1) > 0)[:1].tolist():
                return guesses.item(at), rooms[at], True
            known = False
        return np.nan, self._slack, known

    def _numbers(self, start: float, stop: float, shares: Floats) -> Floats:
        """Values of the column, in order from `start` to `stop`."""
        numbers = start + (stop - start) * shares
        if self._margins.box.whole[self._column]:
            numbers = np.round(np.append(numbers, numbers[0] + _NEXT))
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
        while abs(unsafe - safe) > 1 if whole else np.nextafter(safe, unsafe) != unsafe:
            short, left = at_unsafe[LOW] <= 0, at_safe[LOW]
            if not whole and (left <= at_safe[HIGH] - left)[short].any():
                break  # What is left is less than the rounding band.
            guess = (left[short] / (left[short] - at_unsafe[LOW, short])).min()
            shares = np.concatenate([[guess], guess * (1 + _SPREAD), _EVENLY])
            numbers = self._numbers(safe, unsafe, shares)
            room, before = self._room_at(numbers), (safe, unsafe)
            count = int(np.append(room[:, LOW].min(axis=1) > 0, False).argmin())
            if count:
                safe, at_safe = numbers.item(count - 1), room[count - 1]
            if count < len(numbers):
                unsafe, at_unsafe = numbers.item(count), room[count]
            if (safe, unsafe) == before:
                break
        self._take(at_safe)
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
