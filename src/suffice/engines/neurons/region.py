"""One box of inputs: what the model does in it, and inputs that are likely to tell sets apart."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.budget import Budget, OutOfBudget
from suffice.columns.box import Box
from suffice.decisions.decision import Decision
from suffice.engines.network.atoms import Atoms, Layout
from suffice.engines.network.kernel import state
from suffice.engines.network.packing import at_row, pack
from suffice.engines.network.search import Search
from suffice.engines.neurons.behaviour import Borders, borders
from suffice.engines.neurons.cases import attainable
from suffice.engines.neurons.dense import Dense
from suffice.models.network import Network

_STEPS_FOR_A_CLASS = 4000  # to prove that it never occurs; else it is taken to
_RANDOM_POINTS = 256  # in all regions together
_DIVISIONS = 32


def layout_of(model: Network) -> Layout:
    return Layout(model, [[column] for column in range(len(model.read))])


def one(outcome: Any) -> Any:
    return np.fromiter([outcome], object, 1)


def as_sums(own: Borders, scores: int, unit: int | None) -> state.Sums:
    """For one row of borders: sums that are negative inside them, over `scores` and a zero."""
    weight, lines = np.zeros((own.plus.shape[1], scores + 1)), np.arange(own.plus.shape[1])
    weight[lines, own.plus[0]] -= 1.0
    weight[lines, own.minus[0]] += 1.0
    # Halfway between two attainable values, no tie is left for the search to rule on.
    shift = own.bound[0].astype(float) if unit is None else np.add(*attainable(own, unit))[0] / 2
    blur = own.blur[0] if unit is None else 2.0**-50 * np.abs(shift)
    return state.Sums(np.ascontiguousarray(weight[:, :-1]), shift, blur)


def outside(sums: state.Sums) -> Iterator[state.Sums]:
    for k in range(len(sums.shift)):
        yield state.Sums(-sums.weight[k : k + 1], -sums.shift[k : k + 1], sums.blur[k : k + 1])


def unbounded(atoms: Atoms, net: state.Net) -> state.Region:
    unknown = np.full(len(net.bias), np.inf)
    ends = atoms.lo.copy(), atoms.hi.copy()
    return state.Region(atoms.kind, atoms.whole, *ends, -unknown, unknown, np.zeros(len(unknown)))


class Region:
    """`row` is the input at its centre, or any of its points."""

    def __init__(
        self, dense: Dense, decision: Decision, layout: Layout, row: Floats, box: Box
    ) -> None:
        self.dense, self.decision, self.row, self.box = dense, decision, row, box
        self.atoms = atoms = Atoms(layout, row, box)
        self.net = at_row(pack(dense.network), atoms.entry, atoms.bias, atoms.error)
        self.noisy = dense.roundoff > 2.0**-40
        self._bounds: state.Region | None = None
        self._occurs: dict[Any, bool] = {}

    def search(self, budget: Budget, accept: Callable[[Floats], bool | None]) -> Search:
        return Search(self.net, budget, self.noisy, accept)

    def bounds(self, budget: Budget) -> state.Region:
        if self._bounds is None:
            box = unbounded(self.atoms, self.net)
            self.search(budget, lambda point: False).bound(box)
            self._bounds = box
        return self._bounds

    def off(self, budget: Budget) -> Bools:
        """By neuron: whether the whole network has it output 0 all over the region."""
        hidden = ((self.bounds(budget).high <= 0) & (self.net.leak == 0))[: -self.dense.widths[-1]]
        return np.append(np.zeros(self.dense.widths[0], bool), hidden)

    def inside(self, outcome: Any, unit: int | None) -> state.Sums:
        own = borders(self.decision, one(outcome), self.dense.exact is not None)
        return as_sums(own, self.dense.widths[-1], unit)

    @cached_property
    def _unit(self) -> int | None:
        return self.dense.denominator if self.dense.exact else None

    def rows_at(self, atoms: Atoms, points: Floats) -> Floats:
        """In the network's own floats, where the box has room for that."""
        rows = atoms.rows_at(points)
        if not self.noisy:
            return rows
        near: Any = rows.astype(np.float32)
        near = np.where(self.box.holds(near), near, np.nextafter(near, self.row.astype(np.float32)))
        return np.where(self.box.holds(near), near, rows)

    def classes(self, budget: Budget) -> Iterator[Any]:
        """Those that are not proved absent."""
        decision, count = self.decision, self.dense.widths[-1]
        assert decision.classes is not None
        every = product((0, 1), repeat=count) if decision.tuples else range(len(decision.classes))
        for outcome in every:
            if outcome not in self._occurs:
                self._occurs[outcome] = self._may_occur(outcome, budget)
            if self._occurs[outcome]:
                yield outcome

    def _may_occur(self, outcome: Any, budget: Budget) -> bool:
        if budget.exhausted:
            raise OutOfBudget
        budget.spent += 1
        sums, box = self.inside(outcome, self._unit), self.bounds(budget)
        search = self.search(budget, lambda point: True)
        try:
            with budget.at_most(_STEPS_FOR_A_CLASS):
                if search.rules_out(sums, box):
                    return False
                return search.find(sums, box) is not None or search.unsettled
        except OutOfBudget:
            if budget.exhausted:
                raise
            return True

    def seeds(self, others: int, budget: Budget) -> Floats:
        """The centre, the worst that attacks find, and points just either side of the borders."""
        atoms, decision = self.atoms, self.decision
        random, plain = np.random.default_rng(0), atoms.kind == state.PLAIN
        corners = random.random((_RANDOM_POINTS // others, len(plain))) < random.random()
        ends = [atoms.home, *np.where(plain, np.where(corners, atoms.lo, atoms.hi), atoms.home)]
        own = decision.outcomes(self.row[None]).item(0)
        search, box = self.search(budget, lambda point: False), unbounded(atoms, self.net)
        for way in outside(self.inside(own, self._unit)):
            search.attack(way, box, point := atoms.home.copy())
            ends.insert(1, point)
        rows = self.rows_at(atoms, np.array(ends))
        if decision.classes is None:
            return rows
        outcomes = decision.outcomes(rows).tolist()
        self._occurs |= dict.fromkeys(outcomes, True)
        crossed = [end for end, outcome in zip(ends, outcomes, strict=True) if outcome != own]
        found = [rows]
        for far in crossed[:_DIVISIONS]:
            if budget.exhausted:
                break
            budget.spent += 1
            found.append(self._astride(atoms.home, far, own))
        return np.vstack(found)

    def _astride(self, near: Floats, far: Floats, outcome: Any) -> Floats:
        atoms = self.atoms
        for _ in range(2 if self.noisy else 4):
            exact = np.linspace(near, far, _DIVISIONS + 1)
            rows = self.rows_at(atoms, np.where(atoms.whole, np.rint(exact), exact))
            past = [own != outcome for own in self.decision.outcomes(rows).tolist()]
            step = max(int(np.argmax(past)), 1)
            near, far = exact[step - 1 : step + 1]
        return rows[step - 1 : step + 1]
