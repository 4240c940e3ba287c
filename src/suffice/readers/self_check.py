"""Compare the copy with the original where a misreading would show, and refuse if they differ."""

from __future__ import annotations

import numpy as np

from suffice.arrays import Floats, Ints
from suffice.columns.grid import Grid
from suffice.columns.names import MOST_LISTED
from suffice.columns.values import show
from suffice.errors import UnsupportedModel
from suffice.models.ensemble import Ensemble
from suffice.models.mixture import Mixture
from suffice.models.network import Network
from suffice.models.trees import LEAF
from suffice.readers.copy import Copy

_MOST_ROWS = 4000
_LEAST_ROWS = 200
_MOST_VISITS = 600_000  # rows times trees
_MOST_VALUES = 2_000_000  # rows times columns
_TINY = float(np.float32(1e-35))  # LightGBM reads anything smaller as zero


def self_check(copy: Copy, data: Floats | None) -> Floats:
    """Compare the raw scores, and return the rows that were used."""
    model, random = copy.model, np.random.default_rng(0)
    if copy.schema.bits:  # An exact model is its own copy.
        return np.zeros((1, len(model.read)))
    parts = model.parts if isinstance(model, Mixture) else [model]
    ensembles = [part for part in parts if isinstance(part, Ensemble)]
    trees = sum(len(ensemble.trees.output) for ensemble in ensembles)
    affordable = min(_MOST_VISITS // max(trees, 1), _MOST_VALUES // len(model.read))
    count = min(max(affordable, _LEAST_ROWS), _MOST_ROWS)
    made = [_rows_at_cuts(ensemble, count // len(ensembles), random) for ensemble in ensembles]
    if copy.reading.inputs is not None or not isinstance(model, Ensemble):
        made.append(_rows_in_every_cell(model.grid, data, count, random))
    if isinstance(model, Network):
        made.append(_ordinary_rows(len(model.read), data, random))
    if data is not None:
        made.append(data[random.permutation(len(data))[:count]])
    rows = np.clip(np.vstack(made), copy.schema.low, copy.schema.high)
    rows = np.where(copy.schema.categorical, np.round(rows), rows)
    try:
        theirs = copy.scores(rows)
    except (ValueError, TypeError) as error:
        raise UnsupportedModel(
            f"This {copy.reading.title} rejects rows that its steps seem to accept, so nothing is "
            f"proved about it: {str(error).strip().splitlines()[0][:200]}"
        ) from error
    ours = model.scores(rows)
    apart = ~(np.abs(ours - theirs).max(axis=1) <= model.error(rows))
    for i in np.flatnonzero(apart)[:1]:
        difference = f"its scores are {theirs[i].tolist()}, and the copy's {ours[i].tolist()}"
        raise mismatch(copy, rows[i], difference)
    return rows


def check_link(copy: Copy, label: int | None, rows: Floats) -> None:
    """Compare a regressor's predictions, or the probabilities of one class."""
    scale, scores = copy.scale(label), copy.model.scores(rows)
    spread = len(scale.terms) * copy.model.error(rows)
    low, high = np.sort([scale.values(scores, shift) for shift in (-spread, spread)], axis=0)
    theirs = copy.reported(label, False, rows)
    slop = 1e3 * scale.link.roundoff * (1 + np.abs(theirs))
    with np.errstate(invalid="ignore"):
        apart = (theirs < low - slop) | (theirs > high + slop)
    for i in np.flatnonzero(apart)[:1]:
        raise mismatch(copy, rows[i], f"it reports {theirs[i]}, and the copy {low[i]}")


def mismatch(copy: Copy, row: Floats, difference: str) -> UnsupportedModel:
    schema = copy.schema
    shown = [
        f"{schema.names[c]} = {show(schema.value(c, row[c]))}"
        for c in np.flatnonzero(copy.model.read).tolist()
    ]
    return UnsupportedModel(
        f"This {copy.reading.title} cannot be copied faithfully, so nothing is proved about it: "
        f"{difference}. The row: {', '.join(shown[: 8 * MOST_LISTED])}. Check whether its predict "
        "was altered; if not, report this with the version of its library."
    )


def _ordinary_rows(columns: int, data: Floats | None, random: np.random.Generator) -> Floats:
    """One huge number in a row hides a network's biases, and every other column, in its error."""
    shape = _LEAST_ROWS, columns
    rows = random.uniform(-1, 1, shape) * 10.0 ** random.integers(-3, 3, (_LEAST_ROWS, 1))
    rows[::2] = np.abs(rows[::2])
    if data is not None:
        rows[::3] = np.take_along_axis(data, random.integers(len(data), size=shape)[::3], axis=0)
    return rows


def _rows_at_cuts(ensemble: Ensemble, count: int, random: np.random.Generator) -> Floats:
    """Each row goes to one node, passing every split on its way as closely as a float can."""
    grid, trees = ensemble.grid, ensemble.trees
    targets = random.permutation(np.flatnonzero(ensemble.parent != LEAF))
    node = np.resize(targets, min(count, max(_LEAST_ROWS, 2 * len(targets))))
    shape = len(node), len(grid.missing)
    cells = random.integers(grid.first[:-1], grid.missing, shape)
    cells = np.where(
        (random.random(shape) < 0.1) & grid.possible[grid.missing], grid.missing, cells
    )
    rows = _edge(grid, cells, random.random(shape) < 0.5)
    near_zero = random.choice([0.0, _TINY, -_TINY], shape)
    rows = np.where(random.random(shape) < 0.05, near_zero, rows)

    column, beside = _cells_beside_splits(ensemble)
    row, unset = np.arange(len(node) if len(targets) else 0), np.ones(shape, bool)
    while len(row):  # Upwards, so that the tightest split on a column sets it.
        split = ensemble.parent[node]
        left = trees.left[split] == node
        cell = np.where(left, beside[split, 0], beside[split, 1])
        free = unset[row, column[split]] & (cell >= 0)
        place = row[free], column[split[free]]
        rows[place], unset[place] = _edge(grid, cell[free], left[free]), False
        going_on = ensemble.parent[split] != LEAF
        row, node = row[going_on], split[going_on]
    return rows


def _rows_in_every_cell(
    grid: Grid, data: Floats | None, most: int, random: np.random.Generator
) -> Floats:
    """Each column runs through both ends of its cells, and as often takes an ordinary number."""
    count = min(most, max(_LEAST_ROWS, 4 * int(np.diff(grid.first).max())))
    shape, half = (count, len(grid.missing)), max(count // 2, 1)
    ends = 2 * (grid.missing + grid.possible[grid.missing] - grid.first[:-1])
    turn = random.permuted(np.broadcast_to(np.arange(count)[:, None], shape), axis=0)
    end = (turn * np.maximum(ends // half, 1) + random.integers(ends)) % ends
    near = random.normal(size=shape) * (10.0 ** np.arange(-2, 4))[random.integers(6, size=shape)]
    if data is not None:
        near += np.nan_to_num(np.take_along_axis(data, random.integers(len(data), size=shape), 0))
    return np.where(turn < half, _edge(grid, grid.first[:-1] + end // 2, end % 2 == 1), near)


def _edge(grid: Grid, cells: Ints, upper: np.ndarray) -> Floats:
    """The upper or lower end of each cell, or else the end that lies at a cut."""
    lowest, highest = (
        cells == grid.first[grid.column[cells]],
        cells + 1 == grid.missing[grid.column[cells]],
    )
    edge = np.where((upper | lowest) & ~highest, grid.high[cells], grid.low[cells])
    return np.where(lowest & highest, grid.sample[cells], edge)


def _cells_beside_splits(ensemble: Ensemble) -> tuple[Ints, Ints]:
    """By node: its column, and the cell nearest to its cut on each side, or -1."""
    grid, nodes = ensemble.grid, len(ensemble.cut)
    column, beside = np.zeros(nodes, np.int64), np.full((nodes, 2), -1)
    for at, keys, own in zip(
        ensemble.view_column, ensemble.view_keys, ensemble.view_nodes, strict=True
    ):
        cells = np.flatnonzero(grid.possible[grid.first[at] : grid.first[at + 1]])
        cells = cells[np.argsort(keys[cells], kind="stable")]
        going_left = np.searchsorted(keys[cells], ensemble.cut[own], side="right")
        padded = np.concatenate([[-1], grid.first[at] + cells, [-1]])
        column[own], beside[own, 0], beside[own, 1] = at, padded[going_left], padded[going_left + 1]
    return column, beside
