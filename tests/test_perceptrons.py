"""Perceptrons against the definitions, and against reductions whose answers are known."""

import itertools
import json
import math
from collections import Counter
from fractions import Fraction
from random import Random

import numpy as np
import pytest
import reference
from every_pair import check_everything

from benchmarks.reductions import subset_sum
from suffice import BadInput, Distance, Explainer, Observed, OneOf, Perceptron, Range
from suffice.budget import Budget, Limits
from suffice.engines.subset_sums import exact, reach
from suffice.engines.subset_sums.addends import merged
from suffice.engines.subset_sums.blurred import on_grid

SCALES = [1, 2**53 + 1, 2**70 + 1, Fraction(1, 3), Fraction(1, 10**400)]


def endless():
    return Budget(Limits(None, None))


def scaled(model, args, query, scale):
    """The same Boolean function but for a nudge, which only exact arithmetic sees."""
    nudge = scale != 1 and isinstance(scale, int)
    weights = [str(w * scale + nudge * (i % 3 - 1)) for i, w in enumerate(model["weights"])]
    if "regression" in query:
        args = args | {"delta": args["delta"] * scale}
    return {"type": "perceptron", "weights": weights, "bias": str(model["bias"] * scale)}, args


@pytest.mark.parametrize("query", reference.QUERIES)
def test_every_query_equals_the_reference(query):
    for i, case in enumerate(reference.cases("perceptron", query, 40)):
        model, args = scaled(*case, query, SCALES[i % len(SCALES)])
        truth = reference.answer(model, query, args)
        assert reference.ask(model, query, args) == truth, (model, args)
        assert reference.ask(model, query, args, effort=i % 7) in (truth, None), (model, args)


@pytest.mark.parametrize("planted", [True, False])
@pytest.mark.parametrize(("count", "bits"), [(12, 56), (22, 80), (28, 28), (150, 8)])
def test_subset_sum_decides_redundancy(count, bits, planted):
    explainer = Explainer(subset_sum(Random(count), count, bits, planted))
    assert explainer.is_sufficient(range(count)).holds is not planted
    assert explainer.is_redundant(count).holds is not planted
    assert explainer.is_redundant(count, [1] * (count + 1)).holds is not planted
    assert explainer.why(at_most=count).exists is not planted
    assert explainer.is_redundant(count, effort=3).holds in (not planted, None)


@pytest.mark.parametrize("bits", [5, 30, 70])
def test_a_global_count_gives_a_local_one(bits):
    random = Random(bits)
    weights = [random.getrandbits(bits) - 2 ** (bits - 1) for _ in range(14)]
    row, bias = [random.randrange(2) for _ in weights], random.getrandbits(bits - 1)
    local = Explainer(Perceptron(weights, bias))
    count, free = local.completions([0, 1], row).lower * 2**12, weights[2:]
    bias += weights[0] * row[0] + weights[1] * row[1]
    far = sum(map(abs, free)) + 1
    switch = (far if local.predict([row])[0] else -far) - bias
    pairs = Explainer(Perceptron([*free, switch], bias)).completions([])
    assert pairs.lower == pairs.upper == Fraction(2 * (4**12 + count**2), 4**13)


def test_majority_has_exponentially_many_reasons_and_yields_them_lazily():
    every = Explainer(Perceptron([2**60] * 8, (1 - 4) * 2**60)).reasons([1] * 8)
    assert sorted(one.features for one in every) == list(itertools.combinations(range(8), 4))
    explainer = Explainer(Perceptron([1] * 40, -19))
    first = list(itertools.islice(explainer.reasons([1] * 40, effort=50_000), 10))
    assert [len(own) for own in {one.features for one in first}] == [20] * 10
    assert len(explainer.why().features) == 40


def test_counts_of_many_bits_are_exact_and_bounds_contain_them():
    explainer, row = Explainer(Perceptron([3] * 300, -3 * 160)), [1] * 300
    truth = Fraction(sum(math.comb(290, k) for k in range(151, 291)), 2**290)
    share = explainer.completions(range(10), row)
    assert share.lower == share.upper == truth
    for effort in 0, 300, 1500:
        share = explainer.completions(range(10), row, effort=effort)
        assert share.lower <= truth <= share.upper
        assert share.lower == explainer.completions(range(10), row, effort=effort).lower


