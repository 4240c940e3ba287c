"""New sums of trees from old ones, with bounds on rounding that still hold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from suffice.arrays import Floats
from suffice.errors import UnsupportedModel
from suffice.models.trees import LEAF, Trees
from suffice.readers.rounding import sum_error


def _sum_of_largest(trees: Trees, by_node: Floats) -> float:
    return float(np.maximum.reduceat(np.abs(by_node), trees.start[:-1]).sum())


def difference(trees: Trees) -> Trees:
    """The second of two scores minus the first."""
    signs = np.array([-1.0, 1.0])
    score = np.repeat(trees.output, np.diff(trees.start))[:, None] + np.arange(trees.value.shape[1])
    return replace(
        trees,
        output=np.zeros_like(trees.output),
        value=(trees.value * signs[score]).sum(axis=1, keepdims=True),
        intercept=np.diff(trees.intercept),
        error=4 * trees.error,  # twice the terms, and twice their size
    )


def second_share(forest: Trees) -> Trees:
    """A forest's second class. The error also covers taking the first to be all the rest."""
    unshared = np.where(forest.left == LEAF, forest.value.sum(axis=1) - 1, 0.0)
    return replace(
        forest,
        value=np.ascontiguousarray(forest.value[:, 1:]),
        intercept=forest.intercept[1:],
        error=2 * forest.error + _sum_of_largest(forest, unshared),
    )


def scaled(trees: Trees, factor: float) -> Trees:
    return replace(
        trees,
        value=trees.value * factor,
        intercept=trees.intercept * factor,
        error=trees.error * factor,
    )


def joined(parts: Sequence[Trees], roundoff: float) -> Trees:
    """The sum of all parts, which the library forms with that relative error."""
    holes = {part.hole for part in parts if part.hole_is_missing.any()}
    if len(holes) > 1:
        raise UnsupportedModel("The members of this vote take different numbers for missing.")
    firsts = np.cumsum([0, *(len(part.left) for part in parts)])

    def field(name: str) -> Any:
        return np.concatenate([getattr(part, name) for part in parts])

    def children(side: str) -> Any:
        shift = np.repeat(firsts[:-1], np.diff(firsts))
        return np.where(field("left") == LEAF, LEAF, field(side) + shift)

    size = sum(
        _sum_of_largest(part, np.abs(part.value).max(axis=1)) + np.abs(part.intercept).max()
        for part in parts
    )
    own_error = sum_error(len(field("output")) + len(parts), size, np.float64)
    return Trees(
        start=np.cumsum(np.concatenate([[0], *(np.diff(part.start) for part in parts)])),
        output=field("output"),
        left=children("left"),
        right=children("right"),
        input=field("input"),
        cut=field("cut"),
        missing_left=field("missing_left"),
        hole_is_missing=field("hole_is_missing"),
        value=field("value"),
        intercept=np.sum([part.intercept for part in parts], axis=0),
        error=float(sum(part.error for part in parts) + roundoff * size + own_error),
        hole=holes.pop() if holes else (0.0, 0.0),
    )
