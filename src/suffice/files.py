"""Write a file so that it is replaced whole, or left as it was."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from suffice.errors import BadInput


@contextmanager
def replacing(path: str | os.PathLike[str], *, locked: bool = False) -> Iterator[Path]:
    """An empty file, which takes the place of `path` if the block ends well.

    A link is followed, and an earlier file's permissions are kept. Where other writers are `locked`
    out, the draft has a fixed name, so that the next run removes what a killed one left.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise BadInput(f"{path} is not a regular file. Give the path of a file to write.")
    draft = target.with_name(f".{target.name if locked else secrets.token_hex(8)}.draft")
    if locked:
        draft.unlink(missing_ok=True)
    draft.touch(exist_ok=False)
    try:
        with draft.open("rb+") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield draft
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: str | os.PathLike[str], pieces: Iterable[str]) -> None:
    try:
        with (
            replacing(path) as draft,
            draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        ):
            file.writelines(pieces)
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}. Give another path.") from error
