"""Soft votes of classifiers, and means of regressors."""

from __future__ import annotations

from typing import Any

import numpy as np

from suffice.errors import UnsupportedModel
from suffice.readers.reading import Reading
from suffice.readers.refusals import require
from suffice.readers.signature import make_classes
from suffice.readers.wrappers.mixing import add_up, mix
from suffice.readers.wrappers.original import Read, StandIn, altered, fitted, require_chances


def read_voting(model: Any, read: Read) -> Reading:
    members, name = fitted(model, "estimators_"), type(model).__name__
    if getattr(model, "voting", "soft") != "soft":
        raise UnsupportedModel(
            "VotingClassifier with voting='hard' is not supported. Use voting='soft'."
        )
    given = model._weights_not_none
    weights = np.ones(len(members)) if given is None else np.array(given, np.float64)
    require(weights.shape == (len(members),), "its weights do not match its members")
    if not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
        raise UnsupportedModel(f"{name} with a negative weight, or none above 0, is not supported.")
    readings = [read(member) for member in members]
    quiet = altered(
        model,
        estimators=[(str(place), None) for place in range(len(members))],
        estimators_=list(map(StandIn, readings, members)),
        named_estimators_=None,
        weights=given,
    )
    if not hasattr(model, "classes_"):
        require(all(one.classes is None for one in readings), "a member is not a regressor")
        return add_up(quiet, readings, weights, None)
    classes = make_classes(model.classes_, len(model.classes_))
    for reading in readings:
        require_chances(reading, model)
        known = () if reading.classes is None else reading.classes
        require(len(known) == len(classes), "its members differ in their classes")
    return (mix if len(classes) == 2 else add_up)(quiet, readings, weights, classes)
