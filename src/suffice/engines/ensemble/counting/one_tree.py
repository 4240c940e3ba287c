"""A single tree, whose leaves are disjoint regions with exact weights."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats
from suffice.budget import Budget
from suffice.engines.ensemble.counting.regions import Regions
from suffice.engines.ensemble.counting.weights import Weights
from suffice.engines.questions import Bounds
from suffice.models.goal import Goal

Region = dict[int, int]  # by variable: its slots, as bits


class OneTree:
    def __init__(self, regions: Regions, weights: list[Weights], point: Floats) -> None:
        """`point` fills in the columns that the tree does not read."""
        self._weights = weights
        self._weight = cache(lambda variable, slots: weights[variable].of(slots))
        occurring = [(v, slots & weights[v].mask) for v, slots in regions.conditions]
        by_leaf: dict[int, Region] = {leaf: {} for leaf in regions.leaves.tolist()}
        for leaf, need in zip(regions.need_leaf.tolist(), regions.needs.tolist(), strict=True):
            variable, slots = occurring[need]
            by_leaf[leaf][variable] = slots
        self._leaves = [region for region in by_leaf.values() if all(region.values())]
        self._points = np.tile(point, (len(self._leaves), 1))
        for v, (variable, own) in enumerate(zip(regions.variables, weights, strict=True)):
            highest = [leaf.get(v, own.mask).bit_length() - 1 for leaf in self._leaves]
            self._points[:, variable.columns] = own.values[highest]

    def _total(self, among: Bools) -> int:
        return math.prod(self._weights[v].total for v in np.flatnonzero(among).tolist())

    def _weigh(self, region: Region, total: int) -> int:
        """Out of `total`, of which the total of each of the region's variables is a factor."""
        inside = whole = 1
        for variable, slots in region.items():
            inside *= self._weight(variable, slots)
            whole *= self._weights[variable].total
        return total // whole * inside

    def missing(self, goal: Goal, budget: Budget) -> Bounds:
        total = self._total(np.ones(len(self._weights), bool))
        budget.spent += len(self._leaves)
        outcomes = zip(self._leaves, goal.measure(self._points), strict=True)
        kept = sum(self._weigh(leaf, total) for leaf, own in outcomes if not goal.accepts(own))
        return Bounds(Fraction(kept, total), Fraction(kept, total))

    def agreement(
        self,
        outcomes_of: Callable[[Floats], NDArray[Any]],
        differ: Callable[[NDArray[Any], NDArray[Any]], Bools],
        held: Bools,
        budget: Budget,
    ) -> Bounds:
        """Two leaves are reached together by what they share of the held variables, times what
        each has of the free ones. Leaves that are alike in the former are taken at once."""
        shared_total, free_total = self._total(held), self._total(~held)
        alike: dict[frozenset[tuple[int, int]], Counter[Any]] = {}
        for leaf, outcome in zip(self._leaves, outcomes_of(self._points).tolist(), strict=True):
            shared = frozenset(need for need in leaf.items() if held[need[0]])
            free = {variable: slots for variable, slots in leaf.items() if not held[variable]}
            alike.setdefault(shared, Counter())[outcome] += self._weigh(free, free_total)
        outcomes = [np.array(list(own)) for own in alike.values()]
        weights = [np.array(list(own.values()), object) for own in alike.values()]
        kept = lost = 0
        for i, j, both in self._meeting([dict(shared) for shared in alike]):
            together = (1 + (i != j)) * self._weigh(both, shared_total)
            for outcome, weight in zip(outcomes[i], weights[i].tolist(), strict=True):
                if budget.exhausted:
                    total = shared_total * free_total**2
                    return Bounds(Fraction(kept, total), 1 - Fraction(lost, total))
                budget.spent += 8 + len(weights[j]) // 16
                other = differ(outcome, outcomes[j])
                kept += together * weight * weights[j][~other].sum()
                lost += together * weight * weights[j][other].sum()
        return Bounds(Fraction(kept, kept + lost), Fraction(kept, kept + lost))

    def _meeting(self, regions: list[Region]) -> Iterator[tuple[int, int, Region]]:
        """Each unordered pair that meets, with what its two have in common."""
        ends = np.zeros((2, len(self._weights), len(regions)), np.int32)
        ends[1] = np.iinfo(np.int32).max
        for i, region in enumerate(regions):
            for variable, slots in region.items():
                ends[:, variable, i] = (slots & -slots).bit_length() - 1, slots.bit_length()
        for i, region in enumerate(regions):
            low, high = ends[:, list(region), : i + 1]
            near = ((low < high[:, i:]) & (low[:, i:] < high)).all(axis=0)
            for j in np.flatnonzero(near).tolist():
                both = regions[j] | {v: own & regions[j].get(v, own) for v, own in region.items()}
                if all(both.values()):
                    yield i, j, both
