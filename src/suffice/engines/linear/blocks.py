"""Terms and smallest reasons for a block of rows, worked out when one of them first asks."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from suffice.arrays import Bools, Floats
from suffice.columns.box import Box
from suffice.engines.linear import smallest
from suffice.engines.linear.layout import Layout
from suffice.models.goal import Goal

_NUMBERS_A_BLOCK = 2**15  # small enough for the processor's cache
_KEPT = 8  # Answers keep their rows alive, so nothing worked out is kept with a block itself.


class Block:
    def __init__(self, rows: Floats) -> None:
        self.rows = rows


class Place(NamedTuple):
    block: Block
    at: int


class Blocks:
    def __init__(self, layout: Layout, domain: Box) -> None:
        self._layout, self._domain = layout, domain
        self.terms = lru_cache(_KEPT)(self._terms)
        self.reasons = lru_cache(_KEPT)(self._reasons)

    def places(self, rows: Floats) -> list[Place]:
        size = max(
            1, _NUMBERS_A_BLOCK // max(self._layout.model.weights.matrix.size, rows.shape[1])
        )
        blocks = [Block(rows[start : start + size]) for start in range(0, len(rows), size)]
        return [Place(block, at) for block in blocks for at in range(len(block.rows))]

    def _terms(self, block: Block) -> tuple[Floats, Floats]:
        return self._layout.model.by_column(block.rows)

    def _reasons(self, block: Block, goal: Goal) -> Sequence[Bools | None]:
        """In the usual domain, for a goal of one inequality."""
        layout, (terms, sizes) = self._layout, self.terms(block)
        sums = layout.sums(goal)
        values = sums.values(terms, sizes)
        floors = layout.pieces(self._domain).floors(sums, sizes.shape[1])
        return smallest.in_bulk(sums.excess(values, sizes), layout.losses(values, floors))
