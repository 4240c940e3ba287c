"""Models small enough to search exhaustively, and their cells, read without the package."""

import json
import math
import warnings
from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier
from zoo import CATBOOST, LIGHTGBM

LARGEST = 3.4e38
ZERO = float(np.float32(1e-35))  # LightGBM reads anything up to this size as zero.

POOLS = {
    "bits": [0, 1],
    "whole": [-1, 0, 1, 2, 5],
    "tenths": [-0.3, 0, 0.1, 0.2, 0.7],
    "adjacent": [1, 1 + 2.0**-23, 1 + 2.0**-22, 1 + 2.0**-20, 3],
    "far": [-1e30, -1e-30, 0, 2**24 + 1, 2**24 + 4],
}
# What is written over the fitted leaves of a booster, and of a vote (where they are shares).
LEAVES = {
    "whole": ([-1, 0, 1], [0, 1]),
    "tenths": ([-0.3, -0.2, -0.1, 0.1, 0.2, 0.3], [0, 1, 2, 3]),
    "thirds": ([-2 / 3, -1 / 3, 1 / 3, 1], [1, 1, 2]),
    "tiny": ([-1e-7, -1e-16, 0, 1e-30, 1e-16, 6e-8, 1e-7], [1, 1 + 2e-16, 1 + 4e-16]),
    "huge": ([-1e30, -(2.0**24), -1, 1, 2.0**24, 1e30], [0, 1e-17, 1]),
    "dwarfed": ([-1e-30, -1e-30, 0, 0, 1e-30, 1e-30, 1], [1e-30, 1, 1]),
    "constant": ([0], [1]),
}


@dataclass(frozen=True)
class Recipe:
    kind: str
    classes: int = 2
    columns: int = 4
    trees: int = 4
    depth: int = 3
    rows: int = 60
    pool: str = "whole"
    gaps: bool = False
    leaves: str = "fitted"
    smooth: bool = False  # the class rises with the sum of the columns, so flips can be large
    seed: int = 0


CHOICES = {
    "classes": [2, 3, 2, 4],
    "columns": [4, 3, 4, 1, 2],
    "trees": [4, 6, 2, 1, 3, 10],
    "depth": [3, 2, 4, 1],
    "rows": [60, 24, 150],
    "pool": list(POOLS),
    "gaps": [False, True],
    "leaves": ["fitted", "fitted", *LEAVES],
}


def recipes(kind):
    drawn = {name: st.sampled_from(own) for name, own in CHOICES.items()}
    return st.builds(Recipe, kind=st.just(kind), **drawn, seed=st.integers(0, 2**31 - 1))


def single(x):
    with np.errstate(over="ignore"):
        return np.asarray(x, np.float64).astype(np.float32).astype(np.float64)


def beside(numbers):
    """The numbers, and all nearby at which a comparison in either precision could turn."""
    numbers = np.array(numbers, float)
    rounded = numbers[np.abs(numbers) < LARGEST].astype(np.float32)
    near = [np.nextafter(rounded, np.float32(end)).astype(float) for end in (-np.inf, np.inf)]
    found = np.concatenate([numbers, rounded, *near, *[(n + rounded) / 2 for n in near]])
    found = found[np.abs(found) < LARGEST]
    found = np.concatenate([found, np.nextafter(found, -np.inf), np.nextafter(found, np.inf)])
    return np.unique(np.concatenate([found, np.floor(found), np.ceil(found)]))


