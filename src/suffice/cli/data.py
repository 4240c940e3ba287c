"""DATA: the model's columns, and beside them ids, logged decisions and reason codes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from suffice.cli import spelling
from suffice.cli.subject import Subject
from suffice.cli.tables import estimate_rows, is_integer_column, read_table, stream_table
from suffice.columns.categories import spelled
from suffice.columns.column import Name
from suffice.columns.schema import Schema
from suffice.columns.values import plain
from suffice.errors import BadInput


@dataclass
class Table:
    """DATA, as one command reads it. Its frames are as spelled, until `inputs` converts them."""

    path: Path
    subject: Subject
    id: str | None
    decisions: str | None
    codes: list[str]

    def __post_init__(self) -> None:
        self._schema, inputs = Schema(self.subject.reading.columns), list(self.subject.columns)
        if self.decisions is not None and spelling.matches(self.decisions, inputs):
            raise BadInput(
                f"--decisions names {self.decisions!r}, which is an input of the model. Name the "
                "column that holds the logged decisions."
            )
        self._id: Name | None = self.id
        if self.id is not None and spelling.matches(self.id, inputs):
            self._id = spelling.find(self.id, inputs, "--id")
        named = dict.fromkeys([self._id, self.decisions, *self.codes])
        extra = [name for name in named if name is not None and name not in self.subject.columns]
        self._layout = self.path, [*inputs, *extra], [*self._schema.text_columns, *extra]

    def whole(self) -> pd.DataFrame:
        return read_table(*self._layout)

    def parts(self) -> Iterator[tuple[pd.DataFrame, dict[int, str]]]:
        return stream_table(*self._layout)

    def estimate(self) -> int:
        return estimate_rows(*self._layout)

    def inputs(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self._schema.from_text(frame[list(self.subject.columns)])

    @cached_property
    def has_integer_ids(self) -> bool:
        return self._id is not None and is_integer_column(self.path, self._id)

    def ids(self, frame: pd.DataFrame) -> list[str | None]:
        if self._id is None:
            return [None] * len(frame)
        return [None if own is None else str(own) for own in map(plain, frame[self._id].tolist())]

    def typed_id(self, id: str | None) -> str | int | None:
        return int(id) if id is not None and self.has_integer_ids else id

    def logged(self, frame: pd.DataFrame) -> list[Any]:
        known = self.subject.outcomes

        @cache
        def meant(cell: str) -> Any:
            found = spelling.matches(cell, known or ())
            return found[0] if len(found) == 1 else spelled(cell, known or [0.0])

        return [meant(c) if isinstance(c, str) else c for c in frame[self.decisions].tolist()]
