"""Answers that come one at a time."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from time import perf_counter
from typing import TypeVar

from suffice.budget import Budget

Item = TypeVar("Item")


class Enumeration(Iterator[Item]):
    """`complete` turns true once it has ended because there is proved to be no other.

    The time limit is for all of them, and runs only while the next is being sought.
    """

    def __init__(self, items: Generator[Item, None, bool], budget: Budget) -> None:
        self._items, self._budget, self._paused = items, budget, perf_counter()
        self.complete = False

    def __next__(self) -> Item:
        self._budget.started += perf_counter() - self._paused
        try:
            return next(self._items)
        except StopIteration as end:
            self.complete = self.complete or bool(end.value)
            raise StopIteration from None
        finally:
            self._paused = perf_counter()
