"""Checks a proof that no point of a region meets some inequalities, in exact arithmetic.

It imports the standard library alone, and it does not search. A column's values are divided into
*cells*, and a set of cells is an integer with a bit for each: the numbers in rising order, and then
missing. A score is an intercept plus one *leaf* of each *term*: a tree, or a linear model's column.

A proof is a tree of splits, listed parents first. Each split divides one column's cells in two. At
each tip, one inequality must fail even if every term takes the lowest leaf that it can still reach.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

_GRAIN, _MOST = 2**20, 2**10  # Up to 2**20 such leaves add up in float64 with no rounding at all.


class Leaf(NamedTuple):
    needs: dict[int, int]  # by column, the cells from which it is reached
    scores: dict[int, Fraction]  # what it adds to each
    error: Fraction = Fraction(0)  # its own share of the library's rounding of any one score


class Model(NamedTuple):
    tops: Sequence[Sequence[float]]  # by column: the greatest number of each cell
    terms: Sequence[Sequence[Leaf]]
    intercept: Sequence[Fraction]
    error: Fraction  # the rest of that rounding


class Inequality(NamedTuple):
    """A signed sum of scores is below `bound`. Within `blur` of it, rounding may decide."""

    signs: Sequence[tuple[int, int]]  # (score, +1 or -1)
    bound: float
    blur: float
    tie: bool | None  # whether a tie counts, where the library compares plain float64 sums


class Tree(NamedTuple):
    """By node. A node's `left` is negative at a leaf."""

    left: Sequence[int]
    right: Sequence[int]
    column: Sequence[int]
    going_left: Callable[[int], int]  # the cells that a node sends left
    scores: Callable[[int], dict[int, Fraction]]

    def leaves(self, root: int, region: Sequence[int]) -> Iterator[Leaf]:
        """Those that some point of the region reaches."""
        paths: list[tuple[int, dict[int, int]]] = [(root, {})]
        while paths:
            node, needs = paths.pop()
            if self.left[node] < 0:
                yield Leaf(needs, self.scores(node))
                continue
            column, left = self.column[node], self.going_left(node)
            cells = needs.get(column, region[column])
            for child, own in (self.left[node], cells & left), (self.right[node], cells & ~left):
                if own:
                    paths.append((child, needs if own == cells else needs | {column: own}))


class Flaw(Exception):
    """The proof does not show what it should."""


Live = list[
    list[tuple[dict[int, int], tuple[int, ...]]]
]  # by term: needs, and a value for each sum


class Part(NamedTuple):
    cells: Sequence[int]
    live: Live

    def within(self, column: int, cells: int) -> Part:
        narrowed = list(self.cells)
        narrowed[column] = cells = narrowed[column] & cells
        if not cells:
            raise Flaw("a split leaves one side empty")
        live = [[leaf for leaf in own if leaf[0].get(column, -1) & cells] for own in self.live]
        return Part(narrowed, live)


class Sums:
    """Lower bounds on the library's own sums, as whole numbers of one unit."""

    def __init__(self, model: Model, region: Sequence[int], all_of: Sequence[Inequality]) -> None:
        lows = [[[_low(model, leaf, one) for one in all_of] for leaf in own] for own in model.terms]
        limits = [_limit(model, one) for one in all_of]
        every = [*limits, *(low for own in lows for leaf in own for low in leaf)]
        unit = math.lcm(*{number.denominator for number in every})
        # A sum must pass its limit to rule the inequality out, or reach it if a tie does not count.
        self.limits = [
            int(limit * unit) + (one.tie is not False)
            for limit, one in zip(limits, all_of, strict=True)
        ]
        live = [
            [
                (leaf.needs, tuple(int(n * unit) for n in low))
                for leaf, low in zip(*own, strict=True)
            ]
            for own in zip(model.terms, lows, strict=True)
        ]
        self.whole = Part(region, live)

    def shortfalls(self, part: Part) -> list[int]:
        """By inequality: how far its least sum is from ruling it out."""
        return [
            limit - sum(min(values[k] for _, values in own) for own in part.live)
            for k, limit in enumerate(self.limits)
        ]


def _is_plain(numbers: Sequence[Fraction], model: Model) -> bool:
    return len(model.terms) < _GRAIN and all(
        _GRAIN % n.denominator == 0 and abs(n) <= _MOST for n in numbers
    )


def _low(model: Model, leaf: Leaf, one: Inequality) -> Fraction:
    added = [leaf.scores.get(score, Fraction(0)) for score, _ in one.signs]
    # Plain float64 sums are rounded only where some leaf has many digits, so such a leaf pays.
    error = leaf.error if one.tie is None or _is_plain(added, model) else leaf.error + model.error
    return sum(
        (sign * n - error for n, (_, sign) in zip(added, one.signs, strict=True)), Fraction(0)
    )


def _limit(model: Model, one: Inequality) -> Fraction:
    added = [model.intercept[score] for score, _ in one.signs]
    error = model.error if one.tie is None or not _is_plain(added, model) else 0
    start = sum(sign * n - error for n, (_, sign) in zip(added, one.signs, strict=True))
    return Fraction(one.bound) + Fraction(0 if one.tie is False else one.blur) - start


def left_cells(split: Mapping[str, Any], tops: Sequence[float]) -> int:
    """`left` lists cells, or is the number up to which they go left. `gap` sends missing left."""
    left = split["left"]
    if isinstance(left, list):
        cells = sum(1 << cell for cell in set(left) if cell < len(tops))
    else:
        cells = 0 if left is None else (1 << bisect_right(tops, left)) - 1
    return cells | bool(split["gap"]) << len(tops)


def check(
    model: Model,
    region: Sequence[int],
    all_of: Sequence[Inequality],
    proof: Sequence[Mapping[str, Any] | None],
    out_of_time: Callable[[], bool] = bool,
) -> bool:
    """True if no point of the region meets every inequality, and False if time ran out first."""
    sums = Sums(model, region, all_of)
    parts = [sums.whole]
    for step, split in enumerate(proof):
        if out_of_time():
            return False
        if not parts:
            raise Flaw(f"it goes on after its last branch, at step {step}")
        part = parts.pop()
        if split is None:
            if min(sums.shortfalls(part)) > 0:
                raise Flaw(f"the branch that ends at step {step} is not ruled out")
        elif split["column"] >= len(region):
            raise Flaw(f"step {step} splits a column that does not exist")
        else:
            left = left_cells(split, model.tops[split["column"]])
            parts += [part.within(split["column"], cells) for cells in (~left, left)]
    if parts:
        raise Flaw("a branch is missing")
    return True
