"""JSON networks against the definitions, and against reductions whose answers are known."""

import json
import pickle
from fractions import Fraction
from itertools import combinations, product
from random import Random

import numpy as np
import pytest
import reference
from every_pair import check_everything

from benchmarks import reductions
from suffice import BadInput, Distance, Explainer, Observed, OneOf, Range

# Each kind of arithmetic: floats, int64, Python's integers, and fractions.
SCALES = [1, 1, 2**44 + 1, 2**70 + 1, Fraction(1, 3), Fraction(1, 10**400)]
XOR_AND = {
    "type": "mlp",
    "weights": [[[1, 1, 0], [1, 1, 0]], [[1, -2], [0, 1]]],
    "biases": [[0, -1], [0, 0]],
}


def scaled(model, args, query, scale):
    """The same Boolean function but for a nudge, which only exact arithmetic sees."""
    nudge, (first, *rest) = scale != 1 and isinstance(scale, int), model["weights"]
    first = [[str(w * scale + nudge * (i % 3 - 1)) for i, w in enumerate(row)] for row in first]
    biases = [[str(bias * scale) for bias in layer] for layer in model["biases"]]
    if "regression" in query:
        args = args | {"delta": args["delta"] * scale}
    return {"type": "mlp", "weights": [first, *rest], "biases": biases}, args


@pytest.mark.parametrize("query", reference.QUERIES)
def test_every_query_equals_the_reference(query):
    for i, case in enumerate(reference.cases("mlp", query, 18)):
        model, args = scaled(*case, query, SCALES[i % len(SCALES)])
        truth = reference.answer(model, query, args)
        assert reference.ask(model, query, args) == truth, (model, args)
        assert reference.ask(model, query, args, effort=i % 7) in (truth, None), (model, args)


@pytest.mark.parametrize("seed", range(18))
def test_groups_domains_and_tolerances_match_enumeration(seed):
    random = Random(seed)
    model = reference.random_network(random, 5)
    model["weights"] = [[[w or 1 for w in row] for row in own] for own in model["weights"]]
    data = np.array([random.choices((0, 1), k=5) for _ in range(4)] + [[0] * 5, [1] * 5])
    groups = [None, {"g": [0, 1, 2]}, {"g": Observed([0, 1, 2])}][seed % 3]
    tolerance = random.randint(0, 4) if seed % 2 else None
    explainer = Explainer(model, data, groups=groups, tolerance=tolerance)
    points = np.array(reference.inputs(model))
    if seed % 3 == 2:
        points = points[[own[:3].tolist() in data[:, :3].tolist() for own in points]]
    scores = np.array([reference.outputs(model, own) for own in points.tolist()], np.int64)
    features = {"g": [0, 1, 2]} if groups else {c: [c] for c in range(3)}
    features |= {c: [c] for c in range(3, 5)}
    outcomes = (scores > 0) * 1 if tolerance is None else scores
    check_everything(explainer, points, outcomes, features, tolerance or 0, random)


def random_edges(random, n):
    return [edge for edge in combinations(range(n), 2) if random.random() < 0.5]


@pytest.mark.parametrize("seed", range(8))
def test_a_tautology_makes_its_switch_necessary(seed):
    random = Random(seed)
    terms = [{v: random.randrange(2) for v in random.sample(range(8), 3)} for _ in range(40)]
    rows = product((0, 1), repeat=8)
    always = all(any(all(x[v] == bit for v, bit in t.items()) for t in terms) for x in rows)
    assert Explainer(reductions.switched_dnf(8, terms)).is_necessary(8).holds is always


def test_local_sufficiency_becomes_global():
    for model, args in reference.cases("mlp", "csr", 50):
        if len(model["biases"]) > 1 and len(model["biases"][-1]) == 1:
            wider = reductions.sufficient_everywhere(model, args["x"], args["features"])
            truth = reference.answer(model, "csr", args)
            assert Explainer(wider).is_sufficient(args["features"]).holds is truth


