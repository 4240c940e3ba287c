"""Open a file of one record, or of a record a line, within limits on size and nesting."""

from __future__ import annotations

import codecs
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from suffice.errors import BadInput
from suffice.readers.documents import nesting
from suffice.records import DEEPEST_NESTING, FORMAT, LARGEST_RECORD, VERSION
from suffice.records.shapes import RECORD, Misshapen, match


class NewerFormat(BadInput):
    """A later release wrote the record."""


def texts(path: Path) -> Iterator[bytes]:
    """Each record's text. Only one is in memory at a time."""
    try:
        if path.exists() and not path.is_file():  # A pipe or a device may never end.
            raise BadInput(f"{path} is not a regular file. Give the path of a file of records.")
        with path.open("rb") as file:
            yield from _texts(file, path)
    except OSError as error:
        raise BadInput(f"{path} cannot be opened: {error.strerror}.") from error


def _texts(file: BinaryIO, path: Path) -> Iterator[bytes]:
    lines = iter(partial(file.readline, LARGEST_RECORD + 1), b"")
    first = next(lines, b"").removeprefix(codecs.BOM_UTF8)
    if not first.rstrip().endswith(b"}"):  # One record, spread over lines.
        first += file.read(LARGEST_RECORD + 1)
    yield _limited(first, path)
    yield from (_limited(line, path) for line in lines if not line.isspace())


def _limited(text: bytes, path: Path) -> bytes:
    if len(text) > LARGEST_RECORD:
        raise BadInput(
            f"{path} goes past the limit of {LARGEST_RECORD >> 20} MiB for one record. Give a file "
            "that answer.save or --record wrote."
        )
    return text


def parse(text: bytes) -> Any:
    if not text.lstrip().startswith(b"{"):
        raise Misshapen("it is empty" if not text.strip() else "it is not a JSON object")
    if nesting(text) > DEEPEST_NESTING:
        raise Misshapen(f"it is nested more than {DEEPEST_NESTING} levels deep")
    try:
        return json.loads(text.decode(), object_pairs_hook=_object)
    except ValueError as error:
        raise Misshapen(f"it is not valid JSON: {error}") from error


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """With a key twice, a reader could see one value and the check another."""
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("an object has a key twice")
    return members


def require_record(document: Any) -> None:
    if type(document) is not dict or document.get("format") != FORMAT:
        raise Misshapen(f'it lacks "format": "{FORMAT}"')
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise Misshapen("its version is not a whole number from 1 up")
    if version > VERSION:
        raise NewerFormat(
            f"The record is in a newer format, version {version!s:.20}, and this release reads up "
            f"to version {VERSION}. Verify it with a later release of suffice."
        )
    match(document, RECORD, "record")
