"""The command line on a saved pipeline: constraints, rules, audits and CSV."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from test_cli import answers, error, parsed, run, with_domain

from suffice import Explainer
from suffice.cli import spreadsheet
from suffice.columns.categories import spelled

JOBS = ["NA", "007", "7", "@home"]
TABLE = pd.DataFrame(
    [(i, d, job) for i in range(0, 101, 10) for d in range(11) for job in JOBS],
    columns=["income", "=cmd()", "job"],
)
GOOD = (TABLE.job == "007") | ((TABLE.income > 50) & (TABLE["=cmd()"] < 5))
ROWS = pd.DataFrame([(20, 8, "NA"), (20, 8, "007"), (80, 2, "@home")], columns=TABLE.columns)
FILES = "m.skops rows.csv --reference all.csv"
FLIP = f"why-not {FILES} --row 0"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pipeline")
    encode = (OneHotEncoder(handle_unknown="ignore"), ["job"])
    steps = make_column_transformer(encode, remainder=StandardScaler())
    model = make_pipeline(steps, DecisionTreeClassifier(random_state=0))
    skops.io.dump(model.fit(TABLE, np.where(GOOD, "good", "-bad")), folder / "m.skops")
    Explainer(model)  # so that the notice of compilation is in no test's output
    TABLE.to_csv(folder / "all.csv", index=False)
    ROWS.to_csv(folder / "rows.csv", index=False)
    return folder


@pytest.fixture(autouse=True)
def in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def moved(options, *more):
    (line,) = answers(f"{FLIP} {options}", *more)
    return line["changes"] and {name: pair["to"] for name, pair in line["changes"].items()}


def test_categories_keep_their_spelling():
    lines = answers(f"why {FILES}")
    assert [line["conditions"].get("job") for line in lines[:2]] == ["NA", "007"]


def test_an_accent_saved_apart_is_the_same_category():
    assert spelled("Zu\N{COMBINING DIAERESIS}rich", ["Zurich", "Zürich"]) == "Zürich"
    assert spelled("zürich", ["Zürich"]) == "zürich"


def test_a_widened_and_ranked_reason():
    (line,) = answers(f"why {FILES} --row 0 --widen --ranked --order income")
    assert set(line["conditions"]["job"]["values"]) == {"NA", "7", "@home"}
    assert (line["conditions"]["=cmd()"]["low"], line["conditions"]["=cmd()"]["high"]) == (5, 10)
    assert sorted(line["ranked"]) == sorted(line["features"])


@pytest.mark.parametrize(
    ("options", "section", "changes"),
    [
        ("--size smallest --target good", None, {"job": "007"}),
        ("--keep JOB", "keep = ['job']", {"income": 56, "=cmd()": 4}),
        ("--keep job --only-down income", "keep = ['job']\nonly_down = ['income']", None),
        ("--keep job --only-up =cmd()", "keep = ['job']\nonly_up = ['=cmd()']", None),
        ("--change job=7,@home", "change.job = ['7', '@home']", None),
        ("--change job=007", "change.job = '007'", {"job": "007"}),
        ("--change income,=cmd()", "change = ['income', '=cmd()']", {"income": 56, "=cmd()": 4}),
        (
            "--change income=70.. --change =cmd()=1,2",
            "change = {income = {low = 70}, '=cmd()' = {values = [1, 2]}}",
            {"income": 70, "=cmd()": 2},
        ),
        ("--cost job=5,income=2", "cost = {job = 5, income = 2}", {"income": 56, "=cmd()": 4}),
        ("--cost distance", "cost = 'distance'", {"income": 56, "=cmd()": 4}),
        ("--cost distance --cost income=1", "cost.distance.income = 1", {"job": "007"}),
        ("--margin 0.6 --target good", "margin = 0.6\ntarget = 'good'", None),
    ],
)
def test_constraints_as_options_and_in_a_file(options, section, changes):
    found = [moved(options)] + (
        [moved("", *with_domain(f"[why_not]\n{section}"))] if section else []
    )
    for own in found:  # The split lies at 55, and the scaler's rounding decides that one value.
        assert own == changes or own == changes | {"income": 55}


def test_an_option_replaces_the_files_key():
    option = with_domain("why_not.keep = ['job']")
    assert moved("--keep income", *option) == {"job": "007"}
    assert answers(f"why {FILES}", *option)


def test_categories_and_observed_groups_in_a_file():
    option = with_domain("domain.job = ['NA', '7']\ngroups.money.observed = ['income', '=cmd()']")
    assert moved("", *option) == {"income": 60, "=cmd()": 4}
    assert "need --reference" in error("why m.skops rows.csv --row 0", *option)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--only-up incme", "--only-up names 'incme', which is unknown. Did you mean 'income'?"),
        ("--only-down job", "may become in --change."),
        ("--keep job --change job", "both --keep and --change"),
        ("--change job=8", "--change has '8', which is not among"),
        ("--change income=lots", "--change has 'lots' for 'income'"),
        ("--change income=9..1", "--change has '9..1'"),
        ("--cost income", "Write distance, or COLUMN=NUMBER"),
        ("--cost income=-1", "goes in --keep"),
        ("--cost distance --at-most 1", "--at-most does not go with"),
        ("--margin inf", "--margin is inf"),
        ("--size tiny", "--size names 'tiny'"),
        ("--jobs 0", "--jobs is 0"),
    ],
)
def test_errors_name_options_as_typed(options, message):
    assert message in error(f"{FLIP} {options}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("why_not.kep = []", "Did you mean 'keep'?"),
        ("why_not.margin = -1", "why_not.margin is -1"),
        ("why_not.cost = 'far'", 'Give "distance"'),
        ("why_not.target = 'god'", "why_not.target names 'god'"),
        ("domain.job = {low = 1}", "domain.job holds categories"),
        ("groups.g.seen = ['job']", "Choose from 'observed'"),
    ],
)
def test_errors_name_keys_of_the_file(text, message):
    assert message in error(FLIP, *with_domain(text))


def test_a_bad_cell_is_named_with_its_file_and_row():
    ROWS.assign(job=["NA", "7", "07"]).to_csv("new.csv", index=False)
    message = error("why m.skops new.csv")
    assert "new.csv: Column 'job' of row 2 is '07'" in message
    assert "--reference" in message
    assert answers("why m.skops new.csv --row 1")
    assert (
        "'07', which the model never saw" in run("why m.skops new.csv --reference new.csv").stderr
    )
    ROWS.assign(income=[1, "?", 3]).to_csv("new.csv", index=False)
    assert "line 3, column 'income'" in error("why m.skops new.csv")


def test_rules():
    def check(text, status):
        Path("rule.toml").write_text(text)
        return answers("check m.skops --rule rule.toml", status=status)[0]

    assert check("prediction = 'good'\nconditions.job = '007'", 0)["holds"]
    witness = check("prediction = 'good'\nconditions.income = {low = 60}", 1)["witness"][0]["row"]
    assert (witness["income"] >= 60, witness["=cmd()"] > 4, witness["job"] != "007") == (True,) * 3
    Path("rule.toml").write_text("conditions.job = '007'")
    assert "Say what the rule predicts" in error("check m.skops --rule rule.toml")


@pytest.mark.parametrize(
    "codes",
    [
        {"a": ["Income", "job", "income"], "b": [None, None, "=cmd()"]},
        {"a": ["income", "job", "income; =cmd()"]},
        {"a": ["income", "job", "income, =cmd()"]},
        {"a": [["income"], ("job",), ["income", "=cmd()"]]},
        {"a": [json.dumps(["income"]), "[job]", np.array(["income", "=cmd()"])]},
    ],
)
def test_audit_reads_codes_from_the_table(codes):
    ROWS.assign(**codes).to_csv("coded.csv", index=False)
    result = run(f"audit m.skops coded.csv --reference all.csv --json --codes {','.join(codes)}")
    lines = parsed(result.stdout)
    assert [line["features"] for line in lines] == [["income"], ["job"], ["income", "=cmd()"]]
    assert (result.exit_code, lines[0]["add"], lines[0]["share"]) == (1, ["job"], 0.75)
    assert result.stderr.startswith("Audited 3 rows: 2 proved, 1 refuted, 0 undecided.\n")


def test_audit_of_the_same_features_for_all_rows():
    assert run(f"audit {FILES} --features job,income,=cmd()").exit_code == 0
    assert run(f"audit {FILES} --features=").exit_code == 1


def test_bad_codes():
    ROWS.assign(code=["job", "jb", ""]).to_csv("coded.csv", index=False)
    assert "column 'code' of row 1" in error("audit m.skops coded.csv --codes code")
    assert "--features" in error("audit m.skops coded.csv --codes job")
    assert "'reason' is missing" in error("audit m.skops coded.csv --codes reason")


@pytest.mark.parametrize(
    "line",
    [
        "audit a b",
        "check a",
        "check a b --rule c",
        "check a --rule c --row 0",
        "why a b --csv --json",
    ],
)
def test_options_that_do_not_go_together(line):
    result = run(line)
    assert (result.exit_code, result.stderr[:6]) == (2, "Usage:")


@pytest.mark.parametrize(
    "command",
    [
        "why --widen --ranked --at-most 1",
        "why-not --keep job",
        "check --features =cmd()",
        "audit --features =cmd()",
    ],
)
def test_csv_is_a_table_without_formulas(command):
    header, *lines = csv.reader(io.StringIO(run(f"{command} {FILES} --csv").stdout))
    assert [(line[0], len(line)) for line in lines] == [(row, len(header)) for row in "012"]
    assert [cell for line in lines for cell in line if cell.startswith(tuple("=+-@"))] == []
    assert "'-bad" in lines[0]


def test_text_stays_text_and_numbers_stay_numbers():
    texts = ["=cmd()", "+1", "-1", "@a", "\ta", "\ra", " =1"]
    line = spreadsheet.line([*texts, "a;=1", -1.5, np.int64(-2), None, ("=a", "b,c")])
    (cells,) = csv.reader(io.StringIO(line, newline=""))
    assert cells == [*(f"'{text}" for text in texts), "a;'=1", "-1.5", "-2", "", '\'=a,"b,c"']
