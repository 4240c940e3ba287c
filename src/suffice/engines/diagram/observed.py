"""Paths that keep each observed group to the combinations in the data, by branching on them."""

from __future__ import annotations

import heapq
from itertools import count

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.engines.diagram.layout import NO_ROUTE, Route, bits_of
from suffice.engines.diagram.probe import DiagramProbe
from suffice.search.oracle import Stepwise


class ObservedProbe(DiagramProbe):
    def sweep(self, members: Bools, order: Ints, add: bool, budget: Budget, patience: int) -> Ints:
        stepwise = Stepwise(lambda held, left: self.check(held, left, patience), self.pace)
        return stepwise.sweep(members, order, add, budget, patience)

    def _route(self, allowed: Bools, prices: Floats | None, budget: Budget) -> Route | None:
        """Cheapest first. A group is free of its combinations until a route changes it."""
        waiting: list[tuple[float, int, dict[int, Floats]]] = [(0.0, 0, {})]
        newest, best = count(-1, -1), NO_ROUTE
        while waiting and waiting[0][0] < best.price:
            chosen, narrowed = heapq.heappop(waiting)[2], allowed.copy()
            for group, values in chosen.items():
                narrowed[self.box.joint[group][0]] = bits_of(values)
            if (found := super()._route(narrowed, prices, budget)) is None:
                return None
            if (point := found.point) is None:
                continue
            for group, (columns, combinations) in enumerate(self.box.joint):
                if group in chosen:
                    point[columns] = chosen[group]
                elif (point[columns] != self.row[columns]).any():
                    for values in self.row[columns], *combinations[self.box.moves(group, self.row)]:
                        branch = found.price, next(newest), chosen | {group: values}
                        heapq.heappush(waiting, branch)
                    break
            else:
                price = 0.0 if prices is None else float(np.sum(prices[point != self.row]))
                best = Route(price, point) if price < best.price else best
        return best
