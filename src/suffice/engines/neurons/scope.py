"""The inputs that an answer is about: given rows, all that are near them, or a whole domain."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from suffice.arrays import Floats, Ints
from suffice.columns.box import Box
from suffice.columns.domain import Domains
from suffice.columns.measure import Measure
from suffice.columns.points import inside
from suffice.columns.values import show
from suffice.decisions.decision import Decision
from suffice.engines.network.engine import load_kernels
from suffice.engines.network.listing import Listing, axes_of
from suffice.engines.neurons.behaviour import Borders, borders
from suffice.engines.neurons.cases import Cases
from suffice.engines.neurons.dense import Dense
from suffice.engines.neurons.region import Region, layout_of
from suffice.engines.units.subject import Coverage
from suffice.errors import BadInput

_MOST_VALUES = 2**23  # of the neurons on all listed points; more are left to the network engine
_SHOWN = 40  # values of an input that are printed


@dataclass
class Input:
    """One that decides a claim."""

    row: Any  # as the user's model takes it
    values: list[Any]
    place: str  # such as "input 3"
    prediction: str

    def __str__(self) -> str:
        values = f": [{', '.join(map(show, self.values))}]" * (len(self.values) <= _SHOWN)
        return f"It shows on {self.place}, where the model predicts {self.prediction}{values}."

    def to_dict(self) -> dict[str, Any]:
        return {"row": self.values, "place": self.place}


class Scope:
    def __init__(
        self,
        dense: Dense,
        decision: Decision,
        inputs: Any,
        data: Any = None,
        domain: Any = None,
        radius: Any = None,
    ) -> None:
        self.dense, self.decision, self.radius = dense, decision, radius
        self.schema = schema = dense.copy.schema
        self.given = None if inputs is None else schema.many(inputs)
        if self.given is None and radius is not None:
            raise BadInput("radius needs inputs to stay near. Give some, or leave radius out.")
        self.data = None if data is None else schema.many(data).values
        self._domains: Domains | None = None
        if any(own is not None for own in (data, domain, radius)) or (
            schema.bits and inputs is None
        ):
            if not isinstance(domain, Domains):  # as a record gives them
                domain = Domains(schema, dense.copy.model.grid, self.data, domain, radius, [])
            self._domains = domain
            if self.given is not None:
                domain.check(self.given)
            if self.given is None or radius is not None:
                domain.require_bounds(dense.copy.model.smooth)
                if self.listed is None:
                    load_kernels()

    @property
    def domains(self) -> Domains:
        if self._domains is None:
            raise BadInput(
                "This question is about every input, and there is no domain. Give inputs, or a "
                "domain such as Range(0, 1)."
            )
        return self._domains

    @cached_property
    def _boxes(self) -> list[tuple[Floats, Box]]:
        usual = self.domains.usual
        if self.given is not None:
            return [(row, self.domains.around(row, usual).box) for row in self.given.values]
        row = inside(usual.box)
        assert row is not None
        return [(row, usual.box)]

    @cached_property
    def _listings(self) -> list[Listing] | None:
        listings, room = [], _MOST_VALUES // sum(self.dense.widths)
        for row, box in self._boxes:
            (low, high), model = box.ends(), self.dense.network
            if box.missing.any() or (np.maximum(-low, high) >= self.schema.largest).any():
                return None
            axes = axes_of(model, Measure(self.schema, box, None, True), range(len(row)), room)
            if axes is None:
                return None
            listings.append(Listing(model, axes, row))
            room -= listings[-1].size
        return listings

    @cached_property
    def listed(self) -> tuple[Floats, Ints] | None:
        """Every input and the given one that it stems from, unless there are too many."""
        if self.given is not None and self.radius is None:
            return self.given.values, np.arange(len(self.given.values))
        if self._listings is None:
            return None
        sizes = [own.size for own in self._listings]
        rows = np.vstack([own.rows(np.arange(own.size)) for own in self._listings])
        return rows, np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def borders(self) -> Borders:
        """Of the model's own predictions on the listed inputs."""
        return borders(self.decision, self._outcomes, self.dense.exact is not None)

    @cached_property
    def _outcomes(self) -> Any:
        return self.decision.outcomes(self.listed[0] if self.listed else self.given.values)  # type: ignore[union-attr]

    @cached_property
    def regions(self) -> list[Region]:
        layout = layout_of(self.dense.network)
        return [Region(self.dense, self.decision, layout, *own) for own in self._boxes]

    def for_a_mean(self) -> Floats:
        if self.given is not None:
            return self.given.values
        if self.listed is None or any(own.total != own.size for own in self._listings or ()):
            raise BadInput(
                'removed="mean" needs inputs to take the mean over. Give removed=Mean(rows).'
            )
        return self.listed[0]

    def coverage(self) -> Coverage:
        if self.given is None:
            return Coverage("the inputs of the domain", domain=self.domains.usual, everywhere=True)
        count = len(self.given.values)
        given = f"the {count:,} given inputs" if count > 1 else "the given input"
        one_class = self.decision.classes is not None and len(set(self._outcomes.tolist())) == 1
        if self.radius is None:
            return Coverage(given, one_class=one_class)
        radius = show(self.radius) if np.isscalar(self.radius) else "the radius"
        near = f"the inputs within {radius} of {given}"
        return Coverage(near, domain=self.domains.usual, one_class=one_class)

    def show(self, cases: Cases, at: int) -> Input:
        schema, numbers, origin = self.schema, cases.rows[at], cases.origins.item(at)
        values = [schema.value(column, number) for column, number in enumerate(numbers.tolist())]
        outcome = self.decision.label(self.decision.outcomes(numbers[None]).item(0))
        if self.given is None:
            row, place = schema.as_row(numbers), "this input"
        else:
            moved = np.flatnonzero((numbers != self.given.values[origin]) & (numbers == numbers))
            row = self.given.changed(origin, {column: values[column] for column in moved.tolist()})
            place = f"a point near input {origin}" if len(moved) else f"input {origin}"
        return Input(row, values, place, self.decision.tell(outcome))
