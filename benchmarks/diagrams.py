"""Decision diagrams and single trees, each at two sizes ten times apart."""

import time

import numpy as np

import suffice
from benchmarks.measure import figure, print_header, print_row


def layered(levels: int, width: int, random: np.random.Generator) -> suffice.Diagram:
    """One feature a level. Each node has two parents, drawn at random."""
    level = np.repeat(np.arange(levels), width)
    sides = [random.permuted(np.tile(np.arange(width), (levels, 1)), axis=1) for _ in range(2)]
    below = [np.where(level, 2 + (level - 1) * width + s.ravel(), s.ravel() % 2) for s in sides]
    return suffice.Diagram(np.column_stack([level, *below]), levels * width + 1, levels)


def parity(count: int) -> suffice.Diagram:
    ids = np.arange(2 * count)
    return suffice.Diagram(np.column_stack([ids // 2, ids, ids ^ 1]), 2 * count, count)


def tree(leaves: int, random: np.random.Generator, count: int = 100) -> suffice.Diagram:
    """Random splits on `count` features, and one more that is split on yet never matters.

    Below that split are two trees for one parity, each path in an order of its own.
    """
    nodes = [[0, 0, 0], [count, 0, 0]]
    nodes[0][2], hidden = 3, int(np.log2(leaves / 4))
    waiting = [(0, 1, leaves - 2 ** (hidden + 1), list(range(1, count)), None)]
    waiting += [(1, side, 2**hidden, list(range(1, hidden + 1)), 0) for side in (1, 2)]
    while waiting:
        parent, side, size, unread, odd = waiting.pop()
        if size == 1:
            nodes[parent][side] = int(random.integers(2)) if odd is None else odd
            continue
        feature = unread[random.integers(len(unread))]
        nodes[parent][side], rest = len(nodes) + 2, [own for own in unread if own != feature]
        low = size // 2 if odd is not None else int(random.integers(1 + size // 4, 1 + size // 2))
        waiting.append((len(nodes), 1, low, rest, odd))
        waiting.append((len(nodes), 2, size - low, rest, None if odd is None else 1 - odd))
        nodes.append([feature, 0, 0])
    return suffice.Diagram(nodes, 2, count + 1)


def _once(call):
    """A repeat would hide what the first global query works out for the others."""
    start, result = time.process_time(), call()
    return time.process_time() - start, result


def _local(explainer: suffice.Explainer, random: np.random.Generator) -> dict:
    count = len(explainer.columns)
    row, few = random.integers(2, size=count), random.choice(count, 10, replace=False).tolist()
    return {
        "check": lambda: explainer.is_sufficient(few, row),
        "smallest flip": lambda: explainer.why_not(row, size="smallest"),
        "count": lambda: explainer.completions(few, row),
        "minimal reason": lambda: explainer.why(row),
        "global reason": explainer.why,
    }


def _global(explainer: suffice.Explainer, random: np.random.Generator) -> dict:
    half = random.choice(len(explainer.columns), len(explainer.columns) // 2, replace=False)
    return {
        "global reason": explainer.why,
        "global check": lambda: explainer.is_sufficient(explainer.columns[:-1]),
        "global necessity": lambda: explainer.is_necessary(0),
        "every feature, globally": explainer.features,
        "global count": lambda: explainer.completions(half.tolist()),
    }


def _compare(title: str, make, sizes: tuple[int, int], queries, seed: int) -> None:
    print_header(title, *(f"{size:,}: ms" for size in sizes), "Growth", "Proved")
    runs = []
    for size in sizes:
        random = np.random.default_rng(seed)
        given = make(size, random)
        model = {"type": "fbdd"} | {k: getattr(given, k) for k in ("nodes", "root", "n_features")}
        seconds, explainer = _once(lambda model=model: suffice.Explainer(model))
        runs.append({"validate, and make the Explainer": (seconds, True)})
        for name, ask in queries(explainer, random).items():
            seconds, answer = _once(ask)
            runs[-1][name] = seconds, bool(np.all(answer.complete))
    for name in runs[0]:
        (small, first), (large, second) = (run[name] for run in runs)
        growth, proved = f"{large / small:.1f}x", "yes" if first and second else "no"
        print_row([name, figure(1e3 * small), figure(1e3 * large), growth, proved])


def run(seed: int) -> None:
    suffice.Explainer(parity(2)).features()  # Load the kernels.
    nodes, leaves = (100_000, 1_000_000), (1_000, 10_000)
    _compare(
        "Nodes over 1,000 features", lambda n, r: layered(1000, n // 1000, r), nodes, _local, seed
    )
    _compare("Nodes of parity", lambda n, _: parity(n // 2), nodes, _local, seed)
    _compare("Leaves of a tree", tree, leaves, _global, seed)
