"""Count the queries of a case, and run them by a clock that does not depend on the machine."""

import sys
from contextlib import ExitStack, contextmanager
from itertools import count
from time import perf_counter
from unittest.mock import patch

from suffice import Circuits, Explainer
from suffice.queries.circuits.kind import Kind

QUERIES = {
    Explainer: "is_sufficient why why_not can_flip is_necessary is_redundant is_biased is_monotone "
    "completions features roles reasons contrasts implies audit",
    Circuits: "is_robust robustness gnostic",
    Kind: "find check count all",
}
TICK = 2.0**-14  # seconds, at each look at the clock
HURRIED = 200  # The checks expect no complete answer from so little effort.


class Meter:
    def __init__(self, tally, by_time):
        self.tally, self.by_time, self.inside, self.last = tally, by_time, False, None

    def around(self, method):
        def query(*arguments, **options):
            if self.inside:
                return method(*arguments, **options)
            if self.by_time and 0 < (options.get("effort") or 0) <= HURRIED:
                options |= {"time_limit": 3 * TICK * options["effort"], "effort": None}
            call = method, [*map(id, arguments)], repr(options)
            if self.last and self.last[0] == call and options.get("time_limit"):
                return self.last[1]  # Only `effort` promises the same answer twice.
            self.inside = True
            try:
                answer = method(*arguments, **options)
            finally:
                self.inside = False
            if not (self.last and self.last[0] == call):
                self.tally["queries"] += 1
                lazy = hasattr(answer, "__next__")
                self.tally["left open"] += not lazy and getattr(answer, "complete", True) is False
            self.last = None if hasattr(answer, "__next__") else (call, answer, arguments)
            return answer

        return query


@contextmanager
def metered(tally, by_time):
    """With `by_time`, a time limit cuts short each search that a little effort would have."""
    meter, ticks = Meter(tally, by_time), count()
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if name.startswith("suffice") and vars(module).get("perf_counter") is perf_counter:
                stack.enter_context(
                    patch.object(module, "perf_counter", lambda: TICK * next(ticks))
                )
        for owner, names in QUERIES.items():
            for name in names.split():
                stack.enter_context(patch.object(owner, name, meter.around(getattr(owner, name))))
        yield
