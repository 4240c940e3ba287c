"""One proof for all the features that are not known to matter."""

from __future__ import annotations

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.budget import Budget
from suffice.decisions.decision import Decision
from suffice.engines.base import Engine
from suffice.engines.generic.pairs import find_pair
from suffice.engines.questions import PairQuestion


class Together:
    """Splits on the features that matter until each part has one class.

    That is quick where a few of them decide everything, which is how others come to be split on
    and yet never matter. A pair that turns up instead shows one more feature that matters.
    """

    def __init__(self, engine: Engine, decision: Decision) -> None:
        self._engine, self._decision, self._stuck = engine, decision, False
        self.pairs: dict[int, tuple[Floats, ...]] = {}  # by feature

    def rules_out_the_rest(self, asked: Bools, budget: Budget) -> bool:
        """Whether no feature matters but those of `pairs`. It stops on adding one of `asked`."""
        while not (self._stuck or budget.exhausted):
            free = ~np.isin(np.arange(len(asked)), list(self.pairs))
            question = PairQuestion(self._decision, free)
            found = find_pair(self._engine, self._engine.everything(), question, budget)
            if not found.exists:
                self._stuck = found.exists is None and not budget.exhausted
                return found.exists is False
            if asked[self._add_step(found.points, free)]:
                break
        return False

    def _add_step(self, pair: tuple[Floats, ...], free: Bools) -> int:
        """Going from one to the other a feature at a time, some step changes the class."""
        (start, end), members = pair, np.flatnonzero(free).tolist()
        rows = np.tile(start, (len(members) + 1, 1))
        for i, member in enumerate(members):
            columns = list(self._engine.features[member])
            rows[i + 1 :, columns] = end[columns]
        step = np.diff(self._decision.outcomes(rows)).nonzero()[0].item(0)
        self.pairs[members[step]] = rows[step], rows[step + 1]
        return int(members[step])
