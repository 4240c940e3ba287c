"""The definitions, by trying every point. Nothing here imports the package under test."""

from itertools import combinations

import numpy as np

GUARANTEES = ["valid", "quasi-minimal", "irreducible", "minimal", "smallest"]


def same(a, b):
    return (a == b) | ((a != a) & (b != b))


class Space:
    """Every combination of the candidates, a list for each column, with its prediction.

    `predict` takes a matrix, which is of objects if a candidate is text. `features` maps each name
    to its columns; by default every column is a feature, named by its position.
    """

    def __init__(self, predict, candidates, features=None):
        text = any(isinstance(value, str) for values in candidates for value in values)
        axes = [np.array(values, object if text else float) for values in candidates]
        self.points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
        self.labels = np.asarray(predict(self.points)).ravel()
        self.features = features or {column: [column] for column in range(len(axes))}

    def label(self, row):
        """The prediction for a row, which must be one of the points."""
        return self.labels[same(self.points, row).all(axis=1)][0]

    def moves(self, row, among):
        """The sets of features in which the points of a mask differ from the row."""
        differs = ~same(self.points[among], row)
        moved = sum(
            differs[:, own].any(axis=1) << i for i, own in enumerate(self.features.values())
        )
        return [
            {name for i, name in enumerate(self.features) if bits >> i & 1}
            for bits in np.unique(moved)
        ]

    def reasons(self, row):
        moves = self.moves(row, self.labels != self.label(row))
        return Family(self.features, lambda held: all(move & held for move in moves))

    def contrasts(self, row, target=None, allowed=True):
        """`allowed` is a mask of the points that may be moved to."""
        goal = self.labels != self.label(row) if target is None else self.labels == target
        moves = self.moves(row, goal & allowed)
        return Family(self.features, lambda freed: any(move <= freed for move in moves))


class Family:
    """The subsets of `names` that have a property."""

    def __init__(self, names, holds):
        self.names = list(names)
        self.subsets = [
            frozenset(subset)
            for size in range(len(self.names) + 1)
            for subset in combinations(self.names, size)
        ]
        self.sets = {subset for subset in self.subsets if holds(subset)}

    def __contains__(self, names):
        return frozenset(names) in self.sets

    def least(self, price=len, at_most=None):
        fitting = (s for s in self.sets if at_most is None or len(s) <= at_most)
        return min(map(price, fitting), default=np.inf)

    def greedy(self, order):
        kept = set(self.names)
        for name in order:
            if kept - {name} in self:
                kept.remove(name)
        return kept

    def check(self, answer, size="minimal", at_most=None, price=len):
        """Assert every claim of an answer, however early its search was stopped."""
        least = self.least(price, at_most)
        assert answer.lower_bound <= (self.least() if price is len else least)
        if not answer.exists:
            assert answer.features is None
            assert answer.guarantee is None
            assert answer.complete == (answer.exists is False)
            if answer.exists is False:
                assert least == np.inf
                assert price is not len or answer.lower_bound > (at_most or 0)
            return
        found = set(answer.features)
        assert found in self
        assert at_most is None or len(found) <= at_most
        assert set(answer.undecided) <= found
        for name in found - set(answer.undecided):
            assert found - {name} not in self
        if answer.guarantee != "valid":
            assert not answer.undecided
        if answer.guarantee == "smallest":
            assert price(found) == least == answer.lower_bound
        assert answer.complete == (GUARANTEES.index(answer.guarantee) >= GUARANTEES.index(size))
