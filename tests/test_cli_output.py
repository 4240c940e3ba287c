"""`--output`: its formats, ids and bad rows, and what a second run of a job does."""

import csv
import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
from joblib import parallel_config
from reported import FORMULA, MATHS, SCRIPT, TABLE, pipeline
from test_cli import error, parsed, run
from xgboost import XGBClassifier

from suffice import Explainer
from suffice.cli.batches import answering, journal
from suffice.cli.tables import delimited
from suffice.queries import batch

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.random((400, 6)).round(3), columns=[*"abcdef"])
Y = X.a + X.b * X.c + X.d - X.e + RANDOM.normal(0, 0.1, 400) > 0.7
ROWS = X[:40].assign(key=[f"{n:03}" for n in range(40)])
FORMATS = "csv", "jsonl", "parquet"
JOB = "why m.json rows.csv --id key -o out.csv"


@pytest.fixture(scope="module")
def model():
    fitted = XGBClassifier(n_estimators=20, max_depth=3, n_jobs=1).fit(X, Y)
    Explainer(fitted)  # so that the notice of compilation is in nobody's output
    return fitted


@pytest.fixture(autouse=True)
def in_folder(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(delimited, "_CHARACTERS_A_PIECE", 300)
    monkeypatch.setattr(delimited, "HEAD", 4)
    model.save_model("m.json")
    ROWS.to_csv("rows.csv", index=False)


def lines(path):
    """As dicts, with a list of features whatever the format."""
    if path.endswith("jsonl"):
        return parsed(Path(path).read_text())
    if path.endswith("parquet"):
        return pytest.importorskip("pyarrow.parquet").read_table(path).to_pylist()
    with open(path, newline="", encoding="utf-8") as file:
        return [
            own | {"row": int(own["row"]), "features": own.get("features", "").split(",")}
            for own in csv.DictReader(file)
        ]


def column(path, name):
    return [line.get(name) for line in lines(path)]


def reasons(model, rows):
    return [list(features) for features in Explainer(model).explain(rows)["features"]]


def timeless(answers):
    return [{key: own for key, own in answer.items() if key != "seconds"} for answer in answers]


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_row_comes_once_in_order_with_its_id(model, suffix):
    result = run("why m.json rows.csv --id key -o", out := f"out.{suffix}")
    assert (result.exit_code, result.stdout) == (0, "")
    assert result.stderr == f"{out} has 40 rows: 40 proved.\n"
    assert (column(out, "row"), column(out, "key")) == ([*range(40)], ROWS.key.tolist())
    assert column(out, "features") == reasons(model, ROWS)


@pytest.mark.parametrize(
    "question",
    [
        "why --widen --ranked",
        "why --share 0.9 --measure rows",
        "why-not --cost distance --only-up a",
        "why-not --change f",
        "check --features a,d",
        "check --redundant b",
        "features",
        "count --features a",
        "audit --features a,d",
    ],
)
def test_every_command_writes_what_it_would_print(question):
    command, *options = question.split()
    X.to_csv("train.csv", index=False)
    ROWS[:6].to_csv("rows.csv", index=False)
    asked = f"{command} m.json rows.csv --id key --reference train.csv --effort 5000"
    printed = run(asked, *options, "--json")
    for suffix in FORMATS:
        assert run(asked, *options, "-o", f"out.{suffix}").exit_code == printed.exit_code
        assert column(f"out.{suffix}", "status") == [a["status"] for a in parsed(printed.stdout)]
    assert timeless(lines("out.jsonl")) == timeless(parsed(printed.stdout))
    assert list(lines("out.csv")[0])[:2] == ["row", "key"]
    assert set(lines("out.parquet")[0]) | {"features"} == set(lines("out.csv")[0])


@pytest.mark.parametrize("back_end", ["threading", "loky"])
def test_workers_change_nothing(back_end):
    run("why-not m.json rows.csv -o one.jsonl --record one")
    with parallel_config(back_end):
        run("why-not m.json rows.csv -o two.jsonl --record two --jobs 2")
    assert timeless(lines("two.jsonl")) == timeless(lines("one.jsonl")) != []
    assert Path("two").read_text() == Path("one").read_text()


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_bad_row_gets_its_own_line_and_the_others_go_on(model, suffix):
    text = ROWS[["key", *X]].to_csv(index=False).splitlines()
    bad = {
        0: ("000,high,1,1,1,1,1", "'high' (line 2, column 'a') is not a number"),
        7: ("007,1,1", "line 9 has 3"),
        12: ("012,1,1,1,1,1,1\xb0", "At line 14, the file is not UTF-8"),
        20: ("020,inf,1,1,1,1,1", "inf"),
        21: ('021,"1,1,1,1,1,1', "Close every quote"),
        39: ("039,1,1,1,1,1,5", "outside its domain"),
    }
    for number, (line, _) in bad.items():
        text[number + 1] = line
    Path("rows.csv").write_text("\n".join(text), encoding="latin-1")
    Path("domain.toml").write_text("[domain]\nf = {low = 0, high = 1}")
    result = run("why m.json rows.csv --id key --domain domain.toml -o", out := f"out.{suffix}")
    assert result.exit_code == 2
    assert "40 rows: 34 proved, 6 with an error.\nThe first error is in row 0" in result.stderr
    assert column(out, "row") == [*range(40)]
    for line, expected in zip(lines(out), reasons(model, ROWS), strict=True):
        assert line["row"] == 21 or line["key"] == ROWS.key[line["row"]]
        if line["row"] in bad:
            assert (line["status"], bad[line["row"]][1] in line["error"]) == ("error", True)
        else:
            assert (line["features"], line.get("error") or None) == (expected, None)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_table_of_nothing_but_bad_rows(suffix):
    ROWS[:3].assign(a="high").to_csv("rows.csv", index=False)
    assert run("why m.json rows.csv -o", out := f"out.{suffix}").exit_code == 2
    assert column(out, "status") == ["error"] * 3


def test_a_logged_decision_that_differs_is_that_rows_error(model):
    logged = model.predict(X[:40])
    logged[[3, 30]] ^= 1
    ROWS.assign(log=logged).to_csv("rows.csv", index=False)
    assert run(JOB, "--decisions", "log").exit_code == 2
    assert [n for n, own in enumerate(column("out.csv", "error")) if "log says" in own] == [3, 30]


def test_names_categories_and_ids_stay_text_in_a_spreadsheet():
    skops.io.dump(pipeline(), "m.skops")
    rows = TABLE[::7].assign(**{"@id": "=1+1"})
    rows.loc[7, MATHS], rows.loc[14, FORMULA] = "=unknown()", np.nan
    rows.to_csv("rows.csv", index=False)
    for command in "why", "why-not":
        assert run(f"{command} m.skops rows.csv --id @id --overwrite -o o.csv").exit_code == 2
        with open("o.csv", newline="", encoding="utf-8") as file:
            cells = [cell for line in csv.reader(file) for cell in line]
        assert {"'@id", "'=1+1"} < set(cells)
        assert [cell for cell in cells if cell.startswith(tuple("=+-@"))] == []
        assert all(any(text in cell for cell in cells) for text in (SCRIPT, FORMULA, "=unknown()"))


@pytest.mark.parametrize("question", ["why --widen", "why-not", "features", "audit --codes codes"])
def test_text_categories_are_written_as_they_would_be_printed(question):
    skops.io.dump(pipeline(), "m.skops")
    TABLE[::31].assign(codes=f"sex;{MATHS}").to_csv("rows.csv", index=False)
    printed = parsed(run(asked := f"{question} m.skops rows.csv", "--json").stdout)
    for suffix in FORMATS:
        run(asked, "-o", f"out.{suffix}")
        assert column(f"out.{suffix}", "status") == [own["status"] for own in printed] != []
    assert timeless(lines("out.jsonl")) == timeless(printed)


def test_whole_number_ids_of_a_parquet_file_stay_exact():
    ids = [2**62 + 1, -5, *range(38)]
    ROWS.assign(key=ids).to_parquet("rows.parquet")
    for suffix in FORMATS:
        run("why m.json rows.parquet --id key -o", out := f"out.{suffix}")
        assert column(out, "key") == (list(map(str, ids)) if suffix == "csv" else ids)


def test_total_time_gives_every_row_an_answer_and_then_finishes_them(monkeypatch):
    assert run(JOB, "--total-time", "0").exit_code == 3
    assert (column("out.csv", "row"), "" in column("out.csv", "guarantee")) == ([*range(40)], False)
    monkeypatch.setattr("suffice.queries.rounds._FIRST_ROUND", 0.0)
    assert run(JOB, "--total-time", "600", "--overwrite").exit_code == 0
    assert column("out.csv", "status") == ["proved"] * 40


@pytest.mark.parametrize("output", [[], ["-o", "out.csv"]])
@pytest.mark.parametrize("proof", [[], ["--proof"]])
def test_records_carry_the_ids_and_verify(output, proof):
    assert run("why m.json rows.csv --id key --record r.jsonl", *output, *proof).exit_code == 0
    assert column("r.jsonl", "label") == ROWS.key.tolist()
    assert set(map(bool, column("r.jsonl", "proof"))) == {bool(proof)}
    assert run("verify r.jsonl m.json --quiet").stdout == "40 records: 40 verified.\n"
    assert "exists" in error("why m.json rows.csv --record r.jsonl")


@pytest.fixture
def interrupted(monkeypatch):
    """A job that Ctrl-C stops after some rows. It gives the rows that are answered from then on."""
    call, asked = answering.Answering.__call__, []

    def noted(job, lot, limits):
        if len(asked) >= 10 and stops:
            raise KeyboardInterrupt
        asked.extend(lot.numbers[:1].tolist())
        return call(job, lot[:1], limits)

    monkeypatch.setattr(answering.Answering, "__call__", noted)
    stops = True
    result = run(JOB)
    assert (result.exit_code, "holds 10 rows" in result.stderr) == (130, True)
    assert not Path("out.csv").exists()
    stops = False
    asked.clear()
    return asked


def test_a_resumed_job_answers_only_the_other_rows(model, interrupted):
    assert "Resuming: 10 rows are done." in run(JOB, "--jobs", "1").stderr
    assert interrupted == [*range(10, 40)]
    assert column("out.csv", "features") == reasons(model, ROWS)


@pytest.mark.parametrize(
    ("change", "options", "named"),
    [
        (lambda: XGBClassifier(n_estimators=2).fit(X, Y).save_model("m.json"), "", "MODEL"),
        (lambda: ROWS[::-1].to_csv("rows.csv", index=False), "", "DATA"),
        (bool, "--size smallest --reference rows.csv", "--size, --reference"),
    ],
)
def test_another_job_is_not_resumed(interrupted, change, options, named):
    change()
    message = error(JOB, *options.split())
    assert "has 10 rows for out.csv" in message
    assert set(message.split("differs from this one in ")[1].split(". ")[0].split(", ")) == set(
        named.split(", ")
    )
    assert run(JOB, *options.split(), "--overwrite").exit_code == 0
    assert interrupted == [*range(40)]


def test_results_are_replaced_only_when_asked():
    Path("out.csv").write_text("someone's results")
    assert "out.csv exists" in error(JOB)
    assert sorted(os.listdir()) == ["m.json", "out.csv", "rows.csv"]
    assert run(JOB, "--overwrite").exit_code == 0
    written = Path("out.csv").read_text()
    assert "finished already" in run(JOB).stderr
    assert "out.csv exists" in error(JOB, "--widen")
    assert Path("out.csv").read_text() == written
    Path("out.csv").write_text("edited")
    assert "out.csv exists" in error(JOB)
    Path("out.csv").unlink()
    assert (run(JOB).exit_code, len(lines("out.csv"))) == (0, 40)


def test_a_file_that_appears_during_the_job_is_kept(monkeypatch):
    confirm = batch.confirm
    monkeypatch.setattr(batch, "confirm", lambda *own: Path("out.csv").touch() or confirm(*own))
    assert "out.csv exists" in error(JOB)
    assert Path("out.csv").read_text() == ""
    Path("out.csv").unlink()
    assert "Resuming: 40 rows" in run(JOB).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o out.txt", "End its name with .csv, .parquet or .jsonl"),
        ("-o rows.csv --overwrite", "for something else too"),
        ("-o out.csv --record out.csv", "for something else too"),
        ("-o nowhere/out.csv", "its folder is missing"),
        ("-o out.csv --id nobody", "nobody"),
        ("-o out.csv --decisions a", "an input of the model"),
        ("-o out.csv --row 1", "Leave out --row"),
        ("-o out.csv --json", "Leave out --json"),
        ("-o out.csv --global", "is for the rows of DATA"),
        ("-o out.csv --proof", "goes with --record"),
        ("-o out.csv --record r --proof --total-time 5", "Use --time-limit"),
    ],
)
def test_a_refused_command_leaves_no_file(options, message):
    result = run("why m.json rows.csv", *options.split())
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert sorted(os.listdir()) == ["m.json", "rows.csv"]


