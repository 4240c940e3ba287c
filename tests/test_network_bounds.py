"""Each relaxation of the network engine alone, against sampled points."""

from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from small_networks import WEIGHTS, draw_layers, least
from test_exhaustive import pick

from suffice.budget import Budget, Limits
from suffice.columns.box import Box
from suffice.engines.network.atoms import Atoms, Layout
from suffice.engines.network.checker import Checker
from suffice.engines.network.kernel.relaxation import tighten
from suffice.engines.network.packing import at_row, pack
from suffice.engines.network.search import Search
from suffice.models.goal import Below, Goal
from suffice.models.inputs import Unchanged
from suffice.models.network import Layer, Layers, Network
from suffice.readers.signature import make_columns

LEAKS = [0.0, 0.0, 0.01, 0.7, -1.0, -0.3, 2.5]
SEEDS = st.integers(0, 2**31 - 1)
FEWER = settings(max_examples=settings().max_examples // 3)
INPUTS = 5


def plain_layer(weights, bias, leak):
    return Layer(weights, bias, leak, weights.shape[1] + 1, np.abs(weights), np.abs(bias), True)


class Sampled:
    """A network, a goal that few of its sampled points meet, and every neuron at those points."""

    def __init__(self, seed, kind, count=None):
        self.random = random = np.random.default_rng(seed)
        widths = [INPUTS, *pick(random, [[9], [8, 6], [6, 5, 5]]), 2]
        self.layers, self.leak = draw_layers(random, widths, kind), pick(random, LEAKS)
        dtype, leaks = self.layers[0][0].dtype, [self.leak] * (len(widths) - 2) + [1.0]
        stack = [
            plain_layer(np.array(weights.T, float, order="C"), bias.astype(float), leak)
            for (weights, bias), leak in zip(self.layers, leaks, strict=True)
        ]
        columns = make_columns(None, INPUTS, takes_missing=False, largest=1e30)
        roundoff = float(np.finfo(dtype).eps) / 2
        model = Network(Layers(tuple(stack), roundoff), columns, Unchanged(INPUTS))
        assume(model.read.all())  # The engine is given only the columns that are read.
        self.row = random.uniform(-1, 1, INPUTS).astype(dtype).astype(float)
        self.box = Box(-np.ones(INPUTS), np.ones(INPUTS), *np.zeros((2, INPUTS), bool))
        corners = [*product((-1, 1), repeat=INPUTS)]
        inner = np.clip(random.uniform(-1.5, 1.5, (3000, INPUTS)), -1, 1)
        self.rows = values = np.vstack([corners, inner]).astype(dtype)
        neurons = []
        for (weights, bias), leak in zip(self.layers, leaks, strict=True):
            neurons.append(z := values @ weights + bias)
            values = np.where(z > 0, z, dtype.type(leak) * z)
        self.z, self.scores = np.hstack(neurons).astype(float), values.astype(float)
        self.atoms = atoms = Atoms(Layout(model, [[c] for c in range(INPUTS)]), self.row, self.box)
        self.net = at_row(pack(model), atoms.entry, atoms.bias, atoms.error)
        count = count or pick(random, [1, 1, 2])
        best = self.scores[np.argsort(self.scores[:, 0])[pick(random, [0, 5, 300])]]
        self.aim(best[:count])
        self.met = (self.scores[:, :count] <= best[:count]).all(axis=1)
        self.search = Search(self.net, Budget(Limits(None, None)), self.checker.noisy, bool)
        self.region = self.checker.region(np.ones(INPUTS, bool))
        assert self.search.bound(self.region)

    def aim(self, levels):
        option = tuple(Below(((k, 1),), level, 0.0) for k, level in enumerate(levels))
        goal = Goal((option,), self.atoms.layout.model.scores, lambda own: own[0] < levels[0])
        self.checker = Checker(self.atoms, self.net, goal)
        (self.sums,) = self.checker.options

    def check_region(self, among):
        assert ((self.region.low <= self.z[among]) & (self.z[among] <= self.region.high)).all()


def on_every_kind(test):
    return pytest.mark.parametrize("kind", WEIGHTS)(FEWER(given(seed=SEEDS)(test)))


@on_every_kind
def test_linear_bounds_hold_every_point(kind, seed):
    sampled = Sampled(seed, kind)
    sampled.check_region(slice(None))
    assert not sampled.search.rules_out(sampled.sums, sampled.region)
    first = len(sampled.net.entry)  # There the corners reach the bounds.
    widths = (sampled.region.high - sampled.region.low)[:first]
    assert widths == pytest.approx(np.ptp(sampled.z[:, :first], axis=0), 1e-3, 1e-12)


@on_every_kind
def test_the_tableau_holds_every_point(kind, seed):
    sampled = Sampled(seed, kind)
    lp, met = sampled.search._relax(sampled.sums, sampled.region), sampled.met
    known = np.hstack([sampled.rows - sampled.row, np.maximum(sampled.z[:, lp.neuron], 0)])[met]
    columns, count = len(lp.nonbasic), known.shape[1]
    known /= lp.scale[:count]
    rows = lp.value[columns:] + known @ lp.table[:, :count].T
    slack = 1e-3 if kind == "float32" else 1e-9
    for values, own in (known, slice(count)), (rows, slice(columns, None)):
        # A neuron that only rounding moves has a range that is all rounding.
        room = slack + 1e-12 / lp.scale[own] * (kind in ("ties", "dead"))
        assert ((lp.lower[own] - room <= values) & (values <= lp.upper[own] + room)).all()


@on_every_kind
def test_tightened_bounds_hold_every_point_that_meets_the_goal(kind, seed):
    sampled = Sampled(seed, kind)
    for _ in range(3):
        assert sampled.search._tighten(sampled.sums, sampled.region)
        assert sampled.search.bound(sampled.region)
        sampled.check_region(sampled.met)


@on_every_kind
def test_any_multipliers_give_true_bounds(kind, seed):
    """They come from a tableau, which is spoilt here."""
    sampled = Sampled(seed, kind)
    search, sums, region, random = sampled.search, sampled.sums, sampled.region, sampled.random
    for noise in 1e-6, 0.01, 1.0, 1e200, np.nan:
        lp = search._relax(sums, region)
        lp.table[:] += noise * random.normal(size=lp.table.shape)
        seen = np.full((2, len(lp.neuron)), np.inf)
        assert tighten(sampled.net, sums, region, lp, search.scratch, seen, 0, 2**60) >= 0
        sampled.check_region(sampled.met)


@FEWER
@given(seed=SEEDS)
def test_the_search_finds_the_exact_least_score_with_any_leak(seed):
    sampled = Sampled(seed, "plain", 1)
    box, none = sampled.box, np.zeros(INPUTS, bool)
    lowest = least(sampled.layers, box.low, box.high, np.array([1, 0]), leak=sampled.leak)
    for gap in -1e-4, 1e-4:
        sampled.aim([lowest + gap])
        assert sampled.checker.check(none, Budget(Limits(None, None))) is (gap < 0)
