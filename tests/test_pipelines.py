"""Pipelines are copied exactly, or refused by the name of the step."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from faithful import assert_faithful, shuffled
from lightgbm import LGBMClassifier
from sklearn import preprocessing as pre
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from xgboost import XGBClassifier
from zoo import LIGHTGBM, MIXTURES, PIPELINES, REGRESSORS

import suffice
from suffice import BadInput, Range, UnsupportedModel
from suffice.readers.copy import Copy
from suffice.readers.load import read
from suffice.readers.self_check import self_check

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FULL, TEXT = ["age", "debt", "visits"], ["job", "town"]
NUMBERS = [*FULL, "income"]


@cache
def table():
    random, n = np.random.default_rng(0), 400
    X = pd.DataFrame(
        {
            "id": [f"A-{i}" for i in range(n)],
            "age": random.integers(18, 80, n),
            "debt": random.exponential(3, n) + 0.01,
            "job": random.choice(["NA", "007", "cook", "nurse", "rare"], n, p=[0.24] * 4 + [0.04]),
            "visits": random.poisson(1, n),
            "income": np.where(random.random(n) < 0.15, np.nan, random.normal(50, 20, n)),
            "town": pd.Series(random.choice(list("abc"), n)).mask(random.random(n) < 0.1),
            "owner": random.random(n) < 0.5,
            "empty": np.nan,
            "day": pd.date_range("2020-01-01", periods=n),
        }
    )
    score = X.age / 30 - X.debt / 3 + (X.job == "007") + X.town.isna() + (X.visits == 0)
    score += X.income.fillna(80) / 40 + X.owner + random.normal(0, 0.3, n)
    return X, (score > score.median()).astype(int)


def split(*parts, **settings):
    return ColumnTransformer([(f"part{i}", *part) for i, part in enumerate(parts)], **settings)


def on(columns, *steps):
    return split((make_pipeline(*steps), columns))


def function(func):
    return pre.FunctionTransformer(func)


def bins(encode):
    return pre.KBinsDiscretizer(4, encode=encode, quantile_method="linear")


def one_hot(**settings):
    return pre.OneHotEncoder(**settings)


SPARSE = split((one_hot(), TEXT), ("passthrough", FULL), sparse_threshold=1)
STEPS = {
    "standard": on(NUMBERS, SimpleImputer(add_indicator=True), pre.StandardScaler()),
    "unscaled": on(FULL, pre.StandardScaler(with_mean=False), pre.RobustScaler()),
    "clipped": on(FULL, pre.MinMaxScaler((-1, 2), clip=True), pre.MaxAbsScaler()),
    "empty column": on(["empty", *NUMBERS], SimpleImputer(strategy="median", add_indicator=True)),
    "kept empty": on(["empty", *NUMBERS], SimpleImputer(keep_empty_features=True)),
    "zero is missing": on(FULL, SimpleImputer(missing_values=0, add_indicator=True)),
    "indicator": split((MissingIndicator(), NUMBERS), ("passthrough", FULL)),
    "log": on(["age", "debt"], function(np.log), pre.StandardScaler()),
    "falling": on(FULL, function(np.sqrt), function(np.negative), function(np.exp)),
    "yeo-johnson": on(NUMBERS, pre.PowerTransformer(), SimpleImputer()),
    "box-cox": on(["age", "debt"], pre.PowerTransformer("box-cox")),
    "quantiles": on(FULL, pre.QuantileTransformer(n_quantiles=30, output_distribution="normal")),
    "bins": on(NUMBERS, SimpleImputer(), pre.StandardScaler(), bins("onehot")),
    "encoded bins": on(FULL[:2], bins("ordinal"), one_hot(drop="first")),
    "binarizer": on(FULL, pre.Binarizer(threshold=2)),
    "selection": make_pipeline(SPARSE, VarianceThreshold(0.1), SelectKBest(k=5)),
    "sparse": SPARSE,
    "sparse scaled": make_pipeline(SPARSE, pre.StandardScaler(with_mean=False)),
    "rare levels": on(TEXT, one_hot(min_frequency=30, handle_unknown="infrequent_if_exist")),
    "numeric levels": split((one_hot(drop="if_binary"), ["visits", "owner"]), ("drop", ["id"])),
    "filled text": on(TEXT, SimpleImputer(strategy="constant"), one_hot(handle_unknown="ignore")),
    "ordinal": on(TEXT, pre.OrdinalEncoder(encoded_missing_value=-1), pre.StandardScaler()),
    "target": on([*TEXT, "visits"], pre.TargetEncoder(cv=2)),
    "twice": split((one_hot(), ["visits"]), (pre.StandardScaler(), FULL), (bins("onehot"), [1])),
    "selectors": split(
        (SimpleImputer(), make_column_selector("^(age|income)$")),
        (one_hot(), np.arange(10) == 3),
        ("passthrough", slice(2, 3)),
        (pre.StandardScaler(), []),
        transformer_weights={"part0": -0.3, "part1": 2},
    ),
    "remainder": split(("drop", ["id", "day", *TEXT]), remainder=SimpleImputer()),
    "union": on(FULL, make_union(pre.StandardScaler(), "passthrough", pre.Binarizer())),
    "frames": make_pipeline(
        split((one_hot(sparse_output=False), TEXT), (SimpleImputer(), NUMBERS)),
        None,
        split((pre.StandardScaler(), ["part1__age"]), remainder="passthrough"),
        "passthrough",
    ).set_output(transform="pandas"),
}
LAST = {
    "forest": RandomForestClassifier(5, max_depth=4, random_state=0),
    "histogram": HistGradientBoostingClassifier(max_iter=5, max_leaf_nodes=8),
    "xgboost": XGBClassifier(n_estimators=5, max_depth=3, n_jobs=1),
    "lightgbm": LGBMClassifier(n_estimators=5, num_leaves=8, zero_as_missing=True, **LIGHTGBM),
    "linear": LogisticRegression(max_iter=500),
}


def fitted(steps, last="forest", X=None):
    own, y = table()
    return make_pipeline(clone(steps), clone(LAST[last])).fit(own if X is None else X, y)


@pytest.mark.parametrize("name", PIPELINES)
def test_deployed_models(name):
    assert_faithful(*PIPELINES[name](1))


@pytest.mark.parametrize("name", [*REGRESSORS, *MIXTURES])
def test_the_self_check_covers_every_kind_of_model(name):
    model, _ = (REGRESSORS | MIXTURES)[name]()
    copy = Copy(read(model))
    assert len(self_check(copy, None)) >= 100


@pytest.mark.parametrize(("turn", "name"), list(enumerate(STEPS)))
def test_steps_before_trees(turn, name):
    lasts = ["xgboost", "forest", "lightgbm"]
    for last in lasts if "sparse" in name else [lasts[turn % 3]]:
        assert_faithful(fitted(STEPS[name], last), table()[0], rows=2)


@pytest.mark.parametrize("name", ["log", "yeo-johnson", "quantiles", "zero is missing"])
def test_steps_before_trees_that_do_not_round(name):
    assert_faithful(fitted(STEPS[name], "histogram"), table()[0], rows=1)


@pytest.mark.parametrize("name", STEPS)
def test_steps_before_a_linear_model(name):
    model, X = fitted(STEPS[name], "linear"), shuffled(table()[0], 300, np.random.default_rng(0))
    copy = Copy(read(model))
    self_check(copy, None)
    scores = copy.model.scores(copy.schema.many(X).values)[:, 0]
    np.testing.assert_allclose(scores, model.decision_function(X), rtol=0, atol=1e-11)


def test_a_pipeline_on_arrays_pickles():
    X = table()[0][["job", "age", "debt"]].to_numpy()
    model = fitted(split((one_hot(), [0]), remainder=pre.StandardScaler()), X=X)
    explainer = pickle.loads(pickle.dumps(suffice.Explainer(model, X)))
    assert (explainer.predict(X) == model.predict(X)).all()
    flip = explainer.why_not(X[0].tolist())
    assert model.predict(flip.row[None])[0] == flip.prediction


def test_a_domain_holds_only_what_a_transform_is_defined_on():
    X, model = table()[0], fitted(STEPS["log"], "xgboost")
    assert suffice.Explainer(model).domain["debt"].low > 0
    assert suffice.Explainer(model, domain={"debt": Range(-5, 5)}).domain["debt"].low > 0
    with pytest.raises(BadInput, match=r"'debt' of the row is -1.0.* takes numbers above 0"):
        suffice.Explainer(model).why(X.iloc[[0]].assign(debt=-1.0))


@pytest.mark.parametrize(("name", "dtype"), [("standard", "float32"), ("log", "int16")])
def test_rows_in_which_the_model_computes_otherwise_are_refused(name, dtype):
    explainer = suffice.Explainer(fitted(STEPS[name]))
    with pytest.raises(BadInput, match=f"'age' is {dtype}, in which this model would compute"):
        explainer.predict(table()[0].astype({"age": dtype}))


def test_dropped_columns_may_hold_anything():
    X, model = table()[0], fitted(STEPS["standard"])
    odd = X.assign(id=[[1]] * len(X), job=np.inf, town="?", empty=pd.Timedelta(1))
    explainer = suffice.Explainer(model, odd)
    assert (explainer.predict(odd) == model.predict(X)).all()
    assert explainer.why(odd.iloc[0]).features == explainer.why(X.iloc[0]).features


def test_a_step_that_overwrites_its_input_leaves_ours_alone():
    X = table()[0][FULL].astype(float)
    model = fitted(pre.StandardScaler(copy=False), X=X.copy())
    explainer = suffice.Explainer(model, X)
    assert (explainer.predict(X) == model.predict(X.copy())).all()


class Scaler(pre.StandardScaler):
    pass


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (PCA(2), r"'it' \(PCA\) is not supported. Supported are the steps that treat each column"),
        (pre.PolynomialFeatures(), r"'it' \(PolynomialFeatures\)"),
        (pre.Normalizer(), r"'it' \(Normalizer\)"),
        (split((KNNImputer(), FULL)), r"'part0' \(KNNImputer\)"),
        (Scaler(), r"'it' \(Scaler\)"),
        (function(np.sin), "Its function sin is not known to be monotone"),
        (function(lambda x: x), "Its function <lambda>"),
        (make_pipeline(pre.StandardScaler(), one_hot()), "rescaled and then read as categories"),
        (make_pipeline(one_hot(dtype=np.float32), pre.MaxAbsScaler()), "encoded as float32"),
        (make_pipeline(one_hot(), SimpleImputer()), r"\(SimpleImputer\).* given a sparse matrix"),
        (pre.KBinsDiscretizer(2, strategy="uniform", dtype=np.float32), "rounds its input"),
    ],
)
def test_refusals_name_the_step(step, words):
    X, y = table()
    model = Pipeline([("it", step), ("last", clone(LAST["forest"]))]).fit(X[FULL], y)
    with pytest.raises(UnsupportedModel, match=words):
        read(model)


def test_incomplete_pipelines():
    with pytest.raises(BadInput, match="Pipeline is not fitted"):
        read(make_pipeline(pre.StandardScaler(), LogisticRegression()))
    with pytest.raises(UnsupportedModel, match="does not end in an estimator"):
        read(make_pipeline(pre.StandardScaler()).fit([[0], [1]]))
