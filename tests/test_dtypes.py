"""Tables whose dtypes or labels change what the model makes of them."""

import numpy as np
import pandas as pd
import pytest
from faithful import at_cuts, shuffled
from lightgbm import LGBMClassifier
from sklearn import preprocessing as pre
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier
from zoo import LIGHTGBM

from suffice import BadInput, Explainer, Range, UnsupportedModel

RANDOM = np.random.default_rng(0)
NUMBERS = ["year", "loan size", "rate"]
X = pd.DataFrame(RANDOM.normal([2000, 50, 0], [3, 20, 1], (400, 3)), columns=NUMBERS, dtype="f4")
Y = ((X - X.mean()) / X.std()).sum(axis=1) > RANDOM.normal(size=400)
LAST = {"linear": LogisticRegression(), "trees": XGBClassifier(n_estimators=10, n_jobs=1)}
SCALERS = pre.StandardScaler, pre.MinMaxScaler, pre.RobustScaler, pre.MaxAbsScaler


def assert_faithful_in_its_dtypes(model, table):
    explainer, random = Explainer(model, table), np.random.default_rng(0)
    near = at_cuts(model, table, random).astype(table.dtypes)
    for rows in table, near:
        np.testing.assert_array_equal(explainer.predict(rows), model.predict(rows))
    for at in range(3):
        row, completed = table.iloc[[at]], shuffled(table, 300, random)
        for name in explainer.why(row).features:
            completed[name] = row[name].iloc[[0] * 300].set_axis(completed.index)
        assert (model.predict(completed) == model.predict(row)[0]).all()
        flip = explainer.why_not(row, cost="distance", time_limit=None)
        assert flip.row.dtypes.equals(table.dtypes)
        assert flip.features == tuple(flip.changes)
        assert model.predict(flip.row)[0] != model.predict(row)[0]


@pytest.mark.parametrize("last", LAST)
@pytest.mark.parametrize("scaler", SCALERS)
@pytest.mark.parametrize("year", ["float32", "int64"])
def test_float32_tables_are_scaled_as_the_pipeline_scales_them(last, scaler, year):
    table = X.astype({"year": year}).assign(
        rate=X.rate.mask(X.index % 9 == 4), job=["a", "b"] * 200
    )
    steps = make_column_transformer(
        (make_pipeline(SimpleImputer(), scaler()), NUMBERS), (pre.OneHotEncoder(), ["job"])
    )
    assert_faithful_in_its_dtypes(make_pipeline(steps, clone(LAST[last])).fit(table, Y), table)


@pytest.mark.parametrize("steps", [[], [pre.StandardScaler()]])
def test_linear_models_that_add_in_float32(steps):
    table = X.assign(year=X.year - 2000)
    assert_faithful_in_its_dtypes(make_pipeline(*steps, LogisticRegression()).fit(table, Y), table)


def test_rows_must_have_the_model_compute_as_on_the_data():
    model = make_pipeline(pre.StandardScaler(), LogisticRegression()).fit(X, Y)
    with pytest.raises(BadInput, match="'year' is float64 here and float32 in the Explainer's"):
        Explainer(model, X).predict(X.astype(float))
    with pytest.raises(BadInput, match="Or give the Explainer data with these dtypes"):
        Explainer(model, X.astype(float)).predict(X)
    with pytest.raises(BadInput, match="'year' is int16"):
        Explainer(model, X.astype({"year": "int16"}))
    with pytest.raises(UnsupportedModel, match=r"PowerTransformer.* is given float32"):
        Explainer(
            make_pipeline(pre.PowerTransformer(), LogisticRegression()).fit(X[["rate"]], Y), X
        )


def test_numbered_columns_out_of_order_are_not_guessed():
    table = X.set_axis([2, 0, 1], axis=1)
    explainer = Explainer(model := DecisionTreeClassifier(max_depth=3).fit(table, Y))
    for rows in table, table.iloc[0]:
        with pytest.raises(BadInput, match="numbered 2, 0, 1"):
            explainer.predict(rows)
    np.testing.assert_array_equal(explainer.predict(table.to_numpy()), model.predict(table))


def test_lightgbm_answers_in_the_spelling_of_the_data():
    explainer = Explainer(LGBMClassifier(n_estimators=5, **LIGHTGBM).fit(X, Y), X)
    assert explainer.columns == tuple(NUMBERS)
    assert explainer.is_sufficient(NUMBERS, X.iloc[0])


def test_a_witness_in_float32_stays_within_the_rule():
    explainer = Explainer(LogisticRegression().fit(X[["rate"]], Y), X)
    assert float(explainer.implies({"rate": Range(-0.1, 2)}, True).witness[0].rate.iloc[0]) >= -0.1


def test_other_things_in_place_of_rows_are_named():
    model = DecisionTreeClassifier(max_depth=3).fit(X, Y)
    with pytest.raises(BadInput, match="DecisionTreeClassifier stands where rows belong"):
        Explainer(X, model)
    with pytest.raises(BadInput, match=r"'loans.csv' stands where .*read_csv"):
        Explainer(model, "loans.csv")
    with pytest.raises(BadInput, match=r"0 stands where .*iloc"):
        Explainer(model).why(0)
