"""An experiment on a finite list of inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.engines.network.search import WORK_A_STEP
from suffice.engines.neurons.cases import Cases
from suffice.engines.neurons.kernel.state import DOUBTFUL, FAILS, HOLDS, KNOWN
from suffice.engines.neurons.searcher import Searcher
from suffice.engines.neurons.thinning import thinned
from suffice.engines.units.subject import Experiment, Source
from suffice.search.nonmonotone.descent import descend
from suffice.search.nonmonotone.trial import Trial

_FIRST_BATCH, _BATCH_GROWTH, _WORK_A_BATCH = 32, 8, 2**29
_ROWS_FOR_A_GUESS, _LEADS = 1024, 512
_SLOW_PASS = 2**24  # multiplications
_SWAPS_A_PAIR = 3  # tries for each pair of a member and another, before a size is given up
_MOST_WORK_A_SIZE, _MOST_WORK = 3 * 10**8, 2 * 10**9  # of the first guesses


class ListedTrial(Trial):
    """`show` gives a row of the cases to the user."""

    def __init__(
        self, cases: Cases, experiment: Experiment, show: Callable[[Cases, int], Any]
    ) -> None:
        dense = cases.dense
        super().__init__(np.searchsorted(dense.start, experiment.pool, "right") - 1)
        self.cases, self.experiment, self._show = cases, experiment, show
        self.order = np.arange(len(cases))  # Rows that have decided a set come first.
        self._work = sum(own.size for own in dense.floats.weights[cases.first :])  # of one row
        self._is_slow = experiment.every and self._work * len(cases) > _SLOW_PASS
        # By member of a set that works: the row that is likeliest to fail without it.
        self._around, self._suspects = np.zeros(self.size, bool), np.zeros(self.size, np.int64)
        self._searcher_passes = 0
        matrices = dense.exact or dense.floats
        self.unread = np.concatenate([~(own != 0).any(axis=1) for own in matrices.weights])
        self.useful = ~(self.unread | self.silent(cases))[experiment.pool]
        if experiment.members_stay:
            self.remember(np.ones(self.size, bool), True)

    def silent(self, cases: Cases) -> Bools:
        """In the first layer: off on every row, by more than rounding, and replaced by 0."""
        dense, first, silent = cases.dense, cases.first, np.zeros(cases.dense.count, bool)
        own = np.flatnonzero(
            ~cases.top.any(axis=0) & ~cases.fill.reach[:, dense.spans[first]].any(axis=0)
        )
        if first == 1 and dense.leaks[0] == 0 and len(own):
            inputs, bias = dense.inputs(cases.rows), dense.floats.biases[0][own]
            size = np.abs(inputs) @ dense.sizes[0][:, own] + np.abs(bias)
            sums = inputs @ dense.floats.weights[0][:, own] + bias
            own = own[(sums + dense.relative_error * size < 0).all(axis=0)]
        silent[dense.start[first] + own] = first <= 1 and (first == 0 or dense.leaks[0] == 0)
        return silent

    @cached_property
    def searcher(self) -> Searcher:
        return Searcher(self.cases, self.experiment)

    def replaced(self, members: Bools) -> Bools:
        replaced = np.zeros(self.cases.dense.count, bool)
        replaced[self.experiment.replaced(members)] = True
        return replaced

    def _rulings(self, replaced: Bools, rows: Ints) -> Any:
        """By row: whether the prediction stays. With nothing replaced, it is the model itself."""
        if not (replaced.any() or isinstance(self.experiment.fill, Source)):
            return np.full(len(rows), HOLDS)
        return self.cases.rulings(replaced, rows)

    def _decisive(self, members: Bools, budget: Budget | None) -> tuple[int | None, bool]:
        """A row that decides the set alone; or else, whether all rows were ruled on."""
        replaced, experiment = self.replaced(members), self.experiment
        sought = HOLDS if experiment.keeps != experiment.every else FAILS
        start, count, clear = 0, _FIRST_BATCH, True
        self.passes += 1
        suspects = self._suspects[self._around & ~members & self._is_slow]
        if len(suspects) == 1 and self._rulings(replaced, suspects).item() == sought:
            return suspects.item(), True
        while len(rows := self.order[start : start + count]):
            rulings = self._rulings(replaced, rows)
            if budget is not None:
                budget.spent += 1 + len(rows) * self._work // (8 * WORK_A_STEP)
            if len(places := np.flatnonzero(rulings == sought)):
                place = start + places.item(0)
                self.order[: place + 1] = np.roll(self.order[: place + 1], 1)
                return self.order.item(0), True
            start, clear = start + count, clear and not (rulings == DOUBTFUL).any()
            count = max(
                _FIRST_BATCH, min(count * _BATCH_GROWTH, _WORK_A_BATCH // (self._work + 2048))
            )
            if budget is not None and start < len(self.order) and budget.exhausted:
                return None, False
        return None, clear

    def _run(self, members: Bools, budget: Budget) -> bool | None:
        row, clear = self._decisive(members, budget)
        if holds := (row is None) == self.experiment.every if clear else None:
            self._around = members
        return holds

    def witness(self, members: Bools) -> Any:
        row, _ = self._decisive(members, None)
        return None if row is None else self._show(self.cases, row)

    def score(self, members: Bools) -> float | None:
        return float((self._rulings(self.replaced(members), self.order) == HOLDS).mean())

    def replay(self, members: Bools) -> float | None:
        rulings = self._rulings(self.replaced(members), self.order)
        met = rulings == (HOLDS if self.experiment.keeps else FAILS)
        if not (met.all() if self.experiment.every else met.any()):
            raise AssertionError("A plain forward pass does not confirm this circuit.")
        return float((rulings == HOLDS).mean())

    def worth(self, members: Bools, budget: Budget) -> Floats:
        experiment, rows = self.experiment, self.order[:_ROWS_FOR_A_GUESS]
        if self._is_slow and self.holds(members, budget):
            leads, effects = self._linearised(budget, members)
            # The share of some lead that goes with a member. Those that take least can go together.
            worth = (effects / (np.abs(leads) + 1e-300)).max(axis=1, initial=0.0)
            return np.where(self.useful, worth, -np.inf)
        budget.spent += 2 + len(rows) * self._work // (4 * WORK_A_STEP)
        pull = self.cases.pull(self.replaced(members), rows, experiment.keeps)[experiment.pool]
        return np.where(self.useful, pull if experiment.members_stay else -pull, -np.inf)

    def suggest(self, best: Bools | None, budget: Budget, again: int) -> Iterator[Bools]:
        if not self.size:
            return
        if best is None and not again:
            best = self._grown(budget)
        if best is None:
            return
        yield best
        for best in () if again else self._descent(best, budget):  # noqa: B020
            yield best
        yield from self._swapped(best, budget, again)

    def _descent(self, start: Bools, budget: Budget) -> Iterator[Bools]:
        if not self.experiment.every:
            yield from descend(self, start, budget)
            return
        busy = start & ~self.cases.idle(self.replaced(start))[self.experiment.pool]
        for members in thinned(partial(self._linearised, budget), busy, self.useful, budget):
            with budget.at_most(self.patience):
                holds = self.holds(members, budget)
            if holds:
                yield members

    def _linearised(self, budget: Budget, members: Bools) -> tuple[Floats, Floats]:
        experiment, self.passes = self.experiment, self.passes + 1
        rows, leads, effects = self.cases.tightest(self.replaced(members), experiment.keeps, _LEADS)
        budget.spent += 2 + (len(self.cases) + 3 * len(rows)) * self._work // (8 * WORK_A_STEP)
        effects = effects.T[experiment.pool] * (1 if experiment.members_stay else -1)
        if len(rows):
            self._around, self._suspects = members, rows[(leads - effects).argmin(axis=1)]
            rows = np.array(list(dict.fromkeys(rows.tolist())), np.int64)
            self.order = np.concatenate([rows, self.order[~np.isin(self.order, rows)]])
        return leads, effects

    def _grown(self, budget: Budget) -> Bools | None:
        members, room = np.zeros(self.size, bool), self.useful.copy()
        while (room := room & (self.counts(members) < self.shape.widths)[self.layers]).any():
            if budget.exhausted:
                break
            own = np.flatnonzero(room)
            own = own[np.argsort(-self.worth(members, budget)[own])[: 1 + members.sum() // 4]]
            members[own], room[own] = True, False
            if self.holds(members, budget):
                return members
        return None

    def _swapped(self, best: Bools, budget: Budget, again: int) -> Iterator[Bools]:
        """Drop the weakest member, and swap the others until the set works again."""
        searcher, until = self.searcher, budget.spent + _MOST_WORK * 3**again // WORK_A_STEP
        while (size := int((best & self.useful).sum()) - 1) > 0 and budget.spent < until:
            others = np.flatnonzero(self.useful & ~best)
            order = np.concatenate([self.ranking(best & self.useful, budget), others])
            a_swap = (self._work // 4 + 400) * min(searcher.at.item(KNOWN), 24)
            work = min(_SWAPS_A_PAIR * size * len(order) * a_swap, _MOST_WORK_A_SIZE) * 3**again
            found = searcher.swapped(order, size, work, budget)
            self._count_passes()
            if found is None:
                return
            members, rows = np.isin(np.arange(self.size), found), len(self.cases)
            with budget.at_most(self.patience):
                if self.holds(members, budget):
                    yield (best := members)
                elif len(self.cases) == rows:  # No new row shows why it failed.
                    return

    def _count_passes(self) -> None:
        self.passes += self.searcher.passes - self._searcher_passes
        self._searcher_passes = self.searcher.passes

    def sweep(
        self, within: Bools, most: Callable[[], int], budget: Budget
    ) -> Iterator[Bools | None] | None:
        unlimited = self.shape.allows(self.counts(within))
        if not (within.any() and unlimited and self.searcher.can_sift(within, most())):
            return None
        return self.searcher.sifted(within, most, budget)

    def candidates(
        self, within: Bools, quota: Ints | None, avoided: Sequence[Bools], budget: Budget
    ) -> Iterator[tuple[Bools, bool]]:
        # The one set that replaces nothing is the model itself, however close to a tie it is.
        if not within.any() or (quota is not None and quota.sum() in (0, self.size)):
            yield from super().candidates(within, quota, avoided, budget)
            return
        own = None if quota is None else quota[self.cases.first :]
        try:
            yield from self.searcher.sets(within, own, avoided, budget)
        finally:
            self._count_passes()
