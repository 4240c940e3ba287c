"""One row's questions to a network."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.columns.box import Box
from suffice.columns.prices import Prices
from suffice.engines.network.atoms import Atoms, Layout
from suffice.engines.network.checker import Checker
from suffice.engines.network.deletion import Deletion
from suffice.engines.network.kernel.state import Net, Sums
from suffice.engines.network.nearing import as_change
from suffice.engines.network.packing import at_row, pack
from suffice.engines.network.search import PACE
from suffice.engines.protocol import Change, Nearest, Probe
from suffice.models.goal import Goal

_WORTH_GUESSING = 4  # features
_PRICE_PRECISION = 2e-4
_BRIEF = 1000  # steps
_MOST_RESTARTS, _FEW = 40, 16


class NetworkProbe(Probe):
    pace = PACE

    def __init__(self, layout: Layout, net: Net, row: Floats, box: Box, goal: Goal) -> None:
        atoms = Atoms(layout, row, box)
        self._checker = Checker(atoms, at_row(net, atoms.entry, atoms.bias, atoms.error), goal)
        self._witnesses: dict[bytes, Floats] = {}
        self._last: Floats | None = None
        self._guessing = self._checker.can_hope
        self._from_all: Bools | None = None  # the set that is being shrunk from all features
        self._restarts = 0
        self._ran_out = False  # A check was left open for want of time, and not by the band.
        self._own_order = False  # Once the order is ours, we may depart from it.
        # Patience is meant for checks of about a step; these start by bounding every neuron.
        self._least_patience = 16 + (atoms.entry.size + net.weight.size) * len(net.bias) // 500_000

    @cached_property
    def _deletion(self) -> Deletion:
        return Deletion(self._checker)

    def check(self, members: Bools, budget: Budget, patience: int) -> bool | None:
        return self._check(members, budget, patience, True)

    def _check(self, members: Bools, budget: Budget, patience: int, deeply: bool) -> bool | None:
        checker, atoms = self._checker, self._checker.atoms
        if self._last is None or not (checker.witness == atoms.home)[members[atoms.feature]].all():
            with budget.at_most(patience + self._least_patience):
                if (holds := checker.check(members, budget, deeply=deeply)) is not False:
                    self._ran_out |= holds is None and budget.exhausted
                    return holds
        self._last = self._witnesses[members.tobytes()] = checker.witness_row
        return False

    def good_order(self, order: Ints, budget: Budget) -> Ints:
        if not self._guessing or len(order) < _WORTH_GUESSING:
            return order
        self._own_order = True
        with budget.keeping_back(0.8):
            return self._deletion.best_order(order, budget)

    def sweep(self, members: Bools, order: Ints, add: bool, budget: Budget, patience: int) -> Ints:
        """An order of our own that ends within the rounding band is given up for another."""
        if self._own_order and not add and members.all() and len(order) == len(members):
            self._from_all = members
        self._ran_out = False
        left = undecided = self._sweep(members, order, add, budget, patience)
        with budget.keeping_back(0.5):
            while members is self._from_all and self._restarts < _MOST_RESTARTS:
                hopeful = 0 < 2 * len(undecided) <= max(members.sum(), _FEW)
                if self._ran_out or budget.exhausted or not hopeful:
                    break
                self._guessing, self._restarts = True, self._restarts + 1
                self._deletion.free_sooner(undecided)
                other = self._deletion.best_order(np.arange(len(members)), budget)
                trial = np.ones_like(members)
                undecided = self._sweep(trial, other, add, budget, max(patience, _BRIEF))
                if not len(undecided) or trial.sum() < members.sum():
                    members[:], left = trial, undecided
        return left

    def _sweep(self, members: Bools, order: Ints, add: bool, budget: Budget, patience: int) -> Ints:
        put_off: list[int] = []
        while not add and self._guessing and len(order) >= _WORTH_GUESSING:
            before = members.copy()
            with budget.keeping_back(self._share_for_bounds(len(order), budget)):
                doubtful = self._deletion.sweep(members, order, budget)
                self._ran_out |= budget.exhausted
            if doubtful is None:
                self._guessing = False
                if self._own_order:  # Linear bounds alone at least give a valid set soon.
                    order = self._in_groups(members, order, add, budget, patience, False)
            elif self._own_order:
                order = doubtful
                break
            else:
                undecided, order = self._in_turn(before, members, order, doubtful, budget, patience)
                put_off += undecided
        left = self._in_groups(members, order, add, budget, patience, True)
        if put_off:  # What has been freed since may have cleared them up.
            again = self._in_groups(members, np.array(put_off), add, budget, patience, True)
            left = np.concatenate([again, left])
        return left

    def _share_for_bounds(self, features: int, budget: Budget) -> float:
        """What a guess must leave of the budget, so that linear bounds can finish if it fails."""
        steps = features * self._least_patience // 48
        return min(max(steps / (budget.planned_steps(PACE) + 1), 0.4), 1.0)

    def _in_turn(
        self,
        before: Bools,
        members: Bools,
        order: Ints,
        doubtful: Ints,
        budget: Budget,
        patience: int,
    ) -> tuple[list[int], Ints]:
        """Check what a guess kept in doubt, each as things stood at its turn.

        If one can go, the guess is undone from there. Returns the undecided, and the order left.
        """
        undecided: list[int] = []
        for turn in np.flatnonzero(np.isin(order, doubtful)).tolist():
            trial = before.copy()
            trial[order[:turn]], trial[order[turn]] = members[order[:turn]], False
            if holds := self.check(trial, budget, patience):
                members[:] = trial
                return undecided, order[turn + 1 :]
            undecided += [order.item(turn)] * (holds is None)
        return undecided, order[:0]

    def _in_groups(
        self, members: Bools, order: Ints, add: bool, budget: Budget, patience: int, deeply: bool
    ) -> Ints:
        """Move several features at once for as long as that works, which gives the same set."""
        done, size, undecided = 0, 1, []
        while done < len(order) and not budget.exhausted:
            group, trial = order[done : done + size], members.copy()
            trial[group] = add
            holds = self._check(trial, budget, patience, deeply)
            if holds is not None and holds != add:
                members[group], done, size = add, done + len(group), 2 * size
            elif len(group) > 1:
                size = max(1, len(group) // 4)
            else:
                undecided += group.tolist() * (holds is None)
                done, size = done + 1, 1
        return np.array(undecided + order[done:].tolist(), np.int64)

    def witness(self, held: Bools) -> Change:
        return as_change(self._checker, self._witnesses[held.tobytes()])

    def nearest(
        self, known: Bools, held: Bools, prices: Prices, budget: Budget, patience: int
    ) -> Nearest:
        change = self.witness(known)
        if patience <= _BRIEF or budget.exhausted:
            return Nearest(change, 0.0, False)
        layout, row, box = (old := self._checker.atoms).layout, old.row, old.box
        atoms, point = Atoms(layout, row, box, prices), row.copy()
        entry, error = np.vstack([atoms.entry, atoms.price]), np.append(atoms.error, 0.0)
        net = at_row(pack(layout.model, priced=True), entry, np.append(atoms.bias, 0.0), error)
        checker = Checker(atoms, net, self._checker.goal)
        plain, price = checker.options, np.eye(checker.options[0].weight.shape[1])[-1:]
        point[list(change)] = [low for low, _ in change.values()]
        lower, upper = 0.0, prices.total(row, point)
        best = upper
        while upper - lower > _PRICE_PRECISION * upper:
            asked = (lower + upper) / 2
            checker.options = [
                Sums(np.vstack([o.weight, price]), np.append(o.shift, -asked), np.append(o.blur, 0))
                for o in plain
            ]
            atoms.afford(asked)
            checker.points[:] = atoms.home
            if (holds := checker.check(held, budget)) is None and budget.exhausted:
                break
            cost = prices.total(row, checker.witness_row) if holds is False else np.inf
            if cost < best:
                best, change = cost, as_change(checker, checker.witness_row, pull_back=False)
            # One that is in doubt lies at the least price, give or take the rounding band.
            lower, upper = (asked, upper) if holds else (lower, min(asked, cost))
        return Nearest(change, lower, best - lower <= 4 * _PRICE_PRECISION * best)
