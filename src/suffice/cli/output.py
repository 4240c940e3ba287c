"""Print answers as they come: in words, as JSON or as CSV."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable

from suffice.answers.answer import Answer
from suffice.answers.reason import Reason
from suffice.cli import spreadsheet
from suffice.cli.exits import Status


def show(
    answers: Iterable[tuple[int | None, Answer]], form: str, *, ranked: bool = False
) -> Status:
    """Each answer comes with the number of its row, or None where it is about no row."""
    refuted, complete = False, True
    for at, (number, answer) in enumerate(answers):
        row = {} if number is None else {"row": number}
        if ranked and isinstance(answer, Reason):
            _ = answer.ranked  # A reason shows its ranking once that has been asked for.
        if form == "json":
            text = json.dumps(row | answer.to_dict(), allow_nan=False)
        elif form == "csv":
            records = [row | cells for cells in spreadsheet.records(answer, ranked=ranked)]
            lines = [spreadsheet.line(record.values()) for record in records]
            text = "\n".join(lines if at else [",".join(records[0]), *lines])
        else:
            text = ("\n" if at else "") + (f"Row {number}: " if row else "") + str(answer)
        sys.stdout.write(f"{text}\n")  # in one piece, so that Ctrl-C leaves no half line
        sys.stdout.flush()
        refuted |= answer.status == "refuted"
        complete &= answer.complete
    return Status.REFUTED if refuted else Status.ANSWERED if complete else Status.INCOMPLETE
