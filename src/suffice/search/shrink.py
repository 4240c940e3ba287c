"""From a set with a property to a minimal one."""

from __future__ import annotations

from typing import NamedTuple

from suffice.arrays import Bools, Ints
from suffice.budget import UNLIMITED, Budget
from suffice.search.oracle import Oracle

_LEAST_PATIENCE = 16
_GROWTH = 4


class Shrunk(NamedTuple):
    """A set with the property. It is minimal if nothing is undecided."""

    members: Bools
    undecided: Ints


def first_patience(oracle: Oracle, budget: Budget, checks: int) -> int:
    """A share of the budget small enough that every one of `checks` checks gets its turn."""
    return max(_LEAST_PATIENCE, budget.planned_steps(oracle.pace) // (4 * checks + 4))


def more_patience(patience: int) -> int:
    return min(_GROWTH * patience, UNLIMITED)


def shrink(
    oracle: Oracle, start: Bools, order: Ints, budget: Budget, *, strict: bool = False
) -> Shrunk:
    """Drop members in `order`. One pass is enough: a member needed now is needed in every subset.

    A hard check is put off until the others are done. That can change which minimal set results,
    so `strict` spends the time left on the one that the order itself gives.
    """
    members, order = start.copy(), order[start[order]]
    patience, undecided, passes = first_patience(oracle, budget, len(order)), order, 0
    while len(undecided):
        before, passes = budget.spent, passes + 1
        undecided = oracle.sweep(members, undecided, False, budget, patience)
        if budget.spent - before < patience:  # No check ran out of patience, so more cannot help.
            break
        patience = more_patience(patience)
    if strict and passes > 1 and not len(undecided):
        in_order = start.copy()
        if not len(oracle.sweep(in_order, order, False, budget, UNLIMITED)):
            members = in_order
    return Shrunk(members, undecided)
