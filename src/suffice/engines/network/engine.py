"""Networks behind the engine protocol."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from suffice.arrays import Floats
from suffice.budget import Budget, Limits
from suffice.columns.box import Box
from suffice.engines.base import Engine
from suffice.engines.network.atoms import Layout
from suffice.engines.network.kernel.hope import Pool, hope
from suffice.engines.network.kernel.state import Net, Region, Sums
from suffice.engines.network.packing import pack
from suffice.engines.network.probe import NetworkProbe
from suffice.engines.network.search import Search
from suffice.models.goal import Goal
from suffice.models.network import Network


class NetworkEngine(Engine):
    def __init__(self, model: Network, features: Sequence[Sequence[int]], domain: Box) -> None:
        super().__init__(model, features, domain)
        self._layout, self._net = Layout(model, features), pack(model)

    def prepare(self, goals: Iterable[Goal]) -> None:
        _load_kernels()

    def probe(self, row: Floats, box: Box, goal: Goal, digest: object = None) -> NetworkProbe:
        return NetworkProbe(self._layout, self._net, row, box, goal)


@cache
def _load_kernels() -> None:
    """On a network of one neuron, so that no query's time limit pays for it."""
    one, none = np.ones(1), np.zeros(0, np.int64)
    net = Net(np.ones((1, 1)), np.arange(2), np.zeros(2, np.int64), *np.ones((6, 1)))
    sums = Sums(np.ones((1, 1)), one, one)
    box = Region(np.zeros(1, np.int8), np.zeros(1, bool), -one, one, -9 * one, 9 * one, one.copy())
    search = Search(net, Budget(Limits(None, None)), False, lambda point: True)
    search.exercise(sums, box)
    flags, flat, deep = np.zeros(0, bool), np.zeros((0, 0)), np.zeros((0, 0, 0))
    pool = Pool(none, flags, flat, flat, flat, deep, deep, flat, flags)
    hope(net, sums, box, none, none, pool, search.scratch, 0.0, np.zeros(0, np.int8), flat)
