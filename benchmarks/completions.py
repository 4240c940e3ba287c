"""How close the certain bounds on a share come in a given time."""

from collections.abc import Sequence

import numpy as np

from benchmarks import workloads
from benchmarks.measure import figure, print_header, print_row
from suffice import Explainer

SECONDS = {"xgb50d4-cancer": 1.0, "xgb100d6-credit": 10.0}
_OTHER_SECONDS = 1.0
_MOST_ROWS = 3  # Most calls use their whole time.


def run(names: Sequence[str] | None, seed: int, rows: int) -> None:
    print_header("Workload", "Fixed", "Limit (s)", "Exact", "Median gap", "Widest gap")
    for name in names or SECONDS:
        workload, limit = workloads.load(name, seed), SECONDS.get(name, _OTHER_SECONDS)
        explainer = Explainer(workload.model, workload.X_train)
        reasons = [
            (row, explainer.why(row).features) for row in workload.X_test[:_MOST_ROWS][:rows]
        ]
        for fixed, cases in {
            "a reason less one": [(row, reason[1:]) for row, reason in reasons],
            "half a reason": [(row, reason[: len(reason) // 2]) for row, reason in reasons],
            "nothing": [(reasons[0][0], ())],
        }.items():
            shares = [explainer.completions(held, row, time_limit=limit) for row, held in cases]
            gaps = [float(share.upper - share.lower) for share in shares]
            exact = f"{sum(share.complete for share in shares)} of {len(shares)}"
            print_row([name, fixed, limit, exact, figure(np.median(gaps)), figure(max(gaps))])
