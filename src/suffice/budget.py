"""What one query may spend: seconds, search steps, or both."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from numbers import Integral, Real
from time import perf_counter, time

from suffice.errors import BadInput

DEFAULT_TIME_LIMIT = 10.0
UNLIMITED = 2**60
_SLICE_SECONDS = 0.02  # Kernels come back this often, so that deadlines and Ctrl-C work.


class _Default(float):
    """The time limit that nobody asked for, which gives way to `effort` and `total_time`."""


TIME_LIMIT: float = _Default(DEFAULT_TIME_LIMIT)
TIME_TO_VERIFY: float = _Default(6 * DEFAULT_TIME_LIMIT)  # A record may have taken all of its own.
CIRCUIT_TIME_LIMIT: float = _Default(120.0)


class OutOfBudget(Exception):
    """Leaves a search from deep inside. It never reaches the user."""


class Limits:
    """The user's `time_limit` and `effort`, checked once for any number of rows."""

    def __init__(
        self, time_limit: float | None, effort: int | None, total_time: float | None = None
    ) -> None:
        for name, seconds in ("time_limit", time_limit), ("total_time", total_time):
            if seconds is not None and not (isinstance(seconds, Real) and seconds >= 0):
                raise BadInput(f"{name} is {seconds!r}. Give seconds, or None for no limit.")
        if effort is not None and not (isinstance(effort, Integral) and effort >= 0):
            raise BadInput(f"effort is {effort!r}. Give a whole number of search steps.")
        if (effort is not None or total_time is not None) and isinstance(time_limit, _Default):
            time_limit = None
        self.seconds = math.inf if time_limit is None else float(time_limit)
        self.steps = UNLIMITED if effort is None else min(int(effort), UNLIMITED)
        self.total = math.inf if total_time is None else float(total_time)
        self.deadline = math.inf  # by the wall clock, which other machines share
        self.repeat = False  # Every row has an answer already.
        self.cancelled = False
        self._renewed: Limits | None = None

    def cancel(self) -> None:
        """Stop every search under these limits, in whichever thread it runs."""
        self.cancelled = True

    def renewed(self) -> Limits:
        """The same limits, for a search that is put off until after this batch."""
        if self._renewed is None:
            self._renewed = self.cut_to(self.total, self.deadline)
        return self._renewed

    def cut_to(self, seconds: float, deadline: float, *, repeat: bool = False) -> Limits:
        """A copy with at most these seconds a row, under which no search passes the deadline."""
        limits = object.__new__(Limits)  # copy.copy takes five times as long.
        vars(limits).update(vars(self))
        limits.seconds, limits.deadline = min(self.seconds, seconds), deadline
        limits.repeat, limits.cancelled, limits._renewed = repeat, False, None
        return limits

    @property
    def over(self) -> bool:
        """Whether the rows that have not had their turn are to be left as they are."""
        return self.repeat and time() > self.deadline


class Budget:
    """A running clock and step count."""

    def __init__(self, limits: Limits, elapsed: float = 0.0) -> None:
        self.limits = limits
        self.started = perf_counter() - elapsed
        self.spent = 0
        self._until, self._last_step = limits.seconds, limits.steps
        if limits.deadline < math.inf:
            self._until = min(self._until, max(limits.deadline - time(), 0.0))

    @property
    def elapsed(self) -> float:
        return perf_counter() - self.started

    @property
    def exhausted(self) -> bool:
        return self.grant(1.0) == 0

    @property
    def seconds(self) -> float:
        return self._until

    @property
    def seconds_left(self) -> float:
        return 0.0 if self.limits.cancelled else max(self._until - self.elapsed, 0.0)

    @contextmanager
    def _within(self, until: float, last_step: int) -> Iterator[None]:
        before = self._until, self._last_step
        self._until, self._last_step = until, min(last_step, self._last_step)
        try:
            yield
        finally:
            self._until, self._last_step = before

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """For what is done once for a model, such as compiling, and put off until it is needed."""
        stopped = perf_counter()
        try:
            yield
        finally:
            self.started += perf_counter() - stopped

    def keeping_back(self, share: float) -> AbstractContextManager[None]:
        """Inside the block, run out while this share of what is left now still is."""
        now, steps = self.elapsed, math.ceil((self._last_step - self.spent) * (1 - share))
        until = min(self._until, now + (self._until - now) * (1 - share))
        return self._within(until, self.spent + steps)

    def at_most(self, steps: int | None) -> AbstractContextManager[None]:
        return self._within(self._until, self.spent + (UNLIMITED if steps is None else steps))

    def grant(self, pace: float) -> int:
        """The steps that a kernel may take now, at about `pace` steps a second; 0 means stop."""
        left = self._until - (perf_counter() - self.started)
        if left <= 0 or self.limits.cancelled:
            return 0
        return max(0, min(int(min(left, _SLICE_SECONDS) * pace) + 1, self._last_step - self.spent))

    def planned_steps(self, pace: float) -> int:
        """The whole budget in steps. It never reads the clock, so plans made from it repeat."""
        return int(min(self.limits.seconds * pace, self.limits.steps))
