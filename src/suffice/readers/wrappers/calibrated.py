"""CalibratedClassifierCV: each member's output goes through a rising curve of its own."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import sklearn
from scipy.special import logit

from suffice.arrays import Floats
from suffice.errors import UnsupportedModel
from suffice.models.link import Link
from suffice.models.trees import Trees
from suffice.readers.reading import Cutoff, Reading
from suffice.readers.refusals import require
from suffice.readers.signature import make_classes
from suffice.readers.wrappers.mixing import mix
from suffice.readers.wrappers.original import (
    Read,
    StandIn,
    Wrapped,
    altered,
    fitted,
    require_chances,
    require_one_score,
)

_CALIBRATORS = {
    "sigmoid": "sklearn.calibration._SigmoidCalibration",
    "isotonic": "sklearn.isotonic.IsotonicRegression",
    "temperature": "sklearn.calibration._TemperatureScaling",
}
# From 1.10 on, a calibrator takes probabilities, or their logit, even where there is a score.
_PREFERS_CHANCES = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 10)


def read_calibrated(model: Any, read: Read) -> Reading:
    folds = fitted(model, "calibrated_classifiers_")
    classes = make_classes(model.classes_, len(model.classes_))
    readings, quiet_folds = [], []
    for fold in folds:
        inner = read(fold.estimator)
        if inner.classes is None or len(inner.classes) != len(classes):
            raise UnsupportedModel(
                f"A {inner.title} inside this CalibratedClassifierCV does not know every class."
            )
        stand_in = StandIn(inner, fold.estimator)
        if len(classes) > 2:
            link = _link_of_many(fold, inner, stand_in.has_scores and len(folds) == 1)
        else:
            on_score = stand_in.has_scores and not (_PREFERS_CHANCES and stand_in.has_chances)
            link = _link_of_two(model, fold, inner, on_score)
        readings.append(replace(inner, link=link, has_chances=True, plain_vote=False))
        quiet_folds.append(altered(fold, estimator=stand_in))
    quiet = altered(model, estimator=None, calibrated_classifiers_=quiet_folds)
    if len(folds) > 1:
        return mix(quiet, readings, np.ones(len(folds)), classes)
    return replace(
        readings[0],
        classes=classes,
        cutoff=Cutoff(1, 0.5, strictly=True) if len(classes) == 2 else None,
        original=Wrapped(quiet, readings[0].original),
    )


def _link_of_many(fold: Any, inner: Reading, one_set_of_scores: bool) -> Link:
    if fold.method != "temperature" or not one_set_of_scores:
        raise UnsupportedModel(
            "With more than two classes, CalibratedClassifierCV is supported only with "
            "method='temperature' and ensemble=False, around a model with a decision_function."
        )
    return Link("softmax", 1 / float(_calibrator(fold).beta_), inner.link.roundoff)


def _link_of_two(model: Any, fold: Any, inner: Reading, on_score: bool) -> Link:
    calibrator, link = _calibrator(fold), inner.link
    if on_score:
        require_one_score(inner, model)
        link = Link(roundoff=link.roundoff)
    else:
        require_chances(inner, model)
        if _PREFERS_CHANCES and fold.method != "isotonic":
            # A temperature takes a score x as the pair of logits -x and x.
            as_score = partial(_logit, _epsilon(inner), 1.0 if fold.method == "sigmoid" else 0.5)
            link, on_score = replace(link, after=(*link.after, as_score)), True
    curve, has_flats = partial(_calibrate, calibrator), False
    if fold.method == "temperature":
        curve = partial(_temper, calibrator, on_score)
    elif fold.method == "isotonic":
        has_flats = _never_dips(calibrator)
        precision = float(np.finfo(calibrator.X_thresholds_.dtype).epsneg)
        link = replace(link, roundoff=max(link.roundoff, precision))
    return replace(link, after=(*link.after, curve), has_flats=has_flats)


def _epsilon(inner: Reading) -> float:
    """Of the floats in which the model gives its probabilities."""
    link = inner.link
    xgboost = isinstance(inner.scorer, Trees) and link.shape == "sigmoid" and not link.after
    if link.roundoff != 2.0**-53 and not xgboost:
        raise UnsupportedModel(
            "From scikit-learn 1.10 on, only method='isotonic' is supported around this "
            f"{inner.title}, which computes partly in float32."
        )
    return 2 * link.roundoff


def _logit(epsilon: float, share: float, chances: Floats) -> Floats:
    return np.asarray(share * logit(np.clip(chances, epsilon, 1 - epsilon)))


def _calibrator(fold: Any) -> Any:
    (calibrator,) = fold.calibrators
    kind = f"{type(calibrator).__module__}.{type(calibrator).__name__}"
    if kind != _CALIBRATORS.get(fold.method):
        raise UnsupportedModel(f"The calibrator {type(calibrator).__name__} is not supported.")
    if fold.method == "isotonic":
        require(calibrator.out_of_bounds == "clip", "its calibrator does not take every score")
        require(np.diff(calibrator.X_thresholds_) > 0, "its calibrator's scores are out of order")
        rises = (np.diff(calibrator.y_thresholds_) >= 0).all()
    else:
        rises = calibrator.a_ <= 0 if fold.method == "sigmoid" else calibrator.beta_ > 0
    if not rises:
        raise UnsupportedModel(
            f"This CalibratedClassifierCV has a falling {fold.method} calibrator, which is not "
            "supported. The model inside did worse than chance on the rows used to calibrate it."
        )
    return calibrator


def _never_dips(isotonic: Any) -> bool:
    """In float64 each stretch is monotone, but may overshoot its end. In float32 flats jitter."""
    ends = isotonic.X_thresholds_
    return ends.dtype == isotonic.y_thresholds_.dtype == np.float64 and bool(
        (isotonic.predict(np.nextafter(ends, -np.inf)) <= isotonic.predict(ends)).all()
    )


def _calibrate(calibrator: Any, values: Floats) -> Floats:
    if values.size == 0:
        return values
    return np.asarray(calibrator.predict(values.ravel()), np.float64).reshape(values.shape)


def _temper(calibrator: Any, on_score: bool, values: Floats) -> Floats:
    if values.size == 0:
        return values
    given = values.reshape(-1, 1)
    if not on_score:
        given = np.clip(np.hstack([1 - given, given]), 0, 1)
    return np.asarray(calibrator.predict(given)[:, 1], np.float64).reshape(values.shape)
