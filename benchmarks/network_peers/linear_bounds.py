"""The check by linear bounds alone (CROWN), so its reasons are valid but not minimal."""

import numpy as np

from benchmarks.network_peers.recipe import Peer
from benchmarks.network_workloads import Array, Layers


def _least(W: Array, b: Array, below: list, lower: Array, upper: Array) -> Array:
    """Of each row of `W @ h + b`, where `h` is the output of the bounded layers `below`."""
    for weights, bias, low, high in reversed(below):
        low, high = np.minimum(low, 0), np.maximum(high, 0)
        chord = high / np.maximum(high - low, 1e-300)
        b = b - np.minimum(W, 0) @ (chord * low)
        W = W * np.where(W < 0, chord, chord > 0.5)
        W, b = W @ weights, b + W @ bias
    return b + W @ ((lower + upper) / 2) - np.abs(W) @ ((upper - lower) / 2)


class LinearBoundsPeer(Peer):
    """What the bounds do not prove counts as refuted."""

    _box = None

    def _search(self, net: Layers, lower: Array, upper: Array, seconds: float) -> Array | bool:
        if lower is not self._box:  # The rivals of one check share the hidden layers.
            self._box, self._hidden = lower, []
            for W, b in net[:-1]:
                low, high = (s * _least(s * W, s * b, self._hidden, lower, upper) for s in (1, -1))
                self._hidden.append((W, b, low, high))
        return True if _least(*net[-1], self._hidden, lower, upper)[0] > 0 else lower