def test_a_job_file_that_is_busy_or_foreign_is_left_alone():
    with journal.opened(Path("out.csv.job")):
        assert "Another run is at work" in error(JOB)
    with closing(sqlite3.connect("out.csv.job")) as database:
        database.execute("CREATE TABLE theirs (a)")
    for content in Path("out.csv.job").read_bytes(), b"notes " * 99:
        Path("out.csv.job").write_bytes(content)
        assert "not a job of suffice" in error(JOB)
        assert Path("out.csv.job").read_bytes() == content


# It commits often, so that a short table will do, and is killed at the latest as it writes a file.
DOOMED = """
import os, signal
from suffice.cli.batches import journal
from suffice.cli.main import main
journal._SECONDS_A_COMMIT = 0.02
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
main()
"""


def test_a_killed_job_neither_loses_nor_repeats_a_row(model):
    count = 6000
    rows = pd.DataFrame(RANDOM.random((count, 6)).round(3), columns=X.columns)
    rows.rename_axis("key").to_csv("rows.csv")
    command = [sys.executable, "-c", DOOMED, *JOB.split(), "--record", "r.jsonl"]
    kept = Path("out.csv.job")
    with subprocess.Popen(command) as first:
        while not (kept.exists() and kept.stat().st_size > 500_000):
            assert first.poll() is None
            time.sleep(0.01)
        first.kill()
    second = subprocess.run(command, capture_output=True, text=True)
    assert first.returncode == second.returncode == -signal.SIGKILL
    assert 0 < int(second.stderr.split()[1].replace(",", "")) < count
    assert {"out.csv", "r.jsonl"}.isdisjoint(os.listdir())
    assert f"Resuming: {count:,} rows" in run(JOB, "--record", "r.jsonl").stderr
    assert column("out.csv", "key") == [*map(str, range(count))]
    assert column("out.csv", "features")[::10] == reasons(model, rows[::10])
    with open("r.jsonl") as file:
        assert [json.loads(line)["label"] for line in file] == [*map(str, range(count))]
    assert sorted(os.listdir()) == ["m.json", "out.csv", "out.csv.job", "r.jsonl", "rows.csv"]
