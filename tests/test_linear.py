"""Linear models against exhaustive search and corners, by the library's own predict."""

import itertools

import numpy as np
import pandas as pd
import pytest
from conftest import SOAK
from exhaustive import Family, Space, same
from scipy.optimize import linprog
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_digits
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    StandardScaler,
)

from suffice import BadInput, Distance, Explainer, Observed, OneOf, Range

SEEDS = range(4 * (SOAK or 1))
VALUES = [[0, 1, 2, 3], [-2, -1, 0, 1, 2], [0, 1], [-1, 2, 5], [0, 1, 2]]
DOMAIN = {c: Range(own[0], own[-1], whole=True) for c, own in enumerate(VALUES)}
DOMAIN[3] = OneOf(*VALUES[3])
KINDS = ["real", "tiny", "huge", "scorecard", "classes", "tied classes", "bands", "tolerance"]


def classifier(weights, intercept):
    model = LogisticRegression()
    model.coef_, model.intercept_ = np.atleast_2d(weights) * 1.0, np.atleast_1d(intercept) * 1.0
    model.classes_ = np.arange(max(2, len(model.coef_)))
    model.n_features_in_ = model.coef_.shape[1]
    return model


def regressor(weights, intercept):
    model = LinearRegression()
    model.coef_, model.intercept_, model.n_features_in_ = weights * 1.0, intercept, len(weights)
    return model


def small_case(kind, seed, **given):
    """An explainer, its space, a row and a generator. With a tolerance, label 1 means "moved"."""
    random = np.random.default_rng(seed)
    row = np.array([random.choice(own) for own in VALUES], float)
    shape = (4 if "classes" in kind else 1, len(VALUES) + 1)
    exact = kind in ("scorecard", "tied classes") or (kind == "tolerance" and seed % 2)
    numbers = (
        random.choice([-2, -1, -0.5, 0.5, 1, 2], shape) if exact else random.normal(size=shape)
    )
    numbers *= {"tiny": 1e-6, "huge": 1e6}.get(kind, 1)
    model, options = classifier(numbers[:, 1:], numbers[:, 0]), {}
    predict = model.predict
    if kind == "bands":
        options = {"threshold": [0.3, 0.6]}

        def predict(rows):
            return np.digitize(model.predict_proba(rows)[:, 1], options["threshold"])

    elif kind == "tolerance":
        model, options = regressor(numbers[0, 1:], numbers[0, 0]), {"tolerance": 3.0}

        def predict(rows):
            return abs(model.predict(rows) - model.predict(row[None])) > 3

    explainer = Explainer(model, **{"domain": DOMAIN} | options | given)
    return explainer, Space(predict, VALUES), row, random


def holds(values, cells):
    """Which of the cells a condition allows."""
    cells = pd.Series(cells)
    if isinstance(values, OneOf):
        inside = cells.isin(values.values)
    else:
        inside = cells.astype(float).between(values.low, values.high)
    return np.where(cells.isna(), values.missing, inside)


def check_widened(space, row, reason, names, ordered):
    """Every completion holds, and no neighbouring number or other category could be added."""
    assert reason.complete
    other = space.labels != space.label(row)
    inside = {
        c: holds(reason.conditions[name], space.points[:, c])
        for c, name in enumerate(names)
        if name in reason.conditions
    }
    assert not (np.all([other, *inside.values()], axis=0)).any()
    for column, own in inside.items():
        cells = space.points[:, column]
        rest = np.all([other, *(inside[c] for c in inside if c != column)], axis=0)
        assert own[same(cells, row[column])].all()
        numbers = [cell for cell in set(cells[own]) if cell == cell]
        for value in pd.unique(cells[~own]):
            far = column in ordered and value == value and numbers
            if not (far and min(abs(value - number) for number in numbers) > 1):
                assert (rest & same(cells, value)).any()


