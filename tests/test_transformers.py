"""Circuits of torch modules, against plain passes of the unchanged model."""

import gc
import itertools
import json
import pickle
import random
import weakref
from functools import cached_property

import numpy as np
import pytest
import torch
import transformers
from tiny_transformers import (
    DECODERS,
    FAMILIES,
    activations,
    divergence,
    inputs_for,
    lead_task,
    one_by_one,
    patched,
    tiny,
    with_weights_zeroed,
)
from torch import nn

import suffice
from benchmarks.plain_patching import EdgePatcher, NodePatcher
from benchmarks.prompt_tasks import indirect_object
from suffice import KL, BadInput, Circuits, HeldOut, LogitDifference, Mean, UnsupportedModel
from suffice.engines.transformer import batches

EVEN = (6,) * 5


def close(value):
    return pytest.approx(value, rel=2e-3, abs=2e-5)


def samples(units, count=3, seed=0):
    draw = random.Random(seed)
    return [draw.sample(units, draw.randrange(1, len(units))) for _ in range(count)]


def scores(circuits, units):
    return circuits.sufficient().check(units).score


class World:
    """A model with counterfactuals, and the share that a plain pass gives any set."""

    def __init__(
        self, family="gpt2", units="heads", seed=0, share=0.7, lengths=(6, 4, 7, 6), **own
    ):
        self.model, self.units = tiny(family, seed), units
        self.inputs, self.partners = (inputs_for(family, seed + n, lengths) for n in (0, 50))
        self.keeps, self.share_of = lead_task(self.model, self.inputs, self.partners, share)
        self.circuits = Circuits(
            self.model, self.inputs, removed=self.partners, keeps=self.keeps, units=units, **own
        )

    def share(self, kept, positions=slice(None)):
        logits = patched(self.model, self.units, self.inputs, self.fills, kept, positions)
        return self.share_of(logits)

    @cached_property
    def fills(self):
        return [activations(self.model, self.units, row) for row in self.partners]


@pytest.mark.parametrize("units", ["heads", "neurons"])
@pytest.mark.parametrize("family", FAMILIES)
def test_removal_is_what_plain_passes_give(family, units):
    world = World(family, units, batch_size=3)
    model, inputs = world.model, world.inputs
    zeroed = Circuits(model, inputs, units=units, keeps=KL(0.1))
    assert len(zeroed.units) == {"heads": 8, "neurons": 24}[units]
    for kept in samples(zeroed.units, 2):
        logits = one_by_one(with_weights_zeroed(model, units, kept), inputs)
        assert scores(zeroed, kept) == close(divergence(logits, one_by_one(model, inputs)))
        assert scores(world.circuits, kept) == close(world.share(kept))


@pytest.mark.parametrize(
    ("family", "units", "positions", "room"),
    [
        ("gpt2", "heads", None, batches.STORE_BYTES),
        ("gpt2", "neurons", [3, -1], batches.STORE_BYTES),
        ("llama", "heads", [3, -1], 0),
        ("qwen3", "neurons", None, batches.STORE_BYTES),
    ],
)
def test_passes_that_build_on_earlier_ones_are_plain_ones(
    family, units, positions, room, monkeypatch
):
    monkeypatch.setattr(batches, "STORE_BYTES", room)
    world = World(family, units, positions=positions)
    trial, draw = world.circuits.sufficient()._make(), random.Random(0)
    assert trial._fastest is not trial._surest
    gates = np.zeros(trial.size)
    for _ in range(12):
        gates = abs(gates - np.eye(trial.size)[draw.randrange(trial.size)])
        kept = set(itertools.compress(world.circuits.units, gates))
        score = trial.judge.read(trial._sweep(trial._fastest, gates, None)[0]).score
        assert score == close(world.share(kept, positions or slice(None)))


@pytest.mark.parametrize(("family", "seed"), [("gpt2", 1), ("bert", 3)])
def test_guarantees_hold_by_brute_force(family, seed):
    world = World(family, seed=seed, lengths=(5,))
    heads = world.circuits.units
    every = (set(own) for size in range(9) for own in itertools.combinations(heads, size))
    valid = [own for own in every if world.share(own) >= 0.7]
    kind = world.circuits.sufficient()
    assert kind.count().lower == len(valid)
    for size in "quasi-minimal", "irreducible", "minimal", "smallest":
        circuit = kind.find(size)
        assert circuit.complete
        assert (units := set(circuit.units)) in valid
        assert not units or units - {circuit.breaking_point} not in valid
        if size != "quasi-minimal":
            assert not any(units - {own} in valid for own in units)
        if size in ("minimal", "smallest"):
            assert not any(own < units for own in valid)
    assert len(units) == min(map(len, valid))


