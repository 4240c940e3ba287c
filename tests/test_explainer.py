"""Explainer as its users meet it: rows in, answers and errors out."""

import copy
import json
import pickle
import sys

import lightgbm
import numba
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from zoo import LIGHTGBM

from suffice import BadInput, Explainer, Range, UnsupportedModel

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.integers(0, 10, (200, 4)), columns=["age", "debt", "<b>pay</b>", "kids"])
Y = np.where(X.age - X.debt + X["<b>pay</b>"] > 4, "good", "<i>bad</i>")
MODEL = RandomForestClassifier(7, max_depth=4, random_state=0).fit(X, Y)
ROW = X.iloc[0]


@pytest.fixture(scope="module")
def explainer():
    return Explainer(MODEL, X)


@pytest.fixture(scope="module")
def answers(explainer):
    """One of every kind and status."""
    gappy, stuck = ROW.where(ROW.index != "age"), Explainer(MODEL, radius=0.1)
    return [
        explainer.why(ROW),
        explainer.why(gappy, effort=0),
        explainer.why(ROW, at_most=0),
        explainer.why(ROW, at_most=1, effort=0),
        stuck.why(ROW),
        explainer.why_not(ROW),
        explainer.why_not(gappy, size="smallest"),
        explainer.why_not(ROW, target=MODEL.predict(X[:1])[0]),
        explainer.why_not(ROW, effort=0),
        stuck.why_not(ROW),
        explainer.is_sufficient(X.columns, ROW),
        explainer.is_sufficient([], gappy),
        explainer.is_sufficient([], ROW, effort=0),
    ]


def timeless(answer):
    return answer.to_dict() | {"seconds": None}


def as_frame(row):
    if isinstance(row, np.ndarray):
        return pd.DataFrame([row], columns=X.columns)
    return (row.to_frame().T if row.ndim == 1 else row)[X.columns].astype(float)


FORMS = {
    "series": ROW,
    "float series": ROW.astype(float),
    "nullable series": ROW.astype("Int64"),
    "shuffled series": ROW[::-1],
    "series with text": X.assign(note="n/a").iloc[0],
    "frame": X[:1],
    "mixed frame": X[:1].astype({"age": "float32", "debt": "uint8", "kids": object}),
    "nullable frame": X[:1].convert_dtypes(),
    "shuffled frame with text": X[:1].assign(note="n/a").iloc[:, ::-1].set_axis(["Ann"]),
    "int array": ROW.to_numpy(),
    "float32 array": ROW.to_numpy(np.float32),
    "strided array": np.asfortranarray(X, float)[0],
}


@pytest.mark.parametrize("form", FORMS)
def test_a_row_comes_back_in_its_own_form(explainer, form):
    row, untouched = FORMS[form], copy.deepcopy(FORMS[form])
    assert timeless(explainer.why(row)) == timeless(explainer.why(ROW))
    flip = explainer.why_not(row)
    for changed in flip.row, explainer.is_sufficient([], row).witness[0]:
        assert type(changed) is type(row)
        assert np.all(getattr(changed, "dtypes", None) == getattr(row, "dtypes", None))
        assert getattr(changed, "dtype", None) == getattr(row, "dtype", None)
        assert all(map(pd.Index.equals, getattr(changed, "axes", []), getattr(row, "axes", [])))
        assert MODEL.predict(as_frame(changed)) != MODEL.predict(X[:1])
    assert np.sum(np.asarray(flip.row != row, bool)) == len(flip.features)
    assert np.array_equal(row, untouched)


@pytest.mark.parametrize(
    "row", [ROW.to_dict(), [ROW.to_dict()], ROW.tolist(), tuple(ROW), [ROW.tolist()], X[:1].values]
)
def test_plain_containers_are_rows_too(explainer, row):
    flip = explainer.why_not(row)
    assert timeless(flip) == timeless(explainer.why_not(ROW))
    assert MODEL.predict(as_frame(flip.row)) == flip.prediction


@pytest.mark.parametrize("form", [form for form in FORMS if "text" not in form])
def test_a_dtype_widens_where_it_cannot_hold_the_flip(form):
    narrow = {name: Range(value, value) for name, value in ROW.items()}
    model = DecisionTreeClassifier().fit(
        pd.DataFrame([ROW, ROW + np.array([0.5, 0, 0, 0])]), [0, 1]
    )
    flip = Explainer(model, domain=narrow | {"age": Range(0, ROW.age + 0.3)}).why_not(FORMS[form])
    assert model.predict(as_frame(flip.row)) == 1
    assert as_frame(flip.row).age.item() in flip.domain["age"]


@pytest.mark.parametrize("dtype", ["Int64", "Float64", "Float32", object])
@pytest.mark.parametrize("take", [lambda table: table.iloc[0], lambda table: table[:1]])
def test_any_mark_of_a_gap_is_missing(explainer, dtype, take):
    table = X.astype(dtype)
    table.loc[0, "kids"] = pd.NA
    flip = explainer.why_not(take(table))
    assert timeless(flip) == timeless(explainer.why_not(ROW.where(ROW.index != "kids")))
    assert np.all(pd.isna(flip.row["kids"])) == ("kids" not in flip.features)


