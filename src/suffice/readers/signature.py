"""What a model takes and gives: its columns and its classes."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from suffice.columns.column import Column, Name, Sparse
from suffice.errors import UnsupportedModel
from suffice.readers.refusals import require

# A file states these counts in a few bytes, and the libraries allocate whatever it states.
MOST_COLUMNS = 1_000_000
MOST_SCORES = 100_000


def require_sane_counts(columns: int, scores: int) -> None:
    for count, most, what in (columns, MOST_COLUMNS, "columns"), (scores, MOST_SCORES, "classes"):
        require(count > 0, f"it claims {count} {what}")
        if count > most:
            raise UnsupportedModel(f"The model has {count:,} {what}; the limit is {most:,}.")


def real_names(stored: Iterable[str] | None, placeholder: str = "{}") -> list[str] | None:
    """The stored names, or None where the library has only numbered the columns."""
    names = [] if stored is None else list(stored)
    numbered = all(name in (str(i), placeholder.format(i)) for i, name in enumerate(names))
    return None if numbered else names


def make_columns(
    names: Iterable[str] | None,
    count: int,
    *,
    takes_missing: bool = True,
    largest: float = sys.float_info.max,
    rounds_integer_arrays: bool = False,
    sparse: Sparse = "finite",
    refused_dtypes: Iterable[str] = (),
) -> tuple[Column, ...]:
    labels: list[Name] = list(range(count)) if names is None else [str(name) for name in names]
    require(len(labels) == count, f"it has {len(labels)} names for {count} columns")
    if len(set(labels)) < count:
        raise UnsupportedModel("The model's columns share a name. Rename them and fit it again.")
    alike = Column(
        0,
        takes_missing,
        largest,
        rounds_integer_arrays=rounds_integer_arrays,
        refused_dtypes=frozenset(refused_dtypes),
        sparse=sparse,
    )
    return tuple(replace(alike, name=label) for label in labels)


def as_given(rows: Any) -> Any:
    """Rows for a library: a float64 array, unless being sparse or categorical means something."""
    dtypes = rows.dtypes if isinstance(rows, pd.DataFrame) else ()
    if hasattr(rows, "toarray") or any(isinstance(own, pd.CategoricalDtype) for own in dtypes):
        return rows
    return np.asarray(rows, np.float64)


def make_classes(labels: Any, scores: int) -> NDArray[Any]:
    """The labels, or their numbers if `labels` is None. Two classes may share one score."""
    classes = np.arange(max(scores, 2)) if labels is None else np.array(labels)
    if len(classes) < 2:
        raise UnsupportedModel("The model knows only one class, so it has no decision to explain.")
    if len(classes) != max(scores, 2):
        raise UnsupportedModel(
            f"The model has {scores} scores for {len(classes)} classes. "
            "Fit it on data that holds every class."
        )
    return classes
