"""The command line: in this process where that is enough, and as a process where it matters."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from click.testing import CliRunner
from lightgbm import LGBMClassifier
from sklearn.datasets import load_iris
from xgboost import XGBClassifier
from zoo import CATBOOST, LIGHTGBM

from suffice import BadInput, Explainer
from suffice.cli import spelling
from suffice.cli.main import commands
from suffice.queries.reasons import Why

COLUMNS = ["Sepal Length", "width, sepal", "petal", "größe"]
IRIS = load_iris()
TABLE = pd.DataFrame(IRIS.data, columns=COLUMNS)
ROWS = TABLE.iloc[::15].reset_index(drop=True)
PROGRAM = [sys.executable, "-m", "suffice"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    XGBClassifier(n_estimators=8, n_jobs=1).fit(TABLE, IRIS.target).save_model(folder / "m.json")
    unnamed = LGBMClassifier(n_estimators=8, **LIGHTGBM).fit(IRIS.data, IRIS.target)
    unnamed.booster_.save_model(folder / "unnamed.txt")
    labelled = CatBoostClassifier(8, depth=3, **CATBOOST).fit(TABLE, IRIS.target_names[IRIS.target])
    labelled.save_model(str(folder / "labelled.cbm"))
    ROWS.assign(note="extra").iloc[:, ::-1].to_csv(folder / "rows.csv", index=False)
    ROWS.to_csv(folder / "bare.csv", index=False, header=False)
    ROWS.set_axis(range(4), axis=1).to_csv(folder / "numbered.csv")
    ROWS.assign(id=1).set_axis([*range(4), "id"], axis=1).to_csv(folder / "id.csv", index=False)
    TABLE.to_csv(folder / "all.csv", index=False)
    pd.concat([TABLE] * 200).to_csv(folder / "long.csv", index=False)
    TABLE.assign(petal=[np.nan, *TABLE.petal[1:]]).to_csv(folder / "gaps.csv", index=False)
    ROWS.drop(columns="petal").to_csv(folder / "lacking.csv", index=False)
    ROWS.assign(petal="long").to_csv(folder / "words.csv", index=False)
    ROWS[:0].to_csv(folder / "empty.csv", index=False)
    (folder / "cut.json").write_bytes((folder / "m.json").read_bytes()[:500])
    return folder


@pytest.fixture(autouse=True)
def in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


@pytest.fixture(scope="module", autouse=True)
def explainer(folder):
    """Made before any test, so that the notice of compilation is in nobody's output."""
    return Explainer(folder / "m.json")


def run(line, *more):
    return CliRunner().invoke(commands, [*line.split(), *more], catch_exceptions=False)


def parsed(output):
    return [json.loads(line, parse_constant=pytest.fail) for line in output.splitlines()]


def answers(line, *more, status=0):
    result = run(line, *more, "--json")
    assert (result.exit_code, result.stderr) == (status, "")
    return parsed(result.stdout)


def error(line, *more):
    result = run(line, *more)
    assert (result.exit_code, result.stdout) == (2, "")
    (message,) = result.stderr.splitlines()
    return message


def with_domain(text):
    Path("domain.toml").write_text(text, encoding="utf-8")
    return "--domain", "domain.toml"


@pytest.mark.parametrize("jobs", ["1", "2"])
@pytest.mark.parametrize("command", ["why", "why-not"])
def test_json_is_the_python_answer_for_every_row(explainer, command, jobs):
    printed = answers(f"{command} m.json rows.csv --size smallest --jobs {jobs}")
    expected = explainer.stream(ROWS, command.replace("-", "_"), size="smallest")
    for number, (line, answer) in enumerate(zip(printed, expected, strict=True)):
        assert line == {**answer.to_dict(), "row": number, "seconds": line["seconds"]}


def test_one_row_in_words(explainer):
    result = run("why m.json rows.csv --row 7")
    assert (result.exit_code, result.stdout) == (0, f"Row 7: {explainer.why(ROWS.iloc[7])}\n")


def test_a_printed_change_reaches_the_target_in_the_library():
    (line,) = answers("why-not labelled.cbm rows.csv --row 0 --target VIRGINICA")
    changed = ROWS[:1].assign(**{name: pair["to"] for name, pair in line["changes"].items()})
    assert CatBoostClassifier().load_model("labelled.cbm").predict(changed).item() == "virginica"
    assert answers("why-not m.json rows.csv --row 0 --target 2")[0]["prediction"] == 2


