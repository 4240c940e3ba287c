"""A chain of affine layers with ReLUs or leaky ReLUs between them, over the user's columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.columns.column import Column
from suffice.columns.grid import Grid
from suffice.models.inputs import Inputs
from suffice.models.linear import Linear, Weights

_OWN_ROUNDOFF = 2.0**-53
_EXTRA_ROUNDINGS = 16  # for the steps before the first layer, and for a leak's product


@dataclass(frozen=True)
class Layer:
    """`z = weights @ h + bias`, and then `z` where it is positive and `leak * z` elsewhere.

    The library's `z` is within `roundings * roundoff * (size @ abs(h) + size_bias)` of that. Where
    several of its steps were multiplied into one layer, `size` is the product of their magnitudes.
    """

    weights: Floats  # (outputs, inputs)
    bias: Floats
    leak: float  # 0 for a ReLU; 1 for none, as after the last layer
    roundings: int
    size: Floats
    size_bias: Floats
    single_paths: bool = False  # No weight is a sum over several paths, which could cancel.
    additions: int = 0  # those of the roundings that add up the products just as they stand


@dataclass(frozen=True)
class Layers:
    layers: tuple[Layer, ...]
    roundoff: float  # of the floats in which the library computes

    @property
    def intercept(self) -> Floats:
        return self.layers[-1].bias


class Network:
    def __init__(self, stack: Layers, columns: Sequence[Column], inputs: Inputs) -> None:
        self.layers, self.roundoff, self.inputs = stack.layers, stack.roundoff, inputs
        first = self.layers[0]
        # The first layer is a linear model, whose scores move along a line within each cell.
        self.first = Linear(Weights(first.weights.T, first.bias, stack.roundoff), columns, inputs)
        self.grid: Grid = self.first.grid
        self.read: Bools = self.first.read
        self.smooth: Bools = self.first.smooth

    @cached_property
    def relative_errors(self) -> Floats:
        """By layer: the library's rounding, and that of any pass of ours, forwards or back."""
        errors = []
        for layer in self.layers:
            theirs = (layer.roundings + _EXTRA_ROUNDINGS) * self.roundoff
            ours = 4 * (sum(layer.weights.shape) + _EXTRA_ROUNDINGS) * _OWN_ROUNDOFF
            errors.append(theirs / (1 - theirs) + ours)
        return np.array(errors)

    @property
    def underflow(self) -> float:
        """Added to each neuron's error: a library may flush the smallest floats to zero."""
        smallest = np.finfo(np.float32 if self.roundoff > _OWN_ROUNDOFF else np.float64).tiny
        return float(smallest) * 2.0**24

    def first_error(self, below: Floats, above: Floats) -> Floats:
        """Of the first layer, for inputs from `-below` to `above`, neither of which is negative.

        In any order, no partial sum passes the total of the terms of one sign, and an addition is
        off by half a last digit of its result. On a wide layer that is about a third of the usual
        bound, which is too close to the effect of one input.
        """
        layer, relative = self.layers[0], self.relative_errors[0]
        size = np.maximum(below, above) @ layer.size.T + layer.size_bias
        if not layer.additions:
            return np.asarray(relative * size + self.underflow)
        both, balance = (above + below) @ layer.size.T, (above - below) @ layer.weights.T
        peak = ((both + np.abs(balance)) / 2 + layer.size_bias) * (1 + 2 * relative)
        binade = np.where(np.isfinite(peak), np.ldexp(0.5, np.frexp(peak)[1]), np.inf)
        spared = (layer.additions - 1) * self.roundoff * np.maximum(size - binade, 0.0)
        return np.asarray(relative * size - spared + self.underflow)

    def scores(self, rows: Floats) -> Floats:
        values = self.inputs.all(rows)
        for layer in self.layers:
            values = activated(values @ layer.weights.T + layer.bias, layer.leak)
        return values

    def error(self, rows: Floats) -> Floats:
        values = self.inputs.all(rows)
        error = self.first_error(np.maximum(-values, 0.0), np.maximum(values, 0.0))
        for at, (layer, relative) in enumerate(zip(self.layers, self.relative_errors, strict=True)):
            if at:
                own = relative * (np.abs(values) @ layer.size.T + layer.size_bias) + self.underflow
                error = own + (1 + relative) * (error @ layer.size.T)
            values = values @ layer.weights.T + layer.bias
            # A neuron that is off for certain passes on only its leak.
            error *= np.where(values + error <= 0, abs(layer.leak), max(1, abs(layer.leak)))
            values = activated(values, layer.leak)
        return np.asarray(error.max(axis=1))


def activated(values: Floats, leak: float) -> Floats:
    return values if leak == 1 else np.maximum(values, leak * values if leak else 0)
