"""From a table in memory and the arguments of `explain` to a batch that is ready to run."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Mapping
from typing import Any

from suffice.answers.answer import Answer
from suffice.columns.rows import Rows
from suffice.progress import progress_bar
from suffice.queries import logged
from suffice.queries.audit import claims_by_row
from suffice.queries.batch import Batch
from suffice.queries.choose import Asked
from suffice.queries.context import Context


def start(
    context: Context,
    given: Any,
    query: str,
    arguments: Mapping[str, Any],
    work_out: Callable[[Answer], None] | None = None,
) -> tuple[Rows, Generator[list[Answer]]]:
    """The checked rows, and their answers in chunks. Everything is checked before any search."""
    started, rows, options = time.time(), context.schema.many(given), dict(arguments)
    progress, decisions = options.pop("progress", None), options.pop("decisions", None)
    asked, block = Asked.of(context, query, options), context.block(rows)
    if query == "audit":
        block.claims = claims_by_row(context, rows, asked.claimed)
    if decisions is not None:
        logged.check(context.decision, block, decisions)

    def chunks() -> Generator[list[Answer]]:
        batch = Batch(asked.query, asked.workers, work_out)
        with progress_bar(len(block), progress) as advance:
            yield from batch.run(block, asked.limits, started, advance)

    return rows, chunks()
