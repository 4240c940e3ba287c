"""What work on sums may cost, in memory and in steps."""

from __future__ import annotations

from suffice.arrays import Integers
from suffice.budget import Budget

MOST_BYTES = 2**28  # of one table with a place for every sum
MOST_SUMS = 2**21  # in one list of sums
# Work is measured in additions of machine words.
SORTED_WORK, BIG_WORK = 32, 256  # to sort or look up a word, and to do anything to a big integer
_WORK_A_STEP = 2**16
_PACE = 2e4


def work_on(numbers: Integers) -> int:
    return numbers.size * (BIG_WORK if numbers.dtype == object else SORTED_WORK)


def spend(budget: Budget, work: int) -> bool:
    """Charge for work that is about to be done. False if the budget has already run out."""
    if budget.exhausted:
        return False
    budget.spent += 1 + work // _WORK_A_STEP
    return True


def steps_for(work: int) -> int:
    return work // _WORK_A_STEP


def affordable(budget: Budget, work: float) -> bool:
    """Whether there is any point in starting. It never reads the clock."""
    return work <= (budget.planned_steps(_PACE) - budget.spent) * _WORK_A_STEP
