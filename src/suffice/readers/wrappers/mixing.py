"""One reading for the weighted mean of several."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Floats
from suffice.errors import UnsupportedModel
from suffice.models.linear import Weights
from suffice.models.link import Link
from suffice.models.mixture import Member
from suffice.models.trees import Trees
from suffice.readers.pipelines import unify
from suffice.readers.reading import Reading
from suffice.readers.wrappers import sums
from suffice.readers.wrappers.original import Wrapped

_ROUNDINGS = 16


def mix(
    model: Any, readings: Sequence[Reading], weights: Floats, classes: NDArray[Any] | None
) -> Reading:
    """The mean probability of the second of two classes."""
    shares = weights / weights.sum()
    parts = [
        (part, share * within)
        for reading, share in zip(readings, shares.tolist(), strict=True)
        for part, within in _flattened(model, reading)
    ]
    columns, inputs = unify([part for part, _ in parts])
    members = []
    for (part, share), own in zip(parts, inputs, strict=True):
        scorer, link = _second_class(part)
        members.append(Member(scorer, own, link, share))
    return Reading(
        title=type(model).__name__,
        columns=columns,
        scorer=tuple(member for member in members if member.weight > 0),
        link=Link(roundoff=max(member.link.roundoff for member in members)),
        classes=classes,
        importance=_importance(readings, shares),
        original=Wrapped(model, None, mixes=True),
        boundary=0.5,
    )


def add_up(
    model: Any, readings: Sequence[Reading], weights: Floats, classes: NDArray[Any] | None
) -> Reading:
    """The mean of models that report their sums of trees as they are, which is one such sum."""
    shares, scaled = weights / weights.sum(), []
    for reading, share in zip(readings, shares.tolist(), strict=True):
        trees, link = reading.scorer, reading.link
        is_plain = link.shape == "identity" and not link.after and reading.inputs is None
        if not (isinstance(trees, Trees) and is_plain):
            wanted = "tree models without a link" if classes is None else "forests and trees"
            raise UnsupportedModel(
                f"{type(model).__name__}{'' if classes is None else ' with more than two classes'} "
                f"is supported only over bare {wanted}, and its {reading.title} is not one."
            )
        scaled.append(sums.scaled(trees, share / link.divisor))
    roundoff = max(reading.link.roundoff for reading in readings)
    return Reading(
        title=type(model).__name__,
        columns=unify(readings)[0],
        scorer=sums.joined(scaled, (_ROUNDINGS + len(readings)) * roundoff),
        link=Link(roundoff=roundoff),
        classes=classes,
        importance=_importance(readings, shares),
        original=Wrapped(model, None),
    )


def _flattened(model: Any, reading: Reading) -> Iterator[tuple[Reading, float]]:
    if not isinstance(reading.scorer, tuple):
        yield reading, 1.0
        return
    if reading.link.after:
        raise UnsupportedModel(
            f"This {type(model).__name__} averages models that are themselves calibrated averages, "
            "which is not supported. Calibrate an average once, with ensemble=False, and last."
        )
    for member in reading.scorer:
        yield (
            replace(reading, scorer=member.scorer, inputs=member.inputs, link=member.link),
            member.weight,
        )


def _second_class(reading: Reading) -> tuple[Trees | Weights, Link]:
    scorer, link = reading.scorer, reading.link
    if not isinstance(scorer, Trees | Weights):
        raise UnsupportedModel(
            f"An average with the network {reading.title} in it is not supported. Explain the "
            "network alone, or calibrate it with ensemble=False."
        )
    if len(scorer.intercept) == 1:
        return scorer, link
    assert isinstance(scorer, Trees)
    if link.shape == "softmax":
        return sums.difference(scorer), replace(link, shape="sigmoid")
    return sums.second_share(scorer), link


def _importance(readings: Sequence[Reading], shares: Floats) -> Floats:
    """Each library has its own units."""
    each = [np.abs(reading.importance) for reading in readings]
    return np.asarray(shares @ np.array([own / (own.sum() or 1.0) for own in each]))