def test_order_and_bound_reach_the_search(explainer):
    printed = answers("why m.json all.csv --order PETAL,größe")
    ordered = explainer.explain(TABLE, order=["petal", "größe"]).features
    assert [tuple(line["features"]) for line in printed] == list(ordered)
    assert answers("why m.json rows.csv --row 0 --at-most 0")[0]["status"] == "impossible"


@pytest.mark.parametrize(
    ("lists", "features"),
    [
        (["petal, SEPAL_length"], ["Sepal Length", "petal"]),
        (["width, sepal", "petal"], ["width, sepal", "petal"]),
        (['petal, "width, sepal"'], ["width, sepal", "petal"]),
        ([""], []),
    ],
)
def test_ways_to_list_features(lists, features):
    result = run("check m.json rows.csv --row 0 --json", *(f"--features={text}" for text in lists))
    assert parsed(result.stdout)[0]["features"] == features


def test_exact_spellings_win_and_doubtful_ones_are_refused():
    assert spelling.find("age", ["Age", "age"], "--features") == "age"
    assert spelling.find("1", [0.0, 1.0], "--target") == 1.0
    assert spelling.find("true", [False, True], "--target") is True
    with pytest.raises(BadInput, match="any of 'Age', 'age'"):
        spelling.find("AGE", ["Age", "age"], "--features")


def test_a_model_without_names_has_numbered_columns():
    (line,) = answers("check unnamed.txt numbered.csv --row 1 --features 3,2,1,0")
    assert (line["features"], line["holds"]) == ([0, 1, 2, 3], True)
    assert len(answers("why unnamed.txt bare.csv")) == len(ROWS)


def test_exit_status_tells_refuted_from_incomplete():
    assert not any(line["holds"] for line in answers("check m.json rows.csv --features=", status=1))
    for limit in "--effort", "--time-limit":
        assert not answers(f"why m.json rows.csv {limit} 0", status=3)[0]["complete"]
    assert answers("check m.json rows.csv --features= --effort 0", status=3)[0]["holds"] is None


def test_only_the_reference_and_radius_narrow_the_domain():
    def petal(options):
        domain = answers(f"why m.json rows.csv --row 0 {options}")[0]["domain"]["petal"]
        return domain["low"], domain["high"]

    assert petal("") == (None, None)
    assert petal("--reference all.csv") == (TABLE.petal.min(), TABLE.petal.max())
    assert petal("--radius 1") == (ROWS.petal[0] - 1, ROWS.petal[0] + 1)


def test_a_change_may_blank_a_value_only_on_request():
    line = "why-not m.json rows.csv --row 0 --reference gaps.csv"
    assert not answers(line)[0]["domain"]["petal"]["missing"]
    assert answers(line, "--allow-missing")[0]["domain"]["petal"]["missing"]


