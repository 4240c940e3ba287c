"""One ensemble that stands for two points, so that the search for a point finds a pair."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget
from suffice.columns.column import Column
from suffice.engines.ensemble.pairs import products
from suffice.engines.ensemble.pairs.choices import Choices
from suffice.models.ensemble import Ensemble
from suffice.models.goal import Terms
from suffice.models.trees import LEAF, Trees


class Role(IntEnum):
    """What a block of the twin's trees adds up. The last three are read off the products."""

    SHARED = 0  # the trees that do not read a free variable
    FIRST = 1  # the others, at the first point
    SECOND = 2
    CHANGE = 3  # at most SECOND less FIRST
    FALLS = 4  # negative if some term of some tree may be lower at the second point
    DIFFERS = 5  # negative if one may be lower or higher


class Dial(NamedTuple):
    """A variable of the twin: at each setting, what the points pick for one of the model's."""

    variable: int
    first: Ints | None  # None leaves that point to another dial
    second: Ints | None

    @property
    def size(self) -> int:
        return max(len(picks) for picks in (self.first, self.second) if picks is not None)


class Shape:
    """What every twin of a model needs to know of its trees."""

    def __init__(self, model: Ensemble) -> None:
        trees = model.trees
        self.children: Ints = np.stack([trees.left, trees.right], axis=1)
        self.depth: Ints = np.zeros(len(trees.left), np.int64)
        self._levels, nodes = [], trees.start[:-1]
        while len(splits := nodes[trees.left[nodes] != LEAF]):
            self._levels.append(splits)
            nodes = self.children[splits].ravel()
            self.depth[nodes] = len(self._levels)
        self.least, self.most = trees.value.copy(), trees.value.copy()  # of the leaves below
        for splits in reversed(self._levels):
            self.least[splits] = self.least[self.children[splits]].min(axis=1)
            self.most[splits] = self.most[self.children[splits]].max(axis=1)

    def at_or_above(self, marked: Bools) -> Bools:
        marked = marked.copy()
        for splits in reversed(self._levels):
            marked[splits] |= marked[self.children[splits]].any(axis=1)
        return marked


