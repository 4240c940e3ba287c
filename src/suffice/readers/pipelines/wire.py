"""One of the user's columns, some way through a pipeline."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.models.bisection import crossings
from suffice.readers.pipelines.operations import (
    Absent,
    Add,
    Array,
    Divide,
    Multiply,
    Operation,
    Single,
)

Chain = tuple[Operation, ...]


class Wire(NamedTuple):
    column: int
    chain: Chain = ()

    def then(self, *operations: Operation) -> Wire:
        return Wire(self.column, self.chain + operations)

    @property
    def single(self) -> bool:
        return bool(self.chain) and isinstance(self.chain[-1], Single)

    def offset(self) -> float | None:
        """Each rounding to float32 moves its output z by at most `roundoff * (|z| + offset)`.

        None if there is no such rounding on a slope.
        """
        if any(operation.discrete for operation in self.chain):
            return None
        affine = Add | Multiply | Divide
        tails = [
            Wire(self.column, tuple(o for o in self.chain[at:] if isinstance(o, affine)))
            for at, operation in enumerate(self.chain)
            if isinstance(operation, Single)
        ]
        return max((abs(tail(np.zeros(1)).item()) for tail in tails), default=None)

    def dense(self) -> Wire:
        return Wire(self.column, tuple(o for o in self.chain if not isinstance(o, Absent)))

    def levels(self) -> tuple[Hashable, ...] | None:
        """The categories that the column itself is compared with, if any."""
        for operation in self.chain:
            if (levels := operation.levels()) is not None or not operation.keeps_values:
                return levels
        return None

    def __call__(self, numbers: Floats) -> Floats:
        for operation in self.chain:
            numbers = operation(numbers)
        return numbers

    def breaks(self, ends: tuple[float, float]) -> Floats:
        """Cuts between which it is constant, affine, or else monotone."""
        found, curved = np.empty(0), False
        for at, operation in enumerate(self.chain):
            if len(cuts := operation.cuts()):
                before = Wire(self.column, self.chain[:at])
                pulled = crossings(before.__call__, ends, found, cuts, curved) if at else cuts
                found = np.concatenate([found, pulled])
            if operation.discrete:
                break
            curved |= operation.curved
        return found


class Trial:
    """Some values of one column, sent down chains that often start alike."""

    def __init__(self, values: Array) -> None:
        self._done: dict[Chain, tuple[Array, Bools]] = {(): (values, np.ones(len(values), bool))}

    def _run(self, chain: Chain) -> tuple[Array, Bools]:
        if chain not in self._done:
            last = chain[-1]
            values, accepted = (self._run if last.takes_text else self._as_numbers)(chain[:-1])
            with np.errstate(all="ignore"):
                self._done[chain] = last(values), accepted & last.accepts(values)
        return self._done[chain]

    def _as_numbers(self, chain: Chain) -> tuple[Floats, Bools]:
        values, accepted = self._run(chain)
        if values.dtype != object:
            return values, accepted
        text = np.array([isinstance(value, str) for value in values], bool)
        return np.where(text, np.nan, values).astype(np.float64), accepted & ~text

    def outputs(self, wires: Sequence[Wire]) -> Floats:
        """(values, wires)"""
        found = [self._as_numbers(wire.chain)[0] for wire in wires]
        return np.array(found, np.float64).reshape(len(wires), len(self._done[()][0])).T

    def accepted(self, wires: Sequence[Wire]) -> Bools:
        return np.asarray(np.all([self._run(wire.chain)[1] for wire in wires], axis=0))


def objects(values: Sequence[Hashable]) -> Array:
    return np.fromiter(values, object, len(values))


def by_column(wires: Sequence[Wire], count: int) -> list[list[Wire]]:
    own: list[list[Wire]] = [[] for _ in range(count)]
    for wire in wires:
        own[wire.column].append(wire)
    return own
