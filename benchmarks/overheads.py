"""What a user waits for besides the search: set-up, one call, compilation and start-up."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer, make_classification

import suffice
from benchmarks.measure import figure, print_header, print_row, timed
from benchmarks.workloads import MODELS, load

_READY = """
import pickle, resource, sys, time
model, rows = pickle.load(open(sys.argv[1], "rb"))
start = time.perf_counter()
import suffice
explainer = suffice.Explainer(model)
ready = time.perf_counter() - start
table = explainer.explain(rows, time_limit=2)
peak = next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]
print(ready, int(peak) / 1024, table.seconds.median(), table.complete.sum())
"""
_PREDICT = """
import sys, pandas, {library}
print({load}.predict(pandas.read_csv(sys.argv[2])))
"""
_LOADERS = {
    "xgboost": "(m := xgboost.XGBClassifier(), m.load_model(sys.argv[1]))[0]",
    "lightgbm": "lightgbm.Booster(model_file=sys.argv[1])",
    "catboost": "catboost.CatBoostClassifier().load_model(sys.argv[1])",
}


def _python(*arguments, **environment) -> tuple[float, str]:
    start = time.perf_counter()
    command, env = [sys.executable, *map(str, arguments)], os.environ | environment
    done = subprocess.run(command, env=env, check=True, capture_output=True, text=True)
    return time.perf_counter() - start, done.stdout


def _large_models(folder: Path, seed: int) -> None:
    print_header("Model", "leaves", "ready, s", "peak MB", "median reason, ms", "minimal in 2 s")
    for name, count in ("xgb1000d8", 7_000), ("rf300", 7_000), ("rf300", 70_000):
        X, y = make_classification(count, 20, n_informative=10, flip_y=0.05, random_state=seed)
        model = MODELS[name](seed).fit(X, y)
        if name.startswith("rf"):
            leaves = sum(tree.get_n_leaves() for tree in model.estimators_)
        else:
            leaves = sum(tree.count("leaf") for tree in model.get_booster().get_dump())
        (folder / "model").write_bytes(pickle.dumps((model, X[:10])))
        ready, peak, median, done = map(float, _python("-c", _READY, folder / "model")[1].split())
        cells = (
            f"{leaves:,}",
            figure(ready),
            figure(peak),
            figure(1e3 * median),
            f"{done:.0f} of 10",
        )
        print_row([f"{name} on {count:,} rows", *cells])


def _one_call(seed: int) -> None:
    print_header("Model", "batch, ms a row", "Series, ms", "one-row frame, ms")
    for name in "xgb50d4-cancer", "rf100-cancer", "xgb50d4-mnist38":
        work = load(name, seed)
        columns = [f"column {i}" for i in range(work.X_train.shape[1])]
        model = work.model.fit(pd.DataFrame(work.X_train, columns=columns), work.y_train)
        explainer, rows = suffice.Explainer(model), pd.DataFrame(work.X_test[:100], columns=columns)
        cells = [timed(lambda e=explainer, rows=rows: e.explain(rows, n_jobs=1, progress=False))[0]]
        for each in [rows.iloc[i] for i in rows.index], [rows.iloc[[i]] for i in rows.index]:
            cells.append(timed(lambda e=explainer, each=each: [e.why(row) for row in each])[0])
        print_row([name, *(f"{1e3 * seconds / len(rows):.2f}" for seconds in cells)])


def _command_line(folder: Path, seed: int) -> None:
    from catboost import CatBoostClassifier

    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    X.to_csv(table := folder / "rows.csv", index=False)
    MODELS["xgb50d4"](seed).fit(X, y).save_model(folder / "xgboost.json")
    MODELS["lgbm"](seed).fit(X, y).booster_.save_model(folder / "lightgbm.txt")
    catboost = CatBoostClassifier(100, verbose=False, allow_writing_files=False, random_seed=seed)
    catboost.fit(X, y).save_model(folder / "catboost.cbm")
    print_header("File", "first run, s", "`suffice why --row 0`, s", "load and predict, s", "ratio")
    for library, loader in _LOADERS.items():
        (model,) = folder.glob(f"{library}.*")
        why = "-m", "suffice", "why", model, table, "--row", 0
        cache = {"NUMBA_CACHE_DIR": str(folder / f"cache-{library}")}
        first, _ = _python(*why, **cache)
        script = _PREDICT.format(library=library, load=loader)
        runs = [
            (_python(*why, **cache)[0], _python("-c", script, model, table)[0]) for _ in range(5)
        ]
        ours, plain = np.median(runs, axis=0)
        print_row(
            [model.name, f"{first:.1f}", f"{ours:.2f}", f"{plain:.2f}", f"{ours / plain:.2f}"]
        )


def run(seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _one_call(seed)
        _command_line(Path(folder), seed)
        _large_models(Path(folder), seed)
