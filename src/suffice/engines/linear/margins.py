"""How far one row is from a goal, and how far each of its features can take it."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.columns.box import Box
from suffice.engines.linear.exactness import Exactness
from suffice.engines.linear.layout import Layout
from suffice.engines.linear.sums import HIGH, LOW
from suffice.models.goal import Goal

_COPIES = 7  # BLAS adds up the rows of a block of four in another order than those left over.


class Margins:
    def __init__(
        self, layout: Layout, row: Floats, box: Box, goal: Goal, terms: Floats, sizes: Floats
    ) -> None:
        self.layout, self.model, self.row, self.box, self.goal = (
            layout,
            layout.model,
            row,
            box,
            goal,
        )
        self.sums, self.pieces = layout.sums(goal), layout.pieces_from(row, box)
        self.joint = {columns.item(0): (columns, own) for columns, own in box.joint}
        if self.joint:
            terms, sizes = terms.copy(), sizes.copy()
            for first, (columns, _) in self.joint.items():
                for part in terms, sizes:
                    total = part[columns].sum(axis=0)
                    part[columns], part[first] = 0.0, total
        self.terms, self.sizes, self.values = terms, sizes, self.sums.values(terms, sizes)
        self.lead = self.sums.excess(self.values, sizes)  # (side, inequality)
        self.loss = layout.losses(self.values, self.pieces.floors(self.sums, len(row)))
        self.shift = np.zeros(len(self.sums.error))  # moves a bound off a tie that was ruled on

    @cached_property
    def exactness(self) -> Exactness:
        return self.layout.scorecard.exactness(self.row, self.box, self.pieces, self.sums)

    def is_lowest(self, corner: Floats) -> bool:
        """Whether the library's own sum is least at this corner too, and not merely near it."""
        if self.exactness.corners:
            return True
        # A value of the row that lies within the box, and that the corner left, need not be exact.
        row = np.where(self.box.holds(self.row), corner, self.row)
        for columns, _ in self.box.joint:
            row[columns] = self.row[columns]
        return self.layout.scorecard.exactness(row, self.box, self.pieces, self.sums).corners

    def slack(self, held: Bools) -> Floats:
        """The least excess of each inequality taken alone, (side, inequality)."""
        return np.asarray(self.lead - self.loss[~held].sum(axis=0))

    def place(self, point: Floats, column: int, number: float) -> None:
        """Move a column, or the joint group that goes under it, to a number of its pieces."""
        if column in self.joint:
            columns, combinations = self.joint[column]
            point[columns] = combinations[int(number)]
        else:
            point[column] = number

    @cached_property
    def ends(self) -> Floats:
        """Those of the pieces, with each flat one reduced to its value nearest to the row."""
        ends, home = self.pieces.ends, np.nan_to_num(self.row)[self.pieces.column, None]
        return np.where(self.pieces.sloped[:, None], ends, np.clip(home, ends[:, :1], ends[:, 1:]))

    def corner(self, free: Bools, inequality: int, caution: float = 0.0) -> Floats:
        """Where moving these columns makes the sum least, counting `caution` times its error."""
        pieces, signs = self.pieces, self.sums.signs[:, inequality]
        error = caution * self.sums.error[inequality]
        values = pieces.terms @ signs + error * pieces.sizes
        least, point = values.min(axis=1), self.row.copy()
        better = least < (self.terms @ signs + error * self.sizes)[pieces.column]
        chosen = np.flatnonzero(better & free[pieces.column])
        chosen = chosen[np.argsort(least[chosen], kind="stable")]
        for piece in chosen[np.unique(pieces.column[chosen], return_index=True)[1]].tolist():
            self.place(point, pieces.column.item(piece), self.ends[piece, values[piece].argmin()])
        return point

    def can_move(self, free: Bools) -> bool:
        column = self.pieces.column
        stays = np.isclose(self.pieces.ends, self.row[column, None], 0, 0, equal_nan=True)
        return bool((free[column] & (~stays.all(axis=1) | np.isin(column, list(self.joint)))).any())

    def meets(self, point: Floats) -> bool | None:
        """Whether a point of the box meets the goal. Only the original can tell within the band."""
        terms, sizes = self.model.by_column(point[None])
        excess = self.sums.excess(self.sums.values(terms, sizes), sizes)[0] + self.shift
        fails, doubtful = excess[LOW] > 0, ~(excess[HIGH] < 0)
        open_ = [option for option in self.sums.options if not fails[option].any()]
        if not open_ or not all(doubtful[option].any() for option in open_):
            return bool(open_)
        met = self.goal.is_met(point)
        if met and not (self.exactness.corners or self._meets_in_a_batch(point)):
            return None
        if met is not None and (step := self.exactness.step):
            for option in open_:  # Where the ruling turned on one tie, it holds for all like it.
                if len(open_) == 1 if met else doubtful[option].sum() == 1:
                    shift = doubtful[option] * (-step if met else step) / 2
                    self.shift[option] += shift
                    self.lead[:, option] += shift
        return met

    def _meets_in_a_batch(self, point: Floats) -> bool:
        return all(map(self.goal.accepts, self.goal.measure(np.tile(point, (_COPIES, 1)))))
