"""Units that fire on all of one group of inputs, and on none of another."""

from __future__ import annotations

from typing import Any

import numpy as np

from suffice.answers.circuit import Circuit
from suffice.arrays import Ints
from suffice.budget import Budget, Limits
from suffice.engines.units.subject import Experiment, Subject
from suffice.errors import BadInput
from suffice.models.units import OUTPUT


def gnostic(
    subject: Subject,
    pool: Ints,
    groups: tuple[Any, Any],
    threshold: Any,
    at_least: int,
    causal: bool,
    limits: Limits,
) -> Circuit:
    budget, units = Budget(limits), subject.units
    on, off = (subject.reaching(inputs, threshold)[:, pool] for inputs in groups)
    found = pool[on.all(axis=0) & ~off.any(axis=0)]
    claim = (
        f"reach {threshold} on all {len(on)} inputs of one group and none of the other's {len(off)}"
    )
    undecided, passes = 0, 2
    if causal:
        if not len(on):
            raise BadInput("causal needs inputs on which to remove the units. Give some as on.")
        found = found[units.roles[found] != OUTPUT]
        removal = Experiment(found, members_stay=False, keeps=False, every=False)
        trial = subject.elsewhere(groups[0], None, None).trial(removal)
        rulings = [trial.holds(np.arange(len(found)) == at, budget) for at in range(len(found))]
        found, undecided = found[np.array(rulings, bool)], rulings.count(None)
        claim += ", and each changes the behaviour on the first when removed"
        passes += trial.passes
    exists = (
        True if len(found) >= at_least else None if len(found) + undecided >= at_least else False
    )
    return Circuit(
        exists=exists,
        units=units.named(found) if exists else None,
        guarantee="valid" if exists else None,
        lower_bound=len(found),
        complete=exists is False or not undecided,
        kind="gnostic",
        claim=claim,
        asked=f"set of {at_least} {units.noun}s",
        coverage=f"the {len(on) + len(off)} given inputs",
        among=units,
        domain=None,
        passes=passes,
        wiring=subject.extras(Experiment(pool, False, False, False), pool < 0).get("wiring"),
        feature_count=len(pool),
        noun=units.noun,
        seconds=budget.elapsed,
    )
