"""Part the rows of a table into those that can be asked about, and an error for each other one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from suffice.cli import auditing
from suffice.cli.batches.journal import Entry
from suffice.cli.data import Table
from suffice.cli.messages import restated
from suffice.errors import BadInput
from suffice.queries import logged
from suffice.queries.context import Block, Context

_FEW_ROWS = 64  # Checking these together costs about as much as checking eight alone.


@dataclass
class Lot:
    """Good rows, with what their entries need."""

    block: Block
    numbers: NDArray[np.int64]
    ids: NDArray[np.object_]

    def __len__(self) -> int:
        return len(self.block)

    def __getitem__(self, which: Any) -> Lot:
        return Lot(self.block[which], self.numbers[which], self.ids[which])

    def bare(self) -> Lot:
        return Lot(self.block.bare(), self.numbers, self.ids)


class Screen:
    def __init__(self, context: Context, table: Table, claimed: Any) -> None:
        """`claimed` are the features to audit in every row, where it has no codes of its own."""
        self._context, self._table = context, table
        self._claim = None if claimed is None else context.features.in_order(claimed, "claimed")

    def __call__(
        self, frame: pd.DataFrame, errors: dict[int, str]
    ) -> tuple[Lot | None, list[Entry]]:
        """`errors` are the reader's, by row number."""
        context, table = self._context, self._table
        ids = pd.Series(table.ids(frame), frame.index, object)
        errors = {number: error for number, error in errors.items() if number in frame.index}
        rows, lot = table.inputs(frame.drop(index=list(errors)) if errors else frame), None
        try:
            block = self._block(rows)
        except BadInput:
            errors |= (refused := self._refused(rows))
            block = self._block(rows := rows.drop(index=list(refused)))
        if block is not None:
            good, late = frame.loc[rows.index], dict[int, str]()
            block.claims = self._claims(good, late)
            if table.decisions is not None:
                found = logged.differences(context.decision, block.outcomes, table.logged(good))
                late |= {rows.index[at]: f"Here {how}. {logged.WAY_OUT}" for at, how in found}
            lot = Lot(block, rows.index.to_numpy(), ids[rows.index].to_numpy())
            lot, errors = lot[~rows.index.isin(list(late))].bare(), errors | late
        return lot, [Entry.of_error(int(at), ids[at], error) for at, error in errors.items()]

    def _block(self, rows: pd.DataFrame) -> Block | None:
        return self._context.block(self._context.schema.many(rows)) if len(rows) else None

    def _refused(self, rows: pd.DataFrame) -> dict[int, str]:
        found = {}
        for start in range(0, len(rows), _FEW_ROWS):
            few = rows.iloc[start : start + _FEW_ROWS]
            if self._refusal(few):
                for number, cells in zip(few.index.tolist(), few.to_numpy(object), strict=True):
                    if error := self._refusal(cells):
                        found[number] = error
        return found

    def _refusal(self, rows: Any) -> str | None:
        try:
            self._context.domains.check(self._context.schema.many(rows))
        except BadInput as error:
            return restated(str(error))
        return None

    def _claims(self, frame: pd.DataFrame, errors: dict[int, str]) -> NDArray[np.object_]:
        claims, table = np.empty(len(frame), object), self._table
        claims.fill(self._claim)
        if table.codes:
            each = auditing.claims(frame[table.codes], table.subject, errors)
            for at, (number, own) in enumerate(zip(frame.index.tolist(), each, strict=True)):
                try:
                    claims[at] = self._context.features.in_order(own, "--codes")
                except BadInput as error:
                    errors.setdefault(number, str(error))
        return claims
