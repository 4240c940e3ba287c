"""From a model file and a table to printed answers.

Everything typed is checked before the `Explainer` is made, since that may compile.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from suffice.answers.answer import Answer
from suffice.answers.reason import Reason
from suffice.cli import advice, auditing, deciding, output, spelling
from suffice.cli.exits import Status
from suffice.cli.messages import as_typed
from suffice.cli.reading import check_rows, read_rows
from suffice.cli.rule_file import read_rule_file
from suffice.cli.subject import load
from suffice.errors import BadInput

_FEATURE_LISTS = ("features", "order")


def ask(
    query: str,
    *,
    data: Path,
    row: int | None,
    form: str,
    ranked: bool = False,
    codes: tuple[str, ...] = (),
    **given: Any,
) -> Status:
    subject, options = load(**given)
    sources = auditing.code_columns(codes, subject)
    table = _select(read_rows(data, subject.reading, sources), row, data)
    rows = table.drop(columns=sources)
    check_rows(rows, subject.reading, data)

    for name in options.keys() & _FEATURE_LISTS:
        options[name] = spelling.find_all(options[name], subject.features, f"--{name}")
    if "target" in options:
        options["target"] = deciding.target(options["target"], subject.outcomes, "--target")
    stated = subject.stated.advice if query == "why_not" else {}
    from_file = stated.keys() - options.keys()
    if query == "why_not":
        options = stated | advice.from_options(options, subject)
    if "target" in from_file:
        options["target"] = deciding.target(stated["target"], subject.outcomes, "why_not.target")
    if query == "audit":
        claimed = auditing.claims(table[sources], subject, data) if sources else None
        options["claimed"] = options.pop("features", claimed)

    with as_typed(from_file, claimed="--codes" if sources else "--features"):
        answers: Iterable[Answer] = subject.explainer().stream(rows, query, **options)
        if ranked:
            answers = _with_ranking(answers)
        if query == "audit":
            answers = auditing.with_summary(answers)
        return output.show(rows.index, answers, form, ranked=ranked)


def ask_rule(*, rule: Path, form: str, **given: Any) -> Status:
    subject, limits = load(**given)
    conditions, prediction = read_rule_file(rule, subject.columns, subject.outcomes)
    with as_typed():
        verdict = subject.explainer().implies(conditions, prediction, **limits)
    return output.show([None], [verdict], form)


def _select(table: pd.DataFrame, row: int | None, path: Path) -> pd.DataFrame:
    if row is None:
        return table
    if row not in range(count := len(table)):
        rows = "1 row, numbered 0" if count == 1 else f"{count} rows, numbered 0 to {count - 1}"
        raise BadInput(f"There is no row {row}: {path} has {rows}.")
    return table.iloc[[row]]


def _with_ranking(answers: Iterable[Answer]) -> Iterator[Answer]:
    for answer in answers:
        assert isinstance(answer, Reason)
        _ = answer.ranked  # A reason shows its ranking once that has been asked for.
        yield answer
