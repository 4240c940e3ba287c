"""A causal language model's own weights, run a few heads or neurons at a time.

Nothing is copied or converted. The self-test compares what is built from these steps with the
model's own pass.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

from suffice.arrays import Ints
from suffice.engines.transformer.batches import Batch, Request
from suffice.engines.transformer.families import GPT2, blocks_of, family_of
from suffice.engines.transformer.fills import Fill
from suffice.engines.transformer.hooked import Host
from suffice.engines.transformer.inputs import IDS, TYPES, Inputs

Step = Callable[[torch.Tensor], torch.Tensor]
Past = tuple[torch.Tensor, torch.Tensor]  # keys and values, as (rows, heads, positions, width)


class Affine(NamedTuple):
    weight: torch.Tensor  # (outputs, inputs)
    bias: torch.Tensor | None

    def __call__(self, values: torch.Tensor) -> torch.Tensor:
        return functional.linear(values, self.weight, self.bias)

    def rows(self, chosen: Any) -> Affine:
        return Affine(
            _chosen(self.weight, chosen), None if self.bias is None else self.bias[chosen]
        )

    def columns(self, chosen: Any) -> Affine:
        """Without the bias."""
        return Affine(_chosen(self.weight.T, chosen).T, None)


def _chosen(weight: torch.Tensor, rows: Any) -> torch.Tensor:
    """Rows of a matrix, gathered in the order in which it lies in memory."""
    if isinstance(rows, slice):
        return weight[rows]
    return (
        weight.index_select(0, rows) if weight.stride(1) == 1 else weight.T.index_select(1, rows).T
    )


class Layer(NamedTuple):
    before_attention: Step
    projections: Sequence[Affine]  # queries, keys and values
    head_norms: Sequence[Step]  # for queries and keys, where the model has them
    scale: float
    attention_out: Affine
    before_mlp: Step
    mlp_in: Sequence[Affine]  # the activated one, and any that multiplies it
    activation: Step
    mlp_out: Affine


class Frame(NamedTuple):
    """What all passes over a batch share. They begin at `start`, as nothing changes before it."""

    start: int
    embedded: torch.Tensor
    rotation: tuple[torch.Tensor, torch.Tensor] | None
    pasts: list[Past | None]
    touched: torch.Tensor | None


def _affine(module: Any) -> Affine:
    weight = module.weight.detach()
    bias = None if module.bias is None else module.bias.detach()
    return Affine(weight if isinstance(module, torch.nn.Linear) else weight.T, bias)


def _gpt2_layer(block: Any, config: Any, number: int) -> Layer:
    joint, width = _affine(block.attn.c_attn), config.hidden_size
    scale = block.attn.head_dim**-0.5 if config.scale_attn_weights else 1.0
    fused = partial(functional.gelu, approximate="tanh")  # the same function, in one step
    return Layer(
        block.ln_1,
        [joint.rows(slice(at * width, (at + 1) * width)) for at in range(3)],
        (),
        scale / (number + 1 if config.scale_attn_by_inverse_layer_idx else 1),
        _affine(block.attn.c_proj),
        block.ln_2,
        [_affine(block.mlp.c_fc)],
        fused if config.activation_function == "gelu_new" else block.mlp.act,
        _affine(block.mlp.c_proj),
    )


def _llama_layer(block: Any, config: Any, number: int) -> Layer:
    attention, mlp = block.self_attn, block.mlp
    return Layer(
        block.input_layernorm,
        [_affine(own) for own in (attention.q_proj, attention.k_proj, attention.v_proj)],
        (attention.q_norm, attention.k_norm) if hasattr(attention, "q_norm") else (),
        attention.scaling,
        _affine(attention.o_proj),
        block.post_attention_layernorm,
        [_affine(mlp.gate_proj), _affine(mlp.up_proj)],
        mlp.act_fn,
        _affine(mlp.down_proj),
    )


def obstacle(host: Host, inputs: Inputs) -> str | None:
    """Why the model cannot be run in parts on these inputs, if it cannot."""
    family, model = family_of(host.model), host.model
    if family is None or not (family.additive and host.causal) or inputs.lengths is None:
        return "it is not a causal language model of a known family"
    for own in model.modules():
        origin = type(own).__module__
        if not origin.startswith(("torch.nn.", "transformers.")) and own is not model:
            return f"it has a layer from {origin}"
        hooks = [*own._forward_hooks.values(), *own._forward_pre_hooks.values()]
        # transformers leaves hooks of its own, which only collect outputs.
        if any(
            not str(getattr(hook, "__module__", "")).startswith("transformers.") for hook in hooks
        ):
            return "it has hooks on it"
    if any((own.device, own.dtype) != (host.device, host.dtype) for own in model.parameters()):
        return "its weights lie on several devices, or have several types"
    if inputs.lengths.max() > (getattr(model.config, "sliding_window", None) or np.inf):
        return "a prompt is longer than its sliding window"
    if TYPES in inputs.tensors:
        return f"the prompts have {TYPES}"
    return None


class Decoder:
    def __init__(self, host: Host) -> None:
        model, family = host.model, family_of(host.model)
        assert family is not None
        self.host, self._base, self._gpt2 = host, model.base_model, family == GPT2
        read = _gpt2_layer if self._gpt2 else _llama_layer
        self.layers = [read(own, model.config, n) for n, own in enumerate(blocks_of(model, family))]
        self.heads: int = model.config.num_attention_heads
        self.head_width = len(self.layers[0].projections[0].weight) // self.heads
        self._unembedding = _affine(host.unembedding)

    def indices(self, numbers: Ints) -> torch.Tensor:
        return torch.as_tensor(numbers, device=self.host.device)

    def channels(self, heads: Ints) -> torch.Tensor:
        return self.indices((heads[:, None] * self.head_width + np.arange(self.head_width)).ravel())

    def frame(self, batch: Batch, fill: Fill) -> Frame:
        return fill.store.get(("frame", batch), lambda: self._frame(batch, fill.shared(batch)))

    def _frame(self, batch: Batch, shared: int) -> Frame:
        ids = batch.inputs.tensors[IDS].to(self.host.device)
        places = torch.arange(ids.shape[1], device=ids.device)[None]
        embedded, rotation = self._base.get_input_embeddings()(ids), None
        if self._gpt2:
            embedded = embedded + self._base.wpe(places)
        else:
            rotation = self._base.rotary_emb(embedded, places)
        assert batch.scored is not None
        touched = batch.touched(embedded)
        if touched is not None:
            shared = max(shared, int(touched.amax(dim=(0, 2)).argmax()))
        start = min(shared, int(batch.scored.min()))

        def part(span: slice, pasts: list[Past | None]) -> Frame:
            turns = None if rotation is None else (rotation[0][:, span], rotation[1][:, span])
            own = None if touched is None else touched[:, span]
            return Frame(span.start, embedded[:, span], turns, pasts, own)

        opening = part(slice(0, start), [None] * len(self.layers))
        return part(slice(start, None), self._pasts(opening) if start else opening.pasts)

    def _pasts(self, frame: Frame) -> list[Past | None]:
        stream, pasts, heads = frame.embedded, list[Past | None](), np.arange(self.heads)
        for number, layer in enumerate(self.layers):
            parts = self.project(number, heads, layer.before_attention(stream), frame)
            pasts.append((parts[1], parts[2]))
            stream = stream + layer.attention_out(self.attend(number, heads, parts, frame))
            stream = stream + layer.mlp_out(self.neurons(number, slice(None), stream))
        return pasts

    def project(
        self, number: int, heads: Ints, normed: torch.Tensor, frame: Frame
    ) -> list[torch.Tensor]:
        """Queries, keys and values as (rows, heads, positions, width).

        `normed` is one input for them all, or else (heads, 3, rows, positions, channels).
        """
        layer, width, parts = self.layers[number], self.head_width, []
        slots = normed.unbind(1) if normed.ndim > 3 else ()
        for slot, whole in enumerate(layer.projections):
            groups = len(whole.weight) // width
            owners = heads // (self.heads // groups)  # With grouped queries, heads share keys.
            if slots:
                own = whole.rows(self.channels(owners))
                part = slots[slot].flatten(1, 2) @ own.weight.unflatten(0, (-1, width)).mT
                part = part if own.bias is None else part + own.bias.view(-1, 1, width)
                part = part.unflatten(1, normed.shape[2:4]).transpose(0, 1)
            else:
                needed, places = np.unique(owners, return_inverse=True)
                own = whole if len(needed) == groups else whole.rows(self.channels(needed))
                part = own(normed).unflatten(-1, (-1, width)).transpose(1, 2)
                part = part if len(needed) == len(heads) else part[:, self.indices(places)]
            part = layer.head_norms[slot](part) if slot < len(layer.head_norms) else part
            if slot < 2 and frame.rotation is not None:
                (cosine, sine), (low, high) = frame.rotation, part.chunk(2, -1)
                part = part * cosine + torch.cat([-high, low], -1) * sine
            parts.append(part)
        return parts

    def attend(
        self, number: int, heads: Ints, parts: list[torch.Tensor], frame: Frame
    ) -> torch.Tensor:
        """The heads' outputs side by side, as (rows, positions, channels)."""
        queries, keys, values = parts
        if (past := frame.pasts[number]) is not None:
            keys = torch.cat([past[0][:, self.indices(heads)], keys], 2)
            values = torch.cat([past[1][:, self.indices(heads)], values], 2)
        # Padding lies on the right, where no real token looks.
        seen = queries.new_ones((queries.shape[2], keys.shape[2]), dtype=torch.bool).tril(
            frame.start
        )
        mixed = functional.scaled_dot_product_attention(
            queries, keys, values, seen, scale=self.layers[number].scale
        )
        return mixed.transpose(1, 2).flatten(2)

    def neurons(self, number: int, chosen: Any, stream: torch.Tensor) -> torch.Tensor:
        layer = self.layers[number]
        normed = layer.before_mlp(stream)
        first, *others = (own.rows(chosen)(normed) for own in layer.mlp_in)
        return layer.activation(first) * others[0] if others else layer.activation(first)

    def logits(self, stream: torch.Tensor, request: Request) -> torch.Tensor:
        """From the stream at the scored position."""
        normed = (self._base.ln_f if self._gpt2 else self._base.norm)(stream)[:, 0]
        if request.columns is None:
            return self._unembedding(normed)
        columns, (weight, bias) = self.indices(request.columns), self._unembedding
        logits = (weight[columns] * normed[:, None]).sum(-1)
        return logits if bias is None else logits + bias[columns]


def spread(fill: torch.Tensor, frame: Frame, channels: int) -> torch.Tensor:
    """A fill as (1 or rows, positions from the start, channels)."""
    length = frame.start + frame.embedded.shape[1]
    rows = len(fill) if fill.ndim == 3 else 1
    return fill.to(frame.embedded).expand(rows, length, channels)[:, frame.start :]
