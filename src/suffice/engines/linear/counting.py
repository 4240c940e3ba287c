"""Shares of completions, from the distribution of the free columns' sum."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import partial

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.columns.measure import Even, Listed, Measure
from suffice.decisions.decision import Decision
from suffice.engines.linear.line import MOST_LISTED, Line, Space, orientations
from suffice.engines.linear.pairs import is_plain
from suffice.engines.questions import Bounds
from suffice.engines.subset_sums.addends import Addend, Discrete, Smooth, Stretch, merged
from suffice.engines.subset_sums.shares import UNKNOWN, share, share_alike, share_near
from suffice.models.goal import Goal

_MOST_WHOLE = 16 * MOST_LISTED  # numbers of one column that are counted one by one


class Counting:
    def __init__(self, space: Space, measure: Measure, held: Bools, budget: Budget) -> None:
        self.space, self.measure, self.budget = space, measure, budget
        self.held, self.free = space.among(held), space.among(~held)
        self.fixed = space.layout.columns(held)
        self.smooth = False  # whether some column had too many values to list

    def completions(self, goal: Goal, level: Fraction | None) -> Bounds:
        """The share that misses a goal whose options are single inequalities."""
        space, sums = self.space, self.space.layout.sums(goal)
        if orientations(sums) is not None:
            line = space.line(sums.signs[:, 0])
            stretches = self._stretches(goal, self.free, line.sum(self.fixed, space.row))
            return share(self._addends(line, self.free), *stretches, self.budget, level)
        # Among many classes: no more than beat the hardest rival, no fewer than all rivals leave.
        lost, upper, count = Fraction(0), Fraction(1), len(sums.constant)
        for k, band in enumerate(space.band(sums).tolist()):
            line = space.line(sums.signs[:, k])
            cut = -sums.constant.item(k) - line.sum(self.fixed, space.row)
            sides = space.within(cut + band, math.inf), [space.within(-math.inf, cut - band)]
            with self.budget.keeping_back(1 - 1 / (count - k)):
                own = share(self._addends(line, self.free), *sides, self.budget)
            lost, upper = lost + 1 - own.lower, min(upper, own.upper)
        return Bounds(max(1 - lost, Fraction(0)), upper)

    def agreement(self, decision: Decision) -> Bounds:
        space = self.space
        if decision.classes is None:
            if decision.tolerance is None or not is_plain(decision.copy.reading.link):
                return UNKNOWN
            sums = space.layout.sums(decision.other_than(0.0))
            band = 0.0 if space.is_exact(sums) else 2 * float(space.band(sums).max())
            near, far = (space.within(0, decision.tolerance + by)[1] for by in (-band, band))
            addends = self._addends(space.line(np.ones(1)), self.free)
            return share_near(addends, near, far + 1, self.budget)
        goals = [decision.other_than(outcome) for outcome in range(len(decision.classes))]
        signs, classes = space.layout.sums(goals[0]).signs[:, 0], []
        for goal in goals:
            if orientations(sums := space.layout.sums(goal)) is None:
                return UNKNOWN
            (low, high), _ = self._stretches(goal, self.held + self.free, 0.0)
            classes.append((low, high) if (sums.signs[:, 0] == signs).all() else (-high, -low))
        held, free = (self._addends(space.line(signs), own) for own in (self.held, self.free))
        return share_alike(held, free, classes, self.budget)

    def _stretches(
        self, goal: Goal, movers: list[int], rest: float
    ) -> tuple[Stretch, list[Stretch]]:
        """The sums of these movers that surely miss the goal, and those that surely meet it."""
        space, sums = self.space, self.space.layout.sums(goal)
        along, line = orientations(sums), space.line(sums.signs[:, 0])
        assert along is not None
        least, most = space.within(-math.inf, math.inf)
        low, high, met_below, met_above = least, most, least - 1, most + 1
        for k, band in enumerate(space.band(sums).tolist()):
            cut, met = -along.item(k) * sums.constant.item(k) - rest, None
            if space.is_exact(
                sums
            ):  # One sum at most is in the band: a point with it rules on all.
                tie = line.find(movers, cut - band, cut + band, self.budget)
                met = goal.is_met(tie.points[0]) if tie.exists else tie.exists
            first, last = space.within(cut - band, cut + band)
            if along[k] > 0:
                low = max(low, first if met is False else last + 1)
                met_below = max(met_below, last if met else first - 1)
            else:
                high = min(high, last if met is False else first - 1)
                met_above = min(met_above, first if met else last + 1)
        return (low, high), [(least, met_below), (max(met_above, met_below + 1), most)]

    def _addends(self, line: Line, movers: list[int]) -> list[Addend]:
        self.budget.spent += len(movers)
        return [self._addend(line, i) for i in movers]

    def _addend(self, line: Line, i: int) -> Addend:
        space, measure, (columns, _, _) = self.space, self.measure, self.space.movers[i]
        group = measure.group_of.get(column := columns.item(0))
        own = measure.of(column) if group is None else measure.of_group(group)
        if isinstance(own, Even):
            pieces = space.pieces.of(column)
            ends, sloped = space.pieces.ends[pieces], space.pieces.sloped[pieces]
            ends, sloped = ends[ends[:, 0] <= ends[:, 1]], sloped[ends[:, 0] <= ends[:, 1]]
            if not sloped.any():
                chances = [measure.between(column, *piece) for piece in ends.tolist()]
                times = math.lcm(*(chance.denominator for chance in chances))
                weights = np.array([int(chance * times) for chance in chances], object)
                own = Listed(np.clip(0.0, *ends.T), weights, own.missing)
            elif own.whole and own.high - own.low < _MOST_WHOLE:
                numbers = own.low + np.arange(own.high - own.low + 1)
                own = Listed(numbers, np.ones(len(numbers), np.int64), own.missing)
            else:
                self.smooth, width = True, int(np.ptp(space.units(line.ranges[i])))
                return Smooth(width, partial(_in_parts, line, columns, own, ends, sloped))
        values, weights = own.values.reshape(-1, len(columns)), own.weights.astype(object)
        if own.missing:
            missing, whole = own.missing.as_integer_ratio()
            weights = np.append(weights * (whole - missing), missing * (weights.sum() or 1))
            values = np.vstack([values, [np.nan]])
        return merged(space.units(line.terms(columns, values)), weights)


def _in_parts(
    line: Line, columns: Ints, even: Even, ends: Floats, sloped: Bools, parts: int
) -> Discrete:
    """A term is monotone within a piece, so each part of one lies between its own two ends."""
    space, lows, highs, lengths = line.space, [], [], []
    for (low, high), moves in zip(ends.tolist(), sloped.tolist(), strict=True):
        count = math.ceil(parts * (high - low) / (even.high - even.low)) if moves else 1
        # A piece takes in the gap below it, as the measure has it. Whole numbers are each 1 long.
        start = low if even.whole else max(math.nextafter(low, -math.inf), even.low)
        cuts = np.linspace(start, high + even.whole, max(count, 1) + 1)
        cuts = np.unique(np.round(cuts) if even.whole else np.clip(cuts, start, high))
        lows.append(np.maximum(cuts[:-1], low))
        highs.append(cuts[1:] - even.whole)
        lengths.append(np.diff(cuts))
    chances = np.concatenate(lengths)
    chances *= float(1 - even.missing) / chances.sum()
    numbers = np.array([np.concatenate(lows), np.concatenate(highs)])
    if even.missing:
        chances = np.append(chances, float(even.missing))
        numbers = np.column_stack([numbers, [np.nan, np.nan]])
    units = space.units(line.terms(columns, numbers[..., None]))
    least = units.min(axis=0)
    order = np.argsort(least, kind="stable")
    return Discrete(least[order], chances[order], int((units.max(axis=0) - least).max()))
