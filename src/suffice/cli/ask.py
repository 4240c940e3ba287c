"""From a model file and a table to printed answers."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from suffice.answers.answer import Answer
from suffice.cli import deciding, spelling
from suffice.cli.domain_file import DomainFile, read_domain_file
from suffice.cli.exits import Status
from suffice.cli.reading import read_model, read_rows
from suffice.errors import BadInput
from suffice.explainer import Explainer

_FEATURE_LISTS = ("features", "order")


def ask(
    query: str,
    *,
    model: Path,
    data: Path,
    row: int | None,
    reference: Path | None,
    domain: Path | None,
    radius: float | None,
    threshold: str | None,
    tolerance: float | None,
    classes: tuple[str, ...],
    trust_pickle: bool,
    as_json: bool,
    **given: Any,
) -> Status:
    """Everything typed is checked before the `Explainer` is made, since that may compile."""
    reading, seen = read_model(model, reference, trust_pickle)
    columns = [column.name for column in reading.columns]
    rows = _select(read_rows(data, reading), row, data)
    stated = DomainFile() if domain is None else read_domain_file(domain, columns)
    decision, outcomes = deciding.interpret(reading, stated, threshold, tolerance, classes)

    options = {name: value for name, value in given.items() if value not in (None, ())}
    for name in options.keys() & _FEATURE_LISTS:
        options[name] = spelling.find_all(options[name], [*stated.groups, *columns], f"--{name}")
    if "target" in options:
        options["target"] = deciding.target(options["target"], outcomes)

    explainer = Explainer(
        reading,
        seen,
        domain=stated.domain,
        radius=stated.radius if radius is None else radius,
        groups=stated.groups,
        **decision,
    )
    return _print(rows.index, explainer.stream(rows, query, **options), as_json)


def _select(table: pd.DataFrame, row: int | None, path: Path) -> pd.DataFrame:
    if row is None:
        return table
    if row not in range(count := len(table)):
        rows = "1 row, numbered 0" if count == 1 else f"{count} rows, numbered 0 to {count - 1}"
        raise BadInput(f"There is no row {row}: {path} has {rows}.")
    return table.iloc[[row]]


def _print(numbers: Iterable[int], answers: Iterable[Answer], as_json: bool) -> Status:
    refuted, complete, gap = False, True, ""
    # Being strict also runs the answers to their end, where a held-back Ctrl-C is raised.
    for number, answer in zip(numbers, answers, strict=True):
        if as_json:
            text = json.dumps({"row": number, **answer.to_dict()}, allow_nan=False)
        else:
            text, gap = f"{gap}Row {number}: {answer}", "\n"
        sys.stdout.write(f"{text}\n")  # in one piece, so that Ctrl-C leaves no half line
        sys.stdout.flush()
        refuted |= answer.status == "refuted"
        complete &= answer.complete
    return Status.REFUTED if refuted else Status.ANSWERED if complete else Status.INCOMPLETE
