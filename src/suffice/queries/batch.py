"""Run one query on many rows, and let the user's own model confirm what comes back."""

from __future__ import annotations

import gc
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from time import perf_counter
from typing import Any, Protocol, TypeVar

import numpy as np

from suffice.answers.answer import Answer
from suffice.arrays import Ints
from suffice.budget import Budget, Limits
from suffice.columns.values import show
from suffice.queries.context import Block, Case, Context, Draft, Result
from suffice.queries.rounds import merit, rounds
from suffice.queries.row_query import RowQuery
from suffice.readers.self_check import mismatch
from suffice.workers.crew import Crew

Item = TypeVar("Item")


class AnyScope(Protocol[Result]):
    """A query that can be put about one row, or about every input."""

    def __call__(self, case: Case, limits: Limits) -> Result | Draft[Result]: ...

    def everywhere(self, limits: Limits) -> Result: ...


_SECONDS_A_CHUNK = 0.2  # One `predict` serves a chunk: a forest's costs more than a search.
_SECONDS_A_TASK = 0.5  # Then it hands back its other rows, which are harder than was thought.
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


def for_a_moment(items: Iterable[Item], limits: Limits) -> list[Item]:
    """As many as it takes half a second to make, and at least one."""
    taken, due = [], perf_counter() + _SECONDS_A_TASK
    for item in items:
        taken.append(item)
        if perf_counter() > due or limits.over:
            break
    return taken


class Batch:
    """Only the searches go to workers. The answers are made here, beside the model and table."""

    def __init__(
        self, query: RowQuery[Any, Answer], workers: int, work_out: Callable[[Answer], None] | None
    ) -> None:
        """`work_out` reads the fields that need a further search, if `total_time` covers them."""
        self._query, self._context, self._work_out = query, query.context, work_out
        self._crew = Crew(partial(_findings, query), workers)

    def run(
        self, block: Block, limits: Limits, started: float, advance: Callable[[int], None]
    ) -> Iterator[list[Answer]]:
        """The answers in order, a chunk at a time. After Ctrl-C, the finished ones still come."""
        if limits.total == math.inf:
            for _, answers in self._round(block, limits, limits):
                advance(len(answers))
                yield answers
            return
        best: dict[int, Answer] = {}
        unfinished = np.ones(len(block), bool)
        try:
            for own in rounds(limits, started, self._crew.count, lambda: int(unfinished.sum())):
                later = limits if self._work_out is None else own
                for places, answers in self._round(block[unfinished.nonzero()[0]], own, later):
                    for at, answer in zip(places.tolist(), answers, strict=True):
                        if at not in best or merit(answer) > merit(best[at]):
                            best[at], unfinished[at] = answer, not answer.complete
                            if self._work_out is not None:
                                self._work_out(answer)
                    advance(sum(answer.complete for answer in answers))
        except KeyboardInterrupt:
            yield list(best.values())
            raise
        yield list(best.values())

    def _round(
        self, block: Block, own: Limits, later: Limits
    ) -> Iterator[tuple[Ints, list[Answer]]]:
        """A field that is worked out later has the `later` limits, and the search its `own`."""
        query, context = self._query, self._context

        if self._crew.count > 1:
            for piece, findings in self._crew.run([block], len(block), own):
                each = zip(context.cases(piece), findings, strict=True)
                drafts = [
                    query.finish(case, query.domain(case), found, Budget(later, seconds))
                    for case, (found, seconds) in each
                ]
                yield piece.at, confirm(context, drafts)
            return
        drafts, done, due = [], 0, perf_counter() + _SECONDS_A_CHUNK
        try:
            for case in context.cases(block):
                if own.over:
                    break
                found, budget = query.search(case, domain := query.domain(case), own)
                budget.limits = later
                drafts.append(query.finish(case, domain, found, budget))
                if perf_counter() > due:
                    answers, drafts, done = confirm(context, drafts), [], done + len(drafts)
                    yield block.at[done - len(answers) : done], answers
                    due = perf_counter() + _SECONDS_A_CHUNK
        except KeyboardInterrupt:
            yield block.at[done : done + len(drafts)], confirm(context, drafts)
            raise
        yield block.at[done : done + len(drafts)], confirm(context, drafts)


def _findings(query: RowQuery[Any, Answer], block: Block, limits: Limits) -> list[Any]:
    searches = (query.search(c, query.domain(c), limits) for c in query.context.cases(block))
    return for_a_moment(((found, budget.elapsed) for found, budget in searches), limits)
