"""What holds of every model: P1 to P14, and each feature query against exhaustive search."""

import json
import pickle
import re
import warnings
from fractions import Fraction
from functools import cache, cached_property
from itertools import islice
from math import comb
from random import Random

import numpy as np
import pandas as pd
import pytest
import reference
from exhaustive import Family, Space, same
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from suffice import BadInput, Explainer, OneOf, Range

NUMBERS = {"a": [0, 1, 2, 3], "b": [0, 1, 2], "c": [0, 1], "d": [0, 1]}
MIXED = {"a": [0, 1, 2], "b": [0, 1, np.nan], "c": [0, 1], "job": ["cook", "nurse", "vet"]}


def forest(seed):
    return RandomForestClassifier(4, max_depth=3, random_state=seed)


def network(seed):
    return MLPClassifier((5, 4), solver="lbfgs", max_iter=30, random_state=seed)


def prepared(model):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    steps = make_column_transformer((OneHotEncoder(), ["job"]), remainder=numbers)
    return make_pipeline(steps.set_params(sparse_threshold=0), model)


FITTED = {
    "tree": lambda seed: DecisionTreeClassifier(max_depth=4, random_state=seed),
    "linear": lambda seed: LogisticRegression(),
    "forest": forest,
    "xgboost": lambda seed: XGBClassifier(n_estimators=4, max_depth=2, n_jobs=1),
    "mixture": lambda seed: VotingClassifier(
        [("linear", LogisticRegression()), ("forest", forest(seed))], voting="soft"
    ),
    "network": network,
    "forest pipeline": lambda seed: prepared(forest(seed)),
    "linear pipeline": lambda seed: prepared(LogisticRegression()),
    "network pipeline": lambda seed: prepared(network(seed)),
}
KINDS = ["fbdd", "perceptron", *FITTED]
MODELS = settings().max_examples // 4  # of each fitted kind, since fitting takes longest


class Universe:
    """A model on a domain so small that every input can be tried."""

    def __init__(self, explainer, predict, axes, as_rows, X=None):
        self.explainer, self.predict, self.as_rows = explainer, predict, as_rows
        self.X = X
        self.names, self.all = list(axes), frozenset(axes)
        columns = {name: [at] for at, name in enumerate(axes)}
        self.space = Space(lambda points: predict(as_rows(points)), [*axes.values()], columns)
        self.local = [(self.space.reasons(x), self.space.contrasts(x)) for x in self.space.points]

    def row(self, at):
        return None if at is None else self.as_rows(self.space.points[[at]])

    def families(self, at):
        """The reasons and the contrasts, at one point or at all of them."""
        return self.everywhere if at is None else self.local[at]

    @cached_property
    def everywhere(self):
        return tuple(
            Family(self.names, lambda own, side=side: all(own in one for one in side))
            for side in zip(*self.local, strict=True)
        )

    def statuses(self, at):
        found = {}
        for name in self.names:
            reasons = [own for own, _ in (self.local if at is None else [self.local[at]])]
            if all(self.all - {name} not in own for own in reasons):
                found[name] = "necessary"
            else:
                used = any(name in one for own in reasons for one in minimal(own))
                found[name] = "relevant" if used else "redundant"
        return found

    def check_flip(self, rows, free):
        """The user's own model tells the two rows apart, which differ in `free` alone."""
        first, second = (np.array(row, object).reshape(1, -1) for row in rows)
        assert {self.names[i] for i in np.flatnonzero(~same(first, second))} <= set(free)
        assert self.predict(self.as_rows(first)) != self.predict(self.as_rows(second))


@cache
def universe(kind, seed):
    if kind not in FITTED:
        model = reference.random_model(Random(seed), kind, 4)
        axes = dict.fromkeys(range(reference.n_features(model)), (0, 1))

        def predict(rows):
            return [reference.predict(model, row) for row in rows]

        return Universe(Explainer(model), predict, axes, lambda points: points.astype(int))
    axes, random = MIXED if "pipeline" in kind else NUMBERS, np.random.default_rng(seed)

    def as_rows(points):
        numeric = {name: float for name in axes if name != "job"}
        return pd.DataFrame(points, columns=list(axes)).astype(numeric)

    codes = random.integers([len(axis) for axis in axes.values()], size=(90, len(axes)))
    X = as_rows(np.array([np.array(axes[n], object)[codes[:, i]] for i, n in enumerate(axes)]).T)
    score = codes @ (random.normal(size=4) * random.choice([0, 1, 1, 1], 4))
    classes = 3 if seed % 3 == 2 and kind != "mixture" else 2
    y = pd.qcut(score + random.normal(0, 0.4, len(X)), classes, labels=False)
    with warnings.catch_warnings(action="ignore"):
        model = FITTED[kind](seed).fit(X, y)
    domain = {
        name: Range(0, int(np.nanmax(axis)), whole=True, missing=bool(np.isnan(axis[-1])))
        for name, axis in axes.items()
        if name != "job"
    }
    return Universe(Explainer(model, X, domain=domain), model.predict, axes, as_rows, X)


