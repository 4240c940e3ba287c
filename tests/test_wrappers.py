"""Linear models and wrappers are copied faithfully, or refused by name."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import linear_model as linear
from sklearn import model_selection as selection
from sklearn import preprocessing, svm
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV as Calibrated
from sklearn.compose import TransformedTargetRegressor as Transformed
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import (
    GradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    StackingClassifier,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier as Fixed
from sklearn.model_selection import TunedThresholdClassifierCV as Tuned
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier, XGBRegressor
from zoo import CATBOOST, LIGHTGBM

from suffice import BadInput, UnsupportedModel
from suffice.decisions.choose import choose
from suffice.readers import from_linear
from suffice.readers.copy import Copy
from suffice.readers.load import read
from suffice.readers.self_check import check_link

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(150, 3)), columns=["age", "net income", "debt"])
SIGNAL = X.to_numpy() @ [1.5, -1, 0.5] + RANDOM.normal(size=len(X))
BITS, THREE, AMOUNT = (SIGNAL > 0) * 1, np.digitize(SIGNAL, [-1, 1]), np.exp(SIGNAL / 3)
WORDS = np.array(["bad", "good"])[BITS]
PROBES = np.vstack([X, RANDOM.normal(size=(300, 3)) * 2])

FOREST = RandomForestClassifier(5, max_depth=3, random_state=0)
BOOSTED = GradientBoostingClassifier(n_estimators=6, random_state=0)
XGB = XGBClassifier(n_estimators=6, max_depth=2, n_jobs=1)
LGBM = LGBMClassifier(n_estimators=6, num_leaves=4, **LIGHTGBM)
LOGISTIC = linear.LogisticRegression()
SCALED = make_pipeline(preprocessing.StandardScaler(), LOGISTIC)
DEPTHS = {"max_depth": [2, 3]}


def fit(model, y, rows=X):
    with warnings.catch_warnings(action="ignore"):
        return clone(model).fit(rows, y)


def vote(*members, **options):
    named = [(f"member{i}", member) for i, member in enumerate(members)]
    if is_classifier(members[0]):
        return VotingClassifier(named, **{"voting": "soft"} | options)
    return VotingRegressor(named, **options)


def ask(model, method, rows):
    with warnings.catch_warnings(action="ignore"):
        return getattr(model, method)(pd.DataFrame(rows, columns=X.columns))


def alike(ours, theirs):
    """The last digits of a matrix product depend on how the rows lie in memory."""
    return ours.dtype == theirs.dtype and np.allclose(ours, theirs, rtol=1e-13, atol=1e-14)


def at_the_border(model):
    """Pairs of neighbouring rows that the model tells apart."""
    labels = ask(model, "predict", PROBES)
    low, high = PROBES[labels == labels[0]][:8], PROBES[labels != labels[0]][:8]
    low, high = low[: len(high)], high[: len(low)]
    for _ in range(55 if len(low) else 0):
        middle = (low + high) / 2
        stays = (ask(model, "predict", middle) == labels[0])[:, None]
        low, high = np.where(stays, middle, low), np.where(stays, high, middle)
    return np.vstack([low, high])


def assert_faithful(model, border=False):
    reading = pickle.loads(pickle.dumps(read(model)))
    with warnings.catch_warnings(action="error"):
        copy = Copy(reading)
        apart = np.abs(copy.model.scores(PROBES) - copy.scores(PROBES)).max(axis=1)
        assert (apart <= copy.model.error(PROBES)).all()
        if reading.classes is None:
            check_link(copy, None, PROBES)
            assert alike(copy.predict(PROBES), ask(model, "predict", PROBES))
            return
        decision = choose(copy, None, None, None)
        labels = ask(model, "predict", PROBES)
        assert np.array_equal(decision.classes[decision.outcomes(PROBES)], labels)
        assert np.array_equal(copy.predict(PROBES), labels)
        if reading.has_chances:
            assert alike(copy.chances(PROBES), ask(model, "predict_proba", PROBES))
        if reading.has_chances and len(reading.classes) == 2:
            check_link(copy, 0, PROBES)
            check_link(copy, 1, PROBES)
    if border:
        rows = at_the_border(model)
        ours, doubtful = decision.rule.decide(copy.model.scores(rows), copy.model.error(rows))
        assert ((decision.classes[ours] == ask(model, "predict", rows)) | doubtful).all()


@pytest.mark.parametrize("kind", sorted(from_linear.TYPES, key=str), ids=lambda kind: kind.__name__)
@pytest.mark.filterwarnings("ignore:Class PassiveAggressive")
def test_every_linear_model(kind):
    model = kind()
    quick = {"kernel": "linear", "max_subpopulation": 20, "Cs": 2, "cv": 2, "random_state": 0}
    model.set_params(**{key: quick[key] for key in quick.keys() & model.get_params().keys()})
    targets = [WORDS, THREE][: 1 if kind is svm.SVC else 2] if is_classifier(model) else [AMOUNT]
    for y in targets:
        assert_faithful(fit(model, y))


MODELS = {
    "logistic": (LOGISTIC, WORDS),
    "support vectors": (svm.SVC(kernel="linear", C=30), WORDS),
    "no intercept": (svm.LinearSVC(fit_intercept=False), THREE),
    "huber": (linear.SGDClassifier(loss="modified_huber", alpha=0.1, random_state=0), WORDS),
    "log loss": (linear.SGDClassifier(loss="log_loss", alpha=0.1, random_state=0), WORDS),
    "discriminant": (LinearDiscriminantAnalysis(), THREE),
    "tweedie": (linear.TweedieRegressor(power=1.5), AMOUNT),
    "grid": (selection.GridSearchCV(FOREST, DEPTHS, cv=2), WORDS),
    "random search": (selection.RandomizedSearchCV(XGB, DEPTHS, n_iter=1, cv=2), THREE),
    "halving": (selection.HalvingGridSearchCV(BOOSTED, DEPTHS, cv=2, random_state=0), WORDS),
    "fixed": (Fixed(FOREST), WORDS),
    "fixed first": (Fixed(BOOSTED, threshold=0.3, pos_label="bad"), WORDS),
    "fixed score": (Fixed(svm.LinearSVC(), threshold=0.4, pos_label="bad"), WORDS),
    "fixed raw sum": (Fixed(LGBM, threshold=0.2, response_method="decision_function"), BITS),
    "fixed float32": (Fixed(XGB, threshold=np.float64(0.3), pos_label=0), BITS),
    "tuned": (Tuned(SCALED, cv=2, thresholds=9), WORDS),
    "tuned calibrated": (Tuned(Calibrated(LOGISTIC, method="isotonic", cv=2), cv=2), WORDS),
    "fixed vote": (Fixed(vote(LOGISTIC, FOREST), threshold=0.3, pos_label="bad"), WORDS),
    "vote": (vote(SCALED, "drop", FOREST, BOOSTED, weights=[2, 9, 1, 0]), WORDS),
    "vote of libraries": (vote(LGBM, XGB, CatBoostClassifier(4, depth=2, **CATBOOST)), WORDS),
    "vote of two scores": (
        vote(LOGISTIC, clone(LGBM).set_params(objective="multiclass", num_class=2)),
        WORDS,
    ),
    "nested vote": (vote(vote(LOGISTIC, FOREST), Calibrated(svm.LinearSVC(), cv=2)), WORDS),
    "vote of thresholds": (vote(Fixed(FOREST, threshold=0.9), LOGISTIC), WORDS),
    "vote of forests": (
        vote(FOREST, clone(FOREST).set_params(n_estimators=2), weights=[1, 3]),
        THREE,
    ),
    "calibrated vote": (Calibrated(vote(LOGISTIC, FOREST), cv=2, ensemble=False), WORDS),
    "calibrated twice": (Calibrated(Calibrated(XGB, cv=2, ensemble=False), cv=2), BITS),
    "vote in pipeline": (
        make_pipeline(preprocessing.MinMaxScaler(), vote(LOGISTIC, FOREST)),
        WORDS,
    ),
    "many tempered": (Calibrated(LOGISTIC, method="temperature", cv=2, ensemble=False), THREE),
    "log target": (Transformed(linear.Ridge(), func=np.log1p, inverse_func=np.expm1), AMOUNT),
    "scaled target": (
        Transformed(
            XGBRegressor(n_estimators=5, n_jobs=1), transformer=preprocessing.MinMaxScaler()
        ),
        AMOUNT,
    ),
    "mean": (
        vote(
            RandomForestRegressor(3, random_state=0),
            XGBRegressor(n_estimators=5, n_jobs=1),
            LGBMRegressor(n_estimators=5, **LIGHTGBM),
            weights=[1, 2, 3],
        ),
        AMOUNT,
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_copies_agree_up_to_the_border(name):
    assert_faithful(fit(*MODELS[name]), border=True)


@pytest.mark.parametrize("folds", [False, True])
@pytest.mark.parametrize("method", ["sigmoid", "isotonic", "temperature"])
@pytest.mark.parametrize("inner", [FOREST, XGB, LOGISTIC], ids=["forest", "float32", "linear"])
def test_calibration(inner, method, folds):
    model = fit(Calibrated(inner, method=method, cv=2, ensemble=folds), BITS)
    assert_faithful(model, border=inner is LOGISTIC)


def test_wrappers_around_fitted_models():
    frozen = FrozenEstimator(fit(FOREST, WORDS))
    assert_faithful(frozen)
    assert_faithful(Fixed(frozen.estimator, threshold=0.2))
    assert_faithful(fit(Calibrated(frozen), WORDS))


def test_float32_and_sparse_weights():
    single = fit(LOGISTIC, WORDS, X.astype(np.float32))
    assert read(single).scorer.roundoff == 2.0**-24
    assert_faithful(single)
    assert_faithful(fit(LOGISTIC, THREE).sparsify())


def test_no_sum_overflows():
    model = fit(linear.Ridge(), AMOUNT * 1e12)
    largest = read(model).columns[0].largest
    assert abs(ask(model, "predict", [largest * np.sign(model.coef_)])[0]) < 1e30


def test_the_users_model_is_left_alone(capfd):
    model = fit(vote(clone(FOREST).set_params(n_jobs=2, verbose=1), LOGISTIC), WORDS)
    before, _ = pickle.dumps(model), capfd.readouterr()
    Copy(read(model)).predict(PROBES)
    assert capfd.readouterr() == ("", "")
    assert pickle.dumps(model) == before


def test_members_that_read_sparse_rows_differently():
    steps = preprocessing.KBinsDiscretizer(3, strategy="uniform")
    boosted = XGBRegressor(n_estimators=5, n_jobs=1)
    assert_faithful(fit(make_pipeline(steps, vote(boosted, boosted)), AMOUNT))
    with pytest.raises(UnsupportedModel, match="unlike members"):
        read(fit(make_pipeline(steps, MODELS["mean"][0]), AMOUNT))


class Altered(linear.LogisticRegression):
    pass


REFUSED = {
    "voting='hard'": (vote(LOGISTIC, FOREST, voting="hard"), WORDS),
    "negative weight": (vote(LOGISTIC, FOREST, weights=[2, -1]), WORDS),
    "more than two classes is supported only over": (vote(LOGISTIC, FOREST), THREE),
    "its Ridge is not one": (vote(linear.Ridge(), linear.Lasso()), AMOUNT),
    "KNeighborsClassifier is not": (vote(LOGISTIC, KNeighborsClassifier()), WORDS),
    "probabilities of XGBClassifier": (
        Fixed(clone(XGB).set_params(objective="binary:hinge")),
        BITS,
    ),
    "StackingClassifier feeds": (StackingClassifier([("a", LOGISTIC)], cv=2), WORDS),
    "only with method='temperature'": (Calibrated(LOGISTIC, cv=2), THREE),
    "falling sigmoid": (Calibrated(FrozenEstimator(fit(LOGISTIC, 1 - BITS))), BITS),
    "themselves calibrated averages": (Calibrated(vote(LOGISTIC, FOREST), cv=2), WORDS),
    "function square": (Transformed(linear.Ridge(), func=np.sqrt, inverse_func=np.square), AMOUNT),
    "PowerTransformer": (Transformed(transformer=preprocessing.PowerTransformer()), AMOUNT),
    "refit=True": (selection.GridSearchCV(FOREST, DEPTHS, cv=2, refit=False), WORDS),
    "kernel='rbf'": (svm.SVC(), WORDS),
    "votes on each pair": (svm.SVC(kernel="linear"), THREE),
    "several targets": (linear.Ridge(), np.c_[AMOUNT, AMOUNT]),
    "predicts several": (linear.RidgeClassifier(), np.c_[BITS, 1 - BITS]),
    "subclass of LogisticRegression": (Altered(), WORDS),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_cause(message):
    with pytest.raises(UnsupportedModel, match=message):
        read(fit(*REFUSED[message]))


@pytest.mark.parametrize("name", ["logistic", "grid", "fixed", "tuned", "vote", "log target"])
def test_unfitted_models_are_told_so(name):
    with pytest.raises(BadInput, match="not fitted"):
        read(MODELS[name][0])
