"""Models that encode a hard problem, so that their answers are known. The tests use them too."""

from itertools import pairwise
from random import Random


def cover_tree(n: int, edges: list[tuple[int, int]]) -> dict:
    """A decision tree whose reasons at the row of ones are the graph's vertex covers."""
    nodes, root = [], 1

    def node(feature: int, low: int, high: int) -> int:
        nodes.append([feature, low, high])
        return len(nodes) + 1

    for vertex in reversed(range(n)):
        branch = 1
        for neighbour in (max(edge) for edge in edges if min(edge) == vertex):
            branch = node(neighbour, 0, branch)
        root = node(vertex, branch, root)
    return {"type": "fbdd", "n_features": n, "nodes": nodes, "root": root}


def subset_sum(random: Random, count: int, bits: int, planted: bool) -> dict:
    """A perceptron whose last feature matters exactly if a subset with the right sum is `planted`.

    The numbers are multiples of 3 but for one, so that no common divisor gives the answer away.
    """
    numbers = [3 * random.getrandbits(bits) + 3 for _ in range(count)]
    numbers[0] += 1
    target = sum(n for n in numbers if random.randrange(2))
    target += 0 if planted else 2 - target % 3
    return {"type": "perceptron", "weights": [*numbers, 1], "bias": -target}


Neuron = tuple[int, dict[int, int]]  # a bias, and weights by their place in the layer before


def _network(width: int, *layers: list[Neuron]) -> dict:
    weights = []
    for layer in layers:
        weights.append([[own.get(i, 0) for i in range(width)] for _, own in layer])
        width = len(layer)
    biases = [[bias for bias, _ in layer] for layer in layers]
    return {"type": "mlp", "weights": weights, "biases": biases}


def _at_least(count: int, ids) -> Neuron:
    return 1 - count, dict.fromkeys(ids, 1)


def switched_dnf(n: int, terms: list[dict[int, int]]) -> dict:
    """Feature `n` is globally necessary exactly if some term matches every input."""
    gates = [(-sum(t.values()), {v: 2 * bit - 1 for v, bit in t.items()} | {n: 1}) for t in terms]
    return _network(n + 1, gates, [_at_least(1, range(len(terms)))])


def sufficient_everywhere(network: dict, row: list[int], fixed: list[int]) -> dict:
    """`fixed` suffices globally exactly if it does at the row of `network`, of one output."""
    reach, layers = [1] * len(row), []
    for rows, biases in zip(network["weights"], network["biases"], strict=True):
        layers.append([(b, dict(enumerate(own))) for own, b in zip(rows, biases, strict=True)])
        reach = [abs(b) + sum(abs(w) * reach[i] for i, w in own.items()) for b, own in layers[-1]]
    # One more neuron in each hidden layer counts the disagreements, which force class 1.
    layers[0].append((sum(row[i] for i in fixed), {i: 1 - 2 * row[i] for i in fixed}))
    for before, layer in pairwise(layers[:-1]):
        layer.append((0, {len(before) - 1: 1}))
    layers[-1][0][1][len(layers[-2]) - 1] = reach[0] + 1
    return _network(len(row), *layers)


def clique_network(n: int, edges: list[tuple[int, int]], k: int) -> dict:
    """At all ones, `k` features suffice exactly if they are a clique. It needs a clique's edges."""
    enough = _at_least(k * (k - 1) // 2, range(len(edges)))
    return _network(n, [_at_least(2, edge) for edge in edges], [enough])


def domination_network(n: int, edges: list[tuple[int, int]]) -> dict:
    """At all zeros, the reasons are the dominating sets."""
    around = [{v}.union(*(edge for edge in edges if v in edge)) for v in range(n)]
    full, negated = [_at_least(len(own), own) for own in around], [(1, {v: -1}) for v in range(n)]
    return _network(n, full, negated, [_at_least(n, range(n))])
