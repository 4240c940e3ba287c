"""Pairs found by trying points, which refutes most global claims at once and proves none."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.columns.box import Box
from suffice.columns.points import inside
from suffice.decisions.decision import Decision
from suffice.engines.questions import PairQuestion
from suffice.models.model import Model

_POINTS = 128
_TRIES = 4  # values of a feature at each point
_MOST_VALUES = 2_000_000  # in one batch of rows


class Sampler:
    """Seeded, so that its findings repeat. `seeds` are rows to start from, such as the data."""

    def __init__(
        self,
        model: Model,
        features: Sequence[Sequence[int]],
        box: Box,
        decision: Decision,
        seeds: Floats | None,
    ) -> None:
        self.model, self.features, self.box, self.decision = model, features, box, decision
        self.seeds, self.random = seeds, np.random.default_rng(0)
        self.count = max(2, min(_POINTS, _MOST_VALUES // (_TRIES * len(box.low))))
        self.feature_of: Ints = np.zeros(len(box.low), np.int64)
        self.feature_of[np.concatenate(features)] = np.repeat(
            np.arange(len(features)), list(map(len, features))
        )
        self._ends, self._values = model.grid.ends(box), model.grid.standing_for(box)
        met = model.grid.meets(box, self._ends)
        self._cells, self._counts = np.flatnonzero(met), np.add.reduceat(met, model.grid.first[:-1])

    def draw(self, count: int) -> Floats:
        """Every cell of a column is as likely as any other."""
        box, shape, random = self.box, (count, len(self._counts)), self.random
        cells = self._cells[np.cumsum(self._counts) - 1 - random.integers(self._counts, size=shape)]
        low, high = self._ends[0][cells], self._ends[1][cells]
        rows: Floats = self._values[cells]
        smooth = np.flatnonzero(self.model.smooth)
        if len(smooth):
            low, high = low[:, smooth], high[:, smooth]
            # Often at an end, where a slope does the most, and otherwise at a short number.
            share = np.clip(random.uniform(-0.5, 1.5, low.shape), 0, 1)
            with np.errstate(all="ignore"):
                unit = 10.0 ** -np.floor(np.log10(high - low) - 2)
                numbers = np.round((low + share * (high - low)) * unit) / unit
            numbers = np.where(box.whole[smooth], np.round(numbers), numbers)
            numbers = np.where((low <= numbers) & (numbers <= high), numbers, low)
            rows[:, smooth] = np.where(box.holds(numbers, smooth), numbers, low)
        for columns, combinations in box.joint:
            allowed = combinations[box.holds(combinations, columns).all(axis=1)]
            rows[:, columns] = allowed[random.integers(len(allowed), size=count)]
        return rows

    @cached_property
    def points(self) -> Floats:
        rows = self.draw(self.count)
        if self.seeds is not None:
            # A witness must give no real row away, so each feature comes from another one, and
            # smooth values come from none.
            drawn = self.random.integers(len(self.seeds), size=self.count // 2)
            rolled = (np.arange(len(drawn))[:, None] + self.feature_of) % len(drawn)
            real = np.take_along_axis(self.seeds, drawn[rolled], axis=0)
            keep = np.all(self.box.holds(real), axis=1, keepdims=True) & ~self.model.smooth
            for columns, _ in self.box.joint:
                keep[:, columns] &= np.all(keep[:, columns], axis=1, keepdims=True)
            rows[: len(real)] = np.where(keep, real, rows[: len(real)])
        if (middle := inside(self.box)) is not None:
            rows[-1] = middle
        return rows

    @cached_property
    def crossings(self) -> tuple[Floats, Floats, Ints]:
        """Pairs of points that differ in prediction and in one feature, and that feature."""
        outcomes, random = self.decision.outcomes(self.points), self.random
        first = random.integers(len(outcomes), size=8 * self.count)
        second = random.integers(len(outcomes), size=8 * self.count)
        differ = np.flatnonzero(outcomes[first] != outcomes[second])[: self.count]
        start, end, own = (
            self.points[first[differ]],
            self.points[second[differ]],
            outcomes[first[differ]],
        )
        # Walk from one to the other in a random order of the features, and bisect for the step.
        order = random.random((len(differ), len(self.features))).argsort(axis=1)
        turn = order.argsort(axis=1)[:, self.feature_of]
        low, high = np.zeros(len(differ), np.int64), np.full(len(differ), len(self.features))
        while (high - low > 1).any():
            middle = (low + high) // 2
            same = self.decision.outcomes(np.where(turn < middle[:, None], end, start)) == own
            low, high = np.where(same, middle, low), np.where(same, high, middle)
        before, after = (np.where(turn < steps[:, None], end, start) for steps in (low, high))
        read = np.isin(np.arange(len(self.feature_of)), np.concatenate(self.features))
        return before, np.where(read, after, before), order[np.arange(len(differ)), low]

    def _columns(self, members: Bools) -> Bools:
        columns = [c for member in np.flatnonzero(members).tolist() for c in self.features[member]]
        return np.isin(np.arange(len(self.feature_of)), columns)

    def _vary(self, base: Floats, free: Bools, budget: Budget) -> tuple[Floats, Floats]:
        """The rows as they are, then with other values in the free columns; and their outcomes."""
        values = self.draw(_TRIES * len(base)).reshape(_TRIES, len(base), -1)
        rows = np.concatenate([base[None], np.where(free, values, base)])
        outcomes = self.decision.outcomes(rows.reshape(-1, len(free))).reshape(len(rows), -1)
        budget.spent += outcomes.size // 16
        return rows, outcomes

    def calmest(self, free: Bools, count: int, budget: Budget) -> Floats:
        """Points at which the free features seem to move a regressor least; the calmest is last."""
        rows, outcomes = self._vary(self.points, self._columns(free), budget)
        moves = np.abs(outcomes[:, None] - outcomes[None]).max(axis=0)
        points = np.argsort(-moves.min(axis=0), kind="stable")[-count:]
        return np.asarray(rows[moves.argmin(axis=0)[points], points])

    def pair(self, question: PairQuestion, budget: Budget) -> tuple[Floats, Floats] | None:
        """Try other values of the free features, at points near where the prediction changes."""
        before, after, feature = self.crossings
        if question.decision.tolerance is None and not question.direction:
            for i in np.flatnonzero(question.free[feature])[:1]:
                return before[i], after[i]
        if budget.exhausted:
            return None
        base = np.vstack([before, after, self.points])[: self.count]
        rows, outcomes = self._vary(base, free := self._columns(question.free), budget)
        met = question.is_met(outcomes[:, None], outcomes[None])
        if question.direction:
            numbers = rows[:, :, int(free.argmax())]
            met &= numbers[:, None] < numbers[None]
        for first, second, i in np.argwhere(met)[:1]:
            return rows[first, i], rows[second, i]
        return None
