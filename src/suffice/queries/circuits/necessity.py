"""Sets that meet every sufficient circuit."""

from __future__ import annotations

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget, OutOfBudget
from suffice.search.nonmonotone.strata import with_quota
from suffice.search.nonmonotone.trial import Trial, without


class Necessity(Trial):
    """A set is necessary where no circuit does without it. `places` are among the circuit's."""

    monotone = True

    def __init__(self, sufficient: Trial, places: Ints) -> None:
        super().__init__(sufficient.layers[places])
        self._sufficient, self._places = sufficient, places
        self.useful = sufficient.useful[places]
        self._circuits: Bools = np.zeros((0, sufficient.size), bool)

    def avoiding(self, members: Bools) -> Bools | None:
        """A known circuit that has none of these members."""
        apart = ~self._circuits[:, self._places[members]].any(axis=1)
        return self._circuits[apart.argmax()] if apart.any() else None

    def _run(self, members: Bools, budget: Budget) -> bool | None:
        if self.avoiding(members) is not None:
            return False
        trial, undecided = self._sufficient, False
        rest = without(trial.useful, self._places[members])
        try:
            if trial.holds(rest, budget):
                return self._learn(rest)
            for circuit, holds in with_quota(trial, rest, None, (), budget):
                if holds:
                    return self._learn(circuit)
                undecided = True
        except OutOfBudget:
            return None
        finally:
            self.passes = trial.passes
        return None if undecided else True

    def _learn(self, circuit: Bools) -> bool:
        self._circuits = np.vstack([self._circuits, circuit])
        return False

    def worth(self, members: Bools, budget: Budget) -> Floats:
        """The members of the narrowest layer come first: without all of them, nothing gets by."""
        trial = self._sufficient
        worth = np.abs(trial.worth(np.ones(trial.size, bool), budget))[self._places]
        worth[np.isinf(worth)] = 0.0
        widths = trial.counts(trial.useful)[self.layers]
        return np.asarray(worth / (1 + worth.max(initial=0)) - widths)
