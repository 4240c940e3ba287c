"""A ReLU network over bits, in exact arithmetic."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from suffice.arrays import Floats, Integers, integers
from suffice.errors import BadInput
from suffice.models.exact import ExactModel, Spellings, common_denominator, require_narrow


class Layer(NamedTuple):
    weights: Integers  # (neurons, inputs)
    biases: Integers


def magnitude(layers: Sequence[Layer]) -> int:
    """No weight is greater, and nor is any neuron's sum of the magnitudes of its terms."""
    reach, most = np.ones(layers[0].weights.shape[1], object), 1
    for weights, biases in layers:
        reach = np.maximum(
            np.abs(weights).astype(object) @ reach + np.abs(biases).astype(object), 1
        )
        most = max(most, reach.max(initial=1))
    return most


def forward(layers: Sequence[Layer], values: Integers) -> Integers:
    """The last layer's sums, for rows of 0 and 1 in the layers' own dtype."""
    for weights, biases in layers[:-1]:
        values = np.maximum(values @ weights.T + biases, 0)
    return np.asarray(values @ layers[-1].weights.T + layers[-1].biases)


def directions(layer: Layer) -> Floats:
    """The weights as floats of at most 1, for heuristics."""
    return np.asarray(layer.weights / max(np.abs(layer.weights).max(initial=0), 1), np.float64)


class BitNetwork(ExactModel):
    """A ReLU follows every layer but the last, whose outputs are class 1 exactly where above 0.

    `weights[layer][neuron]` has a number for each neuron of the layer before.
    """

    def __init__(self, weights: Any, biases: Any) -> None:
        weights = _listed(weights, "weights", "layer")
        biases = _listed(biases, "biases", "layer", len(weights))
        first = _listed(weights[0], "weights[0]", "neuron")[0]
        super().__init__(width := len(_listed(first, "weights[0][0]", "feature")))
        self.denominator, self.units = 1, list[int]()  # Each layer's sums are in 1 / unit.
        layers, spellings, growth = [], Spellings(), 0

        def read(given: Any, where: str, each: str, count: int) -> list[int | Fraction]:
            listed = _listed(given, where, each, count)
            return spellings.numbers(listed, f"In this network, {where}[{{}}]")

        for at, (rows, offsets) in enumerate(zip(weights, biases, strict=True)):
            rows = _listed(rows, f"weights[{at}]", "neuron")
            numbers = [
                number
                for i, row in enumerate(rows)
                for number in read(row, f"weights[{at}][{i}]", "input of the layer", width)
            ]
            # A ReLU commutes with a positive factor, so each layer passes its unit on to the next.
            offsets = read(offsets, f"biases[{at}]", "neuron", len(rows))
            numbers += [offset * self.denominator for offset in offsets]
            common = common_denominator(numbers, "The network's")
            units = np.array([n.numerator * (common // n.denominator) for n in numbers], object)
            layers.append(Layer(units[: -len(rows)].reshape(-1, width), units[-len(rows) :]))
            self.denominator, width = self.denominator * common, len(rows)
            self.units.append(self.denominator)
            growth += np.abs(layers[-1].weights).sum(axis=1).max().bit_length()
            require_narrow(max(growth, self.denominator.bit_length()), "The network's")
        self.size, self.score_count = magnitude(layers), width
        self.layers = [Layer(*(integers(own, self.size) for own in layer)) for layer in layers]
        self.read, self.importance = np.ones(width, bool), np.ones(width)
        for layer in reversed(self.layers):
            self.read = np.asarray((layer.weights[self.read] != 0).any(axis=0))
            self.importance = self.importance @ np.abs(directions(layer)) / len(layer.biases)

    def __repr__(self) -> str:
        widths = [self.n_features, *(len(layer.biases) for layer in self.layers)]
        return f"BitNetwork({'-'.join(map(str, widths))})"

    def sums(self, rows: Floats) -> Integers:
        sums = forward(self.layers, integers(self._bits(rows).astype(np.int64), self.size))
        return sums if self.score_count > 1 else sums[:, 0]


def _listed(given: Any, where: str, each: str, count: int | None = None) -> Sequence[Any]:
    given = given.tolist() if isinstance(given, np.ndarray) else given
    if not isinstance(given, list | tuple) or not given:
        raise BadInput(
            f"In this network, {where} is {given!r:.60}. Give a list with an entry for each {each}."
        )
    if count not in (None, len(given)):
        raise BadInput(
            f"In this network, {where} has length {len(given)}. Give {count}, one for each {each}."
        )
    return given