class Twin:
    """`free` are the dials of the variables in which the points may differ."""

    def __init__(self, choices: Choices, shape: Shape, free: Sequence[Dial]) -> None:
        self.choices, self.shape, model = choices, shape, choices.model
        apart = {dial.variable for dial in free}
        self.dials = list(free) + [
            Dial(variable, picks, picks)
            for variable, picks in enumerate(map(np.arange, choices.sizes.tolist()))
            if variable not in apart
        ]
        self._sizes: Ints = np.array([dial.size for dial in self.dials])
        test = self._make_tests()[choices.node_view]
        parts = shape.at_or_above((test[:, 0] != test[:, 1]) & (model.trees.left != LEAF))
        self.affected: Ints = np.flatnonzero(parts[model.trees.start[:-1]])
        sizes, before = self._sizes[self._dial], np.cumsum(self._sizes) - self._sizes
        places = np.stack([np.cumsum(sizes) - sizes, before[self._dial], sizes], axis=1)
        keys = np.concatenate([np.empty(0), *self._keys])
        self._routes = products.Routes(
            shape.children, model.cut, shape.depth, parts, test, places, keys
        )
        self._products: list[Ints] = []

    def _make_tests(self) -> Ints:
        """Each view as the dials show it to each point; returns the numbers of those two tests."""
        views: dict[int, list[int]] = {}
        for view, variable in enumerate(self.choices.view_variable.tolist()):
            views.setdefault(variable, []).append(view)
        tests, dials = np.zeros((len(self.choices.keys) + 1, 2), np.int64), []
        self._keys: list[Floats] = []
        for number, dial in enumerate(self.dials):
            for view in views.get(dial.variable, []):
                for point, picks in enumerate((dial.first, dial.second)):
                    if picks is not None:
                        if not (point and picks is dial.first):
                            self._keys.append(self.choices.keys[view][picks])
                            dials.append(number)
                        tests[view, point] = len(dials) - 1
        self._dial: Ints = np.array(dials, np.int64)
        return tests

    def multiply(self, room: int, budget: Budget) -> bool:
        """Make the products, in about that many nodes in all. False if time ran out."""
        barred, made = np.full(self._sizes.sum(), -1), list[Ints]()
        roots = self.choices.model.trees.start[self.affected].tolist()
        for root in roots:
            if not budget.seconds_left:
                return False
            share = max(room, 0) // (len(roots) - len(made))
            made.append(products.product(self._routes, root, share, barred))
            room -= len(made[-1])
        self._products = made
        return True

    @property
    def product_nodes(self) -> Ints:
        return np.concatenate(self._products)

    def ends(self, nodes: Ints, terms: Terms) -> tuple[Floats, Floats]:
        """For product leaves, by signed term: its most at the first point and least at the second.

        Both are 0 where the term is the same at both points, or the tree does not feed it.
        """
        model, shape = self.choices.model, self.shape
        first, second = nodes[:, products.FIRST], nodes[:, products.SECOND]
        before, after = np.zeros((2, len(nodes), len(terms)))
        for i, (score, sign) in enumerate(terms):
            feed = score - model.trees.output[model.tree_of[first]]
            at = np.flatnonzero((feed >= 0) & (feed < shape.most.shape[1]) & (first != second))
            most, least = (shape.most, shape.least)[::sign]
            before[at, i] = sign * most[first[at], feed[at]]
            after[at, i] = sign * least[second[at], feed[at]]
        same = before == after
        return np.where(same, 0.0, before), np.where(same, 0.0, after)

    def falls(self, nodes: Ints, terms: Terms) -> Bools:
        before, after = self.ends(nodes, terms)
        return np.asarray((after < before).any(axis=1))

    def ensemble(self) -> tuple[Ensemble, Ints]:
        """With a column for each dial, and each tree's role. The products come last."""
        model, test, made = self.choices.model, self._routes.test, self.product_nodes
        trees, sizes = model.trees, np.diff(model.trees.start)
        again = np.flatnonzero(np.isin(model.tree_of, self.affected))
        nodes = np.concatenate([np.arange(len(model.cut)), again])
        source = np.concatenate([np.arange(len(sizes)), self.affected, self.affected])
        sizes = np.concatenate([sizes, sizes[self.affected], list(map(len, self._products))])
        start = np.cumsum([0, *sizes.tolist()])
        tree = np.repeat(np.arange(len(sizes)), sizes)
        within = self.shape.children[nodes] - trees.start[model.tree_of[nodes], None]
        within = np.concatenate([within, made[:, [products.LEFT, products.RIGHT]]])
        made_split = made[:, products.LEFT] != LEAF
        split = np.concatenate([trees.left[nodes] != LEAF, made_split])
        left, right = (np.where(split, side + start[tree], LEAF) for side in within.T)
        never = np.zeros(len(split), bool)
        twin = Trees(
            start=start,
            output=trees.output[source],
            left=left,
            right=right,
            input=np.concatenate([test[:, 0], test[again, 1], made[:, products.TEST]]) * split,
            cut=model.cut[np.concatenate([nodes, made[:, products.SOURCE] * made_split])],
            missing_left=never,
            hole_is_missing=never,
            value=np.vstack([trees.value[nodes], np.zeros((len(made), trees.value.shape[1]))]),
            intercept=trees.intercept,
            error=trees.error,
        )
        counts = len(trees.output), len(self.affected), len(self.affected)
        roles = np.repeat([Role.SHARED, Role.SECOND, Role.CHANGE], counts)
        roles[self.affected] = Role.FIRST
        columns = [
            Column(i, takes_missing=False, categories=tuple(range(size)))
            for i, size in enumerate(self._sizes.tolist())
        ]
        return Ensemble(twin, columns, _Tests(self._dial, self._keys)), roles

    def rows(self, settings: Floats) -> Floats:
        """The two points that a row of the twin stands for."""
        picks = np.zeros((2, len(self.choices.sizes)), np.int64)
        for dial, setting in zip(self.dials, settings.astype(np.int64).tolist(), strict=True):
            for point, own in enumerate((dial.first, dial.second)):
                if own is not None:
                    picks[point, dial.variable] = own[setting]
        return self.choices.rows(picks)


class _Tests:
    """The twin's inputs: each test's key, at the setting of its dial."""

    def __init__(self, dial: Ints, keys: list[Floats]) -> None:
        self.column, self._keys = dial, keys
        self.curved = self.bare = np.zeros(len(dial), bool)

    def breaks(self, column: int) -> Floats:
        return np.empty(0)

    def of(self, column: int, numbers: Floats) -> Floats:
        first, last = self.column.searchsorted([column, column + 1])
        return np.array(self._keys[first:last]).T[np.nan_to_num(numbers).astype(np.int64)]

    def all(self, rows: Floats) -> Floats:
        return np.hstack([self.of(dial, rows[:, dial]) for dial in np.unique(self.column)])
