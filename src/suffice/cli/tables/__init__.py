"""Read the model's columns from a CSV, TSV, xlsx or Parquet file."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from suffice.cli.tables.delimited import count_lines, read_delimited
from suffice.cli.tables.parquet import count_rows, holds_integers, read_parquet
from suffice.cli.tables.totals import Totals
from suffice.cli.tables.workbook import read_workbook
from suffice.columns.column import Name
from suffice.errors import BadInput

READERS = {
    ".xlsx": read_workbook,
    ".xlsm": read_workbook,
    ".parquet": read_parquet,
    ".pq": read_parquet,
}
_TOTALS = (
    "The last row holds the totals of the rows above. Remove it, or if it is data, move it up."
)


def read_table(path: Path, names: Sequence[Name], text: Collection[Name] = ()) -> pd.DataFrame:
    """Exactly the columns `names`, in that order, with the data rows numbered from 0.

    Columns in `text` hold strings as spelled, and the others float64. A gap is NaN in both.
    For a model that has no column names, `names` is `range(n)`.
    """
    frames = []
    for frame, errors in stream_table(path, names, text):
        if errors:
            raise BadInput(f"{path}: {errors[min(errors)]}")
        frames.append(frame)
    return pd.concat(frames) if len(frames) > 1 else frames[0]


def stream_table(
    path: Path, names: Sequence[Name], text: Collection[Name] = ()
) -> Iterator[tuple[pd.DataFrame, dict[int, str]]]:
    """The same table in parts, each with what is wrong with its rows, by their numbers.

    What casts doubt on the whole table is raised, and that may be only after its last row.
    """
    read, first, totals = READERS.get(path.suffix.lower(), read_delimited), 0, Totals()
    with _naming(path):
        if path.is_dir():
            raise BadInput("This is a directory. Give one CSV, TSV, xlsx or Parquet file.")
        if path.is_file() and path.stat().st_size == 0:
            raise BadInput("The file is empty. It needs a header and at least one row.")
        pieces = (piece for piece in read(path, names, frozenset(text)) if len(piece.columns[0]))
        if (piece := next(pieces, None)) is None:
            raise BadInput("The table has a header but no rows. Add at least one row.")
        while piece is not None:
            (columns, errors), piece = piece, next(pieces, None)
            index = pd.RangeIndex(first, first := first + len(columns[0]))
            if piece is not None:
                totals.add(columns)
            elif totals.end(columns):
                errors.setdefault(len(index) - 1, _TOTALS)
            # With the dtype stated, every version of pandas leaves the strings as objects.
            series = (pd.Series(own, index, own.dtype, copy=False) for own in columns)
            frame = pd.DataFrame(dict(zip(names, series, strict=True)), copy=False)
            yield frame, {index[at]: error for at, error in errors.items()}


def estimate_rows(path: Path, names: Sequence[Name], text: Collection[Name]) -> int:
    """Quickly where the format allows, and never too few."""
    read = READERS.get(path.suffix.lower())
    with _naming(path), warnings.catch_warnings(action="ignore"):
        if read is read_workbook:
            return sum(len(piece.columns[0]) for piece in read(path, names, text))
        return count_rows(path) if read is read_parquet else count_lines(path)


def is_integer_column(path: Path, name: Name) -> bool:
    """Only Parquet says so. In other files, 007 must stay as it is spelled."""
    with _naming(path):
        return READERS.get(path.suffix.lower()) is read_parquet and holds_integers(path, name)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror or error}. Check the path.") from error
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error.__cause__
