"""The cheapest point that meets a goal, or any, by branch and bound over the columns' pieces."""

from __future__ import annotations

import heapq
import math
from itertools import count

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.columns.prices import Prices
from suffice.engines.linear.margins import Margins
from suffice.engines.linear.menu import STAY, Menu, Menus
from suffice.engines.linear.relaxation import Mixture, Relaxation
from suffice.engines.linear.sums import HIGH, LOW

PACE = 3000.0  # nodes a second
_SOLVER_STEPS = 8
_PRECISION, _CURVED_PRECISION = 1e-6, 1e-4
_FAR = 1e4  # times the cost to beat; the rounding at such an end would swamp a bound
_MOST_ROUNDING = 1e-3  # the share of the cost that may be put down to the rounding band
_PARTS, _MOST_PARTS = 16, 8192  # into which curves are cut: each, and all together


class PointSearch:
    """With `prices` it looks for a point cheaper than `known`, and without for any at all."""

    def __init__(
        self, margins: Margins, free: Bools, prices: Prices | None, known: Floats | None = None
    ) -> None:
        self._margins, self._free, self._cheapest = margins, free, prices is not None
        self._prices = prices or _by_width(margins)
        self._menus = Menus(margins, self._prices)
        self.point, self.cost = known, math.inf if known is None else self._cost_of(known)
        self.lower_bound = math.inf  # on the cost of any point; infinite if there is none
        self._open_from = math.inf  # the least bound of a node that was given up
        self._order = count(0, -1)
        curved = (margins.model.curved & free & ~margins.box.whole).any()
        self._precision = _CURVED_PRECISION if curved else _PRECISION

    def run(self, options: list[slice], budget: Budget, patience: int) -> None:
        root, stop = self._menus.of(self._free), budget.spent + patience
        nodes = [(0.0, next(self._order), 0.0, 0.0, option, root) for option in options]
        heapq.heapify(nodes)
        while nodes and (self._cheapest or self.point is None):
            _, _, bound, rounding, option, menu = heapq.heappop(nodes)
            if self._is_beaten(bound, rounding):
                continue
            if budget.spent >= stop or budget.exhausted:
                self._give_up(min([bound] + [node[2] for node in nodes]))
                break
            bound, rounding, children = self._expand(menu, option, bound, budget)
            for child in children:  # Without prices, go deep first.
                rank = bound * self._cheapest, next(self._order)
                heapq.heappush(nodes, (*rank, bound, rounding, option, child))
        self.lower_bound = min(self.lower_bound, self._open_from, self.cost) * (1 - 1e-12)

    @property
    def decided(self) -> bool:
        """Whether there is no point cheaper than `point`, but for rounding."""
        return self._open_from >= self.cost * (1 - self._precision)

    def _cost_of(self, point: Floats) -> float:
        return self._prices.total(self._margins.row, point)

    def _is_beaten(self, bound: float, rounding: float) -> bool:
        enough = self.cost * (1 - self._precision) - min(rounding, _MOST_ROUNDING * self.cost)
        if beaten := bound >= enough:
            self.lower_bound = min(self.lower_bound, bound)
        return beaten

    def _give_up(self, bound: float) -> None:
        self._open_from = min(self._open_from, bound)

    def _constants(self, option: slice) -> tuple[Floats, Floats]:
        """The excess without the free columns: at least, and at most."""
        margins = self._margins
        low, high = (margins.lead - margins.values[self._free].sum(axis=0))[:, option]
        if step := margins.exactness.step:  # No sum lies between two steps.
            band = margins.exactness.band
            low = np.maximum(low, -np.floor((band - low) / step) * step - band)
        return low, high

    def _expand(
        self, menu: Menu, option: slice, bound: float, budget: Budget
    ) -> tuple[float, float, list[Menu]]:
        """The node's bound, how much of the gap to it is rounding, and its children."""
        margins, (low, high) = self._margins, self._constants(option)
        budget.spent += 1
        owner = np.append(0, (menu.column[1:] != menu.column[:-1]).cumsum())
        values = menu.values[..., option].reshape(-1, 2, len(low))
        curved = margins.model.curved[menu.column] & (menu.ends[:, 0] < menu.ends[:, 1])
        # All that is known of a curve is that it is monotone, so its nearer end prices all of it.
        cost = np.where(curved[:, None], menu.cost.min(axis=1, keepdims=True), menu.cost).ravel()
        # Aim a whole band further, so that rounding in the mixture cannot bring the point back.
        aim = 2 * values[:, HIGH] - values[:, LOW]
        clearance = np.diff(margins.lead[:, option], axis=0)[0]
        relaxation = Relaxation(owner.repeat(2), cost, aim, high + clearance)
        first = relaxation.first
        if (low + np.minimum.reduceat(values[:, LOW], first).sum(axis=0) > 0).any():
            return bound, 0.0, []
        mixture = relaxation.solve(self._cheapest)
        budget.spent += _SOLVER_STEPS * mixture.by_solver
        multipliers, priced = mixture.multipliers, self._cheapest and mixture.feasible
        # A mixture of the inequalities, with or without the cost, bounds each stretch by itself.
        numbers = values[:, LOW] @ multipliers + cost * priced
        least = np.minimum.reduceat(numbers, first)
        total = float(least.sum() + low @ multipliers)
        by_stretch = total + (numbers.reshape(-1, 2).min(axis=1) - least[owner]) * (1 - 1e-9)
        if not priced and total > 0:
            return bound, 0.0, []
        bound, rounding = max(bound, total * priced), 0.0
        if priced:
            gap = mixture.shares @ (aim - values[:, LOW]) + high + clearance - low
            rounding = 2 * max(float(gap @ multipliers), 0.0)
        if self._is_beaten(bound, rounding):
            return bound, rounding, []
        shift = margins.shift.copy()
        best = relaxation.least(np.where(mixture.shares > 0, aim @ multipliers, np.inf))
        rounded = self._try(menu, owner, mixture, best)
        if self._is_beaten(bound, rounding) or (self.point is not None and not self._cheapest):
            return bound, rounding, []
        if (shift != margins.shift).any():
            return bound, rounding, [menu]
        if (far := np.flatnonzero(np.ptp(menu.cost, axis=1) > _FAR * self.cost)).size:
            nearer = self._within_reach(menu, far)
            if len(np.unique(nearer.column)) < len(first):  # Some column has nothing left.
                return bound, rounding, []
            if np.ptp(nearer.cost, axis=1).max() <= _FAR * self.cost:
                return bound, rounding, [nearer]
        kept = by_stretch < self.cost if priced else by_stretch <= 0
        children = self._children(menu, kept, curved, mixture, rounded, self.cost - bound)
        if children is None:
            self._give_up(bound)
        return bound, rounding, children or []

    def _try(self, menu: Menu, owner: Ints, mixture: Mixture, best: Ints) -> dict[int, float]:
        """Try the point of the mixture, rounding each column toward its `best` end.

        Returns the columns that had to be rounded, with their mean, or NaN if that is no value.
        """
        margins, ends, shares = self._margins, menu.ends.ravel(), mixture.shares
        numbers, columns, rounded = ends[best], menu.column[best // 2], {}
        used = np.flatnonzero(shares > 0)
        owners = owner[used // 2]
        for at in set(owners[1:][owners[1:] == owners[:-1]].tolist()):
            own, column, toward = used[owners == at], columns.item(at), numbers.item(at)
            if len(set(menu.piece[own // 2].tolist())) > 1:
                rounded[column] = math.nan
            elif (least := ends[own].min()) < (most := ends[own].max()):
                mean = number = float(shares[own] @ ends[own])
                if margins.box.whole[column]:
                    number = math.ceil(mean) if toward > mean else math.floor(mean)
                else:
                    number += math.copysign(4 * math.ulp(mean), toward - mean)
                numbers[at] = min(max(number, least), most)
                if margins.model.curved[column] or (margins.box.whole[column] and number != mean):
                    rounded[column] = mean
        point = margins.row.copy()
        for column, number in zip(columns.tolist(), numbers.tolist(), strict=True):
            if number != STAY or column not in margins.joint:
                margins.place(point, column, number)
        if (cost := self._cost_of(point)) < self.cost:
            if met := margins.meets(point):
                self.point, self.cost = point, cost
            elif met is None:
                self._give_up(cost)
        return rounded

    def _children(
        self,
        menu: Menu,
        kept: Bools,
        curved: Bools,
        mixture: Mixture,
        rounded: dict[int, float],
        gap: float,
    ) -> list[Menu] | None:
        """None if only rounding keeps the node open, so that no cut would help."""
        shares = mixture.shares.reshape(-1, 2)
        used: Bools = shares.max(axis=1) > 0
        kept = kept | used
        with np.errstate(over="ignore"):
            curved = curved & kept & (np.nextafter(menu.ends[:, 0], np.inf) < menu.ends[:, 1])
        unpaid = float(shares.sum(axis=1)[curved] @ np.ptp(menu.cost[curved], axis=1))
        if self._cheapest and mixture.feasible and unpaid > (gap / 8 if rounded else 0.0):
            curved &= used | (_PARTS * curved.sum() <= _MOST_PARTS)
            menu, stretches = menu.take(kept), np.flatnonzero(curved[kept])
            low, high = menu.ends[stretches, :1], menu.ends[stretches, 1:]
            cuts = np.minimum(low + (high - low) * np.arange(1, _PARTS) / _PARTS, high)
            return [self._menus.cut(menu, stretches, cuts)]
        menu, used, curved = menu.take(kept), used[kept], curved[kept]
        # A choice between pieces moves the bound more than a whole number does, so it goes first.
        for column, mean in sorted(rounded.items(), key=lambda item: item[1] == item[1]):
            own = np.flatnonzero(used & (menu.column == column))
            if len(own) > 1 and (mean != mean or self._margins.model.curved[column]):
                return _halves(menu, (own[0] + own[-1]) // 2)
            inside = (menu.column == column) & (menu.ends[:, 0] <= mean) & (mean < menu.ends[:, 1])
            if curved[own[0]]:
                return self._cut_in_two(menu, own[0], menu.ends[own[0]].mean())
            if inside.any() and self._margins.box.whole[column]:
                return self._cut_in_two(menu, int(inside.argmax()), mean)
            if len(own) > 1:
                return _halves(menu, own[0])
        if not self._margins.exactness.step:
            return None
        # Several exact ties at once: each point can be ruled on by itself.
        for stretch in np.flatnonzero(menu.column[1:] == menu.column[:-1])[:1].tolist():
            return _halves(menu, stretch)
        for stretch in np.flatnonzero(menu.ends[:, 0] < menu.ends[:, 1])[:1].tolist():
            return self._cut_in_two(menu, stretch, menu.ends[stretch].mean())
        return []  # Its one point has just been tried.

    def _within_reach(self, menu: Menu, stretches: Ints) -> Menu:
        """Cut these well past the cost of the best point, and drop what lies beyond."""
        column, ends = menu.column[stretches], menu.ends[stretches]
        reach = _FAR / 16 * self.cost / self._prices.per_unit[column]
        cuts = self._margins.row[column] + reach * np.sign(np.diff(menu.cost[stretches])[:, 0])
        menu = self._menus.cut(menu, stretches, np.clip(cuts, *ends.T)[:, None])
        return menu.take(menu.cost.min(axis=1) <= self.cost)

    def _cut_in_two(self, menu: Menu, stretch: int, number: float) -> list[Menu]:
        return _halves(self._menus.cut(menu, np.array([stretch]), np.array([[number]])), stretch)


def _halves(menu: Menu, last: int) -> list[Menu]:
    """One column keeps its stretches up to `last`, or those after."""
    others, lower = menu.column != menu.column[last], np.arange(len(menu.column)) <= last
    return [menu.take(others | lower), menu.take(others | ~lower)]


def _by_width(margins: Margins) -> Prices:
    """Prices that merely keep a search near the row."""
    pieces, width = margins.pieces, np.zeros(len(margins.row))
    np.add.at(width, pieces.column[pieces.sloped], np.ptp(pieces.ends[pieces.sloped], axis=1))
    return Prices(1 / np.where(width > 0, width, np.nan), np.ones(len(width)))
