"""Circuits of ReLU networks on finite sets of inputs, against every subset."""

import math
from fractions import Fraction
from itertools import product
from random import Random

import circuit_reference as truth
import numpy as np
import pytest
import reference
from circuit_reference import KINDS, World
from hypothesis import given, settings
from hypothesis import strategies as st
from small_networks import WEIGHTS, as_mlp, balanced, draw_layers

import suffice
from suffice.budget import Budget, Limits
from suffice.engines.neurons import scope, searcher
from suffice.engines.neurons.trial import ListedTrial
from suffice.search.nonmonotone.find import Ascent, find
from suffice.search.nonmonotone.trial import Trial

seeds = st.integers(0, 2**32 - 1)


def drawn_kind(random, circuits, world, name, sources):
    pool, among = world.hidden, None
    if name != "sufficient" and random.random() < 0.5:
        allowed = world.hidden + world.inputs * (name not in ("patching", "necessary", "each"))
        pool = among = sorted(random.sample(allowed, random.randint(0, min(len(allowed), 6))))
    options = {"value": random.choice([0, 1, 2, -1]), "source": sources}
    return (
        truth.kind_of(circuits, name, among, **options),
        world.family(name, pool, **options),
        pool,
    )


def bit_world(random, coverage):
    model = reference.random_network(random, n := random.randint(2, 3))
    if random.random() < 0.2:
        model["weights"][0][0][0] = "1/3"
    layers, every = truth.layers_of(model), [list(own) for own in product((0, 1), repeat=n)]
    rows = every if coverage == "all" else random.sample(every, random.randint(1, 4))
    removed, fill = "zero", None
    if (draw := random.random()) < 0.2:
        removed = suffice.Mean(others := random.sample(every, 3))
        fill = [own.sum(0)[None] * Fraction(1, 3) for own in truth.run(layers, others)]
    elif draw < 0.4:
        removed = random.choices(every, k=1 if coverage == "all" else len(rows))
        fill = truth.run(layers, removed)
    circuits = suffice.Circuits(model, None if coverage == "all" else rows, removed=removed)
    return circuits, World(layers, rows, truth.as_bits, fill), [random.choice(every)]


@pytest.mark.parametrize("coverage", ["given", "all"])
@pytest.mark.parametrize("name", KINDS)
@settings(max_examples=6, deadline=None, derandomize=True)
@given(seeds)
def test_every_question_on_bits(name, coverage, seed):
    random = Random(seed)
    circuits, world, source = bit_world(random, coverage)
    truth.assert_every_question(*drawn_kind(random, circuits, world, name, source), random)


@pytest.mark.parametrize("name", KINDS)
@settings(max_examples=2, deadline=None, derandomize=True)
@given(seeds)
def test_a_domain_that_is_too_large_to_list(name, seed):
    random = Random(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scope, "_MOST_VALUES", 0)
        circuits, world, source = bit_world(random, "all")
        truth.assert_every_question(*drawn_kind(random, circuits, world, name, source), random)


def float_world(seed, widths, count, weights="plain"):
    draw = np.random.default_rng(seed)
    rows, others = draw.random((2, count, widths[0])).round(2) * 2 - 1
    if weights in ("ties", "float32"):
        rows, others = (np.rint(2 * own).astype(np.float32) for own in (rows, others))
    layers = balanced(draw_layers(draw, widths, weights), np.vstack([rows, others, -others]))
    removed, fill = [
        ("zero", None),
        ("mean", [own.mean(0)[None] for own in truth.run(layers, rows)]),
        (others, truth.run(layers, others)),
    ][seed % 3]
    circuits = suffice.Circuits(as_mlp(layers), rows, removed=removed)
    return circuits, World(layers, rows, truth.as_class, fill), others[: 1 if seed % 2 else None]


@pytest.mark.parametrize("weights", WEIGHTS)
@settings(max_examples=5, deadline=None, derandomize=True)
@given(seeds)
def test_nothing_false_on_awkward_weights(weights, seed):
    random = Random(seed)
    widths = [3, *random.choice([[6], [4, 3], [2, 3, 2]]), random.choice([1, 3])]
    circuits, world, source = float_world(seed, widths, random.choice([1, 4]), weights)
    kind, family, pool = drawn_kind(random, circuits, world, random.choice(KINDS), source)
    truth.assert_true_when_cut_short(kind, family, [0, 3, 20, 10**6])
    truth.assert_nothing_false(kind, family, pool, random, random.choice([2, 10, 60, 10**6]))


@settings(max_examples=8, deadline=None, derandomize=True)
@given(seeds)
def test_nothing_false_on_larger_networks(seed):
    random = Random(seed)
    hidden = random.choice([[11], [6, 5], [3, 8], [8, 3], [4, 3, 4]])
    widths, count = [4, *hidden, random.choice([1, 3])], random.choice([1, 3, 40])
    circuits, world, source = float_world(seed, widths, count, random.choice(WEIGHTS))
    name, options = random.choice(KINDS[:5]), {"value": random.choice([1, -1]), "source": source}
    kind, family = (
        truth.kind_of(circuits, name, **options),
        world.family(name, world.hidden, **options),
    )
    truth.assert_true_when_cut_short(kind, family, [random.randrange(200), 10**6])
    count = kind.count(effort=10**6)
    assert count.lower <= len(family) <= count.upper


