"""A set of the size that was asked for, and exactly how much was proved about it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import UNLIMITED, Budget
from suffice.search.oracle import Oracle
from suffice.search.shrink import Shrunk, first_patience, shrink
from suffice.search.smallest import Cheapest, Source

GUARANTEES = ("valid", "quasi-minimal", "irreducible", "minimal", "smallest")
_NONE: Ints = np.empty(0, np.int64)


@dataclass(frozen=True)
class Wanted:
    size: str
    at_most: int | None
    order: Ints  # first dropped first
    strict: bool  # the order is the user's own
    cost: Floats | None = None

    @property
    def most(self) -> int:
        return len(self.order) if self.at_most is None else min(self.at_most, len(self.order))


class Result(NamedTuple):
    exists: bool | None
    members: Bools | None
    undecided: Ints
    guarantee: str | None
    lower_bound: float
    complete: bool

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickling its two arrays as such would take a quarter as long as an easy search."""
        members = None if self.members is None else self.members.tobytes()
        return _unpickled, (self.exists, members, self.undecided.tolist(), *self[3:])


def _unpickled(exists: Any, members: bytes | None, undecided: list[int], *rest: Any) -> Result:
    mask = None if members is None else np.frombuffer(bytearray(members), bool)
    return Result(exists, mask, np.array(undecided, np.int64) if undecided else _NONE, *rest)


IMPOSSIBLE = Result(False, None, _NONE, None, math.inf, True)


def known_smallest(members: Bools, wanted: Wanted) -> Result:
    size = int(np.count_nonzero(members))
    if size > wanted.most:
        return Result(False, None, _NONE, None, size, True)
    return Result(True, members, _NONE, "smallest", size, True)


def known_minimal(members: Bools) -> Result:
    size = int(np.count_nonzero(members))
    return Result(True, members, _NONE, "minimal" if size > 1 else "smallest", min(size, 1), True)


def the_only_minimal(needed: Bools, decided: Bools, wanted: Wanted) -> Result:
    """For a property that holds of exactly the sets with all the needed members."""
    size = int(np.count_nonzero(needed))
    if decided.all() or size > wanted.most:
        return known_smallest(needed, wanted)
    if np.count_nonzero(needed | ~decided) > wanted.most:
        return Result(None, None, _NONE, None, size, False)
    undecided = np.flatnonzero(~decided)
    return Result(True, needed | ~decided, undecided, "valid", size, wanted.size == "valid")


def find_from_all(
    oracle: Oracle, wanted: Wanted, budget: Budget, source: Source | None = None
) -> Result:
    """For a property that the set of all members is known to have."""
    search = Cheapest(oracle, wanted.order, wanted.cost, wanted.most, source)
    if not _start_from_all(search, wanted, budget):
        with budget.keeping_back(0.05):
            search.descend(budget)
        search.ascend(budget)
    return _result(search, wanted)


def find_from_few(oracle: Oracle, wanted: Wanted, budget: Budget, source: Source | None) -> Result:
    """For a property that the empty set lacks, that few members often give, and that none may."""
    search = Cheapest(oracle, wanted.order, wanted.cost, wanted.most, source)
    search.lower_bound = 1.0 if wanted.cost is None else float(wanted.cost.min())
    if search.counting and not wanted.strict:
        with budget.keeping_back(0.75):
            search.ascend(budget, up_to=4 if wanted.size == "smallest" else 2)
    if search.settled and (search.found or wanted.at_most is not None):
        return _result(search, wanted)
    # Where freeing everything is too hard to decide at once, small sets may still be easy.
    everything = np.ones(len(wanted.order), bool)
    patience = UNLIMITED if wanted.strict else first_patience(oracle, budget, 0)
    holds = not search.settled and oracle.check(everything, budget, patience)
    if holds is False:
        return IMPOSSIBLE
    search.any_will_do = wanted.size != "smallest"
    if holds and _start_from_all(search, wanted, budget):
        return _result(search, wanted)
    # Sizes are few and are best ruled out in turn; costs are best undercut.
    first, last = (search.ascend, search.descend)[:: 1 if search.counting else -1]
    with budget.keeping_back(0.3):
        first(budget)
    if holds is None and search.found is None and not search.settled:
        if (holds := oracle.check(everything, budget, UNLIMITED)) is False:
            return IMPOSSIBLE
        if holds:
            _start_from_all(search, wanted, budget)
    last(budget)
    return _result(search, wanted)


def _start_from_all(search: Cheapest, wanted: Wanted, budget: Budget) -> bool:
    """Shrink the set of all members, which has the property. True if that is all that is asked."""
    everything = np.ones(len(wanted.order), bool)
    first: Shrunk = shrink(search.oracle, everything, wanted.order, budget, strict=wanted.strict)
    if search.counting and np.count_nonzero(first.members) > len(first.undecided):
        search.lower_bound = max(search.lower_bound, 1.0)  # One is needed, so the empty set fails.
    search.any_will_do = wanted.size != "smallest"
    search.consider(first)
    return search.done


def _result(search: Cheapest, wanted: Wanted) -> Result:
    found, bound = search.found, search.lower_bound
    if found is None:
        if search.settled and not (search.counting and wanted.most < len(wanted.order)):
            return IMPOSSIBLE
        return Result(False if search.settled else None, None, _NONE, None, bound, search.settled)
    # A member that costs nothing might yet be dropped, and "smallest" includes "minimal".
    if search.settled and search.cost[found.undecided].all():
        return Result(True, found.members, _NONE, "smallest", search.price, True)
    guarantee = "valid" if len(found.undecided) else "minimal"
    complete = GUARANTEES.index(guarantee) >= GUARANTEES.index(wanted.size)
    return Result(
        True, found.members, found.undecided, guarantee, min(bound, search.price), complete
    )
