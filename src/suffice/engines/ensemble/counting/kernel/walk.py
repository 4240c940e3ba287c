"""One depth-first pass over the tree of boxes, which can stop anywhere and go on."""

from __future__ import annotations

from typing import Any

from suffice.arrays import Ints
from suffice.engines.ensemble.counting.kernel import state
from suffice.engines.ensemble.counting.kernel.boxes import narrow, set_range
from suffice.engines.ensemble.counting.kernel.moments import weigh_sum
from suffice.engines.ensemble.counting.kernel.state import Path, Problem, Records, Scratch
from suffice.jit import package_kernel, step

_LEAST_URGENCY = 1e-300  # of an open box


@step
def _weigh(problem: Problem, path: Path, scratch: Scratch, level: Any, node: Any) -> int:
    """Give an open box its bounds, and the cut of its least certain sum. Returns the work done."""
    least, most, widest, first, work = 0.0, 0.0, -1.0, level.first, 0
    for own in range(len(problem.limit)):
        last = scratch.last[own]
        if first < last:
            low, high, variable, cut, more = weigh_sum(problem, path, scratch, own, first, last)
            least, most, work = max(least, low), most + high, work + more
            if high - low > widest:
                widest, node.variable, node.cut = high - low, variable, cut
        elif scratch.least[own] < problem.limit[own]:
            most += 1
        first = last
    node.lower, node.upper = max(0.0, 1 - most), 1 - least
    node.urgency = max(level.mass * (node.upper - node.lower), _LEAST_URGENCY)
    return work


@step
def _tighten(nodes: Records, level: Any) -> None:
    node = nodes[level.node]
    first, second, below = nodes[node.child], nodes[node.child + 1], level.below
    node.lower = max(node.lower, below * first.lower + (1 - below) * second.lower)
    node.upper = min(node.upper, below * first.upper + (1 - below) * second.upper)


@step
def _start_level(path: Path, nodes: Records, level: Any) -> None:
    node = nodes[level.node]
    level.low, level.high = path.box[node.variable, 0], path.box[node.variable, 1]
    level.below, level.entered = path.before[node.cut], 0
    if node.child < 0:
        node.child = path.at[state.NODES]
        path.at[state.NODES] += 2
        for side in range(2):
            half = nodes[node.child + side]
            half.lower, half.upper, half.urgency = 0.0, 1.0, 0.0
            half.child, half.verdict = -1, state.UNSEEN


@step
def _end_level(path: Path, nodes: Records, level: Any, remembered: int) -> None:
    _tighten(nodes, level)
    node = nodes[level.node]
    first, second = nodes[node.child], nodes[node.child + 1]
    node.urgency = max(first.urgency, second.urgency)
    if first.verdict == second.verdict and first.verdict != state.DOUBTFUL:
        node.verdict = first.verdict
    if node.child >= remembered:  # They are the newest nodes, and a later pass finds them again.
        path.at[state.NODES], node.child = node.child, -1


@step
def _list_box(path: Path, boxes: Ints, verdict: int) -> None:
    row = path.at[state.BOXES]
    for variable in range(len(path.box)):
        boxes[row, 2 * variable] = path.box[variable, 0]
        boxes[row, 2 * variable + 1] = path.box[variable, 1]
    boxes[row, 2 * len(path.box)] = verdict
    path.at[state.BOXES] += 1


@package_kernel
def walk(
    problem: Problem,
    path: Path,
    scratch: Scratch,
    nodes: Records,
    boxes: Ints,
    threshold: float,
    remembered: int,
    steps: int,
) -> int:
    """Split every open box that is at least as urgent as `threshold`.

    If `boxes` has rows, the kept and the doubtful boxes are listed there, with their verdicts.
    Only the first `remembered` nodes outlive the visit to them.
    """
    at, status = path.at, state.ENDED
    depth, at[state.SPENT], at[state.BOXES] = at[state.DEPTH], 0, 0
    while depth >= 0:
        level = path.levels[depth]
        if at[state.SPENT] >= steps:
            status = state.PAUSED
        elif at[state.NODES] + 2 > len(nodes):
            status = state.NO_ROOM_FOR_NODES
        elif 2 * level.last - level.first >= len(path.live):
            status = state.NO_ROOM_FOR_LEAVES
        elif 0 < len(boxes) == at[state.BOXES]:
            status = state.LISTED
        if status != state.ENDED:
            break
        node, side = nodes[level.node], level.entered
        low = node.cut if side == 1 else level.low
        high = node.cut if side == 0 else level.high
        if low < high:
            set_range(problem, path, node.variable, low, high)
        if side == 2:
            _end_level(path, nodes, level, remembered)
            depth -= 1
            continue
        level.entered += 1
        half, inner = nodes[node.child + side], path.levels[depth + 1]
        inner.node = node.child + side
        inner.mass = level.mass * (1 - level.below if side else level.below)
        work = high - low
        if half.verdict == state.UNSEEN or (
            half.verdict == state.OPEN and half.urgency >= threshold
        ):
            verdict = narrow(problem, path, scratch, depth + 1, node.variable)
            work += 4 * (level.last - level.first)
            if half.verdict == state.UNSEEN and verdict == state.OPEN:
                work += _weigh(problem, path, scratch, inner, half)
            half.verdict = verdict
            at[state.SPENT] += 1 + work // state.WORK_A_STEP
        if half.verdict == state.LOST:
            half.upper = 0.0
        elif half.verdict != state.OPEN:
            half.lower = 1.0 if half.verdict == state.KEPT else 0.0
            if len(boxes):
                _list_box(path, boxes, half.verdict)
        elif half.urgency >= threshold:
            _start_level(path, nodes, inner)
            depth += 1
            at[state.DEEPEST] = max(at[state.DEEPEST], depth)
    at[state.DEPTH] = depth
    for above in range(depth, -1, -1):
        _tighten(nodes, path.levels[above])
    return status
