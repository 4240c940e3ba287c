"""Global and counting queries on linear models, against the library's own predict."""

import itertools
import math
from fractions import Fraction
from random import Random

import numpy as np
import pandas as pd
import pytest
from every_pair import check_everything
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from test_linear import classifier, regressor

from suffice import Explainer, Observed, OneOf, Range
from suffice.engines.linear import counting, line

VALUES = [[0, 1, 2, 3], [-1, 0, 1], [0, 1], [-1, 2, 5]]
DOMAIN = {c: Range(own[0], own[-1], whole=True) for c, own in enumerate(VALUES)}
DOMAIN[3] = OneOf(*VALUES[3])
KINDS = ["real", "scorecard", "classes", "bands", "tied bands", "tolerance", "tied tolerance"]


def small_model(kind, random):
    """A model, its options, and its outcomes. Sizes vary, so that some columns never matter."""
    shape = (3 if kind == "classes" else 1, len(VALUES) + 1)
    numbers = random.normal(size=shape) * random.choice([0.05, 1, 1, 4], shape[1])
    if kind == "scorecard" or "tied" in kind:
        numbers = random.choice([-4, -2, -1, -0.5, 0.5, 1, 2, 6], shape)
    if "tolerance" in kind:
        model = regressor(numbers[0, 1:], numbers[0, 0])
        return model, {"tolerance": 3.0}, model.predict
    if "bands" in kind:
        model, cuts = regressor(numbers[0, 1:], numbers[0, 0]), [-1.0, 2.0]
        return model, {"threshold": cuts}, lambda rows: np.digitize(model.predict(rows), cuts)
    model = classifier(numbers[:, 1:], numbers[:, 0])
    return model, {}, model.predict


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", KINDS)
def test_discrete_domains_match_exhaustive_search(kind, seed):
    random = np.random.default_rng(seed)
    model, options, predict = small_model(kind, random)
    points = np.array(list(itertools.product(*VALUES)), float)
    data, features = points[random.permutation(len(points))[:9]], {c: [c] for c in range(4)}
    if seed % 3:
        options["groups"] = {"g": Observed([0, 1]) if seed % 3 == 2 else [0, 1]}
        features = {"g": [0, 1], 2: [2], 3: [3]}
    if seed % 3 == 2:
        points = points[[own[:2].tolist() in data[:, :2].tolist() for own in points]]
    explainer, tolerance = (
        Explainer(model, data, domain=DOMAIN, **options),
        options.get("tolerance"),
    )
    for effort in None, seed % 7 * 5:
        check_everything(
            explainer, points, predict(points), features, tolerance or 0, Random(seed), effort
        )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_whole_numbers_that_are_not_listed_prove_nothing_false(kind, seed, monkeypatch):
    monkeypatch.setattr(line, "MOST_LISTED", 0)
    monkeypatch.setattr(counting, "_MOST_WHOLE", 0)
    model, options, predict = small_model(kind, np.random.default_rng(seed))
    points, features = np.array(list(itertools.product(*VALUES)), float), {c: [c] for c in range(4)}
    explainer, tolerance = Explainer(model, domain=DOMAIN, **options), options.get("tolerance", 0)
    check_everything(explainer, points, predict(points), features, tolerance, Random(seed), 100)


@pytest.mark.parametrize("seed", range(4))
def test_pipelines_match_exhaustive_search(seed):
    random = np.random.default_rng(seed)
    values = [[0, 1, 2, np.nan], [1, 2, 3, 4], [0, 1, 2]]
    points = np.array(list(itertools.product(*values)), float)
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), [0]),
        (FunctionTransformer(np.log1p), [1]),
        (OneHotEncoder(), [2]),
    )
    model = make_pipeline(steps, LogisticRegression()).fit(points, np.arange(len(points)) % 2)
    model[-1].coef_ = random.normal(size=model[-1].coef_.shape)
    features = {0: [0], 1: [1], "category": [2, 2]}
    explainer = Explainer(model, points, groups={"category": [2]})
    check_everything(explainer, points, model.predict(points), features, 0, Random(seed))


def test_continuous_columns_let_the_least_weight_matter():
    model = classifier([2, 0.5, 1e-9, 0], -1.25)
    assert Explainer(model, domain=Range(0, 1, whole=True)).why().features == (0,)
    explainer = Explainer(model, domain=Range(0, 1))
    assert explainer.why(effort=2000).features == (0, 1, 2)
    first, second = explainer.is_redundant(2).witness
    assert model.predict([first]) != model.predict([second])
    assert all(number == round(number, 3) for number in explainer.is_redundant(1).witness[0])
    assert explainer.is_monotone(2).holds is True
    assert explainer.is_monotone(2, increasing=False).holds is False


