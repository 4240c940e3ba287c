"""The VeriX+ recipe that the peers share.

Features are freed in order of interval-bound sensitivity, by binary search, with one query for each
rival class. Fixed inputs fold into the first bias, and intervals drop settled rivals beforehand.
"""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np

from benchmarks.network_workloads import Array, Layers


def intervals(layers: Layers, lower: Array, upper: Array) -> list[tuple[Array, Array]]:
    """Bound every layer's pre-activations over a box, or over a batch of boxes."""
    bounds = []
    for W, b in layers:
        centre = (lower + upper) / 2 @ W.T + b
        reach = (upper - lower) / 2 @ np.abs(W).T
        bounds.append((centre - reach, centre + reach))
        lower, upper = np.maximum(centre - reach, 0), np.maximum(centre + reach, 0)
    return bounds


def _per_class(layers: Layers) -> Layers:
    """Give a one-output network one logit per class."""
    W, b = layers[-1]
    if len(b) > 1:
        return layers
    return [*layers[:-1], (np.vstack([-W, W]) / 2, np.hstack([-b, b]) / 2)]


def logits(layers: Layers, row: Array) -> Array:
    """Return one score per class."""
    return intervals(_per_class(layers), row, row)[-1][0]


def order(layers: Layers, row: Array, lower: Array, upper: Array) -> list[int]:
    """Rank features, least sensitive first, by freeing each one alone.

    The score is the interval lower bound of the predicted class's logit.
    """
    alone = np.eye(len(row), dtype=bool)
    boxes = np.where(alone, lower, row), np.where(alone, upper, row)
    floor = intervals(_per_class(layers), *boxes)[-1][0]
    scores = floor[:, logits(layers, row).argmax()]
    return [int(i) for i in np.argsort(-scores, kind="stable")]


class Peer(ABC):
    """Binary-search deletion around a solver. Time limits are in CPU seconds.

    A tie between classes refutes. `witness` holds the latest refuting input.
    """

    def __init__(self, layers: Layers, binary: bool = False) -> None:
        self.layers = _per_class(layers)
        self.binary = binary
        self.witness: Array | None = None

    @abstractmethod
    def _search(self, net: Layers, lower: Array, upper: Array, seconds: float) -> Array | bool:
        """Find an input with output <= 0; True if none exists, False if undecided."""

    def is_sufficient(
        self,
        row: Array,
        fixed: Iterable[int],
        lower: Array,
        upper: Array,
        time_limit: float = 60.0,
    ) -> bool | None:
        """Say whether holding `fixed` keeps the class on the box; None if undecided."""
        deadline = time.process_time() + time_limit
        free = np.ones(len(row), dtype=bool)
        free[list(fixed)] = False
        if not free.any():
            return True
        lower, upper = lower[free], upper[free]
        W, b = self.layers[0]
        *hidden, (W, b) = [(W[:, free], b + W[:, ~free] @ row[~free]), *self.layers[1:]]
        best, *rivals = np.argsort(-logits(self.layers, row), kind="stable")
        margins = W[best] - W, b[best] - b
        floor = intervals([*hidden, margins], lower, upper)[-1][0]
        for rival in rivals:
            if floor[rival] > 0:
                continue
            seconds = deadline - time.process_time()
            net = [*hidden, (margins[0][[rival]], margins[1][[rival]])]
            found = seconds > 0 and self._search(net, lower, upper, seconds)
            if found is False:
                return None
            if found is not True:
                self.witness = row.astype(float)
                self.witness[free] = np.clip(found, lower, upper)
                return False
        return True

    def why(
        self,
        row: Array,
        lower: Array,
        upper: Array,
        order: Sequence[int],
        time_limit: float = 60.0,
        freed: Iterable[int] = (),
    ) -> list[int] | None:
        """Return the reason that deleting one by one in `order` gives; None if late."""
        deadline = time.process_time() + time_limit
        fixed = set(range(len(row))).difference(freed)

        def release(block: Sequence[int], refuted: bool) -> bool:
            """Free as much of `block` as possible; say whether that is all of it."""
            if not refuted:
                seconds = deadline - time.process_time()
                rest = fixed.difference(block)
                verdict = self.is_sufficient(row, rest, lower, upper, seconds)
                if verdict is None:
                    raise TimeoutError
                if verdict:
                    fixed.difference_update(block)
                    return True
            if half := len(block) // 2:
                release(block[half:], refuted=release(block[:half], refuted=False))
            return False

        try:
            release(order, refuted=False)
        except TimeoutError:
            return None
        return sorted(fixed)
