"""Every answer has a record that verifies, that names its model, and that gives no row away."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
import torch
import zoo
from click.testing import CliRunner
from record_worlds import edited, failure, saved, small
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from worlds import applicants, steps

from suffice import (
    BadInput,
    Diagram,
    Explainer,
    Observed,
    Perceptron,
    Range,
    Undecided,
    verify,
)
from suffice.cli.main import commands
from suffice.readers.load import read
from suffice.records import fingerprint
from suffice.records.writing import line
from suffice.verification.kinds import KINDS

V1 = Path(__file__).parent / "records_v1"
EVERY = zoo.ZOO | zoo.PIPELINES | zoo.REGRESSORS | zoo.MIXTURES | zoo.NETS
BITS = {
    "type": "mlp",
    "weights": [[[1, 1, 0], [1, 1, 1]], [[1, "-1/2"], [0, 1]]],
    "biases": [[0, -1], [0, 0]],
}


def answers(explainer, row, *, everywhere=True, effort=500):
    """One of each kind."""
    limit, prediction = {"effort": effort}, explainer.predict(row).tolist()[0]
    first, second, *rest = explainer.roles(row, effort=0).roles
    ordered = [n for n in (first, second, *rest) if isinstance(explainer.domain.get(n), Range)]
    for own in [row, None] if everywhere else [row]:
        yield explainer.why(own, "smallest", **limit)
        yield explainer.why(own, at_most=1, **limit)
        yield explainer.why_not(own, "smallest", **limit)
        yield explainer.why_not(own, cost={second: 0.5}, at_most=2, **limit)
        yield explainer.is_sufficient(rest, own, **limit)
        yield explainer.can_flip([second], own, **limit)
        yield explainer.is_necessary(second, own, **limit)
        yield explainer.is_biased([first, second], own, **limit)
        yield explainer.is_redundant(second, own, **limit)
        yield explainer.completions(rest, own, **limit)
        yield explainer.roles(own, **limit)
    yield explainer.why(row, widen=True, **limit)
    yield explainer.why(row, share=0.9, **limit)
    yield explainer.why_not(row, cost="distance", keep=[second], only_up=ordered[-1:], **limit)
    yield explainer.why_not(row, target=prediction, **limit)
    yield explainer.audit(row, [second], **limit).answer.iloc[0]
    yield next(explainer.contrasts(row, **limit), explainer.why(row, effort=0))
    if everywhere:
        yield explainer.is_monotone(ordered[-1], **limit)
        yield explainer.implies({ordered[-1]: Range(1, None)}, prediction, **limit)


@pytest.mark.filterwarnings("ignore::suffice.records.proving.NoProof")
class TestEveryKind:
    def check(self, model, data, row, everywhere=True, **options):
        made = list(answers(Explainer(model, data, **options), row, everywhere=everywhere))
        records = [saved(answer, proof=True, effort=500) for answer in made]
        assert [pickle.loads(pickle.dumps(a)).record() for a in made] == [a.record() for a in made]
        for answer, found in zip(
            made, verify(records, model, reference=data, effort=20_000).records, strict=True
        ):
            assert found.holds or (found.holds is None and not answer.complete), (
                f"{answer}\n{found}"
            )

    @pytest.mark.parametrize(
        "last",
        [LogisticRegression(), RandomForestClassifier(3, max_depth=4, random_state=0)],
        ids=["linear", "trees"],
    )
    @pytest.mark.parametrize(
        "options",
        [
            {"threshold": np.float32(0.3), "classes": ["no", "yes"]},
            {"threshold": {0: [0.4, 0.6]}, "domain": {"age": Range(-5, 80)}},
            {"groups": {"age": ["age", "id", "job"]}},
            {"groups": {"pair": Observed(["debts", "job"])}},
            {"radius": {"age": 5, "debts": 1}, "everywhere": False},
        ],
        ids=lambda options: next(iter(options)),
    )
    def test_settings(self, last, options):
        X, y = applicants(0)
        model = make_pipeline(steps(0), last).fit(X, y)
        for row in (
            X[X.age >= 60].iloc[[0]],
            X[X.debts.isna()].iloc[[0]],
        ):  # One stretches the domain.
            self.check(model, X[X.age < 60], row, **options)

    @pytest.mark.parametrize(
        ("model", "options"),
        [
            (Perceptron([3, "-5/2", 10**30, -(10**30)], -1), {}),
            (Perceptron([3, "-5/2", 1, 2], "1/3"), {"tolerance": "3/2"}),
            (Diagram([[0, 0, 3], [1, 4, 1], [2, 0, 1]], 2, 4), {}),
            (BITS, {}),
            (BITS, {"tolerance": 0.5}),
        ],
        ids=["perceptron", "scores", "diagram", "tuples", "tuples of scores"],
    )
    def test_exact_models(self, model, options):
        self.check(model, None, np.array([1, 0, 1, 1][: len(read(model).columns)]), **options)

    @pytest.mark.parametrize("options", [{"tolerance": 0.3}, {"threshold": [-0.1, 0.2]}], ids=str)
    def test_an_image_network(self, options):
        torch.manual_seed(0)
        layers = (
            torch.nn.Conv2d(1, 2, 2),
            torch.nn.ReLU(),
            torch.nn.Flatten(),
            torch.nn.Linear(2, 1),
        )
        X = np.random.default_rng(0).integers(3, size=(20, 1, 2, 2)).astype(np.float32)
        self.check(torch.nn.Sequential(*layers).eval(), X, X[:1], **options)

    def test_float32_behind_a_scaler(self):
        X = pd.DataFrame(small("linear", 2).X / 3, columns=list("abcd"), dtype=np.float32)
        model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, X.a > X.b)
        self.check(model, X, X.iloc[[0]])


@pytest.mark.parametrize("name", EVERY)
def test_a_record_verifies_against_the_saved_file(name, tmp_path):
    model, X = EVERY[name](0)
    options = {"tolerance": 0.1} if name in zoo.REGRESSORS else {}
    library, paths = type(model).__module__.partition(".")[0], [tmp_path / "model.json"]
    if library == "catboost":
        model.save_model(paths[0], format="json")
        model.save_model(path := tmp_path / "model.cbm")
        paths.append(path)
    elif library != "sklearn":
        getattr(model, "booster_", model).save_model(paths[0])
    elif name.startswith(("xgb", "lgbm")):
        paths[0].write_bytes(pickle.dumps(model))
    else:
        skops.io.dump(model, paths[0])
    record = Explainer(model, X, **options).why(X[:1], effort=2000).record()
    for path in paths:
        assert verify(record, path, trust_pickle=True, effort=20_000).holds


def test_fingerprints_tell_models_apart_and_never_change():
    X = pd.DataFrame({"a": [0.0, 2, 0, 2], "b": list("xyyx")})
    parts = [("a", StandardScaler(), ["a"]), ("b", OneHotEncoder(handle_unknown="ignore"), ["b"])]
    model = make_pipeline(ColumnTransformer(parts), LogisticRegression()).fit(X, [0, 1, 0, 1])
    model[-1].coef_, model[-1].intercept_ = np.array([[1.0, 2, 3]]), np.array([-2.0])
    models = [model, Perceptron([1, "1/2"], -1), Diagram([[0, 0, 1]], 2, 2), BITS]
    known = [fingerprint.of_model(read(own)) for own in models]
    assert [own[:16] for own in known] == [
        "90ed9e9064d3e837",
        "1b5ffd68f51750b9",
        "d452bdf5a851dad5",
        "bf1aaa78e831b3a3",
    ]
    assert fingerprint.of_model(read(model, X.assign(b="new"))) == known[0]
    for numbers in model[-1].coef_[0], model[0].named_transformers_["a"].mean_:
        numbers[0] = np.nextafter(numbers[0], 9)
        assert fingerprint.of_model(read(model)) not in known
        known.append(fingerprint.of_model(read(model)))


def test_another_model_is_rejected():
    record = small("boosted", 2).explainer.why(np.zeros(4)).record()
    for other in small("boosted", 3).model, small("linear", 2).model, V1 / "model.json", BITS:
        assert failure(verify(record, other)) == "model"


def test_classes_cannot_be_swapped():
    X = small("linear", 2).X
    model = LogisticRegression().fit(X, np.where(X[:, 0] > 1, "good", "bad"))
    record = saved(Explainer(model, X).why(np.zeros(4)))
    forged = edited(record, prediction="good")
    forged["settings"]["classes"].reverse()
    with pytest.raises(BadInput, match="swap their meaning"):
        verify(forged, model)
    forged["model"]["classes"].reverse()
    assert failure(verify(forged, model)) == "model"


def test_a_record_holds_nothing_of_other_rows():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(50, 3)), columns=list("abc")).assign(name="Bartholomew")
    keep = ColumnTransformer([("kept", "passthrough", list("abc"))])
    model = make_pipeline(keep, LogisticRegression()).fit(X, X.a + X.b > 0)
    explainer, row = Explainer(model, X, groups={"ab": Observed(["a", "b"])}), X.iloc[[0]]
    made = [*answers(explainer, row), explainer.completions(["c"], row, "rows")]
    # A widened condition ends beside the values that it has to exclude, as the answer itself does.
    text = "".join(line(a.record()) for a in made if not getattr(a, "widened", None))
    numbers = X[list("abc")]
    public = {*numbers.iloc[0], *numbers.min(), *numbers.max()}
    assert {n for n in numbers.to_numpy().ravel().tolist() if repr(n) in text} == public
    assert "Bartholomew" not in text
    assert '"combinations":{"a":' in text


def test_a_global_witness_is_nobodys_row():
    X = pd.DataFrame(np.random.default_rng(0).choice(list("abcde"), (200, 14))).add_prefix("c")
    members = [
        ("a", LogisticRegression()),
        ("b", RandomForestClassifier(3, max_depth=3, random_state=0)),
    ]
    for last in members[0][1], VotingClassifier(members, voting="soft"):
        model = make_pipeline(OneHotEncoder(sparse_output=False), last).fit(
            X, (X == "a").sum(axis=1) > 2
        )
        witnesses = Explainer(model, X).roles(effort=2000).record()["witnesses"]
        alike = [(pd.Series(own["values"]) == X).sum(axis=1).max() for own in witnesses]
        assert len(alike) > 20
        assert max(alike) <= 10  # as with rows drawn at random


def test_what_needs_the_reference_says_so():
    world = small("boosted", 2)
    X, explainer = world.X, Explainer(world.model, world.X)
    needy = [
        explainer.completions([0], X[0], "rows"),
        explainer.why(X[0], share=0.9, measure="columns"),
        explainer.audit(X[:1], [0]).answer[0],
        Explainer(world.model, X, groups={"pair": Observed([0, 1])}).why(X[0]),
    ]
    for record in map(saved, needy):
        without = verify(record, world.model)
        assert (without.holds, "--reference" in str(without)) == (None, True)
        with pytest.raises(Undecided):
            bool(without)
        assert verify(record, world.model, reference=X)
        with pytest.raises(BadInput, match="not the table that the record was made with"):
            verify(record, world.model, reference=X[::-1])
    assert verify(explainer.completions([0], X[0]).record(), world.model)
    audit = saved(needy[2])
    assert (
        failure(
            verify(edited(audit, share=audit["claim"]["share"] - 0.01), world.model, reference=X)
        )
        == "share"
    )


def test_a_narrowed_domain_is_named_or_rejected():
    world = small("linear", 2)
    record = saved(Explainer(world.model, world.X).why(world.X[0], "valid", effort=0))
    record["claim"] |= {"guarantee": "valid", "lower_bound": 0}
    record["domain"]["3"] |= dict.fromkeys(["low", "high"], world.X[0, 3].item())
    assert "allows only one value for column 3" in str(verify(record, world.model))
    assert failure(verify(record, world.model, reference=world.X)) == "domain"


def test_a_domain_that_hides_a_split_is_rejected_without_the_reference():
    world = small("boosted", 2)
    record = saved(Explainer(world.model, world.X).why(world.X[0]))
    dropped, *others = record["claim"]["features"]
    forged = edited(record, features=others, guarantee="valid", lower_bound=0)
    forged["domain"][str(dropped)] |= dict.fromkeys(["low", "high"], world.X[0, dropped].item())
    assert failure(verify(forged, world.model)) == "domain"
    forged["settings"]["stated"] = [dropped]
    assert f"The writer chose the values of column {dropped}" in str(verify(forged, world.model))


def test_settings_that_weaken_a_claim_are_named():
    world, settings = small("boosted", 2), {"radius": 1e-9, "groups": {"both": [0, 1]}}
    reason = Explainer(world.model, world.X, threshold=0.99, **settings).why(world.X[0])
    report = str(verify(saved(reason), world.model))
    assert all(text in report for text in ("threshold: 0.99", "within 1e-09", "group both"))


def test_no_time_leaves_it_open_unless_a_witness_shows_it():
    world = small("boosted", 2)
    reason, refuted = world.explainer.why(world.X[0]), world.explainer.is_sufficient([], world.X[0])
    found = verify([reason.record(), refuted.record()], world.model, time_limit=0)
    assert [own.holds for own in found.records] == [None, True]
    undecided = world.explainer.is_sufficient([0], world.X[0], effort=0)
    assert (undecided.holds, verify(undecided.record(), world.model).holds) == (None, None)


def test_a_batch_shares_what_its_records_need():
    world = small("boosted", 2)
    first, *others = world.explainer.explain(world.X[:5], "why_not", keep=[1]).answer
    assert all(other.question is first.question for other in others)
    assert len(pickle.dumps(first.question)) < 2000
    assert [list(own.record()["row"].values()) for own in others] == world.X[1:5].tolist()


def test_saving_keeps_the_old_file_if_it_fails(tmp_path, monkeypatch):
    reason, path = small("linear", 2).explainer.why(np.zeros(4)), tmp_path / "r.json"
    reason.save(path, label="first")
    monkeypatch.setattr("suffice.records.writing.LARGEST_RECORD", 100)
    with pytest.raises(BadInput, match="the limit is"):
        reason.save(path)
    assert json.loads(path.read_text())["label"] == "first"
    assert list(tmp_path.iterdir()) == [path]


def run(*arguments):
    result = CliRunner().invoke(commands, ["verify", *map(str, arguments)])
    return result.exit_code, result.output


def test_records_of_version_1_still_verify():
    """These files are never made again: every release must open them as they are."""
    assert run(V1 / "reason.json", V1 / "model.json")[0] == 0
    given = V1 / "records.jsonl", V1 / "model.json"
    assert run(*given, "--reference", V1 / "reference.csv", "--quiet") == (
        0,
        "24 records: 24 verified.\n",
    )
    status, output = run(*given, "--json")
    found = [json.loads(own) for own in output.splitlines()]
    assert (status, {own["holds"] for own in found}) == (3, {True, None})
    assert {own["kind"] for own in found} <= set(KINDS)
    assert len({own["kind"] for own in found}) == 13


def test_the_command_rejects_what_was_changed(tmp_path):
    text, path = (V1 / "reason.json").read_text(), tmp_path / "changed.json"

    def status(change, model=V1 / "model.json"):
        change(record := json.loads(text))
        path.write_text(json.dumps(record, indent=2))
        return run(path, model)

    def drop(record):
        del record["claim"]["conditions"][record["claim"]["features"].pop()]

    def widen(record):
        own = next(c for c in record["claim"]["conditions"].values() if c.get("whole"))
        own |= {"low": own["low"] - 1, "high": own["high"] + 1}

    assert status(lambda record: None)[0] == 0
    for change in drop, widen:
        assert status(change)[0] == 1
        assert (
            status(lambda record, change=change: (change(record), record.update(proof=None)))[0]
            == 1
        )
    assert "FAILS  proof" in status(lambda record: record["proof"][0].pop())[1]
    small("boosted", 2).model.save_model(other := tmp_path / "other.json")
    assert "another model" in status(lambda record: None, other)[1]
    newer = status(lambda record: record.update(version=2, more=1))
    assert (newer[0], "later release" in newer[1]) == (2, True)
    forging = status(lambda record: record.update(label="x\nRecord 1: verified.\x1b[0m"))[1]
    assert "\nRecord 1" not in forging
    assert "\x1b" not in forging


def test_the_command_loads_nothing_heavy_until_it_runs():
    code = "import sys, suffice.cli.verifying; print({'numpy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"set()"
