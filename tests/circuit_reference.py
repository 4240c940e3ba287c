"""Circuits by their definitions: every subset, and a forward pass that is written out here."""

from fractions import Fraction
from itertools import chain, combinations

import numpy as np
from scipy.special import expit, softmax

SIZES = "valid", "quasi-minimal", "irreducible", "minimal", "smallest"
KINDS = "sufficient", "ablation", "ablation_some", "clamping", "patching", "necessary", "each"


def subsets(pool):
    sizes = range(len(pool) + 1)
    return [frozenset(own) for own in chain.from_iterable(combinations(pool, n) for n in sizes)]


def layers_of(model):
    """Of a JSON model, in exact numbers: pairs of weights (inputs, outputs) and a bias."""
    exact = np.vectorize(lambda own: own if isinstance(own, int) else Fraction(own), [object])
    return [(exact(w).T, exact(b)) for w, b in zip(model["weights"], model["biases"], strict=True)]


def run(layers, rows, forced=None, leak=0):
    """Every layer's outputs. `forced` gives a neuron's, as one number or one for each row."""
    values = [np.array(rows, layers[0][0].dtype if layers[0][0].dtype == object else float)]
    for at, (weights, bias) in enumerate(layers):
        for (layer, index), value in (forced or {}).items():
            if layer == at:
                values[-1][:, index] = value
        sums = values[-1] @ weights + bias
        values.append(sums if at == len(layers) - 1 else np.where(sums > 0, sums, leak * sums))
    return values


def as_bits(scores):
    return scores > 0


def as_class(scores):
    """As scikit-learn has it, whose links round the least differences to a tie."""
    return (
        expit(scores) > 0.5 if scores.shape[1] == 1 else softmax(scores, 1).argmax(axis=1)[:, None]
    )


class World:
    """`fill` has, by layer, what a removed neuron outputs: (rows or 1, neurons)."""

    def __init__(self, layers, rows, decide, fill=None, leak=0):
        self.layers, self.rows, self.decide, self.leak = layers, rows, decide, leak
        self.fill = fill or [np.zeros((1, len(weights)), int) for weights, _ in layers]
        self.inputs = [(0, index) for index in range(len(layers[0][0]))]
        self.hidden = [(at, i) for at, (w, _) in enumerate(layers) if at for i in range(len(w))]
        self.own = self.predict(rows)

    def predict(self, rows, forced=None):
        return self.decide(run(self.layers, rows, forced, self.leak)[-1])

    def stays(self, replaced, fill=None, target=None):
        """By row."""
        forced = {(at, i): (fill or self.fill)[at][:, i] for at, i in replaced}
        return (self.predict(self.rows, forced) == (self.own if target is None else target)).all(1)

    def family(self, kind, pool, value=None, source=None):
        """The subsets of the pool that are of this kind."""
        if kind in ("necessary", "each"):
            fits = np.any if kind == "each" else np.all
            circuits = [c for c in subsets(self.hidden) if fits(self.stays({*self.hidden} - c))]
            return {own for own in subsets(pool) if all(own & circuit for circuit in circuits)}
        held = [np.full((1, len(weights)), value) for weights, _ in self.layers]
        donor = None if source is None else run(self.layers, source, leak=self.leak)
        holds = {
            "sufficient": lambda own: self.stays({*pool} - own).all(),
            "ablation": lambda own: not self.stays(own).any(),
            "ablation_some": lambda own: not self.stays(own).all(),
            "clamping": lambda own: not self.stays(own, held).any(),
            "patching": lambda own: self.stays(own, donor, self.decide(donor[-1])).all(),
        }[kind]
        return set(filter(holds, subsets(pool)))


def kind_of(circuits, kind, among=None, value=None, source=None):
    return {
        "sufficient": circuits.sufficient,
        "ablation": lambda: circuits.ablation(among=among),
        "ablation_some": lambda: circuits.ablation("some", among=among),
        "clamping": lambda: circuits.clamping(value, among=among),
        "patching": lambda: circuits.patching(source, among=among),
        "necessary": lambda: circuits.necessary(among=among),
        "each": lambda: circuits.necessary(each=True, among=among),
    }[kind]()


def having(family, size):
    least = min(map(len, family), default=0)
    earns = {
        "valid": lambda own: True,
        "quasi-minimal": lambda own: not own or any(own - {unit} not in family for unit in own),
        "irreducible": lambda own: all(own - {unit} not in family for unit in own),
        "minimal": lambda own: not any(other < own for other in family),
        "smallest": lambda own: len(own) == least,
    }[size]
    return set(filter(earns, family))


def assert_true(circuit, family, at_most=None):
    """Whatever it claims, complete or not."""
    sizes = [len(own) for own in family]
    assert circuit.lower_bound <= min(sizes, default=np.inf)
    if circuit.exists is False:
        assert not [size for size in sizes if at_most is None or size <= at_most]
    if circuit.exists:
        units = frozenset(circuit.units)
        assert units in family
        assert units in having({own for own in family if len(own) <= len(units)}, circuit.guarantee)
        assert at_most is None or len(units) <= at_most
        if units and circuit.guarantee != "valid":
            assert circuit.breaking_point in units
            assert units - {circuit.breaking_point} not in family


def assert_every_question(kind, family, pool, random):
    for size in SIZES:
        right, k = having(family, size), random.randint(0, len(pool))
        for at_most in None, k:
            assert_true(found := kind.find(size, at_most), family, at_most)
            within = {own for own in right if at_most is None or len(own) <= at_most}
            assert found.complete
            assert found.exists == bool(within)
            assert not within or frozenset(found.units) in within
            count = kind.count(size, at_most)
            assert count.lower == count.upper == len(within)
        listed = [frozenset(own.units) for own in kind.all(size, k)]
        assert sorted(map(sorted, listed)) == sorted(map(sorted, within))
        assert list(map(len, listed)) == sorted(map(len, listed))
        exact, found = {own for own in right if len(own) == k}, kind.find(size, exactly=k)
        assert found.exists == bool(exact)
        assert not exact or frozenset(found.units) in exact
        assert kind.count(size, exactly=k).lower == len(exact)
        for own in [
            random.sample(pool, k),
            *random.sample(sorted(map(sorted, family)), bool(family)),
        ]:
            assert kind.check(own, size).holds == (frozenset(own) in right)


def assert_true_when_cut_short(kind, family, efforts):
    for effort in efforts:
        for size in SIZES[1:]:
            assert_true(kind.find(size, effort=effort), family)
        count = kind.count(effort=effort)
        assert count.lower <= len(family) <= count.upper


def assert_nothing_false(kind, family, pool, random, effort):
    """Each question once, where it may stay undecided."""
    size, k = random.choice(SIZES), random.randint(0, len(pool))
    right, at_most = having(family, size), random.choice([None, k])
    within = {own for own in right if at_most is None or len(own) <= at_most}
    assert_true(kind.find(size, at_most, effort=effort), family, at_most)
    count = kind.count(size, at_most, effort=effort)
    assert count.lower <= len(within) <= count.upper
    every = kind.all(size, at_most, effort=effort)
    listed = [frozenset(own.units) for own in every]
    assert len(set(listed)) == len(listed)
    assert set(listed) == within if every.complete else set(listed) <= within
    exact = {own for own in right if len(own) == k}
    found = kind.find(size, exactly=k, effort=effort)
    assert found.exists in (None, bool(exact))
    assert not found.exists or frozenset(found.units) in exact
    for own in random.sample(pool, k), *random.sample(sorted(map(sorted, family)), bool(family)):
        assert kind.check(own, size, effort=effort).holds in (None, frozenset(own) in right)
