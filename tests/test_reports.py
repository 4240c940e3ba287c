"""What a report's page says, read back from its HTML and checked against the model itself."""

import json
import os
import re
import sys

import numpy as np
import pandas as pd
import pytest
import skops.io
from hypothesis import given, settings
from hypothesis import strategies as st
from reported import BAD, FORMULA, GOOD, JOBS, MATHS, SCRIPT, TABLE, Page, lines, pipeline, words
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from test_cli import error, run
from test_images import IMAGES, SHAPE
from test_images import explainer as network_explainer

import suffice
from suffice import BadInput, Explainer, Observed, Perceptron, Range
from suffice.reports import asking, entries, page, rules

ROWS = TABLE.iloc[::7]


@pytest.fixture(scope="module")
def explainer():
    return Explainer(pipeline(), TABLE)


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def made(explainer, rows, *protected, **options):
    return Page(suffice.report(explainer, rows, "report.html", protected, **options).path)


def meets(table, condition):
    """Which rows meet a condition, as a reader would take its words."""
    text = condition.split("  (is ")[0]
    name = next(name for name in table if re.search(rf"(^|≤ ){re.escape(name)} ", text))
    low, rest = text.split(f"{name} ", 1)
    own, gap = table[name], rest.endswith(" or missing")
    sign, value = rest.removesuffix(" or missing").split(" ", 1)
    if sign == "is":
        return {"missing": own.isna(), "not missing": own.notna()}.get(value, True)
    value = json.loads(f"[{value[1:-1]}]" if sign == "in" else value)
    met = {"=": own.eq, "≤": own.le, "≥": own.ge, "in": own.isin}[sign](value)
    return (met & (own >= float(low[:-2]) if low else True)) | (own.isna() & gap)


def meets_all(table, conditions):
    return np.all([np.ones(len(table), bool), *(meets(table, own) for own in conditions)], axis=0)


def changed(row, changes):
    row = row.copy()
    for line in changes:
        name, old, new = re.fullmatch(r"(.*): (.*) → (.*)", line).groups()
        assert row[name].item() == json.loads(old)
        row[name] = json.loads(new)
    return row


def chips(element):
    return [words(chip) for chip in element.findall(".//div[@class='chips']/span")]


def cells(row):
    return [cell for cell in row if cell.tag != "text"]


def test_each_rows_reason_and_flip_are_true(explainer):
    shown = made(explainer, ROWS).rows("rows")
    predictions = pipeline().predict(TABLE)
    assert len(shown) == len(ROWS)
    for label, (head, reason, flip) in zip(ROWS.index, map(cells, shown), strict=True):
        assert words(head) == f'Row {label} "{predictions[label]}"'
        covered = meets_all(TABLE, lines(reason))
        assert covered[label]
        assert set(predictions[covered]) == {predictions[label]}
        (after,) = pipeline().predict(changed(TABLE.loc[[label]], lines(flip)))
        assert after != predictions[label]
        assert f'gives "{after}"' in words(flip)


def test_the_shares_count_the_reasons_on_the_page(explainer):
    report = made(explainer, ROWS)
    reasons = [lines(cells(row)[1]) for row in report.rows("rows")]
    for name, role, in_reasons, _ in map(cells, report.rows("columns")):
        count = sum(any(f"{words(name)} " in line for line in own) for own in reasons)
        assert int(in_reasons.get("title").split()[0]) == count
        assert words(role) == ("never: proved" if words(name) == "sex" else "yes")


@settings(max_examples=10)
@given(seed=st.integers(0, 999), candidates=st.sampled_from([7, 1000]))
def test_rules_hold_and_cover_what_they_say(tmp_path_factory, seed, candidates):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(1500, 3)), columns=["a", "b", "c"])
    table = table.mask(random.random(table.shape) < 0.1)
    labels = (table.a.fillna(1) + table.b.fillna(0) * table.c.fillna(1) > 0).astype(int)
    model = RandomForestClassifier(3, max_depth=3, random_state=seed).fit(table, labels)
    rows, path = table[:150], tmp_path_factory.mktemp("rules") / "report.html"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rules, "_CANDIDATES", candidates)
        suffice.report(Explainer(model, table), rows, path)
    seen, shown = np.zeros(len(rows), bool), Page(path).rows("rules")
    assert shown
    for conditions, coverage in map(cells, shown):
        assert len(set(model.predict(table[meets_all(table, chips(conditions))]))) == 1
        covered = meets_all(rows, chips(conditions))
        total, new = re.search(r"(\d+) rows?(?: ?, (\d+) of them)?", words(coverage)).groups()
        assert (int(total), int(new or total)) == (covered.sum(), (covered & ~seen).sum())
        seen |= covered


