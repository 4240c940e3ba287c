"""Wrappers that pick one of two classes by a threshold."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from suffice.errors import UnsupportedModel
from suffice.readers.reading import Cutoff, Reading
from suffice.readers.refusals import require
from suffice.readers.wrappers.original import (
    Read,
    StandIn,
    Wrapped,
    altered,
    fitted,
    require_chances,
    require_one_score,
)


def read_fixed_threshold(model: Any, read: Read) -> Reading:
    inside = getattr(model, "estimator_", model.estimator)  # It also predicts without being fitted.
    return _with_cutoff(model, inside, read(inside), model.pos_label, model.threshold)


def read_tuned_threshold(model: Any, read: Read) -> Reading:
    inside, positive = fitted(model, "estimator_"), model._curve_scorer._get_pos_label()
    return _with_cutoff(model, inside, read(inside), positive, model.best_threshold_)


def _with_cutoff(model: Any, inside: Any, inner: Reading, positive: Any, level: Any) -> Reading:
    if inner.classes is None or len(inner.classes) != 2:
        raise UnsupportedModel(
            f"{type(model).__name__} needs a model with two classes, and {inner.title} is not one."
        )
    labels, stand_in = inner.classes.tolist(), StandIn(inner, inside)
    require(positive is None or positive in labels, f"its pos_label {positive!r} is not a class")
    method = model.response_method
    on_score = method == "decision_function" or (method == "auto" and not stand_in.has_chances)
    if on_score:
        require(stand_in.has_scores, f"{inner.title} has no decision_function")
        require_one_score(inner, model)
    else:
        require_chances(inner, model)
    if isinstance(level, str):
        level = 0.0 if on_score else 0.5
    require(math.isfinite(level), f"its threshold is {level}")
    label = 1 if positive is None else labels.index(positive)
    return replace(
        inner,
        cutoff=Cutoff(label, level, on_score=on_score),
        original=Wrapped(altered(model, estimator=stand_in, estimator_=stand_in), inner.original),
    )
