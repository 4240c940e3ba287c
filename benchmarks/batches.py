"""Whole tables: a second core, and the time and memory of a million rows on the command line."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import suffice
from benchmarks.measure import figure, print_header, print_row
from benchmarks.workloads import Workload, load

_ROWS_AT_ONCE = 50_000
_SECONDS_ON_ONE_CORE = 8
_PEAK = """
import atexit, sys
from suffice.cli.main import main
atexit.register(lambda: print(next(own for own in open("/proc/self/status") if "VmHWM" in own)))
main()
"""


def _rows(work: Workload, count: int, random: np.random.Generator) -> np.ndarray:
    """Real rows with every value moved by about 5%, so that none comes twice."""
    rows = work.X_train[random.integers(len(work.X_train), size=count)]
    return rows * random.normal(1, 0.05, rows.shape)


def _write(work: Workload, count: int, seed: int, folder: Path) -> Path:
    """With four significant digits, as the real rows have."""
    random, path = np.random.default_rng(seed), folder / f"{count}.csv"
    work.model.save_model(folder / "model.json")
    with path.open("w") as file:
        print("id", *range(work.X_train.shape[1]), sep=",", file=file)
        for start in range(0, count, _ROWS_AT_ONCE):
            rows = _rows(work, min(_ROWS_AT_ONCE, count - start), random)
            rows = np.column_stack([start + np.arange(len(rows)), rows])
            np.savetxt(file, rows, ["%d"] + ["%.4g"] * (rows.shape[1] - 1), ",")
    return path


def _command(table: Path, output: Path) -> tuple[float, float]:
    """Seconds of CPU time, and peak megabytes."""
    arguments = "why", table.with_name("model.json"), table, "--id", "id", "-o", output
    command, before = [sys.executable, "-c", _PEAK, *arguments, "--overwrite"], os.times()
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    return sum(os.times()[2:4]) - sum(before[2:4]), int(done.stdout.split()[1]) / 1024


def _explain(explainer: suffice.Explainer, rows: np.ndarray, jobs: int) -> tuple[float, list]:
    started = time.perf_counter()
    table = explainer.explain(rows, n_jobs=jobs, progress=False)
    return time.perf_counter() - started, table.loc[table["complete"], "features"].tolist()


def run_cores(seed: int) -> None:
    """By the clock, so it needs two idle cores. It takes under a minute."""
    print_header("Batch", "rows", "1 worker, s", "2 workers, s", "speed-up", "same answers")

    def report(name: str, count: int, one: float, two: float, same: bool) -> None:
        cells = f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", "yes" if same else "NO"
        print_row([name, f"{count:,}", *cells])

    for name, trial in ("xgb50d4-cancer", 5000), ("rf100-cancer", 50):
        work, random = load(name, seed), np.random.default_rng(seed)
        explainer = suffice.Explainer(work.model)
        pace = _explain(explainer, _rows(work, trial, random), 1)[0] / trial
        rows = _rows(work, int(float(f"{_SECONDS_ON_ONE_CORE / pace:.2g}")), random)
        one, expected = _explain(explainer, rows, 1)
        # joblib keeps its processes, so only the first batch waits for them to start.
        for batch in ("first", "next") if name.startswith("xgb") else ("first",):
            two, found = _explain(explainer, rows, 2)
            report(f"{name}, {batch} batch", len(rows), one, two, found == expected)


def run_long(seed: int, counts: tuple[int, int] = (100_000, 1_000_000)) -> None:
    """The engine's own time is that of `explain` on rows in memory. Start-up is taken off."""
    work, (few, many) = load("xgb50d4-cancer", seed), counts
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tables = {count: _write(work, count, seed, folder) for count in (1, few, many)}
        explainer, rows = suffice.Explainer(work.model), pd.read_csv(tables[few], index_col="id")
        started = time.process_time()
        explainer.explain(rows.to_numpy(), progress=False)
        own = (time.process_time() - started) / few
        print(f"\nexplain: {1e6 * own:.0f} µs a row")

        print_header("Output", "rows", "µs a row", "over `explain`", "peak MB")
        start_up, _ = _command(tables[1], folder / "one.csv")
        for suffix, count in ("csv", few), ("csv", many), ("parquet", few), ("jsonl", few):
            used, peak = _command(tables[count], folder / f"out.{suffix}")
            each = (used - start_up) / count
            print_row([suffix, f"{count:,}", figure(1e6 * each), f"{each / own:.2f}", figure(peak)])
