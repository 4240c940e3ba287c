"""Read a model beside its reference table, each of which helps to read the other."""

from __future__ import annotations

import warnings
from pathlib import Path

import pandas as pd

from suffice.cli.messages import as_typed
from suffice.cli.tables import read_table
from suffice.columns import names
from suffice.columns.schema import Schema
from suffice.errors import BadInput
from suffice.readers.load import read
from suffice.readers.reading import Reading
from suffice.readers.reference import NeedsData


def read_rows(path: Path, reading: Reading) -> pd.DataFrame:
    schema = Schema(reading.columns)
    table = read_table(path, schema.names, schema.text_columns)
    return schema.from_text(table)


def check_rows(rows: pd.DataFrame, reading: Reading, path: Path) -> None:
    """The `Explainer` would refuse the same cells, but later and without the file's name."""
    with as_typed():
        try:
            Schema(reading.columns).many(rows)
        except BadInput as error:
            raise BadInput(f"{path}: {error}") from error


def read_model(
    model: Path, reference: Path | None, trust_pickle: bool
) -> tuple[Reading, pd.DataFrame | None]:
    try:
        reading = read(model, trust_pickle=trust_pickle)
    except NeedsData as needs:
        if reference is None:
            raise NeedsData(f"{needs} Name that table with --reference.") from None
        table = read_table(reference, needs.columns, needs.text)
        reading = read(model, table, trust_pickle=trust_pickle)
    if reference is None:
        return reading, None
    table = read_rows(reference, reading)
    if any(column.categories for column in reading.columns):  # The table may add to them.
        before, reading = reading, read(model, table, trust_pickle=trust_pickle)
        _warn_of_new_categories(before, reading, reference)
    check_rows(table, reading, reference)
    return reading, table


def _warn_of_new_categories(before: Reading, after: Reading, path: Path) -> None:
    """In a file, such a one is often a slip of the pen, or a word for a gap."""
    for old, new in zip(before.columns, after.columns, strict=True):
        known = set(old.categories or ())
        if added := [c for c in new.categories or () if isinstance(c, str) and c not in known]:
            warnings.warn(
                f"{path}: Column {new.name!r} holds {names.listed(added)}, which the model never "
                "saw and scores as an unknown category. Only an empty cell is missing there.",
                stacklevel=1,
            )
