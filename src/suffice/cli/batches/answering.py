"""A worker's job: from good rows to their entries, with all the text that will be written."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from suffice.answers.answer import Answer
from suffice.answers.verdict import Audit
from suffice.budget import Limits
from suffice.cli import output
from suffice.cli.batches.formats import Format
from suffice.cli.batches.journal import Entry
from suffice.cli.batches.screening import Lot
from suffice.cli.messages import restated
from suffice.cli.recording import Recorder
from suffice.errors import BadInput
from suffice.queries import batch
from suffice.queries.context import Case, Draft
from suffice.queries.rounds import merit
from suffice.queries.row_query import RowQuery

# An `Entry` as a plain tuple, which pickles quicker. A lot's first answer also brings the heading.
Done = tuple[tuple[Any, ...], Any]


@dataclass
class Answering:
    query: RowQuery[Any, Answer]
    form: Format
    recorder: Recorder | None

    def __call__(self, lot: Lot, limits: Limits) -> list[Done]:
        context = self.query.context
        cases = context.cases(lot.block)
        drafts = batch.for_a_moment((self._draft(case, limits) for case in cases), limits)
        # Some fields need a further search, so this half may run out of time too.
        return batch.for_a_moment(self._entries(lot, batch.confirm(context, drafts)), limits)

    def _entries(self, lot: Lot, answers: list[Answer | str]) -> Iterator[Done]:
        heading = None
        for number, id, answer in zip(lot.numbers.tolist(), lot.ids, answers, strict=False):
            if isinstance(answer, str):
                yield Entry.of_error(number, id, answer), None
            elif heading is None:
                yield self._entry(number, id, answer), (heading := self.form.heading(answer))
            else:
                yield self._entry(number, id, answer), None

    def _draft(self, case: Case, limits: Limits) -> Answer | Draft[Answer] | str:
        try:
            return self.query(case, limits)
        except BadInput as error:
            if case.usual and not (isinstance(case.outcome, float) and math.isinf(case.outcome)):
                raise  # Nothing about this row is at fault, so every row would fail.
            return restated(str(error))

    def _entry(self, number: int, id: str | None, answer: Answer) -> tuple[Any, ...]:
        output.work_out(answer, ranked=self.form.ranked)
        own = None if answer.complete else json.dumps(merit(answer))
        audit = json.dumps([answer.add, answer.share]) if isinstance(answer, Audit) else None
        record = None
        if self.recorder is not None:
            label = number if id is None else int(id) if self.form.integer_ids else id
            record = self.recorder.line(answer, label)
        return number, id, answer.status, own, audit, self.form.text(answer), record
