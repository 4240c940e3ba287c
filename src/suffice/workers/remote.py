"""What runs in a worker. It keeps each job that it is sent, so that later tasks come without."""

from __future__ import annotations

import os
import pickle
import signal
import threading
import time
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

from suffice.budget import Limits

# Gives the results for the first rows of a piece: at least one, and as many as a moment allows.
Job = Callable[[Any, Limits], list[Any]]

_KEPT_JOBS = 2
_jobs: dict[str, Job] = {}
_lock = threading.Lock()
_NAME = uuid.uuid4().hex


class Report(NamedTuple):
    start: int
    results: list[Any]
    seconds: float
    lacking: str | None = None  # the name of a worker that does not have the job


def work(job: Job, start: int, piece: Any, limits: Limits) -> Report:
    started = time.perf_counter()
    return Report(start, job(piece, limits), time.perf_counter() - started)


def work_on(token: str, pickled: bytes | None, start: int, piece: Any, limits: Limits) -> Report:
    with _lock:
        if token not in _jobs and pickled is not None:
            for old in list(_jobs)[: 1 - _KEPT_JOBS]:
                del _jobs[old]
            _jobs[token] = pickle.loads(pickled)
        job = _jobs.get(token)
    if job is None:
        return Report(start, [], 0.0, f"{_NAME} {os.getpid()}")  # Forked workers share a name.
    return work(job, start, piece, limits)


def follow(parent: int) -> None:
    """Make a local worker leave Ctrl-C to its parent, and end if that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
