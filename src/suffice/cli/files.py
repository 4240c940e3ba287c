"""The files that a command writes. None replaces another unasked, and none an input."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from suffice.errors import BadInput


def check_paths(written: Sequence[Path], read: Iterable[Path | None]) -> None:
    taken = [path for path in read if path is not None]
    for path in written:
        if any(path.resolve() == other.resolve() for other in taken):
            raise BadInput(f"The command uses {path} for something else too. Give another path.")
        if path.exists() and not path.is_file():
            raise BadInput(f"{path} is not a regular file. Give the path of a file to write.")
        if not os.access(folder := path.resolve().parent, os.W_OK) or not folder.is_dir():
            raise BadInput(f"{path} cannot be written: its folder is missing or read-only.")
        taken.append(path)


def refuse_existing(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.exists():
            raise BadInput(f"{path} exists. Give another path, or add --overwrite to replace it.")


def stamp(path: Path) -> list[int] | None:
    """It outlasts a change of name, and no change of content."""
    return [(own := path.stat()).st_size, own.st_mtime_ns] if path.exists() else None