def check_cheapest(space, row, flip, allowed, prices):
    if not allowed.any():
        assert flip.exists is False
        return
    least = (abs(space.points[allowed] - row) @ prices).min()
    assert flip.guarantee == "smallest"
    assert flip.lower_bound <= least
    assert flip.cost == pytest.approx(least) == pytest.approx(flip.lower_bound, rel=1e-5)
    assert allowed[same(space.points, flip.row).all(axis=1)].item()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_query_matches_exhaustive_search(kind, seed):
    explainer, space, row, random = small_case(kind, seed)
    reasons, contrasts = space.reasons(row), space.contrasts(row)
    for held in reasons.subsets:
        assert explainer.is_sufficient(held, row).holds is (held in reasons)
    for size in "minimal", "smallest":
        for family, ask in (reasons, explainer.why), (contrasts, explainer.why_not):
            for at_most in None, 2:
                family.check(answer := ask(row, size, at_most=at_most), size, at_most)
                assert answer.complete
    order = random.permutation(5).tolist()
    assert set(explainer.why(row, order=order).features) == reasons.greedy(order)
    check_widened(space, row, explainer.why(row, widen=True), range(5), {0, 1, 2, 4})
    costs = dict(enumerate(random.integers(1, 9, 5) / 4))
    flip = explainer.why_not(row, cost=costs)
    contrasts.check(flip, "smallest", price=lambda freed: sum(costs[name] for name in freed))
    assert flip.complete
    if flip.exists:
        moved = [holds(own, space.points[:, c]) for c, own in flip.conditions.items()]
        kept = [space.points[:, c] == row[c] for c in range(5) if c not in flip.conditions]
        assert (space.labels[np.all(moved + kept, axis=0)] != space.label(row)).all()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_constrained_and_targeted_flips_match_exhaustive_search(kind, seed):
    explainer, space, row, random = small_case(kind, seed)
    points, prices = space.points, random.uniform(0.5, 2, 5)
    advice = {"keep": [2], "only_up": [0], "only_down": [1]} if seed % 2 else {}
    allowed = (points[:, 2] == row[2]) & (points[:, 0] >= row[0]) & (points[:, 1] <= row[1])
    allowed |= not advice
    others = [] if kind == "tolerance" else set(explainer.classes.tolist()) - {space.label(row)}
    for target in None, *others:
        flip = explainer.why_not(row, "smallest", target, **advice)
        space.contrasts(row, target, allowed).check(flip, "smallest")
        assert flip.complete
        goal = space.labels != space.label(row) if target is None else space.labels == target
        cost = Distance(dict(enumerate(prices)))
        flip = explainer.why_not(row, target=target, cost=cost, **advice)
        check_cheapest(space, row, flip, allowed & goal, prices)
    if kind != "tolerance":
        rule = {0: row[0], 1: Range(row[1], 2), 3: row[3]}
        covered = (points[:, [0, 3]] == row[[0, 3]]).all(axis=1) & (points[:, 1] >= row[1])
        verdict = explainer.implies(rule, space.label(row))
        assert verdict.holds == (space.labels[covered] == space.label(row)).all()


@pytest.mark.parametrize("kind", ["scorecard", "classes", "bands"])
def test_little_effort_claims_nothing_false(kind):
    for seed, effort in itertools.product(SEEDS, [0, 1, 3, 7, 15, 40]):
        explainer, space, row, _ = small_case(kind, seed)
        space.reasons(row).check(explainer.why(row, "smallest", effort=effort), "smallest")
        target = (space.label(row) + 1) % len(explainer.classes)
        flip = explainer.why_not(row, "smallest", target, effort=effort)
        space.contrasts(row, target).check(flip, "smallest")
        cost = Distance(dict.fromkeys(range(5), 1.0))
        flip = explainer.why_not(row, target=target, cost=cost, effort=effort)
        moves = abs(space.points[space.labels == target] - row).sum(axis=1)
        assert flip.lower_bound <= moves.min(initial=np.inf)
        assert flip.guarantee != "smallest" or flip.cost == moves.min()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["real", "scorecard", "classes"])
def test_groups_and_observed_combinations(kind, seed):
    random = np.random.default_rng(seed)
    data = np.array([random.choice(own, 6) for own in VALUES], float).T
    groups = {"seen": Observed([0, 1]), "pair": [2, 4]}
    explainer, space, _, _ = small_case(kind, seed, data=data, groups=groups)
    seen = (space.points[:, None, :2] == data[:, :2]).all(axis=2).any(axis=1)
    space.points, space.labels = space.points[seen], space.labels[seen]
    space.features, row = {"seen": [0, 1], "pair": [2, 4], 3: [3]}, data[0]
    space.reasons(row).check(reason := explainer.why(row, "smallest"), "smallest")
    assert reason.complete
    for target in set(explainer.classes.tolist()) - {space.label(row)}:
        space.contrasts(row, target).check(explainer.why_not(row, "smallest", target), "smallest")
        cost = Distance(dict.fromkeys(range(5), 1.0))
        flip = explainer.why_not(row, target=target, cost=cost)
        check_cheapest(space, row, flip, space.labels == target, np.ones(5))


