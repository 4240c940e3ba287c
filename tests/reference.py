"""Every feature query on the JSON models: by its definition, by the library, and random cases.

The definitions are loops over all inputs in exact arithmetic, and share nothing with the library.
"""

from fractions import Fraction
from itertools import combinations, pairwise, product
from random import Random

import suffice

ARGUMENTS = {
    "predict": "x",
    "csr": "x features",
    "g_csr": "features",
    "msr": "x k",
    "g_msr": "k",
    "fn": "x feature",
    "g_fn": "feature",
    "fr": "x feature",
    "g_fr": "feature",
    "cc": "x features",
    "g_cc": "features",
    "minimum_reason": "x",
    "g_minimum_reason": "",
    "minimal_reasons": "x",
    "greedy_reason": "x order",
    "contrastive": "x features",
    "g_contrastive": "features",
    "minimum_contrastive": "x",
    "g_minimum_contrastive": "",
    "minimal_contrastives": "x",
    "biased": "x features",
    "g_biased": "features",
    "absolute_reason": "assignment label",
    "delta_relevant": "x features delta",
    "regression_csr": "x features delta",
    "g_regression_csr": "features delta",
}
QUERIES = tuple(ARGUMENTS)


def n_features(model):
    if model["type"] == "mlp":
        return len(model["weights"][0][0])
    return model["n_features"] if model["type"] == "fbdd" else len(model["weights"])


def inputs(model):
    return list(product((0, 1), repeat=n_features(model)))


def outputs(network, x):
    for rows, biases in zip(network["weights"], network["biases"], strict=True):
        sums = [
            sum((Fraction(w) * own for w, own in zip(row, x, strict=True)), Fraction(bias))
            for row, bias in zip(rows, biases, strict=True)
        ]
        x = [max(own, 0) for own in sums]
    return sums


def scores(model, x):
    return outputs(model, x) if model["type"] == "mlp" else [score(model, x)]


def score(model, x):
    if model["type"] == "perceptron":
        terms = (Fraction(weight) for weight, bit in zip(model["weights"], x, strict=True) if bit)
        return sum(terms, Fraction(model["bias"]))
    node = model["root"]
    while node >= 2:
        feature, low, high = model["nodes"][node - 2]
        node = high if x[feature] else low
    return node


def bits(model, x):
    return [int(own > 0) for own in scores(model, x)]


def as_prediction(entries):
    return tuple(entries) if len(entries) > 1 else entries[0]


def predict(model, x):
    return as_prediction(bits(model, x))


def completions(x, fixed):
    return list(product(*[(bit,) if i in fixed else (0, 1) for i, bit in enumerate(x)]))


