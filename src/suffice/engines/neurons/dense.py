"""A ReLU network as plain matrices, run with some of its neurons replaced."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats
from suffice.errors import UnsupportedModel
from suffice.models.bit_network import BitNetwork
from suffice.models.inputs import Unchanged
from suffice.models.network import Layer, Layers, Network, activated
from suffice.readers.copy import Copy

OWN_ROUNDOFF = 2.0**-53
_LARGEST = 1e100  # of a value, so that products of a few still fit a float
_FINEST = 256  # Binary fractions with this denominator can make a float network's sums exact.
_WIDE = 2**16  # weights, from which it pays to leave out the neurons that output nothing

Numbers = NDArray[Any]  # floats, or else integers and `Fraction`s


class Matrices(NamedTuple):
    weights: Sequence[Numbers]  # by layer: (inputs, outputs)
    biases: Sequence[Numbers]


class Dense:
    """Layer 0 is the inputs, and the last the scores. Neurons are numbered through all layers."""

    def __init__(self, copy: Copy) -> None:
        self.copy, model = copy, copy.model
        self.exact: Matrices | None = None
        if isinstance(model, BitNetwork):
            self.exact, self.roundoff = _fractions(model), OWN_ROUNDOFF
            self.leaks = [0.0] * (len(model.layers) - 1) + [1.0]
            if model.size > int(_LARGEST) * model.denominator or any(
                np.abs(own).max() > _LARGEST for own in (*self.exact.weights, *self.exact.biases)
            ):
                raise UnsupportedModel(
                    f"Circuits need a network whose values stay below {_LARGEST:g}. Scale its "
                    "weights down."
                )
            self.floats = Matrices(*([own.astype(float) for own in part] for part in self.exact))
        elif isinstance(model, Network):
            self.leaks, self.roundoff = [own.leak for own in model.layers], model.roundoff
            weights = [np.ascontiguousarray(own.weights.T) for own in model.layers]
            self.floats = Matrices(weights, [own.bias for own in model.layers])
        else:
            raise UnsupportedModel(
                f"This {copy.reading.title} has no neurons, so it has no circuits. Pass a neural "
                "network, or ask an Explainer about its columns."
            )
        self.widths = [len(self.floats.weights[0]), *map(len, self.floats.biases)]
        self.start = np.cumsum([0, *self.widths])
        self.spans = [slice(*own) for own in zip(self.start, self.start[1:], strict=False)]
        self.count = int(self.start[-2])  # of the neurons that can be replaced
        self.sizes = [np.abs(own) for own in self.floats.weights]
        # Far more than any pass or bound of ours can be off, as a share of its terms' magnitudes.
        self.relative_error = 64 * (sum(self.widths) + 16) * OWN_ROUNDOFF

    @cached_property
    def network(self) -> Network:
        """As the engine for boxes of inputs takes it."""
        if isinstance(self.copy.model, Network):
            return self.copy.model
        layers = [
            Layer(weights.T, bias, leak, len(weights) + 2, np.abs(weights.T), np.abs(bias))
            for weights, bias, leak in zip(*self.floats, self.leaks, strict=True)
        ]
        stack = Layers(tuple(layers), OWN_ROUNDOFF)
        return Network(stack, self.copy.reading.columns, Unchanged(self.widths[0]))

    @cached_property
    def denominator(self) -> int | None:
        """On whole inputs, every value is a multiple of one over this."""
        if isinstance(self.copy.model, BitNetwork):
            return self.copy.model.denominator
        total = 1
        for weights, bias, leak in zip(*self.floats, self.leaks, strict=True):
            own = [denominator_of(part) for part in (bias, weights[:1], np.array([leak]))]
            if None in own or (fine := denominator_of(weights)) is None:
                return None
            total *= max(fine, own[0] or 1) * (own[2] or 1)
        return total

    def inputs(self, rows: Floats) -> Floats:
        return rows if self.exact else self.network.inputs.all(rows)

    def run(
        self,
        values: Numbers,
        first: int = 0,
        replaced: Bools | None = None,
        fill: Numbers | None = None,
    ) -> list[Numbers]:
        """From the values of the layer `first` on: what each layer computes, before any is
        replaced by `fill`, which is (rows or 1, neurons). Values of dtype object stay exact."""
        matrices = self.exact if values.dtype == object and self.exact else self.floats
        layers = [values]
        for at in range(first, len(self.leaks)):
            weights, span = matrices.weights[at], self.spans[at]
            if replaced is not None and fill is not None:
                values = np.where(replaced[span], fill[:, span], values)
                if (
                    weights.size * (len(values) > 8) > _WIDE
                    and (used := values.any(0)).mean() < 0.5
                ):
                    values, weights = values[:, used], weights[used]
            values = activated(values @ weights + matrices.biases[at], self.leaks[at])
            layers.append(values)
        return layers

    def outputs(self, rows: Floats, exactly: bool = False) -> Numbers:
        """(rows, neurons), the scores included."""
        values = rows.astype(np.int64).astype(object) if exactly else self.inputs(rows)
        return np.hstack(self.run(values))

    def reach(self, values: Floats, fill: Floats) -> Floats:
        """By row and score: the most that its terms can add up to, whatever is replaced."""
        reach = np.abs(values)
        for size, bias, span in zip(self.sizes, self.floats.biases, self.spans, strict=False):
            reach = np.maximum(reach, np.abs(fill[:, span])) @ size + np.abs(bias)
        return np.asarray(reach)

    def errors(self, rows: Floats, replaced: Bools, fill: Floats, fill_error: Floats) -> Floats:
        """By row and score: how far a pass of ours may be off, and the library's likely rounding.

        It is 0 where nothing but a bias is left, so that such ties can be decided.
        """
        values = self.inputs(rows)
        error, noise = np.zeros((2, *values.shape))
        for at, (weights, bias) in enumerate(zip(*self.floats, strict=True)):
            gone, span = replaced[self.spans[at]], self.spans[at]
            values, error = (
                np.where(gone, fill[:, span], values),
                np.where(gone, fill_error[:, span], error),
            )
            noise = self._noise(at, np.abs(values), noise * ~gone)
            size = np.abs(values) @ self.sizes[at]
            size += np.abs(bias) * (size > 0)
            error, sums = (
                error @ self.sizes[at] + self.relative_error * size,
                values @ weights + bias,
            )
            error *= np.where(sums + error <= 0, self.leaks[at], 1.0)
            noise *= np.where(sums + noise <= 0, self.leaks[at], 1.0)
            values = activated(sums, self.leaks[at])
        return np.asarray(error + noise)

    def noise(self, layers: list[Floats], fill: Floats) -> Floats:
        """By row and score: the library's likely rounding, around a run with nothing replaced."""
        noise = np.zeros_like(layers[0])
        for at, values in enumerate(layers[:-1]):
            noise = self._noise(
                at, np.maximum(np.abs(values), np.abs(fill[:, self.spans[at]])), noise
            )
        return noise

    def _noise(self, at: int, sizes: Floats, before: Floats) -> Floats:
        """Of a layer's sums. Terms that cancel in one layer blur all the later ones."""
        layer = self.network.layers[at]
        size = sizes @ layer.size.T
        own = self.doubt(size + layer.size_bias * (size > 0))
        if not (largest := before.max(initial=0.0)):
            return own
        return np.asarray(own + largest * np.sqrt((before / largest) ** 2 @ self._squares[at]))

    @cached_property
    def _squares(self) -> list[Floats]:
        return [own**2 for own in self.sizes]

    def doubt(self, size: Floats) -> Floats:
        """Within this of a tie, the library's own floats might well decide otherwise."""
        return 16 * self.roundoff * size


def denominator_of(values: Floats) -> int | None:
    scaled = values * _FINEST
    if not ((scaled == np.rint(scaled)) & (np.abs(scaled) < 2**53)).all():
        return None
    return _FINEST // int(np.gcd.reduce(scaled.astype(np.int64), axis=None, initial=_FINEST))


def _fractions(model: BitNetwork) -> Matrices:
    weights, biases = [], []
    for (rows, offsets), before, unit in zip(
        model.layers, [1, *model.units], model.units, strict=False
    ):
        weights.append(rows.T.astype(object) * (1 if unit == before else Fraction(before, unit)))
        biases.append(offsets.astype(object) * (1 if unit == 1 else Fraction(1, unit)))
    return Matrices(weights, biases)