@pytest.mark.parametrize("name", KINDS[:5])
@pytest.mark.parametrize(
    ("seed", "hidden"), [(0, [12]), (1, [7, 5]), (2, [4, 8]), (3, [4, 4, 4]), (6, [9, 3])]
)
def test_bounds_lose_no_set(name, seed, hidden):
    """Large enough that whole families of sets are ruled out at once."""
    circuits, world, source = float_world(seed, [5, *hidden, (1, 3)[seed % 2]], 3 + 2 * seed)
    kind = truth.kind_of(circuits, name, value=1, source=source)
    family = world.family(name, world.hidden, value=1, source=source)
    count, found = kind.count(), kind.find("smallest")
    assert count.lower == count.upper == len(family)
    assert found.complete
    truth.assert_true(found, family)
    truth.assert_true_when_cut_short(kind, family, [5, 60])


@settings(max_examples=10, deadline=None, derandomize=True)
@given(seeds)
def test_limits_on_layers_and_robustness(seed):
    random = Random(seed)
    circuits, world, _ = bit_world(random, random.choice(["given", "all"]))
    pool, width, depth = world.hidden, random.randint(0, 3), random.randint(0, 2)

    def counts(units):
        return np.bincount([layer for layer, _ in units], minlength=len(world.layers))[1:]

    family = world.family("sufficient", pool)
    family = {
        own for own in family if (counts(own) <= width).all() and (counts(own) > 0).sum() <= depth
    }
    truth.assert_every_question(circuits.sufficient(width, depth), family, pool, random)
    breaking = world.family("ablation_some", pool)
    family = {own for own in breaking if (counts(own) < counts(pool)).all()}
    truth.assert_every_question(circuits.ablation("some", keep_layers=True), family, pool, random)
    most, found = min(map(len, breaking), default=len(pool) + 1) - 1, circuits.robustness()
    assert found.lower == found.upper == most
    assert circuits.is_robust(most).holds
    if breaking:
        assert frozenset(circuits.is_robust(most + 1).units) in breaking


@settings(max_examples=25, deadline=None, derandomize=True)
@given(seeds)
def test_gnostic_neurons(seed):
    random = Random(seed)
    model = reference.random_network(random, 3)
    layers, every = truth.layers_of(model), [list(own) for own in product((0, 1), repeat=3)]
    *on, off = random.sample(every, 3)
    values, level = truth.run(layers, [*on, off]), random.choice([0, 1, 2])
    world, circuits = World(layers, on, truth.as_bits), suffice.Circuits(model, on)
    fires = {(at, i): (values[at][:, i] >= level).tolist() for at, i in world.hidden}
    right = tuple(unit for unit, own in fires.items() if own == [True, True, False])
    assert circuits.gnostic(on, [off], level).units == right
    assert circuits.gnostic(on, [off], level, len(right) + 1).exists is False
    causal = tuple(unit for unit in right if not world.stays([unit]).all())
    assert circuits.gnostic(on, [off], level, causal=True).units == causal


class Arbitrary(Trial):
    """Any family at all, and no guesses that would do the searches' work for them."""

    def __init__(self, family):
        super().__init__(np.zeros(6, np.int64))
        self.family = family

    def _run(self, members, budget):
        return frozenset(np.flatnonzero(members).tolist()) in self.family


@pytest.mark.parametrize("size", truth.SIZES)
def test_the_searches_on_arbitrary_families(size):
    for random in map(Random, range(40)):
        chance, every = random.choice([0.1, 0.4, 0.7]), truth.subsets(range(6))
        family = {own for own in every[1:] if random.random() < chance} | {every[-1]}
        found = find(Arbitrary(family), size, 6, Budget(Limits(None, None)))
        assert found.reaches(size)
        assert set(np.flatnonzero(found.members)) in truth.having(family, found.guarantee)


def test_irreducible_is_not_taken_for_minimal():
    """Two neurons cancel each other, so only both together can go."""
    model = {"type": "mlp", "weights": [[[1], [1], [1]], [[1, 5, -5], [1, -5, 5]]]}
    model["biases"] = [[0, 0, 0], [0, 0]]
    kind, every = suffice.Circuits(model, [[1]]).sufficient(), [(1, 0), (1, 1), (1, 2)]
    assert kind.check(every, "irreducible").holds
    assert kind.check(every, "minimal").units == ((1, 0),)
    assert kind.find("minimal").units == ((1, 0),)


@pytest.mark.parametrize("width", [30, 500])
def test_quasi_minimal_takes_logarithmically_many_checks(width):
    circuits, world, _ = float_world(0, [8, width, width, 3], 20)
    found = circuits.sufficient().find("quasi-minimal")
    assert found.passes <= math.log2(2 * width) + 3
    removed = {*world.hidden} - {*found.units}
    assert world.stays(removed).all()
    assert not world.stays(removed | {found.breaking_point}).all()


