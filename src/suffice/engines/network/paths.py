"""Which way the free columns can move the scores, by the signs along paths of live neurons.

Rounded sums and products never fall when a term rises, and repeat when none changes. So unlike a
bound, this holds within the rounding band too, where a continuous column always has some pairs.
"""

from __future__ import annotations

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.columns.box import Box
from suffice.engines.questions import PairQuestion
from suffice.models.network import Layer, Network
from suffice.models.rule import Cuts


def rules_out(
    model: Network, box: Box, columns: list[int], question: PairQuestion, low: Floats, high: Floats
) -> bool:
    """Whether there is no pair. `low` and `high` bound the library's neurons all over the box."""
    (up, down), start = _input_moves(model, box, columns, bool(question.direction)), 0
    for layer in model.layers:
        along, against = _signs(layer)
        up, down = along @ up | against @ down, along @ down | against @ up
        own, start = slice(start, start + len(up)), start + len(up)
        on, off = ~(high[own] <= 0), ~(low[own] > 0)  # An overflow may be either.
        keeps, turns = on | (layer.leak > 0), off & (layer.leak < 0)
        up, down = keeps & up | turns & down, keeps & down | turns & up
    if not (up | down).any():
        return True
    way = question.direction * _way_of_outcomes(question) if len(up) == 1 else 0
    return bool(way) and not (up if way > 0 else down)[0]


def _signs(layer: Layer) -> tuple[Bools, Bools]:
    """Where steps were multiplied into one layer, a weight may hide paths of both signs."""
    if layer.single_paths:
        return layer.weights > 0, layer.weights < 0
    return layer.size > 0, layer.size > 0


def _input_moves(model: Network, box: Box, columns: list[int], rising: bool) -> tuple[Bools, Bools]:
    """Which inputs can rise and which can fall, as the columns change or the one column rises."""
    inputs, grid = model.inputs, model.grid
    own = np.isin(inputs.column, columns) & ~box.single_valued()[inputs.column]
    up, down = own.copy(), own.copy()
    if rising and own.any() and not inputs.curved[own].any():
        cells = slice(grid.first[columns[0]], grid.missing[columns[0]])
        ends = np.array(grid.ends(box))[:, cells]
        steps = np.diff(inputs.of(columns[0], np.unique(ends[:, ends[0] <= ends[1]])), axis=0)
        up[own], down[own] = ~(steps <= 0).all(axis=0), ~(steps >= 0).all(axis=0)
    return up, down


def _way_of_outcomes(question: PairQuestion) -> int:
    """1 if outcomes never fall as the one score rises, -1 if they never rise, and else 0."""
    decision = question.decision
    if decision.classes is None:
        return int(decision.copy.scale(None).mirror is None)
    if not isinstance(rule := decision.rule, Cuts):
        return 0
    steps = np.sign(np.diff(rule.labels)).tolist()
    ways = {-cut.terms[0][1] * step for cut, step in zip(rule.cuts, steps, strict=True)}
    return int(ways.pop()) if len(ways) == 1 else 0
