"""Share a budget among tasks, so that a hard one cannot starve the easy ones."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from suffice.budget import Budget

Task = TypeVar("Task")

_FIRST_STEPS = 256
_GROWTH = 8


def in_turns(tasks: list[Task], attempt: Callable[[Task], bool], budget: Budget) -> None:
    """Try each with a few steps, and those that are not done again with more."""
    steps = _FIRST_STEPS
    while tasks and not budget.exhausted:
        cut_short: list[Task] = []
        for task in tasks:
            if budget.exhausted:
                return
            with budget.at_most(steps if len(tasks) > 1 else None):
                # One that gave up with steps to spare would only give up again.
                if not attempt(task) and budget.exhausted:
                    cut_short.append(task)
        tasks, steps = cut_short, steps * _GROWTH
