"""From regions, weights and goals to the kernel's arrays."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.engines.ensemble.counting.kernel.state import LEAF, NEED, Problem, Records
from suffice.engines.ensemble.counting.regions import Regions
from suffice.engines.ensemble.counting.weights import Weights
from suffice.engines.ensemble.packing import Inequality
from suffice.models.goal import Goal

_LEAST_CHANCE = 1e-150  # Raising a chance to this moves no bound by as much as rounding does.


class Draw(NamedTuple):
    """One input of the model, and the goal that it must miss: any of the inequalities."""

    goal: Goal
    inequalities: list[Inequality]
    variables: Ints  # for each of the model's variables, the problem's; two draws may share some


class Setting:
    """The problem's variables, which keep only the slots that can occur, and its draws."""

    def __init__(
        self, regions: Regions, weights: list[Weights], draws: list[Draw], point: Floats
    ) -> None:
        self.regions, self.draws, self._point = regions, draws, point
        self.weights = [*weights, Weights([1], np.empty((1, 0)))]  # There is always a variable.
        self.first_edge: Ints = np.cumsum([0, *(len(own.slots) + 1 for own in self.weights)])

    def point(self, draw: Draw, edges: Ints) -> Floats:
        """The draw's input where each variable takes the slot above its edge."""
        point, places = self._point.copy(), edges - self.first_edge[:-1]
        for variable, number in zip(self.regions.variables, draw.variables.tolist(), strict=True):
            own = self.weights[number]
            point[variable.columns] = own.values[own.slots[places[number]]]
        return point

    def _conditions(self, draw: Draw, runs_before: int) -> tuple[Records, Ints, Bools, Bools]:
        """Each as a need; their runs; which of them never hold, and which always do."""
        regions, count = self.regions, len(self.regions.conditions)
        ranks = [
            own.rank + first for own, first in zip(self.weights, self.first_edge, strict=False)
        ]
        variable = draw.variables[regions.variable_of]
        condition, offset = regions.runs[:, 0], np.cumsum([0, *map(len, ranks)])[variable]
        runs = np.concatenate(ranks)[regions.runs[:, 1:] + offset[condition, None]]
        occurs = runs[:, 0] < runs[:, 1]
        runs, condition = runs[occurs], condition[occurs]
        sizes = np.bincount(condition, minlength=count)
        slots = np.bincount(condition, runs[:, 1] - runs[:, 0], count)
        needs, last, some = np.zeros(count, NEED), sizes.cumsum(), sizes > 0
        needs["variable"] = variable
        needs["low"][some] = runs[(last - sizes)[some], 0]
        needs["high"][some] = runs[last[some] - 1, 1]
        has_gaps = slots < needs["high"] - needs["low"]
        needs["last"] = runs_before + (sizes * has_gaps).cumsum()
        needs["first"] = needs["last"] - sizes * has_gaps
        always = slots == np.diff(self.first_edge)[variable] - 1
        return needs, runs[has_gaps[condition]], ~some, always

    def problem(self) -> Problem:
        regions, leaves, needs, runs = self.regions, list[Records](), list[Records](), list[Ints]()
        trees = 0
        for draw in self.draws:
            conditions, own_runs, never, always = self._conditions(draw, sum(map(len, runs)))
            reached = np.zeros(regions.node_count, bool)
            reached[regions.leaves] = True
            reached[regions.need_leaf[never[regions.needs]]] = False
            kept = reached[regions.need_leaf] & ~always[regions.needs]
            counts = np.bincount(regions.need_leaf[kept], minlength=regions.node_count)
            last = sum(map(len, needs)) + counts.cumsum()
            needs.append(conditions[regions.needs[kept]])
            runs.append(own_runs)
            for inequality in draw.inequalities:
                live = reached[inequality.leaves.node]
                tree, node, value, kind = (array[live] for array in inequality.leaves)
                own = np.empty(len(node), LEAF)
                own["value"], own["kind"], own["tree"] = value, kind, trees + tree
                own["sum"], own["first"], own["last"] = (
                    len(leaves),
                    (last - counts)[node],
                    last[node],
                )
                leaves.append(own)
                trees += int(tree.max(initial=0)) + 1
        inequalities = [own for draw in self.draws for own in draw.inequalities]
        all_leaves, all_needs = (
            np.concatenate(leaves, dtype=LEAF),
            np.concatenate(needs, dtype=NEED),
        )
        chance = np.concatenate([np.append(own.chances, 0.0) for own in self.weights])
        room = np.bincount(all_needs["variable"], minlength=len(self.weights))
        return Problem(
            chance=np.maximum(chance, _LEAST_CHANCE),
            leaves=all_leaves,
            needs=all_needs,
            runs=np.ascontiguousarray(np.concatenate(runs)),
            limit=np.array([own.limit for own in inequalities], np.int64),
            sure=np.array([own.sure for own in inequalities], np.int64),
            variable_entries=np.append(0, room.cumsum()),
        )