def test_a_count_too_hard_to_finish_gets_close_bounds():
    random = Random(0)
    weights = [2 * random.getrandbits(60) for _ in range(60)] + [1]
    explainer = Explainer(Perceptron(weights, -(sum(weights) // 2)))  # half of all, by symmetry
    share = explainer.completions([], [1] * 61, effort=5000)
    assert share.lower < 0.5 < share.upper < share.lower + Fraction(1, 100)
    share = explainer.completions([], effort=5000)
    assert share.lower <= 0.5 < share.upper < share.lower + Fraction(1, 50)


@pytest.mark.parametrize("seed", range(60))
def test_subset_sums_match_enumeration(seed, monkeypatch):
    random = Random(seed)
    if seed % 2:  # Leave most of the items to the branching.
        monkeypatch.setattr(reach, "_SIZES", (2, 8))
        monkeypatch.setattr(reach, "MOST_BYTES", 0)
    bits, dtype = random.choice([(3, np.int64), (9, np.int64), (50, np.int64), (70, object)])
    lists = [
        sorted((random.getrandbits(bits) - 2 ** (bits - 1)) >> shift for _ in range(3))
        for shift in random.choices([0, 0, 2, bits - 2], k=7)
    ]
    sums = Counter(map(sum, itertools.product(*lists)))
    addends = [merged(np.array(own, dtype), np.ones(3, np.int64)) for own in lists]
    for _ in range(8):
        low = random.choice(list(sums)) + random.randint(-2, 2)
        high = low + random.choice([0, 0, 1, 2 ** (bits - 3), 2**bits])
        count = sum(times for total, times in sums.items() if low <= total <= high)
        found = reach.find_sum(np.array(lists, dtype), low, high, endless())
        assert found.exists is (count > 0)
        if count:
            assert low <= found.values.sum() <= high
            assert all(value in own for value, own in zip(found.values, lists, strict=True))
        assert exact.shares(addends, [(low, high)], endless()) == [Fraction(count, 3**7)]
        grid = on_grid(addends, 2 ** max(bits - 8, 0), endless())
        assert grid.surely_within((low, high)).item() <= Fraction(count, 3**7)
    cut, held = random.choice(list(sums)), random.randint(0, 7)
    free = list(map(sum, itertools.product(*lists[held:])))
    below = [sum(t + f <= cut for f in free) for t in map(sum, itertools.product(*lists[:held]))]
    same = Fraction(sum(c**2 + (len(free) - c) ** 2 for c in below), len(below) * len(free) ** 2)
    sides = [(-(2**80), cut), (cut + 1, 2**80)]
    assert exact.pair_shares(addends[:held], addends[held:], sides, endless()) == (same, 1)


@pytest.mark.parametrize("seed", range(24))
def test_groups_domains_and_tolerances_match_enumeration(seed):
    random = Random(seed)
    model = reference.random_perceptron(random, 6)
    model["weights"] = [weight or 1 for weight in model["weights"]]
    data = np.array([[random.randrange(2) for _ in range(6)] for _ in range(5)] + [[1] * 6])
    groups = [None, {"g": [0, 1, 2]}, {"g": Observed([0, 1, 2])}][seed % 3]
    tolerance = random.randint(0, 4) if seed % 2 else None
    explainer = Explainer(model, data, groups=groups, tolerance=tolerance)
    points = np.array(reference.inputs(model))
    if seed % 3 == 2:
        points = points[[own[:3].tolist() in data[:, :3].tolist() for own in points]]
    scores = np.array([int(reference.score(model, own)) for own in points])
    features = {"g": [0, 1, 2]} if groups else {c: [c] for c in range(3)}
    features |= {c: [c] for c in range(3, 6)}
    outcomes = (scores > 0) * 1 if tolerance is None else scores
    check_everything(explainer, points, outcomes, features, tolerance or 0, random)


def test_advice_on_a_perceptron():
    explainer, row = Explainer(Perceptron([5, 3, 3, -2], -5)), [0, 0, 0, 0]
    assert explainer.why_not(row, cost={0: 9}).features == (1, 2)
    flip = explainer.why_not(row, cost=Distance({0: 9, 1: 1, 2: 1, 3: 1}))
    assert (flip.features, flip.cost, flip.guarantee) == ((1, 2), 2, "smallest")
    assert explainer.why_not(row, margin=3).features == (0, 1)
    assert explainer.why_not(row, keep=[0, 1]).exists is False
    assert explainer.why([1, 1, 1, 0], widen=True).complete
    assert explainer.why([1, 1, 0, 0]).ranked[0] == 0
    fixed = Explainer(Perceptron([5, 3, 3, -2], -5), domain={0: OneOf(0), 1: OneOf(0)})
    assert fixed.why().features == ()


def test_a_tolerance_is_compared_exactly():
    explainer = Explainer(Perceptron(["1/10", "2/10", 2**60], "1/3"), tolerance="3/10")
    assert explainer.predict([[1, 0, 1]])[0] == 2**60 + Fraction(13, 30)
    assert explainer.is_sufficient([2], [0, 0, 1]).holds
    assert explainer.is_sufficient([2]).holds
    assert explainer.why_not([0, 0, 0], target=Range(0.5, 0.6)).features == (1,)
    assert explainer.why_not([0, 0, 0], target=2**60 + Fraction(14, 15)).features == (0, 1, 2)
    for answer in explainer.why([0, 0, 1]), explainer.is_monotone(0), explainer.is_sufficient([]):
        assert str(answer)
        json.dumps(answer.to_dict())
    assert explainer.why([0, 0, 1]).ranked == (2,)
    floats = Explainer(Perceptron([0.1, 0.2]), tolerance=0.3)  # Their exact sum is above 0.3.
    assert floats.is_sufficient([]).holds is False


def test_a_file_is_read_exactly(tmp_path):
    path = tmp_path / "model.json"
    path.write_text(json.dumps({"type": "perceptron", "weights": [2**64 + 1, 0], "bias": -(2**64)}))
    assert Explainer(path).predict([[1, 0], [0, 1]]).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("weights", "bias", "message"),
    [
        ([], 0, "has 0 weights"),
        (3, 0, "Give a list of numbers"),
        ([1, float("nan")], 0, "weight 1 is nan"),
        ([[1]], 0, r"weight 0 is \[1\]"),
        (["1/0"], 0, "weight 0 is '1/0'"),
        (["1e999999999"], 0, "Give a finite number"),
        ([1], None, "bias is None"),
    ],
)
def test_bad_numbers_are_refused(weights, bias, message):
    with pytest.raises(BadInput, match=message):
        Perceptron(weights, bias)