@pytest.mark.parametrize("row", [ROW.to_numpy(), ROW, X[:1]], ids=["array", "series", "frame"])
def test_an_answer_outlives_edits_to_its_row(explainer, row):
    expected, row = explainer.why_not(row).row, row.copy()
    flips = explainer.why_not(row), explainer.explain(row, "why_not")["answer"].iloc[0]
    row[:] = 99
    for flip in flips:
        assert np.array_equal(flip.row, expected)


@pytest.fixture(scope="module")
def past_float32():
    """LightGBM splits between 2**24 + 4 and the next integer, which are one float32."""
    rows = np.repeat([[2.0**24 + 4], [2.0**24 + 5]], 20, axis=0)
    model = lightgbm.LGBMClassifier(n_estimators=3, **LIGHTGBM).fit(rows, np.arange(40) // 20)
    assert model.predict(rows[-1:]) != model.predict(rows[-1:].astype(int))
    return model


def test_integers_that_lightgbm_would_round_are_refused(past_float32):
    explainer = Explainer(past_float32)
    for row in np.array([2**24 + 5]), [2**24 + 5]:
        with pytest.raises(BadInput, match=r"16777221.*float32.*astype\(float\)"):
            explainer.why(row)
    assert explainer.why(np.array([2.0**24 + 5])).prediction == 1
    assert explainer.why(pd.DataFrame([[2**24 + 5]])).prediction == 1


def test_a_flip_is_not_one_that_lightgbm_would_round_away(past_float32):
    flip = Explainer(past_float32).why_not(np.array([2**24 + 4]))
    assert past_float32.predict(flip.row[None]) == flip.prediction == 1


@pytest.mark.parametrize(
    ("query", "options"),
    [("why", {}), ("why_not", {"size": "smallest"}), ("is_sufficient", {"features": ["age"]})],
)
def test_explain_gives_the_single_answers_on_the_rows_index(explainer, query, options):
    rows = X[:12].set_axis(list("aabbccddeeff"))
    alone = [getattr(explainer, query)(row=row, **options) for _, row in rows.iterrows()]
    for n_jobs in None, 2:
        table = explainer.explain(rows, query, n_jobs=n_jobs, **options)
        assert table.index.equals(rows.index)
        assert table["complete"].all()
        assert list(map(timeless, table["answer"])) == list(map(timeless, alone))
        assert table["features"].tolist() == [answer.features for answer in alone]


def test_flips_of_a_table_with_a_repeated_index_are_of_their_own_rows(explainer):
    rows = X[:6].set_axis([7] * 6)
    flips = explainer.explain(rows, "why_not")["answer"]
    changed = pd.concat([flip.row for flip in flips])
    assert (changed != rows).sum(axis=1).tolist() == [len(flip.features) for flip in flips]
    assert (MODEL.predict(changed) != MODEL.predict(rows)).all()


@pytest.mark.parametrize(
    ("progress", "terminal", "shown"),
    [(None, False, False), (None, True, True), (True, False, True), (False, True, False)],
)
def test_progress_goes_to_a_terminal(explainer, capsys, monkeypatch, progress, terminal, shown):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    explainer.explain(X[:5], progress=progress)
    out, err = capsys.readouterr()
    assert (out, "5/5" in err) == ("", shown)


def test_every_answer_is_strict_json(answers):
    statuses = {"proved", "refuted", "impossible", "partial", "unknown"}
    assert {answer.status for answer in answers} == statuses
    for answer in answers:
        assert json.loads(json.dumps(answer.to_dict(), allow_nan=False)) == answer.to_dict()


def test_only_proofs_say_proved(answers):
    for answer in answers:
        assert not (answer.status in ("unknown", "refuted") and "Proved" in str(answer))
        assert answer.status != "impossible" or "Proved: no " in str(answer)


def test_a_reason_lists_its_conditions(explainer):
    reason = explainer.why(ROW, size="smallest")
    assert reason.conditions == ROW[list(reason.features)].to_dict()
    assert all(f"  {name} = {ROW[name]}\n" in str(reason) for name in reason.features)
    assert "No smaller reason exists." in str(reason)


def test_the_notebook_view_keeps_text_as_text(answers):
    views = "".join(answer._repr_html_() for answer in answers)
    assert "&lt;b&gt;pay" in views
    assert "&lt;i&gt;bad" in views
    assert "<b>pay" not in views
    assert "<i>bad" not in views


def test_answers_pickle(answers):
    for answer in answers:
        loaded = pickle.loads(pickle.dumps(answer))
        assert (loaded.to_dict(), str(loaded)) == (answer.to_dict(), str(answer))


def test_a_pickled_flip_holds_no_other_row(explainer):
    rows = X[:2].assign(name=["Ann", "Bartholomew"])
    flip = explainer.explain(rows, "why_not")["answer"][0]
    assert b"Bartholomew" not in pickle.dumps(flip)
    assert pickle.loads(pickle.dumps(flip)).row.equals(flip.row)


def test_an_explainer_pickles_with_its_settings():
    explainer = Explainer(MODEL, X, radius=3, groups={"money": ["debt", "<b>pay</b>"]})
    expected = timeless(explainer.why_not(ROW))
    for twin in pickle.loads(pickle.dumps(explainer)), copy.deepcopy(explainer):
        assert timeless(twin.why_not(ROW)) == expected


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (X.drop(columns="debt"), "column 'debt' is missing"),
        (X.rename(columns={"debt": "debts"}), "closest to 'debt' is 'debts'"),
        (pd.concat([X, X.age], axis=1), "2 columns could be the model's 'age'"),
        (X.astype(object).replace({"debt": {X.debt[0]: "lots"}}), "'debt' holds 'lots' in row 0"),
        (X.assign(age=pd.Timestamp(0)), "'age' holds"),
        (X.assign(age=np.inf), "'age' of row 0 is inf"),
        (X[:0], "table is empty"),
        ([], "table is empty"),
        ({}, "table is empty"),
        (X.values[:, :3], "takes 4 columns, and the rows have 3"),
        ([[1, 2, 3, 4], [1]], "differ in length"),
        ({"age": [1, 2], "debt": [1]}, "differ in length"),
        (3, "3 stands where rows belong"),
        (sparse.csr_matrix(X), "sparse matrix"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_rows_are_named(explainer, rows, message):
    with pytest.raises(BadInput, match=message):
        explainer.explain(rows)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda e: e.why(X), "takes one row, and got 200"),
        (lambda e: e.why(ROW, size="smalest"), "Did you mean 'smallest'"),
        (lambda e: e.why(ROW, at_most=-1), "at_most is -1"),
        (lambda e: e.why(ROW, order=["agee"]), "Did you mean 'age'"),
        (lambda e: e.why_not(ROW, target="god"), "Did you mean 'good'"),
        (lambda e: e.is_sufficient(["height"], ROW), "'height', which is unknown"),
        (lambda e: e.explain(X, "why not"), "Did you mean 'why_not'"),
        (lambda e: e.explain(X, target="good"), "why takes size"),
        (lambda e: e.explain(X, n_jobs=0), "n_jobs is 0"),
    ],
)
def test_a_bad_question_is_named(explainer, ask, message):
    with pytest.raises(BadInput, match=message):
        ask(explainer)


