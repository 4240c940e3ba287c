"""Records of circuits: true ones verify, and an edited one does exactly where it is still true."""

import json
import pickle
from itertools import combinations, product
from pathlib import Path

import circuit_reference as truth
import numpy as np
import pandas as pd
import pytest
import torch
from click.testing import CliRunner
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import suffice
from suffice import BadInput, Circuits, Mean, Range, verify
from suffice.cli.main import commands

V1 = Path(__file__).parent / "records_v1"
BITS = json.loads((V1 / "network.json").read_text())
EVERY = [list(own) for own in product((0, 1), repeat=3)]
X, y = load_iris(return_X_y=True, as_frame=True)
ROWS = X.iloc[::25]
FITTING = {"solver": "lbfgs", "tol": 1e-2, "max_iter": 2000, "random_state": 1}


@pytest.fixture(scope="module")
def model():
    return MLPClassifier((6, 4), **FITTING).fit(X, y)


def saved(answer):
    return json.loads(json.dumps(answer.record()))


def edited(record, **claim):
    return record | {"claim": record["claim"] | claim}


def failure(verification):
    return next((c.part for c in verification.records[0].checks if c.holds is False), None)


def answers(circuits, source):
    some = circuits.units[:4]
    for kind in [
        circuits.sufficient(),
        circuits.sufficient(max_width=1),
        circuits.ablation("some", True, among=iter(some)),
        circuits.clamping("5/2"),
        circuits.patching(source),
        circuits.necessary(True, among=some),
    ]:
        yield from (kind.find(size) for size in ("quasi-minimal", "smallest"))
        yield from (kind.find(at_most=1), kind.find("minimal", exactly=3), *kind.all(at_most=2))
        yield from (kind.check(circuits.units[:2]), kind.check(circuits.units, "minimal"))
    yield from (circuits.is_robust(0), circuits.is_robust(2, among=some))


@pytest.mark.parametrize(
    "setting",
    [
        {},
        {"removed": "mean", "domain": {0: suffice.OneOf(1)}},
        {"inputs": EVERY[1:5], "removed": EVERY[4:], "units": [(1, 0), (1, 1), (1, 3), (2, 0)]},
        {"inputs": EVERY[2:4], "removed": Mean(EVERY[:3]), "data": EVERY[:3]},
    ],
)
def test_every_answer_verifies(setting):
    records = [saved(own) for own in answers(Circuits(BITS, **setting), EVERY[3:4])]
    assert verify(records, BITS, reference=setting.get("data")).holds is True


def test_an_edited_claim_holds_exactly_where_it_is_true():
    world = truth.World(truth.layers_of(BITS), EVERY, truth.as_bits)
    subsets = [own for size in range(7) for own in combinations(world.hidden, size)]
    right = world.predict(world.rows, {})
    zeroed = ((own, dict.fromkeys({*world.hidden} - {*own}, 0)) for own in subsets)
    valid = [set(own) for own, gone in zeroed if (world.predict(world.rows, gone) == right).all()]
    least, record = min(map(len, valid)), saved(Circuits(BITS).sufficient().find())
    seen = set()
    for own in subsets:
        parts = [other for other in valid if other < set(own)]
        has = {
            "valid": True,
            "irreducible": all(len(part) < len(own) - 1 for part in parts),
            "minimal": not parts,
            "smallest": len(own) == least,
        }
        for guarantee, true in has.items():
            claim = {"units": [*map(list, own)], "guarantee": guarantee, "breaking_point": None}
            expected = "valid" if set(own) not in valid else None if true else guarantee
            assert failure(verify(edited(record, **claim), BITS)) == expected
            seen.add(expected)
    assert seen == {None, *has}
    for bound in range(7):
        found = verify(edited(record, lower_bound=bound, guarantee="valid"), BITS)
        assert failure(found) == (None if bound <= least else "lower bound")
        none = dict.fromkeys(["units", "guarantee", "breaking_point"]) | {"lower_bound": 0}
        found = verify(edited(record, exists=False, at_most=bound, **none), BITS)
        assert failure(found) == (None if bound < least else "impossible")


def test_forgeries_of_a_fitted_network(model):
    circuits = Circuits(model, ROWS, held_out=X)
    record = saved(found := circuits.sufficient().find("smallest"))
    assert verify(record, model).holds is True
    assert record["claim"]["inputs"] == ROWS.to_numpy().tolist()
    assert (record["domain"], record["reference"]) == ({}, None)
    units, every = record["claim"]["units"], [*map(list, circuits.units)]
    spare = next(own for own in every if circuits.sufficient().check({*circuits.units} - {(*own,)}))
    forged = {
        "valid": edited(record, units=units[1:], breaking_point=None),
        "smallest": edited(record, units=every, breaking_point=None),
        "breaking point": edited(record, units=every, guarantee="valid", breaking_point=spare),
        "lower bound": edited(record, lower_bound=len(units) + 1),
    }
    assert [failure(verify(own, model)) for own in forged.values()] == list(forged)
    assert failure(verify(edited(record, at_most=len(units) - 1), model)) == "valid"
    padded = edited(record, units=[[0, 0], *units], lower_bound=len(units) + 1)
    assert failure(verify(padded, model)) == "valid"
    other = MLPClassifier((6, 4), **FITTING | {"random_state": 2}).fit(X, y)
    assert failure(verify(record, other)) == "model"
    for verdict in circuits.sufficient().check(found.units[1:]), circuits.is_robust(0):
        assert verify(own := saved(verdict), model).holds is True
        assert failure(verify(edited(own, holds=not verdict.holds), model)) == "claim"
    assert verify(record, model, effort=0).holds is None
    assert verify(saved(circuits.sufficient().find(at_most=2, effort=0)), model).holds is None


