"""Random models of each family, small enough to try every set of heads."""

import copy

import torch
import transformers as hf

import suffice

VOCABULARY = 40
_SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "initializer_range": 0.3,
}
_GROUPED = {"intermediate_size": 12, "num_key_value_heads": 2, "head_dim": 6, "pad_token_id": 0}
_LLAMA = "model.layers.{}.self_attn.o_proj", "model.layers.{}.mlp.down_proj"
_ENCODER = "encoder.layer.{}.attention.output.dense", "encoder.layer.{}.output.dense"
_IMAGE = {"intermediate_size": 12, "image_size": 8, "patch_size": 4, "num_labels": 5}
# The class, its settings, and the layers that read the heads and the neurons.
FAMILIES = {
    "gpt2": (
        hf.GPT2LMHeadModel,
        {"n_inner": 12, "bos_token_id": 0, "eos_token_id": 0},
        ("transformer.h.{}.attn.c_proj", "transformer.h.{}.mlp.c_proj"),
    ),
    "llama": (hf.LlamaForCausalLM, _GROUPED, _LLAMA),
    "mistral": (hf.MistralForCausalLM, _GROUPED, _LLAMA),
    "qwen2": (hf.Qwen2ForCausalLM, _GROUPED, _LLAMA),
    "qwen3": (hf.Qwen3ForCausalLM, _GROUPED, _LLAMA),
    "gemma2": (hf.Gemma2ForCausalLM, _GROUPED, _LLAMA),
    "bert": (
        hf.BertForSequenceClassification,
        {"intermediate_size": 12, "num_labels": 5},
        [f"bert.{own}" for own in _ENCODER],
    ),
    "roberta": (
        hf.RobertaForSequenceClassification,
        {"intermediate_size": 12, "num_labels": 5},
        [f"roberta.{own}" for own in _ENCODER],
    ),
    "distilbert": (
        hf.DistilBertForSequenceClassification,
        {"hidden_dim": 12, "num_labels": 5},
        [f"distilbert.transformer.layer.{{}}.{own}" for own in ("attention.out_lin", "ffn.lin2")],
    ),
    "vit": (
        hf.ViTForImageClassification,
        _IMAGE,
        ("vit.layers.{}.attention.o_proj", "vit.layers.{}.mlp.fc2"),
    ),
}
DECODERS = "gpt2", "llama", "mistral", "qwen2", "qwen3"


def tiny(family, seed=0, **settings):
    kind, own, _ = FAMILIES[family]
    torch.manual_seed(seed)
    model = kind(kind.config_class(**_SIZES | own | settings)).eval()
    with torch.no_grad():  # Biases start at zero and gains at one, which would hide mistakes.
        for parameter in model.parameters():
            parameter += 0.1 * torch.randn_like(parameter) * (parameter.ndim == 1)
    return model


def inputs_for(family, seed=0, lengths=(6, 4, 7, 6, 5)):
    """Prompts begin alike, as real ones do."""
    draw = torch.Generator().manual_seed(seed)
    if family == "vit":
        return list(torch.randn((len(lengths), 3, 8, 8), generator=draw))
    return [
        [3, 4, *torch.randint(3, VOCABULARY, (n - 2,), generator=draw).tolist()] for n in lengths
    ]


def readers(model, units):
    paths = FAMILIES[model.config.model_type][2]
    path = paths[units == "neurons"]
    return [model.get_submodule(path.format(n)) for n in range(model.config.num_hidden_layers)]


@torch.no_grad()
def one_by_one(model, inputs):
    """The logits that count, with no batch and so no padding."""
    rows = [model(torch.as_tensor(own, device=model.device)[None]).logits[0] for own in inputs]
    return torch.stack([own[-1] if own.ndim > 1 else own for own in rows])


@torch.no_grad()
def with_weights_zeroed(model, units, kept):
    model = copy.deepcopy(model)
    for layer, module in enumerate(readers(model, units)):
        weight = module.weight.T if isinstance(module, torch.nn.Linear) else module.weight
        count = model.config.num_attention_heads if units == "heads" else len(weight)
        for index, rows in enumerate(weight.chunk(count)):
            rows *= (layer, index) in kept
    return model


def activations(model, units, row):
    seen = []
    hooks = [
        own.register_forward_pre_hook(lambda _, args: seen.append(args[0]))
        for own in readers(model, units)
    ]
    one_by_one(model, [row])
    for hook in hooks:
        hook.remove()
    return seen


def patched(model, units, inputs, fills, kept, positions=slice(None)):
    """`fills` holds for each input what the replaced units of each layer output."""
    rows = []
    for row, own in zip(inputs, fills, strict=True):

        def edit(layer, values, own=own):
            values = values.clone()
            count = model.config.num_attention_heads if units == "heads" else values.shape[-1]
            mask = torch.tensor([(layer, index) in kept for index in range(count)])
            mask = mask.repeat_interleave(values.shape[-1] // count)
            values[:, positions] = torch.where(mask, values, own[layer])[:, positions]
            return (values,)

        hooks = [
            module.register_forward_pre_hook(lambda _, args, n=n, edit=edit: edit(n, args[0]))
            for n, module in enumerate(readers(model, units))
        ]
        rows.append(one_by_one(model, [row])[0])
        for hook in hooks:
            hook.remove()
    return torch.stack(rows)


def divergence(logits, whole):
    logs, target = logits.double().log_softmax(1), whole.double().log_softmax(1)
    return float((target.exp() * (target - logs)).sum(1).mean())


def lead_task(model, inputs, partners, share=0.85):
    """A criterion that the model does well on, and the share that any logits keep of it."""
    whole, floor = one_by_one(model, inputs), one_by_one(model, partners)
    columns = torch.stack([(whole - floor).argmax(1), (whole - floor).argmin(1)], 1)

    def lead(logits):
        return -float(logits.gather(1, columns).diff().mean())

    keeps = suffice.LogitDifference(columns[:, 0], columns[:, 1], share)
    return keeps, lambda logits: (lead(logits) - lead(floor)) / (lead(whole) - lead(floor))
