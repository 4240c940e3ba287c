"""Free features one after another, with one proof for all of them where that can be had.

Attacks alone guess which features the order frees, and give a witness for each of the others. If
the guess is then proved, so is every step on the way. If it is refuted, that witness guides the
next guess.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.engines.network.checker import Checker
from suffice.engines.network.kernel.forward import attack
from suffice.engines.network.kernel.hope import FREED, NEEDED, Pool, hope
from suffice.engines.network.kernel.state import Sums
from suffice.engines.network.packing import new_pass
from suffice.engines.network.search import WORK_A_STEP

_MOST_GUESSES = 24
_MOST_GUIDES = 8
_ORDERS, _MOST_ORDERS = 4, 24  # More are tried while each ends too close to the rounding band.
_BALANCING_AFTER, _BALANCINGS, _MANY = 12, 24, 16
_SOONER = 0.6  # A feature that ends within the band is ranked as this much less of a loss.
_FEATURES_A_SLICE = 64


class Guess(NamedTuple):
    freed: Ints
    needed: Ints
    witnesses: Floats  # for each of the needed
    unclear: Ints
    pool: Pool


class Deletion:
    def __init__(self, checker: Checker) -> None:
        self.checker, self.atoms, self.net = checker, checker.atoms, checker.net
        self.sums = Sums(*map(np.concatenate, zip(*checker.options, strict=True)))
        self.box = checker.region(np.ones(len(self.atoms.lo), bool))
        self.scratch = new_pass(self.net)
        self.guides: list[tuple[int, Floats]] = []
        self._favour, self._random = np.ones(len(self.atoms.starts) - 1), np.random.default_rng(0)

    def free_sooner(self, features: Ints) -> None:
        """In later orders. Only features that do more than the band can be shown to be needed."""
        self._favour[features] *= _SOONER

    def _descend(self, option: int, free: Bools, point: Floats, polish: bool) -> float:
        goal, sums = -np.inf if polish else np.inf, self.checker.options[option]
        return attack(self.net, sums, self.box, free, point, self.scratch, goal)

    @cached_property
    def band(self) -> float:
        """About as far as rounding could move a sum: closer than that, no proof is to be had."""
        model, net, widest = self.checker.model, self.net, 0.0
        for option in range(len(self.sums.shift)):
            self._descend(option, np.zeros_like(self.box.whole), self.atoms.home.copy(), False)
            error, sizes = net.least_error.copy(), np.abs(self.scratch.h)
            for i, layer in enumerate(model.layers[1:], 1):
                own = slice(net.start[i], net.start[i + 1])
                error[own] += (
                    2 * net.relative[own] * (layer.size @ sizes[net.start[i - 1] : net.start[i]])
                )
            widest = max(
                widest, float(np.abs(self.scratch.multiplier) @ error + self.sums.blur[option])
            )
        return 1.5 * widest

    def _pool(self, held: Bools) -> Pool:
        options, free = len(self.sums.shift), ~held[self.atoms.feature]
        guides, width = self.guides[-_MOST_GUIDES:], len(self.net.entry)
        aim = np.array([*range(options), *(option for option, _ in guides)])
        guide = np.array([*self.checker.points, *(point for _, point in guides)])
        point, guided = np.nan_to_num(guide) * free, np.arange(len(aim)) >= options
        (z, pull), value = np.empty((2, 2, len(aim), width)), np.empty((3, len(aim)))
        for i, option in enumerate(aim.tolist()):
            value[:, i] = self._descend(option, free, point[i], not guided[i])
            z[0, i], pull[0, i] = self.scratch.z[:width], self.scratch.multiplier[:width]
        return Pool(aim, guided, guide, point, point.copy(), z, pull, value, free)

    def guess(self, held: Bools, order: Ints, budget: Budget) -> Guess | None:
        pool, outcomes, found = self._pool(held), np.empty(len(order), np.int8), []
        work = len(pool.aim) * 4 * (self.net.weight.size + len(self.net.entry))
        size = max(1, min(_FEATURES_A_SLICE, 200 * WORK_A_STEP // work))
        for first in range(0, len(order), size):
            if budget.exhausted:
                return None
            part, witnesses = slice(first, first + size), np.empty((size, len(pool.free)))
            state = self.atoms.starts, order[part], pool, self.scratch
            count = hope(
                self.net, self.sums, self.box, *state, self.band, outcomes[part], witnesses
            )
            found.append(witnesses[:count])
            budget.spent += 1 + size * work // WORK_A_STEP
        needed, freed = outcomes == NEEDED, outcomes == FREED
        return Guess(
            order[freed], order[needed], np.concatenate(found), order[~needed & ~freed], pool
        )

    def best_order(self, order: Ints, budget: Budget) -> Ints:
        """Rank by what each feature costs the nearest sums at their worst points, and again."""
        held, points = np.ones(len(order), bool), np.zeros_like(self.checker.points)
        best, score, random = order, (True, np.inf), self._random
        weights = np.zeros(len(order))
        for attempt in range(_MOST_ORDERS):
            if attempt >= _ORDERS and not score[0]:
                break
            weights = weights / 2 + self._losses(points)
            jitter = random.uniform(0.9, 1.1, len(order)) if attempt >= _ORDERS else 1.0
            trial = np.argsort(weights * self._favour * jitter, kind="stable")
            if (guess := self.guess(held, trial, budget)) is None:
                return best if attempt else trial
            points, size = guess.pool.point[: len(points)], len(order) - len(guess.freed)
            unclear = len(guess.unclear) > 0
            if unclear:  # Later features may have cleared it up.
                kept = held.copy()
                kept[guess.freed] = False
                again = self.guess(kept, guess.unclear, budget)
                unclear = again is None or len(again.needed) < len(guess.unclear)
                if again is not None and attempt >= _ORDERS - 1:
                    self.free_sooner(np.setdiff1d(guess.unclear, again.needed))
            if (unclear, size) < score:
                best, score = trial, (unclear, size)
            if size == 0:
                break
            if attempt == _BALANCING_AFTER and score[0] and 2 * len(guess.unclear) > size > _MANY:
                return self._balanced(best, guess, budget)
        return best

    def _balanced(self, best: Ints, guess: Guess, budget: Budget) -> Ints:
        """For a band so wide that no order ends clear of it, which leaves only the size to gain.

        Each round, the sum that ended nearest to being met has its say in the ranking.
        """
        held, free, options = (
            np.ones(len(best), bool),
            np.ones_like(self.box.whole),
            len(self.sums.shift),
        )
        weights, most = self._losses(guess.pool.point[:options]), len(guess.freed)
        for turn in range(_BALANCINGS):
            nearest = int(guess.pool.value[0, :options].argmin())
            self._descend(nearest, free, guess.pool.point[nearest].copy(), False)
            own = self._by_feature()
            weights += (own / (own.sum() or 1.0) - weights) / (turn + 3)
            if (
                new := self.guess(held, trial := np.argsort(weights, kind="stable"), budget)
            ) is None:
                break
            if len((guess := new).freed) > most:
                best, most = trial, len(guess.freed)
        return best

    def _by_feature(self) -> Floats:
        """How far each could lower the sum of the last descent, by its gradient."""
        slope = self.scratch.slope
        own = -np.minimum(slope * self.box.lo, slope * self.box.hi)
        return np.asarray(np.bincount(self.atoms.feature, own, len(self.atoms.starts) - 1), float)

    def _losses(self, points: Floats) -> Floats:
        losses, free = [], np.ones_like(self.box.whole)
        for option, point in enumerate(points):
            start = self._descend(option, free, self.atoms.home.copy(), False)
            now = self._descend(option, free, point.copy(), False)
            # A sum that is still far from being met has room to spare for any feature.
            room = max(start, 1e-300) if not point.any() else max(start + 3 * now, 1e-300)
            losses.append(self._by_feature() / room)
        largest = np.max(losses, axis=0)
        return np.asarray(largest / (largest.sum() or 1.0))

    def sweep(self, held: Bools, order: Ints, budget: Budget) -> Ints | None:
        """Edit `held` and return the features to check singly; None if no guess could be proved."""
        checker = self.checker
        for _ in range(_MOST_GUESSES):
            if (guess := self.guess(held, order, budget)) is None:
                return None
            trial = held.copy()
            trial[guess.freed] = False
            checker.points[:] = np.where(
                guess.pool.free, guess.pool.point[: len(checker.points)], checker.points
            )
            checker.values[:] = guess.pool.value[0, : len(checker.values)]
            holds = checker.check(trial, budget) if len(guess.freed) else True
            if holds is None:
                return None
            if holds:
                held[:] = trial
                shown = (
                    checker.meets(self.atoms.rows_at(guess.witnesses)) if len(guess.needed) else []
                )
                doubtful = np.concatenate([guess.unclear, guess.needed[~np.array(shown, bool)]])
                return order[np.isin(order, doubtful)]
            option = int(checker.values.argmin())
            point = checker.witness.copy()
            self._descend(option, guess.pool.free, point, True)
            self.guides.append((option, np.where(guess.pool.free, point, np.nan)))
        return None
