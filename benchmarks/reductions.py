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
Edges = list[tuple[int, int]]
Sets = list[set[int]] | Edges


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


def _clique_counter(edges: Edges, k: int) -> list[list[Neuron]]:
    return [
        [_at_least(2, edge) for edge in edges],
        [_at_least(k * (k - 1) // 2, range(len(edges)))],
    ]


def _hits_all(sets: Sets) -> list[list[Neuron]]:
    """The output is 1 exactly if every set has a member that is off."""
    negated = [(1, {at: -1}) for at in range(len(sets))]
    return [[_at_least(len(s), s) for s in sets], negated, [_at_least(len(sets), range(len(sets)))]]


def neighbourhoods(n: int, edges: Edges) -> Sets:
    return [{v}.union(*(edge for edge in edges if v in edge)) for v in range(n)]


def clique_network(n: int, edges: Edges, k: int) -> dict:
    """At all ones, `k` features suffice exactly if they are a clique. It needs a clique's edges."""
    return _network(n, *_clique_counter(edges, k))


def domination_network(n: int, edges: Edges) -> dict:
    """At all zeros, the reasons are the dominating sets."""
    return _network(n, *_hits_all(neighbourhoods(n, edges)))


def clique_circuit(n: int, edges: Edges, k: int) -> dict:
    """The sufficient circuits of k vertices and their edges are the cliques."""
    return _network(1, [(0, {0: 1})] * n, *_clique_counter(edges, k))


def hitting_outputs(n: int, sets: Sets) -> dict:
    """At the input 1, the sufficient circuits are the hitting sets."""
    return _network(1, [(0, {0: 1})] * n, [_at_least(1, own) for own in sets])


def hitting_inputs(n: int, sets: Sets) -> dict:
    """On the one-hot inputs, or on all, the sufficient circuits are the hitting sets."""
    layer = [_at_least(1, [at for at, own in enumerate(sets) if v in own]) for v in range(n)]
    return _network(len(sets), layer, [_at_least(1, range(n))])


def tautology_circuit(n: int, terms: list[dict[int, int]]) -> dict:
    """A smallest global circuit has 2n + 1 neurons, and two for each term of a least tautology."""
    literals = [(0, {v: 1}) for v in range(n)] + [(1, {v: -1}) for v in range(n)]
    gates = [_at_least(len(t), [v if bit else n + v for v, bit in t.items()]) for t in terms]
    guard, guarded = (
        _at_least(n, range(2 * n)),
        [_at_least(2, [j, len(terms)]) for j in range(len(terms))],
    )
    return _network(n, literals, [*gates, guard], guarded, [_at_least(1, range(len(terms)))])


def hitting_necessary(n: int, sets: Sets) -> dict:
    """The necessary sets of layer 1 are the hitting sets."""
    gates = [_at_least(len(own), own) for own in sets]
    return _network(1, [(1, {})] * n, gates, [_at_least(1, range(len(sets)))])


def clique_ablation(n: int, edges: Edges, k: int) -> dict:
    """The ablations of at most k neurons are the cliques: each silences a vertex's inhibitor."""
    vertices = [(0, {v: -2, n + v: 1}) for v in range(n)]
    return _network(1, [(1, {})] * (2 * n), vertices, *_clique_counter(edges, k))


def hitting_ablation(n: int, sets: Sets) -> dict:
    """A smallest ablation is as large as a smallest hitting set."""
    return _network(1, [(1, {})] * n, *_hits_all(sets))


def clique_clamping(n: int, edges: Edges, k: int) -> dict:
    """The sets of at most k neurons of layer 1 that work when held at 1 are the cliques."""
    return _network(1, [(0, {})] * n, *_clique_counter(edges, k))


def hitting_patching(n: int, sets: Sets) -> dict:
    """A smallest patch from all zeros into all ones is as large as a smallest hitting set."""
    return _network(n, [(0, {v: 1}) for v in range(n)], *_hits_all(sets))