def answer(model, query, args):
    """By the definition. A global query is the local one at every input."""
    everything = frozenset(range(n_features(model)))
    points = inputs(model) if query.startswith("g_") else [tuple(args.get("x", ()))]
    chosen, feature = frozenset(args.get("features", ())), args.get("feature")
    label = {x: predict(model, x) for x in inputs(model)}

    def kept(fixed, points):
        return [label[z] == label[x] for x in points for z in completions(x, fixed)]

    def suffices(fixed):
        return all(kept(fixed, points))

    def flips(free):
        return not any(all(kept(everything - free, [x])) for x in points)

    def family(test):
        sizes = range(len(everything) + 1)
        sets = (frozenset(own) for size in sizes for own in combinations(everything, size))
        return [own for own in sets if test(own)]

    def minimal(test):
        sets = family(test)
        return sorted(sorted(own) for own in sets if not any(other < own for other in sets))

    def smallest(test):
        size = min(map(len, family(test)), default=None)
        return {"exists": size is not None, "size": size}

    def reasons_at(x):
        return set(family(lambda fixed: all(kept(fixed, [x]))))

    match query if query == "g_minimum_reason" else query.removeprefix("g_"):
        case "predict":
            return bits(model, points[0])
        case "csr":
            return suffices(chosen)
        case "msr":
            return smallest(suffices)["size"] <= args["k"]
        case "fn":
            return all(feature in own for x in points for own in reasons_at(x))
        case "fr":
            return all(own - {feature} in sets for sets in map(reasons_at, points) for own in sets)
        case "cc":
            return {"count": sum(kept(chosen, points)), "total": len(kept(chosen, points))}
        case "minimum_reason":
            return smallest(suffices)
        case "g_minimum_reason":
            return sorted(family(suffices)[0])
        case "minimal_reasons":
            return minimal(suffices)
        case "greedy_reason":
            left = everything
            for dropped in args["order"]:
                left -= {dropped} if suffices(left - {dropped}) else set()
            return sorted(left)
        case "contrastive":
            return flips(chosen)
        case "minimum_contrastive":
            return smallest(flips)
        case "minimal_contrastives":
            return minimal(flips)
        case "biased":
            return not suffices(everything - chosen)
        case "absolute_reason":
            matching = (x for x in label if all(x[i] == bit for i, bit in args["assignment"]))
            return all(label[x] == as_prediction(args["label"]) for x in matching)
        case "delta_relevant":
            same = kept(chosen, points)
            return Fraction(sum(same), len(same)) >= Fraction(args["delta"])
        case "regression_csr":
            table = {x: scores(model, x) for x in label}
            moves = (
                moved - own
                for x in points
                for z in completions(x, chosen)
                for moved, own in zip(table[z], table[x], strict=True)
            )
            return max(map(abs, moves)) <= Fraction(args["delta"])
    raise ValueError(query)


def ask(model, query, args, explainer=None, **limits):
    """By the public interface, in the form of `answer`; None where it was left undecided."""
    if "regression" in query:
        explainer = suffice.Explainer(model, tolerance=Fraction(args["delta"]))
    explainer = explainer or suffice.Explainer(model)
    x, chosen, feature = args.get("x"), args.get("features"), args.get("feature")

    def smallest(found):
        size = len(found.features) if found.exists else None
        return {"exists": found.exists, "size": size} if found.complete else None

    def members(found):
        return list(found.features) if found.complete else None

    def every(found):
        sets = sorted(list(one.features) for one in found)
        return sets if found.complete else None

    match query if query == "g_minimum_reason" else query.removeprefix("g_"):
        case "predict":
            (own,) = explainer.predict([x]).tolist()
            return list(own) if isinstance(own, tuple) else [own]
        case "csr" | "regression_csr":
            return explainer.is_sufficient(chosen, x, **limits).holds
        case "msr":
            return explainer.why(x, at_most=args["k"], **limits).exists
        case "fn":
            return explainer.is_necessary(feature, x, **limits).holds
        case "fr":
            return explainer.is_redundant(feature, x, **limits).holds
        case "cc":
            share, n = explainer.completions(chosen, x, **limits), n_features(model)
            total = 2 ** ((2 * n if x is None else n) - len(chosen))
            return {"count": share.lower * total, "total": total} if share.complete else None
        case "minimum_reason":
            return smallest(explainer.why(x, size="smallest", **limits))
        case "g_minimum_reason":
            return members(explainer.why(**limits))
        case "minimal_reasons":
            return every(explainer.reasons(x, **limits))
        case "greedy_reason":
            return members(explainer.why(x, order=args["order"], **limits))
        case "contrastive":
            return explainer.can_flip(chosen, x, **limits).holds
        case "minimum_contrastive":
            return smallest(explainer.why_not(x, size="smallest", **limits))
        case "minimal_contrastives":
            return every(explainer.contrasts(x, **limits))
        case "biased":
            return explainer.is_biased(chosen, x, **limits).holds
        case "absolute_reason":
            label = as_prediction(args["label"])
            return explainer.implies(dict(args["assignment"]), label, **limits).holds
        case "delta_relevant":
            share, delta = explainer.completions(chosen, x, **limits), Fraction(args["delta"])
            return None if share.lower < delta <= share.upper else share.lower >= delta
    raise ValueError(query)


