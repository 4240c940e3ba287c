"""One run of a job: it answers the rows that the journal lacks, and then writes the files."""

from __future__ import annotations

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from suffice.budget import Limits
from suffice.cli import auditing, files
from suffice.cli.batches import identity, journal
from suffice.cli.batches.answering import Answering, Done
from suffice.cli.batches.formats import Format, format_of
from suffice.cli.batches.journal import ERROR, Journal
from suffice.cli.batches.screening import Lot, Screen
from suffice.cli.data import Table
from suffice.cli.exits import Status, say
from suffice.cli.request import Request
from suffice.errors import BadInput
from suffice.files import replacing
from suffice.progress import progress_bar
from suffice.queries.choose import Asked
from suffice.queries.rounds import rounds
from suffice.workers.crew import Crew


def run(query: str, output: Path, overwrite: bool, given: dict[str, Any]) -> Status:
    kind, record = format_of(output), given["record"]
    written, beside = [output, *filter(None, [record])], output.with_name(f"{output.name}.job")
    inputs = [given[name] for name in ("model", "data", "reference", "domain")]
    files.check_paths([*written, beside], inputs)
    read_as = files.stamp(given["data"])
    job = identity.identity(query, given)
    with journal.opened(beside) as kept:
        if identity.claim(kept, job, written, overwrite):
            say(f"{output} is finished already. Add --overwrite to work it out again.")
        else:
            request = Request(query, **given)
            try:
                with request.spelling():
                    form = _Run(request, kind, kept).answer()
            except KeyboardInterrupt:
                say(f"{beside} holds {kept.count():,} rows. Run the same command to resume.")
                raise
            if files.stamp(given["data"]) != read_as:
                kept.clear()
                raise BadInput(f"{given['data']} changed while it was read. Run the command again.")
            _publish(kept, form, written, query)
        summary, status = kept["ending"]
    say(summary)
    return Status(status)


class _Run:
    def __init__(self, request: Request, kind: type[Format], kept: Journal) -> None:
        assert request.table is not None
        self._table: Table = request.table
        self._kept = kept
        next(self._table.parts())  # A table that will not do is refused before anything compiles.
        context = request.context()
        query, self._limits, workers, claimed = Asked.of(context, request.query, request.options)
        self._screen = Screen(context, self._table, claimed)
        decision, whole = context.decision, self._table.has_integer_ids
        # Exact fractions and tuples of outputs are written as text.
        exact = decision.tuples or (context.schema.bits and decision.classes is None)
        labels = [""] if exact else None if decision.classes is None else decision.classes.tolist()
        self._form = kind(self._table.id, whole, request.ranked, query.usual, labels)
        self._crew = Crew(Answering(query, self._form, request.recorder), workers)

    def answer(self) -> Format:
        kept, started, done = self._kept, time.time(), self._kept.count()
        if done:
            say(f"Resuming: {done:,} rows are done.")
        total, first = self._table.estimate(), True

        def unfinished() -> int:
            return max(total - done, 1) if first else kept.count(incomplete=True)

        with progress_bar(total, None) as advance:
            advance(done)
            for limits in rounds(self._limits, started, self._crew.count, unfinished):
                self._round(limits, unfinished(), advance)
                first = False
        return self._form

    def _round(self, limits: Limits, rows: int, advance: Callable[[int], None]) -> None:
        kept = self._kept
        for lot, results in self._crew.run(self._lots(limits, advance), rows, limits):
            if limits.repeat:
                results = self._better(lot, results)
            else:
                advance(len(results))
                if kept["heading"] is None:
                    kept.note(heading=next((own for _, own in results if own), None))
            kept.add(entry for entry, _ in results)
        kept.commit()

    def _lots(self, limits: Limits, advance: Callable[[int], None]) -> Iterator[Lot]:
        """The rows that lack an answer or, in a later round, a complete one."""
        for frame, errors in self._table.parts():
            if limits.over:
                return
            ends = int(frame.index[0]), int(frame.index[-1])
            if limits.repeat:
                frame = frame.loc[list(self._kept.merits(*ends))]
            elif done := self._kept.numbers(*ends):
                frame = frame.drop(index=pd.Index(done))
            if len(frame):
                lot, refused = self._screen(frame, errors)
                self._kept.add(refused)
                advance(len(refused))
                yield from [] if lot is None else [lot]

    def _better(self, lot: Lot, results: list[Done]) -> list[Done]:
        before = self._kept.merits(int(lot.numbers[0]), int(lot.numbers[-1]))

        def improves(entry: journal.Entry) -> bool:
            return entry.merit is None or json.loads(entry.merit) > before[entry.number]

        return [done for done in results if improves(journal.Entry(*done[0]))]


def _publish(kept: Journal, form: Format, written: list[Path], query: str) -> None:
    job, own = kept["job"], kept["stamps"] or []
    with ExitStack() as stack:
        output, *records = (stack.enter_context(replacing(path, locked=True)) for path in written)
        form.write(output, kept["heading"], kept.read("number", "id", "status", "text"))
        for path in records:
            with path.open("w", encoding="ascii", newline="") as file:
                file.writelines(record for (record,) in kept.read("record") if record)
        if not kept["overwrite"]:  # They may have appeared since the job began.
            files.refuse_existing(path for path in written if files.stamp(path) not in own)
        stamps = [files.stamp(path) for path in (output, *records)]
        kept.note(stamps=stamps + own)
    kept.clear(job=job, stamps=stamps, ending=_ending(kept, written[0], query))


def _ending(kept: Journal, output: Path, query: str) -> tuple[str, int]:
    """What the command says at the end, and its exit status."""
    statuses = Counter(kept.statuses())
    count, errors = statuses.total(), statuses.pop(ERROR, 0)
    each = [f"{number:,} {status}" for status, number in statuses.most_common()]
    each += [f"{errors:,} with an error"] * bool(errors)
    lines = [f"{output} has {count:,} {'row' if count == 1 else 'rows'}: {', '.join(each)}."]
    if query == "audit":
        audits = ((status, *json.loads(own)) for status, own in kept.read("status", "audit") if own)
        lines += auditing.summary(audits)[1:]
    if errors:
        number, _, text = next(
            own for own in kept.read("number", "status", "text") if own[1] == ERROR
        )
        lines.append(f"The first error is in row {number}: {text}")
    status = Status.of(bool(statuses["refuted"]), not kept.count(incomplete=True))
    return "\n".join(lines), int(Status.BAD_INPUT if errors else status)
