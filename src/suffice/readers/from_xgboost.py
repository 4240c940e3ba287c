"""Read XGBoost's estimators, boosters and saved files."""

from __future__ import annotations

import copy
import json
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xgboost
from numpy.typing import NDArray
from scipy.special import softmax

from suffice.arrays import Floats, Ints
from suffice.columns.column import LARGEST_FLOAT32
from suffice.errors import UnsupportedModel
from suffice.models.link import Link, Shape
from suffice.models.trees import LEAF, Trees
from suffice.readers import documents, refusals
from suffice.readers import xgboost_categories as categories
from suffice.readers.nodes import (
    Nodes,
    SetTest,
    assemble,
    joined,
    positions,
    require_trees,
    with_set_tests,
)
from suffice.readers.pipelines.native import with_categories
from suffice.readers.reading import Reading
from suffice.readers.refusals import require
from suffice.readers.rounding import cut_below, same_float32
from suffice.readers.signature import (
    as_given,
    make_classes,
    make_columns,
    real_names,
    require_sane_counts,
)

LIBRARY = "XGBoost"
_CLASSIFIERS = (xgboost.XGBClassifier, xgboost.XGBRFClassifier)
_REGRESSORS = (xgboost.XGBRegressor, xgboost.XGBRFRegressor)
_SHAPES: dict[str, Shape] = {
    "binary:logistic": "sigmoid",
    "binary:logitraw": "identity",
    "binary:hinge": "identity",
    "multi:softprob": "softmax",
    "multi:softmax": "softmax",
    "count:poisson": "exp",
    "reg:gamma": "exp",
    "reg:tweedie": "exp",
    "reg:logistic": "sigmoid",
    "reg:squarederror": "identity",
    "reg:squaredlogerror": "identity",
    "reg:absoluteerror": "identity",
    "reg:pseudohubererror": "identity",
    "reg:quantileerror": "identity",
}
_SMALLEST_CHANCE = np.float32(1e-6)  # A base_score closer to 0 or 1 is moved this far away.
_PRUNED = 2**31 - 1  # the column of a node that pruning has removed


class _Parts(NamedTuple):
    trees: Trees
    tests: list[SetTest]
    levels: list[list[Any]]


@dataclass(frozen=True)
class _Original:
    model: Any  # an estimator or a Booster
    classifies: bool
    objective: str
    level_dtypes: dict[int, Any]

    def predict(self, rows: Any) -> NDArray[Any]:
        output = self._call(rows, margin=False)
        if not self.classifies:
            return output
        if output.ndim == 2:
            return np.asarray(output.argmax(axis=1))
        # An estimator's labels pass through this unchanged.
        return (output if self.objective.startswith("multi:") else output > 0.5).astype(np.int64)

    def scores(self, rows: Any) -> Floats:
        return self._call(rows, margin=True).reshape(rows.shape[0], -1).astype(np.float64)

    def chances(self, rows: Any) -> NDArray[Any]:
        if self.objective == "multi:softmax":  # It reports labels; the estimator does as here.
            return np.asarray(softmax(self._call(rows, margin=True), axis=1))
        if isinstance(self.model, xgboost.Booster):
            output = self._call(rows, margin=False)
            return output if output.ndim == 2 else np.column_stack([1 - output, output])
        with xgboost.config_context(verbosity=0):
            data = categories.as_trained(as_given(rows), self.level_dtypes)
            return np.asarray(self.model.predict_proba(data, validate_features=False))

    def _call(self, rows: Any, *, margin: bool) -> NDArray[Any]:
        data = categories.as_trained(as_given(rows), self.level_dtypes)
        with xgboost.config_context(verbosity=0):
            if isinstance(self.model, xgboost.Booster):
                data = xgboost.DMatrix(data, nthread=1, enable_categorical=True)
            return np.asarray(
                self.model.predict(data, output_margin=margin, validate_features=False)
            )


def read_object(model: Any) -> Reading:
    refusals.require_exact_type(model, (xgboost.Booster, *_CLASSIFIERS, *_REGRESSORS))
    with xgboost.config_context(verbosity=0):
        return _read_booster(model) if type(model) is xgboost.Booster else _read_estimator(model)


def read_document(data: bytes, document: Any) -> Reading:
    """Load the file with the interface that saved it, once it is known to be safe to load."""
    learner = document["learner"]
    _trees(learner)
    attributes = learner.get("attributes", {})
    if "scikit_learn" in attributes:
        kind = json.loads(attributes["scikit_learn"]).get("_estimator_type")
        classifies = kind == "classifier" if kind else _is_for_classes(_objective(learner))
        model = xgboost.XGBClassifier() if classifies else xgboost.XGBRegressor()
    else:
        model = xgboost.Booster()
    with xgboost.config_context(verbosity=0):
        model.load_model(bytearray(data.lstrip()))
        if type(model) is xgboost.Booster and "best_iteration" in attributes:
            _require_no_extra_rounds(int(attributes["best_iteration"]) + 1, model)
    return read_object(model)


