"""Read CatBoost's estimators and saved files."""

from __future__ import annotations

import io
import json
import math
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import catboost
import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Floats
from suffice.columns.column import LARGEST_FLOAT32
from suffice.errors import UnsupportedModel
from suffice.models.link import Link, Shape
from suffice.models.trees import LEAF
from suffice.readers import cbm, refusals
from suffice.readers.cbm import LIBRARY
from suffice.readers.nodes import require_trees
from suffice.readers.reading import Reading
from suffice.readers.refusals import require
from suffice.readers.signature import (
    make_classes,
    make_columns,
    real_names,
    require_sane_counts,
)

_CLASSIFYING_LOSSES: dict[str, Shape] = {
    "Logloss": "sigmoid",
    "CrossEntropy": "sigmoid",
    "Focal": "sigmoid",
    "MultiClass": "softmax",
    "MultiClassOneVsAll": "sigmoid",
}
_LOG_LOSSES = ("Poisson", "Tweedie")
_PLAIN_LOSSES = ("RMSE", "MAE", "MAPE", "Quantile", "Expectile", "Huber", "Lq", "LogCosh")


@dataclass(frozen=True)
class _Original:
    model: Any
    prediction_type: str
    scored: list[int]  # Classes that were declared but never seen have no trees, yet get a column.

    def predict(self, rows: Any) -> NDArray[Any]:
        return self._call(rows, self.prediction_type).ravel()

    def scores(self, rows: Any) -> Floats:
        return self._call(rows, "RawFormulaVal").reshape(rows.shape[0], -1)[:, self.scored]

    def chances(self, rows: Any) -> NDArray[Any]:
        chances = self._call(rows, "Probability")
        return chances if len(self.scored) == 1 else chances[:, self.scored]

    def _call(self, rows: Any, prediction_type: str) -> NDArray[Any]:
        data = rows if hasattr(rows, "toarray") else np.asarray(rows, np.float64)
        return np.asarray(self.model.predict(data, prediction_type, thread_count=1))


def read_object(model: Any) -> Reading:
    known = (catboost.CatBoostClassifier, catboost.CatBoostRegressor, catboost.CatBoost)
    refusals.require_exact_type(model, known)
    if not model.is_fitted():
        raise refusals.unfitted(model)
    contents = cbm.parse(bytes(model._serialize_model()))
    scores = len(contents.trees.intercept)
    scored = _scored_classes(contents.metadata, scores)
    loss = model._object._get_loss_function_name()
    prediction_type = _prediction_type(model, loss, scores)
    shape: Shape = "exp" if prediction_type == "Exponent" else "identity"
    classes, boundary = None, 0.0
    if prediction_type == "Class":
        shape, classes = _CLASSIFYING_LOSSES[loss], _classes(model, scored)
        boundary = _boundary(contents.metadata) if scores == 1 else 0.0
    names = real_names(name or str(column) for column, name in enumerate(contents.names))
    return Reading(
        title=type(model).__name__,
        columns=make_columns(names, len(contents.names), largest=LARGEST_FLOAT32),
        scorer=contents.trees,
        link=Link(shape),
        classes=classes,
        importance=np.nan_to_num(_importance(model, contents)),
        original=_Original(model, prediction_type, scored),
        boundary=boundary,
    )


def read_file(data: bytes) -> Reading:
    contents = cbm.parse(data)
    _scored_classes(contents.metadata, len(contents.trees.intercept))
    return _load(blob=data)


def read_document(data: bytes, document: Any) -> Reading:
    # CatBoost's parser stops at NaN, a huge number or half a character, and loads what it has.
    strict = json.dumps(document, allow_nan=False, ensure_ascii=False).encode()
    require(re.search(rb"(?<!\d)\d{309}", strict) is None, "a number is too large")
    _check_document(document)
    with tempfile.TemporaryDirectory() as directory:  # CatBoost reads JSON only from a path.
        path = Path(directory, "model.json")
        path.write_bytes(data)
        return _load(fname=str(path), format="json")


def _load(**source: Any) -> Reading:
    # The loader prints what it thinks of the stored training settings.
    with catboost.core.log_fixup(io.StringIO(), io.StringIO()):
        return read_object(catboost.CatBoost().load_model(**source))


def _prediction_type(model: Any, loss: str, scores: int) -> str:
    """What the estimator's predict reports; for the base class, what the estimator would."""
    if loss not in (*_CLASSIFYING_LOSSES, *_LOG_LOSSES, *_PLAIN_LOSSES):
        if scores > 1:
            raise refusals.several_targets(LIBRARY)
        raise refusals.unknown_objective(LIBRARY, None if "UserDefined" in loss else loss)
    require((scores > 1) == loss.startswith("MultiClass"), "its scores do not match its loss")
    classifies = loss in _CLASSIFYING_LOSSES
    if type(model) is catboost.CatBoost:
        return "Class" if classifies else "Exponent" if loss in _LOG_LOSSES else "RawFormulaVal"
    if classifies != (type(model) is catboost.CatBoostClassifier):
        raise refusals.unknown_objective(type(model).__name__, loss)
    # A regressor that was loaded from bytes has forgotten its loss, and predicts raw scores.
    return "Class" if classifies else str(model._get_default_prediction_type())


