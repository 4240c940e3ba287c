"""One row against every input: what each scope costs as models grow, and `features` at a row."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from xgboost import XGBClassifier

import suffice
from benchmarks import diagrams, workloads
from benchmarks.measure import figure, print_header, print_row, timed
from benchmarks.reductions import cover_tree, subset_sum

PICTURE = Path(__file__).parents[1] / "docs" / "local-vs-global.svg"
CREDIT = [name for name in workloads.NAMES if name.endswith("credit")]
TIME_LIMIT = 3  # seconds. A scope that runs out is not tried at greater sizes.
SCOPES = "local", "global"


class Case(NamedTuple):
    model: object
    row: object
    data: object = None


class Family(NamedTuple):
    title: str
    unit: str
    sizes: tuple[int, ...]
    make: Callable[[int, int], Case]  # from a size and a seed


class Timing(NamedTuple):
    size: int
    seconds: float
    proved: bool


def _covers(size: int, seed: int) -> Case:
    edges = Random(seed).sample(list(combinations(range(size), 2)), 4 * size)
    return Case(cover_tree(size, edges), [1] * size)


def _layers(size: int, seed: int) -> Case:
    random = np.random.default_rng(seed)
    return Case(diagrams.layered(size, 16, random), random.integers(2, size=size))


def _sums(size: int, seed: int) -> Case:
    model = subset_sum(Random(seed), size - 1, size, planted=False)
    return Case(model, [1] * size)


def _boosted(size: int, seed: int) -> Case:
    X, y = workloads.DATASETS["digits"]()
    model = XGBClassifier(n_estimators=size, max_depth=4, learning_rate=0.1, n_jobs=1)
    return Case(model.fit(X, y > 4), X[seed], X)


FAMILIES = (
    Family("Decision tree (vertex cover)", "features", (10, 20, 40, 60, 70, 80, 100, 120), _covers),
    Family("Diagram (random, 16 wide)", "features", (10, 20, 30, 40, 60, 80, 120, 160), _layers),
    Family("Perceptron (subset sum)", "weights", (10, 20, 30, 36, 40, 44, 48, 52), _sums),
    Family("XGBoost (digits, depth 4)", "trees", (2, 5, 10, 20, 50, 100, 150, 200), _boosted),
)


def _smallest(case: Case, row: object) -> tuple[float, bool]:
    """The best of three, each on a new explainer, since engines keep what a query sets up."""
    best = np.inf
    for _ in range(3):
        explainer = suffice.Explainer(case.model, case.data)
        start = time.process_time()
        reason = explainer.why(row, "smallest", time_limit=TIME_LIMIT)
        best = min(best, time.process_time() - start)
        if not reason.complete:
            break
    return best, reason.complete


def _grow(family: Family, seed: int) -> dict[str, list[Timing]]:
    timings: dict[str, list[Timing]] = {scope: [] for scope in SCOPES}
    for size in family.sizes:
        case, cells = family.make(size, seed), []
        for own, row in zip(timings.values(), (case.row, None), strict=True):
            if not own or own[-1].proved:
                own.append(Timing(size, *_smallest(case, row)))
            cells.append(figure(1e3 * own[-1].seconds) if own[-1].proved else "t/o")
        print_row([family.title, f"{size} {family.unit}", *cells])
    return timings


def _draw(results: list[dict[str, list[Timing]]]) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    picture = Figure(figsize=(8, 6), layout="constrained")
    picture.suptitle("Time to prove a smallest reason")
    panels = picture.subplots(2, 2, sharey=True).ravel()
    styles = {"local": ("#d55e00", "o", "one row"), "global": ("#0072b2", "s", "every input")}
    for panel, family, timings in zip(panels, FAMILIES, results, strict=True):
        for scope, own in timings.items():
            colour, marker, meaning = styles[scope]
            sizes = [one.size for one in own]
            seconds = [one.seconds if one.proved else TIME_LIMIT for one in own]
            style = {"color": colour, "marker": marker, "markevery": [one.proved for one in own]}
            panel.plot(sizes, seconds, label=f"{scope}: {meaning}", **style)
            if not own[-1].proved:
                panel.plot(sizes[-1], TIME_LIMIT, "x", color=colour, markersize=10, mew=2)
        panel.axhline(TIME_LIMIT, color="grey", linestyle=":", label="time limit (x: not proved)")
        panel.set(title=family.title, xlabel=family.unit, yscale="log")
        panel.spines[["top", "right"]].set_visible(False)
    for panel in panels[::2]:
        panel.set_ylabel("CPU seconds")
    picture.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "suffice"}):
        picture.savefig(PICTURE, metadata={"Date": None, "Creator": None})


def _at_rows(name: str, seed: int, rows: int) -> Iterator[list[object]]:
    work = workloads.load(name, seed)
    for domain, data in ("all numbers", None), ("data", work.X_train):
        ask = suffice.Explainer(work.model, data).features
        runs = [timed(partial(ask, row)) for row in work.X_test[:rows]]
        milliseconds = [1e3 * seconds for seconds, _ in runs]
        undecided = sum(int((~table.complete).sum()) for _, table in runs)
        yield [name, domain, figure(np.median(milliseconds)), figure(max(milliseconds)), undecided]


def run_rows(seed: int, rows: int) -> None:
    print_header("features(row)", "Domain", "Median ms", "Slowest ms", "Undecided")
    for name in CREDIT:
        for cells in _at_rows(name, seed, rows):
            print_row(cells)


def run_growth(seed: int) -> None:
    print_header("Smallest reason", "Size", *(f"{scope}: ms" for scope in SCOPES))
    _draw([_grow(family, seed) for family in FAMILIES])


def run(seed: int, rows: int) -> None:
    run_rows(seed, rows)
    run_growth(seed)