def _require_no_extra_rounds(best: int, booster: Any) -> None:
    if best < booster.num_boosted_rounds():
        raise UnsupportedModel(
            f"This XGBoost file was stopped early: it holds {booster.num_boosted_rounds()} rounds, "
            f"which a Booster uses, but XGBClassifier and XGBRegressor use only the best {best}. "
            "Load it in Python as the object that is deployed and pass that, or save the slice "
            f"booster[:{best}]."
        )


def _read_booster(booster: Any) -> Reading:
    try:
        booster.num_features()
    except xgboost.core.XGBoostError as error:
        raise refusals.unfitted(booster) from error
    learner = documents.decode_ubjson(bytes(booster.save_raw("ubj")))["learner"]
    gain = booster.get_score(importance_type="gain")
    names = booster.feature_names or [f"f{i}" for i in range(booster.num_features())]
    importance = np.array([gain.get(name, 0.0) for name in names], np.float32)
    importance /= importance.sum() or 1
    objective = _objective(learner)
    original = _Original(
        booster, _is_for_classes(objective), objective, categories.level_dtypes(learner)
    )
    return _reading("XGBoost Booster", booster, learner, _trees(learner), importance, original)


def _read_estimator(model: Any) -> Reading:
    if not model.__sklearn_is_fitted__():
        raise refusals.unfitted(model)
    if callable(model.objective):
        raise refusals.unknown_objective(LIBRARY, model.objective)
    booster = model.get_booster()
    learner = documents.decode_ubjson(bytes(booster.save_raw("ubj")))["learner"]
    best = booster.attr("best_iteration")
    missing = math.nan if model.missing is None else float(model.missing)
    parts = _trees(learner, None if best is None else int(best) + 1, missing)
    quiet = copy.copy(model)
    quiet.verbosity, quiet.enable_categorical = 0, True
    original = _Original(
        quiet, type(model) in _CLASSIFIERS, _objective(learner), categories.level_dtypes(learner)
    )
    return _reading(
        type(model).__name__, booster, learner, parts, model.feature_importances_, original
    )


def _reading(
    title: str,
    booster: Any,
    learner: Any,
    parts: _Parts,
    importance: NDArray[Any],
    original: _Original,
) -> Reading:
    objective, shape = original.objective, _SHAPES[original.objective]
    gives_labels = objective == "binary:hinge" or shape == "softmax"
    if shape == "exp" if original.classifies else gives_labels:
        raise refusals.unknown_objective(title, objective)
    # The classifier compares whatever the objective reports with a half, even a raw score.
    compares_raw_score = original.classifies and shape == "identity" and not gives_labels
    reading = Reading(
        title=title,
        columns=make_columns(
            real_names(booster.feature_names),
            booster.num_features(),
            largest=LARGEST_FLOAT32,
            sparse="gaps",
            refused_dtypes=["category"],
        ),
        scorer=parts.trees,
        link=Link(shape, roundoff=2.0**-24),
        classes=make_classes(None, len(parts.trees.intercept)) if original.classifies else None,
        importance=np.nan_to_num(importance.astype(np.float64)),
        original=original,
        boundary=0.5 if compares_raw_score else 0.0,
        has_chances=shape != "identity",
    )
    names = [column.name for column in reading.columns]
    coding = categories.coding(learner, parts.levels, parts.tests, names)
    return with_categories(reading, coding, parts.tests, listed_go_right=True)


def _objective(learner: Any) -> str:
    objective = str(learner["objective"]["name"])
    if objective not in _SHAPES:
        raise refusals.unknown_objective(LIBRARY, objective)
    return objective


def _is_for_classes(objective: str) -> bool:
    return objective.startswith(("binary:", "multi:"))


