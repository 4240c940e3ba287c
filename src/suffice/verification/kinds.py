"""Every kind of claim: the fields that it has, and how it is checked."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from suffice.budget import Limits
from suffice.records.shapes import Misshapen
from suffice.verification import circuits, contrasts, reasons, roles, shares, verdicts
from suffice.verification.examination import Examination
from suffice.verification.findings import NEEDS_REFERENCE, Findings
from suffice.verification.subjects import Subjects

Record = Mapping[str, Any]


class Kind(NamedTuple):
    """`check` notes each part in the findings, once the claim has been matched with `fields`."""

    fields: Mapping[str, Any]
    check: Callable[[Record, Subjects, Findings, Limits], None]


def _about_inputs(
    check: Callable[[Examination], None],
    record: Record,
    subjects: Subjects,
    findings: Findings,
    limits: Limits,
) -> None:
    claim = record["claim"]
    if record["row"] is None and claim["prediction"] is not None and claim["kind"] != "rule":
        raise Misshapen("it has a prediction, and no row")
    observed = any(group["observed"] for group in record["settings"]["groups"])
    if observed and record["reference"] is not None and subjects.table is None:
        lack = "A record does not hold the combinations of its observed groups."
        return findings.note("claim", None, f"{lack} {NEEDS_REFERENCE}")
    check(Examination(record, subjects.subject(record), findings, limits))


def _of_inputs(fields: Mapping[str, Any], check: Callable[[Examination], None]) -> Kind:
    return Kind(fields, partial(_about_inputs, check))


def _of_neurons(fields: Mapping[str, Any], check: Callable[[circuits.Retrial], None]) -> Kind:
    return Kind(fields, partial(circuits.check, check))


KINDS = {
    "reason": _of_inputs(reasons.FIELDS, reasons.check),
    "contrast": _of_inputs(contrasts.FIELDS, contrasts.check),
    **dict.fromkeys(verdicts.QUESTIONS, _of_inputs(verdicts.FIELDS, verdicts.check)),
    "rule": _of_inputs(verdicts.OF_A_RULE, verdicts.check_rule),
    "audit": _of_inputs(verdicts.OF_AN_AUDIT, verdicts.check_audit),
    "share": _of_inputs(shares.FIELDS, shares.check),
    "roles": _of_inputs(roles.FIELDS, roles.check),
    "circuit": _of_neurons(circuits.OF_A_CIRCUIT, circuits.check_circuit),
    "circuit_check": _of_neurons(circuits.OF_A_CHECK, circuits.check_verdict),
    "robust": _of_neurons(circuits.OF_ROBUSTNESS, circuits.check_verdict),
}
