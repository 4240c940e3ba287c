"""Global questions and counts on networks, against every input and the library's own predict."""

import warnings
from fractions import Fraction
from itertools import product
from random import Random

import numpy as np
import pytest
from every_pair import check_everything
from sklearn.datasets import load_breast_cancer
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, minmax_scale

from suffice import Explainer, Observed, OneOf, Range
from suffice.engines.network import engine
from suffice.engines.network.borders import BorderSampler


def fitted(model, X, y):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.fit(X, y)


def network(seed, inputs, classes=2, hidden=(5, 3), X=None):
    """Random weights, with the last bias set so that every class is likely. 0 is a regressor."""
    random = np.random.default_rng(seed)
    X = random.random((60, inputs)) if X is None else X
    model = (MLPClassifier if classes else MLPRegressor)(
        hidden_layer_sizes=hidden, max_iter=1, random_state=0
    )
    fitted(model, X, np.arange(len(X)) % (classes or 5))
    model.coefs_ = [random.normal(size=own.shape) for own in model.coefs_]
    model.intercepts_ = [random.normal(size=own.shape) / 2 for own in model.intercepts_]
    return centred(model, X)


def centred(model, X):
    for weights, bias in zip(model.coefs_[:-1], model.intercepts_, strict=False):
        X = np.maximum(X @ weights + bias, 0)
    model.intercepts_[-1] = 0.0123 - (X @ model.coefs_[-1]).mean(axis=0)
    return model


@pytest.fixture(params=["sampled", "proved"])
def either_way(request, monkeypatch):
    """Without sampling, the twin must find every pair, so a false proof has nowhere to hide."""
    if request.param == "proved":
        monkeypatch.setattr(BorderSampler, "pair", lambda *_: None)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.usefixtures("either_way")
def test_small_domains_equal_the_definitions(seed, classes):
    values = [(0, 1), (-1, 0, 1, 2), (-1.5, 0.25, 0.5), (0, 1, 2)]
    domain = [OneOf(0, 1), Range(-1, 2, whole=True), OneOf(*values[2]), Range(0, 2, whole=True)]
    points, tolerance = np.array(list(product(*values)), float), None if classes else 0.7
    model = network(seed, 4, classes, X=points)
    explainer = Explainer(model, domain=dict(enumerate(domain)), tolerance=tolerance)
    features = {column: [column] for column in range(4)}
    outcomes = model.predict(points)
    check_everything(explainer, points, outcomes, features, tolerance or 0, Random(seed))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("steps", ["scaled", "one-hot"])
@pytest.mark.usefixtures("either_way")
def test_pipelines_equal_the_definitions(seed, steps):
    points = np.array(list(product(range(3), range(2), range(4))), float)
    first = (StandardScaler() if steps == "scaled" else OneHotEncoder(sparse_output=False)).fit(
        points
    )
    inputs = first.transform(points)
    model = make_pipeline(first, network(seed, inputs.shape[1], X=inputs))
    features = {column: [column] for column in range(3)}
    explainer = Explainer(model, points)
    if steps == "scaled":
        check_everything(explainer, points, model.predict(points), features, 0, Random(seed))
    for column in features:
        table = model.predict(points).reshape(3, 2, 4)
        assert explainer.is_redundant(column).holds is (not np.ptp(table, axis=column).any())


@pytest.mark.parametrize("scale", [1e-6, 1.0, 1e6])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.usefixtures("either_way")
def test_no_proof_on_a_continuous_domain_is_refuted_by_a_grid(seed, scale):
    points = np.array(list(product(np.linspace(0, 1, 21), repeat=3)))
    for classes, tolerance in (2, None), (0, 0.3 * scale):
        model = network(seed, 3, classes)
        model.coefs_[-1] *= scale
        model.intercepts_[-1] *= scale
        table = model.predict(points).reshape(21, 21, 21)
        explainer = Explainer(model, domain=Range(0, 1), tolerance=tolerance)
        for column, sign in product(range(3), (1, -1)):
            fall = np.maximum.accumulate(sign * table, axis=column) - sign * table
            holds = explainer.is_monotone(column, sign > 0, effort=300).holds
            assert not holds or fall.max() <= (tolerance or 0)
            holds = explainer.is_sufficient({0, 1, 2} - {column}, effort=300).holds
            assert not holds or np.ptp(table, axis=column).max() <= (tolerance or 0)


def test_signs_along_paths_prove_monotony():
    model = network(0, 6)
    model.coefs_[1:] = map(np.abs, model.coefs_[1:])
    model.coefs_[0][0], model.coefs_[0][1] = abs(model.coefs_[0][0]), -abs(model.coefs_[0][1])
    explainer = Explainer(centred(model, np.full((1, 6), 0.5)), domain=Range(0, 1))
    verdicts = [explainer.is_monotone(c, up).holds for c in (0, 1) for up in (True, False)]
    assert verdicts == [True, False, False, True]


def test_a_column_that_feeds_only_a_dead_neuron_never_matters():
    model = network(1, 6)
    model.coefs_[0][0], model.intercepts_[0][0] = np.eye(5)[0], -20
    model = centred(model, np.full((1, 6), 0.5))
    assert Explainer(model, domain=Range(0, 1)).is_redundant(0).holds is True
    wide = dict.fromkeys(range(6), Range(0, 1)) | {0: Range(0, 40)}
    assert Explainer(model, domain=wide).is_redundant(0).holds is False


