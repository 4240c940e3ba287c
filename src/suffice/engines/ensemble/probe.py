"""One row's search: runs the kernel in slices, and rules on what it cannot decide."""

from __future__ import annotations

from functools import partial
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.columns.box import Box
from suffice.columns.prices import Prices
from suffice.engines.ensemble.kernel import holding, state, walk
from suffice.engines.ensemble.mixing import MixturePacker
from suffice.engines.ensemble.shortlist import Shortlist
from suffice.engines.ensemble.slopes import Slopes
from suffice.engines.ensemble.slots import Slots, settle_joints
from suffice.engines.ensemble.stage import Stage
from suffice.engines.protocol import Change, Nearest, Probe, Widened
from suffice.models.goal import Goal
from suffice.search.shrink import first_patience
from suffice.search.smallest import Source
from suffice.search.widen import widen_column

_NO_FEATURE = np.array([-1])
_NONE: Ints = np.empty(0, np.int64)
_RISING_PRICES = (1 / 64, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0)  # of the price of the first point
_BRIEF = 1000  # steps
_PRICE_UNITS = 2.0**40  # in the price of the first point
_BLURRED = 2.0**-10


class EnsembleProbe(Probe):
    shares_witnesses = True

    def __init__(
        self, stage: Stage, slots: Slots, row: Floats, cells: Ints, box: Box, goal: Goal
    ) -> None:
        self._packer, self._layout = packer, layout = stage.packer, stage.layout
        self._row, self._box, self._goal = row, box, goal
        self._aim = aim = stage.aim(goal)
        self._space, self._goals = layout.space, aim.goals
        self.pace = self._measured_pace = aim.pace
        self._witnesses: dict[bytes, tuple[bytes, int]] = {}
        self._memory = stage.memory(aim)
        frame = self._memory.frame
        frame.home[:] = layout.slot_of[cells[layout.columns]]
        if layout.joints:
            grid = packer.ensemble.grid
            self._space, slots = settle_joints(layout, grid, slots, box, row, cells, frame.home)
        frame.allowed[0], self._slots, self._slopes = slots.allowed, slots, None
        if isinstance(packer, MixturePacker) and packer.linear:
            self._slopes = Slopes(packer, slots, frame.home, row, box, goal)
            self._slopes.fill(frame.extra)
        holding.place(self._space, aim.pack, frame, -1)

    def __del__(self) -> None:
        if hasattr(self, "_memory"):
            self._aim.spare.append(self._memory)

    def check(self, members: Bools, budget: Budget, patience: int) -> bool | None:
        outcome = self._run(members, state.CHECK, _NO_FEATURE, budget, patience).item(0)
        if outcome == state.FOUND:
            self._remember(members)
        return None if outcome == state.GAVE_UP else bool(outcome == state.NO_POINT)

    def sweep(self, members: Bools, order: Ints, add: bool, budget: Budget, patience: int) -> Ints:
        mode = state.HOLD if add else state.RELEASE
        outcomes = self._run(members, mode, order, budget, patience)
        if add and state.FOUND in outcomes.tobytes():
            self._remember(members)
        return order[outcomes == state.GAVE_UP] if state.GAVE_UP in outcomes.tobytes() else _NONE

    def _remember(self, held: Bools) -> None:
        work = self._memory.work
        self._witnesses[held.tobytes()] = (
            work.witness.tobytes(),
            work.at.item(state.HAS_WITNESS) - 1,
        )

    def _run(
        self, held: Bools, mode: int, order: Ints, budget: Budget, patience: int
    ) -> NDArray[np.int8]:
        memory, outcomes = self._memory, np.empty(len(order), np.int8)
        model, at = (self._space, self._aim.pack, self._goals), memory.work.at
        at[state.POSITION] = at[state.PHASE] = 0
        while steps := budget.grant(self._measured_pace):
            arrays, started = (memory.frame, memory.work, memory.scratch), perf_counter()
            status = walk.sweep(*model, *arrays, held, mode, order, outcomes, patience, steps)
            budget.spent += at.item(state.SPENT)
            if status == state.NO_POINT:
                return outcomes
            if status == state.PAUSED:
                pace = steps / (perf_counter() - started + 1e-9)
                self._measured_pace = min(pace, 2 * self._measured_pace)
            elif status == state.FULL:
                memory.deepen()
            else:
                at[state.PHASE] = self._rule_on(memory.work.point, at.item(state.OPTION))
        outcomes[at[state.POSITION] :] = state.GAVE_UP
        return outcomes

    def _pairs(self, slots: Ints) -> Ints:
        if not self._layout.joints:
            return slots
        return np.flatnonzero(np.isin(self._layout.pair_slot, slots))

    def _rule_on(self, slots: Ints, option: int) -> int:
        frame, point = self._memory.frame, self._row.copy()
        if self._slopes is None:
            pairs = self._pairs(slots[slots != frame.home])
            low, high = self._slots.low[pairs], self._slots.high[pairs]
            point[self._layout.pair_column[pairs]] = np.clip(0.0, low, high)
            met = self._goal.is_met(point)
        else:
            pairs = self._pairs(slots[frame.state == 0])
            met = self._goal.is_met(self._slopes.point(pairs, option))
            if not met and not self._slopes.rules_out(pairs, option):
                met = None
        return state.UNSTABLE if met is None else state.CONFIRMED if met else state.REJECTED

    def witness(self, held: Bools) -> Change:
        stored, option = self._witnesses[held.tobytes()]
        slots, layout = np.frombuffer(stored, np.int64), self._layout
        if self._slopes is not None:
            free = self._pairs(slots[~held[layout.slot_feature[slots]]])
            return self._slopes.pull_back(self._slopes.point(free, option))
        pairs = self._pairs(slots[slots != self._memory.frame.home]).tolist()
        low, high, row = self._slots.low, self._slots.high, self._row
        change = {layout.pair_column.item(i): (low.item(i), high.item(i)) for i in pairs}
        if not layout.joints:
            return change
        return {c: own for c, own in change.items() if not np.array_equal(own, [row[c]] * 2, True)}

    def witness_cells(self, held: Bools) -> tuple[bytes, int]:
        return self._witnesses[held.tobytes()]

    def adopt_witness(self, held: Bools, cells: tuple[bytes, int]) -> None:
        self._witnesses[held.tobytes()] = cells

    def flip_offers(self) -> Source | None:
        if isinstance(self._packer, MixturePacker):
            return None
        return partial(Shortlist, self._aim.pack, self._aim.goals, self._memory.frame)

    def _prices(self, held: Bools, prices: Prices) -> Floats:
        """By slot."""
        layout, slots = self._layout, self._slots
        pairs = np.flatnonzero((slots.allowed & ~held[layout.slot_feature])[layout.pair_slot])
        columns = layout.pair_column[pairs]
        old, low = self._row[columns], slots.low[pairs]
        new = np.minimum(np.maximum(np.fmax(old, low), low), slots.high[pairs])
        price = np.bincount(
            layout.pair_slot[pairs], prices.of(columns, old, new), len(slots.allowed)
        )
        price[self._memory.frame.home] = 0
        return price.astype(np.float64, copy=False)

    def nearest(
        self, known: Bools, held: Bools, prices: Prices, budget: Budget, patience: int
    ) -> Nearest:
        if self._slopes is None:
            return self._nearest_slots(known, held, prices, budget, patience)
        # A slope may need more of a slot than its near end, so the slots only bound the price.
        first, found = (
            self.witness(known),
            self._nearest_slots(known, held, prices, budget, patience),
        )
        cost = partial(self._cost, prices)
        change = min(first, found.change, key=cost)
        return Nearest(change, found.lower_bound, cost(change) <= found.lower_bound)

    def _cost(self, prices: Prices, change: Change) -> float:
        point = self._row.copy()
        point[list(change)] = [low for low, _ in change.values()]
        return prices.total(self._row, point)

    def _nearest_slots(
        self, known: Bools, held: Bools, prices: Prices, budget: Budget, patience: int
    ) -> Nearest:
        price, work = self._prices(held, prices), self._memory.work
        best = float(price[np.frombuffer(self._witnesses[known.tobytes()][0], np.int64)].sum())
        unit, lower, end = best / _PRICE_UNITS, 0.0, budget.spent + patience
        if not 0 < unit < np.inf:
            return Nearest(self.witness(known), 0.0, best == 0)
        frame = self._memory.frame
        frame.extra[state.PRICE] = np.minimum(price, 2 * best) / unit
        frame.flat[state.PRICE] = held[self._layout.slot_feature[frame.home]]
        # A long search first rules out low prices, which is cheap and gives a lower bound.
        for share in _RISING_PRICES if patience > _BRIEF else (1.0,):
            limit = int(share * best / unit)
            proved = self._undercut(held, limit, budget, end - budget.spent)
            if work.at.item(state.HAS_WITNESS):
                self._remember(held)
                found = float(price[work.witness].sum())
                if proved and found < best * _BLURRED:  # Count anew, in units of its own size.
                    return self._nearest_slots(held, held, prices, budget, end - budget.spent)
                return Nearest(self.witness(held), found if proved else min(lower, found), proved)
            if not proved:
                return Nearest(self.witness(known), lower, False)
            lower = share * best
        return Nearest(self.witness(known), best, True)

    def _undercut(self, held: Bools, limit: int, budget: Budget, patience: int) -> bool:
        """Leave the cheapest point found under `limit` as the witness; whether none is cheaper."""
        goals = self._aim.priced
        self._goals = goals = goals._replace(limit=goals.limit.copy(), sure=goals.sure.copy())
        goals.limit[self._aim.price_sums] = goals.sure[self._aim.price_sums] = limit
        self._memory.work.at[state.HAS_WITNESS] = 0
        outcome = self._run(held, state.UNDERCUT, _NO_FEATURE, budget, patience).item(0)
        self._goals = self._aim.goals
        return bool(outcome == state.NO_POINT)

    def widen(self, held: Bools, columns: Ints, budget: Budget) -> Widened | None:
        if self._slopes is not None or self._layout.joints:
            return None
        frame, space, box, undecided = self._memory.frame, self._space, self._box.copy(), []
        patience = first_patience(self, budget, 0)
        frame.extra[state.PRICE], frame.flat[state.PRICE] = 0, True
        for column in columns.tolist():
            variable = self._layout.variable_of[column]
            first, last = space.variable_slots[variable : variable + 2].tolist()
            slots = first + frame.allowed[0, first:last].nonzero()[0]
            low, high = self._slots.low[slots], self._slots.high[slots]
            ordered = 0 if column in box.listed else len(slots) - (low.item(-1) != low.item(-1))
            test = partial(self._reach, held, variable, slots, budget, patience)
            home = slots.searchsorted(frame.home[variable]).item()
            kept, decided = widen_column(len(slots), ordered, home, test)
            self._confine(variable, slots[kept])
            box.take(column, self._box, low[kept], high[kept])
            undecided += [] if decided else [column]
        return Widened(box, undecided)

    def _confine(self, variable: int, slots: Ints) -> None:
        frame, starts = self._memory.frame, self._space.variable_slots
        frame.allowed[1, starts.item(variable) : starts.item(variable + 1)] = False
        frame.allowed[1][slots] = True
        holding.place(
            self._space, self._aim.pack, frame, self._layout.slot_feature.item(slots.item(0))
        )

    def _reach(
        self, held: Bools, variable: int, slots: Ints, budget: Budget, patience: int, run: range
    ) -> tuple[int, int] | None:
        """One search for the nearest unsafe slot, whose place in the run is its price."""
        frame, work, own = self._memory.frame, self._memory.work, slots[run]
        self._confine(variable, own)
        if len(own) == 1:
            outcome = self._run(held, state.CHECK, _NO_FEATURE, budget, patience).item(0)
            return None if outcome == state.GAVE_UP else (int(outcome == state.NO_POINT),) * 2
        places = np.arange(len(own))
        frame.extra[state.PRICE][:, own], frame.flat[state.PRICE, variable] = places, False
        proved = self._undercut(held, len(own), budget, patience)
        found = work.at.item(state.HAS_WITNESS)
        most = frame.extra.item(state.PRICE, 0, work.witness.item(variable)) if found else len(own)
        frame.extra[state.PRICE][:, own], frame.flat[state.PRICE, variable] = 0, True
        return (most, most) if proved else None
