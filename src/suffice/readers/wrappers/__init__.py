"""Read the estimators that wrap others: searches, thresholds, calibration and votes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sklearn import calibration, compose, ensemble, frozen, model_selection
from sklearn.model_selection import _search_successive_halving as halving

from suffice.errors import UnsupportedModel
from suffice.readers import refusals
from suffice.readers.reading import Reading
from suffice.readers.wrappers.calibrated import read_calibrated
from suffice.readers.wrappers.original import Read, fitted
from suffice.readers.wrappers.target import read_transformed_target
from suffice.readers.wrappers.threshold import read_fixed_threshold, read_tuned_threshold
from suffice.readers.wrappers.voting import read_voting


def read_wrapper(model: Any, read: Read) -> Reading:
    """`read` reads whatever is inside."""
    refusals.require_exact_type(model, TYPES)
    return replace(_READERS[type(model)](model, read), title=type(model).__name__)


def _read_search(model: Any, read: Read) -> Reading:
    if hasattr(model, "cv_results_") and not model.refit:
        raise UnsupportedModel(
            f"This {type(model).__name__} kept no model to predict with. Fit it with refit=True."
        )
    return read(fitted(model, "best_estimator_"))


def _read_frozen(model: Any, read: Read) -> Reading:
    return read(model.estimator)


def _refuse_stacking(model: Any, read: Read) -> Reading:
    raise UnsupportedModel(
        f"{type(model).__name__} feeds the outputs of some models to another, which is not "
        "supported. Explain one of its members, or combine them by a soft vote."
    )


_READERS: dict[type, Callable[[Any, Read], Reading]] = {
    model_selection.GridSearchCV: _read_search,
    model_selection.RandomizedSearchCV: _read_search,
    halving.HalvingGridSearchCV: _read_search,
    halving.HalvingRandomSearchCV: _read_search,
    frozen.FrozenEstimator: _read_frozen,
    model_selection.FixedThresholdClassifier: read_fixed_threshold,
    model_selection.TunedThresholdClassifierCV: read_tuned_threshold,
    calibration.CalibratedClassifierCV: read_calibrated,
    ensemble.VotingClassifier: read_voting,
    ensemble.VotingRegressor: read_voting,
    ensemble.StackingClassifier: _refuse_stacking,
    ensemble.StackingRegressor: _refuse_stacking,
    compose.TransformedTargetRegressor: read_transformed_target,
}
TYPES = frozenset(_READERS)
