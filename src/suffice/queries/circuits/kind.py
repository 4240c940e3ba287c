"""The four questions that every kind of circuit takes."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np

from suffice.answers.circuit import Circuit, CircuitVerdict, Count, listed
from suffice.answers.enumeration import Enumeration
from suffice.arrays import Bools
from suffice.budget import CIRCUIT_TIME_LIMIT, Budget, Limits, OutOfBudget
from suffice.columns import names
from suffice.errors import BadInput
from suffice.models.units import INNER
from suffice.progress import searching
from suffice.queries.circuits.study import Asked, Study
from suffice.search.find import GUARANTEES
from suffice.search.nonmonotone.find import Found, earned, find, find_exactly
from suffice.search.nonmonotone.strata import Strata, breaking_points, combined
from suffice.search.nonmonotone.trial import Trial, without


def whole(number: Any, name: str) -> int:
    if not (isinstance(number, Integral) and int(number) >= 0):
        raise BadInput(f"{name} is {number!r:.60}. Give a whole number, 0 or more.")
    return int(number)


class Kind:
    """The sets of units that have one property. Each question takes `time_limit` and `effort`."""

    def __init__(self, study: Study, make: Callable[[], Trial]) -> None:
        self._study, self._make, self.claim = study, make, study.claim

    def find(
        self,
        size: str = "irreducible",
        at_most: int | None = None,
        exactly: int | None = None,
        *,
        time_limit: float | None = CIRCUIT_TIME_LIMIT,
        effort: int | None = None,
        progress: bool | None = None,
    ) -> Circuit:
        """One such set. A time-out or Ctrl-C gives the best so far, and what is proved of it."""
        least, most, asked = self._sizes(size, at_most, exactly)
        trial, budget = self._make(), Budget(Limits(time_limit, effort))
        with searching(budget.limits.seconds, self._study.units.noun, progress) as told:
            with self._study.time_to_score(trial, budget):
                if least > most:
                    found = Found(False)
                elif exactly is None:
                    found = find(trial, size, most, budget, told=told)
                else:
                    found = find_exactly(trial, size, least, budget)
            return self._study.circuit(trial, found, budget, found.reaches(size), asked)

    def check(
        self,
        units: Any,
        size: str = "valid",
        *,
        time_limit: float | None = CIRCUIT_TIME_LIMIT,
        effort: int | None = None,
    ) -> CircuitVerdict:
        """Whether these units are such a set, with that guarantee."""
        self._sizes(size, None, None)
        study = self._study
        if isinstance(units, Circuit) and units.units is None:
            raise BadInput("This answer has no circuit to check. Look at its `exists` first.")
        numbers = study.units.numbers(units.units if isinstance(units, Circuit) else units, "units")
        if study.experiment.members_stay:  # The papers list the inputs and outputs too.
            numbers = numbers[study.units.roles[numbers] == INNER]
        trial, budget = self._make(), Budget(Limits(time_limit, effort))
        members, named = np.isin(study.pool, numbers), study.units.named(numbers)
        subject = f"the {study.units.noun}s {listed(named)}" if named else "the empty set can"
        claim = f"{subject} {study.claim}" + f", and the set is {size}" * (size != "valid")
        fields: dict[str, Any] = {}
        if len(strangers := np.setdiff1d(numbers, study.pool)):
            holds: bool | None = False
            fields["note"] = f"{listed(study.units.named(strangers))} may not be chosen."
        elif (holds := trial.holds(members, budget)) is not None:
            fields = study.evidence(trial, members, holds)
        if holds and size != "valid":
            holds, smaller = _has_guarantee(trial, members, size, budget)
            if holds is False and smaller is not None:
                fields["units"] = study.named(smaller)
                fields["note"] = f"A smaller set does so too: {listed(fields['units']) or 'none'}."
        fields |= study.recorded("circuit_check", size=size, units=named)
        return study.verdict(trial, holds, claim, budget, **fields)

    def count(
        self,
        size: str = "valid",
        at_most: int | None = None,
        exactly: int | None = None,
        *,
        time_limit: float | None = CIRCUIT_TIME_LIMIT,
        effort: int | None = None,
    ) -> Count:
        """How many such sets there are."""
        least, most, asked = self._sizes(size, at_most, exactly, "sets")
        trial, budget = self._make(), Budget(Limits(time_limit, effort))
        strata, sure, smaller = Strata(trial, size, least, most), 0, 0
        with suppress(OutOfBudget):
            seen = [0] * (trial.size + 1)  # by size
            for _, holds in strata.sets(budget):
                sure, seen[strata.size] = sure + bool(holds), seen[strata.size] + 1
        smaller, pool = sum(seen[: strata.size]), int(np.count_nonzero(strata.within))
        upper = smaller + _subsets(pool, max(least, strata.size), strata.most)
        claim = f"the number of {asked.words} that {self._study.claim}"
        return self._study.count(trial, sure, upper, claim, budget)

    def all(
        self,
        size: str = "minimal",
        at_most: int | None = None,
        *,
        time_limit: float | None = CIRCUIT_TIME_LIMIT,
        effort: int | None = None,
    ) -> Enumeration[Circuit]:
        """Every such set, the smallest first, each found only when it is asked for."""
        _, most, asked = self._sizes(size, at_most, None)
        trial, budget = self._make(), Budget(Limits(time_limit, effort))

        def circuits() -> Generator[Circuit, None, bool]:
            strata, decided, bound = Strata(trial, size, 0, most), True, math.inf
            try:
                for members, holds in strata.sets(budget):
                    decided, bound = decided and bool(holds), min(bound, strata.size)
                    if holds:
                        found = earned(trial, members, size, bound, budget)
                        yield self._study.circuit(trial, found, budget, True, asked)
            except OutOfBudget:
                return False
            return decided

        return Enumeration(circuits(), budget)

    def _sizes(
        self, size: str, at_most: Any, exactly: Any, sets: str = "set"
    ) -> tuple[int, int, Asked]:
        """The least and the most members, and the question."""
        if size not in GUARANTEES:
            raise names.unknown(size, GUARANTEES, "size")
        if at_most is not None and exactly is not None:
            raise BadInput("Give either at_most or exactly.")
        count, noun = len(self._study.pool), self._study.units.noun
        if size != "valid" and (sets == "sets" or exactly is not None):
            sets = f"{size} {sets}"
        if exactly is not None:
            least = whole(exactly, "exactly")
            return (
                least,
                min(least, count),
                Asked(size, None, least, f"{sets} of exactly {least} {noun}s"),
            )
        if at_most is not None:
            most = whole(at_most, "at_most")
            return 0, min(most, count), Asked(size, most, None, f"{sets} of at most {most} {noun}s")
        return 0, count, Asked(size, None, None, f"{sets} of {noun}s")


def _subsets(pool: int, least: int, most: int) -> int:
    total, own = 0, math.comb(pool, least)
    for size in range(least, most + 1):
        total, own = total + own, own * (pool - size) // (size + 1)
    return total


def _has_guarantee(
    trial: Trial, members: Bools, size: str, budget: Budget
) -> tuple[bool | None, Bools | None]:
    """For a set that has the property. Where it lacks the guarantee, also a smaller one."""
    if not members.any():
        return True, None
    spare = []

    def needed(member: int, lost: bool | None) -> bool | None:
        spare.extend([member] * (lost is False))
        return lost

    rulings = (needed(*own) for own in breaking_points(trial, members, budget))
    holds = combined(rulings, size == "quasi-minimal")
    if holds is False or size in ("quasi-minimal", "irreducible"):
        return holds, without(members, spare[0]) if spare else None
    within = members if size == "minimal" else None
    smaller = find(trial, "valid", int(np.count_nonzero(members)) - 1, budget, within)
    return None if smaller.exists is None else not smaller.exists, smaller.members