@st.composite
def trials(draw, kind, salt=""):
    """A model, the number of one of its points, and a source of further choices."""
    random = Random(f"{salt} {draw(st.integers(0, 2**32))}")
    world = universe(kind, random.randrange(MODELS if kind in FITTED else 2**32))
    return world, random.randrange(len(world.space.points)), random


def on_every_kind(test):
    @pytest.mark.parametrize("kind", KINDS)
    @settings(max_examples=settings().max_examples // 5)
    @given(data=st.data())
    def run(kind, data):
        test(*data.draw(trials(kind, test.__name__)))

    run.check = test
    return run


def some(random, names):
    return frozenset(name for name in names if random.random() < 0.5)


def minimal(family):
    return {own for own in family.sets if not any(other < own for other in family.sets)}


def listed(enumeration):
    sets = [frozenset(answer.features) for answer in enumeration]
    assert enumeration.complete
    assert len(sets) == len(set(sets))
    return set(sets)


def hitting(names, sets):
    return minimal(Family(names, lambda own: all(own & other for other in sets)))


def pooled(world, method):
    return set().union(*(listed(method(world.row(at))) for at in range(len(world.local))))


def every_contrast(world):
    return lambda row: world.explainer.contrasts(row, allow_missing=True)


@on_every_kind
def test_p1_supersets_inherit(world, at, random):
    small, explainer = some(random, world.names), world.explainer
    large = small | some(random, world.names)
    for row in world.row(at), None:
        for claim in explainer.is_sufficient, explainer.can_flip:
            assert bool(claim(small, row)) <= bool(claim(large, row))


@on_every_kind
def test_p2_a_reason_leaves_no_contrast(world, at, random):
    held, explainer, row = some(random, world.names), world.explainer, world.row(at)
    assert bool(explainer.is_sufficient(held, row)) != bool(
        explainer.can_flip(world.all - held, row)
    )


@on_every_kind
def test_p3_necessary_features_flip_alone(world, at, random):
    explainer, row = world.explainer, world.row(at)
    shared = frozenset.intersection(*listed(explainer.reasons(row)))
    assert {name for name in world.names if explainer.is_necessary(name, row)} == shared
    assert {name for name in world.names if explainer.can_flip([name], row)} == shared


@on_every_kind
def test_p4_redundant_features_are_in_no_minimal_set(world, at, random):
    explainer, row = world.explainer, world.row(at)
    used = {name for name in world.names if not explainer.is_redundant(name, row)}
    assert used == set().union(*listed(explainer.reasons(row)))
    assert used == set().union(*listed(every_contrast(world)(row)))


@on_every_kind
def test_p5_reasons_and_contrasts_hit_each_other(world, at, random):
    row = world.row(at)
    reasons, contrasts = listed(world.explainer.reasons(row)), listed(every_contrast(world)(row))
    assert reasons == hitting(world.names, contrasts)
    assert contrasts == hitting(world.names, reasons)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=settings().max_examples // 7)
@given(data=st.data())
def test_p6_p7_global_sets_hit_the_local_ones_of_every_input(kind, data):
    world, _, _ = data.draw(trials(kind))
    explainer = world.explainer
    assert listed(explainer.reasons()) == hitting(world.names, pooled(world, every_contrast(world)))
    assert listed(explainer.contrasts()) == hitting(world.names, pooled(world, explainer.reasons))


@on_every_kind
def test_p8_p9_p10_one_global_reason(world, at, random):
    explainer = world.explainer
    only = frozenset(explainer.why().features)
    reasons = Family(world.names, lambda held: explainer.is_sufficient(held))
    assert all(one & other in reasons for one in reasons.sets for other in reasons.sets)
    assert bool(only) == (len(set(world.space.labels)) > 1)
    assert reasons.sets == {own for own in reasons.subsets if only <= own}
    assert set(explainer.why(size="smallest").features) == only
    order = random.sample(world.names, len(world.names))
    assert reasons.greedy(order) == set(explainer.why(order=order).features) == only


@on_every_kind
def test_p11_p12_the_global_reason_is_what_is_ever_necessary(world, at, random):
    explainer, protected = world.explainer, some(random, world.names)
    only = set(explainer.why().features)
    assert only == {n for n in world.names if any({n} in flips for _, flips in world.local)}
    assert only == {name for name in world.names if not explainer.is_redundant(name)}
    assert bool(explainer.is_biased(protected)) == bool(protected & only)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=settings().max_examples // 5)
@given(data=st.data())
def test_p13_shares(kind, data):
    world, _, random = data.draw(trials(kind))
    explainer, points = world.explainer, world.space.points
    # The uniform measure gives a gap its frequency in the data, so some points weigh less.
    gaps = points != points
    held = some(random, world.names)
    rows = world.as_rows(points)
    shares = explainer.explain(rows, "completions", features=held)["answer"].tolist()
    assert all(share.complete for share in shares)
    assert [share.lower == 1 for share in shares] == [held in own for own, _ in world.local]
    whole = explainer.completions(held)
    assert whole.complete
    assert (whole.lower == 1) == bool(explainer.is_sufficient(held))
    weights = np.full(len(points), Fraction(1))
    if gaps.any():
        often = Fraction(int(world.X.b.isna().sum()), len(world.X))
        weights = np.where(gaps.any(axis=1), often, (1 - often) / 2)
    assert whole.lower == weights @ [share.lower for share in shares] / weights.sum()


def majority(n):
    return Explainer({"type": "perceptron", "weights": [1] * n, "bias": 1 - n // 2})


@pytest.mark.parametrize("n", [2, 5, 8])
def test_p14_many_reasons(n):
    sets = listed(majority(n).reasons([1] * n))
    assert [len(own) for own in sets] == [n // 2] * comb(n, n // 2)


def test_enumerations_are_lazy():
    explainer = majority(60)
    for found in explainer.reasons([1] * 60), explainer.contrasts([1] * 60):
        assert len({answer.features for answer in islice(found, 5)}) == 5
        assert not found.complete


def check_form(answer):
    text, again = str(answer), pickle.loads(pickle.dumps(answer))
    assert str(again) == text
    assert json.loads(json.dumps(answer.to_dict(), allow_nan=False)) == again.to_dict()
    assert not re.search(r"\b(nan|None|inf|np\.\w+)\b", text), text


@on_every_kind
def test_claims_are_true_at_any_effort(world, at, random):
    explainer = world.explainer
    for where, effort in (at, None), (None, None), *((w, random.randrange(30)) for w in (at, None)):
        row, (reasons, flips) = world.row(where), world.families(where)
        chosen, name = some(random, world.names), random.choice(world.names)
        status = world.statuses(where)[name]
        for query, asked, truth, free in [
            (explainer.is_sufficient, chosen, chosen in reasons, world.all - chosen),
            (explainer.can_flip, chosen, chosen in flips, chosen),
            (explainer.is_biased, chosen, world.all - chosen not in reasons, chosen),
            (explainer.is_necessary, name, status == "necessary", [name]),
            (explainer.is_redundant, name, status == "redundant", [name]),
        ]:
            verdict = query(asked, row, effort=effort)
            check_form(verdict)
            assert verdict.holds is truth or (verdict.holds is None and effort is not None)
            assert verdict.complete == (verdict.holds is not None)
            rows = [*[row] * (row is not None), *(verdict.witness or ())]
            if len(rows) == 2:
                world.check_flip(rows, free)


@on_every_kind
def test_features_are_true_at_any_effort(world, at, random):
    for where, effort in (at, None), (None, None), *((w, random.randrange(60)) for w in (at, None)):
        row, truth = world.row(where), world.statuses(where)
        roles = world.explainer.roles(row, effort=effort)
        check_form(roles)
        assert roles.complete or effort is not None
        for name, status, complete, witness in roles.table().itertuples():
            weaker = {"undecided", "relevant"} if truth[name] != "redundant" else {"undecided"}
            assert status == truth[name] if complete else status in weaker
            if status == "necessary" or (row is None and witness):
                world.check_flip([*[row] * (row is not None), *witness], [name])


@on_every_kind
def test_enumerations_are_true_at_any_effort(world, at, random):
    for where, effort in (at, None), (None, None), *((w, random.randrange(60)) for w in (at, None)):
        row, explainer = world.row(where), world.explainer
        both = (
            explainer.reasons(row, effort=effort),
            explainer.contrasts(row, allow_missing=True, effort=effort),
        )
        for found, family in zip(both, world.families(where), strict=True):
            answers = list(found)
            sets = {frozenset(answer.features) for answer in answers}
            assert len(sets) == len(answers)
            assert sets == minimal(family) if found.complete else sets <= minimal(family)
            assert found.complete or effort is not None
            for answer in answers:
                family.check(answer)
                check_form(answer)
                if getattr(answer, "row", None) is not None:
                    world.check_flip([row, answer.row], answer.features)


def adder(kind):
    """The sum of two bits, beside a third that plays no part."""
    if kind == "perceptron":
        return {"type": "perceptron", "weights": [1, 1, 0], "bias": 0}, None
    X = np.array(reference.completions((0, 0, 0), ()), float)
    if kind == "linear":
        model = LinearRegression().fit(X, X[:, 0])
        model.coef_, model.intercept_ = np.array([1.0, 1.0, 0.0]), 0.0
        return model, X
    model = GradientBoostingRegressor(n_estimators=2, max_depth=1, learning_rate=1, random_state=0)
    return model.fit(X, X[:, 0] + X[:, 1]), X


@pytest.mark.parametrize("kind", ["perceptron", "linear", "boosting"])
def test_a_tolerance_has_no_unique_reason(kind):
    """Neither bit alone moves the sum beyond the tolerance, yet together they do."""
    explainer = Explainer(*adder(kind), tolerance=1.25)
    assert explainer.is_sufficient([]).holds is False
    assert explainer.is_biased([0, 1]).holds is True
    assert explainer.is_biased([0]).holds is False
    assert listed(explainer.reasons()) == {frozenset({0}), frozenset({1})}
    assert [explainer.why(order=[first]).features for first in (0, 1)] == [(1,), (0,)]
    assert explainer.why(at_most=0).exists is False
    assert explainer.is_redundant(0).holds is not True
    assert explainer.is_redundant(0, [0, 0, 0]).holds is False
    assert explainer.is_redundant(2).holds is True
    assert (explainer.features().status == "redundant").tolist() == [False, False, True]
    assert "up to 1.25 counts as no change" in str(explainer.why())
    assert "by more than 1.25" in str(explainer.is_sufficient([0]))


@pytest.mark.parametrize("row", [None, [1, 0, 0]])
@pytest.mark.parametrize("model", [DecisionTreeClassifier(), LogisticRegression(C=100)])
def test_a_column_held_to_one_value_is_not_cleared(model, row):
    X = np.array([[0, 0, 0], [0, 1, 0], [1, 0, 0], [1, 1, 0]] * 3)
    model.fit(X, X[:, 0] | X[:, 1])
    explainer = Explainer(model, domain={0: OneOf(0, 1), 1: OneOf(0), 2: OneOf(0)})
    assert explainer.is_redundant(1, row).holds is None
    assert explainer.is_biased([1], row).holds is None
    assert "only one value for column 1" in str(explainer.can_flip([1], row))
    assert explainer.is_redundant(2, row).holds is True  # The model never reads it.
    assert explainer.is_biased([2], row).holds is False
    assert explainer.features(row).status.tolist() == ["necessary", "undecided", "redundant"]


def test_a_global_question_has_no_row_to_be_near():
    X = np.arange(8.0).reshape(4, 2)
    near = Explainer(DecisionTreeClassifier().fit(X, [0, 0, 1, 1]), X, radius=1)
    plain = "why", "why_not", "features", "reasons", "contrasts"
    named = "is_sufficient can_flip is_necessary is_redundant is_biased is_monotone completions"
    for query in [*plain, *named.split()]:
        with pytest.raises(BadInput, match="no row to stay near"):
            getattr(near, query)(*[0] * (query not in plain))


def test_features_of_many_rows():
    world = universe("forest", 0)
    table = world.explainer.explain(world.as_rows(world.space.points), "features", n_jobs=2)
    for at, relevant in enumerate(table.relevant):
        assert set(relevant) == {n for n, own in world.statuses(at).items() if own == "relevant"}