def test_decimal_ties_are_left_open_and_never_guessed():
    for seed in range(12):
        random = np.random.default_rng(seed)
        model = classifier(random.choice([-0.3, -0.1, 0.1, 0.2], 5), 0.1)
        explainer, space = Explainer(model, domain=DOMAIN), Space(model.predict, VALUES)
        scores = model.decision_function(space.points)
        row = space.points[random.choice(np.flatnonzero(abs(scores) > 0.05))]
        signed = scores * np.sign(model.decision_function(row[None]))
        moves = space.moves(row, signed < -0.05)
        reason = explainer.why(row, "smallest")
        assert set(reason.features) in space.reasons(row)
        assert all(move & set(reason.features) for move in moves)


def test_exact_ties_at_continuous_corners_are_decided():
    explainer = Explainer(classifier([1, 1, -2], 0), domain=Range(0, 1))
    assert explainer.is_sufficient([2], [0.3, 0.4, 1]).holds is True  # 0 is the first class
    assert explainer.is_sufficient([2], [0.5, 0.25, 0]).holds is False
    assert explainer.why([0.5, 0.25, 1], "smallest").guarantee == "smallest"


def test_a_scorecard_full_of_ties_is_proved_at_once():
    explainer = Explainer(classifier(np.ones(40), -20), domain=Range(0, 1, whole=True))
    for ones, held, flipped in (30, 21, 10), (10, 20, 11):
        row = 1.0 * (np.arange(40) < ones)
        assert explainer.why(row, "smallest", effort=5000).lower_bound == held
        for cost in "distance", {}:
            flip = explainer.why_not(row, cost=cost, effort=5000)
            assert (flip.guarantee, flip.cost) == ("smallest", flipped)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("scores", "scale", "reach"), [(1, 1, 3), (1, 1e-6, 1e12), (3, 1e6, 3), (3, 1, 1e12)]
)
def test_continuous_columns_match_corners_and_linear_programs(seed, scores, scale, reach):
    random = np.random.default_rng(seed)
    model = classifier(scale * random.normal(size=(scores, 5)), scale * random.normal(size=scores))
    row, ends = random.uniform(-1, 1, 5), np.array([reach, reach, 2, 2, 2])
    explainer = Explainer(model, domain={c: Range(-end, end) for c, end in enumerate(ends)})
    label = model.predict(row[None])[0]

    def keeps(ranges):  # The region of a class is convex, so its corners tell.
        return (model.predict(np.array(list(itertools.product(*ranges)))) == label).all()

    def suffices(held):
        return keeps([[row[c]] if c in held else [-ends[c], ends[c]] for c in range(5)])

    Family(range(5), suffices).check(reason := explainer.why(row, "smallest"), "smallest")
    flips = Family(range(5), lambda freed: not suffices(set(range(5)) - freed))
    flips.check(flip := explainer.why_not(row, "smallest"), "smallest")
    assert reason.complete
    assert flip.complete
    wide = explainer.why(row, widen=True)
    assert wide.complete
    ranges = [[own.low, own.high] for own in (dict(explainer.domain) | wide.conditions).values()]
    assert keeps(ranges)
    for column, (end, sign) in itertools.product(wide.features, enumerate([-1, 1])):
        wider = np.array(ranges)
        wider[column, end] += sign * 1e-9 * max(1, 1 / scale, abs(wider).max())
        assert abs(ranges[column][end]) == ends[column] or not keeps(wider)
    weights = np.vstack([np.zeros((int(scores == 1), 5)), model.coef_]) / scale
    bias = np.append(np.zeros(int(scores == 1)), model.intercept_) / scale
    for target in set(model.classes_.tolist()) - {label}:
        flip = explainer.why_not(row, target=target, cost=Distance(dict.fromkeys(range(5), 1.0)))
        ahead = weights - weights[target]
        room = bias[target] - bias - ahead @ row
        limits = [(0, limit) for limit in np.append(ends - row, ends + row)]
        best = linprog(np.ones(10), np.hstack([ahead, -ahead]), room, bounds=limits)
        assert flip.complete
        assert flip.exists is best.success
        if flip.exists:
            assert flip.lower_bound == pytest.approx(best.fun, rel=1e-5)
            assert flip.cost == pytest.approx(best.fun, rel=2e-3)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("classes", [2, 3])
