"""Circuits of trained ReLU networks, beside a mixed-integer program."""

import tracemalloc
import warnings
from functools import partial

import numpy as np
from sklearn.neural_network import MLPClassifier

import suffice
from benchmarks import network_workloads
from benchmarks.measure import figure, print_header, print_row, timed
from benchmarks.network_peers import circuit_milp

TIME_LIMIT = 20  # seconds
_FUNCTIONS = {
    "majority": lambda X, random: X.sum(axis=1) > 8,
    "DNF": lambda X, random: (
        X[:, random.permutation(16)[:15].reshape(5, 3)].all(axis=2).any(axis=1)
    ),
    "parity of 3": lambda X, random: X[:, random.permutation(16)[:3]].sum(axis=1) % 2,
}


def _cell(size: int | None, bound: float, seconds: float) -> str:
    return f"{size} / {bound:g} ({figure(seconds)})"


def _ours(kind, size: str, limit: float):
    seconds, found = timed(lambda: kind.find(size, time_limit=limit))
    return found, _cell(found.units and len(found.units), found.lower_bound, seconds)


def _beside_the_peer(name: str, seed: int) -> None:
    own = network_workloads.load(name, seed)
    layers, X, classes = own.layers, own.X_test, partial(circuit_milp.classes, own.layers)
    rows, source, every = X[:20], X[:1], set(circuit_milp.hidden(layers))
    others = X[classes(X) != classes(source)][:10]
    for query, kind, peer, works in [
        (
            "sufficient",
            suffice.Circuits(own.model, rows).sufficient(),
            partial(circuit_milp.sufficient, layers, rows),
            lambda units: classes(rows, every - set(units)) == classes(rows),
        ),
        (
            "ablation",
            suffice.Circuits(own.model, source).ablation(),
            partial(circuit_milp.ablation, layers, source),
            lambda units: classes(source, units) != classes(source),
        ),
        (
            "patching",
            suffice.Circuits(own.model, others).patching(source),
            partial(circuit_milp.patching, layers, source, others),
            lambda units: classes(others, units, source) == classes(source),
        ),
    ]:
        seconds, (theirs, bound) = timed(partial(peer, TIME_LIMIT))
        cells = [_cell(theirs and len(theirs), bound, seconds)]
        for size, limit in ("irreducible", 1), ("smallest", TIME_LIMIT):
            found, cell = _ours(kind, size, limit)
            if found.exists and not works(found.units).all():
                raise AssertionError(f"{name}: a forward pass does not confirm: {found}")
            if theirs is not None and found.lower_bound > len(theirs):
                raise AssertionError(f"{name}: HiGHS has {len(theirs)} neurons. {found}")
            cells.append(cell)
        print_row([f"{name}, {query}", *cells])


def _trained(X, y, hidden: tuple[int, ...], seed: int, epochs: int, rate: float) -> MLPClassifier:
    model = MLPClassifier(hidden, learning_rate_init=rate, max_iter=epochs, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(X, y)


def _show(title: str, ask) -> None:
    seconds, found = timed(ask)
    print_row([title, len(found.units), found.lower_bound, found.guarantee, figure(seconds)])


def _find(size: str, limit: float, *arguments, **options):
    circuits = suffice.Circuits(*arguments, **options)
    return circuits.sufficient().find(size, time_limit=limit)


def run_everywhere(seed: int) -> None:
    print_header("Sufficient circuit, set-up included", "neurons", "bound", "guarantee", "CPU s")
    own, unit = network_workloads.load("mnist_30_10", seed), suffice.Range(0, 1)
    for radius in 0.01, 0.05:
        near = partial(_find, "irreducible", 20, own.model, own.X_test[:10], domain=unit)
        _show(f"mnist_30_10, within {radius} of 10 rows", partial(near, radius=radius))
    random, bits = np.random.default_rng(seed), suffice.Range(0, 1, whole=True)
    for hidden in (32,), (16, 16), (24, 8), (12, 10, 10):
        for name, function in _FUNCTIONS.items():
            X = random.integers(0, 2, (4000, 16)).astype(float)
            model = _trained(X, function(X, random), hidden, seed, 60, 1e-2)
            title = f"16 bits, {'-'.join(map(str, hidden))} neurons, {name}"
            _show(title, partial(_find, "smallest", 30, model, domain=bits))


def run_large(seed: int) -> None:
    print_header("Irreducible circuit", "neurons", "guarantee", "CPU s", "peak MB")
    X, y = network_workloads.mnist()
    X, y = (own[np.random.default_rng(seed).permutation(len(y))] for own in (X, y))
    for hidden in (2000,), (1000, 1000):
        model = _trained(X[1000:], y[1000:], hidden, seed, 3, 1e-3)
        tracemalloc.start()
        seconds, found = timed(partial(_find, "irreducible", 120, model, X[:1000]))
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        title = f"1,000 rows, {'-'.join(map(str, hidden))} neurons"
        print_row([title, len(found.units), found.guarantee, figure(seconds), figure(peak)])


def run(names, seed: int) -> None:
    print_header("Neurons / bound (CPU s)", "HiGHS", "irreducible, in 1 s", "smallest, in 20 s")
    for name in names:
        _beside_the_peer(name, seed)
