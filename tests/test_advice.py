"""Widened reasons, constrained flips, audits and rules, against every point of small models."""

import re
from itertools import permutations, product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from small_models import recipes
from test_pipelines import LAST
from worlds import applicant_world, applicants, steps, tree_world

from suffice import BadInput, Distance, Explainer, Observed, OneOf, Range

SETTINGS = st.sets(st.sampled_from(["observed", "threshold", "groups", "radius"]), max_size=2)
SEEDS = st.integers(0, 2**31 - 1)
FEWER = settings(max_examples=settings().max_examples // 3)


@pytest.mark.parametrize("kind", ["forest", "boosting", "xgboost", "lightgbm_zero", "catboost"])
@FEWER
@given(data=st.data(), setting=SETTINGS)
def test_advice_on_trees(kind, data, setting):
    world = tree_world(data.draw(recipes(kind)), setting)
    world.must_finish = world.classes == 2  # A softmax may merge the scores of three.
    world.run()


@pytest.mark.parametrize("last", LAST)
@FEWER
@given(seed=SEEDS, setting=SETTINGS, classes=st.sampled_from([2, 2, 3]))
def test_advice_on_pipelines(last, seed, setting, classes):
    world = applicant_world(make_pipeline(steps(seed), clone(LAST[last])), seed, setting, classes)
    world.must_finish = classes == 2
    world.run()


def tree_of(rule, *axes):
    """A tree that follows `rule` on every combination of the axes, and that table."""
    X = pd.DataFrame(product(*axes), columns=list("abc")[: len(axes)])
    return DecisionTreeClassifier(random_state=0).fit(X, X.eval(rule).astype(int)), X


@pytest.fixture(scope="module")
def ladder():
    return Explainer(*tree_of("a > 5", range(10), [0, 1]))


def test_an_open_change_beyond_the_data_is_possible(ladder):
    assert ladder.why_not({"a": 1, "b": 0}, change={"a": Range(20)}).changes == {"a": (1, 20)}


def test_printed_ranges_keep_the_ends_that_a_constraint_or_radius_gave_them():
    model, X = tree_of("3 < a < 8", range(10), [0, 1])
    flip = Explainer(model, X).why_not({"a": 1, "b": 0}, change={"a": Range(5, 6)})
    assert "a: 1 -> 5  (works for 5 ≤ a ≤ 6)" in str(flip)
    reason = Explainer(model, X, radius=2).why({"a": 4, "b": 0}, widen=True)
    assert "  4 ≤ a ≤ 6\n" in str(reason)


def test_a_change_stays_inside_a_stated_domain():
    explainer = Explainer(tree_of("a > 5", range(10), [0, 1])[0], domain={"a": OneOf(1, 9)})
    assert explainer.why_not({"a": 1, "b": 0}, change={"a": Range(0, 20)}).changes == {"a": (1, 9)}
    with pytest.raises(BadInput, match="leaves nothing of its domain"):
        explainer.why_not({"a": 1, "b": 0}, change={"a": Range(2, 8)})
    with pytest.raises(BadInput, match="leaves nothing of its domain"):
        explainer.implies({"a": Range(2, 8)}, 1)


def test_constraints_that_leave_no_move_still_give_an_answer(ladder):
    flip = ladder.why_not({"a": 7, "b": 0}, change={"a": OneOf(1, 2)}, only_up="a")
    assert flip.to_dict()["status"] == "impossible"


def test_an_unseen_combination_is_not_widened_into_a_seen_one_that_flips():
    model, X = tree_of("a > 0 and b > 0", [0, 1], [0, 1])
    explainer = Explainer(model, X[X.a == X.b], groups={"both": Observed(["a", "b"])})
    reason = explainer.why({"a": 0, "b": 4}, widen=True)
    assert not (1 in reason.conditions["a"] and 1 in reason.conditions["b"])


def test_a_prohibitive_price_does_not_blur_the_cheap_ones():
    explainer = Explainer(*tree_of("a > 0 or b > 0 or c > 0", *[[0, 1]] * 3))
    for prices in permutations([1e15, 2, 1]):
        cost = Distance(dict(zip("abc", prices, strict=True)))
        assert explainer.why_not([0, 0, 0], cost=cost).cost == 1


def test_the_cheapest_move_is_not_rounded_up_on_a_guess():
    explainer = Explainer(tree_of("a > 5", range(10), [0, 1])[0], domain=Range(0, 10))
    assert explainer.why_not([1, 0], cost="distance").cost == pytest.approx(0.45, rel=2e-3)


def test_an_unfinished_search_bounds_the_distance_truly(ladder):
    flip = ladder.why_not({"a": 5, "b": 0}, cost="distance", effort=0)
    assert (flip.status, flip.lower_bound) == ("unknown", 0)


@pytest.mark.parametrize(
    "claimed",
    [
        [["a"], ["b"]],
        [("a",), "b"],
        np.array([["a"], ["b"]]),
        {1: ["b"], 0: "a"},
        pd.Series([["a"], ["b"]]),
        pd.DataFrame({"first": ["a", "b"], "second": [None, np.nan]}),
        pl.DataFrame({"first": ["a", "b"], "second": [None, "b"]}),
    ],
)
def test_every_form_of_claims_is_paired_with_its_row(ladder, claimed):
    rows = pd.DataFrame({"a": [1, 7], "b": [0, 1]})
    for form in rows, rows.to_numpy():
        table = ladder.audit(form, claimed)
        assert table["features"].tolist() == [("a",), ("b",)]
        assert table["holds"].tolist() == [True, False]
        assert table["add"].tolist() == [(), ("a",)]


def test_claims_for_all_rows_and_by_label(ladder):
    rows = pd.DataFrame({"a": [1, 7, 9], "b": [0, 1, 0]}, index=list("xyz"))
    assert ladder.audit(rows, ["a"])["holds"].all()
    assert ladder.audit(rows, [])["share"].tolist() == [0.6, 0.4, 0.4]
    by_label = pd.Series({"z": "a", "y": "b", "x": "b"})
    assert ladder.audit(rows, by_label)["holds"].tolist() == [False, False, True]
    for unpaired in by_label[:2], [["a"], ["b"]]:
        with pytest.raises(BadInput, match="claimed has"):
            ladder.audit(rows, unpaired)


def test_a_rule_is_repeated_as_it_was_written(ladder):
    assert "with a ≥ 5.123456789." in str(ladder.implies({"a": Range(5.123456789)}, 1))
    with pytest.raises(BadInput, match=r"Write Range\(low, high\)"):
        ladder.implies({"a": (1, 9)}, 1)


def test_a_rule_on_a_slope_names_the_end_up_to_which_it_was_proved():
    X = pd.DataFrame({"a": range(10)})
    verdict = Explainer(LogisticRegression().fit(X, X.a > 5), X).implies({"a": Range(7)}, True)
    assert verdict.holds
    assert "7 ≤ a ≤ 9" in verdict.claim


def test_an_open_rule_stops_where_a_logarithm_does():
    X = pd.DataFrame({"a": np.linspace(1.5, 9, 20)})
    model = make_pipeline(FunctionTransformer(np.log), LogisticRegression()).fit(X, X.a > 5)
    verdict = Explainer(model, X).implies({"a": Range(None, 0.5)}, False)
    assert verdict.holds
    assert verdict.domain["a"].low > 0


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_gap_on_a_slope_has_no_numbers_to_widen_to_within_a_radius():
    X = pd.DataFrame({"a": [0.5, 1.5, np.nan] * 9, "b": [0, 1, 2] * 9})
    model = make_pipeline(SimpleImputer(add_indicator=True), LogisticRegression()).fit(X, X.b > 1)
    vote = VotingClassifier([("one", model), ("two", clone(model))], voting="soft").fit(X, X.b > 1)
    explainer = Explainer(vote, X, radius={"a": 1}, groups={"both": ["a", "b"]})
    assert explainer.why(X.iloc[2], widen=True).conditions["a"] == OneOf(missing=True)


def test_a_rule_on_categories_without_column_names():
    X = np.array([["x", 1], ["y", 2]] * 5, object)
    model = make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(X, X[:, 0] == "y")
    verdict = Explainer(model, X).implies({0: "y", 1: 2}, False)
    assert verdict.witness[0].tolist() == ["y", 2]


def test_dropped_columns_stay_out_of_answers():
    X, y = applicants(0)
    X = X.dropna().assign(branch=1)
    model = make_pipeline(steps(1), clone(LAST["forest"])).fit(X, y[X.index])
    explainer = Explainer(model, X, groups={"person": ["id", "age", "debts", "job", "owns"]})
    for answer in (
        explainer.why(X[:1], widen=True),
        explainer.why_not(X[:1], keep="person"),
        explainer.implies({}, 0),
    ):
        assert not re.search(r"\b(id|branch|missing)\b", str(answer))
