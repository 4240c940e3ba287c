"""Every kind of claim: the fields that it has, and how it is checked."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from suffice.answers.settings import in_force
from suffice.answers.wording import abridged, in_words, label
from suffice.budget import Limits
from suffice.columns.values import show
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


def check_model(record: Record, subjects: Subjects, findings: Findings) -> None:
    stated, (_, found) = record["model"], subjects.reading(record)
    if stated["fingerprint"] != found["fingerprint"]:
        hashes = f"{stated['fingerprint'][:12]}, and this one's is {found['fingerprint'][:12]}"
        findings.note("model", False, f"It is about another model, whose fingerprint is {hashes}.")
    for key in "columns", "categories", "float32":
        findings.require(
            "model", stated[key] == found[key], f"It lists other {key} than the model."
        )
    how, own = "The fingerprint is the model's.", found["classes"] or []
    # A file may number the classes that the fitted object names.
    labels = stated["classes"] or []
    alike = own == labels or (len(own) == len(labels) and list(range(len(own))) in (own, labels))
    findings.require("model", alike, "It is about a model with other classes.")
    if len(names := record["settings"]["classes"] or []) == len(own) and names != own:
        renamed = ", ".join(f"{show(a)} as {show(b)}" for a, b in zip(own, names, strict=True))
        how += f" The record names its classes, which cannot be checked: {renamed}."
    findings.note("model", True, how)


def note_settings(settings: Record, findings: Findings) -> None:
    """A radius of next to nothing makes any claim true, so the reader must be told."""
    told = [f"{name}: {own}" for name, own in in_force(settings).items()]
    told += abridged(
        f"{'observed ' * own['observed']}group {label(own['name'])}: {in_words(own['columns'])}"
        for own in settings["groups"]
    )
    if told:
        findings.note("settings", True, f"The writer chose these: {'; '.join(told)}.")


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
