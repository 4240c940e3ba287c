"""Every query on every kind of model, small and large, through each interface; the worst first."""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise
from os import environ
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import suffice
from benchmarks import diagrams, workloads
from benchmarks.measure import figure, print_header, print_row

TIME_LIMIT = 1.0  # seconds a row
_ROWS, _MOST_IN_A_BATCH, _WORST = 3, 500, 15


class Subject(NamedTuple):
    model: object
    rows: pd.DataFrame
    data: pd.DataFrame | None = None  # It gives the domain.


def _trees(name: str, seed: int) -> Subject:
    work = workloads.load(name, seed)
    return Subject(work.model, pd.DataFrame(work.X_test), pd.DataFrame(work.X_train[:5000]))


def _scaled(estimator, table: str, seed: int) -> Subject:
    X, y = workloads.DATASETS[table]()
    with warnings.catch_warnings(action="ignore"):
        model = make_pipeline(StandardScaler(), estimator.set_params(random_state=seed)).fit(X, y)
    return Subject(model, pd.DataFrame(np.random.default_rng(seed).permutation(X)), pd.DataFrame(X))


def _on_bits(make, count: int, seed: int) -> Subject:
    random = np.random.default_rng(seed)
    return Subject(make(count, random), pd.DataFrame(random.integers(2, size=(500, count))))


