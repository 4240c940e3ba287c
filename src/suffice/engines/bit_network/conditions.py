"""Inequalities on a network's outputs, bounded on many cubes at once without any rounding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from suffice.arrays import ROOM, Bools, Floats, Integers
from suffice.models.bit_network import Layer, directions, forward, magnitude
from suffice.models.goal import Terms

Limit = tuple[Terms, int]  # A signed sum of outputs is at most this many units.
Span = tuple[Integers, Integers]  # the least and greatest sums of a layer, (cubes, neurons)

_WORK_A_BATCH = 2**24  # products of floats
_MOST_CUBES = 1024
_NEURON_WORK = 128  # What a neuron's own bookkeeping costs, in products.


class Bounded(NamedTuple):
    """By cube."""

    possible: Bools
    certain: Bools
    pull: Floats  # (cubes, variables): roughly how a 1 moves the sum that must fall
    weight: Floats  # likewise, how much the variable has a say in it


class Conditions:
    """Met where every limit of some option holds. A *cube* is a `low` and `high` for each bit."""

    def __init__(self, layers: Sequence[Layer], options: Sequence[Sequence[Limit]]) -> None:
        limits = [limit for option in options for limit in option]
        self._first = np.cumsum([0, *map(len, options)])[:-1]
        self._option = np.repeat(np.arange(len(options)), list(map(len, options)))
        # The limits become the last layer, so that what two outputs share cancels.
        weights, biases = (own.astype(object) for own in layers[-1])
        rows = [sum(sign * weights[at] for at, sign in terms) for terms, _ in limits]
        offsets = [sum(sign * biases[at] for at, sign in terms) - most for terms, most in limits]
        layers = [*layers[:-1], Layer(np.array(rows, object), np.array(offsets, object))]
        # A linear bound takes two terms from each layer. Floats add whole numbers exactly to 2**53.
        size = (2 * len(layers) + 2) * magnitude(layers)
        self._kind: Any
        self._kind, slowness = (
            (np.float64, 1) if size < 2**53 else (np.int64, 8) if size < ROOM else (object, 256)
        )
        self._layers = [Layer(*(own.astype(self._kind) for own in layer)) for layer in layers]
        self._magnitudes = [np.abs(layer.weights) for layer in self._layers]
        self._directions = [directions(layer) for layer in layers]
        work = sum(w.size + _NEURON_WORK * sum(w.shape) // 2 for w, _ in layers) * (2 + len(limits))
        self.batch = max(1, min(_MOST_CUBES, _WORK_A_BATCH // (work * slowness)))

    def _numbers(self, bits: Bools) -> Integers:
        return bits.astype(np.int64).astype(self._kind)

    def _some_option(self, holds: Bools) -> Bools:
        return np.asarray(np.logical_and.reduceat(holds, self._first, axis=1).any(axis=1))

    def met(self, points: Bools) -> Bools:
        return self._some_option(forward(self._layers, self._numbers(points)) <= 0)

    def bound(self, low: Bools, high: Bools) -> Bounded:
        """On a cube that is one point, the bounds are its values."""
        cube = least, most = self._numbers(low), self._numbers(high)
        spans: list[Span] = []
        for (weights, biases), sizes in zip(self._layers, self._magnitudes, strict=True):
            twice, width = (least + most) @ weights.T, (most - least) @ sizes.T
            spans.append((self._half(twice - width) + biases, self._half(twice + width) + biases))
            least, most = (np.maximum(end, 0) for end in spans[-1])
        lower, upper = self._linear(cube, spans)
        lower, upper = np.maximum(lower, spans[-1][0]), np.minimum(upper, spans[-1][1])
        hints = self._hints(spans, lower, upper)
        return Bounded(self._some_option(lower <= 0), self._some_option(upper <= 0), *hints)

    def _half(self, even: Integers) -> Integers:
        return even / 2 if self._kind is np.float64 else even // 2

    def _linear(self, cube: Span, spans: list[Span]) -> Span:
        """Each ReLU is its input or 0, plus a rest from 0 up. Whole slopes keep the sums whole."""
        weights, biases = self._layers[-1]
        factors = np.broadcast_to(weights, (len(cube[0]), *weights.shape))
        lower = upper = biases
        for layer, (least, most) in zip(self._layers[-2::-1], spans[-2::-1], strict=True):
            passes = most > -least
            down, up = _reach(factors, np.maximum(np.where(passes, -least, most), 0))
            factors = np.where(passes[:, None], factors, 0)
            flat = factors.reshape(-1, len(layer.biases))
            offset = (flat @ layer.biases).reshape(down.shape)
            lower, upper = lower + offset + down, upper + offset + up
            factors = (flat @ layer.weights).reshape(*down.shape, -1)
        offset, (down, up) = _each(factors, cube[0]), _reach(factors, cube[1] - cube[0])
        return lower + offset + down, upper + offset + up

    def _hints(self, spans: list[Span], lower: Integers, upper: Integers) -> tuple[Floats, Floats]:
        """Follow back the least likely limit of the likeliest option."""
        doubt = _above_zero(lower, upper)
        best = np.maximum.reduceat(doubt, self._first, axis=1).argmin(axis=1)
        pull = self._directions[-1][np.where(self._option == best[:, None], doubt, -1).argmax(1)]
        weight = np.abs(pull)
        for weights, span in zip(self._directions[-2::-1], spans[-2::-1], strict=True):
            slope = _above_zero(*span)
            pull, weight = (pull * slope) @ weights, (weight * slope**2) @ np.abs(weights)
        return pull, weight


def _each(factors: Integers, values: Integers) -> Integers:
    """(cubes, limits, neurons) times (cubes, neurons)."""
    return np.asarray((factors @ values[:, :, None])[:, :, 0])


def _reach(factors: Integers, widths: Integers) -> Span:
    """The least and greatest sum of factors times numbers from 0 to their widths."""
    up = _each(np.maximum(factors, 0), widths)
    return _each(factors, widths) - up, up


def _above_zero(least: Integers, most: Integers) -> Floats:
    """The share of each range that is."""
    above = np.maximum(most, 0)
    return np.asarray(above / np.maximum(above - np.minimum(least, 0), 1), np.float64)
