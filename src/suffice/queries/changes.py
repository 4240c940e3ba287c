"""From the ranges that an engine found to values that a person would type."""

from __future__ import annotations

import numpy as np

from suffice.answers.changed import Changed
from suffice.arrays import Floats
from suffice.columns.box import Box
from suffice.columns.rounding import OVERSHOOT, short_number
from suffice.engines.protocol import Change
from suffice.queries.context import Case, Context

_PRICED_OVERSHOOT = 1e-3  # Short numbers may add this share to a cost by distance.


def apply(
    context: Context, case: Case, change: Change, box: Box, priced: bool = False
) -> tuple[Floats, Changed]:
    """Pick a value for each change: in the box, near the row, and short."""
    schema, row = context.schema, case.values.copy()
    values, changes, overshoot = {}, {}, _PRICED_OVERSHOOT if priced else OVERSHOOT
    for column, (low, high) in sorted(change.items()):
        old, new = row.item(column), low
        near = old if old == old else 0.0
        if low < high and column in box.listed:
            numbers = box.numbers(column)
            numbers = numbers[(low <= numbers) & (numbers <= high)]
            new = numbers.item(np.abs(numbers - near).argmin())
        elif low < high:
            kind = case.rows.kinds[column]
            looks_whole = near.is_integer() and context.model.grid.looks_whole(column)
            # Where the distance is the cost, a mere guess must not make the change dearer.
            whole = box.whole.item(column) or (not priced and (kind == "whole" or looks_whole))
            low, high = max(low, box.low.item(column)), min(high, box.high.item(column))
            single = kind == "float32" or schema.columns[column].single
            new = short_number(low, high, near, whole=whole, float32=single, overshoot=overshoot)
        if schema.columns[column].single and not schema.categorical[column]:
            new = float(np.float32(new))  # A wider dtype would change the model's arithmetic.
        if new != old and (new == new or old == old):
            row[column], values[column] = new, schema.value(column, new)
            changes[schema.names[column]] = schema.value(column, old), values[column]
    return row, Changed(case.rows, case.at, values, changes, row)
