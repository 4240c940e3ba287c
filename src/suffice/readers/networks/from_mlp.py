"""Read scikit-learn's multi-layer perceptrons."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import MLPClassifier, MLPRegressor

from suffice.arrays import Floats
from suffice.errors import UnsupportedModel
from suffice.models.link import Shape
from suffice.readers import refusals
from suffice.readers.from_sklearn import LIBRARY, quiet_copy
from suffice.readers.networks.chain import Chain
from suffice.readers.networks.described import describe
from suffice.readers.reading import Reading
from suffice.readers.refusals import require
from suffice.readers.signature import make_classes

_LEAKS = {"relu": 0.0, "identity": 1.0}
_LINKS: dict[str, Shape] = {
    "identity": "identity",
    "exp": "exp",
    "logistic": "sigmoid",
    "softmax": "softmax",
}


@dataclass(frozen=True)
class _Original:
    model: Any
    unlinked: Any  # the same, without its last activation
    dtype: Any

    def predict(self, rows: Any) -> NDArray[Any]:
        return self._call(self.model.predict, rows)

    def scores(self, rows: Any) -> Floats:
        return self._call(self.unlinked._forward_pass_fast, rows).astype(np.float64)

    def chances(self, rows: Any) -> NDArray[Any]:
        return self._call(self.model.predict_proba, rows)

    def _call(self, method: Any, rows: Any) -> NDArray[Any]:
        """It computes in the dtype of its rows: that of its weights, wherever they fit that."""
        rows = rows if hasattr(rows, "toarray") else np.asarray(rows, np.float64)
        with np.errstate(all="ignore"):
            narrow = rows.astype(self.dtype)
            return np.asarray(method(rows if (narrow != rows).sum() else narrow))


def read_object(model: Any) -> Reading:
    refusals.require_exact_type(model, (MLPClassifier, MLPRegressor))
    if not hasattr(model, "coefs_"):
        raise refusals.unfitted(model)
    if model.activation not in _LEAKS:
        raise UnsupportedModel(
            f"{type(model).__name__} with activation={model.activation!r} is not supported. "
            "Fit it with activation='relu'."
        )
    dtypes = {own.dtype.name for own in (*model.coefs_, *model.intercepts_)}
    require(dtypes <= {"float32", "float64"}, "its weights are neither float32 nor float64")
    require(len(model.coefs_) == model.n_layers_ - 1, "it miscounts its layers")
    chain = Chain((len(model.coefs_[0]),), min(dtypes))
    for at, (weights, bias) in enumerate(zip(model.coefs_, model.intercepts_, strict=True)):
        if at:
            chain.activate(_LEAKS[model.activation])
        chain.dense(np.array(weights.T, np.float64), np.array(bias, np.float64))
    link, classifies = _LINKS[model.out_activation_], type(model) is MLPClassifier
    if chain.count > 1 and link != "softmax":
        raise refusals.several_targets(LIBRARY)
    quiet = quiet_copy(model)
    # Further training changes the weights in place.
    quiet.coefs_, quiet.intercepts_ = copy.deepcopy((model.coefs_, model.intercepts_))
    unlinked = copy.copy(quiet)
    unlinked.out_activation_ = "identity"
    return describe(
        type(model).__name__,
        chain,
        link,
        make_classes(model.classes_, chain.count) if classifies else None,
        _Original(quiet, unlinked, chain.floats.dtype),
        getattr(model, "feature_names_in_", None),
    )
