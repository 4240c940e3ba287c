"""A set of the size that was asked for, and exactly how much was proved about it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import UNLIMITED, Budget
from suffice.search.oracle import Oracle
from suffice.search.shrink import Shrunk, first_patience, shrink
from suffice.search.smallest import Best, improve

GUARANTEES = ("valid", "quasi-minimal", "irreducible", "minimal", "smallest")
_NONE: Ints = np.empty(0, np.int64)


@dataclass(frozen=True)
class Wanted:
    size: str
    at_most: int | None
    order: Ints  # first dropped first
    strict: bool  # the order is the user's own
    cost: Floats | None = None


class Result(NamedTuple):
    exists: bool | None
    members: Bools | None
    undecided: Ints
    guarantee: str | None
    lower_bound: float
    complete: bool


def find_from_all(oracle: Oracle, wanted: Wanted, budget: Budget) -> Result:
    """For a property that the set of all members is known to have."""
    everything = np.ones(len(wanted.order), bool)
    first = shrink(oracle, everything, wanted.order, budget, strict=wanted.strict)
    return _finish(oracle, wanted, budget, first, least=0)


def find_from_few(oracle: Oracle, wanted: Wanted, budget: Budget) -> Result:
    """For a property that the empty set lacks, that few members often give, and that none may."""
    count, least = len(wanted.order), 1
    if not wanted.strict and wanted.cost is None and wanted.at_most != 0:
        patience, least = first_patience(oracle, budget, count), 2
        for member in wanted.order[::-1].tolist():
            alone = np.zeros(count, bool)
            alone[member] = True
            holds = oracle.check(alone, budget, patience)
            if holds:
                return Result(True, alone, _NONE, "smallest", 1, True)
            least = least if holds is False else 1
    if wanted.at_most is not None and least > wanted.at_most and wanted.cost is None:
        return Result(False, None, _NONE, None, least, True)
    everything, first = np.ones(count, bool), None
    patience = first_patience(oracle, budget, 0)
    holds = oracle.check(everything, budget, patience)
    if holds is None and wanted.strict:
        holds = oracle.check(everything, budget, UNLIMITED)
    if holds is False:
        return Result(False, None, _NONE, None, np.inf, True)
    if holds:
        first = shrink(oracle, everything, wanted.order, budget, strict=wanted.strict)
    return _finish(oracle, wanted, budget, first, least)


def _finish(
    oracle: Oracle, wanted: Wanted, budget: Budget, first: Shrunk | None, least: int
) -> Result:
    """`least` is a size below which no set has the property."""
    count = len(wanted.order)
    most = count if wanted.at_most is None else min(wanted.at_most, count)
    size = count + 1 if first is None else int(np.count_nonzero(first.members))
    if first is not None and size > len(first.undecided):
        least = max(least, 1)  # A member is needed, so the empty set fails.
    if first is not None and size <= most and wanted.cost is None:
        if size <= least:
            return Result(True, first.members, _NONE, "smallest", size, True)
        if wanted.size != "smallest":
            return _proved_so_far(wanted, first, least)
    best = Best(np.ones(count) if wanted.cost is None else wanted.cost, most)
    best.lower_bound = float(np.sort(best.cost)[:least].sum())
    if first is not None:
        best.consider(first)
    improve(oracle, best, wanted.order, budget, any_will_do=wanted.size != "smallest")
    if best.found is None:
        if best.settled and wanted.cost is None:
            best.lower_bound = most + 1 if most < count else np.inf
        exists = False if best.settled else None
        return Result(exists, None, _NONE, None, best.lower_bound, best.settled)
    # A free member that is still undecided might be dropped, and "smallest" includes "minimal".
    if (best.settled or best.lower_bound >= best.price) and best.cost[best.found.undecided].all():
        return Result(True, best.found.members, _NONE, "smallest", best.price, True)
    return _proved_so_far(wanted, best.found, best.lower_bound)


def _proved_so_far(wanted: Wanted, found: Shrunk, lower_bound: float) -> Result:
    guarantee = "valid" if len(found.undecided) else "minimal"
    complete = GUARANTEES.index(guarantee) >= GUARANTEES.index(wanted.size)
    return Result(True, found.members, found.undecided, guarantee, lower_bound, complete)
