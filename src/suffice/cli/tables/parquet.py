"""Read the model's columns from a Parquet file."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from suffice.cli.tables.cells import Columns, Numbers, categories
from suffice.cli.tables.header import is_numbered, is_unnamed, wrong_width
from suffice.columns.column import Name
from suffice.columns.names import match
from suffice.errors import BadInput


def read_parquet(path: Path, names: Sequence[Name], text: Collection[Name]) -> Columns:
    try:
        import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
        import pyarrow.parquet as pq  # type: ignore[import-untyped, unused-ignore]
    except ImportError as error:
        raise BadInput("Reading Parquet needs pyarrow. Run: pip install pyarrow") from error

    with path.open("rb") as file:
        try:
            source = pq.ParquetFile(file)
            labels = _labels(source.schema_arrow, names)
            table = source.read(columns=labels)
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise BadInput(
                f"The file is damaged or not Parquet ({str(error).strip()}). Write it again."
            ) from error

    numbers = Numbers()
    columns: Columns = []
    for name, label in zip(names, labels, strict=True):
        column = table.column(label)
        kind = column.type
        if name in text:
            # NaN is the one value that differs from itself.
            columns.append(categories(c if c == c else None for c in column.to_pylist()))
        elif pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
            columns.append(column.cast(pa.float64(), safe=False).to_numpy())
        else:
            cells = enumerate(column.to_pylist())
            columns.append(np.array([numbers.read(c, f"row {i}", name) for i, c in cells]))
    numbers.check_certain()
    return columns


def _labels(schema: Any, names: Sequence[Name]) -> list[str]:
    """What the file calls each of the model's columns."""
    labels: list[str] = schema.names
    if is_unnamed(names):
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        labels = [label for label in labels if label not in index]
        if not is_numbered(sorted(labels, key=lambda label: (len(label), label)), len(names)):
            if len(labels) != len(names):
                raise wrong_width(len(names), len(labels))
            return labels
    return [labels[position] for position in match(names, labels)]
