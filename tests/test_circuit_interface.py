"""What a user does with circuits: mistakes, other inputs, files and the command line."""

import json
import re
import sys
from pathlib import Path

import circuit_reference as truth
import joblib
import numpy as np
import onnxruntime
import pytest
from click.testing import CliRunner
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import suffice
from suffice.cli.main import commands
from suffice.engines.neurons.trial import ListedTrial

X, y = load_iris(return_X_y=True, as_frame=True)
ROWS, OTHERS = X.iloc[::10], X.iloc[5::10]
XOR = {
    "type": "mlp",
    "weights": [[[1, 1], [1, 1], [1, 0]], [["1/2", -1, 0]]],
    "biases": [[0, -1, 0], [0]],
}


def fitted():
    return MLPClassifier((10, 6), solver="lbfgs", tol=1e-2, max_iter=2000, random_state=1)


@pytest.fixture(scope="module")
def model():
    return fitted().fit(X, y)


def with_only(model, units, rows):
    layers = list(zip(model.coefs_, model.intercepts_, strict=True))
    world = truth.World(layers, rows.to_numpy(), truth.as_class)
    return world.predict(world.rows, dict.fromkeys({*world.hidden} - {*units}, 0)).ravel()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda m: suffice.Circuits(m, ROWS).sufficient().check([(1, 10)]), "no such neuron"),
        (lambda m: suffice.Circuits(m, ROWS).sufficient().check((1, 2)), r"Give \(layer, index\)"),
        (lambda m: suffice.Circuits(m, ROWS, units=[(0, 1)]), "no hidden neuron"),
        (lambda m: suffice.Circuits(m, ROWS).ablation(among=[(3, 0)]), "an output"),
        (lambda m: suffice.Circuits(m, np.zeros((2, 3))), "4"),
        (lambda m: suffice.Circuits(m).sufficient().find(), "no domain"),
        (lambda m: suffice.Circuits(m, radius=0.1), "radius needs inputs"),
        (lambda m: suffice.Circuits(m, ROWS).sufficient().find("tiny"), "smallest"),
        (lambda m: suffice.Circuits(m, ROWS).sufficient().find(at_most=-1), "whole number"),
        (lambda m: suffice.Circuits(m, ROWS).sufficient().find(at_most=1, exactly=1), "either"),
        (lambda m: suffice.Circuits(m, ROWS).ablation("all"), "every"),
        (lambda m: suffice.Circuits(m, ROWS).clamping(np.nan).find(), "finite number"),
        (lambda m: suffice.Circuits(m, ROWS).patching(ROWS[:2]).find(), "one for each"),
        (lambda m: suffice.Circuits(m, ROWS, removed="median"), "mean"),
        (lambda m: suffice.Circuits(m, ROWS, removed=OTHERS, held_out=OTHERS), "of their own"),
        (lambda m: suffice.Circuits(LogisticRegression(C=0.01).fit(X, y), ROWS), "no neurons"),
    ],
)
def test_mistakes_are_named(model, ask, message):
    with pytest.raises(suffice.SufficeError, match=message):
        ask(model)


def test_held_out_inputs_are_scored(model):
    circuits = suffice.Circuits(model, ROWS, held_out=X)
    found = circuits.sufficient().find("smallest")
    share = (with_only(model, found.units, X) == model.predict(X)).mean()
    assert found.score == 1 > share
    assert found.held_out_score == circuits.agreement(found, X) == pytest.approx(share)
    assert circuits.agreement(list(found.units), X) == pytest.approx(share)
    assert json.loads(json.dumps(found.to_dict()))["held_out_score"] == pytest.approx(share)
    assert "untested" in str(suffice.Circuits(model, ROWS).sufficient().find())


def test_one_class_is_called_trivial(model):
    assert "trivially small" in str(suffice.Circuits(model, X[:5]).sufficient().find())
    assert "trivial" not in str(suffice.Circuits(model, ROWS).sufficient().find())


