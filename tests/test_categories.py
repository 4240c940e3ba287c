"""Categories, native and encoded, in every form in which rows come."""

import json

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from click.testing import CliRunner
from faithful import assert_faithful
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier
from zoo import LIGHTGBM

from suffice import BadInput, Explainer, OneOf, Range, UnsupportedModel
from suffice.cli.main import commands

KINDS = ["007", "NA", "b", "c", "d"]


def table(kinds=KINDS, dtype="category", gaps=True):
    random, n = np.random.default_rng(0), 400
    code, size = random.integers(len(kinds), size=n), random.integers(0, 10, n)
    kind = pd.Series(np.array(kinds, object)[code].tolist())
    y = ((code % 2 == 1) ^ (size > 7)).astype(int)
    if gaps:
        kind = kind.astype("category").mask(np.arange(n) % 20 == 19)
    return pd.DataFrame({"size": size, "kind": kind.astype(dtype)}), y


def native(library, coded=False):
    if library == "xgboost":
        types = {"feature_types": ["q", "c"]} if coded else {}
        return xgboost.XGBClassifier(n_estimators=6, enable_categorical=True, n_jobs=1, **types)
    if library == "lightgbm":
        settings = {"categorical_column": [1]} if coded else {}
        return lightgbm.LGBMClassifier(n_estimators=8, min_data_per_group=5, **settings, **LIGHTGBM)
    listed = [1] if coded else "from_dtype"
    return HistGradientBoostingClassifier(max_iter=8, categorical_features=listed)


def encoded(*steps):
    columns = make_column_transformer((make_pipeline(*steps), ["kind"]), remainder="passthrough")
    return make_pipeline(columns, DecisionTreeClassifier(max_depth=5, random_state=0))


def saved(model, folder):
    booster = model.booster_ if hasattr(model, "booster_") else model
    booster.save_model(path := folder / "model.json")
    return path


LIBRARIES = ["xgboost", "lightgbm", "histogram"]
SCRIPTS = ["Zürich", "é", "ü", "Αθήνα", "東京", "大阪"]


@pytest.mark.parametrize("kinds", [KINDS, [30, 10, 2, 1], SCRIPTS, ["é", "ü", "ö", "ä"]])
@pytest.mark.parametrize("library", LIBRARIES)
def test_native_categories_in_objects_and_files(library, kinds, tmp_path):
    X, y = table(kinds)
    model = native(library).fit(X, y)
    explainer = assert_faithful(model, X, rows=2)
    assert set(explainer.domain["kind"].values) == set(kinds)
    if library != "histogram":
        assert (Explainer(saved(model, tmp_path), X).predict(X) == model.predict(X)).all()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("library", LIBRARIES)
def test_integer_codes_in_arrays_and_behind_an_encoder(library, tmp_path):
    X, y = table([0, 1, 2, 3, 4], float)
    model = native(library, coded=True).fit(rows := X.to_numpy(), y)
    for source in [model] if library == "histogram" else [model, saved(model, tmp_path)]:
        explainer = Explainer(source, rows)
        assert explainer.domain[1] == OneOf(0, 1, 2, 3, 4, missing=True)
        assert (explainer.predict(rows) == model.predict(rows)).all()
        flip = explainer.why_not(rows[0], keep=[0])
        assert model.predict(flip.row[None])[0] == flip.prediction
    X, y = table(dtype="str")
    steps = make_column_transformer(("passthrough", ["size"]), (OrdinalEncoder(), ["kind"]))
    assert_faithful(make_pipeline(steps, native(library, coded=True)).fit(X, y), X, rows=1)


@pytest.mark.parametrize("library", LIBRARIES)
def test_native_categories_behind_steps_that_keep_frames(library):
    X, y = table()
    steps = make_column_transformer(("passthrough", ["kind"]), (SimpleImputer(), ["size"]))
    model = make_pipeline(steps.set_output(transform="pandas"), native(library)).fit(X, y)
    assert_faithful(model, X, rows=1)


def test_xgboost_is_asked_with_levels_of_the_training_dtype():
    X, y = table([30, 10, 2, 1], "int16", gaps=False)
    X["kind"] = X["kind"].astype("category")
    assert_faithful(native("xgboost").fit(X, y), X, rows=1)


def test_what_a_model_cannot_say_comes_from_the_data():
    X, y = table(SCRIPTS)
    model = native("xgboost").fit(X, y)
    with pytest.raises(UnsupportedModel, match=r"not all ASCII\. Give data"):
        Explainer(model)
    fewer = X.head(1).assign(kind=X["kind"].head(1).cat.remove_unused_categories())
    with pytest.raises(BadInput, match="lists other categories than in training"):
        Explainer(model, X).why(fewer)

    X["kind"] = X["kind"].cat.as_ordered()
    model = native("lightgbm").fit(X, y)
    with pytest.raises(UnsupportedModel, match="as happens with ordered ones"):
        Explainer(model)
    assert_faithful(model, X, rows=1)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_codes_are_never_taken_for_values(library):
    X, y = table([3, 2, 1], gaps=False)
    with pytest.raises(BadInput, match="would read as codes"):
        Explainer(native(library).fit(X, y)).predict(X.to_numpy(float))
    with pytest.raises(BadInput, match="would read the codes and not the values"):
        Explainer(native(library).fit(X.astype(int), y)).predict(X)


