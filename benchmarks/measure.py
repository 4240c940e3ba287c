"""Clocks and tables that the benchmarks share."""

import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np

_REPEAT_BELOW = 0.2  # seconds


def timed(call: Callable[[], object]) -> tuple[float, object]:
    """CPU seconds and the result. A quick call is timed three times, and the best counts."""
    best = np.inf
    for _ in range(3):
        start = time.process_time()
        result = call()
        best = min(best, time.process_time() - start)
        if best > _REPEAT_BELOW:
            break
    return best, result


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.2g}" if value < 10 else f"{value:.0f}"


def print_header(*titles: str) -> None:
    print()
    print_row(titles)
    print("|---" + "|--:" * (len(titles) - 1) + "|")


def print_row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
