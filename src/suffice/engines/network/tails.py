"""Certain bounds on a share among too many columns for boxes to settle it.

A linear bound on a sum is a sum of independent, evenly drawn terms, which is rarely far from its
mean. That bounds the share of a box that no proof covers, and halving the box tightens it.
"""

from __future__ import annotations

import heapq
import math
from contextlib import suppress
from fractions import Fraction
from itertools import count

import numpy as np

from suffice.arrays import Bools
from suffice.budget import Budget, OutOfBudget
from suffice.engines.network.checker import Checker
from suffice.engines.network.kernel.state import Region, Sums
from suffice.engines.network.packing import as_sums
from suffice.engines.network.search import Search
from suffice.engines.questions import Bounds

_SLACK = 1e-9  # far above the rounding of any mass or tail
_MOST_VALUES = 20_000_000  # in the boxes that wait
_STEPS_A_BOX = 2  # for the Python around its bounds


class Tails:
    """For plain atoms, each drawn evenly from its range."""

    def __init__(self, checker: Checker, free: Bools, budget: Budget) -> None:
        net = checker.net._replace(entry=checker.net.entry.compress(free, axis=1))
        self._root, self._budget = checker.region(free), budget
        self._search = Search(net, budget, False, lambda point: False)
        self._pull = np.linalg.norm(net.entry, axis=0)
        # Hoeffding's lemma holds for any term, and a continuous one has a third of that spread.
        self._spread = np.where(self._root.whole, 1 / 4, 1 / 12)
        scores = checker.options[0].weight.shape[1]
        self._sides = [
            [[as_sums([below], scores) for below in option] for option in goal.options]
            for goal in (checker.goal, checker.goal.opposite)
        ]

    def _tail(self, one: Sums, box: Region) -> float:
        """The greatest share of the box on which the sum could be met."""
        least = self._search.least(one, box).item()
        if least > 0:
            return 0.0
        widths = np.abs(self._search.scratch.slope) * (box.hi - box.lo)
        mean, spread = least + float(widths.sum()) / 2 * (1 - _SLACK), self._spread @ widths**2
        usable = 0 < mean < 1e140 and 1e-280 < spread < 1e280  # Nothing over- or underflows.
        return math.exp(-mean * mean / float(spread) / 2) if usable else 1.0

    def _shares(self, box: Region) -> list[float]:
        """At least these shares of the box miss the goal, and meet it."""
        self._search.bound(box)
        self._budget.spent += _STEPS_A_BOX
        return [
            max(0.0, 1 - sum(min(self._tail(one, box) for one in option) for option in side))
            for side in self._sides
        ]

    def _halves(self, box: Region) -> list[tuple[Region, float]]:
        """Each with its share of the box."""
        atom = int((self._pull * (box.hi - box.lo)).argmax())
        low, high, whole = box.lo.item(atom), box.hi.item(atom), box.whole.item(atom)
        cut, halves = math.floor(low / 2 + high / 2) if whole else low / 2 + high / 2, []
        for ends in ((low, cut), (cut + whole, high)) if low < cut + whole <= high > cut else ():
            half = Region(box.kind, box.whole, *(array.copy() for array in box[2:]))
            half.lo[atom], half.hi[atom] = ends
            halves.append((half, (ends[1] - ends[0] + whole) / (high - low + whole)))
        return halves

    def bounds(self, level: Fraction | None) -> Bounds:
        """On the share that misses the goal."""
        tick, known, best = count(), np.zeros(2), np.zeros(2)
        waiting = [(-1.0, next(tick), [(self._root, 1.0)], np.zeros(2))]
        most = _MOST_VALUES // (4 * len(self._root.lo) + 6 * len(self._root.low) + 200)
        with suppress(OutOfBudget):
            while 0 < len(waiting) < most and not _as_bounds(best).settles(level):
                _, _, parts, counted = heapq.heappop(waiting)
                known -= counted
                for box, mass in parts:
                    known += (own := mass * np.array(self._shares(box)))
                    if (gap := mass - own.sum()) > _SLACK**2 and (halves := self._halves(box)):
                        halves = [(half, mass * share) for half, share in halves]
                        heapq.heappush(waiting, (-gap, next(tick), halves, own))
                best = np.maximum(best, known)  # Halves may be bounded worse than their whole.
        return _as_bounds(best)


def _as_bounds(known: np.ndarray) -> Bounds:
    missing, meeting = (Fraction(max(share - 100 * _SLACK, 0.0)) for share in known.tolist())
    return Bounds(missing, 1 - meeting)
