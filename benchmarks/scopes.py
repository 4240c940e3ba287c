"""One row against every input: what each scope costs as models grow, and `features` at a row."""

from collections.abc import Callable, Iterator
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

Case = tuple[suffice.Explainer, object]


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
    return suffice.Explainer(cover_tree(size, edges)), [1] * size


def _layers(size: int, seed: int) -> Case:
    random = np.random.default_rng(seed)
    return suffice.Explainer(diagrams.layered(size, 16, random)), random.integers(2, size=size)


def _sums(size: int, seed: int) -> Case:
    model = subset_sum(Random(seed), size - 1, size, planted=False)
    return suffice.Explainer(model), [1] * size


def _boosted(size: int, seed: int) -> Case:
    X, y = workloads.DATASETS["digits"]()
    model = XGBClassifier(n_estimators=size, max_depth=4, learning_rate=0.1, n_jobs=1)
    return suffice.Explainer(model.fit(X, y > 4), X), X[seed]


FAMILIES = (
    Family("Decision tree (vertex cover)", "features", (10, 20, 40, 60, 80, 120, 160), _covers),
    Family("Diagram (random, 16 wide)", "features", (10, 20, 30, 40, 60, 80, 120, 160), _layers),
    Family("Perceptron (subset sum)", "weights", (10, 20, 30, 36, 42, 48, 54, 60), _sums),
    Family("XGBoost (digits, depth 4)", "trees", (2, 5, 10, 20, 50, 100, 200), _boosted),
)


def _grow(family: Family, seed: int) -> dict[str, list[Timing]]:
    timings: dict[str, list[Timing]] = {scope: [] for scope in SCOPES}
    for size in family.sizes:
        explainer, row = family.make(size, seed)
        cells = []
        for own, at in zip(timings.values(), (row, None), strict=True):
            if not own or own[-1].proved:
                seconds, reason = timed(
                    lambda ask=explainer.why, at=at: ask(at, "smallest", time_limit=TIME_LIMIT)
                )
                own.append(Timing(size, seconds, reason.complete))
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
        picture.savefig(PICTURE, metadata={"Date": None} if PICTURE.suffix == ".svg" else None)


def _at_rows(name: str, seed: int, rows: int) -> Iterator[list[object]]:
    work = workloads.load(name, seed)
    for domain, data in ("all numbers", None), ("data", work.X_train):
        ask = suffice.Explainer(work.model, data).features
        runs = [timed(lambda ask=ask, row=row: ask(row)) for row in work.X_test[:rows]]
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
