"""Checks at one row: add up how far the free features can take the sum."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Integers, Ints
from suffice.budget import UNLIMITED, Budget
from suffice.columns.prices import Prices
from suffice.engines.perceptron.moves import Moves, stretches
from suffice.engines.protocol import Change, Nearest, Probe
from suffice.engines.questions import NOTHING, UNDECIDED, Found
from suffice.engines.subset_sums.reach import find_sum
from suffice.models.goal import Goal
from suffice.search.find import Wanted, find_from_few
from suffice.search.oracle import Dual, Stepwise

_SUMS_PACE = 2e6  # checks a second within a sweep


class Way(NamedTuple):
    """The goal is met once the free features' losses add up to more than the lead."""

    losses: Integers
    lead: int
    upward: bool


class PerceptronProbe(Probe):
    pace = 5e4

    def __init__(self, moves: Moves, goal: Goal) -> None:
        self.moves, self.ways, self._windows = moves, list[Way](), []
        self._witnesses: dict[bytes, Floats] = {}  # those in a window
        size = moves.layout.model.size
        for low, high in stretches(moves.layout.model, goal):
            if low == -size:
                self.ways.append(Way(moves.down, moves.sum - high - 1, False))
            elif high == size:
                self.ways.append(Way(moves.up, low - moves.sum - 1, True))
            else:  # A step can jump over a window, so sums of losses do not decide.
                self._windows.append((low - moves.sum, high - moves.sum))

    @property
    def separable(self) -> bool:
        """Whether the row misses the goal, and each feature can move it along one way at most."""
        if self._windows or any(way.lead < 0 for way in self.ways):
            return False
        return len(self.ways) < 2 or bool(np.max(sum(way.losses > 0 for way in self.ways)) <= 1)

    def check(self, members: Bools, budget: Budget, patience: int) -> bool | None:
        if budget.exhausted:
            return None
        budget.spent += 1
        if any(way.losses[~members].sum() > way.lead for way in self.ways):
            return False
        with budget.at_most(patience):
            found = self._in_window(members, budget)
        if found.exists:
            self._witnesses[members.tobytes()] = found.points[0]
        return None if found.exists is None else not found.exists

    def _in_window(self, held: Bools, budget: Budget) -> Found:
        for window in self._windows:
            movers = self.moves.layout.movers(~held)
            found = find_sum(self.moves.options[movers], *window, budget)
            if found.exists:
                return Found(True, (self.moves.moved(movers, found.values),))
            if found.exists is None:
                return UNDECIDED
        return NOTHING

    def sweep(self, members: Bools, order: Ints, add: bool, budget: Budget, patience: int) -> Ints:
        if self._windows or not self.ways:
            plain = Stepwise(lambda held, own: self.check(held, own, UNLIMITED), self.pace)
            return plain.sweep(members, order, add, budget, patience)
        slack = [way.lead - int(way.losses[~members].sum()) for way in self.ways]
        done, sign = 0, 1 if add else -1
        while done < len(order) and (steps := budget.grant(_SUMS_PACE)):
            turn = order[done : done + steps]
            done, budget.spent = done + len(turn), budget.spent + len(turn)
            losses = np.array(
                [way.losses[turn] * sign * (members[turn] != add) for way in self.ways]
            )
            for member, own in zip(turn.tolist(), losses.T.tolist(), strict=True):
                trial = list(map(int.__add__, slack, own))
                if (min(trial) >= 0) != add:
                    members[member], slack = add, trial
        return order[done:].copy()

    def smallest_reason(self) -> Bools | None:
        """Free the features that lose least, for as long as the lead allows."""
        if not self.separable:
            return None
        held = np.zeros(self.moves.layout.count, bool)
        for way in self.ways:
            if (excess := int(way.losses.sum()) - way.lead) > 0:
                held |= _fewest(way.losses, excess)
        return held

    def cheapest_flip(self, held: Bools, cost: Floats | None, budget: Budget) -> Bools | None:
        if cost is not None or self._windows or budget.exhausted:
            return None
        budget.spent += 1
        flips = [
            _fewest(np.where(held, 0, way.losses), way.lead + 1)
            for way in self.ways
            if way.losses[~held].sum() > way.lead
        ]
        return min(flips, key=np.count_nonzero, default=None)

    def _point(self, held: Bools) -> Floats:
        """With as few movers changed as can be, unless the goal is a window."""
        moves, points = self.moves, []
        movers = moves.layout.movers(~held)
        for way in self.ways:
            steps = moves.options[movers, -int(way.upward)]
            if np.abs(steps).sum() > way.lead:
                few = _fewest(np.abs(steps), way.lead + 1)
                points.append(moves.moved(movers[few], steps[few]))
        if points:
            return min(points, key=lambda point: np.count_nonzero(point != moves.row))
        return self._witnesses[held.tobytes()]

    def _change(self, point: Floats) -> Change:
        moved = np.flatnonzero(point != self.moves.row)
        return {c: (bit, bit) for c, bit in zip(moved.tolist(), point[moved].tolist(), strict=True)}

    def witness(self, held: Bools) -> Change:
        return self._change(self._point(held))

    def nearest(
        self, known: Bools, held: Bools, prices: Prices, budget: Budget, patience: int
    ) -> Nearest:
        layout, row, point = self.moves.layout, self.moves.row, self._point(known)
        cost = prices.per_unit[layout.columns]  # of a flip, which moves by one unit
        if not (self._windows or layout.joint) and cost.min() == cost.max():
            point = self._point(held)
            return Nearest(self._change(point), prices.total(row, point), True)
        if patience < UNLIMITED or not layout.plain or held.any() or (point == row).all():
            return Nearest(self._change(point), 0.0, False)
        order = np.arange(layout.count)
        found = find_from_few(
            Dual(self), Wanted("smallest", None, order, False, cost), budget, None
        )
        if found.members is not None:
            point = min(point, self._point(~found.members), key=lambda own: prices.total(row, own))
        return Nearest(self._change(point), found.lower_bound, found.guarantee == "smallest")


def _fewest(numbers: Integers, needed: int) -> Bools:
    """The fewest of these that add up to `needed` or more, which all of them do."""
    if needed <= 0:
        return np.zeros(len(numbers), bool)
    falling = np.sort(numbers)[::-1]
    count = int(np.cumsum(falling).searchsorted(needed)) + 1
    chosen: Bools = numbers > falling[count - 1]
    chosen[np.flatnonzero(numbers == falling[count - 1])[: count - np.count_nonzero(chosen)]] = True
    return chosen
