"""Run one query on many rows, and let the user's own model confirm what comes back."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from time import perf_counter

import numpy as np

from suffice.budget import Limits
from suffice.columns.values import show
from suffice.queries.context import Case, Context, Draft, Result
from suffice.readers.self_check import mismatch

Query = Callable[[Case, Limits], Result | Draft[Result]]

_SECONDS_A_CHUNK = 0.2  # One `predict` serves a chunk: a forest's costs more than a search.


def confirm(context: Context, drafts: Sequence[Result | Draft[Result]]) -> list[Result]:
    rows = [draft.row for draft in drafts if isinstance(draft, Draft)]
    outcomes = iter(context.copy.replay(np.array(rows)).tolist() if rows else [])
    answers = []
    for draft in drafts:
        if isinstance(draft, Draft):
            if not draft.goal.accepts(outcome := next(outcomes)):
                told = show(context.copy.labels[outcome])
                raise mismatch(context.copy, draft.row, f"it gives {told}, and the copy does not")
            draft = draft.finish(outcome)
        answers.append(draft)
    return answers


def run(
    context: Context, query: Query[Result], cases: list[Case], limits: Limits, n_jobs: int | None
) -> Iterator[list[Result]]:
    """The answers in order, a chunk at a time. After Ctrl-C, the finished ones still come."""
    chunk: list[Result | Draft[Result]] = []
    try:
        due = perf_counter() + _SECONDS_A_CHUNK
        for draft in _drafts(query, cases, limits, n_jobs):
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
    yield confirm(context, chunk)


def _drafts(
    query: Query[Result], cases: list[Case], limits: Limits, n_jobs: int | None
) -> Iterator[Result | Draft[Result]]:
    if n_jobs in (None, 1):
        return (query(case, limits) for case in cases)
    from joblib import Parallel, delayed

    # Threads share the packed model, and the kernels release the GIL.
    parallel = Parallel(n_jobs, require="sharedmem", return_as="generator")
    drafts: Iterator[Result | Draft[Result]] = parallel(delayed(query)(c, limits) for c in cases)
    return drafts
