"""The reason codes that `audit` finds in a table, and its closing summary."""

from __future__ import annotations

import ast
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import pandas as pd

from suffice.answers.answer import Answer
from suffice.answers.verdict import Audit
from suffice.answers.wording import label
from suffice.cli import spelling
from suffice.cli.subject import Subject
from suffice.cli.tables.cells import MISSING
from suffice.columns import names
from suffice.columns.column import Name
from suffice.errors import BadInput


def code_columns(typed: Sequence[str], subject: Subject) -> list[str]:
    columns = list(dict.fromkeys(spelling.new_names(typed, "--codes")))
    if typed and not columns:
        raise BadInput("--codes is empty. Name the columns of DATA that hold the reason codes.")
    for name in columns:
        if spelling.matches(name, list(subject.columns)):
            raise BadInput(
                f"--codes names {name!r}, which is an input of the model. Name the columns that "
                "hold reason codes, or claim that input for every row with --features."
            )
    return columns


def claims(codes: pd.DataFrame, subject: Subject, errors: dict[int, str]) -> list[list[Name]]:
    """It adds to `errors` what is wrong with a row's codes."""
    known = subject.features

    @cache  # The same few cells recur.
    def meant(cell: str) -> list[Name]:
        return [spelling.find(typed, known, "the cell") for typed in _listed(cell, known)]

    claimed: list[list[Name]] = [[] for _ in codes.index]
    for column in codes:
        for own, row, cell in zip(claimed, codes.index.tolist(), codes[column], strict=True):
            try:
                own += meant(cell) if isinstance(cell, str) else []
            except BadInput as error:
                errors.setdefault(row, f"In column {column!r} of row {row}, {error}")
    return claimed


def _listed(cell: str, known: Sequence[Name]) -> list[str]:
    """One name, names between separators, or a list as pandas or JSON writes it."""
    if spelling.matches(cell, known):
        return [cell]
    if cell in MISSING:
        return []
    if cell[0] + cell[-1] in ("[]", "()"):
        # NumPy writes no commas, and Python would join such names into one.
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return [str(name) for name in ast.literal_eval(re.sub(r"'\s+'", "', '", cell))]
        cell = cell[1:-1]
    return [name for part in re.split("[;|]", cell) for name in spelling.split(part, known, "it")]


def with_summary(answers: Iterable[Answer]) -> Iterator[Answer]:
    """The answers and then, on standard error, what they come to."""
    audits = []
    for answer in answers:
        assert isinstance(answer, Audit)
        audits.append((answer.status, answer.add, answer.share))
        yield answer
    print("\n".join(summary(audits)), file=sys.stderr)


def summary(audits: Iterable[tuple[Any, ...]]) -> list[str]:
    """Each audit is its `status`, `add` and `share`."""
    statuses: Counter[str] = Counter()
    lacking: Counter[Name] = Counter()
    shares, total = 0, 0.0
    for status, add, share in audits:
        statuses[status] += 1
        lacking.update(add or ())
        if share is not None:
            shares, total = shares + 1, total + share
    rows = statuses.total()
    lines = [
        f"Audited {rows:,} {'row' if rows == 1 else 'rows'}: {statuses['proved']:,} proved, "
        f"{statuses['refuted']:,} refuted, {statuses['unknown']:,} undecided."
    ]
    if lacking:
        most = (f"{label(name)} ({n:,})" for name, n in lacking.most_common(names.MOST_LISTED))
        lines.append(f"Most often to be added: {', '.join(most)}.")
    if shares:
        percent = int(1000 * (total / shares)) / 10  # rounded down, so that 100% means every row
        lines.append(f"On average a claim holds for {percent:g}% of the reference rows.")
    return lines
