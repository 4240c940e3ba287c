"""Hand the pieces of a table to joblib, which decides where and when each of them runs."""

from __future__ import annotations

import os
import time
import uuid
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from functools import cached_property, partial
from itertools import islice
from numbers import Integral
from typing import Any

import cloudpickle  # type: ignore[import-untyped, unused-ignore]
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, get_active_backend

from suffice.budget import Limits
from suffice.errors import BadInput, SufficeError
from suffice.workers import remote
from suffice.workers.backlog import Backlog, Piece

_TRIAL_SECONDS = 0.25  # on threads, before processes are considered
# The seconds that idle cores would still cost. Processes take longer to start, but they serve later
# batches too, and threads that contend for the GIL lose more than their idle time.
_WORTH_PROCESSES = 1.5
_BUSY = 0.95  # of the cores
_TASKS_A_LIST = 8  # for each worker, on a back end that gives nothing back until all are done


def worker_count(n_jobs: int | None) -> int:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise BadInput(f"n_jobs is {n_jobs!r}. Give a number of workers, or -1 for every core.")
    if n_jobs is None:  # One, unless the user has configured joblib otherwise.
        return int(effective_n_jobs(None))
    return (
        1 if n_jobs == 1 else int(get_active_backend(prefer="threads")[0].effective_n_jobs(n_jobs))
    )


class Crew:
    """Unless the user has chosen a back end, it starts on threads, which share the model.

    They serve for as long as the kernels, which release the GIL, keep the cores busy. Easy rows
    are mostly Python, so a long job of those moves on to processes.
    """

    def __init__(self, job: remote.Job, count: int) -> None:
        self._job, self.count, self._prefer = job, count, "threads"
        self._token, self._copies_due = uuid.uuid4().hex, count
        self._sent = 0
        self._serials: dict[int, int] = {}  # of the tasks under way, by their first row
        self._promised: dict[str, int] = {}  # for each worker, the first task after it last asked

    def run(
        self, source: Iterable[Piece], rows: int, limits: Limits
    ) -> Iterator[tuple[Piece, list[Any]]]:
        """Pieces in order, each with its results. Once `limits.over`, rows may be left out."""
        backlog = Backlog(source, rows, self.count)
        try:
            while not limits.over and backlog.top_up():
                reports = self._reports(backlog, limits)
                try:
                    for report in reports:
                        self._note(report)
                        backlog.report(*report[:3])
                        yield from backlog.in_order()
                        backlog.top_up()
                except BaseException:
                    limits.cancel()  # Threads cannot be killed.
                    raise
                finally:
                    with warnings.catch_warnings(action="ignore"):  # about work that is cut short
                        reports.close()
        except BrokenExecutor as error:
            raise SufficeError(
                "A worker process was killed, perhaps for lack of memory. Run fewer at once."
            ) from error
        yield from backlog.stranded()

    def _reports(self, backlog: Backlog[Piece], limits: Limits) -> Generator[remote.Report]:
        """One use of joblib, which lasts until it finds no piece waiting."""
        if self.count == 1:
            yield from (task() for task in self._tasks(backlog, limits, True, False))
            return
        backend, _ = get_active_backend(prefer=self._prefer)
        shared = getattr(backend, "supports_sharedmem", False)
        may_move = shared and not isinstance(get_active_backend()[0], type(backend))
        options: dict[str, Any] = {"prefer": self._prefer, "batch_size": 1, "max_nbytes": None}
        if isinstance(backend, LokyBackend):
            options |= {"initializer": remote.follow, "initargs": (os.getpid(),)}

        def calls() -> Iterator[Any]:
            # No task has arguments: Dask would put large ones on one worker, and lose them with it.
            return (delayed(task)() for task in self._tasks(backlog, limits, shared, may_move))

        if backend.supports_return_generator:
            yield from Parallel(self.count, return_as="generator_unordered", **options)(calls())
            return
        with Parallel(self.count, **options) as parallel:  # so that its workers serve every list
            while reports := parallel(islice(calls(), _TASKS_A_LIST * self.count)):
                yield from reports

    def _tasks(
        self, backlog: Backlog[Piece], limits: Limits, shared: bool, may_move: bool
    ) -> Iterator[Callable[[], remote.Report]]:
        started, used, done = time.perf_counter(), time.process_time(), backlog.done
        while not limits.over:
            if may_move and (seconds := time.perf_counter() - started) > _TRIAL_SECONDS:
                busy = (time.process_time() - used) / (self.count * seconds)
                needed = seconds * backlog.left / max(backlog.done - done, self.count)
                lost = (1 - busy) * min(needed, (limits.deadline - time.time()) / 2)
                if busy < _BUSY and lost > _WORTH_PROCESSES and self._may_travel:
                    self._prefer = "processes"
                    return
            if (taken := backlog.take()) is None:
                return
            start, piece = taken
            if shared:
                yield partial(remote.work, self._job, start, piece, limits)
                continue
            copy, self._copies_due = self._copies_due > 0, max(self._copies_due - 1, 0)
            self._serials[start], self._sent = self._sent, self._sent + 1
            pickled = self._pickled if copy else None
            yield partial(remote.work_on, self._token, pickled, start, piece.bare(), limits)

    def _note(self, report: remote.Report) -> None:
        """A worker that is new, or was passed over, gets the job with one of the next tasks."""
        serial = self._serials.pop(report.start, 0)
        if report.lacking is not None and serial >= self._promised.get(report.lacking, 0):
            self._promised[report.lacking] = self._sent
            self._copies_due += 1

    @cached_property
    def _pickled(self) -> bytes:
        try:
            return bytes(cloudpickle.dumps(self._job))
        except Exception as error:  # An object refuses with any error that it likes.
            raise BadInput(
                f"The model cannot be sent to other processes ({error}). Remove what cannot be "
                'pickled, or use joblib\'s "threading" back end.'
            ) from error

    @cached_property
    def _may_travel(self) -> bool:
        try:
            return bool(self._pickled)
        except BadInput:
            return False
