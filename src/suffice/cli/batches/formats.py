"""The three formats of `--output`: each answer as text for the journal, and the file from those."""

from __future__ import annotations

import io
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from suffice.answers.answer import Answer
from suffice.cli import spreadsheet
from suffice.cli.batches.journal import ERROR
from suffice.cli.output import id_key
from suffice.cli.tables.parquet import arrow
from suffice.columns.domain import Domain
from suffice.columns.values import plain
from suffice.errors import BadInput

Line = tuple[int, str | None, str, str]  # the number, id, status and text of an entry

_OPEN_DOMAIN = ', "domain": '
_STRICT = json.JSONEncoder(allow_nan=False)
_ROWS_AT_ONCE = 1000
_BYTES_A_ROW_GROUP = 2**24
_PARQUET_TYPES = {
    **dict.fromkeys(["row", "size"], "int64"),
    **dict.fromkeys(["exists", "complete", "holds"], "bool"),
    **dict.fromkeys(["lower_bound", "seconds", "cost", "share", "confidence"], "double"),
    **dict.fromkeys(["lower", "upper", "estimate"], "double"),
}
_LISTS = {"features", "ranked", "add", "necessary", "relevant", "redundant", "undecided"}
_PREDICTIONS = {"prediction", "original_prediction", "witness_prediction"}


@dataclass
class Format(ABC):
    id: str | None  # the name of that column
    integer_ids: bool
    ranked: bool
    usual: Domain | None = None  # that of most rows
    labels: list[Any] | None = None  # None where predictions are numbers

    @abstractmethod
    def text(self, answer: Answer) -> str: ...

    def heading(self, answer: Answer) -> Any:
        """What all lines share, as JSON."""
        return list(spreadsheet.fields(answer, ranked=self.ranked))

    @abstractmethod
    def write(self, path: Path, heading: Any, lines: Iterator[Line]) -> None:
        """Without a heading, every line is an error."""

    def _columns(self, fields: list[str]) -> list[str]:
        return ["row", *([id_key(self.id, fields)] if self.id else []), *fields, ERROR]

    def _json_start(self, fields: Any) -> Callable[[int, str | None], str]:
        key = self.id and json.dumps(id_key(self.id, fields))

        def start(number: int, id: str | None) -> str:
            if not key:
                return f'{{"row": {number}, '
            return (
                f'{{"row": {number}, {key}: {id if id and self.integer_ids else json.dumps(id)}, '
            )

        return start


class Csv(Format):
    def text(self, answer: Answer) -> str:
        return spreadsheet.line(spreadsheet.fields(answer, ranked=self.ranked).values())

    def write(self, path: Path, heading: Any, lines: Iterator[Line]) -> None:
        fields = heading or ["status"]
        failed = spreadsheet.line(ERROR if field == "status" else None for field in fields)
        with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.write(spreadsheet.line(self._columns(fields)) + "\n")
            for number, id, status, text in lines:
                start = f"{number},{spreadsheet.id_cell(id)}" if self.id else number
                rest = f"{failed},{spreadsheet.line([text])}" if status == ERROR else f"{text},"
                file.write(f"{start},{rest}\n")


class JsonLines(Format):
    """The usual domain is most of a line, so the journal holds it once, in the heading."""

    def text(self, answer: Answer) -> str:
        if answer.domain is not self.usual:
            return _STRICT.encode(answer.to_dict())[1:]
        return _STRICT.encode(answer.without_domain())[1:-1] + _OPEN_DOMAIN

    def heading(self, answer: Answer) -> Any:
        return [list(answer.to_dict()), json.dumps(self.usual and self.usual.as_json)]

    def write(self, path: Path, heading: Any, lines: Iterator[Line]) -> None:
        fields, domain = heading or ([], "")
        start = self._json_start(fields)
        with path.open("w", encoding="ascii", newline="") as file:
            for number, id, status, text in lines:
                end = domain + "}" if status != ERROR and text.endswith(_OPEN_DOMAIN) else ""
                file.write(f"{start(number, id)}{_json_rest(status, text)}{end}\n")


class Parquet(Format):
    """The journal holds the columns of CSV as JSON, which pyarrow parses in bulk."""

    def text(self, answer: Answer) -> str:
        cells = spreadsheet.fields(answer, ranked=self.ranked)
        for name, value in cells.items():
            if name in _LISTS:
                cells[name] = value and list(map(str, value))
            elif name in _PREDICTIONS and value is not None and self._label_type == "string":
                cells[name] = str(value)
            else:
                cells[name] = plain(value)
        return json.dumps(cells)[1:]

    @cached_property
    def _label_type(self) -> str:
        kinds = {float} if self.labels is None else set(map(type, self.labels))
        known: list[tuple[set[Any], str]] = [
            ({bool}, "bool"),
            ({int}, "int64"),
            ({int, float}, "double"),
        ]
        return next((name for own, name in known if kinds <= own), "string")

    def write(self, path: Path, heading: Any, lines: Iterator[Line]) -> None:
        pa, fields = arrow("Writing"), heading or ["status"]
        names, start = self._columns(fields), self._json_start(fields)
        types = _PARQUET_TYPES | dict.fromkeys(_PREDICTIONS, self._label_type)
        types |= dict.fromkeys(_LISTS, pa.list_(pa.string()))
        if self.id:
            types[names[1]] = "int64" if self.integer_ids else "string"
        schema = pa.schema([(name, types.get(name, "string")) for name in names])
        texts = (f"{start(n, id)}{_json_rest(status, text)}\n" for n, id, status, text in lines)
        with pa.parquet.ParquetWriter(path, schema) as writer:
            for group in _groups(texts):
                reading = pa.json.ReadOptions(use_threads=False, block_size=len(group))
                parsing = pa.json.ParseOptions(explicit_schema=schema)
                writer.write_table(pa.json.read_json(pa.BufferReader(group), reading, parsing))


_BY_SUFFIX: dict[str, type[Format]] = {
    ".csv": Csv,
    ".jsonl": JsonLines,
    ".ndjson": JsonLines,
    ".parquet": Parquet,
    ".pq": Parquet,
}


def format_of(path: Path) -> type[Format]:
    if (kind := _BY_SUFFIX.get(path.suffix.lower())) is None:
        raise BadInput(f"--output is {path}. End its name with .csv, .parquet or .jsonl.")
    if kind is Parquet:
        arrow("Writing")  # Better now than after the last row.
    return kind


def _json_rest(status: str, text: str) -> str:
    return json.dumps({"status": ERROR, ERROR: text})[1:] if status == ERROR else text


def _groups(texts: Iterator[str]) -> Iterator[bytes]:
    group = io.BytesIO()
    while some := "".join(islice(texts, _ROWS_AT_ONCE)):
        group.write(some.encode())
        if group.tell() > _BYTES_A_ROW_GROUP:
            yield group.getvalue()
            group = io.BytesIO()
    if group.tell():
        yield group.getvalue()
