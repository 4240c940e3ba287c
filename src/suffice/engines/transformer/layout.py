"""From the user's `units` to the sites that hold them, and their names."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from suffice.columns import names
from suffice.engines.transformer.batches import Batch
from suffice.engines.transformer.families import FAMILIES, blocks_of, family_of
from suffice.engines.transformer.hooked import Host
from suffice.engines.transformer.sites import INPUT, OUTPUT, STEP, Site
from suffice.errors import BadInput, UnsupportedModel
from suffice.models.units import INNER, Units
from suffice.models.wiring import MOST_EDGES, Wiring

KINDS = "heads", "neurons", "blocks", "edges"
_LAST = nn.Linear, nn.LayerNorm, nn.RMSNorm, nn.Embedding, nn.MultiheadAttention, nn.RNNBase
_SECOND = nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.ConvTranspose1d, nn.BatchNorm1d, nn.GroupNorm


class Layout(NamedTuple):
    """For edges, the sites are the outputs of the nodes."""

    units: Units
    sites: list[Site]
    wiring: Wiring | None = None

    @property
    def kind(self) -> str | None:
        return None if self.wiring is None else self.wiring.unit


def lay_out(host: Host, units: Any, sample: Batch) -> Layout:
    """`sample` is run to learn the widths."""
    units = units.tolist() if hasattr(units, "tolist") else units
    if units is None or (isinstance(units, str) and units in KINDS):
        return _standard(host, units or "heads", sample)
    kind = next(iter(units)) if isinstance(units, Mapping) and len(units) == 1 else ""
    if kind in KINDS and not isinstance(units[kind], int):
        return _narrowed(_standard(host, kind, sample), units[kind])
    if isinstance(units, str) and units not in dict(host.model.named_modules()):
        raise names.unknown(units, KINDS, "units")
    chosen = [units] if isinstance(units, str) or not isinstance(units, Iterable) else list(units)
    if not chosen:
        raise BadInput("units is empty. Name at least one.")
    if all(isinstance(own, str) and "->" not in own for own in chosen):
        return _named(host, units if isinstance(units, Mapping) else dict.fromkeys(chosen), sample)
    if all(isinstance(own, tuple | list) and own and isinstance(own[0], str) for own in chosen):
        return _narrowed(_named(host, dict.fromkeys(own[0] for own in chosen), sample), chosen)
    kind = {str: "edges", int: "blocks"}.get(type(chosen[0]), "heads")
    return _narrowed(_standard(host, kind, sample), chosen)


def _narrowed(layout: Layout, chosen: Any) -> Layout:
    usual = np.zeros_like(layout.units.usual)
    usual[layout.units.numbers(chosen, "units")] = True
    if not usual.any():
        raise BadInput("units is empty. Name at least one.")
    return layout._replace(units=replace(layout.units, usual=usual))


def _units(noun: str, labels: list[Any], widths: list[int], form: str) -> Units:
    layers = np.repeat(np.arange(len(widths)), widths)
    return Units(noun, labels, layers, np.full_like(layers, INNER), layers >= 0, form)


def _pairs(firsts: Iterable[Hashable], sites: list[Site]) -> list[Any]:
    return [(own, at) for own, site in zip(firsts, sites, strict=True) for at in range(site.size)]


def _standard(host: Host, kind: str, sample: Batch) -> Layout:
    model = host.model
    if (family := family_of(model)) is None:
        own = [
            name for name, module in model.named_modules() if name and not list(module.children())
        ]
        raise UnsupportedModel(
            f"The {kind} of this {host.title} are unknown; they are known for "
            f"{', '.join(FAMILIES)}. Name the submodules whose channels are the units, as in "
            f"units={own[:2]}."
        )
    blocks, heads = blocks_of(model, family), model.config.num_attention_heads
    wiring = Wiring(kind, len(blocks), heads, model.config.hidden_size, host.causal)
    layers = f"a layer from 0 to {len(blocks) - 1}"

    def at(path: str, side: str, size: int = 1) -> list[Site]:
        try:
            modules = [block.get_submodule(path) for block in blocks]
        except AttributeError as error:
            raise UnsupportedModel(
                f"The blocks of this {host.title} have no {path}. Upgrade transformers, or name "
                "the submodules whose channels are the units."
            ) from error
        return [Site(f"{path} of block {n}", own, side, size) for n, own in enumerate(modules)]

    if kind == "blocks":
        units = _units("block", list(range(len(blocks))), [1] * len(blocks), f"Give {layers}.")
        return Layout(units, at("", STEP), wiring)
    if kind == "edges":
        _require_edges(host, wiring, family.additive)
        pairs = zip(at(family.heads, INPUT, heads), at("mlp", OUTPUT), strict=True)
        sites = [at("", INPUT)[0], *(site for pair in pairs for site in pair)]
        widths = [0] * (wiring.layers + 1)
        for stage in wiring.stages():
            widths[stage.layer] += stage.edges.stop - stage.start
        form = "Give names such as 'input->a0.h0<q>', 'a0.h0->m0' and 'm0->logits'."
        return Layout(_units("edge", wiring.edges(), widths, form), sites, wiring)
    sites = at(family.heads, INPUT, heads) if kind == "heads" else at(family.neurons, INPUT)
    shapes = _shapes(host, sites, sample)
    if kind == "neurons":
        sites = [site._replace(size=shapes[n][-1]) for n, site in enumerate(sites)]
    noun = kind.removesuffix("s")
    form = f"Give (layer, {noun}), with {layers} and a {noun} from 0 to {sites[0].size - 1}."
    units = _units(noun, _pairs(range(len(sites)), sites), [own.size for own in sites], form)
    return Layout(units, sites, wiring)


def _require_edges(host: Host, wiring: Wiring, additive: bool) -> None:
    if not (additive and host.causal):
        known = ", ".join(name for name, family in FAMILIES.items() if family.additive)
        raise UnsupportedModel(
            f"Edges need a causal language model of one of the types {known}, and this is a "
            f"{host.title}. Use units='heads' or 'neurons'."
        )
    if wiring.edge_count > MOST_EDGES:
        raise UnsupportedModel(
            f"This model has {wiring.edge_count:,} edges, and the limit is {MOST_EDGES:,}. Use "
            "units='heads'."
        )


def _named(host: Host, axes: Mapping[str, Any], sample: Batch) -> Layout:
    modules = dict(host.model.named_modules(remove_duplicate=False))
    for name in axes:
        if name not in modules:
            raise names.unknown(name, [own for own in modules if own], "units")
    given = [Site(name, modules[name], OUTPUT, 1) for name in axes]
    if len({id(site.module) for site in given}) < len(given):
        raise BadInput("units has two names for one submodule. Give just one.")
    sites = []
    for number, shape in _shapes(host, given, sample).items():
        site, axis = given[number], axes[given[number].name]
        axis = _axis(host, site.module, len(shape)) if axis is None else axis
        if not (isinstance(axis, int) and 0 < abs(axis) < len(shape)):
            raise BadInput(
                f"units gives {site.name!r} the axis {axis!r:.60}, and its output has the shape "
                f"{shape}. Give the axis of its channels."
            )
        sites.append(site._replace(size=shape[axis], axis=axis))
    labels = _pairs((site.name for site in sites), sites)
    form = f"Give (submodule, channel), from {labels[0]} to {labels[-1]}."
    return Layout(_units("channel", labels, [site.size for site in sites], form), sites)


def _axis(host: Host, module: nn.Module, axes: int) -> int:
    """By its last layer that has a convention, or else by the model's."""
    for own in reversed(list(module.modules())):
        if isinstance(own, _LAST + _SECOND):
            return -1 if isinstance(own, _LAST) else 1
    convolves = any(isinstance(own, nn.Conv1d) for own in host.model.modules())
    return 1 if axes > 3 or convolves else -1


def _shapes(host: Host, sites: list[Site], sample: Batch) -> dict[int, tuple[int, ...]]:
    """By site, in the order in which they run."""
    calls: list[tuple[int, tuple[int, ...]]] = []

    def note(number: int, values: torch.Tensor) -> None:
        calls.append((number, tuple(values.shape)))

    with host.running(), ExitStack() as hooks:
        for number, site in enumerate(sites):
            site.attach(hooks, partial(note, number))
        host.output(sample)
    for number, site in enumerate(sites):
        shapes = [shape for own, shape in calls if own == number]
        if len(shapes) != 1:
            raise UnsupportedModel(
                f"The submodule {site.name!r} runs {len(shapes)} times in a pass, so its channels "
                "are not units. Name one that runs once."
            )
        if shapes[0][0] != len(sample.inputs):
            raise UnsupportedModel(
                f"The output of {site.name!r} has the shape {shapes[0]}, whose first axis is not "
                f"the {len(sample.inputs)} inputs. Name another, or build it with batch_first."
            )
    return dict(calls)