def test_ablation_clamping_patching_and_robustness():
    world = World("llama", share=0.6)
    circuits, heads = world.circuits, set(world.circuits.units)
    harmful = [
        set(own)
        for size in range(3)
        for own in itertools.combinations(heads, size)
        if world.share(heads - set(own)) < 0.6
    ]
    assert set(circuits.ablation().find("smallest").units) in harmful
    assert len(circuits.ablation().find("smallest").units) == len(harmful[0])
    assert circuits.robustness().lower == len(harmful[0]) - 1
    assert set(circuits.is_robust(2).units) in harmful

    clamped = circuits.clamping(2.5).find()
    twos = [[torch.full((1, len(row), 24), 2.5)] * 2 for row in world.inputs]
    logits = patched(world.model, "heads", world.inputs, twos, heads - set(clamped.units))
    assert clamped.score == close(world.share_of(logits))
    assert clamped.score < 0.6

    patch = circuits.patching(world.partners).find()
    assert 1 - world.share(heads - set(patch.units)) == close(patch.score)
    assert patch.score >= 0.6


def test_means_are_taken_position_by_position():
    model, inputs, others = tiny("gpt2"), inputs_for("gpt2", 0), inputs_for("gpt2", 1, (7, 7, 3))
    seen = [activations(model, "heads", row) for row in others]
    means = [
        torch.stack(
            [
                torch.stack([own[n][0, at] for own in seen if at < own[n].shape[1]]).mean(0)
                for at in range(7)
            ]
        )
        for n in range(2)
    ]
    fills = [[own[None, : len(row)] for own in means] for row in inputs]
    circuits = Circuits(model, inputs, removed=Mean(others), keeps=KL(0.1))
    for kept in samples(circuits.units):
        logits = patched(model, "heads", inputs, fills, kept)
        assert scores(circuits, kept) == close(divergence(logits, one_by_one(model, inputs)))


@pytest.mark.parametrize("family", ["gpt2", "llama", "bert", "vit"])
def test_a_removed_block_is_skipped(family):
    model, inputs = tiny(family), inputs_for(family)
    score = scores(Circuits(model, inputs, units="blocks", keeps=KL(0.1)), [0])
    whole = one_by_one(model, inputs)
    blocks = next(own for own in model.modules() if isinstance(own, nn.ModuleList))
    del blocks[1]
    assert score == close(divergence(one_by_one(model, inputs), whole))


def test_edges_of_gpt2_are_patched_as_a_plain_graph_does():
    world = World(units="edges", lengths=EVEN, batch_size=3)
    plain = EdgePatcher(world.model, torch.tensor(world.inputs), torch.tensor(world.partners))
    assert torch.allclose(plain.whole, one_by_one(world.model, world.inputs), atol=1e-4)
    kind = world.circuits.sufficient()
    for kept in samples(world.circuits.units, 12):
        for own in kept, kept[1:]:  # The second pass builds on the first.
            assert kind.check(own).score == close(world.share_of(plain.logits(own)))
    circuit = kind.find()
    assert circuit.guarantee == "irreducible"
    assert world.share_of(plain.logits(circuit.units)) >= 0.7
    for edge in circuit.units:
        assert world.share_of(plain.logits(set(circuit.units) - {edge})) < 0.7


@pytest.mark.parametrize("family", DECODERS[1:])
def test_with_grouped_queries_each_head_has_edges_of_its_own(family):
    """The value of one head reads the counterfactual embedding, and its group's other does not."""
    world = World(family, "edges")
    model, block = world.model, world.model.model.layers[0]
    rest = [edge for edge in world.circuits.units if edge != "input->a0.h1<v>"]
    fills = []
    for row, partner in zip(world.inputs, world.partners, strict=True):
        other = block.input_layernorm(model.model.embed_tokens(torch.tensor([partner])))
        with block.self_attn.v_proj.register_forward_pre_hook(lambda *_, other=other: (other,)):
            fills.append(activations(model, "heads", row))
    kept = set(np.ndindex(2, 4)) - {(0, 1)}
    logits = patched(model, "heads", world.inputs, fills, kept)
    assert scores(world.circuits, rest) == close(world.share_of(logits))


