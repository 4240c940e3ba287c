"""Checks at one row, each a search of the cube that the free features span."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import UNLIMITED, Budget
from suffice.columns.box import Box
from suffice.columns.prices import Prices
from suffice.engines.bit_network.conditions import Conditions
from suffice.engines.bit_network.cubes import PACE, Filter, Space, find, one_of
from suffice.engines.protocol import Change, Nearest, Probe
from suffice.search.oracle import Stepwise

if TYPE_CHECKING:
    from suffice.engines.base import Engine

_ROUNDING = 1e-12  # A flip must be cheaper by this share, which the rounding of a sum cannot fake.


def _packed(bits: Bools) -> int:
    return int.from_bytes(np.packbits(bits).tobytes())


class BitNetworkProbe(Probe):
    pace = PACE

    def __init__(self, engine: Engine, conditions: Conditions, row: Floats, box: Box) -> None:
        self.engine, self.conditions, self.row, self.box = engine, conditions, row, box
        self._own: Bools = row != 0
        self._movable = box.holds(1 - row)
        self._flips: list[int] = []  # For each point found, the columns in which it differs.

    def _space(self, held: Bools) -> Space:
        free = np.zeros(len(self.row), bool)
        free[self.engine.columns(~held)] = True
        filters = [
            one_of(columns, np.vstack([self.row[columns], seen[self.box.moves(group, self.row)]]))
            for group, (columns, seen) in enumerate(self.box.joint)
            if free[columns].any()
        ]
        free &= self._movable
        return Space(self._own & ~free, self._own | free, filters)

    def _known(self, space: Space) -> list[int]:
        fixed = _packed(space.low == space.high)
        return [flip for flip in self._flips if not flip & fixed]

    def _check(self, held: Bools, budget: Budget) -> bool | None:
        if self._known(space := self._space(held)):
            budget.spent += 1
            return False
        found = find(self.conditions, space, self._own, budget)
        self._flips += [_packed(point != self.row) for point in found.points]
        return None if found.exists is None else not found.exists

    def check(self, members: Bools, budget: Budget, patience: int) -> bool | None:
        return Stepwise(self._check, PACE).check(members, budget, patience)

    def sweep(self, members: Bools, order: Ints, add: bool, budget: Budget, patience: int) -> Ints:
        return Stepwise(self._check, PACE).sweep(members, order, add, budget, patience)

    def _moved(self, held: Bools) -> Bools:
        flip, count = min(self._known(self._space(held)), key=int.bit_count), len(self.row)
        return np.unpackbits(np.frombuffer(flip.to_bytes(-(-count // 8)), np.uint8))[:count] > 0

    def _change(self, moved: Bools) -> Change:
        return {c: (1 - self.row.item(c),) * 2 for c in np.flatnonzero(moved).tolist()}

    def witness(self, held: Bools) -> Change:
        return self._change(self._moved(held))

    def _cheaper(self, cost: Floats, limit: float, low: Bools, high: Bools) -> Bools:
        return np.asarray(np.where(self._own, ~high, low) @ cost < limit * (1 - _ROUNDING))

    def nearest(
        self, known: Bools, held: Bools, prices: Prices, budget: Budget, patience: int
    ) -> Nearest:
        moved, space, cost = self._moved(known), self._space(held), prices.per_unit
        while patience >= UNLIMITED:  # Otherwise the flip is only to be short, which it is.
            price = float(moved @ cost)
            filters: list[Filter] = [*space.filters, partial(self._cheaper, cost, price)]
            found = find(self.conditions, space._replace(filters=filters), self._own, budget)
            if found.exists is None:
                break
            if not found.exists:
                return Nearest(self._change(moved), price, True)
            moved = found.points[0] != self.row
        return Nearest(self._change(moved), 0.0, False)
