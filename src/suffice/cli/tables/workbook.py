"""Read the first sheet of an xlsx workbook that has the model's columns."""

from __future__ import annotations

import warnings
import zipfile
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

from suffice.cli.tables.cells import Piece, Row, is_blank, read_in_pieces, spelling
from suffice.cli.tables.header import HEAD, find_start, is_unnamed, locate
from suffice.columns.column import Name
from suffice.errors import BadInput
from suffice.optional import require_installed

MOST_UNPACKED_BYTES = 2**30


def read_workbook(path: Path, names: Sequence[Name], text: Collection[Name]) -> Iterator[Piece]:
    with path.open("rb") as file:
        yield from iter(partial(_next, _read(file, names, text)), None)


def _next(pieces: Iterator[Piece]) -> Piece | None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        try:
            return next(pieces, None)
        except BadInput:
            raise
        except Exception as error:  # Damage surfaces as zip, XML, key, type and value errors.
            raise BadInput(
                f"The file is damaged, encrypted or not an xlsx workbook ({error}). "
                "Save it again as xlsx with no password, or as CSV."
            ) from error


def _read(file: BinaryIO, names: Sequence[Name], text: Collection[Name]) -> Iterator[Piece]:
    unpacked = sum(part.file_size for part in zipfile.ZipFile(file).infolist())
    if unpacked > MOST_UNPACKED_BYTES:
        raise BadInput(
            f"The workbook unpacks to {unpacked:,} bytes, over the limit of "
            f"{MOST_UNPACKED_BYTES:,}. Save the table as CSV or Parquet."
        )
    failures = []
    for sheet in _sheets(file, results=False):
        rows = _rows(file, sheet)
        head = list(islice(rows, HEAD))
        try:
            start = find_start((cells for _, cells in head), names, text)
        except BadInput as error:
            failures.append((-sum(not is_blank(cells) for _, cells in head), sheet.title, error))
            continue
        filled = (row for row in chain(head[start:], rows) if not is_blank(row[1]))
        if is_unnamed(names):
            # Position is all there is to go by, and a row omits its empty end, so all rows count.
            width = max(i + 1 for _, cells in filled for i, c in enumerate(cells) if spelling(c))
            again = (row for row in islice(_rows(file, sheet), start, None) if not is_blank(row[1]))
            filled = ((place, [*cells, *[None] * width][:width]) for place, cells in again)
        head = list(islice(filled, HEAD))
        positions, has_header = locate(head[0], head[1:], names, text)
        yield from read_in_pieces(chain(head[has_header:], filled), positions, names, text)
        return
    _, title, failure = min(failures, key=lambda entry: entry[0])  # the fullest sheet
    raise BadInput(f"No sheet holds the table. In sheet {title!r}: {failure}")


def _sheets(file: BinaryIO, *, results: bool) -> list[Any]:
    """The visible sheets, with formulas as written or as their saved results."""
    require_installed("Reading xlsx", "openpyxl")
    import openpyxl  # type: ignore[import-untyped, unused-ignore]

    book = openpyxl.load_workbook(file, read_only=True, data_only=results)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs state a wrong size, which would cut the table.
    return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]


def _rows(file: BinaryIO, sheet: Any) -> Iterator[Row]:
    """Results alone would show a formula that was never calculated as a missing value."""
    results = None  # opened at the first formula, because it doubles the work
    for index, written in enumerate(sheet.iter_rows()):
        if results is None and any(cell.data_type == "f" for cell in written):
            twin = next(s for s in _sheets(file, results=True) if s.title == sheet.title)
            results = islice(twin.iter_rows(), index, None)
        saved = written if results is None else next(results)
        for cell, result in zip(written, saved, strict=True):
            if cell.data_type == "f" and result.value is None and result.data_type != "str":
                raise BadInput(
                    f"The formula in cell {cell.coordinate} of sheet {sheet.title!r} has no "
                    "saved result. Open the workbook in a spreadsheet program and save it."
                )
        yield f"sheet {sheet.title!r}, row {index + 1}", [cell.value for cell in saved]
