"""Claims about the neurons of a network. Each is put to `Circuits` again."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from suffice.answers.circuit import listed
from suffice.budget import Budget, Limits
from suffice.circuits import Circuits
from suffice.engines.units.subject import MEAN_OF_DATA, Mean
from suffice.queries.circuits.kind import Kind
from suffice.records.decoding import Decoder
from suffice.records.shapes import (
    ANY,
    COUNT,
    EXACT,
    FLAG,
    VALUE,
    Either,
    Maybe,
    Misshapen,
    Plain,
    match,
    word,
)
from suffice.search.find import GUARANTEES
from suffice.verification import domains
from suffice.verification.findings import NEEDS_REFERENCE, UNDECIDED, Findings
from suffice.verification.sets import negated
from suffice.verification.subjects import Subjects, decision_options, schema_of

_NEURON = Plain(
    "a layer and an index", lambda v: type(v) is list and len(v) == 2 and all(map(COUNT.accepts, v))
)
_NEURONS, _ROWS, _SIZE = Maybe([_NEURON]), [[Maybe(VALUE)]], word(*GUARANTEES)
_OPTIONS = {
    "sufficient": {"max_width": Maybe(COUNT), "max_depth": Maybe(COUNT)},
    "ablation": {"on": word("every", "some"), "keep_layers": FLAG, "among": _NEURONS},
    "clamping": {"value": EXACT, "among": _NEURONS},
    "patching": {"source": _ROWS, "among": _NEURONS},
    "necessary": {"each": FLAG, "among": _NEURONS},
}
_SETTING = {
    "sets": word(*_OPTIONS),
    "options": ANY,  # Each kind of set has its own.
    "neurons": _NEURONS,
    "removed": Either(_ROWS, word("zero", "mean", MEAN_OF_DATA)),
    "inputs": Maybe(_ROWS),
}
OF_A_CIRCUIT = _SETTING | {
    "size": _SIZE,
    "at_most": Maybe(COUNT),
    "exactly": Maybe(COUNT),
    "exists": Maybe(FLAG),
    "units": _NEURONS,
    "guarantee": Maybe(_SIZE),
    "lower_bound": Maybe(COUNT),
    "breaking_point": Maybe(_NEURON),
}
OF_A_CHECK = _SETTING | {"size": _SIZE, "units": [_NEURON], "holds": Maybe(FLAG)}
OF_ROBUSTNESS = _SETTING | {"at_most": COUNT, "holds": Maybe(FLAG)}

_GUARANTEED = {
    "quasi-minimal": "some neuron cannot be left out",
    "irreducible": "no single neuron can be left out",
    "minimal": "no part of the set does this",
    "smallest": "no smaller set does this",
}


class Retrial:
    """One record beside its network."""

    def __init__(
        self, record: Mapping[str, Any], subjects: Subjects, findings: Findings, limits: Limits
    ) -> None:
        self.claim, self.findings = record["claim"], findings
        claim, (reading, _) = self.claim, subjects.reading(record)
        self._decoder, removed = Decoder(schema_of(reading)), claim["removed"]
        options = decision_options(reading, record["settings"])
        if _is_about_a_region(record):
            subject = subjects.subject(record)
            own = subject.context.domains
            domains.check(record, subject, own.usual, findings)
            options |= {"domain": own, "radius": record["settings"]["radius"]}
        if removed == MEAN_OF_DATA:
            removed = Mean(subjects.data(reading, record["reference"]))
        elif isinstance(removed, list):
            removed = self._rows(removed)
        inputs = None if claim["inputs"] is None else self._rows(claim["inputs"])
        self.circuits = Circuits(
            reading, inputs, units=claim["neurons"], removed=removed, **options
        )
        if claim["neurons"] is not None:
            findings.note(
                "neurons", True, f"The writer chose these; others stay: {_named(claim['neurons'])}."
            )
        options = dict(claim["options"])
        if options.get("among") is not None:
            findings.note("among", True, f"Sets are chosen from {_named(options['among'])}.")
        if "source" in options:
            options["source"] = self._rows(options["source"])
        self.kind: Kind = getattr(self.circuits, claim["sets"])(**options)
        self._budget = Budget(limits)

    def _rows(self, rows: list[list[Any]]) -> Any:
        decoder = self._decoder
        if not rows or any(len(row) != len(decoder.columns) for row in rows):
            raise Misshapen("it lacks a row, or a row does not have one value for each column")
        numbers = [decoder.row(dict(zip(decoder.columns, row, strict=True))) for row in rows]
        return decoder.schema.for_model(np.array(numbers))

    @property
    def limits(self) -> dict[str, Any]:
        """The time that is left, for a whole question."""
        return {"time_limit": self._budget.seconds_left, "effort": self._budget.limits.steps}

    def has(self, units: Any, size: str = "valid") -> bool | None:
        return self.kind.check(units, size, **self.limits).holds

    def none(self, size: str, **sizes: int | None) -> bool | None:
        return negated(self.kind.find(size, **sizes, **self.limits, progress=False).exists)

    def rule(self, part: str, holds: bool | None, said: str) -> None:
        self.findings.rule(part, holds, said)


def check(
    own: Callable[[Retrial], None],
    record: Mapping[str, Any],
    subjects: Subjects,
    findings: Findings,
    limits: Limits,
) -> None:
    claim, settings = record["claim"], record["settings"]
    match(claim["options"], _OPTIONS[claim["sets"]], "record.claim.options")
    unused = [record[key] for key in ("row", "witnesses", "usual_domain", "proof")]
    unused += [settings["groups"]]
    if not _is_about_a_region(record):
        unused += [record["domain"], settings["stated"]]
    if any(unused):
        raise Misshapen("it has a part that a claim about these circuits cannot have")
    if claim["removed"] == MEAN_OF_DATA:
        if record["reference"] is None:
            raise Misshapen("it takes a mean over a reference that it does not describe")
        if subjects.table is None:
            lack = "A removed neuron outputs its mean over the data."
            return findings.note("claim", None, f"{lack} {NEEDS_REFERENCE}")
    if claim.get("holds", claim.get("exists")) is None:
        return findings.note("claim", None, UNDECIDED)
    own(Retrial(record, subjects, findings, limits))


def _is_about_a_region(record: Mapping[str, Any]) -> bool:
    return record["claim"]["inputs"] is None or record["settings"]["radius"] is not None


def _named(neurons: list[list[int]]) -> str:
    return listed(tuple(map(tuple, neurons))) or "none"


def check_circuit(again: Retrial) -> None:
    claim, units = again.claim, again.claim["units"]
    at_most, exactly = claim["at_most"], claim["exactly"]
    if any((claim[name] is not None) != claim["exists"] for name in ("units", "guarantee")):
        raise Misshapen("its claim has neurons exactly where it should have none")
    bound = math.inf if claim["lower_bound"] is None else claim["lower_bound"]
    proved, part = 0, "lower bound"
    if units is not None:
        proved = _check_set(again, units)
    elif exactly is not None:
        said = f"no {claim['size']} set of exactly {exactly} neurons can {again.kind.claim}"
        again.rule("impossible", again.none(claim["size"], exactly=exactly), said)
    else:
        part, bound = "impossible", max(bound, math.inf if at_most is None else at_most + 1)
    if bound > proved:
        most = None if bound == math.inf else int(bound) - 1
        sets = "no set" if most is None else f"no set of size {most:,} or less"
        doing = again.kind.claim if units is None else "do this"
        again.rule(part, again.none("valid", at_most=most), f"{sets} can {doing}")


def _check_set(again: Retrial, units: list[list[int]]) -> int:
    """Returns the size that no set is under, by the guarantee."""
    claim, size = again.claim, len(units)
    guarantee, point = claim["guarantee"], claim["breaking_point"]
    if len(set(map(tuple, units))) < size or not (point is None or point in units):
        raise Misshapen("its claim names a neuron twice, or a breaking point outside the set")
    most = size if claim["at_most"] is None else claim["at_most"]
    fits = size <= most and claim["exactly"] in (None, size)
    again.findings.require("valid", fits, "It does not have the size that was asked for.")
    # `check` passes over inputs and outputs, which would then count towards the size.
    hidden = claim["sets"] != "sufficient" or {*map(tuple, units)} <= {*again.circuits.units}
    again.findings.require("valid", hidden, "It has a neuron that may not be chosen.")
    verdict = again.kind.check(units, **again.limits)
    again.rule("valid", verdict.holds, verdict.claim)
    if point is not None:
        lost = negated(again.has([own for own in units if own != point]))
        again.rule("breaking point", lost, f"the set fails without {_named([point])}")
    if guarantee != "valid" and not (guarantee == "quasi-minimal" and point):
        again.rule(guarantee, again.has(units, guarantee), _GUARANTEED[guarantee])
    return size if guarantee == "smallest" else 0


def check_verdict(again: Retrial) -> None:
    claim = again.claim
    if "units" in claim:
        verdict = again.kind.check(claim["units"], claim["size"], **again.limits)
    else:
        among = claim["options"].get("among")
        usual = {"on": "some", "keep_layers": False, "among": among}
        if (claim["sets"], claim["options"]) != ("ablation", usual):
            raise Misshapen("its options are not those of a claim about robustness")
        verdict = again.circuits.is_robust(claim["at_most"], among=among, **again.limits)
    said = verdict.claim if claim["holds"] else f"this is refuted: {verdict.claim}"
    again.rule("claim", None if verdict.holds is None else verdict.holds == claim["holds"], said)
