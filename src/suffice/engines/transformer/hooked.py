"""The model's own forward pass, with hooks that last no longer than it does."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch

from suffice.arrays import Floats
from suffice.engines.transformer.batches import Batch, Outcome, Request, concluded, watched
from suffice.engines.transformer.inputs import IDS, MASK, PLAIN
from suffice.engines.transformer.sites import Edit, Site
from suffice.errors import BadInput, UnsupportedModel


class Host:
    """The user's module, which is run where it lies and left as it was."""

    def __init__(self, model: Any) -> None:
        self.model, self.title = model, type(model).__name__
        weights = (own for own in model.parameters() if own.is_floating_point())
        first = next(weights, torch.zeros(0))
        self.device, self.dtype = first.device, first.dtype
        self.coarse = self.dtype not in (torch.float32, torch.float64)
        self.hugging_face = hasattr(model, "main_input_name")
        self.unembedding = model.get_output_embeddings() if self.hugging_face else None
        self.causal = self.hugging_face and model.can_generate() and self.unembedding is not None
        if any(own.is_inference() for own in model.parameters()):
            raise UnsupportedModel(
                f"This {self.title} was made inside torch.inference_mode(), so it gives no "
                "gradients to guide a search. Load it outside."
            )
        self._state = self._fingerprint()

    def _fingerprint(self) -> list[tuple[int, int]]:
        return [(own.data_ptr(), own._version) for own in self.model.parameters()]

    def require_unchanged(self) -> None:
        if self._fingerprint() != self._state:
            raise BadInput(
                f"This {self.title} was trained or moved after Circuits had run it, so what was "
                "recorded is out of date. Make a new Circuits."
            )

    @contextmanager
    def running(self, gradients: bool = False) -> Iterator[None]:
        training = [own for own in self.model.modules() if own.training]
        try:
            for own in training:
                own.training = False
            with torch.inference_mode(False), torch.set_grad_enabled(gradients):
                yield
        finally:
            for own in training:
                own.training = True

    def output(self, batch: Batch) -> torch.Tensor:
        """All that the model gives. Call it while `running`."""
        arguments: dict[str, Any] = {
            name: own.to(self.device, self.dtype if own.is_floating_point() else None, copy=True)
            for name, own in batch.inputs.tensors.items()
        }
        if (lengths := batch.inputs.lengths) is not None and self.hugging_face:
            mask = np.arange(lengths.max()) < lengths[:, None]
            arguments[MASK] = torch.as_tensor(mask, device=self.device).long()
            arguments |= {"use_cache": False} if self.causal else {}
        elif lengths is not None:
            arguments = {PLAIN: arguments[IDS]}
        output = self.model(arguments[PLAIN]) if PLAIN in arguments else self.model(**arguments)
        if isinstance(output, Mapping):
            output = output.get("logits", output.get("prediction_logits"))
        logits = output[0] if isinstance(output, tuple) else output
        if not isinstance(logits, torch.Tensor):
            raise UnsupportedModel(
                f"This {self.title} gives no logits. Pass a model with its head, such as one from "
                "AutoModelForCausalLM."
            )
        return logits[:, None] if logits.ndim == 1 else logits

    def measure(self, batch: Batch) -> tuple[tuple[int, ...], int]:
        """The shape of the output, and about how many bytes a pass with gradients would hold."""
        sizes = []

        def note(_: Any, args: Any, output: Any) -> None:
            sizes.append(output.nbytes if isinstance(output, torch.Tensor) else 0)

        with self.running(), ExitStack() as hooks:
            for own in self.model.modules():
                if own is not self.unembedding:
                    hooks.enter_context(own.register_forward_hook(note))
            return tuple(self.output(batch).shape), sum(sizes)

    def logits(
        self, batch: Batch, edits: Sequence[tuple[Site, Edit]], request: Request
    ) -> torch.Tensor:
        """(rows, classes), at the scored position."""
        narrowed = []

        def narrow(_: Any, args: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor]:
            narrowed.append(True)
            return (batch.at_scored(args[0]),)

        with ExitStack() as hooks:
            for site, edit in edits:
                site.attach(hooks, edit)
            if self.unembedding is not None and batch.scored is not None:
                hooks.enter_context(self.unembedding.register_forward_pre_hook(narrow))
            logits = self.output(batch)
        if batch.scored is not None:
            logits = (logits if narrowed else batch.at_scored(logits))[:, 0]
        if request.columns is None:
            return logits
        return logits.gather(1, torch.as_tensor(request.columns, device=logits.device))

    def record(
        self, batch: Batch, sites: Sequence[Site], request: Request
    ) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """The logits of an untouched run, and the activation at each site."""
        seen: dict[int, torch.Tensor] = {}

        def keep(number: int, values: torch.Tensor) -> None:
            request.tick()
            seen[number] = values.clone()  # A later step may work in place.

        with self.running():
            edits = [(site, partial(keep, number)) for number, site in enumerate(sites)]
            logits = self.logits(batch, edits, request)
        return logits, [seen[number] for number in range(len(sites))]

    def run(
        self,
        batch: Batch,
        sites: Sequence[Site],
        gates: Floats,
        fills: Sequence[torch.Tensor],
        request: Request,
    ) -> Outcome:
        """A gate of 1 keeps a unit, and one of 0 puts its fill in its place."""

        def edit(own: slice, fill: torch.Tensor, values: torch.Tensor) -> torch.Tensor | None:
            watched(values, request)
            if request.slope is None and (gates[own] == 1).all():
                return None
            return blend(values, fill, opening[own], batch.touched(values))

        with self.running(request.slope is not None):
            opening = torch.tensor(
                gates, dtype=torch.float32, requires_grad=request.slope is not None
            )
            ends = np.cumsum([site.size for site in sites]).tolist()
            edits = [
                (site, partial(edit, slice(end - site.size, end), fill))
                for site, end, fill in zip(sites, ends, fills, strict=True)
            ]
            return concluded(self.logits(batch, edits, request), opening, request)


def blend(
    values: torch.Tensor, fill: torch.Tensor, gates: torch.Tensor, touched: torch.Tensor | None
) -> torch.Tensor:
    weights = gates.to(values).repeat_interleave(values.shape[-1] // len(gates))
    weights = weights if touched is None else 1 - touched * (1 - weights)
    return torch.lerp(fill.to(values), values, weights)