def test_a_protected_column_gets_a_pair_or_a_proof(explainer):
    job, sex = made(explainer, ROWS, MATHS, "sex").section("protected").findall("article")
    assert "never changes a prediction: proved" in words(sex)
    before = pipeline().predict(ROWS)
    moved = np.any([pipeline().predict(ROWS.assign(**{MATHS: j})) != before for j in JOBS], axis=0)
    assert f"{moved.sum()} of these {len(ROWS)} rows" in words(job)
    row = ROWS.loc[[int(re.search(r"Row (\d+) gets", words(job))[1])]]
    assert [line.split(":")[0] for line in lines(job)] == [MATHS]
    assert pipeline().predict(changed(row, lines(job))) != pipeline().predict(row)


def test_a_made_up_witness_is_nobodys_row():
    # The tree tells every value apart, so that a plain value from a real one's cell is that value.
    random, names = np.random.default_rng(0), [f"c{i}" for i in range(24)]
    people = pd.DataFrame(random.integers(2, size=(40, 24)), columns=names).assign(age=0, city=0)
    noise = pd.DataFrame(random.integers(2, size=(3000, 24)), columns=names).assign(age=0, city=1)
    train = pd.concat([people, people.assign(age=1), noise])
    labels = [*[0] * 40, *[1] * 40, *random.integers(2, size=3000)]
    model = RandomForestClassifier(1, max_features=None, bootstrap=False, random_state=0)
    explainer = Explainer(model.fit(train, labels), people)
    settled = noise[model.predict(noise) == model.predict(noise.assign(age=1))][:3]
    article = made(explainer, settled, "age").section("protected").find("article")
    assert "A made-up row" in words(article)
    row = pd.DataFrame([{n: int(v) for n, v in (own.split(" = ") for own in chips(article))}])
    assert model.predict(row) != model.predict(changed(row, lines(article)))
    assert (people[names] != row[names].iloc[0]).sum(axis=1).min() > 2


def test_other_peoples_combinations_and_dropped_columns_stay_off_the_page():
    people = pd.DataFrame({"id": [880011, 880022, 880033, 880044], "debt": [1, 9, 1, 9]})
    people = people.assign(pay=[100, 31337, 42424, 90000], rent=[10, 7331, 8448, 9000])
    keep = make_column_transformer(("passthrough", ["debt", "pay", "rent"]))
    model = make_pipeline(keep, DecisionTreeClassifier(random_state=0)).fit(people, [0, 1, 0, 1])
    model[-1].fit(people[["debt", "pay", "rent"]].to_numpy(), [0, 1, 1, 1])
    explainer = Explainer(model, people, groups={"money": Observed(["pay", "rent"])})
    assert explainer.why_not(people[:1]).changes["pay"] == (100, 31337)
    report = made(explainer, people[:1], "money")
    assert "withheld" in report.says("rows")
    assert "withheld" in report.says("protected")
    assert not re.search(r"\b(31337|7331|42424|8448|8800\d\d)\b", words(report.root))
    assert "pay: 100 → 31337" in made(explainer, people[:2]).says("rows")


def test_a_row_outside_the_domain_can_outrank_a_proof():
    table = pd.DataFrame({"age": [1.0, 2, np.nan, np.nan] * 2, "pay": [0] * 4 + [1] * 4})
    model = DecisionTreeClassifier().fit(table, table.age.isna() & (table.pay > 0))
    report = made(Explainer(model, table.dropna()), table, "age")
    assert "can change a prediction It alone can change 2 of these 8" in report.says("protected")
    assert "Those rows lie outside the domain" in report.says("protected")
    assert "4 rows lie outside the domain" in report.says("domain")


def test_what_is_undecided_is_never_called_proved():
    X, y = load_digits(return_X_y=True)
    explainer = Explainer(RandomForestClassifier(10, random_state=0).fit(X, y), X)
    result = suffice.report(explainer, X[:5], "report.html", [20], total_time=0)
    report = Page(result.path)
    assert (result.complete, result.undecided_rows) == (False, 5)
    assert "5 rows may be shorter" in report.says("undecided")
    assert "proved" not in words(report.section("protected").find(".//h3"))
    assert all("minimal" not in words(cells(row)[1]) for row in report.rows("rows"))
    assert "stayed undecided for 5 rows" in str(result)


def test_the_same_effort_gives_the_same_page_in_any_slices(explainer, monkeypatch):
    whole = suffice.report(explainer, ROWS, "a.html", MATHS, effort=10**6).path.read_text()
    monkeypatch.setattr(asking, "_VALUES_AT_ONCE", 20)
    assert suffice.report(explainer, ROWS, "b.html", MATHS, effort=10**6).path.read_text() == whole


def test_a_long_reason_is_cut_and_says_so(monkeypatch):
    monkeypatch.setattr(entries, "_LETTERS_OF_REASONS", 1000)
    report = made(Explainer(Perceptron([1] * 784, -391.5)), np.ones((4, 784), int), time_limit=0.2)
    for _, reason, _ in map(cells, report.rows("rows")):
        assert "Only part of its 392 columns fits here" in words(reason)
        assert len(words(reason)) < 450
    assert "columns 0 to 783" in report.says("domain")


NUMBERS = TABLE.drop(columns=MATHS)
SUM = NUMBERS[SCRIPT] + NUMBERS[FORMULA]


