"""A set with the guarantee that was asked for, and exactly how much was proved about it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Ints
from suffice.budget import Budget, OutOfBudget
from suffice.search import find as monotone
from suffice.search.find import GUARANTEES
from suffice.search.nonmonotone.best import Best
from suffice.search.nonmonotone.strata import Strata, breaking_points, quotas, with_quota
from suffice.search.nonmonotone.trial import Trial
from suffice.search.oracle import Stepwise

_PACE = 1e4  # steps a second, roughly
_GLANCE = 50  # steps, to see whether no set of any size can have the property
_FIRST_ROUND = 400  # steps of exhaustive search, before the guesses get another turn
_GROWTH, _SWEEP_SHARE = 3, 12


class Found(NamedTuple):
    exists: bool | None
    members: Bools | None = None
    guarantee: str | None = None
    lower_bound: float = 0  # on the size of every set with the property
    breaking_point: int | None = None
    interrupted: bool = False

    def reaches(self, guarantee: str) -> bool:
        if self.guarantee is None:
            return self.exists is False
        return GUARANTEES.index(self.guarantee) >= GUARANTEES.index(guarantee)


class Ascent:
    """Rules out ever larger subsets of `within`. It can be left, and taken up again."""

    def __init__(self, best: Best, within: Bools) -> None:
        self.best, self.within = best, within & best.trial.useful
        self.size = 0  # Every smaller subset has been tried,
        self.doubt = math.inf  # and none under this size stayed undecided.
        self._quotas: Iterator[Ints] = quotas(best.trial, self.within, 0)
        self._quota: Ints | None = None
        self._sweep: Iterator[Bools | None] | None = None

    @property
    def lower_bound(self) -> float:
        beyond = self.size > np.count_nonzero(self.within)
        return min(math.inf if beyond else self.size, self.doubt)

    def _cap(self, most: int) -> int:
        return min(most, self.best.size - 1, int(np.count_nonzero(self.within)))

    def over(self, most: int) -> bool:
        return self.size > self._cap(most)

    def rise(self, size: int) -> None:
        self.size, self._quotas, self._quota = (
            size,
            quotas(self.best.trial, self.within, size),
            None,
        )

    def go(self, most: int, budget: Budget, steps: float) -> None:
        """For about so many steps. A sweep, which proves nothing until its end, gets more."""
        self._climb(most, budget, budget.spent + steps)
        if self._sweep is None and steps > _FIRST_ROUND and not self.over(most):
            self._sweep = self.best.trial.sweep(self.within, partial(self._cap, most), budget)
        if self._sweep is not None:
            self._go_on_sweeping(most, budget, budget.spent + _SWEEP_SHARE * steps)

    def _climb(self, most: int, budget: Budget, until: float) -> None:
        """It pauses only between two quotas."""
        trial = self.best.trial
        while not self.over(most) and budget.spent < until:
            if self._quota is None and (quota := next(self._quotas, None)) is None:
                self.rise(self.size + 1)
                continue
            self._quota = quota if self._quota is None else self._quota
            for members, holds in with_quota(trial, self.within, self._quota, (), budget):
                if self._note(members, holds, budget):
                    return
            self._quota = None

    def _go_on_sweeping(self, most: int, budget: Budget, until: float) -> None:
        assert self._sweep is not None
        while not self.over(most) and budget.spent < until:
            if budget.exhausted:
                raise OutOfBudget
            if (members := next(self._sweep, False)) is False:
                self.rise(self._cap(most) + 1)
            elif isinstance(members, np.ndarray):
                sweep, self._sweep = self._sweep, None  # An interruption here would skip a set.
                self._note(members, self.best.trial.holds(members, budget), budget)
                self._sweep = sweep

    def _note(self, members: Bools, holds: bool | None, budget: Budget) -> bool:
        if holds:
            self.best.take(members)
        elif holds is None and budget.exhausted:
            raise OutOfBudget
        elif holds is None:
            self.doubt = min(self.doubt, int(np.count_nonzero(members)))
        return bool(holds)


class Hunt:
    """For a subset of `within` of at most `most` members."""

    def __init__(
        self, trial: Trial, within: Bools, most: int, told: Callable[[int], None] | None = None
    ) -> None:
        self.trial, self.within, self.most = trial, within, most
        self.best = Best(trial, told)
        self.ascent = Ascent(self.best, within)
        self._inside: Ascent | None = None  # of the best set itself
        self._impossible, self._again = False, 0

    def run(self, guarantee: str, budget: Budget) -> Found:
        """Ctrl-C gives the best set so far, if there is one."""
        try:
            with suppress(OutOfBudget):
                self._search(guarantee, budget)
        except KeyboardInterrupt:
            if not self._has_one:
                raise
            return self._found()._replace(interrupted=True)
        return self._found()

    @property
    def _has_one(self) -> bool:
        return self.best.members is not None and self.best.size <= self.most

    def _search(self, guarantee: str, budget: Budget) -> None:
        best, quick = self.best, guarantee in ("valid", "quasi-minimal")
        best.offer(self.within, budget)
        if (empty := best.offer(np.zeros_like(self.within), budget)) is False:
            self.ascent.rise(1)
        if empty:
            return
        if quick and best.members is not None and empty is False:
            with suppress(OutOfBudget), budget.keeping_back(0.3):
                for members in self.trial.outline(best.members, budget):
                    best.offer(members & self.within, budget)
            best.bisect(budget)
        if not (quick and self._has_one) and not self.ascent.over(self.most):
            self._guess(budget)
        if best.members is None:
            self._glance(budget)
        self._alternate(budget, until_any=True)
        if not self._has_one or guarantee == "valid" or self.ascent.lower_bound >= best.size:
            return
        best.prune(budget, 1 if quick else None)
        if guarantee == "smallest":
            with suppress(OutOfBudget), budget.keeping_back(0.1):
                self._alternate(budget, until_any=False)
        if guarantee in ("minimal", "smallest") and self.ascent.lower_bound < best.size:
            best.prune(budget)
            assert best.members is not None
            self._inside = Ascent(best, best.members)
            steps = _FIRST_ROUND
            while not self._inside.over(self.most):
                self._inside.go(self.most, budget, steps)
                steps *= _GROWTH

    def _guess(self, budget: Budget) -> None:
        with suppress(OutOfBudget), budget.keeping_back(0.3):
            for members in self.trial.suggest(self.best.members, budget, self._again):
                self.best.offer(members & self.within, budget)
        self._again += 1

    def _glance(self, budget: Budget) -> None:
        with suppress(OutOfBudget), budget.at_most(_GLANCE):
            first = next(with_quota(self.trial, self.ascent.within, None, (), budget), None)
            self._impossible = first is None
            if first is not None and first[1]:
                self.best.take(first[0])

    def _alternate(self, budget: Budget, until_any: bool) -> None:
        """Raise the lower bound and lower the upper one in turn, until they meet."""
        steps = _FIRST_ROUND
        while not (self._impossible or self.ascent.over(self.most)):
            if until_any and self._has_one:
                return
            if steps > _FIRST_ROUND:
                self._guess(budget)
            self.best.prune(budget)
            if not (until_any and self._has_one):
                self.ascent.go(self.most, budget, steps)
            steps *= _GROWTH

    def _found(self) -> Found:
        best, bound = self.best, math.inf if self._impossible else self.ascent.lower_bound
        if best.members is None or not self._has_one:
            bound = bound if best.members is None else min(bound, best.size)
            return Found(False if bound > self.most else None, lower_bound=bound)
        inside = self._inside.lower_bound if self._inside else 0
        # Without any one member, an irreducible pair is a single member or nothing.
        inside = max(inside, 2 if best.irreducible and best.size <= 2 and bound >= 1 else 0)
        if bound >= best.size:
            guarantee = "smallest"
        elif inside >= best.size:
            guarantee = "minimal"
        else:
            guarantee = GUARANTEES[2 if best.irreducible else bool(best.needed)]
        needed = best.needed or np.flatnonzero(best.members).tolist() * (guarantee != "valid")
        return Found(True, best.members, guarantee, min(bound, best.size), next(iter(needed), None))


def find(
    trial: Trial,
    guarantee: str,
    most: int,
    budget: Budget,
    within: Bools | None = None,
    told: Callable[[int], None] | None = None,
) -> Found:
    """`told` hears the size of each better set."""
    within = np.ones(trial.size, bool) if within is None else within
    if trial.monotone and within.any():
        return _find_monotone(trial, guarantee, most, budget, within)
    return Hunt(trial, within, most, told).run(guarantee, budget)


def _find_monotone(trial: Trial, guarantee: str, most: int, budget: Budget, within: Bools) -> Found:
    """Here the searches for reasons are sound, and much faster."""
    own = trial.ranking(within, budget)

    def spread(members: Bools) -> Bools:
        return np.isin(np.arange(trial.size), own[members])

    if not (holds := trial.holds(within, budget)):
        return Found(holds, lower_bound=0 if holds is None else math.inf)
    oracle = Stepwise(lambda members, budget: trial.holds(spread(members), budget), _PACE)
    wanted = monotone.Wanted(guarantee, most, np.arange(len(own))[::-1].copy(), strict=False)
    result = monotone.find_from_all(oracle, wanted, budget)
    if result.members is None:
        return Found(result.exists, lower_bound=result.lower_bound)
    needed = np.setdiff1d(np.flatnonzero(result.members), result.undecided)
    reached = "quasi-minimal" if result.guarantee == "valid" and len(needed) else result.guarantee
    point = next(iter(own[needed].tolist()), None)
    return Found(True, spread(result.members), reached, result.lower_bound, point)


def find_exactly(trial: Trial, guarantee: str, size: int, budget: Budget) -> Found:
    with budget.keeping_back(0.5):
        first = find(trial, guarantee, size, budget)
    if first.exists is False or first.interrupted:
        return first if not first.exists else Found(None, interrupted=True)
    if first.members is not None and first.reaches(guarantee):
        if (short := size - int(np.count_nonzero(first.members))) == 0:
            return first
        if guarantee == "smallest":
            return Found(False, lower_bound=first.lower_bound)
        order = trial.ranking(np.ones(trial.size, bool), budget)
        padded = first.members.copy()
        padded[spare := order[~padded[order]][:short]] = True
        if guarantee == "valid" and len(spare) == short and trial.holds(padded, budget):
            return Found(True, padded, "valid", first.lower_bound)
    exists: bool | None = None
    with suppress(OutOfBudget):
        undecided = False
        for members, holds in Strata(trial, guarantee, size, size).sets(budget):
            if holds:
                return earned(trial, members, guarantee, first.lower_bound, budget)
            undecided = True
        exists = None if undecided else False
    return Found(exists, lower_bound=first.lower_bound)


def earned(trial: Trial, members: Bools, guarantee: str, bound: float, budget: Budget) -> Found:
    """For a set that `Strata` gave with this guarantee."""
    points = np.flatnonzero(members).tolist() * (guarantee != "valid")
    if guarantee == "quasi-minimal":
        points = [own for own, lost in breaking_points(trial, members, budget) if lost]
    bound = int(np.count_nonzero(members)) if guarantee == "smallest" else bound
    return Found(True, members, guarantee, bound, next(iter(points), None))
