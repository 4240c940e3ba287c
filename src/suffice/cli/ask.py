"""From a model file and a table to printed answers."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from suffice.answers.answer import Answer
from suffice.cli import auditing, files, listing
from suffice.cli.exits import Status
from suffice.cli.output import Printer, work_out
from suffice.cli.reading import check_rows
from suffice.cli.request import Request
from suffice.errors import BadInput
from suffice.queries import tables


def ask(
    query: str, *, row: int | None, form: str, every: bool, overwrite: bool, **given: Any
) -> Status:
    if record := given["record"]:
        inputs = [given.get(name) for name in ("model", "data", "reference", "domain", "rule")]
        files.check_paths([record], inputs)
        files.refuse_existing([] if overwrite else [record])
    request = Request(query, **given)
    subject, table, options = request.subject, request.table, request.options
    printer, rows = Printer(form, request.ranked, request.recorder), None
    if table is not None:
        frame = _select(table.whole(), row, table.path)
        check_rows(rows := table.inputs(frame), subject.reading, table.path)
        if table.codes:
            options["claimed"] = auditing.claims(
                frame[table.codes], subject, errors := dict[int, str]()
            )
            if errors:
                raise BadInput(f"{table.path}: {errors[min(errors)]}")
        if table.decisions is not None:
            options["decisions"] = table.logged(frame)
        if table.id is not None:
            ids = map(table.typed_id, table.ids(frame))
            printer.ids = table.id, dict(zip(frame.index.tolist(), ids, strict=True))
    if rows is None or every:
        options.pop("n_jobs", None)  # Workers share out rows.

    with request.spelling():
        if every:
            return listing.show_all(query, subject, rows, options, printer)
        if rows is None:
            method = getattr(subject.explainer(), "roles" if query == "features" else query)
            return printer.show([(None, method(**options))])
        each = partial(work_out, ranked=request.ranked)
        _, chunks = tables.start(request.context(), rows, query, options, each)
        answers: Iterable[Answer] = (answer for chunk in chunks for answer in chunk)
        if query == "audit":
            answers = auditing.with_summary(answers)
        # Being strict also runs the answers to their end, where a held-back Ctrl-C is raised.
        return printer.show(zip(rows.index, answers, strict=True))


def _select(table: pd.DataFrame, row: int | None, path: Path) -> pd.DataFrame:
    if row is None:
        return table
    if row not in range(count := len(table)):
        rows = "1 row, numbered 0" if count == 1 else f"{count} rows, numbered 0 to {count - 1}"
        raise BadInput(f"There is no row {row}: {path} has {rows}.")
    return table.iloc[[row]]
