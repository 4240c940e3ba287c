"""Networks whose circuits encode cliques, hitting sets and tautologies."""

from collections.abc import Callable, Iterator
from itertools import combinations
from random import Random
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from benchmarks import reductions as made
from benchmarks.measure import figure, print_header, print_row, timed
from suffice import Circuits, Count

TIME_LIMIT = 10  # seconds


class Instance(NamedTuple):
    title: str
    ask: Callable[..., object]  # It takes the limits, and gives a `Count` or a smallest `Circuit`.
    known: int


def _least_hitting_set(n: int, sets) -> int:
    meets = LinearConstraint([[v in own for v in range(n)] for own in sets], lb=1)
    return round(milp(np.ones(n), constraints=meets, integrality=1, bounds=Bounds(0, 1)).fun)


def _smallest(kind) -> Callable[..., object]:
    return lambda **limits: kind.find("smallest", **limits)


def _cliques(random: Random, n: int, k: int) -> Iterator[Instance]:
    edges = {pair for pair in combinations(range(n), 2) if random.random() < 0.5}
    edges |= set(combinations(sorted(random.sample(range(n), k)), 2))
    known = sum(edges.issuperset(combinations(own, 2)) for own in combinations(range(n), k))
    graph, first = (n, sorted(edges), k), [(1, v) for v in range(n)]
    for name, kind, most in [
        ("sufficient", Circuits(made.clique_circuit(*graph)).sufficient(), k * (k + 1) // 2),
        ("ablation", Circuits(made.clique_ablation(*graph)).ablation(), k),
        ("clamping", Circuits(made.clique_clamping(*graph)).clamping(1, among=first), k),
    ]:
        title = f"{k}-cliques among {n} vertices: count, {name}"
        yield Instance(title, lambda own=kind, m=most, **kw: own.count(at_most=m, **kw), known)


def _hitting_sets(random: Random, n: int) -> Iterator[Instance]:
    edges = random.sample(list(combinations(range(n), 2)), 3 * n // 2)
    around = made.neighbourhoods(n, edges)
    cover, dominating = _least_hitting_set(n, edges), _least_hitting_set(n, around)
    for name, kind in {
        "sufficient, many outputs": Circuits(made.hitting_outputs(n, edges), [[1]]).sufficient(),
        "sufficient, every input": Circuits(made.hitting_inputs(n, edges)).sufficient(),
        "necessary": Circuits(made.hitting_necessary(n, edges)).necessary(),
    }.items():
        yield Instance(f"cover of {n} vertices: {name}", _smallest(kind), cover)
    robustness = Circuits(made.hitting_ablation(n, edges)).robustness
    yield Instance(f"cover of {n} vertices: robustness", robustness, cover - 1)
    circuits = Circuits(made.hitting_ablation(n, around))
    for name, kind in {
        "ablation": circuits.ablation(),
        "clamping": circuits.clamping(0),
        "patching": Circuits(made.hitting_patching(n, around), [[1] * n]).patching([[0] * n]),
    }.items():
        yield Instance(f"dominating set of {n} vertices: {name}", _smallest(kind), dominating)


def _tautology(random: Random, n: int) -> Instance:
    """The leaves of a tree, and as many random terms."""
    terms: list[dict[int, int]] = [{}]
    for _ in range(n):
        term = terms.pop(random.choice([at for at, own in enumerate(terms) if len(own) < n]))
        variable = random.choice([v for v in range(n) if v not in term])
        terms += [term | {variable: bit} for bit in (0, 1)]
    terms += [{v: random.randrange(2) for v in random.sample(range(n), 2)} for _ in range(n)]
    matching = [
        {at for at, term in enumerate(terms) if all(x >> v & 1 == b for v, b in term.items())}
        for x in range(2**n)
    ]
    known = 2 * n + 1 + 2 * _least_hitting_set(len(terms), matching)
    kind = Circuits(made.tautology_circuit(n, terms)).sufficient()
    return Instance(f"least tautology on {n} variables: sufficient", _smallest(kind), known)


def instances(random: Random, vertices: int, k: int, variables: int) -> Iterator[Instance]:
    yield from _cliques(random, vertices, k)
    yield from _hitting_sets(random, vertices)
    yield _tautology(random, variables)


def bounds(answer) -> tuple[float, float]:
    if isinstance(answer, Count):
        return answer.lower, answer.upper
    return answer.lower_bound, np.inf if answer.units is None else len(answer.units)


def run(seed: int) -> None:
    print_header(f"Instance, in {TIME_LIMIT} s", "known", "proved", "CPU s")
    random = Random(seed)
    for sizes in (12, 4, 4), (24, 5, 7):
        for title, ask, known in instances(random, *sizes):
            seconds, answer = timed(lambda ask=ask: ask(time_limit=TIME_LIMIT))
            low, high = bounds(answer)
            if not low <= known <= high:
                raise AssertionError(f"{title}: {answer}")
            print_row(
                [title, known, low if low == high else f"{low} to {high:.3g}", figure(seconds)]
            )
