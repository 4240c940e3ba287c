"""The time, memory and size of a report, from a hundred rows to ten thousand images."""

import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import suffice
from benchmarks import network_workloads, workloads
from benchmarks.measure import figure, print_header, print_row

CASES = (  # workload, rows, total_time
    ("xgb50d4-cancer", 100, 300),
    ("xgb50d4-cancer", 1_000, 300),
    ("xgb50d4-cancer", 10_000, 300),
    ("xgb50d4-mnist38", 10_000, 60),
    ("mnist_30_10", 10_000, 60),
)


def _rows(seen, count, seed):
    """Each takes a tenth of its values from another row, so that few can share a search."""
    random = np.random.default_rng(seed)
    own, other = seen[random.integers(len(seen), size=(2, count))]
    return np.where(random.random(own.shape) < 0.1, other, own)


def _measure(name: str, count: int, total_time: float, seed: int) -> list[str]:
    if name in network_workloads.NAMES:
        work = network_workloads.load(name, seed)
        explainer = suffice.Explainer(work.model, domain=suffice.Range(0, 1))
    else:
        work = workloads.load(name, seed)
        explainer = suffice.Explainer(work.model, work.X_train)
    rows = _rows(work.X_test, count, seed)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        suffice.report(explainer, rows[:2], path, [0], total_time=2)  # so that all is compiled
        wall, cpu = time.perf_counter(), time.process_time()
        made = suffice.report(explainer, rows, path, [0], total_time=total_time, progress=False)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        numbers = wall, cpu, peak, path.stat().st_size / 1e6
    sizes = f"{count:,}", rows.shape[1], total_time
    return [name, *sizes, *map(figure, numbers), f"{made.undecided_rows:,}"]


def run(names: list[str] | None, seed: int) -> None:
    titles = "Workload", "rows", "columns", "`total_time`", "s", "CPU s", "peak MB", "page MB"
    print_header(*titles, "rows undecided")
    for case in CASES:
        if names is None or case[0] in names:
            with ProcessPoolExecutor(1, get_context("fork")) as pool:  # for a peak of its own
                print_row(pool.submit(_measure, *case, seed).result())