def test_what_is_no_fitted_tree_model_is_refused():
    with pytest.raises((BadInput, UnsupportedModel), match="fitted"):
        Explainer(RandomForestClassifier())
    with pytest.raises(UnsupportedModel, match="KNeighborsClassifier"):
        Explainer(KNeighborsClassifier().fit(X, Y))


def test_a_saved_model_is_explained_unless_it_is_damaged(tmp_path):
    model = lightgbm.LGBMClassifier(n_estimators=3, **LIGHTGBM).fit(X.values, Y == "good")
    text, path = model.booster_.model_to_string(), tmp_path / "model.txt"
    path.write_text(text)
    assert Explainer(path).why(X.values[0]).features == Explainer(model).why(X.values[0]).features
    for damaged, message in [
        (text[: len(text) // 3], "ends before its last tree"),
        (text.replace("left_child=1", "left_child=0", 1), "cycle"),
    ]:
        path.write_text(damaged)
        with pytest.raises(BadInput, match=message):
            Explainer(path)


def test_a_model_with_an_altered_member_is_refused():
    model = copy.deepcopy(MODEL)
    model.estimators_[0].predict_proba = lambda rows, **_: np.full((len(rows), 2), 0.5)
    with pytest.raises(UnsupportedModel, match="cannot be copied faithfully"):
        Explainer(model)


def test_a_flip_that_the_model_no_longer_confirms_is_withheld():
    model = copy.deepcopy(MODEL)
    explainer = Explainer(model)
    for tree in model.estimators_:
        tree.tree_.value[:] = model.classes_ == MODEL.predict(X[:1])
    with pytest.raises(UnsupportedModel, match="cannot be copied faithfully"):
        explainer.why_not(ROW)


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
def signatures():
    return {
        f"{name}.{kernel.__name__}": len(kernel.signatures)
        for name, module in list(sys.modules.items())
        for kernel in (vars(module).values() if name.startswith("suffice.") else ())
        if isinstance(kernel, numba.core.dispatcher.Dispatcher)
        and kernel.targetoptions.get("nogil")
    }


def test_no_form_of_input_compiles_a_kernel_anew(explainer):
    before = signatures()
    frozen = np.asfortranarray(X[:3], np.float32)
    frozen.flags.writeable = False
    for rows in frozen, *FORMS.values():
        for query in "why", "why_not":
            explainer.explain(
                rows, query, size="smallest", at_most=np.int32(3), effort=np.int16(99)
            )
            explainer.explain(rows, query, order=["kids"], time_limit=np.float32(9))
    assert signatures() == before
    assert max(before.values()) > 0