def test_small_pipelines_match_exhaustive_search(seed, classes):
    random = np.random.default_rng(seed)
    values = {
        "gaps": [0.0, 1.0, 2.0, 3.0, np.nan],
        "job": ["a", "b", "c"],
        "binned": [0.0, 1.0, 2.0, 3.0, 4.0, 5.0],
        "logged": [0.0, 1.0, 2.0, 3.0, 4.0],
    }
    table = pd.DataFrame(itertools.product(*values.values()), columns=list(values))
    steps = [
        ("a", make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), ["gaps"]),
        ("b", OneHotEncoder(), ["job"]),
        ("c", KBinsDiscretizer(3, strategy="uniform"), ["binned"]),
        ("d", FunctionTransformer(np.log1p), ["logged"]),
    ]
    model = make_pipeline(ColumnTransformer(steps), LogisticRegression())
    model.fit(table, np.arange(len(table)) % classes)
    model[-1].coef_ = random.normal(size=model[-1].coef_.shape)
    features = {name: [c] for c, name in enumerate(values)}
    space = Space(lambda _: model.predict(table), list(values.values()), features)
    explainer, numbers = Explainer(model, table), table.drop(columns="job").to_numpy()
    for at in random.integers(len(table), size=4):
        row, cells = table.iloc[at], space.points[at]
        space.reasons(cells).check(explainer.why(row, "smallest"), "smallest")
        check_widened(space, cells, explainer.why(row, widen=True), list(values), {0, 2, 3})
        target = (space.labels[at] + 1) % classes
        flip = explainer.why_not(row, "smallest", target, allow_missing=True)
        space.contrasts(cells, target).check(flip, "smallest")
        gaps = np.isnan(numbers) != np.isnan(numbers[at])
        costs = np.nansum(abs(numbers - numbers[at]) / [3, 5, 4], axis=1) + gaps.sum(axis=1)
        costs += (table["job"] != row["job"]).to_numpy()
        flip = explainer.why_not(row, target=target, cost="distance", allow_missing=True)
        assert flip.complete
        least = costs[space.labels == target].min(initial=np.inf)
        assert (flip.cost if flip.exists else np.inf) == pytest.approx(least)


def test_a_value_after_a_slope_that_used_up_the_slack_is_still_widened():
    random = np.random.default_rng(0)
    data = np.c_[random.uniform(0, 1, 60), random.uniform(0, 9, 60)]
    steps = [("a", StandardScaler(), [0]), ("b", KBinsDiscretizer(3, strategy="uniform"), [1])]
    model = make_pipeline(ColumnTransformer(steps), LogisticRegression())
    explainer = Explainer(model.fit(data, data @ [6, 1] > 8), data)
    for row in data:
        reason = explainer.why(row, order=[0, 1], widen=True)
        binned = reason.conditions.get(1, Range(0, 9))
        assert reason.complete
        assert binned.high - binned.low > 2.5


def test_the_cheapest_flip_along_two_curves():
    data = np.array([[0.0, 0.0], [50.5, 50.5]])
    model = make_pipeline(FunctionTransformer(np.log1p), LogisticRegression()).fit(data, [0, 1])
    model[-1].coef_, model[-1].intercept_ = np.ones((1, 2)), np.array([-2 * np.log(10)])
    flip = Explainer(model, data).why_not(data[0], cost=Distance({0: 1, 1: 1}))
    assert flip.guarantee == "smallest"
    assert 18 * (1 - 2e-4) <= flip.lower_bound <= 18 <= flip.cost <= 18.02


def test_ten_classes_get_proved_smallest_reasons():
    X, y = load_digits(return_X_y=True)
    model = LogisticRegression(C=0.01, tol=0.01).fit(X, y)
    table = Explainer(model, X).explain(X[:5], size="smallest", effort=200_000)
    assert (table["guarantee"] == "smallest").all()
    for row, features in zip(X, table["features"], strict=False):
        label = model.predict(row[None])[0]
        worst = np.where(model.coef_ > model.coef_[label], X.max(axis=0), X.min(axis=0))
        worst[:, features] = row[list(features)]
        assert (model.predict(worst) == label).all()


def test_a_batch_answers_as_single_rows_do():
    random = np.random.default_rng(0)
    data, model = random.normal(size=(3000, 20)), classifier(random.normal(size=20), 0.5)
    explainer = Explainer(model, data[:2000])
    table = explainer.explain(data, size="smallest")
    for at in range(0, 3000, 97):
        alone = explainer.why(data[at], "smallest", order=[])
        assert table["size"][at] == len(alone.features)
        assert explainer.is_sufficient(table["features"][at], data[at]).holds


def test_columns_need_bounds_or_a_radius():
    model = classifier([1, -1], 0)
    for given in {}, {"domain": {0: Range(0, 1)}}, {"radius": {0: 1}}:
        with pytest.raises(BadInput, match=r"no bounds.*data.*domain"):
            Explainer(model, **given)
    assert Explainer(model, radius=1).why([1.5, 0], "smallest").lower_bound == 1
    assert Explainer(classifier([1, 0], 0), domain={0: Range(-1, 1)}).why([1, 7]).features == (0,)
