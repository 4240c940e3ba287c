"""What one command asks. It is all checked before the engine is made, since that may compile."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

from suffice.cli import arguments, auditing
from suffice.cli.data import Table
from suffice.cli.messages import as_typed
from suffice.cli.recording import Recorder
from suffice.cli.subject import load
from suffice.queries.context import Context


class Request:
    def __init__(
        self,
        query: str,
        *,
        data: Path | None,
        id: str | None,
        decisions: str | None,
        record: Path | None,
        proof: bool,
        ranked: bool = False,
        codes: tuple[str, ...] = (),
        **given: Any,
    ) -> None:
        """Without `data`, the question is about every input."""
        self.query, self.ranked = query, ranked
        self.subject, typed = load(**given)
        sources = auditing.code_columns(codes, self.subject)
        self.table = None if data is None else Table(data, self.subject, id, decisions, sources)
        self.options, from_file = arguments.for_query(
            query, typed, self.subject, everywhere=data is None
        )
        if query == "audit":
            self.options["claimed"] = self.options.pop("features", None)
        self.spelling = partial(as_typed, from_file, claimed="--codes" if sources else "--features")
        limits = {name: typed[name] for name in ("time_limit", "effort") if name in typed}
        self.recorder = None if record is None else Recorder(record, {"proof": proof} | limits)

    def context(self) -> Context:
        return self.subject.explainer()._context
