"""Exact shares of finite measures, by running the network on every point."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats
from suffice.budget import Budget
from suffice.engines.network.listing import Listing, whole_type
from suffice.engines.questions import Bounds, PairQuestion

_SEARCH_SHARE = 20  # A search by bounds first gets one in so many of the listing's steps.
_LEAST_SEARCH, _MOST_SEARCH = 64, 1_000_000  # steps


def _between(kept: int, seen: int, total: int) -> Bounds:
    return Bounds(Fraction(kept, total), Fraction(kept + total - seen, total))


def in_turn(
    search: Callable[[], Bounds],
    other: Callable[[], Bounds],
    steps: int,
    budget: Budget,
    level: Fraction | None,
) -> Bounds:
    """One proof may settle a million points, so the search goes before what takes these `steps`."""
    if steps < _SEARCH_SHARE * _LEAST_SEARCH:
        return other()
    with budget.keeping_back(0.75), budget.at_most(min(steps // _SEARCH_SHARE, _MOST_SEARCH)):
        first = search()
    if first.settles(level):
        return first
    second = other()
    return Bounds(max(first.lower, second.lower), min(first.upper, second.upper))


def share_missing(
    points: Listing, meets: Callable[[Floats], Bools], budget: Budget, level: Fraction | None
) -> Bounds:
    kept = seen = 0
    for numbers, rows in points.batches(budget):
        weights = points.weights(numbers)
        kept += int(weights[~meets(rows)].sum())
        seen += int(weights.sum())
        if _between(kept, seen, points.total).settles(level):
            break
    return _between(kept, seen, points.total)


def _lines(
    points: Listing, length: int, question: PairQuestion, budget: Budget
) -> Iterator[NDArray[Any]]:
    """Outcomes as (settings of the held axes, `length`). The last line may be cut short."""
    waiting, count = [], 0
    for _, rows in points.batches(budget):
        waiting.append(question.decision.outcomes(rows))
        if (count := count + len(rows)) >= length:
            outcomes, count = np.concatenate(waiting), count % length
            waiting = [outcomes[len(outcomes) - count :]]
            yield outcomes[: len(outcomes) - count].reshape(-1, length)
    if count:
        yield np.concatenate(waiting)[None]


def _agreeing(
    lines: NDArray[Any], weights: NDArray[Any], question: PairQuestion, kind: type
) -> NDArray[Any]:
    """For each line, the weight of its pairs that agree."""
    if (classes := question.decision.classes) is not None:
        shares = np.array([(lines == c) @ weights for c in range(len(classes))])
        return np.asarray((shares.astype(kind) ** 2).sum(axis=0))
    order = lines.argsort(axis=1)
    lines, weights = np.take_along_axis(lines, order, 1), weights[order]
    # Bisect for the last outcome that is near each, by the very comparison that defines that.
    length = lines.shape[1]
    last = np.broadcast_to(np.arange(length), lines.shape)
    for bit in reversed(range(length.bit_length())):
        trial = np.minimum(last + 2**bit, length - 1)
        last = np.where(question.is_met(lines, np.take_along_axis(lines, trial, 1)), last, trial)
    running = weights.cumsum(axis=1)
    above = (np.take_along_axis(running, last, 1) - running).astype(kind)
    return np.asarray((weights * (weights + 2 * above)).sum(axis=1))


def share_agreeing(
    points: Listing, held: Listing, free: Listing, question: PairQuestion, budget: Budget
) -> Bounds:
    """`points` has the axes of `held`, and then those of `free`."""
    weights, total = free.weights(np.arange(free.size)), held.total * free.total**2
    kept = seen = done = 0
    kind = whole_type(total)
    for lines in _lines(points, free.size, question, budget):
        own = weights[: lines.shape[1]]
        by_line: NDArray[Any] = held.weights(done + np.arange(len(lines))).astype(kind)
        kept += int(by_line @ _agreeing(lines, own, question, kind))
        seen, done = seen + int(by_line.sum()) * int(own.sum()) ** 2, done + len(lines)
    return _between(kept, seen, total)
