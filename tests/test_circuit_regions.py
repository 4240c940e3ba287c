"""Circuits that hold on continuous regions, against every piece of a line and a fine grid."""

from itertools import product
from random import Random

import circuit_reference as truth
import numpy as np
import pytest
import torch
from circuit_reference import KINDS, World
from small_networks import WEIGHTS, as_mlp, balanced, draw_layers
from test_circuits import drawn_kind

import suffice
from suffice.engines.neurons import scope

UNIT = suffice.Range(0, 1)


def setting(seed, inputs, hidden, steps):
    """The circuits, and a world on a grid over the same inputs."""
    draw = np.random.default_rng(seed)
    grid = np.array(list(product(np.linspace(0, 1, steps), repeat=inputs)))
    layers = draw_layers(draw, [inputs, *hidden, (1, 3)[seed % 2]])
    layers = balanced([(3 * layers[0][0], layers[0][1]), *layers[1:]], grid)
    rows, radius = draw.random((3, inputs)), [0.03, 0.15, None][seed % 3]
    if radius:
        grid = np.vstack([np.clip(row + radius * (2 * grid - 1), 0, 1) for row in rows])
    removed, fill = "zero", None
    if seed % 4 == 3:
        removed, fill = suffice.Mean(rows), [own.mean(0)[None] for own in truth.run(layers, rows)]
    options = {"domain": UNIT, "radius": radius, "removed": removed}
    circuits = suffice.Circuits(as_mlp(layers), rows if radius else None, **options)
    return circuits, World(layers, grid, truth.as_class, fill), rows, radius


