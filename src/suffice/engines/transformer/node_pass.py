"""A pass with heads or neurons replaced, which computes only what can differ from earlier ones."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch

from suffice.arrays import Floats
from suffice.engines.transformer.batches import Batch, Outcome, Request, concluded, watched
from suffice.engines.transformer.decoder import Affine, Decoder, Frame, spread
from suffice.engines.transformer.fills import Fill
from suffice.engines.transformer.hooked import blend

_TRAILS = 3


class Trail(NamedTuple):
    gates: Floats  # (layers, units)
    streams: list[torch.Tensor]  # at the start of each layer


class NodePass:
    def __init__(self, decoder: Decoder, fill: Fill, heads: bool) -> None:
        self.decoder, self.fill, self.heads = decoder, fill, heads

    def __call__(self, batch: Batch, gates: Floats, request: Request) -> Outcome:
        decoder, learning = self.decoder, request.slope is not None
        with decoder.host.running():
            frame, fills = decoder.frame(batch, self.fill), self.fill.of(batch, request)
        depth = len(decoder.layers)
        gates = gates.reshape(depth, -1).copy()
        size = _TRAILS * depth * frame.embedded.nbytes
        trails = self.fill.store.get(("trails", batch), list[Trail], size)
        streams = [frame.embedded] if learning else _resumed(trails, gates) or [frame.embedded]
        with decoder.host.running(learning):
            opening = frame.embedded.new_tensor(gates).requires_grad_(learning)
            stream = streams.pop()
            for number in range(len(streams), depth):
                streams.append(watched(stream, request).detach())
                # A gate that is shut has a gradient only if its unit is computed.
                live = np.flatnonzero((gates[number] != 0) | learning | (frame.touched is not None))
                gate = _Gate(opening[number], live, fills[number], batch, frame)
                stream = self._layer(number, stream, gate)
            logits, gradient = concluded(decoder.logits(stream, request), opening, request)
        trails[:] = [Trail(gates, streams), *trails][:_TRAILS]
        return logits, None if gradient is None else gradient.ravel()

    def _layer(self, number: int, stream: torch.Tensor, gate: _Gate) -> torch.Tensor:
        decoder, layer, frame = self.decoder, self.decoder.layers[number], gate.frame
        heads = gate.live if self.heads else np.arange(decoder.heads)
        mixed = stream[..., :0]
        if len(heads):
            parts = decoder.project(number, heads, layer.before_attention(stream), frame)
            mixed = decoder.attend(number, heads, parts, frame)
        last = number == len(decoder.layers) - 1
        if last:
            stream, mixed = (gate.batch.at_scored(own, frame.start) for own in (stream, mixed))
        if self.heads:
            stream = stream + self._written(number, layer.attention_out, mixed, gate, last)
            return stream + layer.mlp_out(decoder.neurons(number, slice(None), stream))
        stream = stream + layer.attention_out(mixed)
        chosen = slice(None) if len(gate.live) == len(gate.opening) else decoder.indices(gate.live)
        active = decoder.neurons(number, chosen, stream)
        return stream + self._written(number, layer.mlp_out, active, gate, last)

    def _written(
        self, number: int, out: Affine, values: torch.Tensor, gate: _Gate, last: bool
    ) -> torch.Tensor:
        """What the layer's units add to the stream, from the outputs of the live ones."""
        decoder, batch, frame = self.decoder, gate.batch, gate.frame
        fill, touched = spread(gate.fill, frame, out.weight.shape[1]), frame.touched
        if last:
            fill = batch.at_scored(fill.expand(len(values), -1, -1), frame.start)
            touched = None if touched is None else batch.at_scored(touched, frame.start)
        if len(gate.live) == len(gate.opening):
            return out(blend(values, fill, gate.opening, touched))
        filled = self.fill.store.get(("filled", batch, number), lambda: out(fill))
        if not len(gate.live):
            return filled
        live = decoder.indices(gate.live)
        channels = decoder.channels(gate.live) if self.heads else live
        weights = gate.opening[live].repeat_interleave(len(channels) // len(live))
        return filled + out.columns(channels)((values - fill[..., channels]) * weights)


class _Gate(NamedTuple):
    """One layer's part in a pass."""

    opening: torch.Tensor
    live: np.ndarray
    fill: torch.Tensor
    batch: Batch
    frame: Frame


def _resumed(trails: list[Trail], gates: Floats) -> list[torch.Tensor]:
    """The streams of an earlier pass, up to the first layer in which this one differs."""
    if not trails:
        return []
    changes = [trail.gates != gates for trail in trails]
    shared = [int(np.argmax([*own.any(axis=1), True])) for own in changes]
    nearest = min(range(len(trails)), key=lambda at: changes[at].sum())
    streams = trails[int(np.argmax(shared))].streams[: max(shared) + 1]
    trails.insert(0, trails.pop(nearest))  # The next pass is likely to be near it too.
    return streams
