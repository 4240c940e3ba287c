"""What every record says before its claim: which model it is about, and with which settings."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from suffice.answers.settings import in_force
from suffice.answers.wording import abridged, in_words, label
from suffice.columns.values import show
from suffice.verification.findings import Findings
from suffice.verification.subjects import Subjects


def check_model(record: Mapping[str, Any], subjects: Subjects, findings: Findings) -> None:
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


def note_settings(settings: Mapping[str, Any], findings: Findings) -> None:
    """A radius of next to nothing makes any claim true, so the reader must be told."""
    told = [f"{name}: {own}" for name, own in in_force(settings).items()]
    told += abridged(
        f"{'observed ' * own['observed']}group {label(own['name'])}: {in_words(own['columns'])}"
        for own in settings["groups"]
    )
    if told:
        findings.note("settings", True, f"The writer chose these: {'; '.join(told)}.")
