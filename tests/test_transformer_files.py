"""Prompts on the command line, pictures, and circuits in the JSON of EAP-IG."""

import csv
import json
import random

import matplotlib
import pandas as pd
import pytest
import tokenizers
import transformers
from click.testing import CliRunner
from tiny_transformers import VOCABULARY, inputs_for, one_by_one, tiny

from suffice import KL, BadInput, Circuits, LogitDifference
from suffice.cli.main import commands

matplotlib.use("agg")
WORDS = ["None", "NA", "1", "é", *(f"w{n}" for n in range(4, VOCABULARY))]
COLUMNS = "prompt", "counterfactual", "answer", "distractor"


def circuits_of(units, family="gpt2"):
    inputs, partners = inputs_for(family), inputs_for(family, 1)
    return Circuits(tiny(family), inputs, removed=partners, keeps=KL(0.1), units=units)


@pytest.fixture(scope="module")
def found():
    return {
        units: circuits_of(units).sufficient().find("quasi-minimal")
        for units in ("heads", "edges", "neurons", "blocks")
    }


@pytest.mark.parametrize("units", ["heads", "edges"])
def test_a_circuit_goes_to_eap_and_back(found, units, tmp_path):
    graph = found[units].to_eap(path := tmp_path / "circuit.json")
    assert json.loads(path.read_text()) == graph
    assert graph["cfg"] == {"n_layers": 2, "n_heads": 4, "d_model": 16, "parallel_attn_mlp": False}
    assert len(graph["nodes"]) == 12
    assert len(graph["edges"]) == 12 * 1 + 5 + 12 * 6 + 10 + 11
    assert circuits_of(units).read_eap(path) == found[units].units
    edges = circuits_of("edges")
    assert edges.sufficient().check(edges.read_eap(path)).score == pytest.approx(
        found[units].score, rel=1e-3
    )


def test_a_file_of_scores_gives_its_top(found):
    graph = found["edges"].to_eap()
    graph["edges"] = {
        name: {"score": score, "in_graph": False}
        for name, score in {"input->m0": 2.0, "m0->a1.h2<k>": -3, "m1->logits": 1.0}.items()
    }
    circuits = circuits_of("edges")
    assert circuits.read_eap(graph) == ()
    assert circuits.read_eap(graph, top=2) == ("input->m0", "m1->logits")
    assert circuits.read_eap(graph, top=1, absolute=True) == ("m0->a1.h2<k>",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cfg": {"n_layers": 12}}, "n_layers is 12, and the model's is 2"),
        ({"edges": []}, 'no object "edges"'),
        ({"edges": {"m1->m0": {"in_graph": True}}}, "which the model lacks"),
        ({"nodes": {"m0": True}}, 'no "in_graph"'),
        ({"nodes": {"m0": {"in_graph": True, "neurons": [1, 0]}}}, "output dimensions"),
    ],
)
def test_a_graph_of_something_else_is_refused(found, change, message):
    with pytest.raises(BadInput, match=message):
        circuits_of("edges").read_eap(found["edges"].to_eap() | change)


def test_what_the_format_cannot_hold_is_refused(found, tmp_path):
    with pytest.raises(BadInput, match="Read it with units='edges'"):
        circuits_of("heads").read_eap(found["edges"].to_eap())
    with pytest.raises(BadInput, match="heads or the edges"):
        found["neurons"].to_eap()
    (path := tmp_path / "deep.json").write_text("[" * 10**5)
    with pytest.raises(BadInput, match="nested more than"):
        circuits_of("heads").read_eap(path)


