"""Models that encode a hard problem, so that their answers are known. The tests use them too."""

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
