"""A model with its units laid out, and the passes that can be made over any inputs."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from suffice.arrays import Floats, Ints
from suffice.engines.transformer.batches import Batch, Outcome, Request, from_start
from suffice.engines.transformer.decoder import Decoder, obstacle
from suffice.engines.transformer.edge_pass import EdgePass
from suffice.engines.transformer.fills import Fill
from suffice.engines.transformer.hooked import Host
from suffice.engines.transformer.inputs import IDS, Encoder, Inputs
from suffice.engines.transformer.layout import lay_out
from suffice.engines.transformer.node_pass import NodePass
from suffice.errors import BadInput, SufficeError, UnsupportedModel
from suffice.readers.load import cause

Pass = Callable[[Batch, Floats, Request], Outcome]
BATCH_BYTES = 2**30  # roughly, for a pass with gradients


class Rig:
    def __init__(
        self, model: Any, tokenizer: Any, given: Any, units: Any, scored: Any, batch_size: Any
    ) -> None:
        if not (batch_size is None or (isinstance(batch_size, Integral) and int(batch_size) > 0)):
            raise BadInput(f"batch_size is {batch_size!r:.60}. Give a whole number, 1 or more.")
        self.host, self.encoder = Host(model), Encoder(model, tokenizer)
        self._batch_size, self._scored = batch_size, scored
        self.inputs = self.encoder.read(given, "inputs")
        sample = Batch(slice(0, 1), self.inputs.take(np.zeros(1, np.int64)), None, None)
        self._by_token, self.classes, self._row_bytes = self._probe(sample)
        self.layout = lay_out(self.host, units, sample)

    def _probe(self, sample: Batch) -> tuple[bool, int, int]:
        """Whether logits come token by token, how many there are, and the memory for one row."""
        host = self.host
        try:
            shape, size = host.measure(sample)
        except SufficeError:
            raise
        except (RuntimeError, ValueError, TypeError, IndexError, AssertionError) as error:
            raise BadInput(
                f"This {host.title} does not run on the first input ({cause(error)}). Give inputs "
                "of the shape and type that it takes, one to a row."
            ) from error
        if len(shape) not in (2, 3) or shape[0] != 1:
            raise UnsupportedModel(
                f"This {host.title} gives logits of the shape {shape} for one input. They must be "
                "(inputs, classes) or (inputs, positions, classes)."
            )
        if len(shape) == 2 and self._scored is not None:
            raise BadInput(
                f"This {host.title} has one prediction for each input. Leave out scored."
            )
        return len(shape) == 3, shape[-1], size

    def batches(
        self, inputs: Inputs, positions: list[list[int]] | None = None, scoring: bool = True
    ) -> list[Batch]:
        """Without `scoring` the logits are not wanted, so any position will do."""
        scored, size = None, self._rows_at_once(inputs)
        if self._by_token:
            scored = self._scored_in(inputs) if scoring else np.zeros(len(inputs), np.int64)
        count = -(-len(inputs) // size)
        batches = []
        for own in np.array_split(np.arange(len(inputs)), count):
            rows = slice(own.item(0), own.item(-1) + 1)
            parts = (None if part is None else part[rows] for part in (scored, positions))
            batches.append(Batch(rows, inputs.take(own), *parts))  # type: ignore[arg-type]
        return batches

    def _rows_at_once(self, inputs: Inputs) -> int:
        size, host = self._row_bytes, self.host
        if inputs.lengths is not None and self.inputs.lengths is not None:
            size = size * inputs.lengths.max() // self.inputs.lengths[0]
            # A decoder with a classifier finds the end of each prompt by the padding token.
            pads = host.hugging_face and (
                self._by_token or host.model.config.pad_token_id is not None
            )
            if not pads and (host.hugging_face or np.ptp(inputs.lengths)):
                return 1
        return int(self._batch_size or max(BATCH_BYTES // max(size, 1), 1))

    def _scored_in(self, inputs: Inputs) -> Ints:
        if self._scored is None and not self.host.causal:
            mask = getattr(self.encoder.tokenizer, "mask_token_id", None)
            masked = None if mask is None else inputs.tensors[IDS].numpy() == mask
            if masked is None or (masked.sum(axis=1) != 1).any():
                raise BadInput(
                    f"This {self.host.title} has logits at every position. Give the one that "
                    "counts as scored=, or a tokenizer and prompts with one mask token each."
                )
            return np.asarray(masked.argmax(axis=1))
        if not isinstance(place := -1 if self._scored is None else self._scored, Integral):
            raise BadInput(f"scored is {place!r:.60}. Give one position, such as -1 for the last.")
        lengths = inputs.lengths
        if lengths is None:
            lengths = np.full(len(inputs), next(iter(inputs.tensors.values())).shape[1])
        places = (from_start([int(place)], own, "scored", row) for row, own in enumerate(lengths))
        return np.array([own for (own,) in places])

    def hooked(self, fill: Fill) -> Pass | None:
        """The model's own pass. Hooks cannot cut edges."""

        def run(batch: Batch, gates: Floats, request: Request) -> Outcome:
            return self.host.run(batch, self.layout.sites, gates, fill.of(batch, request), request)

        return None if self.layout.kind == "edges" else run

    def in_parts(self, fill: Fill, inputs: Inputs) -> Pass | None:
        """A pass that skips what cannot change, where there is one."""
        wiring, hindrance = self.layout.wiring, obstacle(self.host, inputs)
        if wiring is not None and wiring.unit == "edges":
            if hindrance is not None:
                raise UnsupportedModel(
                    f"The edges of this {self.host.title} cannot be cut, because {hindrance}. "
                    "Use units='heads'."
                )
            return EdgePass(Decoder(self.host), fill, wiring)
        if hindrance or self.layout.kind not in ("heads", "neurons") or self.host.coarse:
            return None
        return NodePass(Decoder(self.host), fill, self.layout.kind == "heads")
