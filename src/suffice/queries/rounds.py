"""Share out `total_time`: a short turn for every row, then longer ones for the incomplete."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator

from suffice.answers.answer import Answer
from suffice.answers.roles import Roles
from suffice.answers.set_answer import SetAnswer
from suffice.answers.share import Share
from suffice.answers.verdict import Audit, Verdict
from suffice.budget import Limits

_FOR_SEARCHES = 0.95  # of the total; the rest is for handing the answers over
_FIRST_ROUND = 0.25  # of the time left. A row also takes time outside its search.
_LATER_ROUND = 0.9
_GROWTH = 2  # A search starts afresh, so a turn that is hardly longer would be wasted.


def rounds(
    limits: Limits, started: float, workers: int, unfinished: Callable[[], int]
) -> Iterator[Limits]:
    """The limits of each round. `unfinished` counts the rows that the next one is for."""
    if limits.total == math.inf:
        yield limits
        return
    deadline = started + _FOR_SEARCHES * limits.total

    def turn(share: float, least: float) -> float:
        left = max(deadline - time.time(), 0.0)
        fair = share * left * min(1.0, workers / max(unfinished(), 1))
        return min(max(fair, least), left, limits.seconds)

    seconds = turn(_FIRST_ROUND, 0.0)
    yield limits.cut_to(seconds, deadline)
    while unfinished() and (longer := turn(_LATER_ROUND, _GROWTH * seconds)) > seconds:
        seconds = longer
        yield limits.cut_to(seconds, deadline, repeat=True)


def merit(answer: Answer) -> list[float]:
    """Of two answers for one row, the one that proves more has the greater list."""
    own: list[float] = []
    if isinstance(answer, SetAnswer):
        own = [answer.exists is not None]
        if answer.features is not None:
            cost = getattr(answer, "cost", None)
            own += [-(len(answer.features) if cost is None else cost), -len(answer.undecided)]
        own += [answer.lower_bound]
    elif isinstance(answer, Verdict):
        own = [answer.holds is not None, -len(answer.add or ()) if isinstance(answer, Audit) else 0]
    elif isinstance(answer, Share):
        own = [float(answer.lower - answer.upper)]
    elif isinstance(answer, Roles):
        own = [
            sum(role.complete for role in answer.roles.values()),
            -len(answer.having("undecided")),
        ]
    return [float(number) for number in (answer.complete, *own)]
