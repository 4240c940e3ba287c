"""The reading of a network whose steps have been followed to the end."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Floats
from suffice.models.link import Link, Shape
from suffice.models.network import Layers
from suffice.readers.networks.chain import Chain
from suffice.readers.reading import Original, Reading
from suffice.readers.signature import make_columns, require_sane_counts

_LARGEST_REPORTED = 1e29  # Links are solved for scores up to ten times this.
_LARGEST_COMPARED = 1e100  # Products of a few such numbers still fit our own floats.


def describe(
    title: str,
    chain: Chain,
    link: Shape,
    classes: NDArray[Any] | None,
    original: Original,
    names: Iterable[str] | None = None,
) -> Reading:
    layers = chain.finish()
    inputs = layers.layers[0].weights.shape[1]
    require_sane_counts(inputs, chain.count)
    fitting = min(float(chain.floats.max) / 8, _LARGEST_COMPARED)
    largest = chain.largest_input(_LARGEST_REPORTED if classes is None else fitting)
    # Bare scores are compared as they are, so no rounding merges two that are tiny.
    compared = link == "identity" and chain.count > 1
    return Reading(
        title=title,
        columns=make_columns(names, inputs, takes_missing=False, largest=largest),
        scorer=layers,
        link=Link() if compared else Link(link, roundoff=chain.roundoff),
        classes=classes,
        importance=importance(layers),
        original=original,
        has_chances=link != "identity",
    )


def importance(stack: Layers) -> Floats:
    """By input: the summed magnitudes of all paths from it to the scores."""
    weight = np.ones(len(stack.intercept))
    for layer in reversed(stack.layers):
        weight = weight @ np.abs(layer.weights)
        weight /= weight.max() or 1.0
    return weight