class Small:
    """A fitted model. Each library says how to edit its leaves and how its splits compare."""

    special = ()  # numbers that the library treats apart from their neighbours

    def __init__(self, recipe, model):
        self.recipe, self.model = recipe, model
        self.random = random = np.random.default_rng(recipe.seed)
        pool = np.array(POOLS[recipe.pool], float)
        # Rows repeat with other labels, so leaves hold shares such as a third.
        codes = random.integers(len(pool), size=(recipe.rows * 2 // 3, recipe.columns))
        codes[:2] = [[0], [len(pool) - 1]]
        codes = np.resize(codes, (recipe.rows, recipe.columns))
        y = (codes @ random.integers(1, 4, recipe.columns) // 3) % recipe.classes
        y = np.where(random.random(len(y)) < 0.4, random.integers(recipe.classes, size=len(y)), y)
        if recipe.smooth:
            y = np.searchsorted(
                np.arange(1, recipe.classes) + recipe.columns // 2, codes.sum(axis=1)
            )
        y[-2 * recipe.classes :] = np.arange(2 * recipe.classes) // 2
        self.X = pool[codes]
        self.takes_missing = recipe.kind not in ("boosting", "adaboost")
        if recipe.gaps and self.takes_missing:
            self.X[2:][random.random(self.X[2:].shape) < 0.15] = np.nan
        with warnings.catch_warnings(action="ignore"):
            model.fit(self.X, y)
        if recipe.leaves != "fitted":
            self.edit()
        splits = list(self.splits())
        self.thresholds = [
            np.unique([t for at, t in splits if at == column]) for column in range(recipe.columns)
        ]
        self.probes = [beside([*own, *self.special, *pool, -1e38, 1e38]) for own in self.thresholds]

    def __repr__(self):
        return f"build({self.recipe})"

    def draw_leaves(self, shape):
        return self.random.choice(np.array(LEAVES[self.recipe.leaves][0], float), shape)

    def predict(self, rows):
        with warnings.catch_warnings(action="ignore"):
            return np.asarray(self.model.predict(np.atleast_2d(rows))).ravel()

    def cells(self, column, numbers):
        """For each number, a name for the set of those that no split tells from it."""
        sides = self.sides(np.array(numbers, float)[:, None], self.thresholds[column])
        return [side.tobytes() for side in sides]

    def candidates(self, column, values, own):
        """`own`, and one value from each other cell that `values`, a Range or OneOf, meets."""
        if hasattr(values, "values"):
            numbers = np.array(values.values, float)
        else:
            numbers = np.concatenate([self.probes[column], beside([values.low, values.high])])
            numbers = numbers[(values.low <= numbers) & (numbers <= values.high)]
            numbers = numbers[numbers % 1 == 0] if values.whole else numbers
        numbers = [*self.random.permutation(numbers), *[own] * (not math.isnan(own))]
        by_cell = dict(zip(self.cells(column, numbers), numbers, strict=True))
        return [*by_cell.values(), *[np.nan] * values.missing]


class Sklearn(Small):
    def members(self):
        return np.ravel(np.array(getattr(self.model, "estimators_", [self.model]), object))

    def edit(self):
        if self.recipe.kind == "adaboost":
            weights = self.model.estimator_weights_[: len(self.members())]
            weights[:] = np.abs(self.draw_leaves(len(weights)))
            weights[weights == 0] = 1
        for member in self.members():
            value = member.tree_.value
            if self.recipe.kind == "boosting":
                value[:] = self.draw_leaves(value.shape)
            else:
                shares = self.random.choice(LEAVES[self.recipe.leaves][1], value.shape) + 0.0
                shares[shares.sum(axis=2) == 0] = 1
                value[:] = shares / shares.sum(axis=2, keepdims=True)

    def splits(self):
        for i, member in enumerate(self.members()):
            tree, bagged = member.tree_, self.recipe.kind == "bagging"
            for node in np.flatnonzero(tree.children_left >= 0):
                at = tree.feature[node]
                yield self.model.estimators_features_[i][at] if bagged else at, tree.threshold[node]

    def sides(self, x, thresholds):
        return single(x) <= thresholds


class Histogram(Small):
    def members(self):
        return [tree.nodes for stage in self.model._predictors for tree in stage]

    def edit(self):
        self.model._baseline_prediction[:] = 0
        for nodes in self.members():
            nodes["value"] = self.draw_leaves(len(nodes))

    def splits(self):
        for nodes in self.members():
            yield from nodes[nodes["is_leaf"] == 0][["feature_idx", "num_threshold"]].tolist()

    def sides(self, x, thresholds):
        return x <= thresholds


class XGBoost(Small):
    special = (0, 1)

    def document(self):
        document = json.loads(self.model.get_booster().save_raw("json"))
        booster = document["learner"]["gradient_booster"]
        return document, booster.get("gbtree", booster)["model"]["trees"]

    def edit(self):
        document, trees = self.document()
        for tree in trees:
            for node in np.flatnonzero(np.array(tree["left_children"]) < 0):
                tree["split_conditions"][node] = float(self.draw_leaves(()))
        self.model.get_booster().load_model(bytearray(json.dumps(document).encode()))

    def splits(self):
        for tree in self.document()[1]:
            for node in np.flatnonzero(np.array(tree["left_children"]) >= 0):
                yield tree["split_indices"][node], float(single(tree["split_conditions"][node]))

    def sides(self, x, thresholds):
        return np.hstack([single(x) < thresholds, single(x) == self.model.missing])


class LightGBM(Small):
    special = (-ZERO, 0, ZERO)

    def edit(self):
        booster = self.model.booster_
        for i, tree in enumerate(booster.dump_model()["tree_info"]):
            for leaf, value in enumerate(self.draw_leaves(tree["num_leaves"])):
                booster.set_leaf_output(i, leaf, value)

    def splits(self):
        nodes = [tree["tree_structure"] for tree in self.model.booster_.dump_model()["tree_info"]]
        while nodes:
            if "threshold" in (node := nodes.pop()):
                yield node["split_feature"], node["threshold"]
                nodes += node["left_child"], node["right_child"]

    def sides(self, x, thresholds):
        zero = np.abs(x) <= ZERO
        return np.hstack([np.where(zero, 0, x) <= thresholds, zero])


class CatBoost(Small):
    def edit(self):
        self.model.set_leaf_values(self.draw_leaves(len(self.model.get_leaf_values())))

    def splits(self):
        return ((at, t) for at, borders in self.model.get_borders().items() for t in borders)

    def sides(self, x, thresholds):
        return single(x) <= single(thresholds)


def _xgboost(r, **options):
    from xgboost import XGBClassifier

    # An intercept of 0 lets edited leaves add up to an exact tie.
    shared = {"min_child_weight": 0, "n_jobs": 1, "random_state": r.seed}
    shared |= {} if r.leaves == "fitted" else {"base_score": 0.5}
    return XGBoost(r, XGBClassifier(n_estimators=r.trees, max_depth=r.depth, **shared, **options))


def _lightgbm(r, **options):
    from lightgbm import LGBMClassifier

    shared = {"min_child_samples": 1, "min_data_in_bin": 1, "learning_rate": 0.5, **LIGHTGBM}
    shared |= {"num_leaves": 2**r.depth, "random_state": r.seed}
    return LightGBM(r, LGBMClassifier(n_estimators=r.trees, **shared, **options))


def _catboost(r):
    from catboost import CatBoostClassifier

    options = {"nan_mode": ["Min", "Max"][r.seed % 2], "random_seed": r.seed, **CATBOOST}
    return CatBoost(r, CatBoostClassifier(r.trees, 0.5, min(r.depth, 7), **options))


def _tree(r):
    return DecisionTreeClassifier(max_depth=r.depth, random_state=r.seed)


def _forest(r, kind):
    # Fully grown trees have pure leaves, whose votes tie.
    depth = None if r.depth == 4 and kind is ensemble.RandomForestClassifier else r.depth
    return Sklearn(r, kind(r.trees, max_depth=depth, random_state=r.seed))


def _boosting(r):
    options = {} if r.leaves == "fitted" else {"init": "zero"}
    options |= {"n_estimators": r.trees, "max_depth": r.depth, "random_state": r.seed}
    return Sklearn(r, ensemble.GradientBoostingClassifier(learning_rate=0.5, **options))


def _histogram(r):
    options = {"max_iter": r.trees, "max_leaf_nodes": 2**r.depth, "min_samples_leaf": 1}
    return Histogram(r, ensemble.HistGradientBoostingClassifier(learning_rate=0.5, **options))


def _adaboost(r):
    options = {"n_estimators": r.trees, "random_state": r.seed}
    return Sklearn(r, ensemble.AdaBoostClassifier(_tree(r), **options))


def _bagging(r):
    options = {"bootstrap_features": True, "random_state": r.seed}
    return Sklearn(r, ensemble.BaggingClassifier(_tree(r), r.trees, **options))


KINDS = {
    "tree": lambda r: Sklearn(r, _tree(r)),
    "forest": lambda r: _forest(r, ensemble.RandomForestClassifier),
    "extra_trees": lambda r: _forest(r, ensemble.ExtraTreesClassifier),
    "boosting": _boosting,
    "histogram": _histogram,
    "adaboost": _adaboost,
    "bagging": _bagging,
    "xgboost": _xgboost,
    "xgboost_dart": lambda r: _xgboost(r, booster="dart", rate_drop=0.3),
    "xgboost_missing": lambda r: _xgboost(r, missing=float(r.seed % 2)),
    "lightgbm": _lightgbm,
    "lightgbm_zero": lambda r: _lightgbm(r, zero_as_missing=True),
    "lightgbm_rf": lambda r: _lightgbm(r, boosting_type="rf", subsample=0.8, subsample_freq=1),
    "catboost": _catboost,
}


def build(recipe):
    return KINDS[recipe.kind](recipe)
