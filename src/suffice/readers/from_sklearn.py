"""Read scikit-learn's trees and tree ensembles."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble, tree
from sklearn.dummy import DummyClassifier, DummyRegressor

from suffice.arrays import Floats
from suffice.columns.column import LARGEST_FLOAT32
from suffice.errors import UnsupportedModel
from suffice.models.link import Link
from suffice.models.trees import LEAF, Trees
from suffice.readers import refusals
from suffice.readers.nodes import (
    Nodes,
    SetTest,
    assemble,
    joined,
    positions,
    require_trees,
    set_bits,
    with_set_tests,
)
from suffice.readers.pipelines.encoders import encoder
from suffice.readers.pipelines.flow import Flow
from suffice.readers.pipelines.native import with_categories
from suffice.readers.pipelines.wire import Chain, Wire
from suffice.readers.reading import Reading
from suffice.readers.refusals import require
from suffice.readers.rounding import cut_at_most
from suffice.readers.signature import make_classes, make_columns

LIBRARY = "scikit-learn"
_CLASSIFYING_TREES = (tree.DecisionTreeClassifier, tree.ExtraTreeClassifier)
_REGRESSING_TREES = (tree.DecisionTreeRegressor, tree.ExtraTreeRegressor)
_LINKS = {
    "IdentityLink": Link(),
    "LogLink": Link("exp"),
    "LogitLink": Link("sigmoid"),
    "HalfLogitLink": Link("sigmoid", 0.5),
    "MultinomialLogit": Link("softmax"),
}


@dataclass(frozen=True)
class SklearnOriginal:
    model: Any
    scorer: str  # the method that gives the scores
    scale: float = 1.0  # undoes the method's averaging

    def predict(self, rows: Any) -> NDArray[Any]:
        return self._call("predict", rows)

    def scores(self, rows: Any) -> Floats:
        scores: Floats = self._call(self.scorer, rows).reshape(rows.shape[0], -1)
        return scores * self.scale

    def chances(self, rows: Any) -> NDArray[Any]:
        return self._call("predict_proba", rows)

    def _call(self, method: str, rows: Any) -> NDArray[Any]:
        if getattr(self.model, "_preprocessor", None) is None:  # or else it encodes them itself
            rows = rows if hasattr(rows, "toarray") else _floats(rows)
        with np.errstate(all="ignore"):  # The check for infinities adds up the inputs.
            return np.asarray(getattr(self.model, method)(rows))


def _floats(rows: Any) -> NDArray[Any]:
    array = np.asarray(rows)
    return array if array.dtype == np.float32 else np.asarray(rows, np.float64)


@dataclass(frozen=True)
class _Parts:
    """What differs from one kind of ensemble to the next."""

    trees: Trees
    link: Link
    importance: Floats
    scorer: str
    averaged: bool = False
    largest: float = LARGEST_FLOAT32
    coding: Mapping[int, Chain] | None = None
    tests: Sequence[SetTest] = ()


def read_object(model: Any) -> Reading:
    refusals.require_exact_type(model, _READERS)
    if not any(hasattr(model, fitted) for fitted in ("tree_", "estimators_", "_predictors")):
        raise refusals.unfitted(model)
    if getattr(model, "n_outputs_", 1) != 1:
        raise refusals.several_targets(LIBRARY)
    classes = make_classes(model.classes_, len(model.classes_)) if _classifies(model) else None
    quiet = quiet_copy(model)
    parts = _READERS[type(model)](quiet)
    original = SklearnOriginal(quiet, parts.scorer, parts.link.divisor if parts.averaged else 1.0)
    reading = Reading(
        title=type(model).__name__,
        columns=make_columns(
            getattr(model, "feature_names_in_", None),
            model.n_features_in_,
            takes_missing=bool(parts.coding) or _takes_missing(original),
            largest=parts.largest,
        ),
        scorer=parts.trees,
        link=parts.link,
        classes=classes,
        importance=np.nan_to_num(parts.importance),
        original=original,
        plain_vote=parts.averaged and classes is not None,
    )
    return with_categories(reading, parts.coding or {}, parts.tests, listed_go_right=False)


def _classifies(model: Any) -> bool:
    return hasattr(model, "classes_")


def quiet_copy(model: Any) -> Any:
    """The same model, added up in a fixed order, in silence, from arrays without names."""
    quiet = copy.copy(model)
    vars(quiet).pop("feature_names_in_", None)
    for setting, value in ("n_jobs", 1), ("verbose", 0):
        if hasattr(quiet, setting):
            setattr(quiet, setting, value)
    return quiet


def _takes_missing(original: SklearnOriginal) -> bool:
    # This depends on the release, the splitter and the constraints, so ask.
    try:
        original.predict(np.full((1, original.model.n_features_in_), np.nan))
    except ValueError:
        return False
    return True


def _importance(model: Any) -> Floats:
    with np.errstate(all="ignore"):  # It is 0/0 where no split gains anything.
        return np.asarray(model.feature_importances_, np.float64)


def _member_nodes(members: Sequence[Any], widths: Sequence[int], classes: int | None) -> Nodes:
    """The nodes of trees that see `widths` columns. `classes` is None for regression trees."""
    require_trees(len(members))
    for member, width in zip(members, widths, strict=True):
        if type(member) not in (_CLASSIFYING_TREES if classes else _REGRESSING_TREES):
            raise UnsupportedModel(
                f"An ensemble of {type(member).__name__} is not supported. "
                "Its members must be scikit-learn's own decision trees."
            )
        if np.any(getattr(member, "is_categorical_", None)):  # from release 1.10 on
            raise UnsupportedModel(
                "A decision tree or forest with categorical_features is not supported. Encode "
                "those columns in a pipeline, or use histogram gradient boosting."
            )
        stored = member.tree_
        require(0 < stored.node_count <= stored.capacity, "a tree miscounts its nodes")
        require(stored.n_features == width, "a tree miscounts its columns")
    states = [member.tree_.__getstate__() for member in members]
    sizes = np.array([state["node_count"] for state in states])

    def field(name: str, dtype: Any) -> Any:
        return joined([state["nodes"][name] for state in states], sizes, dtype)

    values = [state["values"][:, 0] for state in states]
    for index, member in enumerate(members):
        if classes and values[index].shape[1] < classes:  # Its draw of rows missed a class.
            placed = np.zeros((sizes[index], classes))
            placed[:, member.classes_.astype(np.int64)] = values[index]
            values[index] = placed
    return Nodes(
        sizes=sizes,
        left=field("left_child", np.int64),
        right=field("right_child", np.int64),
        input=field("feature", np.int64),
        cut=cut_at_most(field("threshold", np.float64)),
        missing_left=field("missing_go_to_left", np.bool_),
        value=joined(values, sizes, np.float64),
    )


def _class_count(model: Any) -> int | None:
    return len(model.classes_) if _classifies(model) else None


def _average(model: Any, nodes: Nodes, importance: Callable[[Any], Floats]) -> _Parts:
    trees = assemble(nodes, model.n_features_in_, np.zeros(_class_count(model) or 1))
    scorer = "predict_proba" if _classifies(model) else "predict"
    link = Link(divisor=float(len(nodes.sizes)))
    return _Parts(trees, link, importance(model), scorer, averaged=True)


def _read_forest(model: Any) -> _Parts:
    members = getattr(model, "estimators_", [model])
    nodes = _member_nodes(members, [model.n_features_in_] * len(members), _class_count(model))
    return _average(model, nodes, _importance)


def _read_bagging(model: Any) -> _Parts:
    draws = model.estimators_features_
    widths = np.array([len(draw) for draw in draws])
    nodes = _member_nodes(model.estimators_, widths.tolist(), _class_count(model))
    require(len(draws) == model.n_estimators, "n_estimators was changed after fitting")
    member, _ = positions(nodes.sizes)
    drawn = np.where(nodes.left == LEAF, 0, nodes.input)
    require((drawn >= 0) & (drawn < widths[member]), "a node tests a column that does not exist")
    column = np.concatenate(draws)[(np.cumsum(widths) - widths)[member] + drawn]
    return _average(model, replace(nodes, input=column), _bagging_importance)


def _bagging_importance(model: Any) -> Floats:
    shares = np.concatenate([_importance(member) for member in model.estimators_])
    total = np.bincount(np.concatenate(model.estimators_features_), shares, model.n_features_in_)
    return np.asarray(total / len(model.estimators_), np.float64)


def _read_adaboost(model: Any) -> _Parts:
    members, classes = model.estimators_, len(model.classes_)
    nodes = _member_nodes(members, [model.n_features_in_] * len(members), classes)
    require(
        all(np.array_equal(member.classes_, model.classes_) for member in members),
        "its trees disagree about the classes",
    )
    chosen = nodes.value.argmax(axis=1)[:, None] == np.arange(classes)
    share = model.estimator_weights_[: len(members)] / model.estimator_weights_.sum()
    votes = np.where(chosen, 1.0, -1 / (classes - 1)) * np.repeat(share, nodes.sizes)[:, None]
    link = Link("softmax", classes - 1.0)
    if classes == 2:
        votes, link = votes[:, 1:] - votes[:, :1], Link("sigmoid")
    trees = assemble(replace(nodes, value=votes), model.n_features_in_, np.zeros(votes.shape[1]))
    return _Parts(trees, link, _importance(model), "decision_function")


def loss_link(loss: Any) -> Link | None:
    return _LINKS.get(type(loss.link).__name__)


def _boosting_link(model: Any) -> Link:
    link = loss_link(model._loss)
    if link is None or not isinstance(model.loss, str):
        raise refusals.unknown_objective(LIBRARY, model.loss)
    return link


def _read_boosting(model: Any) -> _Parts:
    built_in = model.init is None and type(model.init_) in (DummyClassifier, DummyRegressor)
    if not (built_in or isinstance(model.init_, str)):
        raise UnsupportedModel(
            f"This {type(model).__name__} starts from a custom init estimator "
            f"({type(model.init_).__name__}), which is not supported. Fit it with init=None."
        )
    rounds, scores = model.estimators_.shape
    inputs = model.n_features_in_
    nodes = _member_nodes(model.estimators_.ravel(), [inputs] * (rounds * scores), None)
    trees = assemble(
        replace(nodes, value=nodes.value * float(model.learning_rate)),
        inputs,
        model._raw_predict_init(np.zeros((1, inputs)))[0].astype(np.float64),
        output=np.tile(np.arange(scores), rounds),
    )
    scorer = "decision_function" if _classifies(model) else "predict"
    return _Parts(trees, _boosting_link(model), _importance(model), scorer)


def _read_histogram_boosting(model: Any) -> _Parts:
    predictors = [predictor for stage in model._predictors for predictor in stage]
    records = [predictor.nodes for predictor in predictors]
    require_trees(len(records))
    sizes = np.array([len(record) for record in records])

    def field(name: str, dtype: Any) -> Any:
        return joined([record[name] for record in records], sizes, dtype)

    split = ~field("is_leaf", np.bool_)
    coding, tested = _histogram_coding(model), np.where(split, field("feature_idx", np.int64), 0)
    require(
        (tested >= 0) & (tested < model.n_features_in_), "a node tests a column that does not exist"
    )
    on_sets = split & field("is_categorical", np.bool_)
    require(on_sets == (split & (tested < len(coding))), "a number is split as a category")
    # Its own preprocessor moves the categorical columns to the front.
    order = np.array([*coding, *(at for at in range(model.n_features_in_) if at not in coding)])
    tree_of, bitset = positions(sizes)[0], field("bitset_idx", np.int64)
    sets = {
        node: set_bits(predictors[tree_of[node]].raw_left_cat_bitsets[bitset[node]])
        for node in np.flatnonzero(on_sets).tolist()
    }
    nodes = Nodes(
        sizes=sizes,
        left=np.where(split, field("left", np.int64), LEAF),
        right=field("right", np.int64),
        input=order[tested],
        cut=field("num_threshold", np.float64),
        missing_left=field("missing_go_to_left", np.bool_),
        value=field("value", np.float64)[:, None],
    )
    derived, tests = with_set_tests(nodes, sets, model.n_features_in_)
    trees = assemble(
        derived,
        model.n_features_in_ + len(tests),
        model._baseline_prediction.ravel().astype(np.float64),
        output=np.concatenate([np.arange(len(stage)) for stage in model._predictors]),
    )
    gain = np.bincount(nodes.input[split], field("gain", np.float64)[split], model.n_features_in_)
    importance = np.asarray(gain / (gain.sum() or 1.0), np.float64)
    largest = float(np.finfo(np.float64).max)
    return _Parts(
        trees,
        _boosting_link(model),
        importance,
        "_raw_predict",
        largest=largest,
        coding=coding,
        tests=tests,
    )


def _histogram_coding(model: Any) -> dict[int, Chain]:
    if model.is_categorical_ is None or not model.is_categorical_.any():
        return {}
    wires = [Wire(at) for at in np.flatnonzero(model.is_categorical_).tolist()]
    return dict(encoder(model._preprocessor.named_transformers_["encoder"], Flow(wires, [])).wires)


_READERS: dict[type, Callable[[Any], _Parts]] = {
    **dict.fromkeys(_CLASSIFYING_TREES + _REGRESSING_TREES, _read_forest),
    ensemble.RandomForestClassifier: _read_forest,
    ensemble.RandomForestRegressor: _read_forest,
    ensemble.ExtraTreesClassifier: _read_forest,
    ensemble.ExtraTreesRegressor: _read_forest,
    ensemble.BaggingClassifier: _read_bagging,
    ensemble.BaggingRegressor: _read_bagging,
    ensemble.AdaBoostClassifier: _read_adaboost,
    ensemble.GradientBoostingClassifier: _read_boosting,
    ensemble.GradientBoostingRegressor: _read_boosting,
    ensemble.HistGradientBoostingClassifier: _read_histogram_boosting,
    ensemble.HistGradientBoostingRegressor: _read_histogram_boosting,
}
