"""One network over two inputs, which share all but some columns."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from suffice.arrays import Floats
from suffice.columns.box import Box
from suffice.decisions.decision import Decision
from suffice.engines.bit_network.conditions import Conditions, Limit
from suffice.engines.bit_network.cubes import Space, one_of
from suffice.models.bit_network import BitNetwork, Layer


class Twin:
    """Its variables are the first input's columns, and then the second's own `free` ones."""

    def __init__(self, model: BitNetwork, free: Sequence[int]) -> None:
        self.model, self.free = model, np.array(free, np.int64)
        self.second = np.arange(model.n_features)  # by column: the second input's variable
        self.second[self.free] = model.n_features + np.arange(len(free))
        self.layers, doubled = list[Layer](), self.free
        for at, (weights, biases) in enumerate(model.layers, 1):
            # A hidden neuron that no free column reaches is the same for both, and comes once.
            again = (weights[:, doubled] != 0).any(axis=1) | (at == len(model.layers))
            shared, own = weights[again], weights[again][:, doubled]
            shared[:, doubled] = 0
            both = np.block([[weights, np.zeros_like(weights[:, doubled])], [shared, own]])
            self.layers.append(Layer(both, np.concatenate([biases, biases[again]])))
            doubled = np.flatnonzero(again)

    def moving(self, decision: Decision, signs: Sequence[int]) -> Conditions:
        """Some output's prediction is higher (1) or lower (-1) at the second input."""
        count, options = self.model.score_count, list[list[Limit]]()
        tolerated = math.floor(Fraction(decision.tolerance or 0) * self.model.denominator)
        for output in range(count):
            for sign in signs:
                low, high = (output, output + count)[::sign]
                # Classes imply this limit, which often has the tightest bound.
                options.append([(((low, 1), (high, -1)), -tolerated - 1)])
                if decision.classes is not None:
                    options[-1] += [(((low, 1),), 0), (((high, -1),), -1)]
        return Conditions(self.layers, options)

    def space(self, box: Box, point: Floats, columns: Sequence[int]) -> Space:
        """`columns` range over the box in each input, and the others stay at the point."""
        low, high = (np.concatenate([e, e[self.free]]) for e in Space.of(box, point, columns)[:2])
        filters = []
        for group, seen in box.joint:
            allowed = seen[box.holds(seen, group).all(axis=1)]
            filters += [one_of(group, allowed), one_of(self.second[group], allowed)]
        return Space(low, high, filters)

    def inputs(self, point: Floats) -> tuple[Floats, Floats]:
        return point[: len(self.second)], point[self.second]