def test_a_faint_column_matters_at_the_border():
    model = network(2, 12)
    model.coefs_[0][3] *= 1e-8
    verdict = Explainer(model, domain=Range(0, 1)).is_redundant(3, effort=200)
    first, second = verdict.witness
    assert np.flatnonzero(first != second).tolist() == [3]
    assert len(set(model.predict([first, second]))) == 2


def test_a_tolerance_is_proved_up_to_the_greatest_move():
    model = network(3, 2, classes=0)
    table = model.predict(list(product(np.linspace(0, 1, 201), repeat=2))).reshape(201, 201)
    for factor in 0.95, 1.05:
        tolerance = factor * np.ptp(table, axis=0).max()
        explainer = Explainer(model, domain=Range(0, 1), tolerance=tolerance)
        assert explainer.is_sufficient([1]).holds is (factor > 1)


def test_every_column_of_a_trained_network_is_decided():
    X, y = load_breast_cancer(return_X_y=True)
    model = MLPClassifier((16, 8), learning_rate_init=1e-2, max_iter=30, random_state=0)
    model = fitted(model, minmax_scale(X), y)
    assert Explainer(model, domain=Range(0, 1)).features(effort=20_000).complete.all()


def test_many_batches_are_counted_exactly():
    points = np.array(list(product((0.0, 1.0), repeat=17)))
    model = network(4, 17, classes=3, hidden=(8, 8))
    outcomes, explainer = model.predict(points), Explainer(model, domain=Range(0, 1, whole=True))
    share = explainer.completions([], points[0], time_limit=None)
    assert share.lower == share.upper == Fraction(int((outcomes == outcomes[0]).sum()), 2**17)
    for held in 0, 2, 15:
        lines = outcomes.reshape(2**held, -1)
        pairs = sum(int(((lines == c).sum(axis=1) ** 2).sum()) for c in range(3))
        truth = Fraction(pairs, lines.size * lines.shape[1])
        share = explainer.completions(range(held), time_limit=None)
        assert share.lower == share.upper == truth
        share = explainer.completions(range(held), effort=400)
        assert 0 < share.lower <= truth <= share.upper < 1
        assert not share.complete


@pytest.mark.parametrize("classes", [0, 2])
def test_counts_follow_frequencies_gaps_and_observed_groups(classes):
    random = np.random.default_rng(5)
    X = random.integers(4, size=(12, 4)).astype(float)
    X[:3, 0] = np.nan
    imputer, tolerance = SimpleImputer().fit(X), None if classes else 0.5
    model = make_pipeline(imputer, network(5, 4, classes, X=imputer.transform(X)))
    explainer = Explainer(model, X, groups={"both": Observed([2, 3])}, tolerance=tolerance)
    points = np.array([[a, b, *c] for a, b, c in product(X[:, 0], X[:, 1], X[:, 2:])])
    table = model.predict(points).reshape(12, 12, 12)
    own = model.predict(X[3:4])[0]
    near = np.abs(table[:, 3] - own) <= (tolerance or 0)
    share = explainer.completions([1], X[3], measure="columns")
    assert share.lower == share.upper == Fraction(int(near.sum()), near.size)
    lines = table.reshape(12, -1)
    near = np.abs(lines[:, None] - lines[:, :, None]) <= (tolerance or 0)
    share = explainer.completions([0], measure="columns")
    assert share.lower == share.upper == Fraction(int(near.sum()), near.size)


def test_bounds_on_a_continuous_domain_tighten():
    model, row = network(6, 3), np.full(3, 0.5)
    outcomes = model.predict(np.random.default_rng(0).random((200_000, 3)))
    truth, explainer = (
        (outcomes == model.predict([row])).mean(),
        Explainer(model, domain=Range(0, 1)),
    )
    brief, longer = (explainer.completions([], row, effort=effort) for effort in (1000, 10_000))
    assert brief.lower <= longer.lower <= truth <= longer.upper <= brief.upper
    assert longer.upper - longer.lower < min(brief.upper - brief.lower, 0.3)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_bounds_from_tails_hold_the_exact_share(seed, classes, monkeypatch):
    monkeypatch.setattr(engine, "_MOST_LISTED", 0)
    points = np.array(list(product(range(3), repeat=9)), float)
    model, tolerance = network(seed, 9, classes, X=points), None if classes else 2.0
    explainer = Explainer(model, domain=Range(0, 2, whole=True), tolerance=tolerance)
    outcomes = model.predict(points)
    truth = Fraction(int((abs(outcomes - outcomes[seed]) <= (tolerance or 0)).sum()), len(points))
    for effort in 30, 300, 3000:
        share = explainer.completions([], points[seed], effort=effort)
        assert share.lower <= truth <= share.upper
    assert share.upper - share.lower < 0.9


def test_tails_bound_a_share_among_hundreds_of_columns():
    model, row = network(7, 300, hidden=(8,)), np.full(300, 0.5)
    model.intercepts_[-1] += 3
    explainer = Explainer(model, domain=Range(0, 1), radius=0.01)
    assert explainer.is_sufficient([], row).holds is False
    assert 0.999 < explainer.completions([], row, effort=200).lower < 1
