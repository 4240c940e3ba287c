"""A record as text, and as a file."""

from __future__ import annotations

import json
import os
import secrets
from pathlib import Path
from typing import Any

from suffice.errors import BadInput
from suffice.records import LARGEST_RECORD


def line(record: dict[str, Any]) -> str:
    """With its newline. A record that could not be opened again is not written."""
    text = json.dumps(record, allow_nan=False, separators=(",", ":"))
    if len(text) >= LARGEST_RECORD:
        raise BadInput(
            f"This record would take {len(text) >> 20} MiB, and the limit is "
            f"{LARGEST_RECORD >> 20} MiB. Save it without a proof, or use to_dict()."
        )
    return text + "\n"


def save(record: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """The file is replaced whole, or left as it was."""
    text, target = line(record), Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise BadInput(f"{path} is not a regular file. Give the path of a file to write.")
    draft = target.with_name(f".{secrets.token_hex(8)}.record")
    try:
        with draft.open("x", encoding="ascii") as file:
            try:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}. Give another path.") from error
