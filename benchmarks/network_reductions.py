"""Networks that encode tautologies, cliques and dominating sets."""

from itertools import combinations
from random import Random

import suffice
from benchmarks import reductions
from benchmarks.measure import figure, print_header, print_row, timed

TIME_LIMIT = 10  # seconds


def _show(title: str, model: dict, ask, expected: bool | None = None) -> None:
    explainer = suffice.Explainer(model)
    seconds, answer = timed(lambda: ask(explainer))
    found = answer.holds if isinstance(answer, suffice.Verdict) else answer.exists
    if None not in (expected, found) and found != expected:
        raise AssertionError(f"{title}: the answer is {found}")
    print_row([title, figure(seconds), answer.status])


def _pigeons(holes: int) -> list[dict[int, int]]:
    """One of `holes + 1` pigeons has no hole, or two share one: a tautology."""
    seats = [range(p * holes, (p + 1) * holes) for p in range(holes + 1)]
    shared = [{a: 1, b: 1} for pair in combinations(seats, 2) for a, b in zip(*pair, strict=True)]
    return [dict.fromkeys(own, 0) for own in seats] + shared


def _tautologies(random: Random) -> None:
    cases = [(f"{h + 1} pigeons in {h} holes", h * (h + 1), _pigeons(h), True) for h in (3, 5)]
    for n in 15, 30:
        triples = [random.sample(range(n), 3) for _ in range(round(4.26 * n))]
        terms = [{v: random.randrange(2) for v in triple} for triple in triples]
        cases.append((f"random 3-DNF on {n} variables", n, terms, None))
    for title, n, terms, expected in cases:
        _show(
            f"{title}: global necessity",
            reductions.switched_dnf(n, terms),
            lambda e, n=n: e.is_necessary(n, time_limit=TIME_LIMIT),
            expected,
        )


def _graphs(random: Random, n: int, k: int) -> None:
    pairs = list(combinations(range(n), 2))
    edges = [pair for pair in pairs if random.random() < 0.5]
    planted = sorted({*edges, *combinations(sorted(random.sample(range(n), k)), 2)})
    partite = [(a, b) for a, b in edges if (a - b) % (k - 1)]
    for name, own, expected in ("a", planted, True), ("no", partite, False):
        _show(
            f"{n} vertices, {name} {k}-clique: bounded reason",
            reductions.clique_network(n, own, k),
            lambda e: e.why([1] * n, at_most=k, time_limit=TIME_LIMIT),
            expected,
        )
    sparse = random.sample(pairs, 2 * n)
    model, row = reductions.domination_network(n, sparse), [0] * n
    _show(
        f"{n} vertices, dominating set: smallest reason",
        model,
        lambda e: e.why(row, size="smallest", time_limit=TIME_LIMIT),
    )
    fixed = list(suffice.Explainer(model).why(row).features)
    _show(
        f"{n} vertices, a local check made global",
        reductions.sufficient_everywhere(model, row, fixed),
        lambda e: e.is_sufficient(fixed, time_limit=TIME_LIMIT),
        True,
    )


def run(seed: int) -> None:
    print_header(f"Instance, in {TIME_LIMIT} s", "CPU s", "status")
    random = Random(seed)
    _tautologies(random)
    for n, k in (12, 4), (30, 6):
        _graphs(random, n, k)