@pytest.mark.parametrize("removed", ["zero", "mean"])
@pytest.mark.parametrize("positions", [None, [1, -1]])
def test_to_cut_all_edges_out_of_a_head_is_to_remove_it(removed, positions):
    options = {"removed": removed, "keeps": KL(0.1), "positions": positions}
    heads, edges = (
        Circuits(tiny("llama"), inputs_for("llama"), units=own, **options)
        for own in ("heads", "edges")
    )
    gone = (0, 2), (1, 0)
    rest = [own for own in edges.units if not own.startswith(("a0.h2->", "a1.h0->"))]
    assert scores(edges, rest) == close(scores(heads, set(heads.units) - set(gone)))


@pytest.mark.parametrize("units", ["heads", "neurons", "edges"])
def test_slopes_are_those_of_the_share(units):
    world = World("llama", units, lengths=EVEN)
    world.model.double()
    trial = (
        Circuits(world.model, world.inputs, removed=world.partners, keeps=world.keeps, units=units)
        .sufficient()
        ._make()
    )
    gates = np.random.default_rng(0).uniform(0.3, 1, trial.size)
    way = np.random.default_rng(1).normal(size=trial.size) * 1e-4
    slope = trial._sweep(trial._fastest, gates, None, learning=True)[1]
    ahead, behind = (trial._sweep(trial._fastest, gates + own, None)[0] for own in (way, -way))
    assert -np.diff(ahead - behind).sum() / 2 == pytest.approx(slope @ way, rel=0.02)


def test_channels_of_any_module_are_units():
    torch.manual_seed(0)
    layers = (
        nn.Conv2d(1, 4, 3),
        nn.GELU(),
        nn.Conv2d(4, 5, 3),
        nn.Tanh(),
        nn.Flatten(),
        nn.Linear(20, 3),
    )
    model, images = nn.Sequential(*layers), 3 * torch.randn(12, 1, 6, 6)
    circuit = Circuits(model, images, units=["1", "3"]).sufficient().find("minimal")

    def classes(kept):
        values = images
        for name, layer in model.named_children():
            values = layer(values)
            if name in "13":
                values = (
                    values
                    * torch.tensor([(name, at) in kept for at in range(values.shape[1])])[
                        :, None, None
                    ]
                )
        return values.argmax(1).tolist()

    assert classes(circuit.units) == model(images).argmax(1).tolist()
    assert all(
        classes(set(circuit.units) - {own}) != classes(circuit.units) for own in circuit.units
    )
    assert '"1:' in circuit.to_dot()
    with pytest.raises(UnsupportedModel, match="name the submodules"):
        Circuits(model, images)


def test_gnostic_neurons_fire_on_one_group_alone():
    model, (on, off) = tiny("gpt2"), (inputs_for("gpt2", seed, (5,)) for seed in (0, 1))
    firing = [
        torch.stack(
            [torch.cat([own[0, -1] for own in activations(model, "neurons", row)]) for row in rows]
        )
        >= 0.1
        for rows in (on, off)
    ]
    expected = tuple(
        divmod(at, 12) for at in (firing[0].all(0) & ~firing[1].any(0)).nonzero().ravel().tolist()
    )
    circuits = Circuits(model, on, units="neurons", keeps="top")
    assert circuits.gnostic(on, off, 0.1).units == expected != ()


def test_criteria():
    model, inputs = tiny("gpt2"), inputs_for("gpt2")
    whole = one_by_one(model, inputs)

    def found(keeps):
        units = Circuits(model, inputs, keeps=keeps).sufficient().find().units
        return one_by_one(with_weights_zeroed(model, "heads", units), inputs)

    assert torch.equal(found("top").argmax(1), whole.argmax(1))
    assert (found(lambda own, target: (own - target).abs().max() < 2.5) - whole).abs().max() < 2.5
    logits = found(KL(0.3, each=True))
    assert max(divergence(logits[[at]], whole[[at]]) for at in range(5)) <= 0.3
    columns = torch.stack([whole.argmax(1), whole.argmin(1)], 1)
    logits = found(LogitDifference(*columns.T, share=0.8, two_sided=True, each=True))
    shares = logits.gather(1, columns).diff() / whole.gather(1, columns).diff()
    assert ((shares - 1).abs() <= 0.2).all()