@pytest.mark.parametrize("seed", range(6))
def test_a_short_reason_is_a_clique(seed):
    edges, k = random_edges(Random(seed), 8), 3 + seed % 2
    clique = any(set(combinations(own, 2)) <= set(edges) for own in combinations(range(8), k))
    assert (
        Explainer(reductions.clique_network(8, edges, k)).why([1] * 8, at_most=k).exists is clique
    )


@pytest.mark.parametrize("n", [4, 9, 20])
def test_a_smallest_reason_dominates_a_cycle(n):
    model = reductions.domination_network(n, [(v, (v + 1) % n) for v in range(n)])
    reason = Explainer(model).why([0] * n, size="smallest")
    assert (len(reason.features), reason.guarantee) == (-(-n // 3), "smallest")


@pytest.mark.parametrize("tolerance", [None, "1/2"])
def test_several_outputs_predict_a_tuple(tolerance):
    explainer = pickle.loads(pickle.dumps(Explainer(XOR_AND, np.eye(3), tolerance=tolerance)))
    row = [0, 0, 0]
    assert explainer.predict([row, [1, 0, 0], [1, 1, 0]]).tolist() == [(0, 0), (1, 0), (0, 1)]
    flip = explainer.why_not(row, target=(0, 1))
    assert (flip.features, flip.prediction) == ((0, 1), (0, 1))
    assert explainer.why_not(row, target=[1, 1]).exists is False
    assert explainer.why_not(row, margin=0.5).exists
    assert explainer.why_not(row, margin=1.5).exists is False
    assert explainer.completions([0], row, "columns").lower == Fraction(2, 3)
    assert explainer.completions([0], row, "rows").lower == Fraction(2, 3)
    assert explainer.completions([0], None, "columns").lower == Fraction(5, 9)
    assert explainer.explain([row, row])["prediction"].tolist() == [(0, 0)] * 2
    assert len(explainer.audit([row], [[0]])) == 1
    assert explainer.why(row).ranked
    others = explainer.why(row, widen=True), explainer.why(row, share=0.4), explainer.roles()
    for answer in flip, *others, explainer.is_monotone(0), explainer.completions([], effort=0):
        assert str(answer)
        json.dumps(answer.to_dict())
    with pytest.raises(BadInput, match="tuple of 2"):
        explainer.implies({}, 1)


def test_advice_on_a_network(tmp_path):
    model = {"type": "mlp", "weights": [[[5, 3, 3, -2]], [["1/2"]]], "biases": [[-1], [-2]]}
    (path := tmp_path / "model.json").write_text(json.dumps(model))
    explainer, row = Explainer(path), [0, 0, 0, 0]
    flip = explainer.why_not(row, cost=Distance({0: 9, 1: 1, 2: 1, 3: 1}))
    assert (flip.features, flip.cost, flip.guarantee) == ((1, 2), 2, "smallest")
    assert explainer.why_not(row, margin=3).features == (0, 1, 2)
    assert explainer.why_not(row, keep=[0, 1]).exists is False
    assert Explainer(model, domain={0: OneOf(0), 1: OneOf(0)}).why().features == ()
    scores = Explainer(model, tolerance=0)
    assert scores.predict([[0, 1, 1, 0]])[0] == Fraction(1, 2)
    assert scores.why_not(row, target=Range(0.5, 0.5)).prediction == Fraction(1, 2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": None}, "weights is None"),
        ({"weights": [], "biases": []}, r"weights is \[\]"),
        ({"weights": [[1, 1], [1, 1]]}, r"weights\[0\]\[0\] is 1"),
        ({"biases": [[0, 0]]}, "biases has length 1. Give 2"),
        ({"biases": [[0, 0], [0]]}, r"biases\[1\] has length 1. Give 2"),
        ({"weights": [[[1], [1]], [[1, 1], [1]]]}, r"weights\[1\]\[1\] has length 1. Give 2"),
        ({"biases": [[0, float("nan")], [0, 0]]}, r"biases\[0\]\[1\] is nan"),
    ],
)
def test_bad_networks_are_refused(change, message):
    with pytest.raises(BadInput, match=message):
        Explainer(XOR_AND | change)
