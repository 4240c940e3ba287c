"""Narrowing a box, and what it leaves of each need and each tree."""

from __future__ import annotations

from typing import Any

from suffice.engines.ensemble.counting.kernel.state import (
    DOUBTFUL,
    KEPT,
    LOST,
    OPEN,
    Path,
    Problem,
    Scratch,
)
from suffice.jit import step


@step
def set_range(problem: Problem, path: Path, variable: int, low: int, high: int) -> None:
    path.box[variable, 0], path.box[variable, 1] = low, high
    total = 0.0
    for slot in range(low, high):
        path.before[slot] = total
        total += problem.chance[slot]
    for slot in range(low, high):
        path.before[slot] /= total
    path.before[high] = 1.0


@step
def slots_within(problem: Problem, need: Any, low: int, high: int) -> int:
    if need.first == need.last:
        return max(0, min(high, int(need.high)) - max(low, int(need.low)))
    count = 0
    for run in range(need.first, need.last):
        count += max(0, min(high, problem.runs[run, 1]) - max(low, problem.runs[run, 0]))
    return count


@step
def run_count(need: Any) -> int:
    return max(1, int(need.last - need.first))


@step
def run_within(problem: Problem, need: Any, run: int, low: int, high: int) -> tuple[int, int]:
    """The edges of one of a need's runs, moved into a range."""
    start, end = need.low + 0, need.high + 0
    if need.first != need.last:
        start, end = problem.runs[need.first + run, 0], problem.runs[need.first + run, 1]
    return min(max(start, low), high), min(max(end, low), high)


@step
def chance_within(problem: Problem, path: Path, need: Any, low: int, high: int) -> float:
    chance = 0.0
    for run in range(run_count(need)):
        start, end = run_within(problem, need, run, low, high)
        chance += path.before[end] - path.before[start]
    return chance


@step
def _is_reached(problem: Problem, leaf: Any, variable: int, low: int, high: int) -> bool:
    reached = True
    for k in range(leaf.first, leaf.last):
        if problem.needs[k].variable == variable:
            reached = slots_within(problem, problem.needs[k], low, high) > 0
    return reached


@step
def narrow(problem: Problem, path: Path, scratch: Scratch, depth: int, variable: int) -> int:
    """Fill in level `depth` from the one above, now that `variable` has less room; its verdict.

    Trees that became constant drop out, and so do sums that can no longer meet the goal.
    """
    leaves, live, above = problem.leaves, path.live, path.levels[depth - 1]
    low, high, at, size = path.box[variable, 0], path.box[variable, 1], above.first, above.last
    verdict = KEPT
    for own in range(len(problem.limit)):
        constant, least, most, sum_start = path.constant[depth - 1, own], 0, 0, size
        while at < above.last and leaves[live[at]].sum == own:
            tree, tree_start = leaves[live[at]].tree, size
            while at < above.last and leaves[live[at]].tree == tree:
                live[size] = live[at]
                size += _is_reached(problem, leaves[live[at]], variable, low, high)
                at += 1
            lowest, highest = leaves[live[tree_start]], leaves[live[size - 1]]
            if lowest.kind == highest.kind:
                constant, size = constant + lowest.value, tree_start
            else:
                least, most = least + lowest.value, most + highest.value
        least, most = least + constant, most + constant
        if most < problem.sure[own]:
            return LOST
        if least >= problem.limit[own]:
            constant, size = least, sum_start
        else:
            verdict = DOUBTFUL
        path.constant[depth, own] = constant
        scratch.least[own], scratch.most[own], scratch.last[own] = least, most, size
    path.levels[depth].first, path.levels[depth].last = above.last, size
    return OPEN if size > above.last else verdict
