"""A pass in which each head's query, key and value, and each MLP, reads its own stream.

A node reads the sum of all earlier fills, plus the change of each parent whose edge is open. The
change is the parent's output in this pass, less its fill.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch

from suffice.arrays import Bools, Floats, Ints
from suffice.engines.transformer.batches import Batch, Outcome, Request, floats
from suffice.engines.transformer.decoder import Decoder, Frame, spread
from suffice.engines.transformer.fills import Fill
from suffice.models.wiring import Stage, Wiring

_TRAILS = 2
_MOST_TRAILED = 80  # nodes; a pass with more is one of a few large steps, and is not built upon
_DENSE = 3  # From so many edges for each parent or input, a matrix product is faster than sums.


class Trail(NamedTuple):
    gates: Floats
    changes: dict[int, torch.Tensor]  # by node


class Taken(NamedTuple):
    """One stage of a pass, for the way back."""

    stage: Stage
    nodes: Ints  # within the stage
    weights: Floats  # (inputs, earlier rows of the changes)
    inputs: torch.Tensor
    outputs: torch.Tensor


class EdgePass:
    def __init__(self, decoder: Decoder, fill: Fill, wiring: Wiring) -> None:
        self.decoder, self.fill, self.stages = decoder, fill, list(wiring.stages())

    def __call__(self, batch: Batch, gates: Floats, request: Request) -> Outcome:
        decoder, learning = self.decoder, request.slope is not None
        with decoder.host.running():
            frame, fills = decoder.frame(batch, self.fill), self.fill.of(batch, request)
            size = frame.embedded.nbytes
            bases = self.fill.store.get(("bases", batch), lambda: self._bases(frame, fills))
            trails = self.fill.store.get(
                ("trails", batch), list[Trail], _TRAILS * _MOST_TRAILED * size
            )
            live = self._live(gates, frame, learning)
            order = np.flatnonzero(live[:-1])
            known = {} if learning else self._unchanged(trails, gates, live)
            changes = frame.embedded.new_empty((len(order), *frame.embedded.shape))
            rows: Ints = np.cumsum(live) - live  # of each node in `changes`
            if live[0]:
                changes[0] = frame.embedded - bases[0]
            for node, change in known.items():
                changes[rows[node]] = change
            taken = []
            for number, stage in enumerate(self.stages):
                nodes = np.flatnonzero(live[stage.nodes])
                nodes = nodes[~np.isin(nodes + stage.first, list(known))]
                if not len(nodes):
                    continue
                request.tick()
                earlier = changes[: rows[stage.first]]
                weights = gates[stage.edges].reshape(stage.shape)[nodes][..., order[: len(earlier)]]
                weights = weights.reshape(len(nodes) * stage.slots, len(earlier))
                inputs = _read(bases[number], weights, earlier, frame.touched).requires_grad_(
                    learning
                )
                with torch.set_grad_enabled(learning):
                    if stage is self.stages[-1]:
                        outputs = decoder.logits(batch.at_scored(inputs[0], frame.start), request)
                    else:
                        outputs = self._changes(stage, nodes, inputs, fills[number + 1], frame)
                if stage is not self.stages[-1]:
                    changes[decoder.indices(rows[nodes + stage.first])] = outputs.detach()
                if learning:
                    taken.append(Taken(stage, nodes, weights, inputs, outputs))
            if len(order) <= _MOST_TRAILED:
                trail = Trail(gates.copy(), dict(zip(order.tolist(), changes, strict=True)))
                trails[:] = [trail, *trails][:_TRAILS]
            logits = floats(outputs)
            if request.slope is None:
                return logits, None
            slope = outputs.new_tensor(request.slope(logits))
            return logits, self._gradient(taken, slope, changes, order, frame, request)

    def _bases(self, frame: Frame, fills: list[torch.Tensor]) -> list[torch.Tensor]:
        """What each stage reads when all its edges are shut."""
        width = frame.embedded.shape[-1]
        bases = [spread(fills[0], frame, width).expand_as(frame.embedded)]
        for layer, heads, mlp in zip(self.decoder.layers, fills[1::2], fills[2::2], strict=True):
            out = layer.attention_out
            bases.append(bases[-1] + out(spread(heads, frame, out.weight.shape[1])))
            bases.append(bases[-1] + spread(mlp, frame, width))
        return bases

    def _live(self, gates: Floats, frame: Frame, learning: bool) -> Bools:
        """The nodes that can differ from their fills, and that reach the logits.

        A gradient takes those that do just one of these too, to show which edge they lack.
        """
        fed: Bools = np.ones(self.stages[-1].first + 1, bool)
        if frame.touched is not None:  # At the other positions every edge is open.
            return fed
        links: list[Any] = [gates[own.edges].reshape(own.shape).any(axis=1) for own in self.stages]
        if self.fill.counterfactual:
            for stage, parents in zip(self.stages[:-1], links, strict=False):
                fed[stage.nodes] = (parents & fed[: stage.first]).any(axis=1)
        read: Bools = np.arange(len(fed)) == len(fed) - 1
        for stage, parents in reversed(list(zip(self.stages, links, strict=True))):
            read[: stage.first] |= parents[read[stage.nodes]].any(axis=0)
        return fed | read if learning and self.fill.counterfactual else fed & read

    def _unchanged(
        self, trails: list[Trail], gates: Floats, live: Bools
    ) -> dict[int, torch.Tensor]:
        """The changes of an earlier pass that still hold, since nothing that feeds them differs."""
        if not trails:
            return {}
        nearest = min(
            range(len(trails)), key=lambda at: np.count_nonzero(trails[at].gates != gates)
        )
        trails.insert(0, trail := trails.pop(nearest))
        was = np.isin(np.arange(len(live)), list(trail.changes))
        same = was == live
        for stage in self.stages[:-1]:
            new, old = (own[stage.edges].reshape(stage.shape) for own in (gates, trail.gates))
            differs = ((new != old) | ((new != 0) & ~same[: stage.first])).any(axis=(1, 2))
            same[stage.nodes] &= ~(differs & live[stage.nodes])
        return {node: own for node, own in trail.changes.items() if node and same[node]}

    def _changes(
        self, stage: Stage, nodes: Ints, inputs: torch.Tensor, fill: torch.Tensor, frame: Frame
    ) -> torch.Tensor:
        decoder, number = self.decoder, stage.layer
        layer = decoder.layers[number]
        if stage.slots == 1:
            output = layer.mlp_out(decoder.neurons(number, slice(None), inputs[0]))
            return (output - spread(fill, frame, output.shape[-1]))[None]
        normed = layer.before_attention(inputs).unflatten(0, (len(nodes), stage.slots))
        mixed = decoder.attend(number, nodes, decoder.project(number, nodes, normed, frame), frame)
        channels, out = decoder.channels(nodes), layer.attention_out
        change = mixed - spread(fill, frame, out.weight.shape[1])[..., channels]
        by_head = change.flatten(0, 1).unflatten(1, (len(nodes), -1)).transpose(0, 1)
        weights = out.columns(channels).weight.T.unflatten(0, (len(nodes), -1))
        return (by_head @ weights).unflatten(1, change.shape[:2])

    def _gradient(
        self,
        taken: list[Taken],
        slope: torch.Tensor,
        changes: torch.Tensor,
        order: Ints,
        frame: Frame,
        request: Request,
    ) -> Floats:
        """Stage by stage, since autograd would keep a copy of all earlier changes for each."""
        gradient, pulls = np.zeros(self.stages[-1].edges.stop), torch.zeros_like(changes)
        while taken:
            request.tick()
            stage, nodes, weights, inputs, outputs = taken.pop()
            count = weights.shape[1]
            pull = slope if stage is self.stages[-1] else pulls[count : count + len(nodes)]
            (pull,) = torch.autograd.grad(outputs, inputs, pull)
            cut = pull if frame.touched is None else pull * frame.touched
            own = floats(cut.flatten(1) @ changes[:count].flatten(1).T)
            places = np.ix_(nodes, np.arange(stage.slots), order[:count])
            gradient[stage.edges].reshape(stage.shape)[places] = own.reshape(
                len(nodes), stage.slots, count
            )
            _add(pulls[:count], weights.T, cut)
            if frame.touched is not None:
                pulls[:count] += (pull - cut).sum(0)
        return gradient


def _read(
    base: torch.Tensor, weights: Floats, changes: torch.Tensor, touched: torch.Tensor | None
) -> torch.Tensor:
    """The stream that each input reads."""
    inputs = base.repeat(len(weights), 1, 1, 1)
    _add(inputs, weights, changes)
    return inputs if touched is None else torch.lerp(base + changes.sum(0), inputs, touched)


def _add(totals: torch.Tensor, weights: Floats, terms: torch.Tensor) -> None:
    """totals += weights @ terms"""
    if np.count_nonzero(weights) > _DENSE * sum(weights.shape):
        totals.flatten(1).addmm_(totals.new_tensor(weights), terms.flatten(1))
        return
    for total, term in np.argwhere(weights).tolist():
        totals[total].add_(terms[term], alpha=weights.item(total, term))
