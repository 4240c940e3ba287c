"""A network and a goal as the kernel takes them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from suffice.arrays import Floats
from suffice.engines.network.kernel.state import Net, Pass, Sums
from suffice.models.goal import Below
from suffice.models.network import Layer, Network


def pack(model: Network, *, priced: bool = False) -> Net:
    """All but the first layer's entry, bias and error, which depend on the row.

    With `priced`, each layer ends with a neuron that only hands the price on to a last score.
    """
    layers: Sequence[Layer] = (
        [_with_a_wire(layer) for layer in model.layers] if priced else model.layers
    )
    widths = [len(layer.bias) for layer in layers]
    leak = np.repeat([float(layer.leak) for layer in layers], widths)
    relative, ends = np.repeat(model.relative_errors, widths), np.cumsum(widths)
    if priced:
        leak[ends - 1], relative[ends - 1] = 1.0, 2.0**-40
    return Net(
        entry=np.zeros((0, 0)),
        start=np.cumsum([0, *widths]),
        offset=np.cumsum([0, 0, *(layer.weights.size for layer in layers[1:])]),
        weight=np.concatenate([[], *(layer.weights.ravel() for layer in layers[1:])]),
        size=np.concatenate([[], *(layer.size.ravel() for layer in layers[1:])]),
        bias=np.concatenate([layer.bias for layer in layers], dtype=np.float64),
        least_error=relative * np.concatenate([layer.size_bias for layer in layers])
        + model.underflow,
        relative=relative,
        leak=leak,
    )


def _with_a_wire(layer: Layer) -> Layer:
    weights, size = np.pad(layer.weights, (0, 1)), np.pad(layer.size, (0, 1))
    weights[-1, -1] = size[-1, -1] = 1.0
    bias, size_bias = np.pad(layer.bias, (0, 1)), np.pad(layer.size_bias, (0, 1))
    return Layer(weights, bias, layer.leak, layer.roundings, size, size_bias)


def at_row(net: Net, entry: Floats, bias: Floats, error: Floats) -> Net:
    width = len(bias)
    bias, error = np.append(bias, net.bias[width:]), np.append(error, net.least_error[width:])
    return net._replace(entry=entry, bias=bias, least_error=error)


def as_sums(inequalities: Sequence[Below], scores: int) -> Sums:
    weight = np.zeros((len(inequalities), scores))
    for k, below in enumerate(inequalities):
        for score, sign in below.terms:
            weight[k, score] += sign
    return Sums(
        weight,
        -np.array([b.bound for b in inequalities], float),
        np.array([b.blur for b in inequalities], float),
    )


def new_pass(net: Net) -> Pass:
    (width, atoms), neurons = net.entry.shape, len(net.bias)
    z, h, seed, carry, dual, multiplier = np.zeros((6, neurons))
    chosen = np.zeros(neurons, bool)
    return Pass(
        z, h, seed, carry, dual, chosen, multiplier, *np.zeros((3, atoms)), *np.zeros((2, width))
    )
