"""Read scikit-learn's linear models."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import linear_model, svm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from suffice.arrays import Floats
from suffice.errors import UnsupportedModel
from suffice.models.linear import Weights
from suffice.models.link import Link
from suffice.readers import refusals
from suffice.readers.from_sklearn import LIBRARY, SklearnOriginal, loss_link, quiet_copy
from suffice.readers.reading import Reading
from suffice.readers.refusals import require
from suffice.readers.signature import make_classes, make_columns

_LARGEST_SUM = 1e29  # It fits a float32, and links are solved for scores up to ten times this.
_FLOAT32, _FLOAT64 = 2.0**-24, 2.0**-53


def read_object(model: Any) -> Reading:
    refusals.require_exact_type(model, TYPES)
    if not hasattr(model, "intercept_"):
        raise refusals.unfitted(model)
    classifies = type(model) in _CLASSIFIERS
    if type(model) is svm.SVC:
        _require_one_plane(model)
    weights = _weights(model)
    inputs, scores = weights.matrix.shape
    if _has_several_targets(model, scores):
        raise refusals.several_targets(LIBRARY)
    link = _CLASSIFIERS[type(model)](model, scores) if classifies else _regressor_link(model)
    sizes = np.abs(weights.matrix).max(axis=1)
    return Reading(
        title=type(model).__name__,
        columns=make_columns(
            getattr(model, "feature_names_in_", None),
            inputs,
            takes_missing=False,
            refused_dtypes=["float32", "float16"] if _roundoff(model) == _FLOAT32 else (),
            largest=_LARGEST_SUM / max(float(sizes.sum()), 1.0),
        ),
        scorer=weights,
        link=replace(link or Link(), roundoff=_roundoff(model)),
        classes=make_classes(model.classes_, scores) if classifies else None,
        importance=sizes,
        original=SklearnOriginal(quiet_copy(model), _scoring_method(model, classifies)),
        has_chances=link is not None,
    )


def _has_several_targets(model: Any, scores: int) -> bool:
    if hasattr(model, "_label_binarizer"):
        return bool(model._label_binarizer.y_type_.startswith("multilabel"))
    return scores > 1 and type(model) not in _CLASSIFIERS


def _scoring_method(model: Any, classifies: bool) -> str:
    if classifies:
        return "decision_function"
    return "_linear_predictor" if type(model) in _GENERALISED else "predict"


def _dense(array: Any) -> Floats:
    return np.asarray(array.toarray() if hasattr(array, "toarray") else array, np.float64)


def _roundoff(model: Any) -> float:
    return _FLOAT32 if model.coef_.dtype == np.float32 else _FLOAT64


def _weights(model: Any) -> Weights:
    matrix = np.array(np.atleast_2d(_dense(model.coef_)).T, order="C")
    intercept = np.zeros(matrix.shape[1]) + _dense(model.intercept_)
    require(
        len(matrix) == getattr(model, "n_features_in_", len(matrix)), "it miscounts its columns"
    )
    require(intercept.shape == matrix.shape[1:], "it miscounts its intercepts")
    require(np.isfinite(matrix), "a weight is not a finite number")
    require(np.abs(intercept) <= _LARGEST_SUM, "its intercept is out of range")
    if type(model) is svm.SVC:
        return Weights(matrix, intercept, _support_vector_roundoff(model, matrix[:, 0]))
    return Weights(matrix, intercept, _roundoff(model))


def _require_one_plane(model: Any) -> None:
    if model.kernel != "linear":
        raise UnsupportedModel(
            f"SVC with kernel={model.kernel!r} is not supported. Use LinearSVC, or trees."
        )
    if len(model.classes_) > 2:
        raise UnsupportedModel(
            "SVC with more than two classes votes on each pair, which is not supported. "
            "Use LinearSVC."
        )


def _support_vector_roundoff(model: Any, weights: Floats) -> float:
    """libsvm adds a product for each support vector, and these largely cancel in the weights."""
    if model._sparse:
        raise UnsupportedModel("SVC fitted on a sparse matrix is not supported. Use LinearSVC.")
    vectors, shares = model.support_vectors_, model.dual_coef_
    count = len(vectors)
    require(  # Compiled code follows these counts blindly.
        shares.shape == model._dual_coef_.shape == (1, count)
        and model.support_.shape == (count,)
        and model._n_support.shape == (2,)
        and bool(model._n_support.min() >= 0 and model._n_support.sum() == count)
        and model._intercept_.shape == (1,),
        "it miscounts its support vectors",
    )
    mass = np.abs(shares[0]) @ np.abs(vectors)
    with np.errstate(divide="ignore"):
        cancelling = float(np.max(mass[mass > 0] / np.abs(weights[mass > 0]), initial=1.0))
    roundoff = _FLOAT64 * cancelling * (1 + count / len(weights))
    if roundoff > _FLOAT32:
        raise UnsupportedModel(
            "The support vectors of this SVC cancel out in one column, so its rounding errors "
            "cannot be bounded by its weights. Use LinearSVC."
        )
    return roundoff


def _no_chances(model: Any, scores: int) -> Link | None:
    return None


def _logistic(model: Any, scores: int) -> Link | None:
    return Link("sigmoid" if scores == 1 else "softmax")


def _clipped_line(scores: Floats) -> Floats:
    return (np.clip(scores, -1, 1) + 1) / 2


def _by_loss(model: Any, scores: int) -> Link | None:
    links = {
        "log_loss": Link("sigmoid"),
        "modified_huber": Link(after=(_clipped_line,)),
    }
    return links.get(model.loss) if scores == 1 else None


def _regressor_link(model: Any) -> Link:
    link = loss_link(model._base_loss) if type(model) in _GENERALISED else Link()
    if link is None:
        raise refusals.unknown_objective(LIBRARY, model._base_loss)
    return link


def _existing(names: str) -> list[type]:
    """Some are on their way out of the library."""
    return [getattr(linear_model, name) for name in names.split() if hasattr(linear_model, name)]


_CLASSIFIERS: dict[type, Callable[[Any, int], Link | None]] = {
    **dict.fromkeys(_existing("LogisticRegression LogisticRegressionCV"), _logistic),
    LinearDiscriminantAnalysis: _logistic,
    linear_model.SGDClassifier: _by_loss,
    **dict.fromkeys(
        _existing("RidgeClassifier RidgeClassifierCV Perceptron PassiveAggressiveClassifier"),
        _no_chances,
    ),
    svm.LinearSVC: _no_chances,
    svm.SVC: _no_chances,
}
_GENERALISED = _existing("PoissonRegressor GammaRegressor TweedieRegressor")
_PLAIN = _existing(
    "LinearRegression Ridge RidgeCV Lasso LassoCV ElasticNet ElasticNetCV Lars LarsCV LassoLars "
    "LassoLarsCV LassoLarsIC OrthogonalMatchingPursuit OrthogonalMatchingPursuitCV HuberRegressor "
    "SGDRegressor PassiveAggressiveRegressor BayesianRidge ARDRegression QuantileRegressor "
    "TheilSenRegressor"
)
TYPES = frozenset([*_CLASSIFIERS, *_GENERALISED, *_PLAIN, svm.LinearSVR])
