"""A row that was made up to show something."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from suffice.arrays import Floats
from suffice.columns.column import Name
from suffice.columns.schema import Schema


@dataclass
class Shown:
    schema: Schema
    numbers: Floats
    prediction: Any = None

    @property
    def row(self) -> Any:
        return self.schema.as_row(self.numbers)

    @property
    def values(self) -> dict[Name, Any]:
        schema = self.schema
        return {
            schema.names[column]: schema.value(column, number)
            for column, number in enumerate(self.numbers.tolist())
            if not schema.ignored[column]
        }

    def to_dict(self) -> dict[str, Any]:
        return {"row": self.values, "prediction": self.prediction}