def test_pictures_show_the_members(found):
    labels = {units: {own.get_text() for own in found[units].plot().texts} for units in found}
    assert labels["heads"] == {f"{layer}.{head}" for layer, head in found["heads"].units}
    ends = {end for edge in found["edges"].units for end in edge.partition("<")[0].split("->")}
    assert labels["edges"] == ends
    assert found["edges"].to_dot().count(" -> ") == len(found["edges"].units)
    assert all(
        f'"{layer}:{head}"' in found["heads"].to_dot() for layer, head in found["heads"].units
    )
    matplotlib.pyplot.close("all")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder, draw, model = tmp_path_factory.mktemp("model"), random.Random(0), tiny("gpt2")
    words = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({w: n for n, w in enumerate(WORDS)}, "w4")
    )
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(folder)
    config = json.loads((folder / "tokenizer_config.json").read_text())
    model.config.tokenizer_class = config["tokenizer_class"]
    model.save_pretrained(folder)
    rows = []
    for length in [4, 5] * 4:
        pair = [draw.choices(range(VOCABULARY), k=length) for _ in range(2)]
        change = -one_by_one(model, pair).diff(dim=0)[0]
        ids = *pair, [change.argmax()], [change.argmin()]
        rows.append([" ".join(WORDS[at] for at in own) for own in ids])
    return str(folder), pd.DataFrame(rows, columns=COLUMNS)


@pytest.fixture
def run(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved[1].to_csv("prompts.csv", index=False)
    return lambda *arguments: CliRunner().invoke(commands, ["circuit", saved[0], *arguments])


def test_the_command_holds_a_quarter_back_and_says_so(run, tmp_path):
    result = run("prompts.csv", "--eap", "c.json", "--picture", "c.png", "--dot", "c.dot")
    assert result.exit_code == 0, result.output
    assert "Holding back 2 of the 8 prompts" in result.stderr
    assert "on the 6 given prompts" in result.stdout
    assert "on the 2 held-out prompts" in result.stdout
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")
    assert run("prompts.csv", "--check", "c.json", "--size", "irreducible").exit_code == 0
    assert run("prompts.csv", "--check", "c.json", "--units", "edges").exit_code == 0
    assert run("prompts.csv", "--check", "input->m0", "--units", "edges").exit_code == 1


@pytest.mark.parametrize("form", ["semicolons", "xlsx", "parquet"])
def test_the_command_answers_as_python_does(saved, run, form):
    folder, table = saved
    keeps = LogitDifference(table.answer, table.distractor, share=0.6)
    circuit = (
        Circuits(folder, table.prompt, removed=table.counterfactual, keeps=keeps)
        .sufficient()
        .find()
    )
    typed = table.rename(columns=str.title).assign(note="x, y").iloc[:, ::-1]
    if form == "semicolons":
        typed.to_csv(
            path := "p.csv",
            sep=";",
            encoding="utf-8-sig",
            quoting=csv.QUOTE_ALL,
            lineterminator="\r\n",
        )
    else:
        (typed.to_excel if form == "xlsx" else typed.to_parquet)(path := f"p.{form}")
    answer = json.loads(run(path, "--hold-back", "0", "--share", "0.6", "--json").stdout)
    assert answer["units"] == [list(own) for own in circuit.units]
    assert answer["score"] == pytest.approx(circuit.score)


@pytest.mark.parametrize(
    "options",
    [
        "--kl 0.2 --removed mean --units blocks",
        "--top --removed bare.csv --size quasi-minimal --positions=-1,2",
        "--kl 0.2 --removed zero --kind ablation --held-out bare.csv",
        "--top --removed zero --kind gnostic --level 0.1 --units neurons",
    ],
)
def test_some_criteria_need_prompts_alone(saved, run, options):
    saved[1][["prompt"]].to_csv("bare.csv", index=False)
    result = run("bare.csv", *options.split())
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ({"counterfactual": "w5"}, "", "does not align"),
        ({"answer": "w5 w6"}, "", "is 2 tokens"),
        ({"answer": ""}, "", "row 0 has no answer"),
        ({"counterfactual": None}, "", "--removed zero or mean needs no counterfactual"),
        ({}, "--radius 1", "--radius does not go with"),
        ({}, "--kl 1 --share 0.5", "--share does not go with --kl"),
        ({}, "--device abacus", "cannot be used"),
        ({}, "--units neurons --eap c.json", "heads or edges"),
    ],
)
def test_the_command_explains_bad_input(saved, run, cells, options, message):
    saved[1].assign(**cells).dropna(axis=1).to_csv("bad.csv", index=False)
    result = run("bad.csv", *options.split())
    assert result.exit_code == 2
    assert message in result.stderr
