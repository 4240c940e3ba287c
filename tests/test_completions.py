"""Shares of completions, against the library's own predictions on every cell."""

import math
from collections import Counter
from fractions import Fraction
from functools import partial
from itertools import combinations, cycle, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from small_models import KINDS, Recipe, build, recipes

from suffice import Explainer, Observed, OneOf, Range
from suffice.engines.ensemble.counting import search
from suffice.queries.completions import Completions

MEASURES = ["uniform", "columns", "rows"]
FEWER = settings(max_examples=settings().max_examples // 5)
EFFORTS = [0, 4, 20, 100]


def frequencies(rows):
    counts = Counter(tuple(None if v != v else v for v in row) for row in rows.tolist())
    return {values: Fraction(count, len(rows)) for values, count in counts.items()}


class Truth:
    """`chances` has, for each feature's columns, the chance of each tuple; None is missing."""

    def __init__(self, predict, chances, tolerance=0):
        self.predict, self.chances, self.tolerance = predict, chances, tolerance

    def draws(self, among):
        """Dicts by column, with their chances."""
        columns = [column for own in among for column in own]
        for picks in product(*(self.chances[own].items() for own in among)):
            values = [np.nan if value is None else value for own, _ in picks for value in own]
            yield dict(zip(columns, values, strict=True)), math.prod(p for _, p in picks)

    def labels(self, rows):
        return self.predict(np.array([[row[c] for c in sorted(row)] for row in rows], object))

    def local(self, held, row):
        row, free = (
            dict(enumerate(row)),
            list(self.draws([f for f in self.chances if f not in held])),
        )
        own, *labels = self.labels([row, *(row | values for values, _ in free)])
        pairs = zip(free, labels, strict=True)
        return sum(p for (_, p), label in pairs if abs(float(label) - own) <= self.tolerance)

    def everywhere(self, held):
        fixed, free = list(self.draws(held)), list(self.draws(self.chances.keys() - set(held)))
        labels, share = iter(self.labels([a | b for a, _ in fixed for b, _ in free])), 0
        for _, chance in fixed:
            shares = Counter()
            for _, p in free:
                shares[float(next(labels))] += p
            near = [(a, b) for a, b in product(shares, shares) if abs(a - b) <= self.tolerance]
            share += chance * sum(shares[a] * shares[b] for a, b in near)
        return share


def truth_of(predict, table, features, measure, tolerance=0):
    """Where the domain lists the values seen, or the measure is the data's."""
    chances = {own: frequencies(table[:, own]) for own in features}
    for own, seen in chances.items() if measure == "uniform" else ():
        gap = seen.get((None,), 0)
        each = (1 - gap) / Fraction(len(seen) - bool(gap))
        chances[own] = {values: gap if values == (None,) else each for values in seen}
    return Truth(predict, chances, tolerance)


def listed(table):
    seen = [[value for (value,) in frequencies(table[:, [c]])] for c in range(table.shape[1])]
    return [OneOf(*(v for v in own if v is not None), missing=None in own) for own in seen]


def check(explainer, names, row, measure, truth, exact=True):
    for effort in EFFORTS:
        share = explainer.completions(names, row, measure=measure, effort=effort)
        assert share.lower <= truth <= share.upper
        assert float(share.lower) <= share.estimate <= float(share.upper)
        assert share.complete == (share.lower == share.upper)
    share = explainer.completions(names, row, measure=measure, effort=10**7)
    assert share.lower <= truth <= share.upper
    assert share.complete or not exact


def numeric(small):
    return lambda rows: small.predict(rows.astype(float))


@pytest.mark.parametrize("kind", KINDS)
@FEWER
@given(data=st.data(), measure=st.sampled_from(MEASURES[:2]), group=st.sampled_from([0, 0, 1, 2]))
def test_shares_of_every_library(kind, data, measure, group):
    small = build(data.draw(recipes(kind)))
    X, random, options = small.X, small.random, {}
    features = {c: [(c,)] for c in range(X.shape[1])}
    if group and len(features) > 2:
        options["groups"] = {"pair": [0, 2] if group == 1 else Observed([0, 2])}
        alone = features.pop(0) + features.pop(2)
        features["pair"] = alone if group == 1 else [(0, 2)]
    explainer = Explainer(small.model, X, domain=dict(enumerate(listed(X))), **options)
    truth = truth_of(numeric(small), X, [f for own in features.values() for f in own], measure)
    # A near tie among many classes may be left open.
    exact = small.recipe.classes == 2 or small.recipe.leaves == "fitted"
    for chance in 0.0, 0.5:
        names = [name for name in features if random.random() < chance]
        held = [own for name in names for own in features[name]]
        row = np.array([random.choice(column) for column in X.T])
        local = truth.local(held, row)
        check(explainer, names, row, measure, local, exact)
        check(explainer, names, None, measure, truth.everywhere(held), exact)
        if exact and group < 2:  # Then every value that a column may take has some chance.
            assert (local == 1) == explainer.is_sufficient(names, row).holds


def stretches(thresholds, low, high):
    """Where a model compares in float64: the middle and the share of each cell of a range."""
    ends = [low, *(t for t in thresholds if low < t < high), high]
    cells = zip(map(Fraction, ends), map(Fraction, ends[1:]), strict=False)
    return {(float((a + b) / 2),): (b - a) / (Fraction(high) - Fraction(low)) for a, b in cells}


@settings(max_examples=settings().max_examples // 2)
@given(recipe=recipes("histogram"), held=st.sets(st.integers(0, 3), max_size=2))
def test_uniform_over_ranges(recipe, held):
    if recipe.pool not in ("whole", "tenths") or recipe.leaves != "fitted":
        recipe = Recipe(**vars(recipe) | {"pool": "tenths", "leaves": "fitted"})
    small, held = build(recipe), [c for c in held if c < recipe.columns]
    domain = {c: Range(-1, 5, whole=True) if c == 1 else Range(-1.1, 5.3) for c in range(4)}
    chances = {(c,): stretches(own, -1.1, 5.3) for c, own in enumerate(small.thresholds)}
    if recipe.columns > 1:
        chances[(1,)] = {(number,): Fraction(1, 7) for number in range(-1, 6)}
    explainer = Explainer(small.model, domain={c: domain[c] for c in range(recipe.columns)})
    truth, row = Truth(numeric(small), chances), np.zeros(recipe.columns)
    check(explainer, held, row, "uniform", truth.local([(c,) for c in held], row))
    check(explainer, held, None, "uniform", truth.everywhere([(c,) for c in held]))


@FEWER
@given(recipe=recipes("forest"), held=st.sets(st.integers(0, 3), max_size=3))
def test_whole_rows(recipe, held):
    small, held = build(recipe), [c for c in held if c < recipe.columns]
    X = small.X[:24]
    explainer, shares = Explainer(small.model, X), []
    firsts, others = np.repeat(X, len(X), axis=0), np.tile(X, (len(X), 1))
    others[:, held] = firsts[:, held]
    for kept in (small.predict(firsts) == small.predict(others)).reshape(len(X), -1):
        shares.append(Fraction(int(kept.sum()), len(X)))
    check(explainer, held, X[5], "rows", shares[5])
    check(explainer, held, None, "rows", sum(shares) / len(X))


def table(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "job": random.choice(list("abcde"), 200).astype(object),
            "age": random.choice([1, 2, 3, 4, np.nan], 200),
            "debt": random.choice([0.5, 1.5, 4.0], 200),
        }
    )
    score = (
        frame.job.isin(["b", "d"]) * frame.debt + frame.age.fillna(2.5) + random.normal(size=200)
    )
    return frame, score


def boosted(kind, **options):
    return kind(n_estimators=6, learning_rate=0.5, random_state=0, **options)


PIPELINES = {
    "classes": (boosted(GradientBoostingClassifier), {}),
    "threshold": (boosted(GradientBoostingClassifier), {"threshold": 0.3}),
    "bands": (boosted(GradientBoostingRegressor), {"threshold": [2.5, 4.0]}),
    "tolerance": (boosted(GradientBoostingRegressor), {"tolerance": 0.8}),
    "tree with bands": (DecisionTreeRegressor(random_state=0), {"threshold": [2.5, 4.0]}),
    "tree with tolerance": (DecisionTreeRegressor(random_state=0), {"tolerance": 0.8}),
    "mixture": (
        VotingClassifier(
            [
                ("a", boosted(GradientBoostingClassifier)),
                ("b", DecisionTreeClassifier(max_depth=3)),
            ],
            voting="soft",
        ),
        {},
    ),
}


@pytest.mark.parametrize(("name", "measure"), list(zip(PIPELINES, cycle(MEASURES[:2]))))
def test_pipelines(name, measure):
    (frame, score), (last, options) = table(0), PIPELINES[name]
    steps = (OneHotEncoder(), ["job"]), (SimpleImputer(add_indicator=True), ["age", "debt"])
    regressor = "Regressor" in type(last).__name__
    model = make_pipeline(make_column_transformer(*steps), last)
    model.fit(frame, score if regressor else (score > 3).astype(int))

    def predict(rows):
        rows = pd.DataFrame(rows, columns=frame.columns).astype(frame.dtypes)
        if "threshold" not in options:
            return model.predict(rows)
        numbers = model.predict(rows) if regressor else model.predict_proba(rows)[:, 1]
        return np.searchsorted(np.atleast_1d(options["threshold"]), numbers, side="right")

    X = frame.to_numpy()
    domain = dict(zip(frame.columns, listed(X), strict=True))
    explainer = Explainer(model, frame, domain=domain, **options)
    truth = truth_of(predict, X, [(0,), (1,), (2,)], measure, options.get("tolerance", 0))
    for held in [], [0, 2]:
        names, held = list(frame.columns[held]), [(c,) for c in held]
        check(explainer, names, frame.iloc[3], measure, truth.local(held, X[3]))
        check(explainer, names, None, measure, truth.everywhere(held))


@pytest.mark.parametrize(("depth", "gaps"), [(1, False), (2, True), (4, True)])
def test_bounds_tighten_around_the_share(monkeypatch, depth, gaps):
    small = build(Recipe("xgboost", columns=5, trees=25, depth=depth, rows=400, gaps=gaps))
    explainer, row = Explainer(small.model, small.X), small.X[7]
    truth = truth_of(numeric(small), small.X, [(c,) for c in range(5)], "columns").local([], row)
    count = partial(explainer.completions, [], row, measure="columns")
    for remembered in search.REMEMBERED_NODES, 4:
        monkeypatch.setattr(search, "REMEMBERED_NODES", remembered)
        shares = [count(effort=3**k) for k in range(14)]
        assert all(share.lower <= truth <= share.upper for share in shares)
        assert any(0 < share.upper - share.lower < 0.2 for share in shares)
        assert shares[-1].complete
        again = count(effort=3**5)
        assert (again.lower, again.upper) == (shares[5].lower, shares[5].upper)


@given(
    recipe=recipes("boosting"),
    level=st.sampled_from([0.5, 0.6, 0.75, 0.9, 1]),
    options=st.fixed_dictionaries(
        {},
        optional={"size": st.sampled_from(["minimal", "smallest"]), "at_most": st.integers(0, 2)},
    ),
)
def test_likely_reasons(recipe, level, options):
    small = build(recipe)
    if recipe.columns < 2:
        reject()
    explainer, row, columns = Explainer(small.model, small.X), small.X[4], range(recipe.columns)
    truth = truth_of(numeric(small), small.X, [(c,) for c in columns], "columns")
    subsets = [held for size in range(recipe.columns + 1) for held in combinations(columns, size)]
    shares = {frozenset(held): truth.local([(c,) for c in held], row) for held in subsets}
    good = {held for held, share in shares.items() if share >= Fraction(str(level))}
    for effort in 0, 100, 3000, 10**7:
        reason = explainer.why(row, share=level, measure="columns", effort=effort, **options)
        assert reason.lower_bound <= min(map(len, good))
        if not reason.exists:
            assert reason.exists is None or min(map(len, good)) > options["at_most"]
            continue
        found = frozenset(reason.features)
        assert len(found) <= options.get("at_most", math.inf)
        if reason.guarantee is None:
            assert reason.confidence == 0.99
            continue
        assert Fraction(str(level)) <= reason.share <= shares[found]
        assert reason.guarantee == "valid" or not any(found - {c} in good for c in found)
        if reason.guarantee in ("minimal", "smallest"):
            assert not any(held < found for held in good)
        assert reason.guarantee != "smallest" or len(found) == min(map(len, good))
    assert reason.complete or recipe.leaves != "fitted"


def test_a_sampled_reason_says_so_and_rests_on_fresh_rows(monkeypatch):
    random, drawn, draw = np.random.default_rng(0), [], Completions.draw
    X = random.random((1500, 12))
    y = 2 * X[:, 0] + X[:, 1:].sum(axis=1) + random.normal(size=len(X)) > 6.5
    model = GradientBoostingClassifier(n_estimators=60, max_depth=6, random_state=0).fit(X, y)
    monkeypatch.setattr(Completions, "draw", lambda *a: drawn.append(draw(*a)) or drawn[-1])
    row = X[model.decision_function(X).argmax()]
    reason = Explainer(model, X).why(row, share=0.9, effort=40_000)
    assert (reason.guarantee, reason.confidence, reason.complete) == (None, 0.99, False)
    assert isinstance(reason.share, float)
    assert "Sampled" in str(reason)
    assert "99%" in str(reason)
    free = min(set(range(12)) - set(reason.features))
    values = np.concatenate([rows[:, free] for rows in drawn])
    values = values[values != row[free]]
    assert len(drawn) > 1
    assert len(set(values)) == len(values)
    others = random.uniform(X.min(axis=0), X.max(axis=0), (20_000, 12))
    others[:, list(reason.features)] = row[list(reason.features)]
    assert model.predict(others).mean() > 0.89
