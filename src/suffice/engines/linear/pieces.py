"""The values that a box allows, cut so that every sum is least at an end of some piece."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.columns.box import Box
from suffice.engines.linear.sums import Sums
from suffice.errors import BadInput
from suffice.models.linear import Linear

_LARGEST_SIZE = 1e290  # Sums of such terms still cannot overflow.


@dataclass(eq=False)
class Pieces:
    """In the order of columns, and rising within each; a missing value comes last.

    A joint group goes under its first column, and its "numbers" are those of its combinations.
    """

    column: Ints
    ends: Floats  # (piece, end)
    terms: Floats  # (piece, end, score)
    sizes: Floats  # (piece, end)
    _floors: dict[bytes, Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        moves = (self.terms[:, 0] != self.terms[:, 1]).any(axis=1)
        self.sloped: Bools = moves | (self.sizes[:, 0] != self.sizes[:, 1])

    def of(self, column: int) -> slice:
        return slice(*self.column.searchsorted((column, column + 1)).tolist())

    def floors(self, sums: Sums, columns: int) -> Floats:
        """The least value of each column, (column, side, inequality); infinite if it has none."""
        key = sums.signs.tobytes() + sums.error.tobytes()
        if (floors := self._floors.get(key)) is None:
            floors = np.full((columns, 2, len(sums.error)), np.inf)
            np.minimum.at(floors, self.column, sums.values(self.terms, self.sizes).min(axis=1))
            self._floors[key] = floors
        return floors

    def joined(self, other: Pieces) -> Pieces:
        order = np.argsort(np.append(self.column, other.column), kind="stable")
        names = "column", "ends", "terms", "sizes"
        both = (np.concatenate([getattr(self, name), getattr(other, name)]) for name in names)
        return Pieces(*(array[order] for array in both))  # type: ignore[arg-type]


def pieces_of(model: Linear, box: Box) -> Pieces:
    """Those of the columns that the model reads and that move on their own."""
    grid, alone = model.grid, model.read.copy()
    for columns, _ in box.joint:
        alone[columns] = False
    column = grid.column
    low, high = np.maximum(grid.low, box.low[column]), np.minimum(grid.high, box.high[column])
    ends = np.where(box.whole[column], [np.ceil(low), np.floor(high)], [low, high]).T
    ranged = alone.copy()
    ranged[list(box.listed)] = False
    kept = ranged[column] & (ends[:, 0] <= ends[:, 1])
    kept[grid.missing] = alone & box.missing
    column, ends = column[kept], ends[kept]
    if listed := {c: box.numbers(c) for c in box.listed if alone[c]}:
        column = np.append(np.repeat(list(listed), [len(own) for own in listed.values()]), column)
        ends = np.vstack([np.concatenate(list(listed.values()))[:, None].repeat(2, axis=1), ends])
        order = np.argsort(column, kind="stable")
        column, ends = column[order], ends[order]
    # Any value stands for a flat piece, and the one nearest to zero cannot overflow.
    numbers = np.where(model.smooth[column, None], ends, np.clip(0.0, ends[:, :1], ends[:, 1:]))
    with np.errstate(all="ignore"):
        terms, sizes = model.at(column, numbers)
    for at in column[~(sizes < _LARGEST_SIZE).all(axis=1)][:1].tolist():
        raise BadInput(
            f"This model's score is not a finite number for some values of {model.names[at]!r} "
            f"from {box.low[at]:.6g} to {box.high[at]:.6g}. Give that column a narrower domain."
        )
    return Pieces(column, ends, terms, sizes)


def combinations_of(model: Linear, columns: Ints, combinations: Floats) -> Pieces:
    """One piece for each combination of a joint group."""
    terms, sizes = (part.sum(axis=0)[:, None] for part in model.at(columns, combinations.T))
    numbers = np.arange(len(combinations), dtype=np.float64)[:, None]
    ends, terms, sizes = (part.repeat(2, axis=1) for part in (numbers, terms, sizes))
    return Pieces(np.full(len(ends), columns[0]), ends, terms, sizes)
