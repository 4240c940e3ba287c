"""The table that one step hands to the next."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from suffice.readers.pipelines.operations import Absent, Operation, Single
from suffice.readers.pipelines.wire import Wire


class Refused(Exception):
    """Why a step cannot be copied, and the way out. The caller adds which step it is."""


class Flow(NamedTuple):
    wires: list[Wire]
    checks: list[Wire]  # one list for the whole pipeline, to which each step adds
    sparse: bool = False

    @property
    def single(self) -> bool:
        """Whether a step computes in float32, as it does unless some column is wider."""
        return all(wire.single for wire in self.wires)

    def then(self, operations: Iterable[Operation]) -> Flow:
        """Each wire through its own operation."""
        pairs = zip(self.wires, operations, strict=True)
        stored = [Single()] if self.single else []
        return self._replace(wires=[wire.then(operation, *stored) for wire, operation in pairs])

    def not_single(self) -> Flow:
        """For a step whose float32 form is not copied."""
        if any(wire.single for wire in self.wires):
            raise Refused(
                "It is given float32, in which its rounding is not copied. Convert the data with "
                "astype(float), both here and for the model."
            )
        return self

    def check(self, *operations: Operation) -> Flow:
        """Reject what these wires, or the operations after them, reject, even if they end here."""
        self.checks.extend(wire.then(*operations) for wire in self.wires)
        return self

    def only(self, places: Iterable[int]) -> Flow:
        return self._replace(wires=[self.wires[place] for place in places])

    def made_sparse(self) -> Flow:
        return self.then([Absent()] * len(self.wires))._replace(sparse=True)

    def dense(self) -> Flow:
        if self.sparse:
            raise Refused(
                "It is given a sparse matrix. Make that dense with sparse_threshold=0 or "
                "sparse_output=False."
            )
        return self


StepReader = Callable[[Any, Flow], Flow]