def _trees(learner: Any, rounds: int | None = None, missing: float = math.nan) -> _Parts:
    """The trees of the first `rounds` rounds. The later ones are validated too."""
    booster = learner["gradient_booster"]
    if booster["name"] == "gblinear":
        raise UnsupportedModel("XGBoost's gblinear booster is not supported. Use gbtree or dart.")
    model = booster.get("gbtree", booster)["model"]
    _refuse_extensions(learner, model)
    inputs = int(learner["learner_model_param"]["num_feature"])
    intercept = _intercept(learner, inputs)
    for listed in "feature_names", "feature_types":
        require(len(learner.get(listed, ())) in (0, inputs), f"its {listed} miscount the columns")

    stored = model["trees"]
    require_trees(len(stored))
    require(int(model["gbtree_model_param"]["num_trees"]) == len(stored), "it miscounts its trees")
    require(int(model["gbtree_model_param"].get("num_parallel_tree", 1)) > 0, "a round is empty")
    require([tree["id"] for tree in stored] == list(range(len(stored))), "a tree is misnumbered")
    ends = np.array(model.get("iteration_indptr", [0, len(stored)]), np.int64)
    require(
        ends[0] == 0 and ends[-1] == len(stored) and (np.diff(ends) >= 0).all(),
        "its rounds do not match its trees",
    )
    output = np.array(model["tree_info"], np.int64)
    require(len(output) == len(stored), "a tree has no class")
    require((output >= 0) & (output < len(intercept)), "a tree feeds a class that does not exist")
    weight = np.array(booster.get("weight_drop", np.ones(len(stored))), np.float64)
    require(len(weight) == len(stored), "a tree has no weight")
    # Dart adds the intercept to each leaf and takes it away again before weighting it.
    detour = np.abs(weight * intercept[output]) * ("weight_drop" in booster)

    levels = categories.stored_levels(model, inputs)

    def first(count: int) -> _Parts:
        has_hole = not math.isnan(missing)
        nodes, tests = with_set_tests(*_nodes(stored[:count], weight[:count], has_hole), inputs)
        if tests and has_hole:
            raise UnsupportedModel(
                f"This XGBoost model has categories and missing={missing:g}, which could be the "
                "code of one. Mark missing values as NaN and fit it again."
            )
        trees = assemble(
            nodes,
            inputs + len(tests),
            intercept,
            output=output[:count],
            dtype=np.float32,
            hole=(0.0, 0.0) if math.isnan(missing) else same_float32(missing),
            detour=detour[:count],
        )
        return _Parts(trees, tests, levels)

    whole = first(len(stored))
    if rounds is None:
        return whole
    require(0 < rounds < len(ends), "its best round does not exist")
    return whole if ends[rounds] == len(stored) else first(ends[rounds])


def _refuse_extensions(learner: Any, model: Any) -> None:
    if int(learner["learner_model_param"].get("num_target", 1)) != 1:
        raise refusals.several_targets(LIBRARY)
    if any(int(tree["tree_param"]["size_leaf_vector"]) not in (0, 1) for tree in model["trees"]):
        raise UnsupportedModel(
            "This XGBoost model has vector leaves, which are not supported. "
            'Fit it with multi_strategy="one_output_per_tree".'
        )


def _intercept(learner: Any, inputs: int) -> Floats:
    """The raw score before any tree. It is stored on the scale of the predictions."""
    parameters, shape = learner["learner_model_param"], _SHAPES[_objective(learner)]
    scores = int(parameters["num_class"]) or 1
    require_sane_counts(inputs, scores)
    if scores > 1 and shape != "softmax":
        raise refusals.several_targets(LIBRARY)
    require(scores > 1 or shape != "softmax", "it has a multi-class objective but one class")
    with np.errstate(all="ignore"):
        base = np.array(parameters["base_score"].strip("[]").split(","), np.float32)
        require(len(base) in (1, scores), "its base_score does not match its classes")
        if shape == "sigmoid":  # The odds are rounded as XGBoost rounds them.
            base = np.clip(base, _SMALLEST_CHANCE, 1 - _SMALLEST_CHANCE)
            base = -np.log(1 / base - 1, dtype=np.float64)
        elif shape == "exp":
            base = np.log(base, dtype=np.float64)
    return np.resize(base, scores).astype(np.float64)


def _nodes(
    stored: list[Any], weight: Floats, has_hole: bool
) -> tuple[Nodes, dict[int, frozenset[int]]]:
    sizes: Ints = np.array([int(tree["tree_param"]["num_nodes"]) for tree in stored])

    def field(name: str, dtype: Any) -> Any:
        return joined([tree[name] for tree in stored], sizes, dtype)

    left, right = field("left_children", np.int64), field("right_children", np.int64)
    tree, place = positions(sizes)
    parent = field("parents", np.int64)
    require((place == 0) | ((parent >= 0) & (parent < sizes[tree])), "a parent is not in its tree")
    # Prediction takes the right child to be the node after the left one, whatever is stored.
    require(right == np.where(left == LEAF, LEAF, left + 1), "a node's children are not adjacent")
    sets = categories.split_sets(stored, sizes)
    kind = field("split_type", np.int64) if "split_type" in stored[0] else np.zeros(len(left))
    require(kind == np.isin(np.arange(len(left)), list(sets)), "a number is split as a category")
    for statistic in "loss_changes", "sum_hessian", "base_weights":
        field(statistic, np.float32)
    column = field("split_indices", np.int64)
    with np.errstate(all="ignore"):
        number = field("split_conditions", np.float32).astype(np.float64)
        value = number * weight[tree]
    nodes = Nodes(
        sizes=sizes,
        left=left,
        right=right,
        input=column,
        cut=cut_below(number),
        missing_left=field("default_left", np.bool_),
        value=value[:, None],
        hole_is_missing=has_hole,
        spare=column == _PRUNED,
    )
    return nodes, {node: codes for node, codes in sets.items() if left[node] != LEAF}
