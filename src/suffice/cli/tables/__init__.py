"""Read the model's columns from a CSV, TSV, xlsx or Parquet file."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from suffice.cli.tables.cells import Columns
from suffice.cli.tables.delimited import read_delimited
from suffice.cli.tables.parquet import read_parquet
from suffice.cli.tables.workbook import read_workbook
from suffice.columns.column import Name
from suffice.errors import BadInput

READERS = {
    ".xlsx": read_workbook,
    ".xlsm": read_workbook,
    ".parquet": read_parquet,
    ".pq": read_parquet,
}


def read_table(path: Path, names: Sequence[Name], text: Collection[Name] = ()) -> pd.DataFrame:
    """Exactly the columns `names`, in that order, with the data rows numbered from 0.

    Columns in `text` hold strings as spelled, and the others float64. A gap is NaN in both.
    For a model that has no column names, `names` is `range(n)`.
    """
    read = READERS.get(path.suffix.lower(), read_delimited)
    try:
        if path.is_dir():
            raise BadInput("This is a directory. Give one CSV, TSV, xlsx or Parquet file.")
        if path.is_file() and path.stat().st_size == 0:
            raise BadInput("The file is empty. It needs a header and at least one row.")
        columns = read(path, names, frozenset(text))
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror or error}. Check the path.") from error
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error.__cause__
    if len(columns[0]) == 0:
        raise BadInput(f"{path}: The table has a header but no rows. Add at least one row.")
    if _ends_with_totals(columns):
        raise BadInput(
            f"{path}: The last row holds the totals of the rows above. Remove it, or if it is "
            "data, move it up."
        )
    # With the dtype stated, every version of pandas leaves the strings as objects.
    series = (pd.Series(column, dtype=column.dtype, copy=False) for column in columns)
    return pd.DataFrame(dict(zip(names, series, strict=True)), copy=False)


def _ends_with_totals(columns: Columns) -> bool:
    """Totals would be explained as a row, or would stretch the domain of a reference table."""
    telling = 0
    for column in columns:
        if column.dtype == object or np.isnan(column[-1]):
            continue
        last, above = abs(column[-1]), column[:-1]
        with np.errstate(all="ignore"):
            if not np.isclose(column[-1], np.nansum(above), rtol=1e-9, atol=0):
                return False
        # Small or sparse columns add up by chance.
        sizes = np.abs(above[~np.isnan(above)])
        telling += bool(np.count_nonzero(sizes) >= 3 and last > sizes.max())
    return telling >= 2
