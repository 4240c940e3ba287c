"""Print answers as they come: in words, as JSON or as CSV."""

from __future__ import annotations

import json
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from suffice.answers.answer import Answer
from suffice.answers.contrast import Contrast
from suffice.answers.reason import Reason
from suffice.cli import spreadsheet
from suffice.cli.exits import Status
from suffice.cli.recording import Recorder, recording


def id_key(name: str, fields: Collection[str]) -> str:
    """The id column keeps its name, unless the output has another column of that name."""
    return "id" if name in fields or name in ("row", "status", "error") else name


def work_out(answer: Answer, *, ranked: bool) -> None:
    """The fields that need a further search. A reason shows its ranking once that is known."""
    if ranked and isinstance(answer, Reason):
        _ = answer.ranked
    elif isinstance(answer, Contrast):
        _ = answer.conditions


@dataclass
class Printer:
    form: str
    ranked: bool
    recorder: Recorder | None
    ids: tuple[str, dict[int, Any]] | None = None  # the column's name, and its cells by row

    def show(self, answers: Iterable[tuple[int | None, Answer]]) -> Status:
        """Each answer comes with the number of its row, or None where it is about no row."""
        refuted, complete = False, True
        with recording(self.recorder) as record:
            for at, (number, answer) in enumerate(answers):
                work_out(answer, ranked=self.ranked)
                id = None if self.ids is None or number is None else self.ids[1][number]
                record(answer, number if id is None else id)
                # In one piece, so that Ctrl-C leaves no half line.
                sys.stdout.write(f"{self._text(answer, number, id, first=not at)}\n")
                sys.stdout.flush()
                refuted |= answer.status == "refuted"
                complete &= answer.complete
        return Status.of(refuted, complete)

    def _text(self, answer: Answer, number: int | None, id: Any, *, first: bool) -> str:
        def placed(fields: dict[str, Any]) -> dict[str, Any]:
            row = {} if number is None else {"row": number}
            return row | ({id_key(self.ids[0], fields): id} if self.ids else {}) | fields

        if self.form == "json":
            return json.dumps(placed(answer.to_dict()), allow_nan=False)
        if self.form == "csv":
            records = [*map(placed, spreadsheet.records(answer, ranked=self.ranked))]
            lines = [spreadsheet.line(record.values()) for record in records]
            return "\n".join([spreadsheet.line(records[0])] * first + lines)
        known_as = "" if id is None else f" ({id})"
        start = "" if number is None else f"Row {number}{known_as}: "
        return ("" if first else "\n") + start + str(answer)