def random_diagram(random: Random, n: int):
    """A tree, or a diagram with shared nodes; paths differ in their order of features."""
    nodes, tested = [], [set(), set()]  # the features at or below each id
    sharing = random.choice((0.0, 0.4))

    def build(free, stop):
        if not free or random.random() < stop:
            return random.randrange(2)
        reusable = [i for i in range(2, len(tested)) if tested[i] <= free]
        if reusable and random.random() < sharing:
            return random.choice(reusable)
        feature = random.choice(sorted(free))
        low, high = (build(free - {feature}, stop + 0.12) for _ in range(2))
        if low == high < 2 and random.random() < 0.8:
            high = 1 - low
        nodes.append([feature, low, high])
        tested.append({feature} | tested[low] | tested[high])
        return len(tested) - 1

    unread = {random.randrange(n)} if random.random() < 0.3 else set()
    root = build(set(range(n)) - unread, 0.03)
    return {"type": "fbdd", "n_features": n, "nodes": nodes, "root": root}


def random_perceptron(random: Random, n: int):
    """Usually some input lands exactly on the threshold."""
    weights = [random.choice((-3, -2, -1, -1, 0, 1, 1, 2, 3)) for _ in range(n)]
    if random.random() < 0.25:
        weights[random.randrange(n)] *= 4
    bias = -sum(w for w in weights if random.randrange(2)) + random.choice((0, 0, 0, 1, -1))
    return {"type": "perceptron", "weights": weights, "bias": bias}


def random_network(random: Random, n: int):
    """Usually some input lands on the threshold of each output, or just above it."""
    hidden = random.choice([[], [2], [4], [6], [3, 2], [3, 3], [2, 2, 2]])
    widths = [n, *hidden, random.choice((1, 1, 2, 3))]
    weights = [
        [random.choices((-3, -2, -1, -1, 0, 1, 1, 2, 3), k=before) for _ in range(width)]
        for before, width in pairwise(widths)
    ]
    biases = [[random.randint(-1, 2) for _ in range(width)] for width in widths[1:]]
    model = {"type": "mlp", "weights": weights, "biases": biases}
    if random.random() < 0.8:
        for i, own in enumerate(outputs(model, random.choices((0, 1), k=n))):
            biases[-1][i] += random.randrange(2) - int(own)
    return model


def random_model(random: Random, kind: str, most_features: int = 5):
    """Of the type "fbdd", "perceptron" or "mlp". Constant ones are rare but present."""
    draw = {"fbdd": random_diagram, "perceptron": random_perceptron, "mlp": random_network}[kind]
    sizes = [1, *range(2, most_features + 1), *range(3, most_features + 1)]
    while True:
        model = draw(random, random.choice(sizes))
        if len({predict(model, x) for x in inputs(model)}) > 1 or random.random() < 0.15:
            return model


def random_arguments(random: Random, model, query):
    n = n_features(model)
    x, other = ([random.randrange(2) for _ in range(n)] for _ in range(2))
    chosen = sorted(random.sample(range(n), random.randint(0, n)))
    deltas = ["1/4", "1/2", "3/4", 1] if query == "delta_relevant" else [0, 1, 2, 3]
    drawn = {
        "x": x,
        "features": chosen,
        "feature": random.randrange(n),
        "k": random.randint(0, n),
        "order": random.sample(range(n), n),
        "assignment": [[i, x[i]] for i in chosen],
        "label": bits(model, other),
        "delta": random.choice(deltas),
    }
    return {name: drawn[name] for name in ARGUMENTS[query].split()}


def cases(kind: str, query: str, count: int, seed: int = 0):
    """Models with arguments for one query."""
    random = Random(f"{kind} {query} {seed}")
    for _ in range(count):
        model = random_model(random, kind)
        yield model, random_arguments(random, model, query)
