"""Where the heads and the MLP neurons lie in each family of Hugging Face models."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch


class Family(NamedTuple):
    """Paths of submodules. The heads and the neurons are the inputs of theirs."""

    blocks: str
    heads: str
    neurons: str
    additive: bool = False  # Its heads and MLPs add straight into the residual stream.


GPT2 = Family("h", "attn.c_proj", "mlp.c_proj", additive=True)
LLAMA = Family("layers", "self_attn.o_proj", "mlp.down_proj", additive=True)
BERT = Family("encoder.layer", "attention.output.dense", "output.dense")
FAMILIES = {
    "gpt2": GPT2,
    **dict.fromkeys(["llama", "mistral", "qwen2", "qwen3"], LLAMA),
    "gemma2": LLAMA._replace(additive=False),
    **dict.fromkeys(["bert", "roberta", "xlm-roberta"], BERT),
    "distilbert": Family("transformer.layer", "attention.out_lin", "ffn.lin2"),
    "vit": Family("layers", "attention.o_proj", "mlp.fc2"),
}


def family_of(model: Any) -> Family | None:
    return FAMILIES.get(getattr(getattr(model, "config", None), "model_type", ""))


def blocks_of(model: Any, family: Family) -> list[torch.nn.Module]:
    return list(model.base_model.get_submodule(family.blocks))
