"""Whether the domain of a record is the one that its settings and data give."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from suffice.answers.wording import in_words
from suffice.columns.domain import Domain
from suffice.records import encoding
from suffice.verification.findings import Findings
from suffice.verification.subjects import Subject


def check(record: Mapping[str, Any], subject: Subject, domain: Domain, findings: Findings) -> None:
    given, derived = record["domain"], subject.from_data
    each = [(given, encoding.domain(domain), "settings and constraints")]
    if derived is not None:
        each.append((record["usual_domain"] or given, derived, "data and the model"))
    for stated, own, source in each:
        if odd := [key for key in own | stated if own.get(key) != stated.get(key)]:
            findings.note(
                "domain", False, f"For {in_words(odd)}, it is not what the {source} give."
            )
    if narrow := subject.too_narrow:
        lack = "it lacks a side of one of the model's splits, or one of its categories"
        findings.note("domain", False, f"For {in_words(narrow)}, {lack}.")
    how = "It follows from the settings and the " + ("data." if record["reference"] else "model.")
    if derived is None:
        how = "Taken as the record states it. A reference would show whether it is the data's."
    if stated_columns := record["settings"]["stated"]:
        how += f" The writer chose the values of {in_words(stated_columns)}."
    if domain.single_valued:
        how += f" It allows only one value for {in_words(domain.single_valued)}."
    findings.note("domain", True, how)
