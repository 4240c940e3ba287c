"""Passes of the kernel under a falling threshold, and the exact sum once every box is settled."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from time import perf_counter

import numpy as np

from suffice.arrays import Ints
from suffice.budget import Budget
from suffice.engines.ensemble.counting.kernel import state
from suffice.engines.ensemble.counting.kernel.moments import MOST_PAIRED
from suffice.engines.ensemble.counting.kernel.state import Path, Problem, Scratch
from suffice.engines.ensemble.counting.kernel.walk import walk
from suffice.engines.ensemble.counting.problem import Setting
from suffice.engines.questions import Bounds

REMEMBERED_NODES = 2**22  # 170 MB
_FALL = 2.0  # of the threshold, from one pass to the next
_BOXES_AT_ONCE = 1024
_STEPS_A_RULING = 100
_FIRST_PACE = 200_000.0
_ROUNDING = Fraction(1, 2**50)  # of a level's shares, for each slot


def _path(problem: Problem, first_edge: Ints) -> Path:
    leaves, levels = len(problem.leaves), len(problem.chance) + 2  # Each cut takes a slot away.
    box = np.column_stack([first_edge[:-1], first_edge[1:] - 1])
    before = np.zeros(len(problem.chance))
    for low, high in box.tolist():
        running = problem.chance[low:high].cumsum()
        before[low + 1 : high + 1] = running / running[-1]
    path = Path(
        at=np.array([0, 0, 3, 0, 0]),
        levels=np.zeros(levels, state.LEVEL),
        live=np.resize(np.arange(leaves, dtype=np.uint32), 8 * leaves + 1),
        constant=np.zeros((levels, len(problem.limit)), np.int64),
        box=box,
        before=before,
    )
    path.levels[0] = 0, *box[-1], 1.0, 1.0, 0, 0, leaves
    return path


def _scratch(problem: Problem, variables: int) -> Scratch:
    sums, edges = len(problem.limit), len(problem.chance)
    return Scratch(
        least=np.zeros(sums, np.int64),
        most=np.zeros(sums, np.int64),
        last=np.zeros(sums, np.int64),
        jump=np.zeros(edges),
        is_cut=np.zeros(edges, bool),
        tangle=np.zeros(edges),
        parts=np.empty(variables, state.PART),
        pieces=np.empty(edges, state.PIECE),
        bins=np.empty(2 * state.BINS),
        centre=np.zeros(variables),
        touched=np.zeros(variables, bool),
        filled=np.zeros(variables, np.int64),
        entries=np.empty(len(problem.needs), state.ENTRY),
        terms=np.empty(MOST_PAIRED, state.TERM),
        active=np.zeros(variables, np.int64),
        chances=np.zeros(variables),
    )


class Search:
    """For the chance that every draw misses its goal."""

    def __init__(self, setting: Setting, budget: Budget) -> None:
        self._setting, self._budget, self._pace = setting, budget, _FIRST_PACE
        self._problem = problem = setting.problem()
        self._path = path = _path(problem, setting.first_edge)
        self._scratch = _scratch(problem, len(path.box))
        # The top node's halves are the whole box and an empty one, so no box is a special case.
        self._nodes = np.zeros(1024, state.NODE)
        self._nodes[0] = 0.0, 1.0, 1.0, 1, len(path.box) - 1, path.box[-1, 1], state.OPEN
        self._nodes[1] = 0.0, 1.0, 0.0, -1, 0, 0, state.UNSEEN
        self._nodes[2] = 0.0, 0.0, 0.0, -1, 0, 0, state.LOST
        with budget.off_the_clock():  # The first call compiles.
            self._walk(self._room_for(0), 0.0, 0)

    def _room_for(self, boxes: int) -> Ints:
        return np.empty((boxes, 2 * len(self._path.box) + 1), np.int64)

    def _walk(self, boxes: Ints, threshold: float, steps: int) -> int:
        arrays = self._problem, self._path, self._scratch, self._nodes, boxes
        return walk(*arrays, threshold, REMEMBERED_NODES, steps)

    def _pass(self, threshold: float, boxes: Ints) -> Iterator[Ints]:
        """Yields the boxes that it lists."""
        at, budget, status = self._path.at, self._budget, state.PAUSED
        at[state.DEPTH] = self._path.levels["entered"][0] = 0
        while status != state.ENDED and (steps := budget.grant(self._pace)):
            started = perf_counter()
            status = self._walk(boxes, threshold, steps)
            budget.spent += at.item(state.SPENT)
            if status == state.PAUSED:
                self._pace = min(steps / (perf_counter() - started + 1e-9), 2 * self._pace)
            elif status == state.NO_ROOM_FOR_NODES:
                most = REMEMBERED_NODES + 2 * len(self._path.levels) + 4
                nodes = np.empty(min(4 * len(self._nodes), most), state.NODE)
                nodes[: len(self._nodes)], self._nodes = self._nodes, nodes
            elif status == state.NO_ROOM_FOR_LEAVES:
                self._path = self._path._replace(live=np.tile(self._path.live, 2))
            if at[state.BOXES]:
                yield boxes[: at[state.BOXES]]

    def _so_far(self) -> Bounds:
        top, levels = self._nodes[0], self._path.at.item(state.DEEPEST) + 2
        error = _ROUNDING * levels * (len(self._problem.chance) + len(self._problem.limit) + 8)
        lower, upper = Fraction(top["lower"]) - error, Fraction(top["upper"]) + error
        return Bounds(max(lower, Fraction(0)), min(upper, Fraction(1)))

    def bounds(self, level: Fraction | None = None) -> Bounds:
        budget, fall, last_cost = self._budget, _FALL, 0
        while (urgency := float(self._nodes[0]["urgency"])) > 0:
            spent = budget.spent
            list(self._pass(urgency / fall, self._room_for(0)))
            if (bounds := self._so_far()).settles(level) or budget.exhausted:
                return bounds
            # A pass repeats what is not remembered, so it should cost much more than the last.
            cost, is_full = budget.spent - spent, self._path.at[state.NODES] >= REMEMBERED_NODES
            fall, last_cost = fall * _FALL if is_full and cost < 2 * last_cost else _FALL, cost
        rounded, exact = self._so_far(), self._exactly()
        return Bounds(max(rounded.lower, exact.lower), min(rounded.upper, exact.upper))

    def _exactly(self) -> Bounds:
        weights, at = self._setting.weights, self._path.at
        before = np.array(
            [own.before[edge] for own in weights for edge in (*own.slots.tolist(), -1)], object
        )
        varying = np.flatnonzero([len(own.slots) > 1 for own in weights])
        total, kept, unknown = math.prod(weights[v].total for v in varying.tolist()), 0, 0
        for boxes in self._pass(0.0, self._room_for(_BOXES_AT_ONCE)):
            masses = (before[boxes[:, 2 * varying + 1]] - before[boxes[:, 2 * varying]]).prod(
                axis=1
            )
            doubtful = boxes[:, -1] == state.DOUBTFUL
            kept += masses[~doubtful].sum()
            for box, mass in zip(boxes[doubtful], masses[doubtful], strict=True):
                is_kept = self._rule_on(box[:-1:2])
                kept, unknown = kept + mass * bool(is_kept), unknown + mass * (is_kept is None)
        upper = Fraction(kept + unknown, total) if at[state.DEPTH] < 0 else Fraction(1)
        return Bounds(Fraction(kept, total), upper)

    def _rule_on(self, corner: Ints) -> bool | None:
        if self._budget.exhausted:
            return None
        self._budget.spent += _STEPS_A_RULING
        setting = self._setting
        met = [draw.goal.is_met(setting.point(draw, corner)) for draw in setting.draws]
        return False if True in met else None if None in met else True