def test_unknown_categories_are_never_read_as_others():
    X, y = table(dtype="str")
    more = pd.concat([X, X.head(10).assign(kind="new")], ignore_index=True)
    lenient = encoded(OneHotEncoder(handle_unknown="ignore")).fit(X, y)
    assert "new" in assert_faithful(lenient, more, rows=1).domain["kind"]
    words = "'kind' of row 400 is 'new', which is not among .* '007', 'NA'"
    with pytest.raises(BadInput, match=f"{words}.* give the Explainer data that holds it"):
        Explainer(lenient, X).predict(more)
    for strict in encoded(OneHotEncoder()).fit(X, y), native("xgboost").fit(*table()):
        with pytest.raises(BadInput, match=f"{words}.* has no rule for unknown categories"):
            Explainer(strict, more)
    with pytest.raises(BadInput, match="is 7, which is not among"):
        Explainer(lenient).predict({"size": 1, "kind": 7})


def test_none_is_not_taken_for_nan():
    X, y = table(dtype=object)
    nones = X.assign(kind=X["kind"].where(X["kind"].notna(), None))
    steps = SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    with pytest.raises(BadInput, match="is None, which this model treats differently"):
        Explainer(encoded(*steps).fit(X, y)).predict(nones)
    model = encoded(OneHotEncoder()).fit(nones, y := np.where(X["kind"].isna(), 2, y))
    flip = assert_faithful(model, nones).why_not(nones.head(1), target=2, allow_missing=True)
    assert flip.row["kind"].item() is None


def test_the_name_that_an_imputer_gives_to_gaps_is_no_advice():
    X, y = table(dtype="str")
    model = encoded(SimpleImputer(strategy="constant"), OneHotEncoder()).fit(X, y)
    assert Explainer(model, X).domain["kind"] == OneOf(*KINDS, missing=True)


def test_domains_of_categories():
    X, y = table(dtype="str")
    model = encoded(OneHotEncoder()).fit(X, y)
    assert Explainer(model, X.head(3)).domain["kind"] == OneOf(*KINDS)
    assert Explainer(model, X).domain["kind"] == OneOf(*KINDS, missing=True)
    assert Explainer(model, X, radius=0).why_not(X.iloc[0]).features == ("kind",)
    assert Explainer(model, domain={"kind": OneOf("b", "NA")}).domain["kind"] == OneOf("NA", "b")
    with pytest.raises(BadInput, match="Range for 'kind', which holds categories"):
        Explainer(model, domain={"kind": Range(0, 1)})
    with pytest.raises(BadInput, match="domain has 'z', which is not among"):
        Explainer(model, domain={"kind": OneOf("z")})


def test_members_share_the_categories_that_all_accept():
    X, y = table(dtype="str", gaps=False)
    sizes = make_pipeline(make_column_transformer(("passthrough", ["size"])), native("xgboost"))
    members = [("kinds", encoded(OneHotEncoder())), ("sizes", sizes)]
    assert_faithful(VotingClassifier(members, voting="soft").fit(X, y), X, rows=1)


@pytest.mark.parametrize("dtype", ["str", "category", object, "string"])
def test_changed_rows_keep_their_form(dtype):
    X, y = table(dtype=dtype, gaps=False)
    model = encoded(OneHotEncoder()).fit(X, y)
    explainer, frame = Explainer(model, X), X[["kind", "size"]].head(1)
    flip = explainer.why_not(frame, keep=["size"])
    assert flip.row.dtypes.equals(frame.dtypes)
    assert model.predict(flip.row)[0] == flip.prediction
    for row in frame.iloc[0], frame.iloc[0].to_dict():
        assert dict(explainer.why_not(row, keep=["size"]).row) == flip.row.iloc[0].to_dict()


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(KINDS)])
def test_polars(dtype):
    X, y = table(dtype="str")
    kinds = [kind if kind == kind else None for kind in X["kind"]]
    frame = pl.DataFrame({"size": X["size"].tolist(), "kind": pl.Series(kinds, dtype=dtype)})
    model = encoded(OneHotEncoder()).fit(frame, y)
    explainer = Explainer(model, frame)
    assert (explainer.predict(frame) == model.predict(frame)).all()
    flip = explainer.why_not(frame.head(1), keep=["size"])
    assert flip.row.schema == frame.schema
    assert model.predict(flip.row)[0] == flip.prediction


@pytest.mark.parametrize("kinds", [KINDS, [30, 10, 2, 1], SCRIPTS])
def test_categories_on_the_command_line(kinds, tmp_path):
    X, y = table(kinds)
    model, rows = native("xgboost").fit(X, y), tmp_path / "rows.csv"
    X.head(60).astype({"kind": float if 1 in kinds else object}).to_csv(rows, index=False)
    arguments = ["why", saved(model, tmp_path), rows, "--reference", rows, "--json"]
    result = CliRunner().invoke(commands, list(map(str, arguments)))
    predictions = [json.loads(line)["prediction"] for line in result.stdout.splitlines()]
    assert predictions == model.predict(X.head(60)).tolist()
