"""Two copies of a network side by side, which share the atoms of all but the free features.

A pair is then one point of the twin, at which all the sums of some way are met.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from suffice.arrays import Floats
from suffice.budget import Budget, OutOfBudget
from suffice.columns.box import Box
from suffice.columns.points import inside
from suffice.decisions.decision import Decision
from suffice.engines.network.atoms import Atoms, Layout
from suffice.engines.network.kernel.state import PLAIN, Region, Sums
from suffice.engines.network.packing import as_sums, at_row, pack
from suffice.engines.network.paths import rules_out
from suffice.engines.network.search import Search
from suffice.engines.questions import NOTHING, UNDECIDED, Found, PairQuestion
from suffice.models.goal import Below
from suffice.models.network import Layer, Network

_LINK_ROUNDINGS = 64  # for the link's division and for the distance between two predictions
_MOST_WEIGHTS = 5_000_000  # A twin has four times as many, and no proof on it would end.


def _doubled(model: Network) -> Network:
    def twice(layer: Layer) -> Layer:
        weights, size = (
            np.kron(np.eye(2), own).astype(float) for own in (layer.weights, layer.size)
        )
        bias, size_bias = np.tile(layer.bias, 2), np.tile(layer.size_bias, 2)
        return replace(layer, weights=weights, bias=bias, size=size, size_bias=size_bias)

    twin = copy.copy(model)
    twin.layers = tuple(map(twice, model.layers))
    vars(twin).pop("relative_errors", None)
    return twin


def find_pair(layout: Layout, box: Box, question: PairQuestion, budget: Budget) -> Found:
    """For a box that is not empty."""
    model, columns = layout.model, layout.columns[question.free[layout.feature_of]].tolist()
    if question.direction:  # Missing values are not compared.
        box = box.copy()
        box.missing[columns] = False
    if (row := inside(box)) is None:
        return NOTHING
    atoms = Atoms(layout, row, box)
    net = at_row(pack(model), atoms.entry, atoms.bias, atoms.error)
    region = _region(atoms, np.arange(len(atoms.lo)), len(net.bias))
    try:
        Search(net, budget, False, lambda point: False).bound(region)
        if rules_out(model, box, columns, question, region.low, region.high):
            return NOTHING
        too_large = sum(layer.weights.size for layer in model.layers) > _MOST_WEIGHTS
        if too_large or not _is_about_sums(question.decision):
            return UNDECIDED
        return Twin(atoms, question, columns[0], budget).search()
    except OutOfBudget:
        return UNDECIDED


def _is_about_sums(decision: Decision) -> bool:
    """A tolerance is no fixed distance between scores if a curve follows them."""
    if decision.classes is not None:
        return True
    link = decision.copy.scale(None).link
    return link.shape == "identity" and not link.after and decision.copy.score_count == 1


def _region(atoms: Atoms, own: np.ndarray, neurons: int) -> Region:
    unknown = np.full(neurons, np.inf)
    ends = atoms.lo[own], atoms.hi[own]
    return Region(atoms.kind[own], atoms.whole[own], *ends, -unknown, unknown, np.zeros(neurons))


class Twin:
    """Its scores are those of the first point, those of the second, and the column's rise."""

    def __init__(self, atoms: Atoms, question: PairQuestion, column: int, budget: Budget) -> None:
        self.atoms, self.question, self.column = atoms, question, column
        self.model, count = atoms.layout.model, len(atoms.lo)
        again = np.flatnonzero(question.free[atoms.feature])
        # For each point, which atoms of the twin are its own.
        self.own = np.tile(np.arange(count), (2, 1))
        self.own[1, again] = count + np.arange(len(again))
        width = len(atoms.bias)
        entry = np.zeros((2 * width + 1, count + len(again)))
        entry[:width, self.own[0]] = entry[width:-1, self.own[1]] = atoms.entry
        if question.direction:
            moves = self._moves()[again]
            entry[-1, again], entry[-1, count:] = -moves, moves
        low, high = (end[column] for end in atoms.box.ends())
        rounding = 2.0**-40 * max(-low, high) if question.direction else 0.0
        bias, error = np.tile(atoms.bias, 2), np.tile(atoms.error, 2)
        net = pack(_doubled(self.model), priced=True)
        net = at_row(net, entry, np.append(bias, 0.0), np.append(error, rounding))
        self._box = _region(atoms, np.append(np.arange(count), again), len(net.bias))
        self._search = Search(net, budget, self.model.roundoff > 2.0**-40, self._accept)
        self._pair: tuple[Floats, ...] = ()

    def _moves(self) -> Floats:
        """How far each atom takes its column. Along a curve, that only keeps the order."""
        atoms = self.atoms
        moves: Floats = (atoms.kind == PLAIN).astype(float)
        for atom, piece in atoms.pieces.items():
            if self.column in piece.columns:
                near = piece.near[piece.columns == self.column].item()
                moves[atom] = near - atoms.row[self.column]
                if abs(piece.far - near) > 0:
                    moves[atom + 1] = np.sign(piece.far - near)
        return moves

    def _least_rise(self) -> float:
        """Short of every step between two of the column's values."""
        box, column = self.atoms.box, self.column
        if column in box.listed:
            return float(np.diff(box.numbers(column)).min(initial=1.0)) / 2
        return 0.5 if box.whole[column] and not self.model.first.curved[column] else 0.0

    def _ways(self) -> Iterator[Sums]:
        question, scores = self.question, len(self.model.layers[-1].bias)
        rise = [Below(((2 * scores, -1),), -self._least_rise(), 0.0)] if question.direction else []
        if question.decision.classes is None:
            yield as_sums([self._beyond_tolerance(), *rise], 2 * scores + 1)
            return
        for first, second in question.ways():
            (own,), (other,) = first.options, second.options
            moved = [b._replace(terms=tuple((s + scores, k) for s, k in b.terms)) for b in other]
            yield as_sums([*own, *moved, *rise], 2 * scores + 1)

    def _beyond_tolerance(self) -> Below:
        """With no direction the points may be swapped, so a rise stands for a fall too."""
        decision, sign = self.question.decision, self.question.direction or 1
        link = decision.copy.scale(None).link
        move = float(decision.tolerance or 0.0) * link.divisor
        reach = max(-self._box.low[-2], self._box.high[-2]) + move
        blur = _LINK_ROUNDINGS * max(link.roundoff, self.model.roundoff) * reach
        return Below(((0, sign), (1, -sign)), -move, blur)

    def _accept(self, point: Floats) -> bool:
        rows = self.atoms.rows_at(point[self.own])
        outcomes = self.question.decision.outcomes(rows)
        in_order = not self.question.direction or rows[0, self.column] < rows[1, self.column]
        if met := bool(in_order and self.question.is_met(outcomes[:1], outcomes[1:])[0]):
            self._pair = tuple(rows)
        return met

    def search(self) -> Found:
        search, box = self._search, self._box
        search.bound(box)
        for sums in self._ways():
            if not search.rules_out(sums, box) and search.find(sums, box) is not None:
                return Found(True, self._pair)
        return UNDECIDED if search.unsettled else NOTHING
