"""Is there a point of a box at which all sums of one option are met? From cheap means to dear."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from suffice.arrays import Floats
from suffice.budget import Budget, OutOfBudget
from suffice.engines.network.kernel import walk as walking
from suffice.engines.network.kernel.bounds import bound_neurons, bound_sums
from suffice.engines.network.kernel.forward import attack
from suffice.engines.network.kernel.relaxation import build, tighten
from suffice.engines.network.kernel.state import (
    CANDIDATE,
    FIRST_CHOICE,
    NO_POINT,
    OPEN,
    Net,
    Program,
    Region,
    Sums,
    Walk,
)
from suffice.engines.network.packing import new_pass

PACE = 2e4  # steps a second
WORK_A_STEP = 100_000  # multiplications
MOST_ENTRIES = 50_000_000  # of a tableau; a larger relaxation is not built, and stays undecided
_NODES_A_NEURON = 3  # on one relaxation, before a tighter one is worth building
_LEAST_WORK = 20_000_000
_FEW_ATOMS = 4  # With no more than these, halving one beats fixing a neuron.
_HAIR, _FEW_ERRORS = 1e-9, 1000  # of a neuron's range, and of its own error in float64
_GAIN = 0.7  # Tighten again if the neurons' looseness has shrunk to this share.


class Search:
    """`accept` rules on a point: True, False, or None where its word does not count as final."""

    def __init__(
        self, net: Net, budget: Budget, noisy: bool, accept: Callable[[Floats], bool | None]
    ) -> None:
        self.net, self.budget, self.noisy, self.accept = net, budget, noisy, accept
        self.scratch, self.unsettled = new_pass(net), False
        self._free = np.ones(net.entry.shape[1], bool)

    def _work(self) -> int:
        if not (steps := self.budget.grant(PACE)):
            raise OutOfBudget
        return steps * WORK_A_STEP

    def _spend(self, work: int) -> None:
        self.budget.spent += 1 + work // WORK_A_STEP

    def attack(self, sums: Sums, box: Region, point: Floats) -> float:
        """Move the point downhill, in place."""
        self._work()
        self._spend(8 * (self.net.entry.size + self.net.weight.size))
        return attack(self.net, sums, box, self._free, point, self.scratch, -np.inf)

    def bound(self, box: Region) -> bool:
        """Tighten the neurons' bounds; false if nothing is left between them."""
        neuron = 0
        while 0 <= neuron < len(box.low):
            neuron, work = bound_neurons(self.net, box, self.scratch, neuron, self._work())
            self._spend(work)
        return neuron >= 0

    def least(self, sums: Sums, box: Region) -> Floats:
        """By linear bounds. The last one's slopes stay in the scratch."""
        bounds = np.empty(len(sums.shift))
        bound_sums(self.net, sums, box, self.scratch, bounds)
        return bounds

    def rules_out(self, sums: Sums, box: Region) -> bool:
        """Whether linear bounds put one of the sums beyond doubt. An overflow proves nothing."""
        return bool((self.least(sums, box) > 0).any())

    def find(self, sums: Sums, root: Region) -> Floats | None:
        """`root` is bounded already. None with `unsettled` unset is a proof."""
        regions = [(_copy(root), True)]
        while regions:
            box, bounded = regions.pop()
            if not bounded and (not self.bound(box) or self.rules_out(sums, box)):
                continue
            if (lp := self._relax(sums, box)) is None:
                self.unsettled = True
                continue
            walk, before = _new_walk(box), self.unsettled
            if (status := self._branch(sums, box, lp, walk)) == CANDIDATE:
                return walk.point
            if status == NO_POINT:
                continue
            self.unsettled = before  # The region is searched again.
            looseness = self._looseness(box)
            if not self._tighten(sums, box):
                continue
            if self._looseness(box) < _GAIN * looseness:
                regions.append((box, False))
            else:
                regions += [(half, False) for half in self._halves(box, walk)]
        return None

    def exercise(self, sums: Sums, box: Region) -> None:
        """Call every kernel once."""
        self.attack(sums, box, box.lo.copy())
        self.bound(box)
        self.rules_out(sums, box)
        self.find(sums, box)
        self._tighten(sums, box)
        walking.narrow(box, _copy(box), _new_walk(box), 0)

    def _unstable(self, box: Region) -> np.ndarray:
        """Rows for a neuron that crosses 0 only by rounding would ruin the tableau's scale."""
        hair = _HAIR * (box.high - box.low) + (0 if self.noisy else _FEW_ERRORS) * box.error
        return np.flatnonzero((box.low < -hair) & (box.high > hair) & (self.net.leak != 1))

    def _looseness(self, box: Region) -> float:
        low, high = box.low[own := self._unstable(box)], box.high[own]
        return float((high * (-low / (high - low))).sum())

    def _relax(self, sums: Sums, box: Region) -> Program | None:
        neurons, atoms, count = self._unstable(box), len(box.lo), len(box.low)
        columns = atoms + len(neurons) + 1 + count * self.noisy
        rows = 2 * len(neurons) + len(sums.shift) + int(np.count_nonzero(box.kind == FIRST_CHOICE))
        if max(rows, count) * columns > MOST_ENTRIES:
            return None
        value, lower, upper, scale, cost, price = np.zeros((6, rows + columns))
        reduced, ratio, reach = np.empty((3, columns))
        nonbasic, picked = np.empty((2, columns), np.int64)
        lp = Program(
            np.empty((rows, columns)), np.empty(rows), np.empty(rows, np.int64), nonbasic, reduced,
            value, lower, upper, scale, cost, price,
            neurons, np.empty(len(neurons)), picked, ratio, reach, np.zeros(1, np.int64),
        )  # fmt: skip
        terms, done = np.empty((count + 1, columns + 1)), 0
        while done < count:
            done = build(self.net, sums, box, lp, terms, self.noisy, done, self._work())
            self._spend(lp.at.item(0))
        return lp

    def _branch(self, sums: Sums, root: Region, lp: Program, walk: Walk) -> int:
        box, at = _copy(root), walk.at
        nodes = max(_NODES_A_NEURON * len(lp.neuron), _LEAST_WORK // (10 * lp.table.size + 3000))
        while True:
            status = walking.branch(
                self.net, sums, root, box, lp, walk, self.scratch, nodes, self._work()
            )
            self._spend(lp.at.item(0))
            if status == OPEN:
                self.attack(sums, root, walk.point)
                if self._value(sums, root, walk.point) < 0 and self.accept(walk.point):
                    return CANDIDATE
            if status in (NO_POINT, OPEN):
                return status
            if status == CANDIDATE:
                if ruling := self.accept(walk.point):
                    return status
                single = bool((box.lo == box.hi).all())
                self.unsettled |= bool(at[walking.STUCK]) and not (single and ruling is False)
                at[walking.REJECTED] = 1

    def _value(self, sums: Sums, box: Region, point: Floats) -> float:
        return attack(self.net, sums, box, self._free, point, self.scratch, np.inf)

    def _tighten(self, sums: Sums, box: Region) -> bool:
        lp = self._relax(sums, box)
        assert lp is not None
        seen, done = np.full((2, len(lp.neuron)), np.inf), 0
        while True:
            done = tighten(self.net, sums, box, lp, self.scratch, seen, done, self._work())
            self._spend(lp.at.item(0))
            if not 0 <= done < len(lp.neuron):
                return done >= 0

    def _halves(self, box: Region, walk: Walk) -> list[Region]:
        """By the walk's first decision, the likelier side last."""
        moving = np.flatnonzero((box.lo < box.hi) & ~box.whole)
        subject = walk.subject.item(0)
        if (
            0 < len(moving) <= _FEW_ATOMS
            and subject < len(box.low)
            and (box.kind[moving] == 0).all()
        ):
            widths = np.abs(self.net.entry[:, moving]).sum(axis=0) * (box.hi - box.lo)[moving]
            atom = moving[widths.argmax()]
            walk.subject[0], walk.level[0] = (
                len(box.low) + atom,
                box.lo[atom] / 2 + box.hi[atom] / 2,
            )
        elif subject < len(box.low) and not box.low[subject] < 0 < box.high[subject]:
            return [box]  # Tightening has taken that decision.
        halves = [_copy(box), _copy(box)]
        walk.above[0] ^= walk.last[0]
        for half in halves:
            walk.above[0] ^= True
            walking.narrow(box, half, walk, 1)
        return halves


def _copy(box: Region) -> Region:
    return Region(box.kind, box.whole, *(array.copy() for array in box[2:]))


def _new_walk(box: Region) -> Walk:
    depth = len(box.low) + 8 * len(box.lo) + 64
    above, last = np.zeros((2, depth), bool)
    return Walk(
        np.zeros(5, np.int64),
        np.zeros(depth, np.int64),
        above,
        np.zeros(depth),
        last,
        np.zeros(len(box.lo)),
    )