def test_held_out_prompts_are_scored_and_their_lack_is_said():
    world = World()
    assert "untested on other inputs" in str(world.circuits.sufficient().find())
    inputs, partners = inputs_for("gpt2", 7), inputs_for("gpt2", 8)
    keeps, share_of = lead_task(world.model, inputs, partners)
    circuit = World(held_out=HeldOut(inputs, partners, keeps)).circuits.sufficient().find()
    fills = [activations(world.model, "heads", row) for row in partners]
    logits = patched(world.model, "heads", inputs, fills, circuit.units)
    assert circuit.held_out_score == close(share_of(logits))
    assert circuit.held_out_score == close(
        world.circuits.agreement(circuit, inputs, partners, keeps)
    )
    assert "5 held-out prompts" in str(circuit)


def hooks_on(model):
    return sum(len(own._forward_hooks) + len(own._forward_pre_hooks) for own in model.modules())


@pytest.mark.parametrize("family", ["gpt2", "bert"])
@pytest.mark.parametrize("failure", [KeyboardInterrupt, ZeroDivisionError])
def test_the_model_is_left_as_found_however_a_search_ends(family, failure, monkeypatch):
    world = World(family)
    model, before = world.model.train(), hooks_on(world.model)
    next(model.parameters()).requires_grad_(False)
    norm = [own for own in model.modules() if isinstance(own, nn.LayerNorm)][-1]
    calls, forward = itertools.count(), norm.forward

    def failing(values):
        if next(calls) == 4:
            raise failure
        return forward(values)

    monkeypatch.setattr(norm, "forward", failing)
    if failure is ZeroDivisionError:
        with pytest.raises(failure):
            world.circuits.sufficient().find()
    else:
        circuit = world.circuits.sufficient().find()
        assert circuit.interrupted
        assert not circuit.complete
    assert hooks_on(model) == before
    assert all(own.training for own in model.modules())
    assert all(own.grad is None for own in model.parameters())
    assert [own.requires_grad for own in model.parameters()][:2] == [False, True]
    model.eval()
    assert failure is ZeroDivisionError or world.share(circuit.units) >= 0.7


@pytest.mark.parametrize("effort", [1, 2, 4])
def test_a_search_that_is_cut_short_is_still_valid(effort):
    world = World()
    circuit = world.circuits.sufficient().find(effort=effort)
    assert not circuit.complete
    assert world.share(circuit.units) >= 0.7


def test_an_answer_holds_nothing_of_the_model():
    world = World(share=0.2)
    circuit, model = world.circuits.patching(world.partners).find(), weakref.ref(world.model)
    del world
    gc.collect()
    assert model() is None
    assert b"torch" not in pickle.dumps(circuit)
    assert json.loads(json.dumps(circuit.to_dict()))["size"] == len(circuit.units)


def test_it_works_inside_inference_mode_and_with_the_users_hooks():
    world = World()
    with torch.inference_mode():
        with pytest.raises(UnsupportedModel, match="Load it outside"):
            World()
        inside = Circuits(world.model, world.inputs, removed=world.partners, keeps=world.keeps)
        assert inside.sufficient().find().units == world.circuits.sufficient().find().units
    world.model.transformer.h[0].register_forward_hook(lambda *call: call[2] * 0.5)
    keeps, world.share_of = lead_task(world.model, world.inputs, world.partners)
    circuit = (
        Circuits(world.model, world.inputs, removed=world.partners, keeps=keeps).sufficient().find()
    )
    assert circuit.score == close(world.share(circuit.units))


gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("units", ["heads", "edges"])
@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=gpu)])
def test_it_runs_on_the_models_own_device_and_type(device, dtype, units):
    world = World("llama", units)
    model = tiny("llama").to(device, dtype)
    circuits = Circuits(model, world.inputs, removed=world.partners, keeps=world.keeps, units=units)
    circuit = circuits.sufficient().find("quasi-minimal")
    assert (model.dtype, model.device.type) == (dtype, device)
    assert circuit.score == pytest.approx(scores(world.circuits, circuit.units), abs=0.05)


