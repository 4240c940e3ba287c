"""The time, memory and size of a report, from a hundred rows to ten thousand."""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import suffice
from benchmarks.measure import figure, print_header, print_row
from benchmarks.workloads import load

NAMES = ("xgb50d4-cancer",)
_COUNTS = 100, 1_000, 10_000


def _rows(seen, count, seed):
    """Each takes a tenth of its values from another row, so that few can share a search."""
    random = np.random.default_rng(seed)
    own, other = seen[random.integers(len(seen), size=(2, count))]
    return np.where(random.random(own.shape) < 0.1, other, own)


def _measure(name: str, count: int, seed: int) -> list[str]:
    work = load(name, seed)
    explainer, rows = suffice.Explainer(work.model, work.X_train), _rows(work.X_test, count, seed)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        suffice.report(explainer, rows[:2], path, [0], total_time=2)  # so that all is compiled
        started = time.process_time()
        made = suffice.report(explainer, rows, path, [0], progress=False)
        seconds = time.process_time() - started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        numbers = seconds, peak, path.stat().st_size / 1e6
    return [name, f"{count:,}", *map(figure, numbers), f"{made.undecided_rows:,}"]


def run(names, seed: int) -> None:
    print_header("Workload", "rows", "s", "peak MB", "page MB", "rows undecided")
    for name in names:
        for count in _COUNTS:
            with ProcessPoolExecutor(1, get_context("fork")) as pool:  # for a peak of its own
                print_row(pool.submit(_measure, name, count, seed).result())
