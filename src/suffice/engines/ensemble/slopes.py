"""The linear members of a mixture, whose scores move within a slot."""

from __future__ import annotations

import math

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.columns.box import Box
from suffice.engines.ensemble.mixing import MixturePacker
from suffice.engines.ensemble.slots import Slots
from suffice.engines.protocol import Change
from suffice.models.goal import Goal

_TRIES = 512  # values between the row's and the witness's
_OUTWARDS = np.array([[-1], [-1], [2], [2]])


class Slopes:
    """Each member is bounded by its own best corner of a slot, and a witness takes one for all."""

    def __init__(
        self, packer: MixturePacker, slots: Slots, home: Ints, row: Floats, box: Box, goal: Goal
    ) -> None:
        self.packer, self.row, self.box, self.goal = packer, row, box, goal
        layout, mixture = packer.layout, packer.mixture
        own, at_home = row[layout.pair_column], np.isin(layout.pair_slot, home)
        empty = ~slots.allowed[layout.pair_slot]
        low, high = (np.where(empty, own, end) for end in (slots.low, slots.high))
        middle = low / 2 + high / 2
        middle = np.where(box.whole[layout.pair_column], np.floor(middle), middle)
        middle = np.where(np.isin(layout.pair_column, list(box.listed)), low, middle)
        self.values = np.array([low, high, middle, np.where(at_home, own, low)])  # (4, pairs)
        self.terms = np.zeros((len(packer.linear), *self.values.shape))
        self.errors = np.zeros_like(self.terms)
        for column in np.unique(layout.pair_column).tolist():
            pairs = np.flatnonzero(layout.pair_column == column)
            numbers = self.values[:, pairs].ravel()
            for i, part in enumerate(packer.linear.values()):
                if part.read[column]:
                    self.terms[i][:, pairs] = part.terms(column, numbers).reshape(4, -1)
                    sizes = part.sizes(column, numbers) + abs(part.weights.intercept[0])
                    self.errors[i][:, pairs] = part.relative_error * sizes.reshape(4, -1)
        weights = [mixture.members[member].weight for member in packer.linear]
        overall = np.tensordot(weights, self.terms, 1)
        two_sided = any(len(option) > 1 for option in goal.options)
        # By sign: which of the four values a witness takes, for each pair.
        self.chosen = {
            sign: np.full(len(own), 2) if two_sided else 3 - (sign * overall[::-1]).argmin(axis=0)
            for sign in (1, -1)
        }

    def fill(self, extra: Ints) -> None:
        slot_of, every = self.packer.layout.pair_slot, np.arange(self.values.shape[1])
        for i, (terms, errors) in enumerate(zip(self.terms, self.errors, strict=True)):
            for sign, chosen in self.chosen.items():
                least, most = sign * terms - errors, sign * terms + errors
                rows = least.min(axis=0), least[3], most[chosen, every], most[3]
                sums = np.array([np.bincount(slot_of, by_pair) for by_pair in rows], np.float64)
                extra[1 + 2 * i + (sign < 0)] = self.packer.whole_units(sums) + _OUTWARDS

    def point(self, pairs: Ints, option: int) -> Floats:
        """The row with these pairs, which are free, at their chosen values."""
        ((_, sign),) = self.goal.options[option][0].terms
        return self._at(pairs, self.chosen[sign][pairs])

    def _at(self, pairs: Ints, which: Ints) -> Floats:
        point = self.row.copy()
        point[self.packer.layout.pair_column[pairs]] = self.values[which, pairs]
        return point

    def rules_out(self, pairs: Ints, option: int) -> bool:
        """Whether the option fails even with every member at its own best corner."""
        mixture, linear = self.packer.mixture, list(self.packer.linear)
        for below in self.goal.options[option]:
            ((_, sign),), total = below.terms, 0.0
            for index, (member, part) in enumerate(
                zip(mixture.members, mixture.parts, strict=True)
            ):
                terms = self.terms[linear.index(index) if index in linear else 0]
                point = self._at(pairs, (sign * terms[:, pairs]).argmin(axis=0))[None]
                error = 4 * part.error(point) + 4 * len(self.row) / self.packer.scale
                total += (
                    sign
                    * member.weight
                    * member.link(part.scores(point)[0] - sign * error, -sign)[0]
                )
            if total > below.bound + below.blur + 2 * mixture.rounding:
                return True
        return False

    def pull_back(self, point: Floats) -> Change:
        """Bring each changed number as near to the row's as a short one can come."""
        point, joint = point.copy(), [c for columns, _ in self.box.joint for c in columns.tolist()]
        columns = [column for column in self._moved(point) if column not in joint]
        for column in columns:  # Leaving a column as it was beats shortening several moves.
            self._take_first(point, column, self.row[[column]])
        for column in columns:
            old, new = self.row[column], point[column]
            if column not in self.box.listed and 0 < abs(new - old) < math.inf:
                digits = 0 if self.box.whole[column] else 2 - math.floor(math.log10(abs(new - old)))
                self._take_first(point, column, np.linspace(old, new, _TRIES).round(digits))
        return {column: (point.item(column),) * 2 for column in self._moved(point)}

    def _moved(self, point: Floats) -> list[int]:
        moved: Bools = (point != self.row) & ~(np.isnan(point) & np.isnan(self.row))
        return np.flatnonzero(moved).tolist()

    def _take_first(self, point: Floats, column: int, values: Floats) -> None:
        """Give a column the first of the values with which the point clearly meets the goal."""
        mixture, trials = self.packer.mixture, np.tile(point, (len(values), 1))
        trials[:, column] = values
        clear = self.goal.shortfall(mixture.scores(trials)) < -1e-6 - mixture.error(trials)
        clear &= self.box.holds(trials)[:, column] | (values == self.row[column])
        if clear.any():
            point[column] = values[clear.argmax()]
