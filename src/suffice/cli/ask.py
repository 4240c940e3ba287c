"""From a model file and a table to printed answers.

Everything typed is checked before the `Explainer` is made, since that may compile.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from suffice.answers.answer import Answer
from suffice.cli import arguments, auditing, listing, output
from suffice.cli.exits import Status
from suffice.cli.messages import as_typed
from suffice.cli.reading import check_rows, read_rows
from suffice.cli.subject import load
from suffice.errors import BadInput


def ask(
    query: str,
    *,
    data: Path | None,
    row: int | None,
    form: str,
    ranked: bool = False,
    every: bool = False,
    codes: tuple[str, ...] = (),
    **given: Any,
) -> Status:
    """Without `data`, the question is about every input."""
    subject, typed = load(**given)
    sources, rows, claimed = auditing.code_columns(codes, subject), None, None
    if data is not None:
        table = _select(read_rows(data, subject.reading, sources), row, data)
        rows = table.drop(columns=sources)
        check_rows(rows, subject.reading, data)
        claimed = auditing.claims(table[sources], subject, data) if sources else None
    options, from_file = arguments.for_query(query, typed, subject, everywhere=rows is None)
    if query == "audit":
        options["claimed"] = options.pop("features", claimed)
    if rows is None or every:
        options.pop("n_jobs", None)  # Threads share out rows.

    with as_typed(from_file, claimed="--codes" if sources else "--features"):
        if every:
            return listing.show_all(query, subject, rows, options, form, ranked=ranked)
        explainer = subject.explainer()
        if rows is None:
            answer = getattr(explainer, "roles" if query == "features" else query)(**options)
            return output.show([(None, answer)], form)
        answers: Iterable[Answer] = explainer.stream(rows, query, **options)
        if query == "audit":
            answers = auditing.with_summary(answers)
        # Being strict also runs the answers to their end, where a held-back Ctrl-C is raised.
        return output.show(zip(rows.index, answers, strict=True), form, ranked=ranked)


def _select(table: pd.DataFrame, row: int | None, path: Path) -> pd.DataFrame:
    if row is None:
        return table
    if row not in range(count := len(table)):
        rows = "1 row, numbered 0" if count == 1 else f"{count} rows, numbered 0 to {count - 1}"
        raise BadInput(f"There is no row {row}: {path} has {rows}.")
    return table.iloc[[row]]
