"""Reasons and flips on tree models, beside Veritas. Each side checks the other."""

from dataclasses import dataclass

import numpy as np

import suffice
from benchmarks.measure import figure, geometric_mean, print_header, print_row, timed
from benchmarks.veritas_peer import VeritasPeer
from benchmarks.workloads import load

# Our options, and the peer's method.
TASKS = {
    "minimal reason": ({"query": "why"}, "why"),
    "smallest reason": ({"query": "why", "size": "smallest"}, "why_smallest"),
    "smallest flip": ({"query": "why_not", "size": "smallest"}, "why_not_smallest"),
}


@dataclass
class Comparison:
    cell: str
    ratio: float | None
    sizes: tuple[float, float] | None  # ours and the peer's, on the rows that it finished
    confirmed: int


def _peer_answers(task, rows) -> dict[int, tuple[float, list[int]]]:
    """Seconds and features by row. The peer stops at its second time-out."""
    answers, timeouts = {}, 0
    for i, row in enumerate(rows):
        seconds, features = timed(lambda row=row: task(row))
        if features is not None:
            answers[i] = seconds, features
        elif (timeouts := timeouts + 1) == 2:
            break
    return answers


def _confirm(peer, rows, table, theirs, options) -> int:
    """Raise if the peer or the model contradicts us; return how many answers they confirmed."""
    confirmed = 0
    for i, (row, answer) in enumerate(zip(rows, table["answer"], strict=True)):
        if options["query"] == "why":
            holds = peer.is_sufficient(row, answer.features)
        else:
            before, after = peer.model.predict(np.array([row, answer.row]))
            holds = bool(before != after)
        if holds is False:
            raise AssertionError(f"row {i}: refuted\n{answer}")
        if "size" in options and i in theirs and answer.lower_bound != len(theirs[i][1]):
            raise AssertionError(f"row {i}: the peer's smallest is {theirs[i][1]}\n{answer}")
        confirmed += holds is True
    return confirmed


def _compare(explainer, peer, rows, options, method) -> Comparison:
    theirs = _peer_answers(getattr(peer, method), rows)
    seconds, table = timed(lambda: explainer.explain(rows, n_jobs=1, progress=False, **options))
    confirmed = _confirm(peer, rows, table, theirs, options)
    cell = figure(1e3 * seconds / len(rows))
    if not table["complete"].all():
        cell += f" [{table['complete'].sum()}]"
    if not theirs:
        return Comparison(f"{cell} / t/o", None, None, confirmed)
    if len(theirs) < len(rows):
        done = rows[list(theirs)]
        seconds, table = timed(lambda: explainer.explain(done, n_jobs=1, progress=False, **options))
    total = sum(spent for spent, _ in theirs.values())
    cell += f" / {figure(1e3 * total / len(theirs))}"
    cell += f" [{len(theirs)}]" if len(theirs) < len(rows) else ""
    sizes = table["size"].mean(), np.mean([len(features) for _, features in theirs.values()])
    return Comparison(f"{cell} = **{figure(total / seconds)}x**", total / seconds, sizes, confirmed)


def run(names, seed: int, count: int) -> None:
    print("\nCPU ms a row: suffice / Veritas = ratio on the rows that Veritas finished.")
    print(f"[n]: only n of {count} rows were finished in 10 s each. Seed {seed}.")
    print_header("Workload", *TASKS, "minimal size")
    ratios, confirmed = {task: [] for task in TASKS}, 0
    for name in names:
        work = load(name, seed)
        rows, explainer = work.X_test[:count], suffice.Explainer(work.model)
        peer = VeritasPeer(work.model)
        results = {task: _compare(explainer, peer, rows, *TASKS[task]) for task in TASKS}
        sizes = results["minimal reason"].sizes
        size_cell = "{:.1f} / {:.1f}".format(*sizes) if sizes else "-"
        print_row([name, *(result.cell for result in results.values()), size_cell])
        for task, result in results.items():
            confirmed += result.confirmed
            if result.ratio and not name.startswith("dt-"):
                ratios[task].append(result.ratio)
    for title, summary in ("geometric mean", geometric_mean), ("least", min):
        cells = [f"**{figure(summary(found))}x**" if found else "-" for found in ratios.values()]
        print_row([f"ensembles, {title}", *cells, ""])
    answers = len(TASKS) * len(names) * count
    print(f"\n{confirmed} of {answers} answers confirmed independently, and none contradicted.")
