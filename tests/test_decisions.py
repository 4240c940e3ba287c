"""Thresholds, bands, tolerances and margins, against every point of a small grid."""

import json
from functools import cache

import numpy as np
import pytest
from catboost import CatBoostClassifier
from click.testing import CliRunner
from exhaustive import Space
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV as Calibrated
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier as Fixed
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier, XGBRegressor
from zoo import CATBOOST, LIGHTGBM

from suffice import BadInput, Explainer, OneOf, Range
from suffice.cli.main import commands
from suffice.models.link import Link, first_reaching

VALUES = [0, 1, 2, 3]
RANDOM = np.random.default_rng(1)
X = RANDOM.integers(4, size=(160, 4)).astype(float)
SIGNAL = X @ [1, -1, 0.6, 0.3] + RANDOM.normal(size=len(X)) - 1.3
BITS, THREE, AMOUNT = (SIGNAL > 0) * 1, np.digitize(SIGNAL, [-1, 1]), np.exp(SIGNAL / 3)
WORDS = np.array(["bad", "good"])[BITS]
POINTS = Space(lambda points: points[:, 0], [VALUES] * 4).points
ROWS = POINTS[RANDOM.permutation(len(POINTS))[:5]]
FEW = {"n_estimators": 6, "max_depth": 3, "random_state": 0}
XGB = FEW | {"n_jobs": 1}


def pure_forest(y):
    """Distinct rows make every leaf pure, so probabilities are tenths."""
    _, distinct = np.unique(X, axis=0, return_index=True)
    return ensemble.ExtraTreesClassifier(10, random_state=0).fit(X[distinct], y[distinct])


def calibrated(inner, method):
    return Calibrated(FrozenEstimator(fitted(inner)), method=method).fit(X, BITS)


CLASSIFIERS = {
    "pure": lambda: pure_forest(BITS),
    "forest": lambda: ensemble.RandomForestClassifier(**FEW).fit(X, BITS),
    "boosting": lambda: ensemble.GradientBoostingClassifier(**FEW).fit(X, BITS),
    "adaboost": lambda: ensemble.AdaBoostClassifier(n_estimators=6, random_state=0).fit(X, BITS),
    "float32": lambda: XGBClassifier(**XGB).fit(X, BITS),
    "softmax": lambda: LGBMClassifier(objective="multiclass", num_class=2, **FEW, **LIGHTGBM).fit(
        X, BITS
    ),
    "catboost": lambda: CatBoostClassifier(5, depth=3, **CATBOOST).fit(X, BITS),
    "sigmoid": lambda: calibrated("forest", "sigmoid"),
    "isotonic": lambda: calibrated("boosting", "isotonic"),
    "isotonic pure": lambda: calibrated("pure", "isotonic"),
    "isotonic float32": lambda: calibrated("float32", "isotonic"),
    "temperature": lambda: calibrated("float32", "temperature"),
}
REGRESSORS = {
    "mean": lambda: ensemble.RandomForestRegressor(**FEW).fit(X, AMOUNT),
    "whole": lambda: ensemble.ExtraTreesRegressor(2, random_state=0).fit(
        POINTS, POINTS @ [1, 1, 2, 0]
    ),
    "poisson": lambda: XGBRegressor(objective="count:poisson", **XGB).fit(X, AMOUNT),
    "square": lambda: LGBMRegressor(reg_sqrt=True, **FEW, **LIGHTGBM).fit(X, SIGNAL),
    "scaled": lambda: TransformedTargetRegressor(
        XGBRegressor(**XGB), transformer=StandardScaler()
    ).fit(X, AMOUNT),
}
OTHERS = {
    "words": lambda: pure_forest(WORDS),
    "three": lambda: pure_forest(THREE),
    "three softmax": lambda: XGBClassifier(**XGB).fit(X, THREE),
    "no chances": lambda: LinearSVC().fit(X, BITS),
}


@cache
def fitted(name):
    return (CLASSIFIERS | REGRESSORS | OTHERS)[name]()


