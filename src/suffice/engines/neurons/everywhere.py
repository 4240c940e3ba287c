"""An experiment on every input of some regions, by way of a growing list of telling ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget, OutOfBudget
from suffice.engines.neurons.beside import Replacement
from suffice.engines.neurons.cases import Cases
from suffice.engines.neurons.kernel.state import DOUBTFUL, FAILS, HOLDS
from suffice.engines.neurons.pursuit import Pursuit
from suffice.engines.neurons.region import Region
from suffice.engines.neurons.trial import ListedTrial
from suffice.engines.units.subject import Experiment
from suffice.search.nonmonotone.trial import Trial


class RegionTrial(ListedTrial):
    """`listing` makes cases of rows and their regions. `targets` has each region's, or None."""

    patience = 2000

    def __init__(
        self,
        regions: Sequence[Region],
        listing: Callable[[Floats, Ints], Cases],
        targets: Sequence[Any],
        experiment: Experiment,
        show: Callable[[Cases, int], Any],
    ) -> None:
        self._regions, self._listing, self._targets = regions, listing, targets
        centres = np.array([region.row for region in regions])
        super().__init__(listing(centres, np.arange(len(regions))), experiment, show)
        self._same = experiment.keeps != experiment.every  # what one input must show, to decide
        self._seeded, self._clear = 0, set[tuple[int, bytes]]()
        self._off: Bools = np.ones(self.cases.dense.count, bool)

    def silent(self, cases: Cases) -> Bools:
        return np.zeros(cases.dense.count, bool)

    def _seed(self, budget: Budget) -> None:
        dense, found = self.cases.dense, list[Floats]()
        try:
            for region in self._regions[self._seeded :]:
                self._off &= region.off(budget)
                found.append(region.seeds(len(self._regions), budget))
        finally:
            if found:
                origins = np.repeat(self._seeded + np.arange(len(found)), list(map(len, found)))
                self._add(np.vstack(found), origins, sift=True)
                self._seeded += len(found)
        if found and self.cases.first == 1:
            silent = self._off & ~self.cases.fill.reach.any(axis=0)
            self.useful = (
                self.useful
                & ~(silent & (np.arange(dense.count) < dense.start[2]))[self.experiment.pool]
            )

    def _add(self, rows: Floats, origins: Ints, sift: bool = False) -> None:
        if sift:  # A row on which the model itself is close to a tie tells nothing.
            clear = self._is_clear(self._listing(rows, origins))
            rows, origins = rows[clear], origins[clear]
        old, count = self.cases, len(self.cases)
        self.cases = old.joined(self._listing(rows, origins)) if len(rows) else old
        self.order = np.concatenate([np.arange(count, len(self.cases)), self.order])
        if "searcher" in vars(self):
            self.searcher.take(self.cases)

    def _is_clear(self, cases: Cases) -> Bools:
        if self._targets[0] is not None:
            return np.ones(len(cases), bool)
        return np.asarray(cases.rulings(np.zeros_like(self._off), np.arange(len(cases))) == HOLDS)

    def _run(self, members: Bools, budget: Budget) -> bool | None:
        try:
            self._seed(budget)
            if self._decisive(members, budget)[0] is not None:
                return not self.experiment.every
            shown = self._pursue(self.replaced(members), budget)
        except OutOfBudget:
            return None
        return None if shown is None else shown != self.experiment.every

    def _pursue(self, replaced: Bools, budget: Budget) -> bool | None:
        """Whether some input of the regions decides the set. If so, it joins the list."""
        dense, fill, pursuits = self.cases.dense, self.cases.fill, []
        unit = (dense.denominator or 0) * (fill.denominator or 0) if dense.exact else None
        replaced = replaced & ~self.unread
        for origin, (region, target) in enumerate(zip(self._regions, self._targets, strict=True)):
            values, reach = (
                fill.of(own, np.array([origin]))[0] for own in (fill.values, fill.reach)
            )
            if target is None and not (replaced & ~(region.off(budget) & (reach == 0))).any():
                if self._same:  # It is the model itself here, even if the centre is close to a tie.
                    return True
            elif (key := (origin, replaced.tobytes())) not in self._clear:
                accept = partial(self._accept, replaced, origin)
                change = Replacement(replaced, values, reach)
                pursuit = Pursuit(region, change, self._same, target, unit, accept, budget)
                if pursuit.attack():
                    return True
                pursuits.append((key, pursuit))
        for key, pursuit in pursuits:
            if pursuit.find():
                return True
            if not pursuit.unsettled:
                self._clear.add(key)
        return None if any(pursuit.unsettled for _, pursuit in pursuits) else False

    def _accept(self, replaced: Bools, origin: int, row: Floats) -> bool | None:
        case = self._listing(row, origins := np.array([origin]))
        ruling = case.rulings(replaced, 0 * origins).item()
        if ruling == DOUBTFUL or not self._is_clear(case).all():
            return None
        if shown := ruling == (HOLDS if self._same else FAILS):
            self._add(row, origins)
        return bool(shown)

    def score(self, members: Bools) -> float | None:
        """The listed inputs are no sample of the regions."""
        return None

    def replay(self, members: Bools) -> float | None:
        experiment, rulings = self.experiment, self._rulings(self.replaced(members), self.order)
        if experiment.every and (rulings == (HOLDS if self._same else FAILS)).any():
            raise AssertionError("A plain forward pass does not confirm this circuit.")
        return float(experiment.keeps) if experiment.every else None

    def candidates(
        self, within: Bools, quota: Ints | None, avoided: Sequence[Bools], budget: Budget
    ) -> Iterator[tuple[Bools, bool]]:
        """A set that fails on no listed input may still succeed on one that is not listed."""
        self._seed(budget)
        if not self.experiment.every:
            yield from Trial.candidates(self, within, quota, avoided, budget)
            return
        for members, _ in super().candidates(within, quota, avoided, budget):
            yield members, False
