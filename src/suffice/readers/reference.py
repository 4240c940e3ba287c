"""The user's `data`, for a reader that cannot tell a column's categories from the model alone.

Readers nest to any depth, so the table is set for the length of one `read` and not handed down.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from suffice.columns import names
from suffice.columns.column import Name
from suffice.columns.containers import as_source
from suffice.errors import BadInput, UnsupportedModel

Source = tuple[Name, int] | None  # the name and position of a column, unless a step has changed it


class NeedsData(UnsupportedModel):
    """The model can be read only beside a table with these columns, of which `text` hold names."""

    def __init__(self, message: str, columns: Sequence[Name] = (), text: Sequence[Name] = ()):
        super().__init__(message)
        self.columns, self.text = columns, text


class _Reference(NamedTuple):
    table: Any
    sources: Sequence[Source] | None = None  # by column of the model that is being read
    keeps_float32: bool = False  # the model is read as it computes on the table's float32 columns


_CURRENT: ContextVar[_Reference | None] = ContextVar("reference", default=None)


@contextmanager
def _using(reference: _Reference | None) -> Iterator[None]:
    token = _CURRENT.set(reference)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def given(data: Any, *, keeps_float32: bool = False) -> Any:
    """A context in which readers see `data`. None leaves things as they are."""
    if data is None:
        return _using(_CURRENT.get())
    return _using(_Reference(as_source(data, keep_types=True), None, keeps_float32))


def renamed(sources: Sequence[Source]) -> Any:
    """A context in which to read the estimator behind some steps."""
    current = _CURRENT.get()
    if current is not None and (outer := current.sources) is not None:
        sources = [source and outer[source[1]] for source in sources]
    return _using(current and current._replace(sources=sources))


def column(name: Name, place: int) -> pd.Series[Any] | None:
    """The data's values of one of the model's columns, if it has them."""
    if (current := _CURRENT.get()) is None:
        return None
    source = (name, place) if current.sources is None else current.sources[place]
    if source is None:
        return None
    (name, place), table = source, current.table
    if isinstance(table, np.ndarray):
        table = pd.DataFrame(np.atleast_2d(table))
    else:
        table = table.to_frame().T if table.ndim == 1 else table
        try:
            place = names.match([name], table.columns.tolist())[0]
        except BadInput:  # The schema words the error, when it reads the table.
            if isinstance(name, str):
                return None
    return table.iloc[:, place] if place < table.shape[1] else None


def respelled(stored: list[str]) -> list[str]:
    """Names that LightGBM stored with underscores, as the data spells them with spaces."""
    found = [column(name, place) for place, name in enumerate(stored)]
    spelled = ["" if own is None else str(own.name) for own in found]
    pairs = zip(stored, spelled, strict=True)
    return [own if own.replace(" ", "_") == name else name for name, own in pairs]


def is_single(name: Name, place: int) -> bool:
    """Whether one of the model's columns is to be read as float32."""
    if (current := _CURRENT.get()) is None or not current.keeps_float32:
        return False
    return (values := column(name, place)) is not None and values.dtype == np.float32


def others(name: Name, place: int, known: Sequence[Hashable]) -> list[Hashable]:
    """The data's categories that are not among `known`, but are of their kind."""
    if (values := column(name, place)) is None:
        return []
    seen = [v.item() if isinstance(v, np.generic) else v for v in values.dropna().unique().tolist()]
    kinds = {isinstance(value, str) for value in known}
    return [v for v in seen if isinstance(v, str | int | float) and isinstance(v, str) in kinds]
