"""Finds the tree of splits that the checker verifies. Nothing here has to be trusted."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from suffice.arrays import Bools
from suffice.budget import Budget, Limits
from suffice.errors import BadInput
from suffice.records.checker import Inequality, Part, Sums, left_cells
from suffice.records.obligations import Obligation, Unprovable, obligation
from suffice.records.source import Source

MOST_STEPS = 400_000  # in one record, which then stays within its limit of size
_LESSER_SIDE = 5.0  # how much more it counts to raise the side of a split that rises less

Split = tuple[int, int]  # a column, and the cells that go left


class NoProof(UserWarning):
    """The record is whole, and `verify` will prove its claim by search."""


def add_proof(record: dict[str, Any], source: Source, limits: Limits) -> dict[str, Any]:
    """The record with a proof, where its claim is that nothing in a region changes a prediction."""
    if source.parts is None:
        raise BadInput("A proof needs the model. Save the answer before pickling it.")
    budget = Budget(limits)
    try:
        if (owed := obligation(record, source.parts)) is None:
            return record
        ordered = ~source.parts.domains.schema.categorical
        proof = [_Prover(owed, option, ordered).run(budget) for option in owed.options]
    except Unprovable as cause:
        warnings.warn(f"A record has no tree of splits: {cause}.", NoProof, stacklevel=3)
        return record
    return record | {"proof": proof}


class _Prover:
    def __init__(self, owed: Obligation, option: list[Inequality], ordered: Bools) -> None:
        self.tops, self.ordered = owed.model.tops, ordered
        self.sums = Sums(owed.model, owed.region, option)
        leaves = [leaf for own in self.sums.whole.live for leaf in own]
        self.place = {id(leaf): at for at, leaf in enumerate(leaves)}
        self.needs: dict[int, list[tuple[int, int]]] = {}
        for at, (needs, _) in enumerate(leaves):
            for column, cells in needs.items():
                self.needs.setdefault(column, []).append((at, cells))
        largest = max((abs(value) for _, values in leaves for value in values), default=0) or 1
        self.values = np.array([[value / largest for value in values] for _, values in leaves])
        self._sides: dict[Split, Bools] = {}

    def run(self, budget: Budget) -> list[dict[str, Any] | None]:
        parts, steps = [self.sums.whole], list[dict[str, Any] | None]()
        while parts:
            if budget.exhausted:
                raise Unprovable("none was found within the limit. Allow more time")
            if (spent := budget.spent + 1) > MOST_STEPS:
                raise Unprovable(f"it would take more than {MOST_STEPS:,} steps")
            part, budget.spent = parts.pop(), spent
            shortfalls = self.sums.shortfalls(part)
            if min(shortfalls) <= 0:
                steps.append(None)
                continue
            steps.append(step := self._spelled(*self._best_split(part, shortfalls)))
            column, left = step["column"], left_cells(step, self.tops[step["column"]])
            parts += [part.within(column, cells) for cells in (~left, left)]
        return steps

    def _best_split(self, part: Part, shortfalls: list[int]) -> Split:
        """Of those that part a lowest leaf from others, the one that most raises both sides."""
        open_terms = [own for own in part.live if len(own) > 1]
        for k in sorted(range(len(shortfalls)), key=shortfalls.__getitem__):
            lowest = [min(own, key=lambda leaf: leaf[1][k])[0] for own in open_terms]
            wanted = {need for needs in lowest for need in needs.items()}
            if splits := sorted({s for need in wanted for s in self._splits(part, *need)}):
                break
        else:
            raise Unprovable(
                "bounds on parts of the domain do not show the claim. It may rest on a tie within "
                "rounding, on an observed group, or on several classes at once"
            )
        live = np.array([self.place[id(leaf)] for own in open_terms for leaf in own])
        starts = np.cumsum([0, *map(len, open_terms)])[:-1]
        values = self.values[live, k]
        reached = np.array([self._reached(split) for split in splits])[:, :, live]
        least = np.minimum.reduceat(np.where(reached, values, 1.0), starts, axis=2).sum(axis=2)
        gains = least - np.minimum.reduceat(values, starts).sum()
        return splits[int((_LESSER_SIDE * gains.min(axis=1) + gains.max(axis=1)).argmax())]

    def _splits(self, part: Part, column: int, needed: int) -> Iterator[Split]:
        cells, count = part.cells[column], len(self.tops[column])
        if not cells & ~needed:
            return
        gap, lefts = 1 << count, [needed]
        if self.ordered[column]:
            lefts, edges = [gap], (needed ^ needed >> 1) & (gap >> 1) - 1
            while edges:
                edge = edges & -edges
                alike = bool(needed & edge) == bool(needed & gap)
                lefts.append(2 * edge - 1 | gap * alike)
                edges ^= edge
        yield from ((column, left) for left in lefts if cells & left and cells & ~left)

    def _reached(self, split: Split) -> Bools:
        """(side, leaf)"""
        if split not in self._sides:
            (column, left), sides = split, np.ones((2, len(self.values)), bool)
            for at, cells in self.needs[column]:
                sides[:, at] = cells & left != 0, cells & ~left != 0
            self._sides[split] = sides
        return self._sides[split]

    def _spelled(self, column: int, cells: int) -> dict[str, Any]:
        tops = self.tops[column]
        numbers, left = cells & (1 << len(tops)) - 1, None
        if not self.ordered[column]:
            left = [cell for cell in range(len(tops)) if numbers >> cell & 1]
        last = tops[numbers.bit_length() - 1] if numbers else None
        return {"column": column, "left": last if left is None else left, "gap": cells != numbers}