def explain(model, **options):
    return Explainer(model, domain=OneOf(*VALUES), **options)


def reached(numbers, share):
    """A number that the model gives, so that some points lie exactly at it."""
    inner = np.unique(numbers)
    inner = inner[(inner > 0) & (inner != 1)]
    return inner[int(share * len(inner))]


def space_of(labels):
    return Space(lambda _: labels, [VALUES] * 4)


def place(row):
    return np.flatnonzero((row == POINTS).all(axis=1))[0]


def assert_reasons(explainer, space, row):
    reasons = space.reasons(row)
    reasons.check(explainer.why(row, "smallest"), "smallest")
    for held in reasons.subsets[3::4]:
        assert explainer.is_sufficient(held, row).holds == (held in reasons)


def assert_flip(explainer, row, wanted, **options):
    """`wanted` marks the points that count as a flip."""
    flip = explainer.why_not(row, "smallest", **options)
    space_of(wanted).contrasts(row, target=True).check(flip, "smallest")
    assert not flip.exists or wanted[place(flip.row)]


def assert_decides(explainer, labels):
    assert np.array_equal(explainer.predict(POINTS), labels)
    for row in ROWS:
        assert_reasons(explainer, space_of(labels), row)
        assert_flip(explainer, row, labels != labels[place(row)])


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_threshold_that_is_met_exactly(name, label):
    chances = fitted(name).predict_proba(POINTS)[:, label]
    for share in 0.3, 0.6:
        level = float(reached(chances, share))
        explainer = explain(fitted(name), threshold={label: level})
        assert_decides(explainer, np.where(chances >= level, label, 1 - label))


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_margins_past_a_half(name):
    model = fitted(name)
    explainer, labels = explain(model), model.predict(POINTS).ravel()
    assert_decides(explainer, labels)
    chances = model.predict_proba(POINTS)[:, 1]
    past = [chances <= 0.5 - 0.2, chances >= 0.5 + 0.2]
    for row in ROWS:
        assert_flip(explainer, row, past[1 - labels[place(row)]], margin=0.2)
        assert_flip(explainer, row, past[1], margin=0.2, target=1)


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("name", ["pure", "float32", "isotonic"])
def test_bands(name, label):
    chances, names = fitted(name).predict_proba(POINTS)[:, label], ["approve", "refer", "decline"]
    explainer = explain(fitted(name), threshold={label: [0.3, 0.7]}, classes=names)
    bands = (chances >= 0.3) * 1 + (chances >= 0.7)
    assert_decides(explainer, np.array(names)[bands])
    inside = (chances >= 0.3 + 0.1) & (chances <= 0.7 - 0.1)
    below = [np.zeros(len(POINTS), bool), chances <= 0.3 - 0.1, chances <= 0.7 - 0.1]
    above = [chances >= 0.3 + 0.1, chances >= 0.7 + 0.1, below[0]]
    for row in ROWS:
        band = bands[place(row)]
        assert_flip(explainer, row, bands == 1, target="refer")
        assert_flip(explainer, row, inside, target="refer", margin=0.1)
        assert_flip(explainer, row, below[band] | above[band], margin=0.1)


def test_a_threshold_keeps_its_type():
    model = fitted("float32")
    chances = model.predict_proba(POINTS)[:, 1]
    level = float(reached(chances, 0.5)) + 1e-12
    assert ((chances >= level) != (chances >= np.float64(level))).any()
    for typed in level, np.float64(level), np.float32(level):
        assert_decides(explain(model, threshold=typed), (chances >= typed) * 1)
        assert_decides(explain(Fixed(model, threshold=typed)), (chances >= typed) * 1)


