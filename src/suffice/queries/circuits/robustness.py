"""How many units can go without any change, by the search for a set whose removal makes one."""

from __future__ import annotations

from suffice.answers.circuit import CircuitVerdict, Count, listed
from suffice.budget import Budget, Limits
from suffice.queries.circuits.study import Study
from suffice.search.nonmonotone.find import find


def _unchanged(study: Study) -> str:
    coverage = study.subject.coverage
    never = f"cannot {coverage.loss}" if coverage.loss else f"never changes {coverage.behaviour}"
    return f"{never} on {coverage.inputs}"


def is_robust(study: Study, at_most: int, limits: Limits) -> CircuitVerdict:
    trial, budget = study.subject.trial(study.experiment), Budget(limits)
    found = find(trial, "valid", min(at_most, trial.size), budget)
    claim = f"removing at most {at_most} of the {study.units.noun}s {_unchanged(study)}"
    fields = study.recorded("robust", at_most=at_most)
    if found.members is None:
        return study.verdict(trial, None if found.exists is None else True, claim, budget, **fields)
    fields |= study.evidence(trial, found.members, True)
    units = study.named(found.members)
    fields["note"] = f"Removing {listed(units)} does. {fields['note']}"
    return study.verdict(trial, False, claim, budget, units=units, **fields)


def robustness(study: Study, limits: Limits) -> Count:
    trial, budget = study.subject.trial(study.experiment), Budget(limits)
    found = find(trial, "smallest", trial.size, budget)
    upper = trial.size if found.members is None else max(int(found.members.sum()) - 1, 0)
    lower = int(max(min(found.lower_bound - 1, upper), 0))
    claim = f"the most {study.units.noun}s whose removal {_unchanged(study)}"
    return study.count(trial, lower, upper, claim, budget)
