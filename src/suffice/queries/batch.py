"""Run one query on many rows, and let the user's own model confirm what comes back."""

from __future__ import annotations

import gc
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from time import perf_counter
from typing import Protocol

import numpy as np

from suffice.budget import Limits
from suffice.columns.values import show
from suffice.queries.context import Case, Context, Draft, Result
from suffice.readers.self_check import mismatch

Query = Callable[[Case, Limits], Result | Draft[Result]]


class AnyScope(Protocol[Result]):
    """A query that can be put about one row, or about every input."""

    def __call__(self, case: Case, limits: Limits) -> Result | Draft[Result]: ...

    def everywhere(self, limits: Limits) -> Result: ...


_SECONDS_A_CHUNK = 0.2  # One `predict` serves a chunk: a forest's costs more than a search.
_OBJECTS_A_COLLECTION = 100_000


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Answers pile up and are no garbage. Going over them again and again can double the time."""
    usual, *older = gc.get_threshold()
    if not 0 < usual < _OBJECTS_A_COLLECTION:  # The user's own choice, or another batch's.
        yield
        return
    gc.set_threshold(_OBJECTS_A_COLLECTION, *older)
    try:
        yield
    finally:
        gc.set_threshold(usual, *older)


def confirm(context: Context, drafts: Sequence[Result | Draft[Result]]) -> list[Result]:
    waiting, decision = [draft for draft in drafts if isinstance(draft, Draft)], context.decision
    measured = {}
    for measure in {draft.goal.measure for draft in waiting} | {decision.replay} if waiting else ():
        own = [d for d in waiting if measure in (d.goal.measure, decision.replay)]
        numbers = measure(np.array([draft.row for draft in own]))
        measured[measure] = iter(zip(numbers, numbers.tolist(), strict=True))
    answers = []
    for draft in drafts:
        if isinstance(draft, Draft):
            number, outcome = next(measured[decision.replay])
            if draft.goal.measure != decision.replay:
                number, _ = next(measured[draft.goal.measure])
            if not draft.goal.accepts(number):
                told = show(decision.label(outcome))
                raise mismatch(decision.copy, draft.row, f"it gives {told}, and the copy does not")
            draft = draft.finish(outcome)
        answers.append(draft)
    return answers


def run(
    context: Context, query: Query[Result], cases: list[Case], limits: Limits, n_jobs: int | None
) -> Iterator[list[Result]]:
    """The answers in order, a chunk at a time. After Ctrl-C, the finished ones still come."""
    chunk: list[Result | Draft[Result]] = []
    drafts = _drafts(query, cases, limits, n_jobs)
    try:
        due = perf_counter() + _SECONDS_A_CHUNK
        for draft in drafts:
            chunk.append(draft)
            if perf_counter() > due:
                answers, chunk = confirm(context, chunk), []
                yield answers
                due = perf_counter() + _SECONDS_A_CHUNK
    except KeyboardInterrupt:
        limits.cancel()
        yield confirm(context, chunk)
        raise
    finally:
        limits.cancel()
        with warnings.catch_warnings(action="ignore"):  # joblib remarks on work that is cut short
            drafts.close()
    yield confirm(context, chunk)


def _drafts(
    query: Query[Result], cases: list[Case], limits: Limits, n_jobs: int | None
) -> Generator[Result | Draft[Result]]:
    if n_jobs in (None, 1):
        yield from (query(case, limits) for case in cases)
        return
    from joblib import Parallel, delayed

    # Threads share the packed model, and the kernels release the GIL.
    parallel = Parallel(n_jobs, require="sharedmem", return_as="generator")
    yield from parallel(delayed(query)(case, limits) for case in cases)