@pytest.mark.parametrize("positive", [0, 1])
def test_a_wrappers_threshold_on_the_score(positive):
    scores = fitted("boosting").decision_function(POINTS) * (1 if positive else -1)
    level = reached(scores, 0.3)
    model = Fixed(
        fitted("boosting"), threshold=level, pos_label=positive, response_method="decision_function"
    )
    explainer = explain(model)
    assert_decides(explainer, model.predict(POINTS))
    for row in ROWS:
        assert_flip(explainer, row, scores >= level + 0.25, target=positive, margin=0.25)


def test_a_margin_among_many_classes_is_a_lead():
    chances, explainer = fitted("three").predict_proba(POINTS), explain(fitted("three"))
    leads = [chances[:, k] - np.delete(chances, k, axis=1).max(axis=1) for k in range(3)]
    for row in ROWS:
        assert_flip(explainer, row, leads[1] >= 0.2, target=1, margin=0.2)
        assert_flip(explainer, row, leads[chances[place(row)].argmax()] <= -0.2, margin=0.2)


@pytest.mark.parametrize("name", REGRESSORS)
def test_bands_of_a_prediction(name):
    numbers = fitted(name).predict(POINTS)
    low, high = (float(reached(numbers, share)) for share in (0.2, 0.6))
    explainer = explain(fitted(name), threshold=[low, high])
    assert_decides(explainer, (numbers >= low) * 1 + (numbers >= high))


@pytest.mark.parametrize("name", REGRESSORS)
def test_a_tolerance_is_inclusive(name):
    numbers = fitted(name).predict(POINTS).astype(float)
    for row in ROWS[:3]:
        moved = np.abs(numbers - numbers[place(row)])
        for tolerance in 0, reached(moved, 0.3):
            explainer = explain(fitted(name), tolerance=tolerance)
            assert_reasons(explainer, space_of(moved > tolerance), row)
            assert_flip(explainer, row, moved > tolerance)
            assert_flip(explainer, row, moved >= tolerance + 1, margin=1)
        level = reached(numbers, 0.9)
        assert np.array_equal(explainer.predict(POINTS), numbers)
        assert_flip(explainer, row, np.abs(numbers - level) <= tolerance, target=level)
        assert_flip(explainer, row, numbers >= level, target=Range(low=level))


def test_classes_are_renamed():
    explainer = explain(fitted("pure"), classes=["good", "bad"], threshold={"bad": 0.3})
    risky = fitted("pure").predict_proba(POINTS)[:, 1] >= 0.3
    assert np.array_equal(explainer.predict(POINTS), np.where(risky, "bad", "good"))


def test_a_level_is_found_to_the_last_float():
    levels = np.array([-1e-300, 0.0, 0.3, 1e20, -np.inf, np.inf])
    assert first_reaching(Link(), levels)[:4].tolist() == levels[:4].tolist()
    assert first_reaching(Link(), levels)[4:] == pytest.approx([-1e30, 1e30])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("words", {"threshold": 0.3}, "Write {'bad': 0.3} or {'good': 0.3}"),
        ("words", {"threshold": {"bda": 0.3}}, "bda"),
        ("words", {"threshold": {"bad": 0.3, "good": 0.5}}, "exactly one class"),
        ("words", {"classes": ["good", "bad"]}, "swap their meaning"),
        ("pure", {"classes": [1, 0]}, "swap their meaning"),
        ("pure", {"classes": {"good", "bad"}}, "list of names, in order"),
        ("pure", {"classes": [["good"], ["bad"]]}, "list of names, in order"),
        ("pure", {"threshold": [0.3, 0.6], "classes": ["a", "b"]}, "there are 3 outcomes"),
        ("pure", {"threshold": 30}, "between 0 and 1"),
        ("pure", {"threshold": "0.3"}, "Give a number"),
        ("pure", {"threshold": np.nan}, "Give a number"),
        ("pure", {"threshold": [0.6, 0.3]}, "from low to high"),
        ("pure", {"tolerance": 1}, "is for regressors"),
        ("three", {"threshold": 0.3}, "two classes, and this has 3"),
        ("no chances", {"threshold": 0.3}, "LinearSVC gives none"),
        ("mean", {}, "give a tolerance"),
        ("mean", {"tolerance": -1}, "0 or more"),
        ("mean", {"tolerance": 1, "threshold": 1}, "Give one kind"),
        ("mean", {"threshold": {"a": 1}}, "has no classes"),
    ],
)
def test_bad_settings_say_what_to_do(name, options, message):
    with pytest.raises(BadInput, match=message):
        explain(fitted(name), **options)