def _perceptron(count: int, random):
    weights = random.integers(-1000, 1001, count)
    return suffice.Perceptron(weights.tolist(), -int(weights.sum()) // 2)


def _bit_network(count: int, random) -> dict:
    weights = [random.integers(-5, 6, (b, a)) for a, b in pairwise([count, count, count // 2, 1])]
    values, biases = random.integers(2, size=(200, count)), []
    for own in weights:
        biases.append(-np.median(values @ own.T, axis=0).astype(int))
        values = np.maximum(values @ own.T + biases[-1], 0)
    layers = {"weights": [own.tolist() for own in weights], "biases": [b.tolist() for b in biases]}
    return {"type": "mlp", **layers}


def _diagram(count: int, random):
    return diagrams.layered(count, count, random)


_TREES = (
    *("dt-mortgages", "dt-flights", "rf100-mortgages", "rf500-flights"),
    *("lgbm-mortgages", "xgb1000d6-caravans", "xgb100d6-diamonds"),
    *("xgb500d6-cells", "xgb500d6-lending"),
)
SUBJECTS = {
    **{name: partial(_trees, name) for name in _TREES},
    "logistic-mortgages": partial(_scaled, LogisticRegression(), "mortgages"),
    "logistic-caravans": partial(_scaled, LogisticRegression(), "caravans"),
    "logistic-diamonds": partial(_scaled, LogisticRegression(), "diamonds"),
    "mlp16-mortgages": partial(_scaled, MLPClassifier((16,), max_iter=60), "mortgages"),
    "mlp64x32-caravans": partial(_scaled, MLPClassifier((64, 32), max_iter=20), "caravans"),
    **{f"perceptron-{n}": partial(_on_bits, _perceptron, n) for n in (30, 1000)},
    **{f"diagram-{n}": partial(_on_bits, _diagram, n) for n in (30, 300)},
    **{f"json-network-{n}": partial(_on_bits, _bit_network, n) for n in (12, 32)},
}


class Query(NamedTuple):
    method: str
    options: dict
    command: str | None = None
    local: bool = True


def _queries(count: int) -> dict[str, Query]:
    half, last = list(range(count // 2)), count - 1
    listed = ",".join(map(str, half))
    everywhere = partial(Query, local=False)
    return {
        "minimal reason": Query("why", {}, "why"),
        "widened reason": Query("why", {"widen": True}, "why --widen"),
        "smallest reason": Query("why", {"size": "smallest"}, "why --size smallest"),
        "likely reason": Query("why", {"share": 0.9}, "why --share 0.9"),
        "flip": Query("why_not", {}, "why-not"),
        "smallest flip": Query("why_not", {"size": "smallest"}, "why-not --size smallest"),
        "check": Query("is_sufficient", {"features": half}, f"check --features {listed}"),
        "can flip": Query("can_flip", {"features": half}, f"check --can-flip {listed}"),
        "necessary": Query("is_necessary", {"feature": last}, f"check --necessary {last}"),
        "redundant": Query("is_redundant", {"feature": last}, f"check --redundant {last}"),
        "roles": Query("roles", {}, "features"),
        "count": Query("completions", {"features": half}, f"count --features {listed}"),
        "3 reasons": Query("reasons", {}),
        "3 flips": Query("contrasts", {}),
        "global reason": everywhere("why", {}, "why"),
        "global flip": everywhere("why_not", {}, "why-not"),
        "global roles": everywhere("roles", {}, "features"),
        "global bias": everywhere("is_biased", {"protected": [last]}, f"check --biased {last}"),
        "monotone": everywhere("is_monotone", {"feature": last}, f"check --increasing {last}"),
        "global count": everywhere("completions", {"features": half}, f"count --features {listed}"),
    }


def _clocked(call) -> tuple[float, object]:
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


def _is_complete(explainer: suffice.Explainer, query: Query, row) -> bool:
    where = {"row": row} if query.local else {}
    answer = getattr(explainer, query.method)(**query.options, **where, time_limit=TIME_LIMIT)
    if query.method in ("reasons", "contrasts"):
        return len(list(islice(answer, 3))) == 3 or answer.complete
    return answer.complete


def _command(folder: Path, subject: Subject, query: Query, **environment: str) -> float:
    """Wall-clock seconds."""
    name, *options = query.command.split()
    options += ["--trust-pickle", "--time-limit", str(TIME_LIMIT)]
    options += ["rows.csv", "--row", "0"] if query.local else ["--global"]
    options += [] if subject.data is None else ["--reference", "data.csv"]
    line, start = [sys.executable, "-m", "suffice", name, "model.joblib", *options], time.time()
    done = subprocess.run(line, cwd=folder, env=environ | environment, capture_output=True)
    if done.returncode not in (0, 1, 3):
        raise RuntimeError(done.stderr.decode())
    return time.time() - start


class Line(NamedTuple):
    open: float  # the share of answers that are incomplete
    seconds: float
    cells: list


def _lines(name: str, subject: Subject, commands: int, folder: Path) -> Iterator[Line]:
    seconds, explainer = _clocked(partial(suffice.Explainer, subject.model, subject.data))
    joblib.dump(subject.model, folder / "model.joblib")
    for file, table in ("rows.csv", subject.rows), ("data.csv", subject.data):
        if table is not None:
            table.add_prefix("column ").to_csv(folder / file, index=False)
    queries, rows = _queries(subject.rows.shape[1]), subject.rows.to_numpy()
    empty = tempfile.mkdtemp(dir=folder)
    cold = (
        _command(folder, subject, queries["minimal reason"], NUMBA_CACHE_DIR=empty)
        if commands
        else None
    )
    print_header(
        f"{name}: ready in {figure(seconds)} s",
        "complete",
        "call, ms",
        "batch, ms a row",
        "command, s",
    )
    for at, (title, query) in enumerate(queries.items()):
        ask = partial(_is_complete, explainer, query)
        if at == 0 or "count" in title or "likely" in title:  # Some kernels load at first use.
            getattr(explainer, query.method)(**query.options, row=rows[-1], effort=1)
        runs = [_clocked(partial(ask, row)) for row in rows[: _ROWS if query.local else 1]]
        (times, complete), batch, command = zip(*runs, strict=True), "", ""
        if query.local and query.command and max(times) < TIME_LIMIT / 10:
            many = rows[: min(_MOST_IN_A_BATCH, int(TIME_LIMIT / 2 / np.mean(times)))]
            asked = "features" if query.method == "roles" else query.method
            options = query.options | {"time_limit": TIME_LIMIT, "n_jobs": 1, "progress": False}
            spent, _ = _clocked(partial(explainer.explain, many, asked, **options))
            batch = figure(1e3 * spent / len(many))
        if query.command and at < commands:
            command = figure(_command(folder, subject, query))
            command += f" (cold: {figure(cold)})" * (at == 0)
        cells = [f"{sum(complete)} of {len(runs)}", figure(1e3 * np.median(times)), batch, command]
        print_row([title, *cells])
        yield Line(1 - np.mean(complete), float(np.max(times)), [f"{name}, {title}", *cells])


def run(names, seed: int, commands: int) -> None:
    """The command line runs for so many of each model's queries."""
    lines: list[Line] = []
    for name in names or SUBJECTS:
        with tempfile.TemporaryDirectory() as folder:
            lines += _lines(name, SUBJECTS[name](seed), commands, Path(folder))
    done = sum(not line.open for line in lines)
    print_header(
        f"The worst; {done} of {len(lines)} complete", "complete", "call, ms", "batch", "command"
    )
    for line in sorted(lines, key=lambda line: (-line.open, -line.seconds))[:_WORST]:
        print_row(line.cells)


LARGE = (
    *("xgb500d6-cells", "xgb500d6-lending", "xgb100d6-diamonds", "xgb1000d6-caravans"),
    *("rf500-flights", "mlp64x32-caravans"),
)


def run_large(names, seed: int, count: int) -> None:
    """How good a reason is at the time limit, beside the best that five times as long finds."""
    print_header("Reason in 1 s", "ready, s", "minimal", "median ms", "mean size", "best known")
    for name in names or LARGE:
        subject = SUBJECTS[name](seed)
        data = subject.data if name.startswith("mlp") else None
        ready, explainer = _clocked(partial(suffice.Explainer, subject.model, data))
        rows = subject.rows.to_numpy()[:count]
        table = explainer.explain(rows, time_limit=TIME_LIMIT, progress=False)
        best = table["size"].to_numpy().copy()
        for at in np.flatnonzero(~table["complete"]):
            best[at] = min(
                best[at], len(explainer.why(rows[at], time_limit=5 * TIME_LIMIT).features)
            )
        cells = f"{table['complete'].sum()} of {count}", figure(1e3 * table["seconds"].median())
        print_row(
            [name, figure(ready), *cells, f"{table['size'].mean():.1f}", f"{best.mean():.1f}"]
        )
