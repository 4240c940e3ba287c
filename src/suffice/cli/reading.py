"""Read a model beside its reference table, each of which helps to read the other."""

from __future__ import annotations

from pathlib import Path

import pandas as pd

from suffice.cli.tables import read_table
from suffice.columns.schema import Schema
from suffice.readers.load import read
from suffice.readers.reading import Reading
from suffice.readers.reference import NeedsData


def read_rows(path: Path, reading: Reading) -> pd.DataFrame:
    schema = Schema(reading.columns)
    return schema.from_text(read_table(path, schema.names, schema.text_columns))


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
        reading = read(model, table, trust_pickle=trust_pickle)
    return reading, table
