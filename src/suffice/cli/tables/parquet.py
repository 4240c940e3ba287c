"""Read the model's columns from a Parquet file."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from suffice.cli.tables.cells import Numbers, Piece, categories, read_rows, rows_a_piece
from suffice.cli.tables.header import is_numbered, is_unnamed, wrong_width
from suffice.columns.column import Name
from suffice.columns.names import match
from suffice.errors import BadInput
from suffice.optional import require_installed

_BUFFER_BYTES = 2**16  # for each column; without one, a whole row group is read at once


def read_parquet(path: Path, names: Sequence[Name], text: Collection[Name]) -> Iterator[Piece]:
    numbers, first = Numbers(), 0
    with _opened(path) as source:
        labels = _labels(source.schema_arrow, names)
        for batch in source.iter_batches(rows_a_piece(len(names)), columns=labels):
            piece = Piece([], {})
            for name, label in zip(names, labels, strict=True):
                column = batch.column(label)
                if name in text:
                    # NaN is the one value that differs from itself.
                    piece.columns.append(
                        categories(c if c == c else None for c in column.to_pylist())
                    )
                elif _is_numeric(column.type):
                    floats = column.cast("float64", safe=False)
                    piece.columns.append(floats.to_numpy(zero_copy_only=False))
                else:
                    cells = ((f"row {i}", [c]) for i, c in enumerate(column.to_pylist(), first))
                    (own,), errors = read_rows(cells, [0], [name], (), numbers)
                    piece.columns.append(own)
                    piece.errors.update(errors | piece.errors)
            first += len(batch)
            yield piece
    numbers.check_certain()


def count_rows(path: Path) -> int:
    with _opened(path) as source:
        return int(source.metadata.num_rows)


def holds_integers(path: Path, name: Name) -> bool:
    with _opened(path) as source:
        schema = source.schema_arrow
        return str(schema.field(match([name], schema.names)[0]).type).startswith(("int", "uint"))


def arrow(doing: str) -> Any:
    require_installed(f"{doing} Parquet", "pyarrow")
    import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
    import pyarrow.json  # type: ignore[import-untyped, unused-ignore]
    import pyarrow.parquet  # type: ignore[import-untyped, unused-ignore]

    return pa


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    pa = arrow("Reading")
    with path.open("rb") as file:
        try:
            yield pa.parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise BadInput(
                f"The file is damaged or not Parquet ({str(error).strip()}). Write it again."
            ) from error


def _is_numeric(kind: Any) -> bool:
    types = arrow("Reading").types
    return bool(types.is_floating(kind) or types.is_integer(kind) or types.is_boolean(kind))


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
