"""What replaced units output."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch.nn.functional import pad

from suffice.arrays import Floats
from suffice.engines.transformer.batches import Batch, Request, Store, floats
from suffice.engines.transformer.hooked import Host
from suffice.engines.transformer.inputs import Inputs
from suffice.engines.transformer.sites import Site


class Fill(ABC):
    """Its store also holds what passes with this fill keep, and so goes when it does."""

    counterfactual = False  # whether it comes from one real run of the model

    def __init__(self) -> None:
        self.store = Store()

    @abstractmethod
    def of(self, batch: Batch, request: Request) -> list[torch.Tensor]:
        """By site, a tensor that broadcasts to its activation."""

    def shared(self, batch: Batch) -> int:
        """For how many opening tokens it equals a causal model's own activations."""
        return 0


class Constant(Fill):
    def __init__(self, value: float, sites: int) -> None:
        super().__init__()
        self._values = [torch.tensor(value, dtype=torch.float64)] * sites

    def of(self, batch: Batch, request: Request) -> list[torch.Tensor]:
        return self._values


class Average(Fill):
    """Position by position. Past the end of every prompt it is the mean of all their tokens."""

    def __init__(self, host: Host, sites: Sequence[Site], batches: Iterable[Batch]) -> None:
        super().__init__()
        sums: dict[int, torch.Tensor] = {}
        counts: dict[int, torch.Tensor] = {}
        self._by_token: set[int] = set()
        for batch in batches:
            for number, values in enumerate(host.record(batch, sites, Request())[1]):
                values = values.to(torch.promote_types(values.dtype, torch.float32))
                real = values.new_ones((len(values), 1))
                if (lengths := batch.inputs.lengths) is not None and values.ndim == 3:
                    mask = np.arange(values.shape[1]) < lengths[:, None]
                    real = values.new_tensor(mask[..., None])
                    values = values * real
                    self._by_token.add(number)
                sums[number] = _added(sums.get(number), values.sum(0))
                counts[number] = _added(counts.get(number), real.sum(0))
        self._means = [sums[number] / counts[number] for number in sums]
        self._overall = {n: sums[n].sum(0) / counts[n].sum() for n in self._by_token}

    def of(self, batch: Batch, request: Request) -> list[torch.Tensor]:
        means = list(self._means)
        for number, overall in self._overall.items():
            assert batch.inputs.lengths is not None
            length = int(batch.inputs.lengths.max())
            means[number] = torch.cat([means[number], overall.expand(length, -1)])[:length]
        return means


def _added(total: torch.Tensor | None, more: torch.Tensor) -> torch.Tensor:
    if total is None or total.shape == more.shape:
        return more if total is None else total + more
    short, long = sorted([total, more], key=len)
    return long + pad(short, (0, 0, 0, len(long) - len(short)))


class Counterfactual(Fill):
    """Each unit's output on the partner of the input."""

    counterfactual = True

    def __init__(self, host: Host, sites: Sequence[Site], partners: Inputs) -> None:
        super().__init__()
        self._host, self._sites, self.partners = host, sites, partners

    def _partner(self, batch: Batch) -> Batch:
        rows = np.arange(len(self.partners))[batch.rows]
        return Batch(batch.rows, self.partners.take(rows), batch.scored, None)

    def logits(self, batch: Batch, request: Request) -> Floats:
        """The partners' own."""
        logits, values = self._host.record(self._partner(batch), self._sites, request)
        self.store.get(("fill", batch), lambda: values)
        return floats(logits)

    def of(self, batch: Batch, request: Request) -> list[torch.Tensor]:
        def record() -> list[torch.Tensor]:
            return self._host.record(self._partner(batch), self._sites, Request(request.tick))[1]

        return self.store.get(("fill", batch), record)

    def shared(self, batch: Batch) -> int:
        differs = batch.inputs.differences(self._partner(batch).inputs).any(axis=0)
        return int(np.argmax(np.append(differs, True)))
