"""The check on Marabou, with its own simplex and default settings."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable

import numpy as np

from benchmarks.network_peers.recipe import Peer, intervals
from benchmarks.network_workloads import Array, Layers

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # maraboupy warns about its optional parsers
    from maraboupy import Marabou, MarabouCore


def _equation(
    kind: object, variables: Iterable[int], weights: Iterable[float], scalar: float
) -> MarabouCore.Equation:
    equation = MarabouCore.Equation(kind)
    for variable, weight in zip(variables, weights, strict=True):
        if weight:
            equation.addAddend(weight, variable)
    equation.setScalar(scalar)
    return equation


class MarabouPeer(Peer):
    """One query per rival class, with fixed inputs folded into the first bias."""

    def _search(self, net: Layers, lower: Array, upper: Array, seconds: float) -> Array | bool:
        kinds = MarabouCore.Equation
        query = MarabouCore.InputQuery()
        query.setNumberOfVariables(0)  # a new query leaves its count uninitialised

        def variables(lows: Array, highs: Array) -> range:
            first = query.getNumberOfVariables()
            new = range(first, first + len(lows))
            query.setNumberOfVariables(new.stop)
            for v, low, high in zip(new, lows.tolist(), highs.tolist(), strict=True):
                query.setLowerBound(v, low)
                query.setUpperBound(v, high)
            return new

        inputs = xs = variables(lower, upper)
        for x in inputs:
            query.markInputVariable(x, x)
            if self.binary:
                zero = _equation(kinds.LE, [x], [1], 0)
                one = _equation(kinds.GE, [x], [1], 1)
                MarabouCore.addDisjunctionConstraint(query, [[zero], [one]])
        alive = np.ones(len(xs), dtype=bool)
        bounds = intervals(net, lower, upper)
        for depth, ((W, b), (lows, highs)) in enumerate(zip(net, bounds, strict=True)):
            last = depth == len(net) - 1
            W, alive = W[:, alive], (highs > 0) | last
            lows, highs = lows[alive], highs[alive]
            zs = variables(lows, np.minimum(highs, 0) if last else highs)
            for z, w, bias in zip(zs, W[alive].tolist(), b[alive], strict=True):
                query.addEquation(_equation(kinds.EQ, [*xs, z], [*w, -1], -bias))
            if last:
                query.markOutputVariable(zs[0], 0)
                break
            xs = variables(np.maximum(lows, 0), highs)
            for z, x in zip(zs, xs, strict=True):
                MarabouCore.addReluConstraint(query, z, x)
        options = Marabou.createOptions(verbosity=0, timeoutInSeconds=math.ceil(seconds))
        verdict, values, _ = MarabouCore.solve(query, options)
        if verdict == "sat":
            return np.array([values[x] for x in inputs])
        return bool(verdict == "unsat")
