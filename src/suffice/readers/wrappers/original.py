"""A wrapper's own code, run around the originals of the models inside it."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from suffice.arrays import Floats
from suffice.errors import UnsupportedModel
from suffice.models.linear import Weights
from suffice.models.trees import Trees
from suffice.readers import refusals
from suffice.readers.reading import Original, Reading

Read = Callable[[Any], Reading]


class StandIn(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes an inner model's place, so that the wrapper is as quiet as that model's original."""

    def __init__(self, reading: Reading, model: Any) -> None:
        self.original, self.classes_ = reading.original, reading.classes
        self.has_scores = hasattr(model, "decision_function")
        self.has_chances = hasattr(model, "predict_proba")

    def fit(self, *_: Any) -> None:
        raise NotImplementedError  # The library takes nothing for an estimator that lacks it.

    def predict(self, rows: Any) -> NDArray[Any]:
        return self.original.predict(rows)

    @available_if(lambda self: self.has_chances)  # type: ignore[untyped-decorator]
    def predict_proba(self, rows: Any) -> NDArray[Any]:
        return self.original.chances(rows)

    @available_if(lambda self: self.has_scores)  # type: ignore[untyped-decorator]
    def decision_function(self, rows: Any) -> Floats:
        scores = self.original.scores(rows)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def __repr__(self) -> str:
        return f"StandIn({self.original!r})"


@dataclass(frozen=True)
class Wrapped:
    model: Any  # the wrapper, with stand-ins inside
    inner: Original | None  # whose scores are the copy's; None where those are the wrapper's output
    mixes: bool = False  # its one score is the probability of the second class

    def predict(self, rows: Any) -> NDArray[Any]:
        with np.errstate(all="ignore"):
            return np.ravel(self.model.predict(rows))

    def chances(self, rows: Any) -> NDArray[Any]:
        with np.errstate(all="ignore"):
            return np.asarray(self.model.predict_proba(rows))

    def scores(self, rows: Any) -> Floats:
        if self.inner is not None:
            return self.inner.scores(rows)
        if not hasattr(self.model, "classes_"):
            return np.asarray(self.predict(rows)[:, None], np.float64)
        return np.asarray(self.chances(rows)[:, int(self.mixes) :], np.float64)


def altered(model: Any, **attributes: Any) -> Any:
    """A shallow copy, so that the user's model stays as it is."""
    twin = copy.copy(model)
    vars(twin).update(attributes)
    return twin


def fitted(model: Any, attribute: str) -> Any:
    if not hasattr(model, attribute):
        raise refusals.unfitted(model)
    return getattr(model, attribute)


def require_chances(inner: Reading, wrapper: Any) -> None:
    if inner.classes is None or not inner.has_chances:
        raise UnsupportedModel(
            f"{type(wrapper).__name__} uses the probabilities of {inner.title}, which are not "
            "supported. Put that model inside a CalibratedClassifierCV."
        )


def require_one_score(inner: Reading, wrapper: Any) -> None:
    if isinstance(inner.scorer, Trees | Weights) and len(inner.scorer.intercept) > 1:
        raise UnsupportedModel(
            f"{type(wrapper).__name__} expects one score for two classes, and {inner.title} gives "
            "one for each. Fit it with a binary objective."
        )
