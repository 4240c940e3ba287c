"""Every global claim about a tree model, against the library's own predictions on every cell."""

import math
import warnings
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import pairwise, product
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from exhaustive import Family, same
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from small_models import KINDS, build, recipes
from test_exhaustive import Trial, pick
from xgboost import XGBClassifier, XGBRegressor
from zoo import LIGHTGBM

from suffice import Explainer, Observed, OneOf
from suffice.engines.ensemble.pairs import climbing, finder, products, proof

MOST_POINTS = 20_000
SEEDS = st.integers(0, 2**31 - 1)
FEWER = settings(max_examples=settings().max_examples // 5)


@contextmanager
def some_search(random):
    """Climbing finds nearly every pair of a small model, which would hide a false proof."""
    unsampled = [
        patch.object(climbing.Climb, "pairs", return_value=()),
        patch.object(finder, "spread", return_value=None),
    ]
    twins_alone = [*unsampled, patch.object(finder, "Together", return_value=None)]
    cut_short = [*twins_alone, patch.object(proof, "_ROOM", 0)]
    with ExitStack() as stack:
        for one in pick(random, [[], unsampled, twins_alone, twins_alone, cut_short]):
            stack.enter_context(one)
        yield


class Truth:
    """The outcome of every input, with an axis for each feature.

    `features` maps a name to its columns and their combinations of values.
    """

    def __init__(self, explainer, outcome, features, tolerance=0, may_stay_open=False):
        self.explainer, self.outcome, self.tolerance = explainer, outcome, tolerance
        self.features, self.names, self.may_stay_open = features, list(features), may_stay_open
        order = np.argsort([column for columns, _ in features.values() for column in columns])
        points = [sum(own, ()) for own in product(*(values for _, values in features.values()))]
        text = any(isinstance(value, str) for value in points[0])
        outcomes = outcome(np.array(points, object if text else float)[:, order])
        shape = [len(values) for _, values in features.values()]
        self.outcomes = np.asarray(outcomes, float).reshape(shape)
        self.reasons = Family(self.names, lambda held: not self.flips(set(features) - held).any())
        self.contrasts = Family(self.names, lambda free: self.flips(free).all())

    def flips(self, free):
        """By input: whether changing these can change its prediction."""
        axes, own = tuple(map(self.names.index, free)), self.outcomes
        moves = own.max(axes, keepdims=True) - own, own - own.min(axes, keepdims=True)
        return np.maximum(*moves) > self.tolerance

    def is_redundant(self, name):
        """Whether it is needed in no set that suffices at some input."""
        others = Family(set(self.names) - {name}, bool).subsets
        return all((self.flips(free) == self.flips(free | {name})).all() for free in others)

    def is_monotone(self, name, sign):
        numbers = np.array(self.features[name][1], float).ravel()
        rising = np.argsort(numbers)[: np.count_nonzero(numbers == numbers)]
        own = sign * np.moveaxis(self.outcomes, self.names.index(name), 0)[rising]
        return not (np.maximum.accumulate(own) - own > self.tolerance).any()

    def check_pair(self, pair, free):
        """Returns the two rows and their outcomes."""
        rows = np.array([np.ravel(row) for row in pair])
        for name, (columns, values) in self.features.items():
            assert name in free or same(*rows[:, columns]).all()
            for row in rows if self.explainer.domain.observed and len(columns) > 1 else ():
                assert same(np.array(values, rows.dtype), row[columns]).all(axis=1).any()
        for row in rows:
            assert all(x in own for x, own in zip(row, self.explainer.domain.values(), strict=True))
        outcomes = np.asarray(self.outcome(rows), float)
        assert abs(outcomes[1] - outcomes[0]) > self.tolerance
        return rows, outcomes

    def check_verdict(self, verdict, truth, effort, must_finish=True):
        assert verdict.holds in (truth, None)
        if verdict.holds is None and effort is None and must_finish:
            assert self.may_stay_open or "one value" in verdict.obstacle
        assert str(verdict)

    def check_claims(self, random, effort):
        explainer, limits = self.explainer, {"effort": effort, "time_limit": None}
        for chosen in pick(random, self.reasons.subsets), pick(random, self.reasons.subsets):
            chosen, rest = list(chosen), set(self.names) - chosen
            for verdict, truth in (
                (explainer.is_sufficient(chosen, **limits), chosen in self.reasons),
                (explainer.is_biased(list(rest), **limits), chosen not in self.reasons),
            ):
                self.check_verdict(verdict, truth, effort)
                if verdict.holds is not None and chosen not in self.reasons:
                    self.check_pair(verdict.witness, rest)
        verdict = explainer.can_flip(chosen, **limits)
        self.check_verdict(verdict, chosen in self.contrasts, effort)
        name = pick(random, self.names)
        self.check_verdict(explainer.is_necessary(name, **limits), [name] in self.contrasts, effort)
        verdict = explainer.is_redundant(name, **limits)
        self.check_verdict(verdict, self.is_redundant(name), effort, not self.tolerance)

    def check_monotone(self, effort):
        for name, sign in product(self.names, (1, -1)):
            columns, values = self.features[name]
            if len(columns) == 1 and not isinstance(values[0][0], str):
                verdict = self.explainer.is_monotone(name, sign > 0, effort=effort, time_limit=None)
                self.check_verdict(verdict, self.is_monotone(name, sign), effort)
                if verdict.holds is False:
                    rows, outcomes = self.check_pair(verdict.witness, {name})
                    assert rows[0, columns[0]] < rows[1, columns[0]]
                    assert sign * outcomes[0] > sign * outcomes[1]

    def check_features(self, effort):
        table = self.explainer.features(effort=effort, time_limit=None)
        for name, (status, complete, witness) in table.iterrows():
            truth = "necessary" if [name] in self.contrasts else "relevant"
            truth = "redundant" if self.is_redundant(name) else truth
            assert status == truth or not complete
            assert status in (truth, "undecided") or (status, truth) == ("relevant", "necessary")
            if effort is None and not (self.may_stay_open or self.tolerance):
                assert complete or self.explainer.domain.single_valued
            if witness is not None:
                self.check_pair(witness, {name})

    def check_sets(self, effort):
        explainer, limits = self.explainer, {"effort": effort, "time_limit": None}
        for family, one, every in (
            (self.reasons, explainer.why, explainer.reasons),
            (self.contrasts, explainer.why_not, explainer.contrasts),
        ):
            family.check(one(size="smallest", **limits), "smallest")
            minimal = {own for own in family.sets if not any(s < own for s in family.sets)}
            search = every(**limits)
            found = [frozenset(answer.features) for answer in search]
            assert len(found) == len(set(found))
            assert set(found) == minimal if search.complete else set(found) <= minimal
            assert search.complete or effort is not None or self.may_stay_open

    def check_all(self, random):
        with some_search(random):
            for effort in pick(random, [0, 1, 5, 20, 80]), None:
                self.check_features(effort)
                self.check_claims(random, effort)
                self.check_monotone(effort)
                self.check_sets(effort)


def stretches(cells, column, numbers):
    """A number that counts as missing cuts its cell in two, which matters to their order."""
    rising = np.unique(numbers)
    names = cells(column, rising)
    return np.cumsum([0, *(a != b for a, b in pairwise(names))])[rising.searchsorted(numbers)]


@pytest.mark.parametrize("kind", KINDS)
@FEWER
@given(data=st.data(), setting=st.sets(st.sampled_from(["data", "domain", "groups"])))
def test_classes(kind, data, setting):
    trial = Trial(small := build(data.draw(recipes(kind))), setting)
    domain = trial.explainer.domain
    with patch.object(small, "cells", partial(stretches, small.cells)):
        cells = [small.candidates(column, domain[column], math.nan) for column in domain]
    if math.prod(map(len, cells)) > MOST_POINTS:
        reject()
    features = {
        name: (columns, list(product(*(cells[column] for column in columns))))
        for name, columns in trial.features.items()
    }
    truth = Truth(trial.explainer, small.predict, features, 0, trial.softmax_can_merge())
    truth.check_all(trial.random)


def table(random, gaps):
    """Four columns of small numbers, a number that depends on them, and each column's values."""
    X = random.integers(4, size=(120, 4)).astype(float)
    y = X @ random.choice([0, 0.1, 1, -1], 4) + (X[:, 0] > 1) * (X[:, 1] < 2) * random.integers(3)
    y += random.choice([0, 0.3]) * random.normal(size=len(y)) + 0.01 * X[:, 2]
    X[random.random(X.shape) < 0.1 * gaps] = np.nan
    return X, y - y.min() + 1, [(value,) for value in [0, 1, 2, 3, *[np.nan] * gaps]]


def plain(values):
    return {column: ([column], values) for column in range(4)}


XGBOOST = {"n_estimators": 5, "max_depth": 3, "n_jobs": 1}
SMALL = {"n_estimators": 5, "min_child_samples": 3, "num_leaves": 6, **LIGHTGBM}
REGRESSORS = {
    "tree": lambda: DecisionTreeRegressor(max_depth=4, random_state=0),
    "forest": lambda: ensemble.RandomForestRegressor(4, max_depth=3, random_state=0),
    "xgboost": lambda: XGBRegressor(**XGBOOST),
    "xgboost_gamma": lambda: XGBRegressor(objective="reg:gamma", **XGBOOST),
    "lightgbm_poisson": lambda: LGBMRegressor(objective="poisson", **SMALL),
    "lightgbm_monotone": lambda: LGBMRegressor(monotone_constraints=[1, -1, 0, 0], **SMALL),
}


@pytest.mark.parametrize("kind", REGRESSORS)
@FEWER
@given(seed=SEEDS, gaps=st.booleans())
def test_tolerance(kind, seed, gaps):
    X, y, values = table(random := np.random.default_rng(seed), gaps)
    model = REGRESSORS[kind]().fit(X, y)
    # The widest move of a column, to the last digit, is the hardest tolerance to decide.
    scores = Truth(None, model.predict, plain(values)).outcomes
    widest = float(np.ptp(scores, axis=int(random.integers(4))).max())
    tolerance = pick(random, [0, widest, widest, np.nextafter(widest, 0), widest / 2, 1.1 * widest])
    explainer = Explainer(model, X, tolerance=tolerance)
    Truth(explainer, model.predict, plain(values), tolerance).check_all(random)


@pytest.mark.parametrize("kind", ["forest", "xgboost", "lightgbm_poisson"])
@FEWER
@given(seed=SEEDS, gaps=st.booleans(), cuts=st.integers(1, 3))
def test_bands_and_observed_groups(kind, seed, gaps, cuts):
    X, y, values = table(random := np.random.default_rng(seed), gaps)
    model = REGRESSORS[kind]().fit(X, y)
    cuts = np.unique(random.choice(model.predict(X), cuts)).tolist()  # Some inputs are right on it.
    seen = X[: pick(random, [4, 12])]
    features = {0: ([0], values), "pair": ([1, 3], list(map(tuple, seen[:, [1, 3]])))}
    options = {"groups": {"pair": Observed([1, 3])}, "domain": OneOf(0, 1, 2, 3, missing=gaps)}
    explainer = Explainer(model, seen, threshold=cuts, **options)

    def band(rows):
        return np.sum([model.predict(rows) >= cut for cut in cuts], axis=0)

    Truth(explainer, band, features | {2: ([2], values)}).check_all(random)


@pytest.mark.parametrize("label", [0, 1])
@FEWER
@given(seed=SEEDS, forest=st.booleans())
def test_pipelines_with_a_threshold(label, seed, forest):
    X, y, values = table(random := np.random.default_rng(seed), True)
    names, words = list("abcd"), np.array(["w", "x", "y", "z"])
    frame = pd.DataFrame(X, columns=names).assign(a=words[np.nan_to_num(X[:, 0]).astype(int)])
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    steps = make_column_transformer((OneHotEncoder(), ["a"]), (numbers, names[1:]))
    last = (
        ensemble.RandomForestClassifier(4, random_state=0) if forest else XGBClassifier(**XGBOOST)
    )
    model = make_pipeline(steps, last).fit(frame, 1 * (y > np.median(y)))
    level = pick(random, [0.25, 0.5, 0.75])

    def decide(rows):
        rows = pd.DataFrame(rows, columns=names).astype(dict.fromkeys(names[1:], float))
        return (model.predict_proba(rows)[:, label] >= level) == label

    features = {name: ([column], values) for column, name in enumerate(names)}
    features["a"] = [0], [(word,) for word in words.tolist()]
    Truth(Explainer(model, frame, threshold={label: level}), decide, features).check_all(random)


def test_small_moves_add_up_within_a_tolerance():
    X = np.array(list(product([0.0, 1.0], repeat=2)))
    explainer = Explainer(DecisionTreeRegressor().fit(X, X.sum(axis=1)), X, tolerance=1)
    assert {reason.features for reason in explainer.reasons()} == {(0,), (1,)}
    assert explainer.is_sufficient([]).holds is False
    assert explainer.is_redundant(0).holds is not True


def test_a_column_that_is_split_on_may_never_matter():
    random = np.random.default_rng(0)
    X = random.random((600, 6))
    y = 10 * (X[:, :3] > 0.5).sum(axis=1) + X[:, 3] + 0.5 * X[:, 4]
    model = XGBRegressor(n_estimators=60, max_depth=4, n_jobs=1).fit(X > 0.5, y)
    assert {"f3", "f4"} <= set(model.get_booster().get_score())
    assert Explainer(model, threshold=15).why(effort=100_000).features == (0, 1, 2)


@pytest.mark.parametrize("method", ["xgboost", "basic", "advanced"])
def test_a_booster_that_was_fitted_to_be_monotone_needs_no_search(method):
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 8))
    y = X[:, 0] - X[:, 1] + np.sin(3 * X[:, 2]) + random.normal(size=len(X)) > 0
    signs = (1, -1, *[0] * 6)
    model = XGBClassifier(monotone_constraints=signs, n_jobs=1)
    if method != "xgboost":
        options = {"monotone_constraints": signs, "monotone_constraints_method": method}
        model = LGBMClassifier(n_estimators=30, **options, **LIGHTGBM)
    with warnings.catch_warnings(action="ignore"):
        explainer = Explainer(model.fit(X, y), X)
    assert explainer.is_monotone(0, effort=1).holds
    assert explainer.is_monotone(1, increasing=False, effort=1).holds
    assert explainer.is_monotone(1).holds is False
    assert explainer.is_monotone(2).holds is False
    assert len(products.multiply.signatures) == 1
