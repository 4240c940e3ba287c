"""The weighted mean of several models' probabilities, as calibrated folds and soft votes give."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.columns.column import Column
from suffice.columns.grid import Grid
from suffice.models.ensemble import Ensemble
from suffice.models.inputs import Inputs
from suffice.models.linear import Linear, Weights
from suffice.models.link import Link
from suffice.models.trees import Trees

_ROUNDINGS = 16


@dataclass(frozen=True)
class Member:
    """A model with one score, whose link gives its probability of the second class."""

    scorer: Trees | Weights
    inputs: Inputs
    link: Link
    weight: float  # those of all members add up to 1


class Mixture:
    def __init__(self, members: Sequence[Member], columns: Sequence[Column]) -> None:
        self.members, self.columns = members, columns
        self.parts: list[Ensemble | Linear] = [
            Ensemble(member.scorer, columns, member.inputs)
            if isinstance(member.scorer, Trees)
            else Linear(member.scorer, columns, member.inputs)
            for member in members
        ]
        cuts = [[part.grid.cuts(c) for part in self.parts] for c in range(len(columns))]
        self.grid = Grid(columns, [np.concatenate(own) for own in cuts])
        self.read: Bools = np.logical_or.reduce([part.read for part in self.parts])
        self.smooth: Bools = np.logical_or.reduce([part.smooth for part in self.parts])
        self.rounding = (_ROUNDINGS + len(members)) * max(m.link.roundoff for m in members)

    def _mean(self, rows: Floats, errors: float) -> Floats:
        mean = np.zeros(len(rows))
        for member, part in zip(self.members, self.parts, strict=True):
            shift = errors * part.error(rows) if errors else 0.0
            mean += member.weight * member.link(part.scores(rows)[:, 0] + shift, errors)
        return mean

    def scores(self, rows: Floats) -> Floats:
        return self._mean(rows, 0)[:, None]

    def error(self, rows: Floats) -> Floats:
        return self._mean(rows, 1) - self._mean(rows, -1) + self.rounding
