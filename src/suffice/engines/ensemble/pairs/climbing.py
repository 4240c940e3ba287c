"""Pairs found by local search, which reaches even a column that one deep node splits on."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.engines.ensemble.pairs.borders import borders
from suffice.engines.ensemble.pairs.choices import Choices
from suffice.engines.questions import PairQuestion
from suffice.models.trees import LEAF

_CLIMBERS = 128  # at a time, over all the variables
_FEWEST, _MOST = 2, 32  # for one variable
_STARTS = 4  # tried for each climber, since most do not move any score
_PAIRS_A_STEP = 2  # for the price of one step of the kernel
_CROSSED = -1.0


class Splits:
    """For each node that the domain can leave both ways, the nearest pick on each side of it."""

    def __init__(self, choices: Choices) -> None:
        model, self._choices = choices.model, choices
        self.beside: Ints = np.zeros((len(model.cut), 2), np.int64)
        self.variable: Ints = np.full(len(model.cut), -1)
        for view, (keys, nodes) in enumerate(zip(choices.keys, model.view_nodes, strict=True)):
            order = np.argsort(keys, kind="stable")
            left = keys[order].searchsorted(model.cut[nodes], side="right")
            both = (left > 0) & (left < len(keys))
            self.beside[nodes[both]] = order[left[both, None] + [-1, 0]]
            self.variable[nodes[both]] = choices.view_variable[view]
        self._nodes = np.argsort(self.variable, kind="stable")
        self._first = self.variable[self._nodes].searchsorted(np.arange(len(choices.sizes) + 1))
        self.counts: Ints = np.diff(self._first)
        self._key_start = np.cumsum([0, *map(len, choices.keys)])
        self._keys = np.concatenate([np.empty(0), *choices.keys])

    def draw(self, variables: Ints, random: np.random.Generator) -> Ints:
        return np.asarray(
            self._nodes[self._first[variables] + random.integers(self.counts[variables])]
        )

    def lead_to(self, nodes: Ints, picks: Ints) -> None:
        """Move each point just enough to take every turn on the way to its node."""
        model, at = self._choices.model, np.arange(len(nodes))
        while (below_root := model.parent[nodes] != LEAF).any():
            at, child = at[below_root], nodes[below_root]
            nodes = model.parent[child]
            turns = self.variable[nodes] >= 0
            own, node = at[turns], nodes[turns]
            variable, right = self.variable[node], model.trees.right[node] == child[turns]
            key = self._keys[self._key_start[self._choices.node_view[node]] + picks[own, variable]]
            wrong = (key > model.cut[node]) != right
            picks[own[wrong], variable[wrong]] = self.beside[node[wrong], 1 * right[wrong]]


class Climb:
    """Each climber is a pair astride one split. It changes the variables that both points share.

    It keeps a change that brings a border nearer, measured in the gap between its two points.
    """

    def __init__(
        self, choices: Choices, splits: Splits, question: PairQuestion, starts: Floats
    ) -> None:
        self._choices, self._splits, self._question = choices, splits, question
        self._starts, self._random = choices.picks(starts), np.random.default_rng(0)
        self._movable = np.flatnonzero(splits.counts)
        # By class and way out of it: the excess is `weights` times the scores, less `bounds`.
        ways: dict[int, list[tuple[Floats, float, int]]] = {}
        for border in borders(PairQuestion(question.decision, question.free)):
            weights = np.zeros(len(choices.model.trees.intercept))
            for score, sign in border.crossing.terms:
                weights[score] = sign
            way = weights, border.crossing.bound, border.end - border.start
            ways.setdefault(border.start, []).append(way)
        most = max(map(len, ways.values()))
        padded = [(ways[label] * most)[:most] for label in range(len(ways))]
        self._weights, self._bounds, self._rise = (
            np.array([[way[part] for way in own] for own in padded]) for part in range(3)
        )

    def pairs(
        self, variables: Ints, moves: int, budget: Budget
    ) -> Iterator[tuple[int, tuple[Floats, Floats]]]:
        """At most one pair for each variable."""
        variables = variables[self._splits.counts[variables] > 0]
        at_once = _CLIMBERS // _FEWEST
        for first in range(0, len(variables), at_once):
            if not budget.exhausted:
                yield from self._climb(variables[first : first + at_once], moves, budget)

    def _climb(
        self, variables: Ints, moves: int, budget: Budget
    ) -> Iterator[tuple[int, tuple[Floats, Floats]]]:
        own, picks, other, cost = self._set_out(variables, budget)
        for left in range(moves, -1, -1):
            going: Bools = np.isfinite(cost) & (cost != _CROSSED)
            crossed = np.flatnonzero(cost == _CROSSED)
            crossed = crossed[np.unique(own[crossed], return_index=True)[1]]
            if len(crossed):
                both = _both(own[crossed], picks[crossed], other[crossed])
                rows = self._choices.rows(both)
                outcomes = np.split(self._question.decision.outcomes(rows), 2)
                for i in np.flatnonzero(self._question.is_met(*outcomes)).tolist():
                    going &= own != own[crossed[i]]
                    yield own.item(crossed[i]), (rows[i], rows[len(crossed) + i])
            own, picks, other, cost = own[going], picks[going], other[going], cost[going]
            if not (left and len(own)) or budget.exhausted:
                return
            trial = self._changed(own, picks)
            tried = self._cost(own, trial, other, budget)
            better = tried <= cost
            picks[better], cost[better] = trial[better], tried[better]

    def _set_out(self, variables: Ints, budget: Budget) -> tuple[Ints, Ints, Ints, Floats]:
        """By climber: its variable, its first point, the second point's own pick, and its cost."""
        each, random = min(_MOST, _CLIMBERS // len(variables)), self._random
        own = np.repeat(variables, _STARTS * each)
        nodes = self._splits.draw(own, random)
        picks = self._starts[random.integers(len(self._starts), size=len(own))]
        self._splits.lead_to(nodes, picks)
        picks[np.arange(len(own)), own], other = np.sort(self._splits.beside[nodes]).T
        cost = self._cost(own, picks, other, budget)
        if self._question.direction:  # A missing value is neither above nor below a number.
            cost[other >= self._choices.numbers(variables.item())] = np.inf
        best = cost.reshape(len(variables), -1).argsort(axis=1)[:, :each]
        best = (best + _STARTS * each * np.arange(len(variables))[:, None]).ravel()
        return own[best], picks[best], other[best], cost[best]

    def _changed(self, own: Ints, picks: Ints) -> Ints:
        """One variable of each point takes any value, or one nearby."""
        random, at, trial = self._random, np.arange(len(own)), picks.copy()
        variable = self._movable[random.integers(len(self._movable), size=len(own))]
        size = self._choices.sizes[variable]
        stride = np.maximum(size ** random.random(len(own)), 1).astype(np.int64)
        trial[at, variable] = (
            picks[at, variable] + stride * random.choice([-1, 1], len(at))
        ) % size
        trial[at, own] = picks[at, own]
        return trial

    def _cost(self, own: Ints, picks: Ints, other: Ints, budget: Budget) -> Floats:
        question, scores = self._question, self._choices.scores(_both(own, picks, other))
        budget.spent += 1 + len(own) // _PAIRS_A_STEP
        label, second_label = np.split(question.decision.rule.decide(scores, 0.0)[0], 2)
        first, second = (
            np.einsum("nws,ns->nw", self._weights[label], half) - self._bounds[label]
            for half in np.split(scores, 2)
        )
        useful = (first != second) & (
            question.direction * self._rise[label] * (first - second) >= 0
        )
        with np.errstate(all="ignore"):
            gaps = np.abs(first + second) / np.abs(first - second)
        cost = np.where(useful & (label == second_label)[:, None], gaps, np.inf).min(axis=1)
        return np.where(question.is_met(label, second_label), _CROSSED, cost)


def _both(own: Ints, picks: Ints, other: Ints) -> Ints:
    """All the first points, and then all the second ones."""
    both = np.vstack([picks, picks])
    both[len(own) + np.arange(len(own)), own] = other
    return both
