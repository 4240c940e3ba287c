"""A circuit as a network of its own."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from suffice.arrays import Bools
from suffice.decisions.decision import Decision
from suffice.engines.neurons.behaviour import predictions
from suffice.engines.neurons.dense import Dense, Numbers
from suffice.engines.neurons.fills import Fill
from suffice.errors import BadInput
from suffice.models.pruned import PrunedNetwork


def prune(dense: Dense, decision: Decision, replaced: Bools, fill: Fill) -> PrunedNetwork:
    """A replaced neuron is a constant, and so a part of the next layer's bias."""
    if fill.varies:
        raise BadInput(
            "Each input has a counterfactual of its own, so no single network is this circuit. "
            'Use one counterfactual for all, or removed="zero" or "mean".'
        )
    matrices, values = (dense.exact, fill.exact) if dense.exact else (dense.floats, fill.values)
    gone = [*(replaced[span] for span in dense.spans[:-1]), np.zeros(dense.widths[-1], bool)]
    weights, biases = [], []
    for at, (matrix, bias) in enumerate(zip(*matrices, strict=True)):
        constants = values[0, dense.spans[at]][gone[at]]
        biases.append((bias + constants @ matrix[gone[at]])[~gone[at + 1]])
        # Every input stays, so that the rows are the model's own.
        own = matrix[~gone[at]] if at else matrix * ~gone[0][:, None]
        weights.append(own[:, ~gone[at + 1]].T.copy())
    kept = [np.flatnonzero(~own).tolist() for own in gone[1:-1]]
    encode, decide = partial(_inputs, dense), partial(predictions, decision)
    bare = bool(dense.network.inputs.bare.all()) and dense.widths[0] == len(dense.copy.schema.names)
    bare = bare and np.array_equal(dense.network.inputs.column, np.arange(dense.widths[0]))
    return PrunedNetwork(weights, biases, dense.leaks[:-1], kept, encode, decide, bare)


def _inputs(dense: Dense, rows: Any) -> Numbers:
    values = dense.copy.schema.many(rows).values
    return values.astype(np.int64).astype(object) if dense.exact else dense.inputs(values)
