"""A network with some neurons replaced, beside the whole one, as a single network."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.engines.network.kernel.state import Net
from suffice.engines.network.packing import pack
from suffice.engines.neurons.dense import Dense
from suffice.models.network import Layer, Network


class Replacement(NamedTuple):
    """Arrays by neuron."""

    replaced: Bools
    values: Floats
    reach: Floats  # the magnitudes of each value's terms


class Beside(NamedTuple):
    """Its scores are the whole network's if it has those, the changed one's, and any wire's."""

    layers: tuple[Layer, ...]
    first: Ints | None  # the model's neurons that make up its first layer, if it has only those
    wires: list[int]

    def packed(self, model: Network) -> Net:
        both = copy.copy(model)
        both.layers = self.layers
        vars(both).pop("relative_errors", None)
        net = pack(both)
        net.leak[self.wires] = 1.0
        return net


def beside(dense: Dense, change: Replacement, whole: bool, wired: int | None = None) -> Beside:
    """The two share their layers up to the first replacement. A wire hands the whole network's
    sum of the neuron `wired` on to a last score."""
    replaced = np.append(change.replaced, np.zeros(dense.widths[-1], bool))
    width, apart = dense.widths[0], not whole
    own, other = np.arange(width), np.flatnonzero(~replaced[dense.spans[0]])
    layers, first, wires, count = list[Layer](), None, list[int](), 0
    for at, layer in enumerate(dense.network.layers):
        before, span = dense.spans[at], dense.spans[at + 1]
        gone, live = replaced[before], np.flatnonzero(~replaced[span])
        apart = apart or bool(gone.any()) or span is dense.spans[-1]
        # A layer may not be empty, so one neuron stays even if nothing reads it.
        copied = (live if len(live) or whole else np.zeros(1, np.int64)) if apart else live[:0]
        kept = np.arange(len(layer.bias) * whole)
        tapped = (
            [wired - span.start] if wired is not None and span.start <= wired < span.stop else []
        )
        rows = np.concatenate([kept, copied, tapped]).astype(np.int64)
        changed = slice(len(kept), len(kept) + len(copied))
        parts = []
        signed = layer.weights, layer.bias, change.values
        for matrix, bias, fill in signed, (layer.size, layer.size_bias, change.reach):
            wide, offsets = (
                np.zeros((len(rows) + bool(wires), width)),
                np.append(bias[rows], [0.0] * bool(wires)),
            )
            if whole:
                wide[: len(rows), own] = matrix[rows]
                wide[changed] = 0.0
            wide[changed, other] = matrix[copied][:, ~gone]
            offsets[changed] += matrix[copied][:, gone] @ fill[before][gone]
            wide[len(rows) :, -1] = 1.0
            parts += [wide, offsets]
        weights, bias, size, size_bias = parts
        layers.append(
            replace(layer, weights=weights, bias=bias, size=size, size_bias=size_bias, additions=0)
        )
        first = first if at else None if gone.any() else rows
        width, count = len(bias), count + len(bias)
        wires += [count - 1] * bool(wires or tapped)
        own, other = kept, len(kept) + np.arange(len(live)) if apart else live
    return Beside(tuple(layers), first, wires)
