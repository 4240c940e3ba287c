"""A row that differs from one of the user's."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from suffice.arrays import Floats
from suffice.columns.column import Name
from suffice.columns.schema import Rows


@dataclass
class Changed:
    """It is put into the user's form when first wanted."""

    rows: Rows
    at: int
    values: dict[int, Any]  # by column
    changes: dict[Name, tuple[Any, Any]]  # before and after
    numbers: Floats  # the whole changed row, as the model's copy takes it
    _row: Any = field(default=None, repr=False)

    @property
    def row(self) -> Any:
        if self._row is None:
            self._row = self.rows.changed(self.at, self.values)
        return self._row

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds this row alone, without the table that it came from."""
        return vars(self) | {"_row": self.row, "rows": None}

    def to_dict(self) -> dict[Name, Any]:
        return {name: {"from": old, "to": new} for name, (old, new) in self.changes.items()}
