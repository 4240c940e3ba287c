"""Local and global shares for one ensemble, and what is worked out once for them."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from weakref import WeakKeyDictionary

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.columns.measure import Measure
from suffice.decisions.decision import Decision
from suffice.engines.ensemble.counting.one_tree import OneTree
from suffice.engines.ensemble.counting.problem import Draw, Setting
from suffice.engines.ensemble.counting.regions import Regions, Variable
from suffice.engines.ensemble.counting.search import Search
from suffice.engines.ensemble.counting.weights import Weights, cells_of, drawn, pinned
from suffice.engines.ensemble.packing import Inequality, Packer
from suffice.engines.questions import Bounds, PairQuestion
from suffice.models.ensemble import Ensemble
from suffice.models.goal import Goal


class Counter:
    """`held` is a list of columns throughout."""

    def __init__(self, ensemble: Ensemble, joint: Sequence[tuple[Ints, Floats]]) -> None:
        self._ensemble, self.is_one_tree = ensemble, len(ensemble.trees.output) == 1
        grid, alone = ensemble.grid, ensemble.read.copy()
        self._groups = []
        for columns, combinations in joint:
            alone[columns] = False
            self._groups.append(Variable(columns, cells_of(grid, columns, combinations)))
        self._columns = [
            Variable(np.array([at]), np.arange(grid.first[at], grid.first[at + 1])[:, None])
            for at in np.flatnonzero(alone).tolist()
        ]
        self._last_regions: tuple[list[bytes], Regions] | None = None
        self._drawn: WeakKeyDictionary[Measure, dict[bytes, Weights]] = WeakKeyDictionary()
        self._inequalities: WeakKeyDictionary[Goal, dict[Packer, list[Inequality]]]
        self._inequalities = WeakKeyDictionary()

    def _regions(self, cells: Ints, budget: Budget) -> Regions:
        """A joint group also has a slot for the row's own combination of cells."""
        groups = [
            Variable(columns, np.unique(np.vstack([seen, cells[columns]]), axis=0))
            for columns, seen in self._groups
        ]
        key, last = [group.cells.tobytes() for group in groups], self._last_regions
        if last is None or last[0] != key:
            with budget.off_the_clock():
                last = self._last_regions = key, Regions(self._ensemble, self._columns + groups)
        return last[1]

    def _weighed(
        self, row: Floats, held: list[int], measure: Measure, budget: Budget
    ) -> tuple[Regions, list[Weights]]:
        grid, known = self._ensemble.grid, self._drawn.setdefault(measure, {})
        cells, samples = grid.locate(row[None])[0], np.clip(0.0, *grid.ends(measure.box))
        regions, weights = self._regions(cells, budget), []
        for variable, is_held in zip(regions.variables, _among(regions, held), strict=True):
            if not is_held and (key := variable.cells.tobytes()) not in known:
                known[key] = drawn(variable, grid, measure, samples)
            weights.append(pinned(variable, row, cells) if is_held else known[key])
        return regions, weights

    def _draw(self, packer: Packer, goal: Goal, variables: Ints) -> Draw:
        known = self._inequalities.setdefault(goal, {})
        if packer not in known:
            known[packer] = [packer.inequality(below) for (below,) in goal.options]
        return Draw(goal, known[packer], variables)

    def count(
        self,
        packer: Packer,
        row: Floats,
        held: list[int],
        goal: Goal,
        measure: Measure,
        budget: Budget,
        level: Fraction | None,
    ) -> Bounds:
        """Each option of the goal is one inequality."""
        regions, weights = self._weighed(row, held, measure, budget)
        if self.is_one_tree:
            return OneTree(regions, weights, row).missing(goal, budget)
        draw = self._draw(packer, goal, np.arange(len(weights)))
        return Search(Setting(regions, weights, [draw], row), budget).bounds(level)

    def agreement(
        self,
        packer: Packer,
        point: Floats,
        held: list[int],
        decision: Decision,
        measure: Measure,
        budget: Budget,
    ) -> Bounds:
        """Two draws share the held variables. Unless this is one tree, the decision has classes."""
        regions, weights = self._weighed(point, [], measure, budget)
        shared = _among(regions, held)
        if self.is_one_tree:
            differ = PairQuestion(decision, ~shared).is_met
            tree = OneTree(regions, weights, point)
            return tree.agreement(decision.outcomes, differ, shared, budget)
        first = np.arange(len(weights))
        second = np.where(shared, first, len(weights) - 1 + (~shared).cumsum())
        weights += [weights[variable] for variable in first[~shared].tolist()]

        def both(*classes: int) -> Bounds:
            draws = [
                self._draw(packer, decision.other_than(outcome), variables)
                for outcome, variables in zip(classes, (first, second), strict=True)
            ]
            return Search(Setting(regions, weights, draws, point), budget).bounds()

        assert decision.classes is not None
        if (classes := len(decision.classes)) == 2:
            apart = both(0, 1)  # The other way round is as likely.
            return Bounds(max(1 - 2 * apart.upper, Fraction(1, 2)), 1 - 2 * apart.lower)
        lower = upper = Fraction(0)
        for outcome in range(classes):
            with budget.keeping_back(1 - 1 / (classes - outcome)):
                own = both(outcome, outcome) if not budget.exhausted else None
            lower, upper = lower + (own.lower if own else 0), upper + (own.upper if own else 1)
        return Bounds(max(lower, Fraction(1, classes)), min(upper, Fraction(1)))


def _among(regions: Regions, columns: list[int]) -> Bools:
    return np.isin([variable.columns[0] for variable in regions.variables], columns)
