"""Answers about the units of a network."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from suffice.answers import circuit_plots
from suffice.answers.answer import Answer, jsonable
from suffice.answers.set_answer import status_of_a_set
from suffice.answers.verdict import Verdict
from suffice.answers.wording import abridged
from suffice.errors import BadInput
from suffice.files import write_whole
from suffice.models.units import Unit, Units
from suffice.readers import eap
from suffice.records import encoding

if TYPE_CHECKING:
    from suffice.models.pruned import PrunedNetwork


def listed(units: tuple[Unit, ...]) -> str:
    return ", ".join(abridged(map(str, units)))


@dataclass(kw_only=True, repr=False, eq=False)
class AboutUnits(Answer):
    """`domain` is None where the answer is about given inputs alone."""

    domain: Any
    usual_domain: Any = None
    kind: str  # such as "sufficient"
    claim: str  # what a set does, as in "keep the prediction on each of the 20 given inputs"
    coverage: str
    passes: int
    unrecorded: str = (
        "Only what find, all, check and is_robust return has one. Ask one of those, or use "
        "to_dict()."
    )

    def _domains(self) -> tuple[dict[str, Any], dict[str, Any]]:
        own = {} if self.domain is None else encoding.domain(self.domain)
        return own, own

    def to_dict(self) -> dict[str, Any]:
        fields = {"answer": type(self).__name__.lower(), "kind": self.kind, **self.summary()}
        fields |= {"claim": self.claim, "coverage": self.coverage, "passes": self.passes}
        fields |= self._details() | {"domain": None if self.domain is None else self.domain.as_json}
        result: dict[str, Any] = jsonable(fields)
        return result


@dataclass(kw_only=True, repr=False, eq=False)
class Circuit(AboutUnits):
    """`score` is the criterion's, or else the share of inputs that keep their prediction."""

    exists: bool | None
    units: tuple[Unit, ...] | None
    guarantee: str | None
    lower_bound: float
    breaking_point: Unit | None = None
    score: float | None = None
    held_out_score: float | None = None
    interrupted: bool = False  # Ctrl-C ended the search.
    asked: str = "set"  # as in "minimal set of exactly 3 neurons"
    notes: tuple[str, ...] = ()
    among: Units = field(repr=False)
    build: Callable[[], PrunedNetwork] | None = None
    wiring: Any = None  # the plain numbers that its picture and its exports need

    @property
    def status(self) -> str:
        return status_of_a_set(self.exists, self.complete)

    def summary(self) -> dict[str, Any]:
        names = "exists", "guarantee", "lower_bound", "breaking_point", "score", "held_out_score"
        size = None if self.units is None else len(self.units)
        fields = {name: getattr(self, name) for name in (*names, "status", "complete", "seconds")}
        return {"units": self.units, "size": size, **fields}

    def _details(self) -> dict[str, Any]:
        return {"unit": self.noun, "notes": self.notes}

    def _claim(self) -> dict[str, Any]:
        names = "exists", "units", "guarantee", "lower_bound", "breaking_point"
        return {name: getattr(self, name) for name in names}

    def plot(self, shape: Any = None, *, ax: Any = None) -> Any:
        """Draw it within its network on matplotlib axes, and return them."""
        return circuit_plots.plot(self, ax)

    def to_dot(self) -> str:
        """As a graph for Graphviz."""
        return circuit_plots.dot(self)

    def to_eap(self, path: Any = None) -> dict[str, Any]:
        """The heads or edges that run, in the JSON of EAP-IG and MIB. With a path, it is saved."""
        if self.units is None or self.kind != "sufficient":
            raise BadInput("Only a sufficient circuit that was found can be written for EAP-IG.")
        others = self.among.named(np.flatnonzero(~self.among.usual))
        graph = eap.graph(self.wiring, (*self.units, *others))
        if path is not None:
            write_whole(path, [json.dumps(graph), "\n"])
        return graph

    def pruned(self) -> PrunedNetwork:
        """The network without the replaced neurons, to run on any rows."""
        if self.build is None:
            raise BadInput(
                "Only a circuit that was found in a ReLU network can be made a network of its own."
            )
        return self.build()

    def __str__(self) -> str:
        if self.units is None:
            return "\n".join([self._absence(), *self.notes])
        count = f"These {len(self.units):,} of {self._count(self.feature_count)}"
        if len(self.units) == 1:
            count = f"This 1 of {self._count(self.feature_count)} can"
        if self.units:
            lines = [f"{count} {self.claim}:", f"  {listed(self.units)}", self._strength()]
        else:
            lines = [f"No {self.noun} at all is needed to {self.claim}."]
        return "\n".join(filter(None, [*lines, *self.notes]))

    def _absence(self) -> str:
        if self.exists is False:
            return f"Proved: no {self.asked} can {self.claim}."
        least = f" It would need at least {self._count(self.lower_bound)}."
        return f"Undecided: the search found no {self.asked} that can {self.claim}." + least * (
            1 < self.lower_bound < math.inf
        )

    def _strength(self) -> str:
        if self.kind == "gnostic":
            return "" if self.complete else "The search ended before it had tried them all."
        if self.guarantee == "smallest":
            return "Proved smallest: no smaller set does this."
        text = {
            "valid": f"Proved valid. Some {self.noun} may not be needed.",
            "quasi-minimal": f"Proved quasi-minimal: {self.breaking_point} cannot be left out.",
            "irreducible": f"Proved irreducible: no single {self.noun} can be left out.",
            "minimal": "Proved minimal: no part of the set does this.",
        }[self.guarantee or "valid"]
        least = f", but none under {self._count(self.lower_bound)}" * (self.lower_bound > 1)
        ended = "" if self.complete else " The search ended before it could prove more."
        return f"{text} A smaller set may exist{least}.{ended}"


