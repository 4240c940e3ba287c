"""Checks on whole boxes, and the splitting of a box in two."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.budget import UNLIMITED, Budget
from suffice.columns.box import Box
from suffice.columns.points import inside
from suffice.columns.rounding import short_number
from suffice.engines.questions import NOTHING, UNDECIDED, Found
from suffice.models.goal import Goal

if TYPE_CHECKING:
    from suffice.engines.base import Engine

_FINEST = 1e-9  # of its size: a smooth column is not split further
_STEPS_A_CHECK = 8  # what the Python around a check costs, in a kernel's steps


class Part(NamedTuple):
    box: Box
    point: Floats  # in the box


def find(
    engine: Engine, part: Part, goal: Goal, budget: Budget, held: Bools | None = None
) -> Found:
    """A point of the part that meets the goal, with `held` features as in the part's own."""
    held = np.zeros(len(engine.features), bool) if held is None else held
    probe = engine.probe(part.point, part.box, goal)
    budget.spent += _STEPS_A_CHECK
    holds = probe.check(held, budget, UNLIMITED)
    if holds is not False:
        return NOTHING if holds else UNDECIDED
    point = part.point.copy()
    for column, (low, high) in probe.witness(held).items():
        if low < high and column not in part.box.listed:
            near, whole = float(np.nan_to_num(point[column])), part.box.whole.item(column)
            low = short_number(low, high, near, whole=whole)
        point[column] = low
    return Found(True, (point,))


def pinned(part: Part, columns: Sequence[int], values: Floats) -> Part:
    box, point = part.box.copy(), part.point.copy()
    for column in columns:
        box.pin(column, values.item(column))
        point[column] = values[column]
    return Part(box, point)


def halves(engine: Engine, part: Part, columns: Sequence[int], other: Floats | None) -> list[Part]:
    """The part split on one of `columns`, if the model can tell its values apart in any.

    The one with the most cells is taken, among those in which `other` differs if it does in any.
    """
    grid, box = engine.model.grid, part.box
    _, high = ends = grid.ends(box)
    met = grid.meets(box, ends)
    counts = np.add.reduceat(met, grid.first[:-1])[columns].astype(float)
    least, most = (end[columns] for end in box.ends())
    width = most / 2 - least / 2
    smooth = engine.model.smooth[columns] & (width > _FINEST * np.maximum(-least, most))
    whole_width = engine.domain.high[columns] / 2 - engine.domain.low[columns] / 2
    counts[smooth] += 1 + 1e3 * width[smooth] / np.maximum(whole_width[smooth], width[smooth])
    if other is not None:
        moved = (part.point != other)[columns] & ~np.isnan(part.point + other)[columns]
        counts += 1e9 * (counts > 1) * (moved | (np.isnan(part.point) != np.isnan(other))[columns])
    if not len(columns) or counts.max() <= 1:
        return []
    best = int(counts.argmax())
    column = columns[best]
    cells = grid.first[column] + np.flatnonzero(met[grid.first[column] : grid.missing[column]])
    first, second = box.copy(), box.copy()
    if box.missing[column]:
        first.missing[column] = False
        second.pin(column, np.nan)
    else:
        cut = least[best] + width[best] if len(cells) == 1 else high[cells[(len(cells) - 1) // 2]]
        first.high[column], second.low[column] = cut, np.nextafter(cut, np.inf)
    points = [part.point if own.holds(part.point).all() else inside(own) for own in (first, second)]
    return [
        Part(own, at) for own, at in zip((first, second), points, strict=True) if at is not None
    ]


def is_one_cell(engine: Engine, part: Part, columns: list[int]) -> bool:
    """Whether a part that is split no further really has nothing left to tell apart."""
    return bool((part.box.single_valued() | ~engine.model.smooth)[columns].all())
