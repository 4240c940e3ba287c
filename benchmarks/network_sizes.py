"""How a valid reason shrinks with time, on networks too large for a proof that it is minimal."""

from collections.abc import Iterable
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.measure import figure, print_header, print_row, timed
from benchmarks.network_peers.linear_bounds import LinearBoundsPeer
from benchmarks.network_workloads import Workload
from benchmarks.networks import non_empty, peer_reason

PICTURE = Path(__file__).parents[1] / "docs" / "size-against-time.svg"
LIMITS = 0.5, 1, 2, 5, 20


def _draw(limits: list[float], results: list[tuple[list[int], int]]) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    picture = Figure(figsize=(7, 4), layout="constrained")
    panel = picture.subplots()
    for i, (sizes, baseline) in enumerate(results):
        panel.plot(limits, sizes, "o-", color=f"C{i}", label=f"suffice, image {i + 1}")
        panel.axhline(baseline, color=f"C{i}", linestyle=":")
    panel.plot([], [], ":", color="grey", label="linear bounds alone, run to the end")
    panel.set(xlabel="time limit in seconds", ylabel="pixels in a valid reason", xscale="log")
    panel.set_xticks(limits, [f"{limit:g}" for limit in limits])
    panel.spines[["top", "right"]].set_visible(False)
    picture.legend(loc="outside lower center", ncols=2)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "suffice"}):
        picture.savefig(PICTURE, metadata={"Date": None, "Creator": None})


def run(works: Iterable[Workload], rows: int, most: float) -> None:
    limits = [limit for limit in LIMITS if limit < most] + [most] * (most <= LIMITS[-1])
    print("\nSize of the reason at each time limit; * is proved minimal.")
    print_header("Network", *(f"{limit:g} s" for limit in limits), "linear bounds", "their CPU s")
    for work in works:
        explainer, peer, results = work.explainer(), LinearBoundsPeer(work.layers), []
        for row in islice(non_empty(work, explainer, 1), rows):
            reasons = [explainer.why(row, time_limit=limit) for limit in limits]
            seconds, baseline = timed(partial(peer_reason, peer, work, row, np.inf))
            cells = [f"{len(reason.features)}{'*' * reason.complete}" for reason in reasons]
            print_row([work.name, *cells, len(baseline), figure(seconds)])
            results.append(([len(reason.features) for reason in reasons], len(baseline)))
        if work.name == "convolutional":
            _draw(limits, results)