def test_bad_margins_and_targets_say_what_to_do():
    with pytest.raises(BadInput, match="through a softmax"):
        explain(fitted("three softmax")).why_not(ROWS[0], margin=0.1)
    explainer = explain(fitted("mean"), tolerance=0.1)
    with pytest.raises(BadInput, match="give a number"):
        explainer.why_not(ROWS[0], target="high")
    with pytest.raises(BadInput, match="smaller margin"):
        explainer.why_not(ROWS[0], target=1, margin=0.2)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "float32", "poisson":
        fitted(name).save_model(f"{name}.json")
    np.savetxt("rows.csv", ROWS, delimiter=",", header="0,1,2,3", comments="")

    def run(line, settings=""):
        (tmp_path / "settings.toml").write_text(settings)
        arguments = [*line.split(), "rows.csv", "--json", "--domain", "settings.toml"]
        result = CliRunner().invoke(commands, arguments)
        if result.exit_code:
            return result.stderr
        return [json.loads(line)["prediction"] for line in result.stdout.splitlines()]

    return run


def test_decisions_on_the_command_line(run):
    chances = fitted("float32").predict_proba(ROWS)
    risky = np.where(chances[:, 0] >= 0.3, "bad", "good").tolist()
    assert run("why float32.json --threshold 0.3") == (chances[:, 1] >= 0.3).tolist()
    assert run("why float32.json --threshold Bad=0.3 --classes bad,good") == risky
    stated = 'threshold = {bad = 0.3}\nclasses = ["bad", "good"]'
    assert run("why float32.json", stated) == risky
    assert run("why float32.json --threshold bad=0.99", stated) == ["good"] * len(ROWS)
    bands = "why-not float32.json --threshold 0=0.3,0.6"
    assert set(run(f"{bands} --classes yes,refer,no --target Refer")) == {"refer"}
    assert set(run(f"{bands} --target 2")) == {2}
    assert min(run("why-not poisson.json --target 1.5..", "tolerance = 0.1")) >= 1.5
    assert run("why-not poisson.json --tolerance 0.1 --target 1") == pytest.approx([1] * 5, abs=0.1)


@pytest.mark.parametrize(
    ("line", "settings", "message"),
    [
        ("why poisson.json", "", "give a --tolerance"),
        ("why float32.json --tolerance 1", "", "--tolerance is for regressors"),
        ("why float32.json --threshold 30%", "", "Write it as 0.3"),
        ("why float32.json --threshold bad=0.3", "", "--threshold names 'bad'"),
        ("why float32.json --classes a,b,c", "", "--classes is ['a', 'b', 'c']"),
        ("why float32.json", "[domain]\nthreshold = 0.3", "threshold is inside [domain]"),
        ("why float32.json", "threshold = true", "Give a number"),
        ("why float32.json", "trust_pickle = true", "Give --trust-pickle yourself"),
        ("why-not poisson.json --tolerance 1 --target 2..1", "", "from low to high"),
    ],
)
def test_errors_name_the_option_as_it_is_typed(run, line, settings, message):
    assert message in run(line, settings)


def test_a_numbered_band_does_not_read_as_a_prediction():
    rows = np.arange(40.0)[:, None]
    model = ensemble.ExtraTreesRegressor(1).fit(rows, rows[:, 0])
    explainer = Explainer(model, rows, threshold=[10, 30])
    assert str(explainer.why(rows[20])).startswith("Predicted band 1 (from 10, below 30) whenever")
    assert "makes it band 2 (from 30):" in str(explainer.why_not(rows[20], target=2))
