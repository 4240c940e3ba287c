"""The basic check on one row's atoms."""

from __future__ import annotations

from functools import partial

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.budget import Budget, OutOfBudget
from suffice.engines.network.atoms import Atoms
from suffice.engines.network.kernel.state import PLAIN, Net, Region, Sums
from suffice.engines.network.packing import as_sums
from suffice.engines.network.search import Search
from suffice.models.goal import Goal
from suffice.models.network import Network


def meets(model: Network, goal: Goal, rows: Floats) -> Bools:
    """Whether each row meets the goal. The original is asked wherever rounding could decide."""
    scores, error = model.scores(rows), model.error(rows)
    met, open_ = np.zeros((2, len(rows)), bool)
    for option in goal.options:
        excess = np.array([below.excess(scores) for below in option])
        bands = np.array([below.blur + len(below.terms) * error for below in option])
        met, open_ = met | (excess < -bands).all(axis=0), open_ | (excess <= bands).all(axis=0)
    if (open_ := open_ & ~met).any():
        met[open_] = [goal.accepts(outcome) for outcome in goal.measure(rows[open_])]
    return np.asarray(met)


class Checker:
    """`net` has an entry for every atom. Each option's last attack is where its next one starts."""

    def __init__(self, atoms: Atoms, net: Net, goal: Goal) -> None:
        self.atoms, self.net, self.goal, self.model = atoms, net, goal, atoms.layout.model
        scores = int(net.start[-1] - net.start[-2])
        self.options: list[Sums] = [as_sums(option, scores) for option in goal.options]
        self.points = np.tile(atoms.home, (len(self.options), 1))
        self.values = np.zeros(len(self.options))
        self.witness, self.witness_row = atoms.home, atoms.row
        self.noisy = self.model.roundoff > 2.0**-40  # Rounding is worth a place in the relaxation.

    def region(self, free: Bools) -> Region:
        atoms, unknown = self.atoms, np.full(len(self.net.bias), np.inf)
        own = (array[free] for array in (atoms.kind, atoms.whole, atoms.lo, atoms.hi))
        return Region(*own, -unknown, unknown, np.zeros(len(unknown)))  # type: ignore[call-arg, arg-type]

    def meets(self, rows: Floats) -> list[bool]:
        return meets(self.model, self.goal, rows).tolist()  # type: ignore[no-any-return]

    def _accept(self, free: Bools, values: Floats) -> bool | None:
        point = self.atoms.home.copy()
        point[free] = values
        row = self.atoms.rows_at(point[None])
        if not self.meets(row)[0]:
            return False
        self.witness, self.witness_row = point, row[0]
        return True

    def check(self, held: Bools, budget: Budget, *, deeply: bool = True) -> bool | None:
        """False leaves a `witness`. Unless it goes `deeply`, only linear bounds can prove."""
        if budget.exhausted:
            return None
        free = ~held[self.atoms.feature]
        net = self.net._replace(entry=self.net.entry.compress(free, axis=1))
        search, box = (
            Search(net, budget, self.noisy, partial(self._accept, free)),
            self.region(free),
        )
        try:
            return self._decide(search, box, free, deeply)
        except OutOfBudget:
            return None

    def _attack(self, search: Search, box: Region, free: Bools, option: int) -> bool:
        point = self.points[option, free]
        self.values[option] = search.attack(self.options[option], box, point)
        self.points[option, free] = point
        return bool(self.values[option] < 0 and self._accept(free, point))

    def _decide(self, search: Search, box: Region, free: Bools, deeply: bool) -> bool | None:
        order = self.values.argsort(kind="stable").tolist()
        if self._attack(search, box, free, order[0]):
            return False
        search.bound(box)
        left = [k for k in order if not search.rules_out(self.options[k], box)]
        if any(self._attack(search, box, free, k) for k in left if k != order[0]):
            return False
        for option in sorted(left, key=self.values.__getitem__) if deeply else ():
            if (point := search.find(self.options[option], box)) is not None:
                self.points[option, free], self.values[option] = point, -1.0
                return False
        return None if search.unsettled or (left and not deeply) else True

    @property
    def can_hope(self) -> bool:
        """Whether attacks are good enough to guess a reason by."""
        atoms = self.atoms
        return bool((atoms.kind == PLAIN).all()) and all(len(o.shift) == 1 for o in self.options)
