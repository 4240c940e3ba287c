"""Sums of trees behind the engine protocol: what is packed once, and one row's search."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from time import perf_counter
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget, Limits
from suffice.columns.box import Box
from suffice.engines.ensemble import kernel
from suffice.engines.ensemble.kernel import Goals, Pack
from suffice.engines.ensemble.layout import Layout
from suffice.engines.ensemble.memory import Memory
from suffice.engines.ensemble.packing import Block, Packer
from suffice.engines.ensemble.shortlist import Shortlist
from suffice.engines.protocol import Change, Nearest, Probe
from suffice.models.ensemble import Ensemble
from suffice.models.goal import Goal
from suffice.search.smallest import Source

_KEPT_NEEDS = 40_000_000  # about 1 GB of packs; a model with many classes repacks beyond it
_PREPARED_LEAVES = 2_000_000  # further classes are packed when a row first has them
_NO_FEATURE = np.array([-1])
_NONE: Ints = np.empty(0, np.int64)


class _Packed(NamedTuple):
    pack: Pack
    goals: WeakKeyDictionary[Goal, Goals]
    spare: list[Memory]
    pace: float


class _Stage:
    """One layout, with the packs made for it so far."""

    def __init__(self, ensemble: Ensemble, features: Sequence[Sequence[int]], cells: Bools) -> None:
        self.layout = Layout(ensemble, features, cells)
        self._packer = Packer(ensemble, self.layout)
        self._by_blocks: dict[tuple[Block, ...], _Packed] = {}
        self._by_goal: WeakKeyDictionary[Goal, _Packed] = WeakKeyDictionary()

    def packed(self, goal: Goal) -> _Packed:
        if (packed := self._by_goal.get(goal)) is None:
            blocks = self._packer.blocks(goal)
            packed = self._by_blocks.get(blocks) or self._pack(blocks)
            packed.goals[goal] = self._packer.goals(goal, packed.pack)
            self._by_goal[goal] = packed
        return packed

    def _pack(self, blocks: tuple[Block, ...]) -> _Packed:
        if sum(len(kept.pack.need_side) for kept in list(self._by_blocks.values())) > _KEPT_NEEDS:
            self._by_blocks, self._by_goal = {}, WeakKeyDictionary()
        pack = self._packer.pack(blocks)
        pace = 1e9 / (1000 + 40 * len(pack.tree_words) + 30 * len(pack.everything))
        packed = self._by_blocks[blocks] = _Packed(pack, WeakKeyDictionary(), [], pace)
        return packed


class EnsembleEngine:
    def __init__(self, ensemble: Ensemble, features: Sequence[Sequence[int]], domain: Box) -> None:
        self.ensemble, self._features = ensemble, features
        self._usual = _Stage(ensemble, features, ensemble.grid.meets(domain))
        self._complete: _Stage | None = None  # for rows outside the domain, made when one comes
        self._boxes: WeakKeyDictionary[Box, tuple[_Stage, Bools]] = WeakKeyDictionary()

    def prepare(self, goals: Iterable[Goal]) -> None:
        """Pack the likely goals and load the kernels, so that no query's time limit pays for it."""
        grid, leaves = self.ensemble.grid, 0
        point = grid.sample[grid.first[:-1]]
        layout = self._usual.layout
        point[layout.columns] = grid.sample[layout.cell_of[layout.space.variable_slots[:-1]]]
        for goal in goals:
            packed = self._usual.packed(goal)
            probe = EnsembleProbe(self, layout, packed, point, layout.in_play[layout.cell_of], goal)
            probe.check(np.ones(len(self._features), bool), Budget(Limits(None, 1)), 0)
            probe.shortlist(np.ones(len(self._features)), 0).offer(0.0, Budget(Limits(None, 1)))
            if (leaves := leaves + len(packed.pack.value)) > _PREPARED_LEAVES:
                break

    def _stage(self, box: Box) -> tuple[_Stage, Bools]:
        if (known := self._boxes.get(box)) is None:
            grid, stage = self.ensemble.grid, self._usual
            cells = grid.meets(box)
            unread = np.ones(len(grid.missing), bool)
            unread[stage.layout.columns] = False
            if (cells & ~stage.layout.in_play & ~unread[grid.column]).any():
                self._complete = self._complete or _Stage(
                    self.ensemble, self._features, grid.possible
                )
                stage = self._complete
            known = self._boxes[box] = stage, cells[stage.layout.cell_of]
        return known

    def digest(self, rows: Floats) -> Sequence[object]:
        return [None] * len(rows)

    def probe(self, row: Floats, box: Box, goal: Goal, digest: object = None) -> EnsembleProbe:
        stage, slots = self._stage(box)
        return EnsembleProbe(self, stage.layout, stage.packed(goal), row, slots, goal)


