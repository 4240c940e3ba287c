"""Decision diagrams against the definitions, and against instances with known answers."""

import json
import pickle
from fractions import Fraction
from itertools import combinations, product
from math import comb, prod
from random import Random

import numpy as np
import pytest
import reference

import suffice
from benchmarks.reductions import cover_tree
from suffice import BadInput, Diagram, Explainer, Observed, OneOf, Range
from suffice.engines.diagram import fingerprints, whole

AND = {"type": "fbdd", "n_features": 2, "nodes": [[1, 0, 1], [0, 0, 2]], "root": 3}


class Builder:
    def __init__(self):
        self.nodes = []

    def node(self, feature, low, high):
        self.nodes.append([feature, low, high])
        return len(self.nodes) + 1

    def parity(self, order):
        even, odd = 0, 1
        for feature in order:
            even, odd = self.node(feature, even, odd), self.node(feature, odd, even)
        return even

    def counter(self, order, accepts):
        """1 where `accepts` holds of the number of ones."""
        level = [int(accepts(ones)) for ones in range(len(order) + 1)]
        for feature in order:
            level = [self.node(feature, *level[i : i + 2]) for i in range(len(level) - 1)]
        return level[0]

    def model(self, root, n):
        return {"type": "fbdd", "n_features": n, "nodes": self.nodes, "root": root}


def larger(random, n):
    """Two diagrams under one test: random, or counters in one order or in two."""
    if random.random() < 0.5:
        return reference.random_diagram(random, n)
    build, order, sides = Builder(), list(range(1, n)), []
    labels = [random.randrange(2) for _ in range(n)]
    for _ in range(2):
        order = random.choice([order, random.sample(order, n - 1)])
        labels = random.choice([labels, [1 - own for own in labels], random.sample(labels, n)])
        sides.append(build.counter(order, labels.__getitem__))
    return build.model(build.node(0, *sides), n)


@pytest.mark.parametrize("query", reference.QUERIES)
def test_query_equals_the_reference(query):
    for model, args in reference.cases("fbdd", query, 40):
        assert reference.ask(model, query, args) == reference.answer(model, query, args)


@pytest.mark.parametrize("query", reference.QUERIES)
def test_little_effort_proves_nothing_false(query):
    for model, args in reference.cases("fbdd", query, 8, seed=1):
        explainer, right = Explainer(model), reference.answer(model, query, args)
        for effort in 0, 1, 2, 3, 5, 9:
            told = reference.ask(model, query, args, explainer, effort=effort)
            assert told in (None, right)
            assert told == reference.ask(model, query, args, explainer, effort=effort)


@pytest.mark.parametrize("blind", [False, True])
def test_pairs_of_nodes_in_small_pieces_with_or_without_prints(blind, monkeypatch):
    monkeypatch.setattr(whole, "_MOST_ROOM", 1)
    monkeypatch.setattr(whole, "_TREE_ROOM", 1)
    monkeypatch.setattr(whole, "_QUICK_STEPS", 0)  # Every witness then comes from the prints.
    if blind:
        monkeypatch.setattr(fingerprints, "_show", lambda _, pairs, __: np.zeros(len(pairs), bool))
    random = Random(2)
    for _ in range(40):
        model = larger(random, 7)
        explainer = Explainer(model)
        for query in "g_cc", "g_csr", "g_biased", "g_contrastive", "greedy_reason":
            args = reference.random_arguments(random, model, query)
            right = reference.answer(model, query, args)
            assert reference.ask(model, query, args, explainer) == right
            for effort in (2, 5, 10) if query == "g_cc" else ():
                share = explainer.completions(args["features"], effort=effort)
                assert share.lower <= Fraction(right["count"], right["total"]) <= share.upper
        table, labels = explainer.features(), explainer.predict(reference.inputs(model))
        for feature in range(7):
            rise = np.diff(labels.reshape([2] * 7), axis=feature)
            status = "necessary" if rise.all() else "relevant" if rise.any() else "redundant"
            assert table.status[feature] == status
            assert explainer.is_monotone(feature).holds == (rise >= 0).all()
            assert explainer.is_monotone(feature, False).holds == (rise <= 0).all()


