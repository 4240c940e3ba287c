"""The kernels' searches on one list of inputs, in slices of time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget, OutOfBudget
from suffice.engines.network.kernel.state import Program
from suffice.engines.network.search import PACE, WORK_A_STEP
from suffice.engines.neurons.cases import Cases
from suffice.engines.neurons.kernel import cuts as cutting
from suffice.engines.neurons.kernel.anneal import anneal
from suffice.engines.neurons.kernel.sieve import CHOICE, LANE, MOST_LANES, Sieve, sift
from suffice.engines.neurons.kernel.state import (
    KNOWN,
    OPEN,
    PASSES,
    WORK,
    Bounds,
    Cuts,
    Net,
    Pass,
    Task,
    Walk,
)
from suffice.engines.neurons.kernel.walk import walk_sets
from suffice.engines.units.subject import Experiment

_FIRST_KNOWN = 24  # rows
_WORK_A_ROUND = 150_000  # of looking through the known rows for cuts
_CUTS = 32
_DEEPEST = 24  # members of one layer, up to which its bounds count them
_BATCH = 256  # sets
_MOST_SIFTED = 2**28  # words of sets, which take about a minute
_ANY_NUMBER = -(2**40)


class Searcher:
    """Sets are masks over the experiment's pool, which is not empty."""

    def __init__(self, cases: Cases, experiment: Experiment) -> None:
        dense, first = cases.dense, cases.first
        self._experiment, self._origin = experiment, int(dense.start[first])
        self._neurons = experiment.pool - self._origin
        weights = dense.floats.weights[first:]
        self.net = Net(
            start=dense.start[first:] - self._origin,
            offset=np.cumsum([0, *(own.size for own in weights)]),
            weight=np.concatenate([own.ravel() for own in weights]),
            bias=np.concatenate([np.zeros(dense.widths[first]), *dense.floats.biases[first:]]),
            leak=np.array([1.0, *dense.leaks[first:]]),
        )
        self.order, self.at = np.zeros(0, np.int64), np.zeros(3, np.int64)
        self._seed, self._weight = np.ones(1, np.uint64), np.zeros(0)
        self.take(cases)

    def take(self, cases: Cases) -> None:
        """Later rows may be added, even during a walk. They are tried first."""
        dense, experiment, new = (
            cases.dense,
            self._experiment,
            np.arange(len(self.order), len(cases)),
        )
        self.order = np.concatenate([new, self.order])
        self.at[KNOWN] += min(len(new), _FIRST_KNOWN)
        empty = np.full(dense.count - self._origin, float(experiment.members_stay))
        empty[self._neurons] = 0.0
        fill, width = (
            np.ascontiguousarray(cases.fills(slice(None))[:, self._origin :]),
            cases.top.shape[1],
        )
        outputs = np.where(
            (empty[:width] == 1) != experiment.members_stay, fill[:, :width], cases.top
        )
        base = outputs @ dense.floats.weights[cases.first] + dense.floats.biases[cases.first]
        plus, minus = (own + len(empty) for own in cases.borders[:2])
        # A prediction changes where some border is not passed.
        keeps, maybe, sure = experiment.keeps, cases.maybe, cases.sure
        literals = (plus, minus, maybe, sure) if keeps else (minus, plus, -sure, -maybe)
        arrays = map(np.ascontiguousarray, (cases.top, base, fill, *literals))
        flags = experiment.members_stay, keeps, experiment.every
        self.task = Task(*arrays, self.order, self.at, empty, *flags)  # type: ignore[call-arg, arg-type]

    def _granted(self, budget: Budget) -> int:
        if not (steps := budget.grant(PACE)):
            raise OutOfBudget
        return steps * WORK_A_STEP

    def swapped(self, order: Ints, size: int, work: int, budget: Budget) -> Ints | None:
        """A set of this size, found in so much work by swaps from the start of `order`."""
        neurons, scratch = self._neurons[order], _new_pass(self.net, self.task)
        weight = np.ones(len(self.order))
        while work > 0:
            granted = min(self._granted(budget), work)
            found = anneal(self.net, self.task, scratch, neurons, size, weight, self._seed, granted)
            budget.spent += 1 + self.at.item(WORK) // WORK_A_STEP
            if found:
                return np.searchsorted(self._neurons, neurons[:size])
            work, weight = work - self.at.item(WORK), weight / weight.max() + 1e-3
        return None

    def sets(
        self, within: Bools, quota: Ints | None, avoided: Sequence[Bools], budget: Budget
    ) -> Iterator[tuple[Bools, bool]]:
        """As `Trial.candidates`, where `quota` starts at the first layer that has a choice."""
        task, own = self.task, np.flatnonzero(within)
        bans = [
            np.append(np.flatnonzero(ban[own]), -1) for ban in avoided if not (ban & ~within).any()
        ]
        walk = _new_walk(self.net, task, self._neurons[own], quota, bans)
        tools, most, seen = _new_tools(self.net, task, walk), 1, set[bytes]()
        while True:
            done = walk_sets(self.net, self.task, walk, *tools, most, self._granted(budget))
            count = walk.at.item(cutting.FOUND)
            budget.spent += 1 + self.at.item(WORK) // WORK_A_STEP + count // 16
            found = np.zeros((count, len(within)), bool)
            found[:, own] = walk.found[:count]
            for members, sure in zip(found, walk.certain[:count].tolist(), strict=True):
                if not (task.all_rows and task.all_literals):  # Several options may find it.
                    if (key := np.packbits(members).tobytes()) in seen:
                        continue
                    seen.add(key)
                yield members, sure
            if done:
                return
            most = min(most + count, _BATCH)

    def can_sift(self, within: Bools, most: int) -> bool:
        """With one layer to choose from, the walk's bounds are exact, and mostly far better."""
        task, (outer, inner) = self.task, _split(self.net, self._neurons[within])
        if not 0 < len(outer) < 60:
            return False
        reach = _MOST_SIFTED if len(self.net.start) > 3 else _MOST_SIFTED // 16
        choices = sum(math.comb(len(outer), size) for size in range(most + 1))
        each_row_decides = task.all_rows and (task.all_literals or task.sure.shape[1] == 1)
        return each_row_decides and choices * max(1, 2 ** len(inner) // 256) <= reach

    def sifted(
        self, within: Bools, most: Callable[[], int], budget: Budget
    ) -> Iterator[Bools | None]:
        """As `Trial.sweep`."""
        sieve, scratch = _new_sieve(self.net, self._neurons[within]), _new_pass(self.net, self.task)
        at, neurons = sieve.at, np.concatenate([sieve.outer, sieve.inner])
        while not at[CHOICE] >> len(sieve.outer):
            work = budget.grant(PACE) * WORK_A_STEP
            found = sift(self.net, self.task, sieve, scratch, most(), work)
            budget.spent += 1 + self.at.item(WORK) // WORK_A_STEP
            bits = at.item(CHOICE) | at.item(LANE) << len(sieve.outer)
            at[LANE] += found
            chosen = [neuron for place, neuron in enumerate(neurons) if bits >> place & 1]
            yield np.isin(self._neurons, chosen) if found else None

    @property
    def passes(self) -> int:
        return int(self.at[PASSES])


def _new_pass(net: Net, task: Task) -> Pass:
    sums: Floats = np.zeros((3, net.start[-1] + 1))
    return Pass(task.empty.copy(), np.zeros(net.start[1] + 1, np.int64), *sums)


def _split(net: Net, neurons: Ints) -> list[Ints]:
    outer = max(int(np.searchsorted(neurons, net.start[-3])), len(neurons) - MOST_LANES)
    return np.split(neurons, [outer])


def _new_sieve(net: Net, neurons: Ints) -> Sieve:
    (outer, inner), (last, scores, end) = _split(net, neurons), net.start[-3:]
    score = np.zeros((end - scores + 1, scores - last + 1))
    score[:-1, :-1] = net.weight[net.offset[-2] :].reshape(scores - last, -1).T
    score[:-1, -1] = net.bias[scores:]
    lanes, top_bits = range(min(64, 2 ** len(inner))), 2 ** int((outer < net.start[1]).sum()) - 1
    small = np.array([sum(1 << i for i in lanes if i.bit_count() < n) for n in range(8)], np.uint64)
    count = math.ceil(2 ** len(inner) / 64)
    words = np.zeros(count, np.uint64), np.zeros(count, np.int64)
    scratch = np.zeros(end), np.zeros((3, 64))
    cache = np.zeros((256, net.start[2] - net.start[1])), np.full((256, 3), -1)
    return Sieve(
        np.zeros(2, np.int64), outer, inner, top_bits, score, small, *words, *scratch, *cache
    )


def _new_walk(net: Net, task: Task, neurons: Ints, quota: Ints | None, bans: list[Ints]) -> Walk:
    state, first = task.empty.astype(np.int8), np.searchsorted(neurons, net.start[:-1])
    state[neurons], open_ = OPEN, np.diff(first)
    need = np.full(len(open_), _ANY_NUMBER if quota is None else 0)
    if quota is not None:
        need[: len(quota)] = quota
    at, count = np.zeros(7, np.int64), len(neurons)
    at[cutting.ROW], at[cutting.COLD] = task.order[0], 1
    layer, avoided = np.repeat(np.arange(len(open_)), open_), np.concatenate([at[:0], *bans])
    trail = np.zeros(count, np.int64), np.zeros(count, bool)
    found = np.zeros((_BATCH, count), bool), np.zeros(_BATCH, bool)
    return Walk(at, state, neurons, first, need, open_, layer, *trail, avoided, *found)


def _new_tools(net: Net, task: Task, walk: Walk) -> tuple[Bounds, Cuts, Program, Pass]:
    count, neurons = len(walk.neuron), len(walk.state)
    rows = max(_FIRST_KNOWN, _WORK_A_ROUND // (len(net.weight) + 8 * neurons + 100))
    slots, widest = min(2 * rows, len(task.order)), int(np.diff(net.start).max())
    tops, ends = np.empty((_DEEPEST + 3, 2 * widest)), np.empty((2, slots, neurons))
    bounds = Bounds(ends[0], ends[1], np.full(slots, -1), walk.state.copy(), tops)
    depth, used = np.full((2, _CUTS), -1)
    total, pull, best = np.zeros((3, count))
    cuts = Cuts(
        np.zeros((_CUTS, count)), np.zeros(_CUTS), depth, used, total, pull, best, np.zeros(rows)
    )
    height, width = _CUTS + len(walk.need), count + 1
    value, lower, upper, scale, cost, price = np.zeros((6, height + width))
    # A cut is at most 1 in size, and so is the margin.
    scale[:], cost[count], lower[count], upper[count], upper[width:] = 1.0, -1.0, -1.0, 1.0, 3.0
    reduced, ratio, reach = np.empty((3, width))
    nonbasic, picked = np.empty((2, width), np.int64)
    lp = Program(
        np.empty((height, width)), np.ones(height), np.empty(height, np.int64), nonbasic, reduced,
        value, lower, upper, scale, cost, price,
        picked[:0], ratio[:0], picked, ratio, reach, np.zeros(1, np.int64),
    )  # fmt: skip
    return bounds, cuts, lp, _new_pass(net, task)


@cache
def load_kernels() -> None:
    """On a network of two neurons, so that no query's time limit pays for it."""
    pair, one, place = np.arange(2), np.ones((1, 1)), np.full((1, 1), 2)
    net = Net(np.array([0, 2, 3]), 2 * pair, np.ones(2), np.zeros(3), np.ones(2))
    rows = np.ones((1, 2)), one, np.zeros((1, 2)), place, place + 1, one, one
    task = Task(*rows, pair[:1].copy(), np.array([1, 0, 0]), np.zeros(2), True, True, True)
    walk = _new_walk(net, task, pair, None, [])
    walk_sets(net, task, walk, *_new_tools(net, task, walk), 1, 0)
    anneal(net, task, _new_pass(net, task), pair, 1, np.ones(1), np.ones(1, np.uint64), 0)
    sift(net, task, _new_sieve(net, pair), _new_pass(net, task), 0, 0)