def test_domain_file():
    option = with_domain(
        """
        radius = {sepal_length = 1}
        [domain]
        PETAL = {low = 1, high = 7, missing = true}
        "größe" = {values = [0.2, 2]}
        [groups]
        flower = ["Petal", "größe"]
        """
    )
    (line,) = answers("check m.json rows.csv --row 0 --features Flower", *option)
    assert line["features"] == ["flower"]
    assert line["domain"]["petal"] == {"low": 1, "high": 7, "whole": False, "missing": True}
    assert line["domain"]["größe"] == {"values": [0.2, 2], "missing": False}
    assert line["domain"]["Sepal Length"]["high"] == ROWS["Sepal Length"][0] + 1
    (line,) = answers("why m.json rows.csv --row 0 --radius 2", *option)
    assert line["domain"]["Sepal Length"]["high"] == ROWS["Sepal Length"][0] + 2
    assert "Name the group" in error("check m.json rows.csv --row 0 --features petal", *option)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[domain", "is not valid TOML"),
        ("[domains]", "Did you mean 'domain'?"),
        ("domain = 3", "starts with [domain]"),
        ("domain.petl = {low = 0}", "Did you mean 'petal'?"),
        ("domain.petal = {lo = 0}", "Did you mean 'low'?"),
        ("domain.petal = [0, 1]", "Give {low = 0, high = 9}"),
        ("domain.petal = {low = true}", "domain.petal.low is True. Give a number."),
        ("domain.petal = {whole = 'no'}", "Give true or false."),
        ("domain.petal = {low = 2, high = 1}", "domain.petal: No number lies"),
        ("domain.petal = {values = [1], low = 0}", "both a list of values and a range"),
        ("domain.petal = {values = []}", "at least one value"),
        ("domain.petal = {values = [{a = 1}]}", "Give a number or a category."),
        ("domain.petal = {low = 100}", "outside its domain"),
        ("domain = {petal = {}, Petal = {}}", "twice"),
        ("groups.g = 'petal'", "Give a list of columns"),
        ("[groups]\nradius = 1", "Move it above the first section."),
        ("radius = 'far'", "Give a number."),
        ("radius = -1", "0 or more"),
    ],
)
def test_bad_domain_file(text, message):
    assert message in error("why m.json rows.csv", *with_domain(text))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("why m.json rows.csv --row 10", "rows.csv has 10 rows, numbered 0 to 9"),
        ("why m.json rows.csv --row -1", "There is no row -1"),
        ("why none.json rows.csv", "no model file at none.json"),
        ("why cut.json rows.csv", "damaged"),
        ("why rows.csv m.json", "is not a model file"),
        ("why m.json none.csv", "none.csv: No such file"),
        ("why m.json lacking.csv", "'petal' is missing"),
        ("why m.json words.csv", "'long'"),
        ("why m.json empty.csv", "no rows"),
        ("why m.json rows.csv --domain none.toml", "none.toml: No such file"),
        ("why m.json rows.csv --size smalest", "Did you mean 'smallest'?"),
        ("why m.json rows.csv --jobs 0", "number of workers"),
        ("why-not m.json rows.csv --target 7", "Choose from 0, 1, 2."),
        ("check m.json rows.csv --features petl", "Did you mean 'petal'?"),
        ('check m.json rows.csv --features "petal', "stray quote"),
    ],
)
def test_bad_input_is_one_message(line, message):
    assert message in error(line)


@pytest.mark.parametrize(
    "line", ["check m.json rows.csv", "why m.json", "why a b --effort -1", "x"]
)
def test_bad_usage(line):
    result = run(line)
    assert result.exit_code == 2
    assert result.stderr.startswith("Usage:")


def test_a_warning_is_one_line():
    result = run("why unnamed.txt id.csv --row 0")
    assert result.exit_code == 0
    assert result.stderr == "Warning: Reading line 1 (0 to 3) as the header, not data.\n"


@pytest.mark.parametrize(("failure", "status"), [(KeyboardInterrupt, 130), (RuntimeError, 70)])
def test_a_stopped_search_is_not_mistaken_for_a_refutation(monkeypatch, failure, status):
    search = Why.search

    def stop_at_row_three(query, case, *more):
        if case.at == 3:
            raise failure
        return search(query, case, *more)

    monkeypatch.setattr(Why, "search", stop_at_row_three)
    result = run("why m.json rows.csv --json")
    assert result.exit_code == status
    if failure is KeyboardInterrupt:
        assert [line["row"] for line in parsed(result.stdout)] == [0, 1, 2]


def start_long_run(jobs):
    return subprocess.Popen(
        [*PROGRAM, "why", "m.json", "long.csv", "--json", "--jobs", jobs],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background jobs inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_ctrl_c_leaves_whole_lines_in_order(jobs):
    with start_long_run(jobs) as process:
        first = process.stdout.readline()
        process.send_signal(signal.SIGINT)
        numbers = [line["row"] for line in parsed(first + process.stdout.read())]
        assert (process.wait(), process.stderr.read()) == (130, "Interrupted.\n")
    assert numbers == list(range(max(numbers) + 1))


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_closed_pipe_is_quiet(jobs):
    with start_long_run(jobs) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (141, "")


def test_an_ascii_terminal_gets_escapes():
    done = subprocess.run(
        [*PROGRAM, "check", "m.json", "rows.csv", "--row=0", "--features=petal,größe"],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
    )
    assert done.stderr == b""
    assert rb"gr\xf6\xdfe" in done.stdout


def output_and_imports(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "suffice", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout, {line.split()[-1].split(".")[0] for line in done.stderr.splitlines()}


def test_help_imports_nothing_heavy():
    output, imported = output_and_imports("why", "--help")
    assert "--time-limit" in output
    assert imported & {"click", "numba", "numpy", "pandas", "sklearn"} == {"click"}


def test_demo_needs_no_optional_library():
    output, imported = output_and_imports("demo")
    assert imported & {"catboost", "lightgbm", "openpyxl", "sklearn", "xgboost"} == {"sklearn"}
    for words in "No smaller reason exists", "No smaller change exists", "Refuted":
        assert words in output
