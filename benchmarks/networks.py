"""Minimal reasons of ReLU networks beside the Marabou and HiGHS loops, and global questions."""

from collections.abc import Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import islice
from typing import NamedTuple

import numpy as np

import suffice
from benchmarks import network_workloads
from benchmarks.measure import figure, geometric_mean, print_header, print_row, timed
from benchmarks.network_peers.highs import HighsPeer
from benchmarks.network_peers.recipe import Peer, order
from benchmarks.network_workloads import Array, Workload

OUR_LIMIT, LONGER = 10.0, {"mnist_100_50": 20.0}  # seconds a row
CONFIRMING = 4.0  # seconds a row, for each of sufficiency and minimality


class Run(NamedTuple):
    row: Array
    seconds: float
    reason: suffice.Reason


def non_empty(work: Workload, explainer: suffice.Explainer, limit: float) -> Iterator[Array]:
    """The test rows but for those that are proved to keep their class on the whole box."""
    for row in work.X_test:
        if explainer.is_sufficient([], row, time_limit=limit).holds is not True:
            yield row


def _ours(work: Workload, rows: int, limit: float) -> list[Run]:
    explainer, limit = work.explainer(), min(limit, LONGER.get(work.name, OUR_LIMIT))
    explainer.why(work.X_test[0], time_limit=0.1)
    runs = [
        Run(row, *timed(partial(explainer.why, row, time_limit=limit)))
        for row in islice(non_empty(work, explainer, limit), rows)
    ]
    ranges = [(own.low, own.high) for own in runs[0].reason.domain.values()]
    np.testing.assert_allclose(np.transpose(ranges), work.box(runs[0].row), rtol=0, atol=1e-7)
    return runs


def _peers() -> dict[str, type[Peer]]:
    if find_spec("maraboupy") is None:  # It has wheels for few platforms.
        return {"HiGHS": HighsPeer}
    from benchmarks.network_peers.marabou import MarabouPeer

    return {"Marabou": MarabouPeer, "HiGHS": HighsPeer}


def peer_reason(peer: Peer, work: Workload, row: Array, limit: float) -> list[int] | None:
    box = work.box(row)
    return peer.why(row, *box, order(work.layers, row, *box), limit)


def _theirs(peer: Peer, work: Workload, runs: list[Run], limit: float) -> Array:
    """Seconds and size by row. A time-out has no size, and the rows after it have neither."""
    results = np.full((len(runs), 2), np.nan)
    for result, run in zip(results, runs, strict=True):
        seconds, reason = timed(partial(peer_reason, peer, work, run.row, limit))
        if reason is None:
            result[0] = limit
            break
        result[:] = min(seconds, limit), len(reason)
    return results


def _peer_cell(results: Array) -> str:
    seconds, sizes = results[~np.isnan(results[:, 0])].T
    stopped = f" [t/o on row {len(sizes)}]" * bool(np.isnan(sizes[-1]))
    return figure(1e3 * geometric_mean(seconds)) + stopped


def _compare(work: Workload, runs: list[Run], limit: float) -> float:
    results = [
        _theirs(kind(work.layers, work.binary), work, runs, limit) for kind in _peers().values()
    ]
    seconds, sizes = np.fmin.reduce(results).T
    ran, finished = ~np.isnan(seconds), ~np.isnan(sizes)
    ours, own_sizes = np.array([(run.seconds, len(run.reason.features)) for run in runs]).T
    ratio, size = geometric_mean((seconds / ours)[ran]), "-"
    if finished.any():
        size = f"{own_sizes[finished].mean():.1f} / {sizes[finished].mean():.1f}"
    times = [figure(1e3 * geometric_mean(ours[ran])), *map(_peer_cell, results)]
    print_row([work.name, ran.sum(), *times, f"**{figure(ratio)}x**", size])
    return ratio


def _confirmed(work: Workload, runs: list[Run], limit: float) -> tuple[int, int]:
    """How many reasons HiGHS finds sufficient, and how many minimal too."""
    peer, sufficient, minimal = HighsPeer(work.layers, work.binary), 0, 0
    for row, _, reason in runs:
        held, box = list(reason.features), work.box(row)
        holds = peer.is_sufficient(row, held, *box, limit)
        if holds is False and work.explainer().predict(peer.witness[None])[0] != reason.prediction:
            raise AssertionError(f"{work.name}: HiGHS refutes the reason {held}")
        sufficient += bool(holds)
        if holds and reason.complete:
            # With all others free from the start, deletion frees one only if it is to spare.
            others = ~np.isin(np.arange(len(row)), held)
            kept = peer.why(row, *box, held, limit, freed=np.flatnonzero(others).tolist())
            if kept is not None and len(kept) < len(held):
                raise AssertionError(f"{work.name}: HiGHS shortens the reason {held}")
            minimal += kept is not None
    return sufficient, minimal


def run(works: Iterable[Workload], rows: int, peer_rows: int, limit: float) -> None:
    print("\nCPU ms for a minimal reason, in geometric mean over rows whose reason is not empty.")
    print(f"The ratio is to the faster peer on each row, with a time-out counted as {limit:g} s.")
    print("[t/o on row n]: the peer timed out there, and was not run on the rows after it.")
    print("Mean sizes are ours / theirs, on the rows that a peer finished.")
    print_header("Workload", "rows", "suffice", *_peers(), "ratio", "size")
    done, ratios = [], []
    for work in works:
        done.append((work, runs := _ours(work, rows, limit)))
        if peer_rows:
            ratios.append(_compare(work, runs[:peer_rows], limit))
    if ratios:
        print(f"\nGeometric mean {figure(geometric_mean(ratios))}x, least {figure(min(ratios))}x.")
    confirming, our_limit = min(CONFIRMING, limit), min(OUR_LIMIT, limit)
    print(f"\nsuffice alone, in {our_limit:g} s a row, or in the limit beside the name.")
    print(f"HiGHS gets {confirming:g} s a row for each of its two checks; it contradicts none.")
    titles = "median ms", "worst ms", "mean size", "proved minimal", "HiGHS: valid", "and minimal"
    print_header("Workload", "rows", *titles)
    for work, runs in done:
        name = work.name + (
            f" ({min(LONGER[work.name], limit):g} s)" if work.name in LONGER else ""
        )
        times = [1e3 * run.seconds for run in runs]
        size = np.mean([len(run.reason.features) for run in runs])
        proved = sum(run.reason.complete for run in runs)
        cells = [name, len(runs), figure(np.median(times)), figure(max(times)), f"{size:.1f}"]
        print_row([*cells, proved, *_confirmed(work, runs, confirming)])


def run_everywhere(seed: int) -> None:
    print_header("Global features()", "CPU s", "columns", "decided", "never matter")
    for name in "cancer", "tictactoe":
        seconds, table = timed(network_workloads.load(name, seed).explainer().features)
        counts = len(table), table.complete.sum(), (table.status == "redundant").sum()
        print_row([name, figure(seconds), *counts])
