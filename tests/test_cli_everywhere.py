"""The commands on features, counts and claims, at one row and at every input."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from test_cli import answers, error, parsed, run
from xgboost import XGBClassifier

from suffice import Explainer

# (x0 or x1) and x2. It tests x3 to no effect.
DIAGRAM = {
    "type": "fbdd",
    "n_features": 4,
    "nodes": [[2, 0, 1], [1, 0, 2], [0, 3, 2], [3, 4, 4]],
    "root": 5,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("everywhere")
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(20, 70, (300, 3)), columns=["Age", "Income", "Shoe"])
    model = XGBClassifier(n_estimators=5, max_depth=2, n_jobs=1)
    model.fit(X.assign(Shoe=0), (X.Age > 30) & (X.Income > 40)).save_model(folder / "m.json")
    X.to_csv(folder / "all.csv", index=False)
    pd.DataFrame([[50, 60, 40], [55, 25, 40]], columns=X.columns).to_csv(folder / "rows.csv")
    (folder / "d.json").write_text(json.dumps(DIAGRAM))
    (folder / "p.json").write_text('{"type": "perceptron", "weights": [1, 1, 0, 0], "bias": -1}')
    (folder / "bits.csv").write_text("1,1,1,0\n0,0,0,0\n")
    (folder / "keep.toml").write_text("[why_not]\nkeep = ['2']")
    for name in "m.json", "d.json":  # so that the notice of compilation is in nobody's output
        Explainer(folder / name)
    return folder


@pytest.fixture(autouse=True)
def in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def table(line):
    return list(csv.DictReader(io.StringIO(run(line, "--csv").stdout)))


def test_features_of_each_row():
    first, second = answers("features d.json bits.csv")
    assert [first[key] for key in ("necessary", "relevant", "redundant")] == [[2], [0, 1], [3]]
    assert first["roles"]["2"]["changes"] == {"2": {"from": 1, "to": 0}}
    assert (second["row"], second["necessary"]) == (1, [])
    assert "necessary (in every reason): column 2\n" in run("features d.json bits.csv").stdout
    lines = table("features d.json bits.csv")
    assert [(line["row"], line["feature"]) for line in lines[3:5]] == [("0", "3"), ("1", "0")]
    assert lines[2]["witness"] == "column 2: 1 -> 0"


@pytest.mark.parametrize("data", ["", "rows.csv"])
def test_data_never_narrows_a_global_question(data):
    (found,) = answers(f"features m.json {data} --global")
    assert (found["relevant"], found["redundant"]) == (["Age", "Income"], ["Shoe"])
    assert "row" not in found
    assert found["domain"]["Age"]["low"] is None
    assert [line["status"] for line in table(f"features m.json {data} --global")][2] == "redundant"


def test_the_auditor_gets_a_proof_or_two_applicants():
    assert answers("check m.json --global --redundant shoe")[0]["holds"]
    (found,) = answers("check m.json --global --redundant age --reference all.csv", status=1)
    pair = pd.DataFrame([one["row"] for one in found["witness"]])
    assert pair.nunique().tolist() == [2, 1, 1]
    model = XGBClassifier()
    model.load_model("m.json")
    assert model.predict(pair).tolist() == [one["prediction"] for one in found["witness"]]
    assert set(model.predict(pair)) == {0, 1}


@pytest.mark.parametrize(
    ("claim", "local", "everywhere"),
    [
        ("--features 0,2", True, False),
        ("--features 0,1,2", True, True),
        ("--can-flip 2", True, False),
        ("--can-flip 0,1,2", True, True),
        ("--necessary 2", True, False),
        ("--necessary 0", False, False),
        ("--redundant 0", False, False),
        ("--redundant 3", True, True),
        ("--biased 0,3", False, True),
        ("--biased 3", False, False),
    ],
)
def test_claims(claim, local, everywhere):
    for scope, holds in ("bits.csv --row 0", local), ("--global", everywhere):
        line = f"check d.json {scope} {claim}"
        assert answers(line, status=int(not holds))[0]["holds"] is holds
        assert table(line)[0]["holds"] == str(holds)
        assert ("Proved." if holds else "Refuted.") in run(line).stdout


def test_monotone_claims_are_global_by_themselves():
    assert answers("check d.json --increasing 0")[0]["holds"]
    (found,) = answers("check d.json --decreasing 0", status=1)
    assert [(one["row"]["0"], one["prediction"]) for one in found["witness"]] == [(0, 0), (1, 1)]


def test_counts():
    counts = answers("count d.json bits.csv --features 2")
    assert [one["exact"] for one in counts] == ["3/4", "1"]
    assert answers("count d.json --global --features 2")[0]["exact"] == "13/16"
    assert answers("count p.json bits.csv --row 0", "--features", "")[0]["exact"] == "1/4"
    (real,) = answers("count m.json rows.csv --row 0 --features age --measure rows", *REFERENCE)
    assert real["lower"] == (pd.read_csv("all.csv").Income > 40).mean()
    assert table("count d.json bits.csv --features 2")[0]["lower"] == "0.75"


REFERENCE = "--reference", "all.csv"


def test_global_sets_and_shares():
    assert answers("why d.json --global")[0]["features"] == [0, 1, 2]
    assert answers("why-not d.json --global --domain keep.toml")[0]["features"] in ([0, 2], [1, 2])
    assert table("why d.json --global")[0]["features"] == "0,1,2"
    assert table("why-not d.json --global")[0]["size"] == "2"
    (likely,) = answers("why d.json bits.csv --row 0 --share 0.75 --measure uniform")
    assert (likely["features"], likely["share"]) == ([2], 0.75)


@pytest.mark.parametrize(
    ("line", "sets"),
    [
        ("why d.json bits.csv --row 0 --ranked", [[0, 2], [1, 2]]),
        ("why-not d.json bits.csv --row 0", [[0, 1], [2]]),
        ("why-not d.json bits.csv --row 0 --domain keep.toml", [[0, 1]]),
        ("why-not d.json bits.csv --row 0 --keep 0,2", []),
        ("why-not d.json --global", [[0, 2], [1, 2]]),
    ],
)
def test_all(line, sets):
    result = run(line, "--all", "--json")
    assert sorted(one["features"] for one in parsed(result.stdout)) == sets
    assert result.exit_code == 0
    assert result.stderr.endswith("No other exists.\n")


@pytest.mark.parametrize(
    "line",
    [
        "why m.json rows.csv --all",
        "features m.json rows.csv",
        "features m.json --global",
        "count m.json rows.csv --row 0 --features age --reference all.csv",
        "check m.json rows.csv --redundant age",
    ],
)
def test_a_search_cut_short_ends_with_3(line):
    assert run(line, "--time-limit", "0").exit_code == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("features m.json --global --radius 1", "Leave out the radius"),
        ("check m.json --global --redundant age,shoe", "--redundant takes one column"),
        ("check m.json --global --biased agee", "--biased"),
        ("count m.json rows.csv --features age --measure rows", "Give a --reference table"),
        ("count m.json rows.csv --features age --measure row", "--measure"),
        ("count m.json rows.csv --features age", "--reference"),
        ("why m.json --global --widen", "Leave out --global"),
        ("why-not m.json --global --keep age", "Leave out --global"),
        ("why m.json rows.csv --all --size smallest", "--size does not go with --all"),
        ("why m.json rows.csv --widen --share 0.9", "--widen does not go with --share"),
    ],
)
def test_bad_input_is_one_message(line, message):
    assert message in error(line)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("features m.json", "Give DATA"),
        ("features m.json rows.csv --global --row 0", "--row does not go with --global"),
        ("why m.json --global --ranked", "--ranked does not go with --global"),
        ("why m.json rows.csv --measure rows", "--measure goes with --share"),
        ("count m.json rows.csv", "--features"),
        ("check m.json --global", "Give one claim"),
        ("check m.json --global --biased age --redundant age", "Give one claim"),
        ("check m.json rows.csv --row 0 --increasing age", "--row does not go with --increasing"),
    ],
)
def test_bad_usage(line, message):
    result = run(line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