@pytest.mark.parametrize(
    ("model", "target", "settings", "expected"),
    [
        (DecisionTreeRegressor(), SUM, {"tolerance": 1}, "± 1"),
        (LinearRegression(), SUM, {"tolerance": 2.5}, "by more than 2.5"),
        (LinearRegression(), SUM, {"threshold": [3.5, 8.5], "classes": [*"abc"]}, "3.5, 8.5"),
        (DecisionTreeClassifier(), SUM, {}, "12 rules cover"),
        (LogisticRegression(), SUM > 5, {"threshold": 0.3}, "Threshold 0.3"),
        (LogisticRegression(), SUM > 5, {"radius": 1}, "within 1 of the row"),
        (LogisticRegression(), SUM > 5, {"groups": {"g": [FORMULA, "sex"]}}, f"g {FORMULA}, sex"),
    ],
)
def test_other_models_and_settings(model, target, settings, expected):
    explainer, rows = Explainer(model.fit(NUMBERS, target), NUMBERS, **settings), NUMBERS[::7]
    report = made(explainer, rows, SCRIPT, time_limit=0.2)
    assert expected in words(report.root)
    assert len(report.rows("rows")) == len(rows)
    for label, row in zip(rows.index, report.rows("rows"), strict=True):
        if "gives" in words(flip := cells(row)[2]):
            both = pd.concat([rows.loc[[label]], changed(rows.loc[[label]], lines(flip))])
            before, after = explainer.predict(both)
            assert before != after


def test_a_network_on_images():
    explainer = network_explainer(SHAPE, groups=suffice.patches((4, 6), 2), domain=Range(0, 1))
    report = made(explainer, IMAGES[:3], "patch 0-1,0-1", time_limit=0.5)
    assert (len(report.rows("rows")), len(report.rows("columns"))) == (3, 6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protected": ["sexx"]}, "Did you mean 'sex'"),
        ({"why_not": {"kep": []}}, "why_not takes"),
        ({"why_not": ["keep"]}, "takes a dict"),
        ({"size": "tiny"}, "size"),
        ({"total_time": -1}, "total_time is -1"),
        ({"rows": ROWS[:0]}, "empty"),
        ({"rows": pd.concat([TABLE] * 174)}, "at most 50,000 rows"),
        ({"explainer": "model"}, "starts from an Explainer"),
        ({"path": "nowhere/report.html"}, "cannot be written"),
        ({"path": "."}, "is not a report"),
        ({"path": None}, "path is a NoneType"),
    ],
)
def test_bad_input_is_refused_and_leaves_no_file(explainer, options, message):
    with pytest.raises(BadInput, match=message):
        suffice.report(**({"explainer": explainer, "rows": ROWS, "path": "report.html"} | options))
    assert os.listdir() == []


def test_only_a_report_is_replaced_and_only_whole(explainer, tmp_path, monkeypatch):
    (path := tmp_path / "report.html").write_text("<!doctype html>\nmy notes")
    with pytest.raises(BadInput, match="is not a report"):
        made(explainer, ROWS)
    assert path.read_text().endswith("my notes")
    path.write_text("")
    path.chmod(0o600)
    made(explainer, ROWS)
    assert len(made(explainer, ROWS.iloc[0]).rows("rows")) == 1
    before = path.read_bytes()

    def interrupted(*_):
        yield "half a page"
        raise KeyboardInterrupt

    monkeypatch.setattr(page, "render", interrupted)
    with pytest.raises(KeyboardInterrupt):
        made(explainer, ROWS)
    assert (os.listdir(), path.read_bytes()) == (["report.html"], before)
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_missing_extra_names_its_command(explainer, monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    with pytest.raises(BadInput, match="pip install jinja2"):
        made(explainer, ROWS)


def test_the_command(explainer, tmp_path):
    skops.io.dump(pipeline(), "m.skops")
    TABLE.to_csv("all.csv", index=False)
    ROWS.assign(who=[f"00{label}" for label in ROWS.index]).to_csv("rows.csv", index=False)
    command = "report m.skops rows.csv --reference all.csv -o"
    result = run(f"{command} r.html --id who --protected SEX --keep {FORMULA}")
    assert (result.exit_code, result.output) == (
        0,
        "Wrote r.html: 42 rows. Everything was decided.\n",
    )
    report = Page(tmp_path / "r.html")
    assert "Row 007 " in report.says("rows")
    assert f"terms: keep: {FORMULA}" in report.says("rows")
    assert not any(f"{FORMULA}: " in words(cells(row)[2]) for row in report.rows("rows"))
    assert f'"{GOOD}"' in report.says("rules")
    assert f'"{BAD}"' in report.says("rules")
    assert run(f"{command} r.html --total-time 0").exit_code == 3
    assert "is not a report" in error(f"{command} rows.csv")
    assert "--protected names 'age'" in error(f"{command} r.html --protected age")
    assert "whom" in error(f"{command} r.html --id whom")