@pytest.mark.parametrize("seed", range(12))
def test_each_verdict_has_a_witness_or_holds_on_a_grid(seed):
    circuits, world, rows, radius = setting(seed, 2, [[6], [4, 3]][seed // 6], 70)
    random, kind, decided = Random(seed), circuits.sufficient(), 0
    found = kind.find("minimal", effort=20_000)
    sets = [found.units, *(set(found.units) - {unit} for unit in found.units)]
    sets += [random.sample(world.hidden, random.randint(2, 5)) for _ in range(4)]
    for units in sets:
        verdict, removed = kind.check(units, effort=5000), {*world.hidden} - {*units}
        decided += verdict.holds is not None
        if verdict.holds:
            assert world.stays(removed).all()
        elif verdict.holds is False:
            point = np.array(verdict.witness, float).reshape(1, -1)
            assert ((point >= 0) & (point <= 1)).all()
            assert radius is None or np.abs(point - rows).max(axis=1).min() <= radius + 1e-12
            assert not World(world.layers, point, world.decide, world.fill).stays(removed).any()
    assert decided >= len(sets) - 1
    assert kind.check(found.units).holds


@pytest.mark.parametrize("name", ["ablation", "ablation_some", "clamping", "patching"])
@pytest.mark.parametrize("seed", [0, 1, 2, 7])
def test_the_other_kinds_on_a_line(name, seed):
    circuits, world, rows, _ = setting(seed, 1, [3, 2], 20_001)
    options = {"value": 2, "source": rows[:1]}
    kind, on_grid = (
        truth.kind_of(circuits, name, **options),
        world.family(name, world.hidden, **options),
    )
    proved = {frozenset(own.units) for own in kind.all("valid", effort=20_000)}
    # A grid can miss a narrow gap between two borders, and so has more sets that work everywhere.
    assert proved >= on_grid if name == "ablation_some" else proved <= on_grid
    assert len(proved ^ on_grid) <= 4


@pytest.mark.parametrize("seed", range(6))
def test_nothing_false_on_a_line(seed):
    random = Random(seed)
    circuits, world, rows, _ = setting(seed, 1, random.choice([[5], [3, 2], [2, 2, 2]]), 2001)
    name, options = random.choice(KINDS[:5]), {"value": random.choice([2, -1]), "source": rows[:1]}
    kind, on_grid = (
        truth.kind_of(circuits, name, **options),
        world.family(name, world.hidden, **options),
    )
    for units in random.sample(truth.subsets(world.hidden), 12):
        verdict = kind.check(units, effort=random.choice([20, 150, 5000]))
        if verdict.witness:
            there = World(world.layers, np.array(verdict.witness), world.decide, world.fill)
            assert (units in there.family(name, world.hidden, **options)) == verdict.holds
        else:
            assert verdict.holds in (None, units in on_grid)


def as_module(layers, leak):
    parts = []
    for weights, bias in layers:
        parts += [linear := torch.nn.Linear(*weights.shape), torch.nn.LeakyReLU(leak)]
        linear.weight.data, linear.bias.data = torch.tensor(weights.T), torch.tensor(bias)
    return torch.nn.Sequential(*parts[:-1])


def drawn_decision(random, layers, leak, points):
    """A model, its options, and its decision on scores at these points."""
    own = truth.run(layers, points, leak=leak)[-1]
    if own.shape[1] > 1:
        return as_module(layers, leak) if leak else as_mlp(layers), {}, truth.as_class
    model, near = as_module(layers, leak), float(own.std()) * random.uniform(0.3, 1.5) or 1.0
    return random.choice(
        [
            (model, {"threshold": [-near, near]}, lambda scores: scores >= [-near, near]),
            (model, {"tolerance": near}, lambda scores: abs(scores - own) <= near),
            *[(as_mlp(layers), {}, truth.as_class)] * (not leak),
        ]
    )


@pytest.mark.parametrize("seed", range(8))
def test_nothing_false_on_whole_numbers(seed):
    """Where the network engine's proofs can be held against every point."""
    random, draw = Random(seed), np.random.default_rng(seed)
    every, leak = (
        np.array(list(product(range(-2, 3), repeat=3)), float),
        random.choice([0, 0, 0.25]),
    )
    widths = [3, *random.choice([[5], [3, 2], [2, 2, 2]]), random.choice([1, 3])]
    layers = balanced(draw_layers(draw, widths, random.choice(WEIGHTS)), every, leak)
    (rows, others), radius = draw.choice(every, (2, 2)), random.choice([None, 1, 1.5])
    origins, near = np.nonzero(
        abs(every - rows[: 2 if radius else 1, None]).max(2) <= (radius or 9)
    )
    model, options, decide = drawn_decision(random, layers, leak, points := every[near])
    outputs, each = truth.run(layers, others, leak=leak), 1 + bool(radius)
    options["removed"], fill = random.choice(
        [
            *[("zero", None)] * 2,
            (suffice.Mean(others), [own.mean(0)[None] for own in outputs]),
            (others[:each], [own[origins] for own in outputs]),
        ]
    )
    name = random.choice([own for own in KINDS if own != "patching" or "tolerance" not in options])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scope, "_MOST_VALUES", random.choice([0, 0, 0, scope._MOST_VALUES]))
        options |= {"domain": suffice.Range(-2, 2, whole=True), "radius": radius}
        circuits = suffice.Circuits(model, rows if radius else None, **options)
        world = World(layers, points, decide, fill, leak)
        kind, family, pool = drawn_kind(random, circuits, world, name, others[:1])
        for effort in random.choice([5, 30, 150]), 1000:
            truth.assert_nothing_false(kind, family, pool, random, effort)


def test_a_circuit_for_some_rows_fails_between_them():
    """The second neuron matters only on a narrow stretch."""
    first = np.ones((1, 4)), np.array([0.0, -0.50, -0.51, -0.52])
    layers = [first, (np.array([[0.1], [-300.0], [600.0], [-300.0]]), np.array([1.0]))]
    model, rows = as_mlp(layers), np.array([[0.4], [0.6]])
    assert suffice.Circuits(model, rows).sufficient().find("smallest").units == ()
    assert suffice.Circuits(model, rows, domain=UNIT, radius=0.05).sufficient().check([]).holds
    verdict = suffice.Circuits(model, rows, domain=UNIT, radius=0.11).sufficient().check([])
    assert verdict.holds is False
    assert 0.5 < verdict.witness[0][0] < 0.52
