"""Big-M MILP baseline (HiGHS, one thread) for neuron circuits in a ReLU MLP.

A network is a list of (W[out, in], b) with a ReLU after every layer but the last. Its class
is the first argmax, or 1 where a single output is positive. Only hidden neurons are
selectable, as (layer, index) with layer 1 the first hidden layer.

Each query returns (neurons, lower bound). The neurons pass a replay through `forward`, and
are a minimum when their count equals the bound. The bound holds up to HiGHS's tolerances.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable

import highspy
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Layers = list[tuple[Array, Array]]
Neuron = tuple[int, int]
Terms = dict[int, float]


def hidden(layers: Layers) -> list[Neuron]:
    """Every selectable neuron."""
    return [(k, j) for k, (_, b) in enumerate(layers[:-1], 1) for j in range(len(b))]


def forward(
    layers: Layers, rows: Array, replaced: Iterable[Neuron] = (), source: Array | None = None
) -> list[Array]:
    """Values per layer, inputs first and logits last, one line per row.

    A `replaced` neuron outputs zero, or its activation on `source` when that is given.
    """
    replaced = list(replaced)
    donor = None if source is None else forward(layers, source)
    values = [np.atleast_2d(np.asarray(rows, float))]
    for k, (W, b) in enumerate(layers, 1):
        z = values[-1] @ W.T + b
        if k < len(layers):
            z = np.maximum(z, 0)
            columns = [j for layer, j in replaced if layer == k]
            z[:, columns] = 0 if donor is None else donor[k][:, columns]
        values.append(z)
    return values


def classes(
    layers: Layers, rows: Array, replaced: Iterable[Neuron] = (), source: Array | None = None
) -> NDArray[np.int64]:
    """The class of each row under `forward`."""
    logits = forward(layers, rows, replaced, source)[-1]
    return (logits[:, 0] > 0).astype(np.int64) if logits.shape[1] == 1 else logits.argmax(1)


def _interval(W: Array, b: Array, low: Array, high: Array) -> tuple[Array, Array]:
    centre, radius = W @ (high + low) / 2 + b, np.abs(W) @ (high - low) / 2
    return centre - radius, centre + radius


class _Program:
    """One binary per neuron (1 = computed, 0 = replaced) shared by a network copy per row."""

    def __init__(self, layers: Layers, time_limit: float, source: Array | None = None) -> None:
        self.deadline = time.monotonic() + time_limit
        self.layers = layers
        self.donor = None if source is None else forward(layers, source)
        self.highs = highspy.Highs()
        self.highs.silent()
        self.highs.setOptionValue("threads", 1)
        self.highs.setOptionValue("mip_rel_gap", 0.0)
        self.live = {neuron: self.variable(0, 1, binary=True) for neuron in hidden(layers)}

    def variable(self, low: float, high: float, binary: bool = False) -> int:
        self.highs.addVar(low, high)
        column = self.highs.getNumCol() - 1
        if binary:
            self.highs.changeColIntegrality(column, highspy.HighsVarType.kInteger)
        return column

    def require(self, terms: Terms, low: float = -math.inf, high: float = math.inf) -> None:
        self.highs.addRow(low, high, len(terms), list(terms), list(terms.values()))

    def affine(
        self, W: Array, b: Array, inputs: list[int], low: Array, high: Array
    ) -> list[tuple[int, float, float]]:
        """Variables equal to W @ inputs + b, each with its interval bounds."""
        outputs = []
        for weights, bias, lo, hi in zip(W, b, *_interval(W, b, low, high), strict=True):
            z = self.variable(-math.inf, math.inf)
            self.require({**dict(zip(inputs, weights, strict=True)), z: -1}, -bias, -bias)
            outputs.append((z, lo, hi))
        return outputs

    def margins(self, row: Array, label: int) -> list[tuple[int, float, float]]:
        """Add the network on `row`; return the lead of `label` over each other class."""
        # The first layer's pre-activations are constants, so it needs no big-M.
        first = forward(self.layers, row)[1][0]
        inputs: list[int] = []
        low = high = first
        for k, (W, b) in enumerate(self.layers[:-1], 1):
            sums = self.affine(W, b, inputs, low, high) if k > 1 else [(-1, a, a) for a in first]
            fill = np.zeros(len(b)) if self.donor is None else self.donor[k][0]
            low = np.minimum(np.maximum([lo for _, lo, _ in sums], 0), fill)
            high = np.maximum([hi for _, _, hi in sums], fill)
            inputs = [self.variable(lo, hi) for lo, hi in zip(low, high, strict=True)]
            for j, (out, (z, lo, hi), c) in enumerate(zip(inputs, sums, fill, strict=True)):
                live = self.live[k, j]
                if k == 1 or hi <= 0:
                    self.require({out: 1, live: c - max(hi, 0)}, c, c)
                    continue
                # y = live * relu(z); `on` is 1 where the neuron is live and z is positive.
                y, on = self.variable(0, hi), live
                if lo < 0:
                    on = self.variable(0, 1, binary=True)
                    self.require({on: 1, live: -1}, high=0)
                self.require({y: 1, z: -1, live: -hi}, low=-hi)
                self.require({y: 1, z: -1, on: -lo}, high=-lo)
                self.require({y: 1, on: -hi}, high=0)
                self.require({out: 1, y: -1, live: c}, c, c)
        W, b = self.layers[-1]
        if len(b) == 1:
            W, b = np.vstack([0 * W, W]), np.append(0, b)
        rivals = np.arange(len(b)) != label
        return self.affine(W[label] - W[rivals], b[label] - b[rivals], inputs, low, high)

    def minimise(
        self, state: int, holds: Callable[[list[Neuron]], bool]
    ) -> tuple[list[Neuron] | None, int]:
        """Fewest neurons whose binary equals `state`.

        The program admits ties, so its bound is valid for the real query. An answer
        that fails the replay `holds` is cut off and the search goes on.
        """
        for column in self.live.values():
            self.highs.changeColCost(column, 1 if state else -1)
        self.highs.changeObjectiveOffset(0 if state else len(self.live))
        bound = 0
        while (left := self.deadline - time.monotonic()) > 0:
            self.highs.setOptionValue("time_limit", left)
            self.highs.run()
            if self.highs.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
                return None, len(self.live) + 1
            info = self.highs.getInfo()
            bound = math.ceil(max(bound, info.mip_dual_bound - 1e-6))
            if info.primal_solution_status != highspy.kSolutionStatusFeasible:
                break
            values = np.rint(self.highs.getSolution().col_value)
            chosen = [neuron for neuron, column in self.live.items() if values[column] == state]
            if holds(chosen):
                return chosen, bound
            cut = {column: 1 - 2 * values[column] for column in self.live.values()}
            self.require(cut, low=1 - values[list(cut)].sum())
        return None, bound


def sufficient(layers: Layers, rows: Array, time_limit: float) -> tuple[list[Neuron], int]:
    """Fewest neurons to keep, the rest zeroed, so that every row keeps its class.

    All neurons are the answer when HiGHS finds nothing in time.
    """
    program, labels, every = _Program(layers, time_limit), classes(layers, rows), hidden(layers)
    for row, label in zip(np.atleast_2d(rows), labels, strict=True):
        for margin, _, _ in program.margins(row, label):
            program.require({margin: 1}, low=0)
    found, bound = program.minimise(
        1, lambda kept: np.array_equal(classes(layers, rows, set(every) - set(kept)), labels)
    )
    return every if found is None else found, bound


def ablation(layers: Layers, row: Array, time_limit: float) -> tuple[list[Neuron] | None, int]:
    """Fewest neurons to zero so that the class of `row` changes.

    None means no set is found; a bound above the neuron count proves that none exists.
    """
    program, (label,) = _Program(layers, time_limit), classes(layers, row)
    overtakes: Terms = {}
    for margin, _, high in program.margins(row, label):
        rival = program.variable(0, 1, binary=True)
        program.require({margin: 1, rival: high}, high=high)
        overtakes[rival] = 1
    program.require(overtakes, low=1)
    return program.minimise(0, lambda zeroed: classes(layers, row, zeroed)[0] != label)


def patching(
    layers: Layers, source: Array, rows: Array, time_limit: float
) -> tuple[list[Neuron], int]:
    """Fewest neurons whose activations, copied from `source`, give every row its class.

    A whole hidden layer always works, so the narrowest is the answer unless HiGHS beats it.
    """
    program, (label,) = _Program(layers, time_limit, source), classes(layers, source)
    for row in np.atleast_2d(rows):
        for margin, _, _ in program.margins(row, label):
            program.require({margin: 1}, low=0)

    def holds(patched: list[Neuron]) -> bool:
        return bool((classes(layers, rows, patched, source) == label).all())

    found, bound = program.minimise(0, holds)
    whole = [[(k, j) for j in range(len(b))] for k, (_, b) in enumerate(layers[:-1], 1)]
    return min(filter(holds, whole if found is None else [found, *whole]), key=len), bound
