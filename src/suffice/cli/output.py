"""Print answers as they come: in words, as JSON or as CSV."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable

from suffice.answers.answer import Answer
from suffice.cli import spreadsheet
from suffice.cli.exits import Status


def show(
    numbers: Iterable[int | None], answers: Iterable[Answer], form: str, *, ranked: bool = False
) -> Status:
    """A number is None where the answer is about no row."""
    refuted, complete = False, True
    # Being strict also runs the answers to their end, where a held-back Ctrl-C is raised.
    for at, (number, answer) in enumerate(zip(numbers, answers, strict=True)):
        row = {} if number is None else {"row": number}
        if form == "json":
            text = json.dumps(row | answer.to_dict(), allow_nan=False)
        elif form == "csv":
            cells = row | spreadsheet.cells(answer, ranked=ranked)
            text = ("" if at else ",".join(cells) + "\n") + spreadsheet.line(cells.values())
        else:
            text = ("\n" if at else "") + (f"Row {number}: " if row else "") + str(answer)
        sys.stdout.write(f"{text}\n")  # in one piece, so that Ctrl-C leaves no half line
        sys.stdout.flush()
        refuted |= answer.status == "refuted"
        complete &= answer.complete
    return Status.REFUTED if refuted else Status.ANSWERED if complete else Status.INCOMPLETE
