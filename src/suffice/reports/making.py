"""The entry point: check what was given, ask the questions, and write the page."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suffice.budget import TIME_LIMIT
from suffice.columns.column import Name
from suffice.columns.features import as_list
from suffice.errors import BadInput
from suffice.explainer import Explainer
from suffice.files import write_whole
from suffice.reports import MOST_COLUMNS, MOST_ROWS, TOTAL_TIME, page
from suffice.reports.asking import Asking
from suffice.reports.findings import Findings
from suffice.reports.listed import Listed

_SIGNATURE = b'<!doctype html>\n<meta name="generator" content="suffice report">'


@dataclass(frozen=True)
class Report:
    """A page that was written. What is undecided is marked on it."""

    path: Path
    rows: int
    undecided_rows: int
    undecided_features: tuple[Name, ...]

    @property
    def complete(self) -> bool:
        return not (self.undecided_rows or self.undecided_features)

    def __str__(self) -> str:
        wrote = f"Wrote {self.path}: {self.rows:,} row{'s' * (self.rows != 1)}."
        if self.complete:
            return f"{wrote} Everything was decided."
        counts = {"row": self.undecided_rows, "feature": len(self.undecided_features)}
        some = " and ".join(f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in counts.items() if n)
        return f"{wrote} Something stayed undecided for {some}; the page says what."


def report(
    explainer: Explainer,
    rows: Any,
    path: str | os.PathLike[str],
    protected: Iterable[Name] | Name | None = (),
    *,
    title: str = "Model report",
    size: str = "minimal",
    widen: bool = True,
    why_not: Mapping[str, Any] | None = None,
    time_limit: float | None = TIME_LIMIT,
    effort: int | None = None,
    total_time: float | None = TOTAL_TIME,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Report:
    """Write one self-contained page about the model and these rows.

    Each `protected` feature gets a proof that it never changes a prediction, or a pair of rows.
    `size` and `widen` are those of `why`, and `why_not` holds that query's options.
    `total_time` bounds all searches together; by default it gives way to `effort`.
    """
    if not isinstance(explainer, Explainer):
        raise BadInput("A report starts from an Explainer. Give suffice.Explainer(model, data).")
    if not isinstance(why_not, Mapping | None):
        raise BadInput('why_not takes a dict of its options, such as {"keep": ["Age"]}.')
    template = page.template()
    check_target(path)
    explainer.predict(rows)  # A network may learn its shape only from these.
    checked = explainer.domain.schema.many(rows)
    check_size(*checked.values.shape)
    names = [] if protected is None else as_list(protected)
    why, advice = {"size": size, "widen": widen}, _advice(why_not or {})
    for query, options in ("is_biased", {"protected": names}), ("why", why), ("why_not", advice):
        explainer.stream(rows, query, **options)  # It checks them now, and searches only if read.

    total_time = None if effort is not None and total_time is TOTAL_TIME else total_time
    batch = {"n_jobs": n_jobs, "progress": progress}
    asking = Asking(explainer, checked, time_limit, effort, total_time, **batch)
    listed = Listed(explainer.domain, checked)
    found = Findings(asking, listed, list(dict.fromkeys(names)), why, advice)
    check_target(path)  # A file may have appeared since.
    write_whole(path, page.render(template, found, str(title)))
    undecided = sum(found.open_rows()), tuple(found.open_features())
    return Report(Path(path), len(found.reasons), *undecided)


def _advice(given: Mapping[str, Any]) -> dict[str, Any]:
    """They are read more than once."""
    own = {key: list(v) if isinstance(v, Iterator) else v for key, v in given.items()}
    return own if own.get("cost") is not None else {"size": "smallest"} | own


def check_size(rows: int, columns: int) -> None:
    if rows > MOST_ROWS:
        raise BadInput(
            f"A report shows at most {MOST_ROWS:,} rows, and there are {rows:,}. Give a sample."
        )
    if columns > MOST_COLUMNS:
        raise BadInput(
            f"A report shows at most {MOST_COLUMNS:,} columns, and the model has {columns:,}. "
            "Ask about its features and reasons directly."
        )


def check_target(path: str | os.PathLike[str]) -> None:
    """Only an earlier report, or an empty file, may be replaced."""
    if not isinstance(path, str | os.PathLike):
        raise BadInput(f"path is a {type(path).__name__}. Give that of the page to write.")
    try:
        target = Path(os.path.realpath(path))
        if target.exists() and not (target.is_file() and _start(target) in (b"", _SIGNATURE)):
            raise FileExistsError
        tempfile.TemporaryFile(dir=target.parent).close()
    except FileExistsError:
        raise BadInput(
            f"{path} exists and is not a report. Give another path, or remove it."
        ) from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise BadInput(f"{path} cannot be written: {cause}. Give another path.") from error


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(_SIGNATURE))
