"""From `threshold`, `tolerance` and `classes` to a decision."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.columns import names
from suffice.columns.features import as_list
from suffice.decisions.classes import Bands, OwnClasses
from suffice.decisions.decision import Decision
from suffice.decisions.tolerance import Tolerance
from suffice.errors import BadInput
from suffice.readers.copy import Copy


def choose(copy: Copy, threshold: Any, tolerance: Any, classes: Any) -> Decision:
    own, title = copy.reading.classes, copy.reading.title
    if tolerance is not None:
        if own is not None:
            raise BadInput(f"tolerance is for regressors, and this {title} predicts classes.")
        if threshold is not None or classes is not None:
            raise BadInput("tolerance goes with neither threshold nor classes. Give one kind.")
        if not (isinstance(tolerance, Real) and 0 <= float(tolerance) < math.inf):
            raise BadInput(f"tolerance is {tolerance!r}. Give a distance of 0 or more.")
        return Tolerance(copy, float(tolerance))
    if own is None:
        if threshold is None:
            raise BadInput(
                f"This {title} predicts a number, so say what counts as the same prediction: "
                "give a tolerance (how far it may move) or a threshold (which side it is on)."
            )
        if isinstance(threshold, Mapping):
            raise BadInput("A regressor has no classes. Give threshold as a number, or a list.")
        return _bands(copy, None, _cuts(threshold), classes)
    if threshold is None:
        return OwnClasses(copy, own, _named(classes, own))
    if len(own) > 2:
        raise BadInput(f"threshold needs a model with two classes, and this has {len(own)}.")
    if not copy.reading.has_chances:
        raise BadInput(
            f"threshold is a probability, and this {title} gives none. "
            "Calibrate it, or wrap it in FixedThresholdClassifier to cut its score."
        )
    return _on_probability(copy, own, threshold, classes)


def _on_probability(copy: Copy, own: NDArray[Any], threshold: Any, classes: Any) -> Decision:
    by_class = isinstance(threshold, Mapping)
    if by_class and len(threshold) != 1:
        raise BadInput('threshold must name exactly one class, as in {"bad": 0.3}.')
    name, given = next(iter(threshold.items())) if by_class else (1, threshold)
    cuts = _cuts(given)
    if not (cuts[0] > 0 and cuts[-1] < 1):
        raise BadInput(f"threshold is {given!r}. A probability cut lies between 0 and 1.")
    renamed = _named(classes, own) if len(cuts) == 1 else own
    if not by_class and own.tolist() != [0, 1]:
        first, second = own.tolist()
        raise BadInput(
            f"A bare threshold does not say which class it is for. Write {{{first!r}: {given!r}}} "
            f"or {{{second!r}: {given!r}}}, for the class that is chosen from that probability up."
        )
    known = renamed.tolist() if by_class and name in renamed.tolist() else own.tolist()
    if name not in known:
        raise names.unknown(name, renamed.tolist(), "threshold")
    label = known.index(name)
    if len(cuts) == 1:
        return Bands(copy, label, cuts, [1 - label, label], renamed)
    return _bands(copy, label, cuts, classes)


def _bands(copy: Copy, label: int | None, cuts: list[float], classes: Any) -> Bands:
    numbers = np.arange(len(cuts) + 1)
    return Bands(copy, label, cuts, numbers.tolist(), _named(classes, numbers))


def _cuts(given: Any) -> list[float]:
    """A NumPy number keeps its type, which decides how it compares with a float32."""
    cuts = as_list(given)
    if not cuts or not all(isinstance(cut, Real) and math.isfinite(cut) for cut in cuts):
        raise BadInput(f"threshold is {given!r}. Give a number, or a list of numbers.")
    if any(low >= high for low, high in pairwise(cuts)):
        raise BadInput(f"threshold is {given!r}. List the cuts from low to high, each once.")
    return cuts


def _named(classes: Any, own: NDArray[Any]) -> NDArray[Any]:
    if classes is None:
        return own
    given = as_list(classes)
    if len(given) != len(own) or len(set(given)) != len(own):
        raise BadInput(
            f"classes is {classes!r}, and there are {len(own)} outcomes. "
            "Give each a name of its own, in order."
        )
    if given != own.tolist() and set(given) & set(own.tolist()) and own.dtype.kind not in "iub":
        raise BadInput(
            f"classes is {classes!r}, and the model's own are {own.tolist()}. Renaming would swap "
            "their meaning: leave classes out."
        )
    return np.array(given, object if len(set(map(type, given))) > 1 else None)
