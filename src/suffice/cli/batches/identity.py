"""Which job a journal belongs to, and whether it may be resumed or its files replaced."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from suffice.cli import spelling
from suffice.cli.batches.journal import Journal
from suffice.cli.files import refuse_existing, stamp
from suffice.errors import BadInput

_FILES = {"model": "MODEL", "data": "DATA", "reference": "--reference", "domain": "--domain"}
_NO_BEARING = "n_jobs", "trust_pickle"  # on the answers


def identity(query: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """By what the user would call each part. Files count by their content."""
    parts: dict[str, Any] = {"version of suffice": version("suffice"), "command": query}
    for name, value in given.items():
        if name in _FILES:
            parts[_FILES[name]] = value and _digest(value)
        elif name not in _NO_BEARING:
            parts[spelling.option(name)] = value.resolve() if isinstance(value, Path) else value
    plain: dict[str, Any] = json.loads(json.dumps(parts, default=str))
    return plain


def _digest(path: Path) -> str | None:
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise BadInput(
            f"{path} can be read only once, and a job reads it again. Save it to a file."
        )
    if not path.is_file():  # Its reader says what is wrong.
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def claim(journal: Journal, job: dict[str, Any], files: Sequence[Path], overwrite: bool) -> bool:
    """Make the journal this job's, keeping any rows that are. True if the job is done already."""
    before, ended = journal["job"] or {}, journal["ending"] is not None
    if ended and before == job and not overwrite and journal["stamps"] == [*map(stamp, files)]:
        return True
    begun = journal.count()
    if begun and before != job and not overwrite:
        others = [name for name in before | job if before.get(name) != job.get(name)]
        raise BadInput(
            f"An unfinished job has {begun:,} rows for {files[0]}, and differs from this one in "
            f"{', '.join(others)}. Run it as it was to resume it, give another --output, or add "
            "--overwrite to discard it."
        )
    resumes = bool(begun) and before == job
    overwrite |= resumes and journal["overwrite"]
    if not overwrite:
        own = journal["stamps"] if resumes else None  # if it was killed as it put them in place
        refuse_existing([path for path in files if stamp(path) not in (own or [])])
    if resumes:
        journal.note(overwrite=overwrite)
    else:
        journal.clear(job=job, overwrite=overwrite)
    return False
