"""`--all`: every minimal reason or change, printed as each is found."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from typing import Any

import pandas as pd

from suffice.answers.answer import Answer
from suffice.cli.exits import Status
from suffice.cli.output import Printer
from suffice.cli.subject import Subject
from suffice.errors import BadInput
from suffice.explainer import Explainer

_LISTS: dict[str, tuple[Any, str]] = {
    "why": (Explainer.reasons, "reason"),
    "why_not": (Explainer.contrasts, "change"),
}


def show_all(
    query: str,
    subject: Subject,
    rows: pd.DataFrame | None,
    options: dict[str, Any],
    printer: Printer,
) -> Status:
    """Whether each list is whole is said on standard error, and by the status."""
    method, noun = _LISTS[query]
    for name in sorted(options.keys() - inspect.signature(method).parameters)[:1]:
        raise BadInput(f"{name} does not go with --all, which lists every minimal {noun}.")
    explainer, whole = subject.explainer(), []

    def answers() -> Iterator[tuple[int | None, Answer]]:
        for number in [None] if rows is None else rows.index.tolist():
            row = None if rows is None or number is None else rows.loc[[number]]
            found, count = method(explainer, row, **options), 0
            for answer in found:
                count += 1
                yield number, answer
            whole.append(found.complete)
            start = "" if number is None else f"Row {number}: "
            end = "No other exists." if found.complete else "The search ended; more may exist."
            print(f"{start}{count:,} minimal {noun}{'s' * (count != 1)}. {end}", file=sys.stderr)

    printer.show(answers())
    return Status.ANSWERED if all(whole) else Status.INCOMPLETE
