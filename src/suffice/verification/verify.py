"""The entry point: records and a model in, findings out."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import Any

from suffice.budget import TIME_TO_VERIFY, Limits
from suffice.errors import BadInput
from suffice.records import reading
from suffice.records.shapes import ANY, Misshapen, match
from suffice.verification.findings import Findings, Rejected, Verification
from suffice.verification.header import check_model, note_settings
from suffice.verification.kinds import KINDS
from suffice.verification.subjects import Subjects, Unusable

Records = str | os.PathLike[str] | Mapping[str, Any] | Iterable[Mapping[str, Any]]


def verify(
    record: Records,
    model: Any,
    *,
    reference: Any = None,
    trust_pickle: bool = False,
    time_limit: float | None = TIME_TO_VERIFY,
    effort: int | None = None,
) -> Verification:
    """Replay a record's witnesses through the model, and prove its claim again.

    `record` is the path of a file of one record or of a record a line, or what `answer.record()`
    gives, or several of those. `model` is a fitted one, or a path. `reference` is the `data` of the
    `Explainer` that made it, which only some claims need. The limits are for each record.
    """
    started, table = perf_counter(), None if reference is None else lambda _: reference
    each = verify_each(record, Subjects(model, table, trust_pickle), Limits(time_limit, effort))
    return Verification(list(each), perf_counter() - started)


def verify_each(records: Records, subjects: Subjects, limits: Limits) -> Iterator[Findings]:
    """Damage in the first record is an error. A later one is rejected, and the others go on."""
    given: Any = [records] if isinstance(records, Mapping) else records
    where, number = "This", -1
    if isinstance(records, str | os.PathLike):
        given, where = reading.texts(Path(records)), str(records)
    elif not isinstance(given, Iterable) or isinstance(given, bytes):
        raise BadInput(f"A {type(records).__name__} is no record. Give a path, or answer.record().")
    for number, own in enumerate(given):
        findings = Findings(number)
        with suppress(Rejected):
            try:
                _examine(
                    reading.parse(own) if isinstance(own, bytes) else own,
                    subjects,
                    findings,
                    limits,
                )
            except Unusable:
                raise
            except BadInput as error:
                cause = str(error).rstrip(".")
                if number:
                    findings.note("format", False, f"It cannot be used: {cause}.")
                if isinstance(error, reading.NewerFormat):
                    raise
                raise BadInput(
                    f"{where} is damaged, or is not a record: {cause}. Get an unchanged copy of "
                    "what answer.save or --record wrote."
                ) from error
        yield findings
    if number < 0:
        raise BadInput("There is no record to verify. Give at least one.")


def _examine(record: Any, subjects: Subjects, findings: Findings, limits: Limits) -> None:
    reading.require_record(record)
    findings.label, name = record["label"], record["claim"].get("kind")
    if not isinstance(name, str):
        raise Misshapen("its claim has no kind")
    if name not in KINDS:
        raise reading.NewerFormat(
            f"The record has a kind of claim, {name!r:.40}, that this release does not know. "
            "Verify it with a later release of suffice."
        )
    findings.kind, kind = name, KINDS[name]
    match(record["claim"], {"kind": ANY, **kind.fields}, "record.claim")
    check_model(record, subjects, findings)
    note_settings(record["settings"], findings)
    kind.check(record, subjects, findings, limits)