@pytest.mark.parametrize("seed", range(3))
def test_tolerances_and_thresholds(seed):
    draw, random = np.random.default_rng(seed), Random(seed)
    rows = draw.random((5, 3))
    layers = balanced(draw_layers(draw, [3, 4, 3, 1]), rows)
    own = truth.run(layers, rows)[-1]
    near, cut = max(float(own.std()), 0.01), 0.6
    for model, options, decide in [
        (as_mlp(layers, regressor=True), {"tolerance": near}, lambda s: abs(s - own) <= near),
        (as_mlp(layers, regressor=True), {"threshold": [-near, near]}, lambda s: s > [-near, near]),
        (as_mlp(layers), {"threshold": cut}, lambda s: 1 / (1 + np.exp(-s)) >= cut),
    ]:
        world, circuits = World(layers, rows, decide), suffice.Circuits(model, rows, **options)
        for name in "sufficient", "ablation_some":
            family = world.family(name, world.hidden)
            truth.assert_every_question(truth.kind_of(circuits, name), family, world.hidden, random)


@pytest.mark.parametrize("seed", range(8))
def test_float32_sums_that_cancel_in_a_hidden_layer(seed):
    """Their rounding is far larger than anything that the last layer shows."""
    draw = np.random.default_rng(seed)
    (first, _), (last, bias) = draw_layers(draw, [3, 5, 3], "float32")
    last[0] = 0
    offset = [3e6, 3e6, 1e6, 1e3][seed % 4]
    layers = [(first, -offset * first.sum(axis=0)), (last, bias)]
    model, rows = as_mlp(layers), draw.normal(offset, 1, (30, 3)).astype(np.float32)
    kind = suffice.Circuits(model, rows).ablation("some")
    for neuron in range(5):
        rest = as_mlp([layers[0], (last * (np.arange(5) != neuron)[:, None], bias)])
        changes = (rest.predict(rows) != model.predict(rows)).any()
        assert kind.check([(1, neuron)]).holds in (None, changes)


def test_a_leaky_torch_network():
    import torch

    torch.manual_seed(0)
    parts = [torch.nn.Linear(*own) for own in ((3, 5), (5, 4), (4, 3))]
    leaky = torch.nn.LeakyReLU(0.25)
    model = torch.nn.Sequential(parts[0], leaky, parts[1], leaky, parts[2]).double().eval()
    layers = [(own.weight.detach().numpy().T, own.bias.detach().numpy()) for own in parts]
    rows = np.random.default_rng(0).normal(0, 8, (12, 3))
    world, circuits = World(layers, rows, truth.as_class, leak=0.25), suffice.Circuits(model, rows)
    assert len(np.unique(world.own)) > 1
    family = world.family("sufficient", world.hidden)
    truth.assert_every_question(circuits.sufficient(), family, world.hidden, Random(0))


@pytest.mark.parametrize("name", KINDS[:2] + KINDS[3:5])
@pytest.mark.parametrize(
    ("seed", "hidden", "lanes"),
    [
        (0, [7, 4], 16),
        (1, [1, 12], 16),
        (2, [3, 4, 4], 16),
        (4, [4, 7], 3),
        (5, [3, 8], 16),
        (3, [11], 7),
    ],
)
def test_a_sweep_meets_every_set(name, seed, hidden, lanes, monkeypatch):
    monkeypatch.setattr(searcher, "MOST_LANES", lanes)
    scores = 3 if seed % 2 and name in ("sufficient", "patching") else 1
    circuits, world, source = float_world(seed, [5, *hidden, scores], 2 + seed)
    trial = truth.kind_of(circuits, name, value=1, source=source)._make()
    family, most = world.family(name, world.hidden, value=1, source=source), sum(hidden) - 1 - seed
    sweep = trial.sweep(np.ones(trial.size, bool), lambda: most, Budget(Limits(None, None)))
    met = [np.flatnonzero(own).tolist() for own in sweep if own is not None]
    assert sorted([world.hidden[at] for at in own] for own in met) == sorted(
        sorted(own) for own in family if len(own) <= most
    )


@pytest.mark.parametrize("seed", range(6))
def test_a_sweep_alone_proves_the_smallest(seed, monkeypatch):
    monkeypatch.setattr(Ascent, "_climb", lambda *_: None)
    monkeypatch.setattr(ListedTrial, "suggest", lambda *_: iter(()))
    circuits, world, _ = float_world(seed, [5, 5, 5, 3], 6)
    family = world.family("sufficient", world.hidden)
    for size in "minimal", "smallest":
        truth.assert_true(found := circuits.sufficient().find(size), family)
        assert found.complete
    truth.assert_true_when_cut_short(circuits.sufficient(), family, [10, 40])


def test_a_network_on_which_a_pass_is_slow():
    circuits, world, _ = float_world(3, [10, 260, 260, 4], 260)
    found = circuits.sufficient().find()
    removed = {*world.hidden} - {*found.units}
    assert found.guarantee == "irreducible"
    assert world.stays(removed).all()
    assert not any(world.stays(removed | {unit}).all() for unit in found.units[::3])
