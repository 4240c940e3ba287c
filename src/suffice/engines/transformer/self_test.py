"""Checks, on a few of the user's inputs, that the passes do what answers will say they did."""

from __future__ import annotations

import numpy as np
import torch

from suffice.arrays import Floats
from suffice.engines.transformer.batches import Batch, Request, floats
from suffice.engines.transformer.fills import Constant, Fill
from suffice.engines.transformer.rig import Rig
from suffice.errors import UnsupportedModel

_ROUNDINGS = 200  # of the largest logit: what two ways to the same logits may differ by


def self_test(rig: Rig, batch: Batch, fill: Fill) -> float | None:
    """The margin past which a pass in parts may be trusted, or None if it may not be at all."""
    host, sites = rig.host, rig.layout.sites
    with host.running():
        output = host.output(batch)
        own = floats(output if batch.scored is None else batch.at_scored(output)[:, 0])
    if np.isnan(own).any():
        raise UnsupportedModel(f"This {host.title} gives logits that are not numbers. Try float32.")
    roundings = 8 if host.coarse else _ROUNDINGS
    band = roundings * torch.finfo(host.dtype).eps * np.abs(own[np.isfinite(own)]).max(initial=1)

    def agree(first: Floats, second: Floats) -> bool:
        return bool(np.allclose(first, second, rtol=0, atol=band))

    def hooked(gates: Floats, fill: Fill) -> Floats:
        return host.run(batch, sites, gates, fill.of(batch, Request()), Request())[0]

    count = sum(site.size for site in sites)
    if not agree(whole := hooked(np.ones(count), fill), own):
        raise UnsupportedModel(
            f"The self-test failed: with every unit kept, this {host.title} does not repeat its "
            "own logits. It may draw random numbers even in eval mode."
        )
    # Any one unit may be silent on these inputs, so the last resort is to hold them all at 1.
    removals = (
        (np.sign(np.arange(count, dtype=float)), 0.0),
        (np.zeros(count), 0.0),
        (np.zeros(count), 1.0),
    )
    if all(
        np.array_equal(hooked(gates, Constant(value, len(sites))), whole)
        for gates, value in removals
    ):
        raise UnsupportedModel(
            f"The self-test failed: removing units does not change the logits of this "
            f"{host.title}. Choose units and positions that its output depends on."
        )
    if (parts := rig.in_parts(fill, batch.inputs)) is None:
        return None
    some = (np.arange(count) % 3 != 1) * 1.0
    gates, wiring = some, rig.layout.wiring
    assert wiring is not None
    if wiring.unit == "edges":  # To cut all the edges out of a node is to remove it.
        cut = (np.broadcast_to(some[: stage.first], stage.shape) for stage in wiring.stages())
        gates = np.concatenate([own.ravel() for own in cut])
    pairs = (np.ones(len(gates)), own), (gates, hooked(some, fill))
    if all(agree(parts(batch, gates, Request())[0], logits) for gates, logits in pairs):
        return float(2 * band)
    if wiring.unit == "edges":
        raise UnsupportedModel(
            f"The self-test failed: edge by edge, this {host.title} does not repeat its own "
            "logits. Use units='heads', which needs only hooks."
        )
    return None