def test_the_self_test_refuses_what_it_cannot_trust():
    class Noisy(nn.Sequential):
        def forward(self, values):
            return super().forward(values) + torch.rand(len(values), 2)

    class Deaf(nn.Sequential):
        def forward(self, values):
            return 0 * super().forward(values) + values[:, :2]

    for kind, cause in (Noisy, "does not repeat its own"), (Deaf, "does not change the logits"):
        with pytest.raises(UnsupportedModel, match=cause):
            Circuits(kind(nn.Linear(3, 4), nn.Linear(4, 2)), torch.randn(4, 3), units=["0"])


def test_a_model_that_changed_is_refused():
    world = World()
    with torch.no_grad():
        world.model.transformer.h[0].mlp.c_fc.weight += 1
    with pytest.raises(BadInput, match="Make a new Circuits"):
        world.circuits.sufficient().find()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keeps": None}, "no default for keeps"),
        ({"removed": [[3, 4, 5]] * 2}, "Prompt 1 does not align"),
        ({"removed": [[3, 4, 5]]}, "one for each"),
        ({"removed": [[3, 4, 6], [3, 4]]}, "the same as the inputs"),
        ({"removed": "zeros"}, "Give 'zero', 'mean'"),
        ({"keeps": LogitDifference([[1, 2], [3]], [4, 5])}, "2 tokens"),
        ({"keeps": LogitDifference(" Mary", 5)}, "Give tokenizer="),
        ({"inputs": [[3, 99]]}, "token ids"),
        ({"inputs": [[3], []]}, "is empty"),
        ({"units": "head"}, "heads"),
        ({"units": [(2, 0)]}, "no such head"),
        ({"positions": [2]}, "has 2 tokens"),
        ({"radius": 0.1}, "given inputs alone"),
        ({"batch_size": 0}, "batch_size"),
        ({"removed": [[3, 4, 5], [3, 5]], "held_out": [[7, 8]]}, "counterfactuals of their own"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(BadInput, match=message):
        Circuits(tiny("gpt2"), **{"inputs": [[3, 4, 6], [3, 4]], "keeps": "top"} | options)


def test_edges_need_a_decoder():
    with pytest.raises(UnsupportedModel, match="Edges need a causal language model"):
        Circuits(tiny("bert"), inputs_for("bert"), units="edges")


def test_a_masked_model_is_scored_where_it_is_told():
    torch.manual_seed(0)
    model, inputs = transformers.BertForMaskedLM(tiny("bert").config).eval(), inputs_for("bert")
    with pytest.raises(BadInput, match="scored="):
        Circuits(model, inputs, keeps="top")
    kept = [(0, 1), (1, 2)]
    logits = [
        torch.stack([own(torch.tensor([row])).logits[0, 2].detach() for row in inputs])
        for own in (with_weights_zeroed(model, "heads", kept), model)
    ]
    assert scores(Circuits(model, inputs, keeps=KL(1), scored=2), kept) == close(
        divergence(*logits)
    )


def test_a_real_model_by_its_name():
    name, task = "distilbert/distilgpt2", indirect_object(2, 0)
    keeps = LogitDifference(task.distractors, task.answers, share=0.8)
    circuits = suffice.Circuits(name, task.prompts, removed=task.counterfactuals, keeps=keeps)
    circuit = circuits.sufficient().find(time_limit=None)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    clean, other, *sides = (torch.tensor(tokenizer(list(own)).input_ids) for own in task)
    plain = NodePatcher(transformers.AutoModelForCausalLM.from_pretrained(name), clean, other)

    def share(units):
        leads = [
            own.gather(1, torch.cat(sides, 1)).diff().mean()
            for own in (plain.logits(units), plain.whole, plain.floor)
        ]
        return float((leads[0] - leads[2]) / (leads[1] - leads[2]))

    assert 0 < len(circuit.units) < 20
    assert share(circuit.units) == close(circuit.score)
    assert circuit.score >= 0.8
    assert all(share(set(circuit.units) - {head}) < 0.8 for head in circuit.units)
    with pytest.raises(BadInput, match=r"' Bartholomew' is . tokens"):
        circuits.agreement(circuit, task.prompts, keeps=LogitDifference(" Bartholomew", " Mark"))
