"""What the free columns may still choose from in one node of a search, and at what cost."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.columns.prices import Prices
from suffice.engines.linear.margins import Margins

STAY = -1.0  # the "combination" of a joint group that keeps the row's values


class Menu(NamedTuple):
    """Stretches, in the order of columns and rising. Cost and values are at each end."""

    column: Ints
    piece: Ints  # of which it is a part; -1 for staying outside every slope
    ends: Floats  # (stretch, end)
    cost: Floats  # (stretch, end)
    values: Floats  # (stretch, end, side, inequality)

    def take(self, at: Bools | Ints) -> Menu:
        return Menu(*(part[at] for part in self))  # type: ignore[arg-type]

    def joined(self, *others: Menu) -> Menu:
        both = Menu(*map(np.concatenate, zip(self, *others, strict=True)))
        return both.take(np.lexsort((both.ends[:, 1], both.ends[:, 0], both.column)))


class Menus:
    def __init__(self, margins: Margins, prices: Prices) -> None:
        self._margins, self._prices = margins, prices

    def of(self, free: Bools) -> Menu:
        """Slopes are cut at the row, so that cost is linear along each stretch."""
        margins, pieces = self._margins, self._margins.pieces
        home = margins.row.copy()
        home[list(margins.joint)] = STAY
        piece = np.flatnonzero(free[pieces.column])
        column, ends = pieces.column[piece], margins.ends[piece]
        values = margins.sums.values(pieces.terms[piece], pieces.sizes[piece])
        cost = self._cost(column, ends)
        for first, (group, combinations) in margins.joint.items():
            new = combinations[ends[column == first, 0].astype(np.int64)]
            cost[column == first] = self._prices.of(group, margins.row[group], new).sum(1)[:, None]
        menu = Menu(column, piece, ends, cost, values)
        inside = (ends[:, 0] <= home[column]) & (home[column] <= ends[:, 1])
        between = inside & margins.box.whole[column] & (home[column] % 1 > 0) & pieces.sloped[piece]
        inside &= ~between
        down, up = menu.take(inside), menu.take(inside)
        for half, end in (down, 1), (up, 0):
            half.ends[:, end], half.cost[:, end] = home[half.column], 0.0
            half.values[:, end] = margins.values[half.column]
        outside = free.copy()
        outside[column[inside]] = False
        for group, _ in margins.joint.values():
            outside[group[1:]] = False
        rest = np.flatnonzero(outside)
        at_home = home[rest], np.zeros(len(rest)), margins.values[rest]
        stay = Menu(rest, np.full(len(rest), -1), *(p[:, None].repeat(2, axis=1) for p in at_home))
        rises = up.ends[:, 0] < up.ends[:, 1]
        down = down.take((down.ends[:, 0] < down.ends[:, 1]) | ~rises)
        if between.any():  # The row lies between two of the whole numbers that it may move to.
            stay = stay.joined(self._parts(menu.take(between), home[column[between], None]))
        return menu.take(~(inside | between)).joined(stay, down, up.take(rises))

    def cut(self, menu: Menu, stretches: Ints, cuts: Floats) -> Menu:
        """Cut each of these at its own rising numbers. For whole numbers a cut goes below."""
        others = np.ones(len(menu.column), bool)
        others[stretches] = False
        return menu.take(others).joined(self._parts(menu.take(stretches), cuts))

    def _parts(self, menu: Menu, cuts: Floats) -> Menu:
        margins, column = self._margins, menu.column
        ends, whole = menu.ends, margins.box.whole[column, None]
        high = np.hstack([np.where(whole, np.floor(cuts), cuts), ends[:, 1:]])
        low = np.hstack([ends[:, :1], high[:, :-1] + whole])
        kept = np.nonzero((low < high) | ((low == high) & whole))
        new, column = np.stack([low[kept], high[kept]], axis=1), column[kept[0]]
        values = margins.sums.values(*margins.model.at(column, new))
        return Menu(column, menu.piece[kept[0]], new, self._cost(column, new), values)

    def _cost(self, column: Ints, ends: Floats) -> Floats:
        return self._prices.of(column[:, None], self._margins.row[column, None], ends)
