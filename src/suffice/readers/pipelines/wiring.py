"""An estimator's inputs as wires, and several models over one set of columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.columns import names
from suffice.columns.column import Column, Name, Sparse
from suffice.errors import BadInput, UnsupportedModel
from suffice.models.inputs import Inputs
from suffice.readers.pipelines.accepted import describe
from suffice.readers.pipelines.operations import Check, Operation
from suffice.readers.pipelines.wire import Trial, Wire, by_column, objects
from suffice.readers.reading import Reading


@dataclass(frozen=True)
class Wiring:
    wires: Sequence[Wire]  # by input
    checks: Sequence[Wire]  # they feed nothing, but reject what the model rejects
    sparse: Sparse


class Wired:
    """The `Inputs` that a wiring gives."""

    def __init__(self, wiring: Wiring, columns: Sequence[Column]) -> None:
        self.wiring, self._columns, wires = wiring, columns, wiring.wires
        self.column: Ints = np.array([wire.column for wire in wires], np.int64)
        self.curved: Bools = np.array([any(o.curved for o in w.chain) for w in wires], bool)
        self.bare: Bools = np.array(
            [not wire.chain and columns[wire.column].categories is None for wire in wires], bool
        )
        self._own = by_column(wires, len(columns))
        self._tables = {
            at: Trial(
                objects([*column.categories, None if column.gap == "None" else np.nan])
            ).outputs(self._own[at])
            for at, column in enumerate(columns)
            if column.categories is not None
        }

    def breaks(self, column: int) -> Floats:
        wires, ends = (
            () if column in self._tables else self._own[column],
            self._columns[column].ends,
        )
        with np.errstate(all="ignore"):
            return np.concatenate([np.empty(0), *(wire.breaks(ends) for wire in wires)])

    def of(self, column: int, numbers: Floats) -> Floats:
        if (table := self._tables.get(column)) is not None:
            return table[np.fmin(numbers, len(table) - 1).astype(np.intp)]
        inputs = np.empty((len(numbers), len(self._own[column])))
        for place, wire in enumerate(self._own[column]):
            inputs[:, place] = wire(numbers)
        return inputs

    def all(self, rows: Floats) -> Floats:
        inputs = np.empty((len(rows), len(self.column)))
        places, columns, last, starts, flat = self._lookup
        if len(places):
            inputs[:, places] = flat[np.fmin(rows[:, columns], last).astype(np.intp) + starts]
        for fed, read, wire in self._batches:
            inputs[:, fed] = wire(rows[:, read])
        return inputs

    @cached_property
    def _lookup(self) -> tuple[Ints, Ints, Floats, Ints, Floats]:
        """Every table end to end, so that one gather serves all categories."""
        places = [p for at in self._tables for p in np.flatnonzero(self.column == at).tolist()]
        sizes = np.array([len(self._tables[at]) for at in self.column[places].tolist()], np.int64)
        flat = np.concatenate([np.empty(0), *(table.T.ravel() for table in self._tables.values())])
        starts = np.cumsum(sizes) - sizes
        return (
            np.array(places, np.int64),
            self.column[places],
            (sizes - 1).astype(float),
            starts,
            flat,
        )

    @cached_property
    def _batches(self) -> list[tuple[Ints | int, Ints | int, Wire]]:
        """The numeric wires, with those that differ only in their constants joined into one."""
        alike: dict[tuple[type[Operation], ...], list[int]] = {}
        batches: list[tuple[Ints | int, Ints | int, Wire]] = []
        for place, wire in enumerate(wires := self.wiring.wires):
            if wire.column in self._tables:
                continue
            if all(operation.stacks for operation in wire.chain):
                alike.setdefault(tuple(map(type, wire.chain)), []).append(place)
            else:
                batches.append((place, wire.column, wire))
        for kinds, places in alike.items():
            settings = ([wires[p].chain[at].settings() for p in places] for at in range(len(kinds)))
            chain = (kind(*np.array(own).T) for kind, own in zip(kinds, settings, strict=True))
            batches.append((np.array(places), self.column[places], Wire(0, tuple(chain))))
        return batches


def wiring_of(columns: Sequence[Column], inputs: Inputs | None) -> Wiring:
    if isinstance(inputs, Wired):
        return inputs.wiring
    wires = [Wire(at) for at in range(len(columns))]
    checks = [
        wire.then(Check(c.takes_missing, c.largest, c.rounds_integer_arrays, c.refused_dtypes))
        for wire, c in zip(wires, columns, strict=True)
    ]
    return Wiring(wires, checks, columns[0].sparse)


def wirings_of(reading: Reading) -> list[Wiring]:
    """One for each member."""
    scorer = reading.scorer
    each = [member.inputs for member in scorer] if isinstance(scorer, tuple) else [reading.inputs]
    return [wiring_of(reading.columns, inputs) for inputs in each]


def connect(
    labels: Sequence[Name], wirings: Sequence[Wiring]
) -> tuple[tuple[Column, ...], list[Inputs]]:
    """The columns that all of the wirings accept, and the inputs that each makes of them."""
    inputs = by_column([wire for own in wirings for wire in own.wires], len(labels))
    checks = by_column([*dict.fromkeys(w for own in wirings for w in own.checks)], len(labels))
    columns = tuple(describe(name, at, inputs[at], checks[at]) for at, name in enumerate(labels))
    return columns, [Wired(wiring, columns) for wiring in wirings]


def unify(readings: Sequence[Reading]) -> tuple[tuple[Column, ...], list[Inputs]]:
    """Several readings of one table over the same columns: those, and the inputs of each.

    Of a reading with several members, the inputs are those of the first.
    """
    spellings = [[column.name for column in reading.columns] for reading in readings]
    # LightGBM writes a space as an underscore, so prefer a spelling that has spaces.
    labels = max(spellings, key=lambda own: (isinstance(own[0], str), str(own).count(" ")))
    for own in spellings:
        try:
            same = isinstance(own[0], int) or names.match(labels, own) == list(range(len(own)))
        except BadInput:
            same = False
        if not same or len(own) != len(labels):
            raise UnsupportedModel(
                "The members of this model were fitted on different columns. Fit them on one table."
            )
    wirings = [wirings_of(reading) for reading in readings]
    columns, _ = connect(labels, [wiring for own in wirings for wiring in own])
    kinds = {wiring.sparse for own in wirings for wiring in own}
    sparse: Sparse = kinds.pop() if len(kinds) == 1 else "mixed" if "gaps" in kinds else "finite"
    frames = [
        any(r.columns[at].rounds_integer_frames for r in readings) for at in range(len(labels))
    ]
    columns = tuple(
        replace(c, rounds_integer_frames=f, sparse=sparse)
        for c, f in zip(columns, frames, strict=True)
    )
    return columns, [Wired(own[0], columns) for own in wirings]
