"""A reader's copy agrees with the library wherever the two could part, or the reader refuses."""

from __future__ import annotations

import pickle
import subprocess
import sys
import warnings
from functools import cache

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import config_context, ensemble
from sklearn.base import clone, is_regressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier
from xgboost import XGBClassifier, XGBRegressor, XGBRFClassifier, XGBRFRegressor
from zoo import CATBOOST, LIGHTGBM, ZOO

from suffice.errors import BadInput, UnsupportedModel
from suffice.models.trees import LEAF, Trees
from suffice.readers.load import read
from suffice.readers.nodes import Nodes, assemble
from suffice.readers.reading import Reading
from suffice.readers.refusals import Damaged
from suffice.readers.rounding import cut_at_most, cut_below, same_float32

TINY = float(np.float32(1e-35))
SHAPES = {
    "identity": lambda s: s,
    "sigmoid": lambda s: 1 / (1 + np.exp(-s)),
    "softmax": lambda s: np.exp(s) / np.exp(s).sum(axis=1, keepdims=True),
    "exp": np.exp,
    "softplus": lambda s: np.log1p(np.exp(s)),
    "signed_square": lambda s: s * np.abs(s),
}


@cache
def table(classes: int | None = 2, gaps: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Columns with gaps, with zeros between both signs, with large integers, and a plain one."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    X[:, 1] = X[:, 1].round()
    gap = rng.random(300) < 0.2
    signal = X.sum(axis=1) + 3 * gap + 2 * (X[:, 1] == 0) + rng.normal(size=300)
    X[:, 2] = (X[:, 2] * 1e8).round()
    if gaps:
        X[gap, 0] = np.nan
    if classes is None:
        return X, np.exp(signal / 4)
    return X, signal.argsort().argsort() ** 2 * classes // 300**2


def walk(trees: Trees, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scores, and for each node a row that reaches it (row 0 if none does)."""
    scores = np.tile(trees.intercept, (len(rows), 1))
    visitor = np.zeros(len(trees.left), int)
    for root, output in zip(trees.start, trees.output, strict=False):
        pending = [(root, np.arange(len(rows)))]
        while pending:
            node, here = pending.pop()
            if len(here) == 0:
                continue
            visitor[node] = here[0]
            if trees.left[node] == LEAF:
                scores[here, output : output + trees.value.shape[1]] += trees.value[node]
                continue
            x = rows[here, trees.input[node]]
            in_hole = trees.hole_is_missing[node] & (trees.hole[0] <= x) & (x <= trees.hole[1])
            left = np.where(np.isnan(x) | in_hole, trees.missing_left[node], x <= trees.cut[node])
            pending += (trees.left[node], here[left]), (trees.right[node], here[~left])
    return scores, visitor


def probes(reading: Reading, X) -> np.ndarray:
    """The rows, and at each split a row that reaches it, set to every value that is awkward."""
    trees, rows = reading.scorer, np.asarray(X, float)
    _, visitor = walk(trees, rows)
    made = [rows]
    for node in np.flatnonzero(trees.left != LEAF):
        column = reading.columns[trees.input[node]]
        edges = np.array([trees.cut[node], 0, TINY, -TINY, *trees.hole])
        edges = edges[np.abs(edges) < column.largest]
        values = [*edges, *np.nextafter(edges, np.inf), *np.nextafter(edges, -np.inf)]
        values += [column.largest, -column.largest] + [np.nan] * column.takes_missing
        made.append(np.tile(rows[visitor[node]], (len(values), 1)))
        made[-1][:, trees.input[node]] = values
    return np.concatenate(made)


def assert_well_formed(trees: Trees) -> None:
    split = np.flatnonzero(trees.left != LEAF)
    children = np.concatenate([trees.left[split], trees.right[split]])
    assert sorted([*children, *trees.start[:-1]]) == list(range(trees.start[-1]))
    assert (children > np.tile(split, 2)).all()
    owner = np.searchsorted(trees.start, np.arange(trees.start[-1]), side="right")
    assert (owner[children] == owner[np.tile(split, 2)]).all()
    assert not trees.value[split].any()
    assert not np.delete(trees.input, split).any()


def assert_faithful(reading: Reading, predict, X) -> None:
    """`predict` is what the user would call."""
    assert_well_formed(reading.scorer)
    rows = probes(reading, X)
    given = pd.DataFrame(rows, columns=X.columns) if isinstance(X, pd.DataFrame) else rows
    scores, _ = walk(reading.scorer, rows)
    with warnings.catch_warnings(action="error"):
        original = pickle.loads(pickle.dumps(reading.original))
        assert np.abs(scores - original.scores(given)).max() <= reading.scorer.error
        reported = original.predict(given)
    assert reading.scorer.error < 1e4 * reading.link.roundoff * max(1, np.abs(scores).max())
    with np.errstate(all="ignore"):
        expected = np.ravel(predict(given))
    if reading.classes is None:
        np.testing.assert_allclose(reported, expected, rtol=1e-12)
        linked = SHAPES[reading.link.shape](scores / reading.link.divisor)
        np.testing.assert_allclose(linked[:, 0], expected, rtol=1e-5, atol=1e-5)
        return
    assert (reported == expected).all()
    if scores.shape[1] == 1:
        scores = np.column_stack([np.full(len(rows), reading.boundary), scores])
    ranked = np.sort(scores)
    clear = ranked[:, -1] - ranked[:, -2] > 2 * reading.scorer.error + 32 * reading.link.roundoff
    assert clear.mean() > 0.5
    decided = clear | reading.plain_vote
    assert (reading.classes[scores.argmax(axis=1)] == expected)[decided].all()


def assert_copies(model, X) -> Reading:
    reading = read(model)
    assert_faithful(reading, model.predict, X)
    if hasattr(model, "feature_importances_"):
        np.testing.assert_array_equal(reading.importance, model.feature_importances_)
    assert reading.importance.shape == (X.shape[1],)
    names = list(X.columns) if isinstance(X, pd.DataFrame) else list(range(X.shape[1]))
    assert [column.name for column in reading.columns] == names
    return reading


def xgb(kind=XGBClassifier, **settings):
    return kind(**{"n_estimators": 5, "max_depth": 3, "n_jobs": 1, **settings})


def lgbm(kind=LGBMClassifier, **settings):
    return kind(**{"n_estimators": 5, "num_leaves": 7, **LIGHTGBM, **settings})


def cat(kind=CatBoostClassifier, **settings):
    return kind(**{"iterations": 5, "depth": 3, "learning_rate": 0.5, **CATBOOST, **settings})


def scikit(name: str, **settings):
    size = "max_iter" if name.startswith("Hist") else "n_estimators"
    return getattr(ensemble, name)(**{size: 4, "random_state": 0, **settings})


CLASSIFIERS = {
    "tree": DecisionTreeClassifier(random_state=0),
    "extra tree": ExtraTreeClassifier(max_depth=6, random_state=0),
    "best-first forest": scikit("RandomForestClassifier", max_leaf_nodes=12),
    "extra trees": scikit("ExtraTreesClassifier", max_depth=5),
    "bagging": scikit("BaggingClassifier", max_features=3, max_samples=40),
    "adaboost": scikit("AdaBoostClassifier", estimator=DecisionTreeClassifier(max_depth=2)),
    "boosting": scikit("GradientBoostingClassifier"),
    "boosting from zero": scikit("GradientBoostingClassifier", init="zero"),
    "histogram": scikit("HistGradientBoostingClassifier"),
    "xgboost": xgb(),
    "xgboost pruned": xgb(tree_method="exact", gamma=4, max_depth=6),
    "xgboost lossguide": xgb(grow_policy="lossguide", max_leaves=7, max_depth=0),
    "xgboost dart": xgb(booster="dart", rate_drop=0.5),
    "xgboost forest": xgb(XGBRFClassifier),
    "xgboost missing 0": xgb(missing=0),
    "xgboost missing -1": xgb(missing=-1),
    "xgboost missing 0.1": xgb(missing=0.1),
    "lightgbm": lgbm(),
    "lightgbm zeros": lgbm(zero_as_missing=True),
    "lightgbm no missing": lgbm(use_missing=False),
    "lightgbm dart": lgbm(boosting_type="dart"),
    "lightgbm forest": lgbm(boosting_type="rf", subsample=0.7, subsample_freq=1),
    "lightgbm without splits": lgbm(min_child_samples=1000),
    "catboost": cat(),
    "catboost max": cat(nan_mode="Max"),
    "catboost many borders": cat(border_count=1000, iterations=12),
    "catboost depthwise": cat(grow_policy="Depthwise", min_data_in_leaf=40, nan_mode="Max"),
    "catboost without splits": cat(grow_policy="Depthwise", min_data_in_leaf=1000),
    "catboost lossguide": cat(grow_policy="Lossguide", depth=6, max_leaves=9),
}
OTHERS = {
    "exponential": (2, scikit("GradientBoostingClassifier", loss="exponential")),
    "logitraw": (2, xgb(objective="binary:logitraw")),
    "hinge": (2, xgb(objective="binary:hinge")),
    "tiny base_score": (2, xgb(base_score=1e-9, min_child_weight=0, max_delta_step=4)),
    "large base_score": (2, xgb(base_score=1 - 1e-7, min_child_weight=0, max_delta_step=4)),
    "catboost counted classes": (3, cat(classes_count=5)),
    "softmax": (3, xgb(objective="multi:softmax")),
    "steep sigmoid": (2, lgbm(sigmoid=2.5)),
    "cross entropy": (2, lgbm(objective="cross_entropy")),
    "lightgbm two scores": (2, lgbm(objective="multiclass", num_class=2)),
    "catboost two scores": (2, cat(loss_function="MultiClass")),
    "catboost class order": (3, cat(class_names=[2, 0, 1])),
    "catboost unseen class": (3, cat(class_names=[2, 7, 0, 1])),
    "catboost cross entropy": (2, cat(loss_function="CrossEntropy")),
    "focal": (2, cat(loss_function="Focal:focal_alpha=0.3;focal_gamma=2")),
    "one against all": (3, cat(loss_function="MultiClassOneVsAll")),
    "tree regressor": (None, DecisionTreeRegressor(max_depth=4)),
    "forest regressor": (None, scikit("RandomForestRegressor", max_depth=4)),
    "extra regressor": (None, scikit("ExtraTreesRegressor", max_depth=4)),
    "bagging regressor": (None, scikit("BaggingRegressor", max_features=2, max_samples=30)),
    "boosting regressor": (None, scikit("GradientBoostingRegressor", loss="huber")),
    "histogram poisson": (None, scikit("HistGradientBoostingRegressor", loss="poisson")),
    "xgboost regressor": (None, xgb(XGBRegressor)),
    "xgboost forest regressor": (None, xgb(XGBRFRegressor)),
    "xgboost poisson": (None, xgb(XGBRegressor, objective="count:poisson")),
    "xgboost absolute": (None, xgb(XGBRegressor, objective="reg:absoluteerror")),
    "xgboost chances": (2, xgb(XGBRegressor, objective="binary:logistic")),
    "lightgbm regressor": (None, lgbm(LGBMRegressor)),
    "lightgbm tweedie": (None, lgbm(LGBMRegressor, objective="tweedie")),
    "lightgbm sqrt": (None, lgbm(LGBMRegressor, reg_sqrt=True)),
    "lightgbm softplus": (2, lgbm(LGBMRegressor, objective="cross_entropy_lambda")),
    "catboost regressor": (None, cat(CatBoostRegressor)),
    "catboost poisson": (None, cat(CatBoostRegressor, loss_function="Poisson")),
}


def fitted(model, classes: int | None = 2):
    rejects_gaps = type(model).__name__.startswith(("Ada", "GradientBoosting"))
    X, y = table(classes, gaps=not rejects_gaps)
    copied = model.copy() if isinstance(model, catboost.CatBoost) else clone(model)
    return copied.fit(X, y), X


@pytest.mark.parametrize("name", ZOO)
def test_zoo_is_copied(name):
    assert_copies(*ZOO[name](0))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifier_is_copied(name, classes):
    model, X = fitted(CLASSIFIERS[name], classes)
    reading = assert_copies(model, X)
    assert reading.columns[0].takes_missing == np.isnan(X).any()
    linked = SHAPES[reading.link.shape](walk(reading.scorer, X)[0] / reading.link.divisor)
    np.testing.assert_allclose(linked[:, -1], model.predict_proba(X)[:, -1], atol=1e-6)


@pytest.mark.parametrize("name", OTHERS)
def test_objective_is_copied(name):
    classes, model = OTHERS[name]
    reading = assert_copies(*fitted(model, classes))
    assert (reading.classes is None) == is_regressor(model)


@pytest.mark.parametrize("model", [scikit("BaggingClassifier"), lgbm(), cat()], ids=type)
def test_labels_and_names_are_the_users(model):
    X, y = table(3)
    frame = pd.DataFrame(X, columns=["é", "b", "a", "0"])
    assert_copies(model.fit(frame, np.array(["z", "x", "y"])[y]), frame)


def test_bagging_places_a_member_that_missed_a_class():
    X, y = table(3)
    with config_context(enable_metadata_routing=True):  # Members then see only their own draw.
        model = scikit("BaggingClassifier", n_estimators=9, max_samples=4).fit(X, y)
    assert any(len(member.classes_) < 3 for member in model.estimators_)
    assert_copies(model, X)


def test_catboost_threshold_scale_and_bias_are_followed():
    model, X = fitted(cat())
    model.set_probability_threshold(0.3)
    model.set_scale_and_bias(-1.7, 0.4)
    assert assert_copies(model, X).boundary == pytest.approx(np.log(0.3 / 0.7))
    model.set_probability_threshold(1.0)
    with pytest.raises(UnsupportedModel, match="probability threshold 1"):
        read(model)


def test_xgboost_booster_uses_the_trees_after_its_best_round():
    model, X = ZOO["xgb_early_stopping"](0)
    booster = model.get_booster()
    reading = read(booster)
    assert len(reading.scorer.output) > len(read(model).scorer.output) == model.best_iteration + 1
    assert_faithful(reading, lambda rows: booster.predict(xgboost.DMatrix(rows)) > 0.5, X)
    np.testing.assert_array_equal(reading.importance, model.feature_importances_)


def test_lightgbm_booster_stops_at_its_best_round():
    X, y = table()
    booster = lightgbm.train(
        {"objective": "binary", "learning_rate": 0.9, "num_leaves": 7, **LIGHTGBM},
        lightgbm.Dataset(X[:200], y[:200]),
        valid_sets=[lightgbm.Dataset(X[200:], y[200:])],
        callbacks=[lightgbm.early_stopping(3, verbose=False)],
        keep_training_booster=True,
    )
    reading = read(booster)
    assert len(reading.scorer.output) == booster.best_iteration < booster.num_trees()
    assert_faithful(reading, lambda rows: booster.predict(rows) > 0.5, X)


def test_pure_missing_tests_have_no_finite_cut():
    X, _ = table()
    for model in lgbm(), DecisionTreeClassifier(), scikit("HistGradientBoostingClassifier"):
        assert read(model.fit(X, np.isnan(X[:, 0]))).scorer.cut[0] == np.inf


@pytest.mark.parametrize(
    "model",
    [
        scikit("RandomForestClassifier", verbose=2, n_jobs=2),
        xgb(verbosity=3),
        lgbm(verbose=2),
        cat(verbose=True),
    ],
    ids=type,
)
def test_a_verbose_model_is_read_and_asked_in_silence_and_left_alone(model, capfd):
    X = pd.DataFrame(table()[0], columns=list("abcd"))
    before = dict(vars(model.fit(X, table()[1])))
    capfd.readouterr()
    original = read(model).original
    original.predict(X)
    original.scores(X)
    assert capfd.readouterr() == ("", "")
    assert vars(model).keys() == before.keys()
    assert all(vars(model)[key] is value for key, value in before.items())


def test_no_library_is_imported_until_it_is_needed():
    heavy = "{'sklearn', 'xgboost', 'lightgbm', 'catboost'}"
    code = f"import sys, suffice.readers.load; sys.exit(len({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_float32_cuts_are_the_last_values_that_go_left():
    rng = np.random.default_rng(0)
    narrow = rng.integers(0, 0x7F800000, 2000, np.uint32).view(np.float32).astype(float)
    ends = [0, 2.0**-149, 2.0**-150, 2.0**-126, 1, float(np.finfo(np.float32).max), 1e300]
    exact = np.concatenate([narrow, ends, rng.normal(size=500)])
    thresholds = np.concatenate([exact, -exact, np.nextafter(exact, 0)])
    for pull_back, goes_left in (cut_at_most, np.less_equal), (cut_below, np.less):
        cut = pull_back(thresholds)
        with np.errstate(over="ignore"):
            assert goes_left(cut.astype(np.float32), thresholds).all()
            assert not goes_left(np.nextafter(cut, np.inf).astype(np.float32), thresholds).any()
    assert same_float32(0.0) == (-(2.0**-150), 2.0**-150)


def one_tree(left, right) -> Trees:
    count = len(left)
    zeros, values = np.zeros(count, int), np.arange(count, dtype=float)
    nodes = Nodes(
        np.array([count]),
        np.array(left),
        np.array(right),
        zeros,
        values,
        zeros > 0,
        values[:, None],
    )
    return assemble(nodes, 1, np.zeros(1))


def test_a_deep_tree_stored_backwards_is_put_in_order():
    depth = 5000
    left, right = np.full((2, 2 * depth + 1), LEAF)
    chain = np.array([0, *range(depth, 0, -1)])
    left[chain[:-1]], right[chain[:-1]] = chain[1:], np.arange(depth + 1, 2 * depth + 1)
    trees = one_tree(left, right)
    assert_well_formed(trees)
    assert walk(trees, np.array([[-1.0], [1.0]]))[0].tolist() == [[1], [depth + 1]]


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        ([1, -1, -1], [3, -1, -1], "outside its tree"),
        ([1, -1, -1], [-1, -1, -1], "outside its tree"),
        ([1, -1, -1], [1, -1, -1], "share a child"),
        ([1, 0, -1, -1], [2, 3, -1, -1], "cycle"),
        ([-1, 2, 1, -1, -1], [-1, 3, 4, -1, -1], "cycle"),
        ([-1, -1], [-1, -1], "cut off"),
    ],
)
def test_nodes_that_are_no_tree_are_refused(left, right, message):
    with pytest.raises(Damaged, match=message):
        one_tree(left, right)


@pytest.mark.parametrize(("field", "number"), [("children_left", 0), ("feature", 99)])
def test_a_damaged_object_is_refused_before_it_predicts(field, number):
    model, _ = fitted(scikit("RandomForestClassifier"))
    getattr(model.estimators_[1].tree_, field)[0] = number
    with pytest.raises(BadInput, match="This RandomForestClassifier is damaged"):
        read(model)


def squared_error(truth, predicted):
    return predicted - truth, np.ones(len(truth))


class Tuned(DecisionTreeClassifier):
    pass


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Tuned(), "Tuned is a subclass of DecisionTreeClassifier"),
        (scikit("AdaBoostRegressor"), "AdaBoostRegressor is not supported"),
        (scikit("BaggingClassifier", estimator=Tuned()), "An ensemble of Tuned"),
        (scikit("GradientBoostingClassifier", init=Tuned()), r"custom init estimator \(Tuned\)"),
        (xgb(booster="gblinear", max_depth=None), "gblinear"),
        (xgb(XGBRegressor, objective=squared_error), "a custom objective"),
        (xgb(XGBRegressor, objective="survival:cox"), "the objective 'survival:cox'"),
        (xgb(XGBRegressor, objective="binary:hinge"), "the objective 'binary:hinge'"),
        (xgb(multi_strategy="multi_output_tree"), "vector leaves"),
        (lgbm(linear_tree=True), "linear leaves"),
        (lgbm(pred_early_stop=True), "pred_early_stop"),
        (lgbm(objective="multiclassova"), "the objective 'multiclassova'"),
        (lgbm(LGBMRegressor, objective=squared_error), "a custom objective"),
        (cat(CatBoostRegressor, loss_function="RMSEWithUncertainty"), "several targets"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_copied_is_refused_by_name(model, message):
    X, y = table(3, gaps=False)
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, y)
    with pytest.raises(UnsupportedModel, match=message):
        read(model)


def test_categories_in_catboost_are_refused():
    model = cat(cat_features=["kind"])
    X, y = table()
    frame = pd.DataFrame({"size": X[:, 3], "kind": pd.Categorical(np.array(["a", "b"])[y])})
    with pytest.raises(UnsupportedModel, match="native categorical features"):
        read(model.fit(frame, y))


@pytest.mark.parametrize(
    "model",
    [DecisionTreeRegressor(), xgb(XGBRegressor), cat(CatBoostRegressor, loss_function="MultiRMSE")],
    ids=type,
)
def test_several_targets_are_refused(model):
    X, y = table(None)
    with pytest.raises(UnsupportedModel, match="several targets"):
        read(model.fit(X, np.column_stack([y, -y])))


@pytest.mark.parametrize(
    "model", [scikit("BaggingClassifier"), xgb(), xgboost.Booster(), lgbm(), cat()], ids=type
)
def test_an_unfitted_model_is_told_so(model):
    with pytest.raises(BadInput, match=f"This {type(model).__name__} is not fitted"):
        read(model)


def test_other_things_are_refused():
    X, y = table()
    patched = DecisionTreeClassifier().fit(X, y)
    patched.predict = len
    for thing, message in [
        (None, "NoneType is not supported"),
        (XGBClassifier, "XGBClassifier is a class"),
        (patched, "predict method replaced"),
        (DecisionTreeClassifier().fit(X, 0 * y), "only one class"),
    ]:
        with pytest.raises(UnsupportedModel, match=message):
            read(thing)
