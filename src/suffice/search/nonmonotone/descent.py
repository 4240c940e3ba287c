"""Guess a small set by dropping the least worthy members, and ranking the rest again."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from suffice.arrays import Bools
from suffice.budget import Budget
from suffice.search.nonmonotone.trial import Trial, without


def descend(trial: Trial, start: Bools, budget: Budget, share: float = 0.2) -> Iterator[Bools]:
    """Sets with the property, ever smaller. A step that loses it is taken back and halved."""
    members = start
    while members.any() and not budget.exhausted:
        own = np.flatnonzero(members)
        order = own[np.argsort(trial.worth(members, budget)[own], kind="stable")]
        while True:
            count = math.ceil(share * len(own))
            with budget.at_most(trial.patience):
                if trial.holds(rest := without(members, order[:count]), budget):
                    break
            if count == 1 or budget.exhausted:
                return
            share /= 2
        yield (members := rest)