@dataclass(kw_only=True, repr=False, eq=False)
class CircuitVerdict(AboutUnits, Verdict):
    """`units` show the result: a smaller set that also works, or one whose removal does harm."""

    domain: Any
    usual_domain: Any = None
    prediction: Any = None
    features: tuple[Any, ...] = ()
    units: tuple[Unit, ...] | None = None
    input: Any = None  # the one in `witness`
    score: float | None = None
    held_out_score: float | None = None

    @property
    def witness(self) -> tuple[Any, ...] | None:
        return None if self.input is None else (getattr(self.input, "row", self.input),)

    def summary(self) -> dict[str, Any]:
        names = "holds", "units", "score", "held_out_score", "status", "complete", "seconds"
        return {name: getattr(self, name) for name in names}

    def _details(self) -> dict[str, Any]:
        return {"answer": "verdict", "witness": None if self.input is None else [self.input]}

    def _claim(self) -> dict[str, Any]:
        return {"holds": self.holds}

    def __str__(self) -> str:
        ruling = {True: "Proved.", False: "Refuted.", None: f"Undecided: {self.obstacle}."}
        return f"Claim: {self.claim}.\n{ruling[self.holds]} {self.note}".rstrip()


@dataclass(kw_only=True, repr=False, eq=False)
class Count(AboutUnits):
    """Certain bounds, which are equal when the count is exact."""

    lower: int
    upper: int

    @property
    def status(self) -> str:
        return "proved" if self.complete else "partial"

    def summary(self) -> dict[str, Any]:
        names = "lower", "upper", "status", "complete", "seconds"
        return {name: getattr(self, name) for name in names}

    def __str__(self) -> str:
        # Python refuses to print a number of thousands of digits.
        upper = f"{self.upper:,}" if self.upper < 10**15 else f"2^{self.upper.bit_length()}"
        number = upper if self.complete else f"between {self.lower:,} and {upper}"
        return f"{self.claim[0].upper()}{self.claim[1:]}: {number}."
