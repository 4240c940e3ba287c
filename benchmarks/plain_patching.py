"""Patching in a few plain lines, which share nothing with suffice and so can judge it."""

from contextlib import ExitStack
from functools import partial

import torch


def blocks_of(model):
    base = model.base_model
    return list(base.h if model.config.model_type == "gpt2" else base.layers)


def with_hooks(model, ids, modules, edit):
    """The last logits, with `edit(number, input)` in place of each module's input."""

    def hook(number, _, args):
        return (edit(number, args[0]),)

    with ExitStack() as hooks:
        for number, module in enumerate(modules):
            hooks.enter_context(module.register_forward_pre_hook(partial(hook, number)))
        return model(ids, logits_to_keep=1, use_cache=False).logits[:, -1]


class NodePatcher:
    """Heads or MLP neurons outside a set output what they do on the counterfactual prompts."""

    def __init__(self, model, clean, counterfactual, units="heads"):
        gpt2 = model.config.model_type == "gpt2"
        paths = ("attn.c_proj", "mlp.c_proj") if gpt2 else ("self_attn.o_proj", "mlp.down_proj")
        modules = [block.get_submodule(paths[units == "neurons"]) for block in blocks_of(model)]
        self._run, self._fills = partial(with_hooks, model, clean, modules), {}
        with torch.no_grad():
            self.whole = self._run(lambda _, values: values)
            self.floor = with_hooks(model, counterfactual, modules, self._fills.setdefault)
        width = model.config.num_attention_heads if units == "heads" else self._fills[0].shape[-1]
        self.shape = len(modules), width

    @torch.no_grad()
    def logits(self, units):
        kept = torch.zeros(self.shape, dtype=torch.bool)
        for unit in units:
            kept[unit] = True

        def edit(layer, values):
            mask = kept[layer].repeat_interleave(values.shape[-1] // self.shape[1])
            return torch.where(mask, values, self._fills[layer])

        return self._run(edit)


class EdgePatcher:
    """GPT-2, where every query, key, value and MLP reads a stream of its own."""

    def __init__(self, model, clean, counterfactual):
        self.model, self.heads = model, model.config.n_head
        base = model.transformer
        with torch.no_grad():
            places = base.wpe(torch.arange(clean.shape[1]))
            self.ends = [base.wte(ids) + places for ids in (counterfactual, clean)]
            self.floor, self._fills, _ = self._run(self.ends[0])
            self.whole, self._clean, _ = self._run(self.ends[1])
        self.nodes = ["input"]
        self.stages = []  # for each: the inputs that it has, and how many nodes feed them
        for layer in range(len(base.h)):
            heads = [f"a{layer}.h{head}" for head in range(self.heads)]
            self.stages.append(([f"{h}<{own}>" for own in "qkv" for h in heads], len(self.nodes)))
            self.stages.append(([f"m{layer}"], len(self.nodes) + self.heads))
            self.nodes += [*heads, f"m{layer}"]
        self.stages.append((["logits"], len(self.nodes)))

    def _names(self, stage):
        children, count = self.stages[stage]
        return [[f"{parent}->{child}" for parent in self.nodes[:count]] for child in children]

    def _run(self, embedded, edges=None, split=False):
        """The logits, each node's output, and what each stage read."""
        base, stream, read = self.model.transformer, embedded, []
        outputs = embedded.new_empty((1 + len(base.h) * (self.heads + 1), *embedded.shape))
        outputs[0], count = embedded.detach(), 1

        def reading(copies):
            own = stream.expand(copies, *stream.shape) if split else stream[None]
            if edges is not None:
                shut = [[name not in edges for name in row] for row in self._names(len(read))]
                change = self._fills[:count] - outputs[:count]
                own = stream + torch.tensordot(torch.tensor(shut).to(stream), change, 1)
            read.append(own)
            return own

        for block in base.h:
            attention = block.attn
            normed = block.ln_1(reading(3 * self.heads)).flatten(1, 2)
            weights = attention.c_attn.weight.unflatten(1, (3 * self.heads, -1)).transpose(0, 1)
            parts = normed @ weights + attention.c_attn.bias.view(3 * self.heads, 1, -1)
            parts = parts.unflatten(1, embedded.shape[:2]).chunk(3)
            mixed = torch.nn.functional.scaled_dot_product_attention(*parts, is_causal=True)
            written = mixed.flatten(1, 2) @ attention.c_proj.weight.unflatten(0, (self.heads, -1))
            written = written.unflatten(1, embedded.shape[:2])
            outputs[count : (count := count + self.heads)] = written.detach()
            stream = stream + written.sum(0) + attention.c_proj.bias
            written = block.mlp(block.ln_2(reading(1)[0]))
            outputs[count], count, stream = written.detach(), count + 1, stream + written
        logits = self.model.lm_head(base.ln_f(reading(1)[0, :, -1]))
        return logits, outputs, read if split else None

    @torch.no_grad()
    def logits(self, edges):
        return self._run(self.ends[1], set(edges))[0]

    def eap_ig(self, metric, steps=5):
        """Each edge's score by EAP-IG (Hanna et al. 2024), interpolating the embeddings."""
        change, totals = (self._clean - self._fills).flatten(1), [0] * len(self.stages)
        for step in range(1, steps + 1):
            embedded = torch.lerp(*self.ends, step / steps).requires_grad_()
            logits, _, read = self._run(embedded, split=True)
            for stage, slope in enumerate(torch.autograd.grad(metric(logits), read)):
                totals[stage] += slope.flatten(1) @ change[: self.stages[stage][1]].T / steps
        return {
            name: score
            for stage, total in enumerate(totals)
            for names, scores in zip(self._names(stage), total.tolist(), strict=True)
            for name, score in zip(names, scores, strict=True)
        }
