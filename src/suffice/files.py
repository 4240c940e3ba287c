"""Write a file so that it is replaced whole, or left as it was."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

from suffice.errors import BadInput


def write_whole(path: str | os.PathLike[str], pieces: Iterable[str]) -> None:
    """A link is followed, and an earlier file's permissions are kept."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise BadInput(f"{path} is not a regular file. Give the path of a file to write.")
    draft = target.with_name(f".{secrets.token_hex(8)}.draft")
    try:
        with draft.open("x", encoding="utf-8", errors="backslashreplace", newline="") as file:
            try:
                if target.exists():
                    shutil.copymode(target, draft)
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}. Give another path.") from error
