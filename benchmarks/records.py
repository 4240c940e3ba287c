"""What a record costs to write and to verify, and how large its proof is."""

import time
import warnings
from functools import partial

import numpy as np

import suffice
from benchmarks.measure import figure, print_header, print_row, timed
from benchmarks.workloads import load
from suffice.budget import Limits
from suffice.records.proving import NoProof
from suffice.records.writing import line
from suffice.verification.subjects import Subjects
from suffice.verification.verify import verify_each

NAMES = ("dt-credit", "rf100-wine", "rf100-cancer", "xgb50d4-cancer", "lgbm-attrition")


def run(names, seed: int, rows: int) -> None:
    """Medians over the minimal reasons of some rows. Verifying leaves out reading the model."""
    print_header(
        "Workload",
        "write, µs",
        "bytes",
        "verify, ms",
        "proofs",
        "steps",
        "most",
        "prove, ms",
        "verify both, ms",
    )
    for name in names:
        workload = load(name, seed)
        explainer = suffice.Explainer(workload.model, workload.X_train)
        reasons = list(explainer.explain(workload.X_test[:rows]).answer)
        written = [timed(lambda own=own: line(own.record())) for own in reasons]
        with warnings.catch_warnings(action="ignore", category=NoProof):
            proving = [timed(partial(own.record, proof=True)) for own in reasons]
        proved = [record for _, record in proving if record["proof"]]
        steps = [sum(map(len, record["proof"])) for record in proved] or [0]
        cells = [
            1e6 * np.median([seconds for seconds, _ in written]),
            np.median([len(text) for _, text in written]),
            1e3 * _verifying([own.record() for own in reasons], workload.model),
            f"{len(proved)} of {len(reasons)}",
            np.median(steps),
            max(steps),
            1e3 * np.median([seconds for seconds, _ in proving]),
            1e3 * _verifying(proved, workload.model),
        ]
        print_row([name, *(own if isinstance(own, str) else figure(own) for own in cells)])


def _verifying(records, model) -> float:
    if not records:
        return np.nan
    each = verify_each([records[0], *records], Subjects(model, None, False), Limits(60, None))
    next(each)
    seconds = []
    for _ in records:
        start = time.process_time()
        if not (findings := next(each)).holds:
            raise AssertionError(str(findings))
        seconds.append(time.process_time() - start)
    return float(np.median(seconds))
