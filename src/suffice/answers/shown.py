"""A row that was made up to show something."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from suffice.arrays import Floats
from suffice.columns.column import Name
from suffice.columns.layout import Form
from suffice.columns.schema import Schema


@dataclass
class Shown:
    schema: Schema
    numbers: Floats
    prediction: Any = None

    @property
    def row(self) -> Any:
        """As the model takes it: a one-row frame where it has column names, or else an array."""
        rows = self.schema.for_model(self.numbers[None].copy())
        if hasattr(rows, "columns"):
            return rows
        shape = self.schema.layout.shape
        return rows[0] if shape is None else Form(shape).of(rows[0])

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