@pytest.mark.parametrize("observed", [False, True])
def test_groups_a_narrow_domain_and_data(observed):
    random = Random(3)
    for _ in range(40):
        model, data = larger(random, 5), np.array([random.choices((0, 1), k=5) for _ in range(7)])
        row, columns = data[0], {"pair": [0, 1], 2: [2], 3: [3], 4: [4]}
        groups = {"pair": Observed([0, 1]) if observed else [0, 1]}
        explainer = Explainer(model, data, groups=groups, domain={4: OneOf(int(row[4]))})
        weight = {
            x: prod(int((data[:, own] == np.take(x, own)).all(axis=1).sum()) for own in parts)
            for parts in [[[0, 1], [2], [3]] if observed else [[0], [1], [2], [3]]]
            for x in reference.inputs(model)
            if x[4] == row[4] and (not observed or list(x[:2]) in data[:, :2].tolist())
        }
        label = {x: reference.predict(model, x) for x in weight}
        held = random.sample(list(columns), random.randint(0, 3))
        fixed = [column for name in held for column in columns[name]]
        near = {x: [z for z in weight if all(z[c] == x[c] for c in fixed)] for x in weight}
        kept = {x: [z for z in near[x] if label[z] == label[x]] for x in weight}
        share = {
            x: Fraction(sum(map(weight.get, kept[x])), sum(map(weight.get, near[x])) or 1)
            for x in weight
        }
        own, mean = tuple(row), sum(weight[x] * share[x] for x in weight) / sum(weight.values())
        assert explainer.is_sufficient(held, row).holds == (kept[own] == near[own])
        assert explainer.is_sufficient(held).holds == (kept == near)
        for x, right in (row, share[own]), (None, mean):
            counted = explainer.completions(held, x, "columns")
            assert counted.lower == counted.upper == right
        moved = [np.array(x) != row for x in weight if label[x] != label[own]]
        sizes = [sum(m[own].any() for own in columns.values()) for m in moved]
        assert explainer.why_not(row, size="smallest").cost == min(sizes, default=None)
        nearest = min((m.sum() for m in moved), default=None)
        assert explainer.why_not(row, cost="distance").cost == nearest
        reason = [c for name in explainer.why(row).features for c in columns[name]]
        assert all(m[reason].any() for m in moved)


def test_cheapest_flip_has_no_feature_to_spare():
    random = Random(4)
    for _ in range(60):
        model, x = larger(random, 6), random.choices((0, 1), k=6)
        cost, most = dict(enumerate(random.choices((0, 0, 1, 2.5, 7), k=6))), random.randint(1, 6)
        sets = reference.answer(model, "minimal_contrastives", {"x": x})
        found = Explainer(model).why_not(x, cost=cost, at_most=most)
        prices = [sum(map(cost.get, own)) for own in sets if len(own) <= most]
        assert found.cost == min(prices, default=None)
        assert not found.exists or list(found.features) in sets


@pytest.mark.parametrize("seed", range(4))
def test_reasons_of_the_cover_tree_are_vertex_covers(seed):
    n = 12
    edges = sorted(Random(seed).sample(list(combinations(range(n), 2)), 20))
    covers = (x for x in product((0, 1), repeat=n) if all(x[u] or x[v] for u, v in edges))
    explainer = Explainer(cover_tree(n, edges))
    assert len(explainer.why([1] * n, size="smallest").features) == min(map(sum, covers))
    assert sorted(flip.features for flip in explainer.contrasts([1] * n)) == edges