def _scored_classes(metadata: Mapping[str, Any], scores: int) -> list[int]:
    """The class of each score. CatBoost uses these as indices, so they are checked."""
    settings = metadata.get("class_params") or metadata.get("multiclass_params")
    if not settings:
        return list(range(scores))
    if isinstance(settings, str):
        settings = json.loads(settings)
    labels = [int(label) for label in settings["class_to_label"]]
    counts = settings["classes_count"], len(settings["class_names"])
    require_sane_counts(1, max(*counts, 1))
    known = min(filter(None, counts), default=len(labels))
    require(
        min(counts) >= 0
        and len(set(labels)) == len(labels) == max(scores, 2)
        and (scores > 1 or labels == [0, 1])
        and all(0 <= label < known for label in labels),
        "its labels do not match its classes",
    )
    return labels[:scores]


def _classes(model: Any, scored: list[int]) -> NDArray[Any]:
    labels = np.asarray(model.classes_)
    if len(labels) == 0:
        return make_classes(None, len(scored))
    return make_classes(labels[scored] if len(scored) > 1 else labels, len(scored))


def _boundary(metadata: Mapping[str, str]) -> float:
    threshold = float(metadata.get("binclass_probability_threshold", 0.5))
    if not 0 < threshold < 1:
        raise UnsupportedModel(
            f"This CatBoost model has the probability threshold {threshold:g}, so it has no "
            "decision to explain. Set one between 0 and 1 with set_probability_threshold."
        )
    return math.log(threshold / (1 - threshold))


def _importance(model: Any, contents: cbm.Contents) -> Floats:
    stored = model.feature_importances_
    if stored.shape == (len(contents.names),):
        return np.asarray(stored, np.float64)
    if contents.has_leaf_weights:  # A file keeps only what the importance is computed from.
        computed = model.get_feature_importance(type="PredictionValuesChange", thread_count=1)
        return np.asarray(computed, np.float64)
    tested = contents.trees.input[contents.trees.left != LEAF]
    return np.bincount(tested, minlength=len(contents.names)).astype(np.float64)


def _is_weight(value: Any) -> bool:
    """The loader passes over anything else, and then miscounts the leaves."""
    return type(value) is float or (type(value) is int and abs(value) < 2**53)


def _check_document(document: Any) -> None:
    """What CatBoost's JSON loader takes on trust. The model that it builds is then read in full."""
    kinds = {kind for kind, listed in document["features_info"].items() if listed}
    if kinds & {"text_features", "embedding_features", "estimated_features"}:
        raise cbm.text_features()
    if kinds - {"float_features"} or document.get("ctr_data"):
        raise refusals.categorical(LIBRARY)
    features = document["features_info"]["float_features"]
    for column, feature in enumerate(features):
        numbered = feature["feature_index"] == feature["flat_feature_index"] == column
        require(numbered, "its columns are misnumbered")
    tests = [(i, b) for i, feature in enumerate(features) for b in feature.get("borders") or ()]

    splits: list[Any] = []
    widths: set[float] = set()  # numbers in a leaf
    weighted: set[bool] = set()
    for tree in document.get("oblivious_trees", ()):
        levels, weights = tree["splits"] or [], tree.get("leaf_weights")
        require(weights is None or len(weights) == 2 ** len(levels), "a leaf has no weight")
        weighted.update(map(_is_weight, weights or [None]))
        require(len(levels) <= cbm.DEEPEST_OBLIVIOUS_TREE, "a tree is too deep")
        splits += levels
        widths.add(len(tree["leaf_values"]) / 2 ** len(levels))
    pending = list(document.get("trees", ()))
    while pending:
        node = pending.pop()
        if "value" in node:
            widths.add(np.size(node["value"]))
            weighted.add(_is_weight(node.get("weight")))
        else:
            splits.append(node["split"])
            pending += node["left"], node["right"]
    require_trees(len(widths))
    require(len(weighted) == 1, "a leaf has no weight")
    scores = widths.pop()
    require(not widths and scores >= 1 and scores % 1 == 0, "its leaves do not match its trees")
    if scores > 1:
        _, biases = document["scale_and_bias"]
        require(
            type(biases) is list and len(biases) == scores, "its biases do not match its classes"
        )
    for split in splits:
        index, test = split["split_index"], (split["float_feature_index"], split["border"])
        require(0 <= index < len(tests), "a node tests a border that does not exist")
        require(tests[index] == test, "a node disagrees with the borders of its column")
    _scored_classes(document["model_info"], int(scores))