def test_ctrl_c_gives_the_best_so_far(model, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(ListedTrial, "_swapped", interrupt)
    found = suffice.Circuits(model, ROWS).sufficient().find("smallest")
    assert (found.interrupted, found.complete, found.guarantee) == (True, False, "valid")
    assert (with_only(model, found.units, ROWS) == model.predict(ROWS)).all()


@pytest.mark.parametrize("removed", ["zero", "mean", OTHERS[:1]])
def test_a_pruned_network_runs_alone(model, removed, tmp_path):
    circuits = suffice.Circuits(model, ROWS, removed=removed)
    pruned = (found := circuits.sufficient().find()).pruned()
    assert sum(map(len, pruned.neurons)) == len(found.units)
    assert (pruned.predict(ROWS) == model.predict(ROWS)).all()
    assert (pruned.predict(X) == model.predict(X)).mean() == circuits.agreement(found, X)
    pruned.save(path := tmp_path / "pruned.onnx")
    (scores,) = onnxruntime.InferenceSession(path).run(None, {"rows": X.to_numpy(np.float32)})
    assert scores == pytest.approx(pruned.scores(X), abs=1e-3)


def test_a_pipeline_keeps_its_steps(tmp_path):
    model = make_pipeline(StandardScaler(), fitted()).fit(X, np.array(["a", "b", "c"])[y])
    pruned = suffice.Circuits(model, ROWS).sufficient().find().pruned()
    assert (pruned.predict(ROWS) == model.predict(ROWS)).all()
    with pytest.raises(suffice.BadInput, match="pipeline's steps"):
        pruned.save(tmp_path / "pruned.onnx")


def test_the_picture_and_the_graph_mark_the_members(model):
    found = suffice.Circuits(model, ROWS).sufficient().find()
    filled = re.findall(r'"(\d+):(\d+)" \[style=filled', dot := found.to_dot())
    assert tuple((int(a), int(b)) for a, b in filled) == found.units
    ends = {(int(a), int(b)) for a, b in re.findall(r'"([12]):(\d+)"', dot)}
    assert ends == set(found.units)
    dots = [len(own.get_offsets()) for own in found.plot().collections[1:]]
    assert dots[::2] == [4, 10, 6, 3]
    assert sum(dots[1::2]) == len(found.units)


@pytest.fixture
def run(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    joblib.dump(model, "iris.joblib")
    Path("xor.json").write_text(json.dumps(XOR))
    ROWS.to_csv("rows.csv", index=False)
    OTHERS.to_csv("others.csv", index=False)
    X[:1].to_csv("one.csv", index=False)

    def invoke(line):
        line = line.replace("iris", "iris.joblib rows.csv --trust-pickle")
        return CliRunner().invoke(commands, ["circuit", *line.split()])

    return invoke


@pytest.mark.parametrize(
    ("line", "ask"),
    [
        ("--size smallest", lambda c: c.sufficient().find("smallest")),
        ("--max-width 3 --count", lambda c: c.sufficient(max_width=3).count()),
        ("--kind ablation --on some", lambda c: c.ablation("some").find()),
        ("--kind clamping --value 9 --at-most 2", lambda c: c.clamping(9).find(at_most=2)),
        ("--kind patching --source one.csv", lambda c: c.patching(X[:1]).find()),
        ("--kind Necessary --each", lambda c: c.necessary(each=True).find()),
        ("--robustness --among 1:0,(2,1)", lambda c: c.robustness(among=[(1, 0), (2, 1)])),
        ("--kind gnostic --level 1 --off one.csv", lambda c: c.gnostic(ROWS, X[:1], 1.0)),
    ],
)
def test_the_command_asks_what_python_does(model, run, line, ask):
    result = run(f"iris {line}")
    assert (result.exit_code, result.stdout) == (0, f"{ask(suffice.Circuits(model, ROWS))}\n")


def test_the_command_takes_tables_and_rows(model, run):
    answer = json.loads(
        run("iris --rows 0..3,9-14 --removed MEAN --held-out others.csv --json").stdout
    )
    rows = ROWS.iloc[[0, 1, 2, 3, *range(9, 15)]]
    right = suffice.Circuits(model, rows, removed="mean", held_out=OTHERS).sufficient().find()
    assert answer | {"seconds": 0} == right.to_dict() | {"seconds": 0}


def test_exit_statuses(run):
    assert run("xor.json --global --check 1:0,1:1").exit_code == 0
    assert "[1, 1]" in (refuted := run("xor.json --global --check 1:0")).stdout
    assert refuted.exit_code == 1
    assert run("iris --size smallest --effort 3").exit_code == 3
    assert len(run("xor.json --global --all --size valid --json").stdout.splitlines()) == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("xor.json", "either DATA"),
        ("iris --check 1:99", "no such neuron"),
        ("iris --check one", "LAYER:INDEX"),
        ("iris --rows 15", "up to 14"),
        ("iris --value 1", "--value does not go with --kind sufficient"),
        ("iris --kind clamping", "needs --value"),
        ("iris --count --dot out.dot", "--dot does not go with --count"),
        ("iris --picture out.txt", ".png"),
        ("iris --dot one.csv", "--overwrite"),
        ("iris --dot rows.csv --overwrite", "something else"),
    ],
)
def test_the_command_names_mistakes(run, line, message):
    result = run(line)
    assert result.exit_code == 2
    assert message in result.stderr


def test_the_command_writes_files(run):
    assert run("xor.json --global --dot c.dot --picture c.png --pruned c.json").exit_code == 0
    assert Path("c.dot").read_text().startswith("digraph")
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")
    pruned = json.loads(Path("c.json").read_text())
    assert pruned == {**XOR, "weights": [[[1, 1], [1, 1]], [["1/2", -1]]], "biases": [[0, -1], [0]]}


def test_a_missing_extra_names_its_libraries(model, tmp_path, monkeypatch):
    """And never suffice itself, which is not on PyPI."""
    pruned = suffice.Circuits(model, ROWS).sufficient().find().pruned()
    for name in "onnx", "torch":
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(suffice.BadInput, match=r"pip install onnx$"):
        pruned.save(tmp_path / "pruned.onnx")
    with pytest.raises(suffice.UnsupportedModel, match=r'pip install torch "transformers>=5"$'):
        suffice.Circuits("gpt2", ["A prompt"])
