"""One experiment on one subject, and its results as answers."""

from __future__ import annotations

import math
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from suffice.answers.circuit import Circuit, CircuitVerdict, Count, listed
from suffice.arrays import Bools, Ints
from suffice.budget import Budget
from suffice.engines.units.subject import KEPT, Experiment, Subject
from suffice.models.units import Unit, Units
from suffice.queries.circuits import recording
from suffice.queries.circuits.necessity import Necessity
from suffice.records.source import Question
from suffice.search.nonmonotone.find import Found
from suffice.search.nonmonotone.trial import Trial

# Kept apart from the answers, since an experiment may hold the user's tensors.
ORIGINS: WeakKeyDictionary[Circuit, Experiment] = WeakKeyDictionary()


class Asked(NamedTuple):
    size: str
    at_most: int | None
    exactly: int | None
    words: str  # such as "minimal set of exactly 3 neurons"


@dataclass
class Study:
    subject: Subject
    held_out: Subject | None
    experiment: Experiment  # for necessary sets, their removal
    kind: str
    claim: str
    options: dict[str, Any]  # of the kind, with which a record asks again

    @property
    def units(self) -> Units:
        return self.subject.units

    @property
    def pool(self) -> Ints:
        return self.experiment.pool

    def named(self, members: Bools) -> tuple[Unit, ...]:
        return self.units.named(self.pool[members])

    @cached_property
    def _elsewhere(self) -> Trial | None:
        """A source for each input says nothing of other inputs."""
        if self.held_out is None or self.kind in ("necessary", "gnostic", "patching"):
            return None
        return self.held_out.trial(self.experiment)

    def _held_out_score(self, members: Bools) -> float | None:
        return None if self._elsewhere is None else self._elsewhere.score(members)

    def time_to_score(self, trial: Trial, budget: Budget) -> AbstractContextManager[None]:
        """Inside the block, time runs out early enough to score what was found."""
        if not (trial.scoring_seconds and 0 < budget.seconds_left < math.inf):
            return nullcontext()
        other = 0.0 if self._elsewhere is None else self._elsewhere.scoring_seconds
        return budget.keeping_back(min((trial.scoring_seconds + other) / budget.seconds_left, 0.9))

    @cached_property
    def _question(self) -> Question | str:
        return recording.question(self.subject, self.kind, self.options)

    def recorded(self, kind: str, **asked: Any) -> dict[str, Any]:
        """The fields with which an answer saves itself, as this kind of claim."""
        if isinstance(own := self._question, str):
            return {"unrecorded": own}
        return {"question": Question(own.source, kind, own.options | asked)}

    def _basics(self, trial: Trial | None, budget: Budget) -> dict[str, Any]:
        coverage = self.subject.coverage
        return {
            "kind": self.kind,
            "coverage": coverage.inputs,
            "domain": coverage.domain,
            "passes": 0 if trial is None else trial.passes,
            "feature_count": len(self.pool),
            "noun": self.units.noun,
            "seconds": budget.elapsed,
        }

    def circuit(
        self, trial: Trial, found: Found, budget: Budget, complete: bool, asked: Asked
    ) -> Circuit:
        fields: dict[str, Any] = {"units": None}
        if (members := found.members) is not None:
            fields = {"units": self.named(members), "score": trial.replay(members)}
            fields["held_out_score"] = self._held_out_score(members)
            fields["notes"] = self._notes(members, fields["score"], fields["held_out_score"])
            fields |= self.subject.extras(self.experiment, members)
        point, bound = found.breaking_point, found.lower_bound
        circuit = Circuit(
            exists=found.exists,
            guarantee=found.guarantee,
            lower_bound=int(bound) if bound < math.inf else bound,
            breaking_point=None if point is None else self.units.names[self.pool[point]],
            interrupted=found.interrupted,
            complete=complete,
            claim=self.claim,
            asked=asked.words,
            among=self.units,
            **self.recorded(
                "circuit", size=asked.size, at_most=asked.at_most, exactly=asked.exactly
            ),
            **fields,
            **self._basics(trial, budget),
        )
        ORIGINS[circuit] = self.experiment
        return circuit

    def _notes(self, members: Bools, score: float | None, other: float | None) -> tuple[str, ...]:
        coverage, notes = self.subject.coverage, []
        if self.kind == "sufficient" and coverage.one_class:
            notes.append(
                "All of these inputs get one prediction, which a constant would give too, so "
                "this circuit may be trivially small. Use inputs of several classes."
            )
        elif self.kind == "sufficient" and not members.any():
            notes.append("So this circuit is trivial: it says nothing of how the model works.")
        if other is not None and self.held_out is not None:
            return *notes, self._scores(score, other)
        if score is not None and coverage.measure != KEPT:  # which the claim already tells
            notes.append(f"Score ({coverage.measure}): {score:.3g}.")
        if self.kind == "sufficient" and not coverage.everywhere:
            notes.append("It is untested on other inputs. Give held_out to score it on some.")
        return tuple(notes)

    def _scores(self, score: float | None, other: float) -> str:
        assert self.held_out is not None
        here = "" if score is None else f"{score:.3g} here, and "
        inputs = self.held_out.coverage.inputs.replace("given", "held-out")
        return f"Score ({self.subject.coverage.measure}): {here}{other:.3g} on {inputs}."

    def evidence(self, trial: Trial, members: Bools, holds: bool) -> dict[str, Any]:
        """The fields of a verdict on a set that was decided."""
        if isinstance(trial, Necessity):
            if holds or (circuit := trial.avoiding(members)) is None:
                return {}
            units = self.units.named(np.flatnonzero(self.units.usual)[circuit])
            return {"units": units, "note": f"This circuit suffices: {listed(units) or 'none'}."}
        if not trial.shape.allows(trial.counts(members)):
            return {"note": "The set is past a limit on its layers."}
        fields = {"score": trial.replay(members) if holds else trial.score(members)}
        fields["held_out_score"] = other = self._held_out_score(members)
        notes = [] if other is None else [self._scores(fields["score"], other)]
        if holds != self.experiment.every and (witness := trial.witness(members)) is not None:
            return fields | {"input": witness, "note": "\n".join([str(witness), *notes])}
        return fields | {"note": "\n".join(notes)}

    def verdict(
        self, trial: Trial, holds: bool | None, claim: str, budget: Budget, **fields: Any
    ) -> CircuitVerdict:
        if holds is None and not budget.exhausted:
            fields["obstacle"] = "some input is too close to a tie to tell"
        basics = self._basics(trial, budget)
        return CircuitVerdict(
            holds=holds, complete=holds is not None, claim=claim, **fields, **basics
        )

    def count(self, trial: Trial, lower: int, upper: int, claim: str, budget: Budget) -> Count:
        basics = self._basics(trial, budget)
        return Count(lower=lower, upper=upper, complete=lower == upper, claim=claim, **basics)
