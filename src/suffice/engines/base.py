"""An engine answers the basic check, and gets every other question for free.

It overrides a method where it knows a faster way, and calls this one where that does not apply.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.budget import Budget
from suffice.columns.box import Box
from suffice.columns.measure import Measure
from suffice.columns.points import inside
from suffice.decisions.decision import Decision
from suffice.engines.generic.boxes import Part
from suffice.engines.generic.counting import count_completions, count_pairs
from suffice.engines.generic.pairs import find_pair
from suffice.engines.generic.sampling import Sampler
from suffice.engines.generic.stubborn import find_stubborn
from suffice.engines.protocol import Probe
from suffice.engines.questions import Bounds, Found, PairQuestion, Relevance
from suffice.errors import BadInput
from suffice.models.goal import Goal
from suffice.models.model import Model
from suffice.search.turns import in_turns

_FIRST_TRIES = 4


class Engine(ABC):
    """`features` are the columns of each feature that the model reads.

    Global questions are about `domain`. `seeds` are real rows, if the user gave any.
    """

    def __init__(self, model: Model, features: Sequence[Sequence[int]], domain: Box) -> None:
        self.model, self.features, self.domain = model, features, domain
        self.seeds: Floats | None = None

    def prepare(self, goals: Iterable[Goal]) -> None:  # noqa: B027
        """Do what would otherwise fall to the first query, such as loading kernels."""

    def digest(self, rows: Floats) -> Sequence[object]:
        """For each row, whatever is much cheaper to work out for many rows at once."""
        return [None] * len(rows)

    def likeness(self, row: Floats, digest: object) -> bytes:
        """The same for two rows only if every check in one box has the same result for both."""
        return row.tobytes()

    @abstractmethod
    def probe(self, row: Floats, box: Box, goal: Goal, digest: object = None) -> Probe: ...

    def columns(self, members: Bools) -> list[int]:
        return [
            column for member in members.nonzero()[0].tolist() for column in self.features[member]
        ]

    def sampler(self, decision: Decision) -> Sampler:
        return Sampler(self.model, self.features, self.domain, decision, self.seeds)

    def everything(self) -> Part:
        if (point := inside(self.domain)) is None:
            raise BadInput("No observed combination lies within the domain. Widen it.")
        return Part(self.domain, point)

    def pair(self, question: PairQuestion, budget: Budget) -> Found:
        points = self.sampler(question.decision).pair(question, budget)
        return self.prove_pair(question, budget) if points is None else Found(True, points)

    def prove_pair(self, question: PairQuestion, budget: Budget) -> Found:
        """The complete search, for what sampling did not find."""
        return find_pair(self, self.everything(), question, budget)

    def relevance(self, decision: Decision, asked: Bools, budget: Budget, first: bool) -> Relevance:
        """Which of the asked features can alone change a class; with `first`, one is enough."""
        sampler, found = self.sampler(decision), dict[int, Found]()

        def question(member: int) -> PairQuestion:
            return PairQuestion(decision, np.arange(len(asked)) == member)

        def decide(member: int, prove: bool) -> bool:
            if first and any(own.exists for own in found.values()):
                return True
            if prove:
                found[member] = self.prove_pair(question(member), budget)
            elif points := sampler.pair(question(member), budget):
                found[member] = Found(True, points)
            return member in found and found[member].exists is not None

        left = [member for member in np.flatnonzero(asked).tolist() if not decide(member, False)]
        in_turns(left, lambda member: decide(member, True), budget)
        return Relevance.of(found, len(asked))

    def stubborn(self, decision: Decision, free: Bools, budget: Budget) -> Found:
        """A point at which no change of the free features changes the prediction."""
        sampler = self.sampler(decision)
        if decision.classes is None and not decision.tuples:  # A point that will not move is rare.
            tries = sampler.calmest(free, _FIRST_TRIES, budget)
        else:
            tries = sampler.draw(_FIRST_TRIES)
        return find_stubborn(self, self.everything(), decision, free, tries, budget)

    def needed(
        self, row: Floats, box: Box, goal: Goal, asked: Bools, budget: Budget
    ) -> tuple[Bools, Bools] | None:
        """Which features are in some minimal reason, and which are decided; None to enumerate."""
        return None

    def count(
        self,
        row: Floats,
        held: Bools,
        goal: Goal,
        measure: Measure,
        budget: Budget,
        level: Fraction | None = None,
    ) -> Bounds:
        """The share of the row's completions that miss the goal. It may stop once past `level`."""
        return count_completions(self, row, held, goal, measure, budget, level)

    def agreement(
        self, decision: Decision, held: Bools, measure: Measure, budget: Budget
    ) -> Bounds:
        """The share of all pairs of an input and one of its completions that agree."""
        return count_pairs(self, self.everything(), decision, held, measure, budget)