def test_a_region_cannot_be_widened(model):
    rows = ROWS.iloc[[0, 2]]
    found = Circuits(model, rows, radius=0.02, data=X[1:50]).sufficient().find()
    record = saved(found)
    assert verify(record, model).holds is verify(record, model, reference=X[1:50]).holds is True
    wider = record["settings"] | {"radius": dict.fromkeys(X, 3)}
    assert failure(verify(record | {"settings": wider}, model)) == "valid"

    box = {name: Range(value - 0.05, value + 0.05) for name, value in X.iloc[0].items()}
    record = saved(Circuits(model, domain=box).sufficient().find())
    assert verify(record, model).holds is True
    wider = {name: own | {"high": 8} for name, own in record["domain"].items()}
    assert failure(verify(record | {"domain": wider}, model)) == "valid"


def test_a_mean_over_other_rows_needs_the_reference(model):
    record = saved(Circuits(model, ROWS, removed=Mean(X), data=X).sufficient().find())
    assert len(json.dumps(record)) < 1500
    assert verify(record, model).holds is None
    assert verify(record, model, reference=X).holds is True


def test_pipelines_regressors_and_images():
    table = X.assign(soil=np.resize(["clay", "sand", "loam"], 150), owner=np.arange(150) + 7000)
    steps = make_column_transformer((StandardScaler(), list(X)), (OneHotEncoder(), ["soil"]))
    names = np.array(["a", "b", "c"])[y]
    torch.manual_seed(0)
    layers = torch.nn.Flatten(), torch.nn.Linear(4, 5), torch.nn.ReLU(), torch.nn.Linear(5, 3)
    for own, rows, options in [
        (make_pipeline(steps, MLPClassifier((5,), **FITTING)).fit(table, names), table[::25], {}),
        (MLPRegressor(hidden_layer_sizes=(5,), **FITTING).fit(X, y), ROWS, {"tolerance": 0.4}),
        (torch.nn.Sequential(*layers).eval(), 9 * torch.randn(6, 1, 2, 2), {}),
    ]:
        record = saved(Circuits(own, rows, **options).sufficient().find("minimal"))
        assert 7025 not in record["claim"]["inputs"][1]
        assert verify(record, own).holds is True


def test_a_pickled_answer_saves_itself(tmp_path):
    verdict = Circuits(BITS, EVERY[:3]).sufficient().check([(1, 0)])
    pickle.loads(pickle.dumps(verdict)).save(tmp_path / "verdict.json", label="first")
    assert verdict.record("first", proof=True) == json.loads(
        (tmp_path / "verdict.json").read_text()
    )


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda m: Circuits(m, ROWS, keeps=suffice.KL(0.1)).sufficient().find(), "Leave keeps out"),
        (lambda m: Circuits(m, ROWS, removed=Mean(X)).is_robust(1), "same rows as data"),
        (lambda m: Circuits(m, ROWS).robustness(), "find, all, check and is_robust"),
        (lambda m: Circuits(m, ROWS).gnostic(ROWS, None, 1), "find, all, check and is_robust"),
    ],
)
def test_what_has_no_record_says_so(model, ask, message):
    with pytest.raises(suffice.SufficeError, match=f"has no record.*{message}"):
        ask(model).record()


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ({"sets": "agreement"}, "claim.sets"),
        ({"options": {"max_width": None}}, "lacks 'max_depth'"),
        ({"units": [[1, 0], [1, 0]], "breaking_point": None}, "twice"),
        ({"neurons": [[9, 9]]}, "no such neuron"),
        ({"inputs": [[0, 1]]}, "one value for each column"),
        ({"inputs": [[0, 1, 2]]}, "takes no 2"),
        ({"inputs": None}, "domain lacks"),
        ({"removed": "mean of the reference"}, "does not describe"),
    ],
)
def test_damage_is_named(claim, message):
    with pytest.raises(BadInput, match=message):
        verify(edited(saved(Circuits(BITS, EVERY).sufficient().find()), **claim), BITS)


def test_a_tolerance_beyond_floats_is_refused():
    record = saved(Circuits(BITS, EVERY).sufficient().find())
    with pytest.raises(BadInput, match="tolerance is"):
        verify(record | {"settings": record["settings"] | {"tolerance": "9" * 400}}, BITS)


def run(*arguments):
    result = CliRunner().invoke(commands, list(map(str, arguments)))
    return result.exit_code, result.output


def test_the_commands(tmp_path):
    network, path = V1 / "network.json", tmp_path / "record.json"
    pd.DataFrame(EVERY[2:], columns=list("abc")).to_csv(rows := tmp_path / "rows.csv", index=False)
    for line in "--size smallest", "--check 1:0", "--robust 1", "--all --size valid":
        assert run("circuit", network, rows, *line.split(), "--record", path, "--overwrite")[0] < 2
        assert run("verify", path, network)[0] == 0
    assert len(path.read_text().splitlines()) > 1
    assert "--overwrite" in run("circuit", network, rows, "--record", path)[1]
    assert "does not go with --count" in run("circuit", network, rows, "--count", "--record=x")[1]


def test_records_of_version_1_still_verify():
    """These files are never made again: every release must open them as they are."""
    status, output = run("verify", V1 / "circuits.jsonl", V1 / "network.json", "--quiet")
    assert (status, output) == (0, "8 records: 8 verified.\n")