class EnsembleProbe(Probe):
    def __init__(
        self,
        engine: EnsembleEngine,
        layout: Layout,
        packed: _Packed,
        row: Floats,
        slots: Bools,
        goal: Goal,
    ) -> None:
        self._engine, self._layout, self._row, self._goal = engine, layout, row, goal
        self._spare, self._model = packed.spare, (layout.space, packed.pack, packed.goals[goal])
        self.pace = self._measured_pace = packed.pace
        try:
            self._memory = memory = packed.spare.pop()
        except IndexError:
            self._memory = memory = Memory(layout.space, packed.pack)
        memory.frame.allowed[0] = slots
        memory.frame.home[:] = layout.slot_of[
            engine.ensemble.grid.locate(row[None])[0, layout.columns]
        ]
        memory.work.at[:] = 0
        self._witnesses: dict[bytes, bytes] = {}
        kernel.place(layout.space, packed.pack, memory.frame, True)

    def __del__(self) -> None:
        if hasattr(self, "_memory"):
            self._spare.append(self._memory)

    def check(self, members: Bools, budget: Budget, patience: int) -> bool | None:
        outcome = self._run(members, kernel.CHECK, _NO_FEATURE, budget, patience)[0]
        if outcome == kernel.FOUND:
            self._remember(members)
        return None if outcome == kernel.GAVE_UP else bool(outcome == kernel.NO_POINT)

    def sweep(self, members: Bools, order: Ints, add: bool, budget: Budget, patience: int) -> Ints:
        outcomes = self._run(
            members, kernel.HOLD if add else kernel.RELEASE, order, budget, patience
        )
        if add and kernel.FOUND in outcomes.tobytes():
            self._remember(members)
        return order[outcomes == kernel.GAVE_UP] if kernel.GAVE_UP in outcomes.tobytes() else _NONE

    def nearest(self, known, held, prices, budget, patience):
        return Nearest(self.witness(known), 0.0, False)

    def flip_offers(self) -> Source:
        return self.shortlist

    def shortlist(self, cost: Floats, most: int) -> Shortlist:
        return Shortlist(self._model[1], self._model[2], self._memory.frame, cost, most)

    def _remember(self, held: Bools) -> None:
        self._witnesses[held.tobytes()] = self._memory.work.witness.tobytes()

    def _run(
        self, held: Bools, mode: int, order: Ints, budget: Budget, patience: int
    ) -> NDArray[np.int8]:
        memory, outcomes = self._memory, np.empty(len(order), np.int8)
        at = memory.work.at
        at[kernel.POSITION] = at[kernel.PHASE] = 0
        while steps := budget.grant(self._measured_pace):
            state, started = (memory.frame, memory.work, memory.scratch), perf_counter()
            status = kernel.sweep(
                *self._model, *state, held, mode, order, outcomes, patience, steps
            )
            budget.spent += at.item(kernel.SPENT)
            if status == kernel.NO_POINT:
                return outcomes
            if status == kernel.PAUSED:
                self._measured_pace = min(
                    steps / (perf_counter() - started), 2 * self._measured_pace
                )
            elif status == kernel.FULL:
                memory.deepen()
            else:
                at[kernel.PHASE] = self._rule_on(memory.work.point)
        outcomes[at[kernel.POSITION] :] = kernel.GAVE_UP
        return outcomes

    def _rule_on(self, slots: Ints) -> int:
        point = self._row.copy()
        point[self._layout.columns] = self._engine.ensemble.grid.sample[self._layout.cell_of[slots]]
        met = self._goal.is_met(point)
        if met is None:
            return kernel.UNSTABLE
        return kernel.CONFIRMED if met else kernel.REJECTED

    def witness(self, held: Bools) -> Change:
        grid = self._engine.ensemble.grid
        slots = np.frombuffer(self._witnesses[held.tobytes()], np.int64)
        cells = self._layout.cell_of[slots[slots != self._memory.frame.home]].tolist()
        return {grid.column.item(c): (grid.low.item(c), grid.high.item(c)) for c in cells}