def test_a_wrong_sign_refutes_monotonicity_only_where_an_input_crosses():
    domain = {0: Range(0, 1, whole=True), 1: Range(0, 1), 2: Range(0, 1)}
    assert Explainer(classifier([10, -1, 1], -5), domain=domain).is_monotone(1).holds is True
    assert Explainer(classifier([10, -1, 1], -0.9), domain=domain).is_monotone(1).holds is False


def test_a_small_weight_matters_among_many_classes():
    random = np.random.default_rng(0)
    weights = random.normal(size=(5, 6)) * [1, 1, 1, 1, 1, 1e-7]
    model = classifier(weights, random.normal(size=5))
    first, second = Explainer(model, domain=Range(-2, 2)).is_redundant(5, effort=5000).witness
    assert model.predict([first]) != model.predict([second])


def test_continuous_shares_close_in_on_the_true_volume():
    def corner(size):  # of the cube of five dimensions, where the sum is below `size`
        terms = ((-1) ** k * math.comb(5, k) * (size - k) ** 5 for k in range(int(size) + 1))
        return sum(terms) / 120

    explainer, widths = Explainer(classifier([1] * 5, -1.75), domain=Range(0, 1)), []
    truth = corner(Fraction(7, 4))
    for effort in 0, 60, 3000:
        share = explainer.completions([], [0] * 5, effort=effort)
        assert share.lower <= truth <= share.upper
        pairs = explainer.completions([], effort=effort)
        assert pairs.lower <= truth**2 + (1 - truth) ** 2 <= pairs.upper
        widths.append(share.upper - share.lower)
    assert widths[0] > widths[1] > widths[2]
    assert widths[2] < 1e-3
    near = Explainer(regressor(np.ones(2), 0.0), domain=Range(0, 1), tolerance=0.5)
    pairs = near.completions([0], effort=1000)
    assert pairs.lower <= Fraction(3, 4) <= pairs.upper < pairs.lower + Fraction(1, 1000)


def test_the_rounding_band_is_undecided_or_ruled_on_by_the_library():
    model = classifier([0.1, 0.2, 0.3, 0.7], -0.6)
    points = np.array(list(itertools.product([0, 1], repeat=4)), float)
    kept = sum(model.predict(own[None])[0] == 1 for own in points)
    share = Explainer(model, domain=Range(0, 1, whole=True)).completions([], [1, 1, 1, 1])
    assert share.lower <= Fraction(int(kept), 16) <= share.upper


def test_a_mixed_table_agrees_with_sampling():
    random = np.random.default_rng(0)

    def draw(count):
        income = np.where(random.random(count) < 0.2, np.nan, random.uniform(0, 9, count))
        columns = {"income": income, "debt": random.integers(0, 200_001, count)}
        return pd.DataFrame(columns | {"job": random.choice(list("abc"), count)})

    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="constant"), FunctionTransformer(np.log1p)), [0]),
        (StandardScaler(), [1]),
        (OneHotEncoder(), [2]),
    )
    data, fresh = draw(500), draw(100_000)
    data["income"] = np.where(np.arange(500) < 100, np.nan, random.uniform(0, 9, 500))
    labels = data.income.fillna(0) + 3 * (data.job == "a") > data.debt / 20_000
    model = make_pipeline(steps, LogisticRegression()).fit(data, labels)
    domain = {"income": Range(0, 9, missing=True), "debt": Range(0, 200_000, whole=True)}
    explainer, row = Explainer(model, data, domain=domain), data.iloc[[200]]
    share = explainer.completions([], row, effort=2000)
    assert share.upper - share.lower < 1e-3
    assert share.estimate == pytest.approx(
        (model.predict(fresh) == model.predict(row)).mean(), 0.02
    )
    assert explainer.features(effort=5000).complete.all()
    assert explainer.is_monotone("debt", increasing=False).holds is True


def test_a_tolerance_through_a_curved_link():
    model = PoissonRegressor().fit([[0, 0], [1, 1]], [1, 2])
    model.coef_, model.intercept_ = np.array([1.0, 0.1]), 0.0  # Column 1 adds up to 0.2859.
    for tolerance, holds in (0.28, False), (0.29, True):
        explainer = Explainer(model, domain=Range(0, 1), tolerance=tolerance)
        assert explainer.is_sufficient([0]).holds is holds
