"""Networks that encode hard problems, whose answers a search of the problem itself gives."""

from itertools import combinations, product
from random import Random

import numpy as np
import pytest
from small_networks import as_mlp, draw_layers, scores_of

from benchmarks import reductions
from suffice import Explainer, Range


def fitted(model):
    """As a fitted network, with its whole scores moved off the tie."""
    pairs = zip(model["weights"], model["biases"], strict=True)
    layers = [(np.array(weights, float).T, np.array(bias, float)) for weights, bias in pairs]
    layers[-1][1][:] -= 0.5
    return Explainer(as_mlp(layers), domain=Range(0, 1, whole=True))


@pytest.fixture(params=[Explainer, fitted], ids=["exact", "floats"])
def explainer_of(request):
    return request.param


def graph(seed, n, density):
    random = Random(seed)
    return [edge for edge in combinations(range(n), 2) if random.random() < density]


def test_a_switch_is_necessary_behind_a_tautology(explainer_of):
    seen, n = set(), 6
    for random in map(Random, range(12)):
        terms = [
            {v: random.randrange(2) for v in random.sample(range(n), 3)} for _ in range(5 * n + 2)
        ]
        always = all(
            any(all(x[v] == bit for v, bit in term.items()) for term in terms)
            for x in product((0, 1), repeat=n)
        )
        assert explainer_of(reductions.switched_dnf(n, terms)).is_necessary(n).holds is always
        seen.add(always)
    assert seen == {False, True}


def test_a_local_reason_becomes_a_global_one(explainer_of):
    seen, points = set(), np.array([*product((0, 1), repeat=6)])
    for seed in range(16):
        random = np.random.default_rng(seed)
        layers = draw_layers(random, [6, *[5] * (1 + seed % 3), 1], "ties")
        model = {
            "weights": [weights.T.astype(int).tolist() for weights, _ in layers],
            "biases": [bias.astype(int).tolist() for _, bias in layers],
        }
        row, fixed = random.integers(0, 2, 6), random.permutation(6)[:3].tolist()
        labels = scores_of(layers, points[(points[:, fixed] == row[fixed]).all(axis=1)]) > 0
        suffices = bool(labels.min() == labels.max())
        explainer = explainer_of(reductions.sufficient_everywhere(model, row.tolist(), fixed))
        # Whole weights put many neurons' bounds right at 0, which must not slow the search.
        assert explainer.is_sufficient(fixed, effort=5000).holds is suffices
        seen.add(suffices)
    assert seen == {False, True}


@pytest.mark.parametrize("seed", range(4))
def test_a_short_reason_is_a_clique(explainer_of, seed):
    n, edges = 10, graph(seed, 10, 0.5)
    cliques = [
        own
        for size in range(n)
        for own in combinations(range(n), size)
        if set(combinations(own, 2)) <= set(edges)
    ]
    for k in len(cliques[-1]), len(cliques[-1]) + 1:
        reason = explainer_of(reductions.clique_network(n, edges, k)).why([1] * n, at_most=k)
        assert reason.exists is (k == len(cliques[-1]))
        assert not reason.exists or reason.features in cliques


@pytest.mark.parametrize("seed", range(3))
def test_the_reasons_are_the_dominating_sets(explainer_of, seed):
    n, edges = 9, graph(seed, 9, 0.25)

    def dominates(own):
        return len(own.union(*(edge for edge in edges if own & set(edge)))) == n

    sets = (set(own) for size in range(n + 1) for own in combinations(range(n), size))
    minimal = [own for own in sets if dominates(own) and not any(dominates(own - {v}) for v in own)]
    every = explainer_of(reductions.domination_network(n, edges)).reasons([0] * n)
    assert sorted(reason.features for reason in every) == sorted(map(tuple, map(sorted, minimal)))
    assert every.complete


@pytest.mark.parametrize("n", [14, 21])
def test_a_third_of_a_cycle_dominates_it(explainer_of, n):
    cycle = reductions.domination_network(n, [(v, (v + 1) % n) for v in range(n)])
    reason = explainer_of(cycle).why([0] * n, size="smallest")
    assert (len(reason.features), reason.guarantee) == (-(-n // 3), "smallest")
