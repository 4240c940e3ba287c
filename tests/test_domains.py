"""What a freed column may take, on models whose answers can be worked out by hand."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

from suffice import BadInput, Explainer, OneOf, Range

# Yes when age > 35 and debt <= 1.5. A missing age counts as young, and nothing reads the shoe.
X = pd.DataFrame(
    [(age, debt, 40.0) for age in (20, 30, 40, 50, np.nan) for debt in (0.5, 2.5)],
    columns=["age", "debt", "shoe"],
)
Y = np.where((X.age > 35) & (X.debt < 1.5), "yes", "no")
MODEL = DecisionTreeClassifier(random_state=0).fit(X, Y)
ROW = pd.Series({"age": 40.0, "debt": 0.5, "shoe": 40.0})


def test_without_data_a_column_takes_every_finite_number():
    reason = Explainer(MODEL).why(ROW)
    assert reason.features == ("age", "debt")
    assert dict(reason.domain) == dict.fromkeys(X.columns, Range())


def test_data_sets_the_ends_wholeness_and_gaps():
    domain = Explainer(MODEL, X).why(ROW).domain
    assert domain["age"] == Range(20, 50, whole=True, missing=True)
    assert domain["debt"] == Range(0.5, 2.5)


def test_a_thin_sample_still_reaches_both_sides_of_every_split():
    assert Explainer(MODEL, X[Y == "yes"]).why(ROW).features == ("age", "debt")


def test_the_domain_stretches_for_one_row_only():
    explainer = Explainer(MODEL, X)
    odd = explainer.why({"age": 90.5, "debt": np.nan, "shoe": 40}).domain
    assert (odd["age"], odd["debt"].missing) == (Range(20, 90.5, missing=True), True)
    assert explainer.why(ROW).domain["age"] == Range(20, 50, whole=True, missing=True)


def test_a_column_held_to_one_value_is_named():
    reason = Explainer(MODEL, domain={"debt": OneOf(0.5)}).why(ROW)
    assert reason.features == ("age",)
    assert "only one value for debt" in str(reason)


@pytest.mark.parametrize(
    ("ages", "needed"),
    [
        (Range(35, 99), True),
        (Range(35.001, 99), False),
        (Range(34.2, 99, whole=True), True),
        (Range(35.0000001, 99), True),  # which is 35 as a float32
        (Range(35.0000001, 99, whole=True), False),
        (Range(36, 99, missing=True), True),
        (OneOf(40, 36), False),
        (OneOf(40, 35), True),
        (OneOf(40, None), True),
    ],
)
def test_a_stated_domain_overrides_the_data(ages, needed):
    assert ("age" in Explainer(MODEL, X, domain={"age": ages}).why(ROW).features) == needed


@pytest.mark.parametrize(
    ("radius", "features"),
    [(0.5, ()), (4.9, ("debt",)), (5, ("age", "debt")), ({"debt": 1}, ("age",))],
)
def test_radius_includes_its_ends(radius, features):
    assert Explainer(MODEL, radius=radius).why(ROW).features == features


def test_a_flip_blanks_a_value_only_when_allowed():
    explainer = Explainer(MODEL, domain={"age": Range(36, 99, missing=True), "debt": Range(0, 1)})
    refusal = explainer.why_not(ROW)
    assert refusal.status == "impossible"
    assert "missing was not considered" in str(refusal)
    assert np.isnan(explainer.why_not(ROW, allow_missing=True).row["age"])


def test_a_group_counts_once():
    explainer = Explainer(MODEL, groups={"person": ["debt", "age"]})
    reason = explainer.why(ROW, size="smallest")
    assert (reason.features, reason.conditions) == (("person",), {"age": 40, "debt": 0.5})
    flip = explainer.why_not({"age": 20, "debt": 2.5, "shoe": 40})
    assert (flip.features, set(flip.changes)) == (("person",), {"age", "debt"})
    with pytest.raises(BadInput, match="part of the group 'person'"):
        explainer.is_sufficient(["age"], ROW)


@pytest.mark.parametrize("ages", [Range(0, 39), OneOf(20, 30), OneOf(missing=True)])
def test_a_row_outside_a_stated_domain_is_refused(ages):
    with pytest.raises(BadInput, match="'age' of the row is 40, outside its domain"):
        Explainer(MODEL, domain={"age": ages}).why(ROW)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"domain": OneOf(1)}, "every column to one value"),
        ({"domain": {"agee": Range()}}, "Did you mean 'age'"),
        ({"domain": {"age": (0, 1)}}, r"Give Range\(low, high\)"),
        ({"domain": {"age": OneOf("old")}}, "needs a number"),
        ({"domain": {"age": Range(1e39)}}, "the model's limit"),
        ({"radius": -1}, "distance of 0 or more"),
        ({"radius": float("nan")}, "distance of 0 or more"),
        ({"groups": ["age"]}, "must be a dict"),
        ({"groups": {"a": []}}, "is empty"),
        ({"groups": {"a": ["age"], "b": ["age"]}}, "only one"),
        ({"groups": {"debt": ["age"]}}, "name of a column"),
        ({"data": X[:0]}, "empty"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(BadInput, match=message):
        Explainer(MODEL, **options)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Range(2, 1), "low end first"),
        (lambda: Range(0.2, 0.8, whole=True), "No whole number"),
        (lambda: Range("a", 1), "Give a number"),
        (lambda: OneOf(), "at least one value"),
        (lambda: OneOf([1, 2]), "one by one"),
    ],
)
def test_bad_values_are_named(make, message):
    with pytest.raises(BadInput, match=message):
        make()


def test_a_model_that_takes_no_gaps_is_given_none():
    model = GradientBoostingClassifier(n_estimators=2).fit(X.fillna(0), Y)
    with pytest.raises(BadInput, match="this model does not accept"):
        Explainer(model, domain=Range(missing=True))
    with pytest.raises(BadInput, match="'age' of the row is missing"):
        Explainer(model).why(X.iloc[-1])