def test_parity_is_never_expanded_into_paths():
    n, build = 5000, Builder()
    explainer, row = Explainer(build.model(build.parity(range(n)), n)), [0] * n
    assert len(explainer.why(row).features) == len(explainer.why().features) == n
    assert explainer.is_necessary(n // 2).holds
    assert explainer.can_flip([7, 4000]).holds
    assert explainer.why_not(row, size="smallest").cost == 1
    for x in row, None:
        share = explainer.completions(range(0, n, 2), x)
        assert share.lower == share.upper == Fraction(1, 2)


def test_equal_prints_prove_nothing():
    n, build = 80, Builder()
    order = Random(5).sample(range(1, n), n - 1)
    root = build.node(0, build.parity(range(1, n)), build.parity(order))
    explainer = Explainer(build.model(root, n))
    assert explainer.is_redundant(0, effort=2000).holds is None
    assert explainer.why(effort=2000).undecided == (0,)
    share = explainer.completions(range(1, n), effort=2000)
    assert share.lower < share.upper == 1
    assert explainer.is_redundant(0, time_limit=0.05).seconds < 0.5


def test_a_rare_difference_between_two_orders_gets_a_witness():
    n, build = 60, Builder()
    low = build.counter(range(1, n), lambda ones: ones % 2)
    order = Random(6).sample(range(1, n), n - 1)
    high = build.counter(order, lambda ones: ones % 2 and ones < n - 1)
    first, second = Explainer(build.model(build.node(0, low, high), n)).is_redundant(0).witness
    assert (first.tolist(), second.tolist()) == ([0] + [1] * (n - 1), [1] * n)


@pytest.mark.parametrize("chance", [Fraction(1, 2), Fraction(2, 7)])
def test_long_counts_are_exact_or_bounded(chance):
    n, build = 3000, Builder()
    at_least = [1, 0, 0, 0]  # by the ones that are still wanted
    for feature in range(n):
        at_least = [1] + [build.node(feature, at_least[k], at_least[k - 1]) for k in (1, 2, 3)]
    data = np.repeat(np.arange(chance.denominator)[:, None] < chance.numerator, n, axis=1)
    explainer = Explainer(build.model(at_least[3], n), data)
    right = sum(comb(n, k) * chance**k * (1 - chance) ** (n - k) for k in range(3))
    share = explainer.completions([], [0] * n, "columns")
    assert share.lower == share.upper == right
    rough = explainer.completions([], [0] * n, "columns", effort=20)
    assert rough.lower <= right < rough.upper < 1e-15


def test_counterexamples_to_the_printed_algorithms():
    explainer = Explainer(AND)
    assert explainer.why().features == (0, 1)  # One input's reasons are not enough.
    assert not explainer.is_necessary(1)  # A path skips it.
    assert explainer.completions([1]).lower == Fraction(6, 8)
    assert Explainer(Diagram([[0, 0, 1]], 2, 1)).completions([]).lower == Fraction(2, 4)
    shares = [explainer.completions(held, [1, 0]).lower for held in ([], [0])]
    assert shares == [Fraction(3, 4), Fraction(1, 2)]


def test_files_arrays_and_pickles_give_integers_back(tmp_path):
    (path := tmp_path / "and.json").write_text(json.dumps(AND))
    backwards = Diagram(np.array([[0, 0, 3], [1, 0, 1]], np.uint8), 2, 2)
    for explainer in Explainer(path), pickle.loads(pickle.dumps(Explainer(backwards))):
        assert explainer.predict([[1, 1], [0, 1]]).tolist() == [1, 0]
        for row in explainer.why_not([1, 0]).row, *explainer.is_redundant(0).witness:
            assert row.dtype.kind == "i"
        reason = explainer.why([1, 1], widen=True)
        assert set(reason.ranked) == {0, 1}
        assert json.dumps(reason.to_dict())
        assert "0 or 1" in str(explainer.why([0, 1]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nodes": [[0, 3, 1], [1, 2, 0]]}, "cycle"),
        ({"nodes": [[0, 0, 1], [1, 0, 1], [1, 4, 0]]}, "cycle through node 4"),
        ({"nodes": [[0, 0, 1], [0, 0, 2]]}, "Feature 0 is read twice on a path: at node 3"),
        ({"nodes": [[2, 0, 1], [0, 0, 2]]}, "2 as its feature, which is out of range"),
        ({"nodes": [[1, -1, 1], [0, 0, 2]]}, "-1 as its low"),
        ({"nodes": [[1, 0, 4], [0, 0, 2]]}, "4 as its high"),
        ({"nodes": [[1, 0], [0, 0, 2]]}, "wrong shape"),
        ({"nodes": "none"}, "wrong shape"),
        ({"nodes": [[1, 0, 1.5], [0, 0, 2]]}, "integers"),
        ({"nodes": [[1, 0, 2**70], [0, 0, 2]]}, "integers"),
        ({"root": 4}, "root is 4"),
        ({"root": "3"}, "root is '3'"),
        ({"n_features": 0}, "n_features is 0"),
        ({"n_features": 10**12}, "n_features"),
        ({"type": "bdd"}, "unknown type"),
    ],
)
def test_bad_diagrams_are_refused(change, message):
    with pytest.raises(suffice.SufficeError, match=message):
        Explainer(AND | change)


def test_only_bits_are_accepted():
    for row in [0.5, 1], [2, 0], [np.nan, 0]:
        with pytest.raises(BadInput, match="only 0 and 1"):
            Explainer(AND).why(row)
    for values in OneOf(0, 2), Range(0.2, 0.8):
        with pytest.raises(BadInput, match="only 0 and 1"):
            Explainer(AND, domain={0: values})
    with pytest.raises(BadInput, match="no entry 'nodes'"):
        Explainer({"type": "fbdd"})


def test_a_feature_read_twice_is_found_in_any_graph():
    random, verdicts = Random(7), set()
    for _ in range(300):
        n, build, below, twice = random.choice((6, 400)), Builder(), [set(), set()], [False, False]
        size = random.randint(1, n)
        for node in range(2, size + 2):
            low, high = (random.randrange(max(0, node - 30), node) for _ in range(2))
            read = below[low] | below[high]
            unread = sorted(set(range(n // 2)) - read) if random.random() > 1 / size else []
            build.node(feature := random.choice(unread or range(n)), low, high)
            below.append(read | {feature})
            twice.append(feature in read or twice[low] or twice[high])
        verdicts.add((n, twice[-1]))
        if twice[-1]:
            with pytest.raises(BadInput, match="read twice"):
                Diagram(build.nodes, size + 1, n)
        else:
            Diagram(build.nodes, size + 1, n)
    assert len(verdicts) == 4
