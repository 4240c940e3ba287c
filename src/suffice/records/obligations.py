"""What a record's proof has to show, in the plain numbers that the checker takes."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.columns.box import Box
from suffice.models.ensemble import Ensemble
from suffice.models.linear import Linear
from suffice.records import checker, decoding
from suffice.records.encoding import encoded
from suffice.records.source import Parts

_UNDERFLOW = Fraction(float(np.finfo(np.float32).tiny))


class Obligation(NamedTuple):
    """No point of the region meets every inequality of any one option."""

    model: checker.Model
    region: list[int]
    options: list[list[checker.Inequality]]


class Unprovable(Exception):
    """Why a claim can have no tree of splits."""


def fixed_features(record: Mapping[str, Any], every: list[Any]) -> list[Any] | None:
    """Where the record says that nothing changes the prediction: the features that stay fixed."""
    claim, local = record["claim"], record["row"] is not None
    kind, features = claim["kind"], claim.get("features")
    if kind == "rule" and claim["holds"]:
        return []
    if local and kind == "reason" and claim["exists"] and claim["share"] is None:
        return list(features) if claim["conditions"] is None else []
    if local and kind == "sufficient" and claim["holds"]:
        return list(features)
    if local and kind == "audit" and claim["add"] is not None:
        return [*features, *claim["add"]]
    if local and kind in ("can_flip", "necessary", "biased") and claim["holds"] is False:
        return [name for name in every if name not in features]
    if local and kind == "contrast" and claim["exists"] is False and claim["lower_bound"] is None:
        return [] if claim["at_most"] is None else None
    return None


def obligation(record: Mapping[str, Any], parts: Parts) -> Obligation | None:
    """None if the claim is not of that form. An observed group counts as free within its ranges."""
    decision, features, domains, _ = parts
    columns = dict(zip(encoded(features.names), features.columns.values(), strict=True))
    if (fixed := fixed_features(record, list(columns))) is None:
        return None
    model, claim, decoder = decision.copy.model, record["claim"], decoding.Decoder(domains.schema)
    if not isinstance(model, Ensemble | Linear):
        raise Unprovable("only sums of trees and linear models have one")
    widened = claim["conditions"] if claim["kind"] == "reason" else None
    boxes = [decoder.within(domains.usual.box, record["domain"] | (widened or {}))]
    if record["row"] is not None:  # A free column may also stay as it is, outside its constraints.
        row, held = decoder.row(record["row"]), [c for name in fixed for c in columns[name]]
        boxes.append(boxes[0].copy())
        for column, number in enumerate(row.tolist()):
            boxes[1].pin(column, number)
        for column in held:
            boxes[0].adopt(column, boxes[1])
    met = np.any([model.grid.meets(box) for box in boxes], axis=0)
    region = [_bits(own) for own in np.split(met, model.grid.first[1:-1])]
    tops = [own[:-1].tolist() for own in np.split(model.grid.high, model.grid.first[1:-1])]
    plain = _trees(model, tops, region) if isinstance(model, Ensemble) else _sum(model, tops, boxes)
    goal = decoding.sought(decision, claim)
    return Obligation(
        plain, region, [[checker.Inequality(*b) for b in own] for own in goal.options]
    )


def _bits(cells: Bools) -> int:
    return int.from_bytes(np.packbits(cells, bitorder="little").tobytes(), "little")


def _trees(model: Ensemble, tops: list[list[float]], region: list[int]) -> checker.Model:
    trees, view = model.trees, np.zeros(len(model.cut), np.int64)
    for at, nodes in enumerate(model.view_nodes):
        view[nodes] = at

    @cache
    def at_most(view: int, cut: float) -> int:
        return _bits(model.view_keys[view] <= cut)

    def scores(node: int) -> dict[int, Fraction]:
        first = trees.output.item(model.tree_of.item(node))
        return dict(enumerate(map(Fraction, trees.value[node].tolist()), first))

    column = np.append(model.view_column, 0)[view].tolist()
    tree = checker.Tree(
        trees.left.tolist(),
        trees.right.tolist(),
        column,
        lambda node: at_most(view.item(node), model.cut.item(node)),
        scores,
    )
    terms = [list(tree.leaves(root, region)) for root in trees.start[:-1].tolist()]
    intercept = list(map(Fraction, trees.intercept.tolist()))
    return checker.Model(tops, terms, intercept, Fraction(model.error(np.empty((0, 0)))))


def _sum(model: Linear, tops: list[list[float]], boxes: list[Box]) -> checker.Model:
    """A column has a leaf for each end of each cell, since its sums are least at one of those."""
    grid, weights, relative = model.grid, model.weights, Fraction(model.relative_error)
    reach = [(grid.ends(box), grid.meets(box)) for box in boxes]
    terms = []
    for column in np.flatnonzero(model.read).tolist():
        first, matrix = grid.first.item(column), weights.matrix[model.inputs.column == column]
        leaves = []
        for (low, high), met in reach:
            for cell in np.flatnonzero(met[first : grid.first[column + 1]]).tolist():
                ends = np.unique([low[first + cell], high[first + cell]])
                for inputs in model.inputs.of(column, ends):
                    scores, size = _products(inputs, matrix)
                    leaves.append(checker.Leaf({column: 1 << cell}, scores, relative * size))
        terms.append(leaves)
    size = Fraction(float(np.abs(weights.intercept).max())) + Fraction(weights.offset)
    intercept = list(map(Fraction, weights.intercept.tolist()))
    return checker.Model(tops, terms, intercept, relative * size + _UNDERFLOW)


def _products(inputs: Floats, matrix: Floats) -> tuple[dict[int, Fraction], Fraction]:
    """What the inputs add to each score, and the most that they add to any score's magnitude."""
    if not np.isfinite(inputs).all():
        raise Unprovable("a step of the pipeline overflows within the domain")
    used = inputs != 0
    products = [
        [Fraction(x) * Fraction(w) for x, w in zip(inputs[used].tolist(), own, strict=True)]
        for own in matrix[used].T.tolist()
    ]
    scores = {score: sum(own, Fraction(0)) for score, own in enumerate(products)}
    return scores, max(sum(map(abs, own), Fraction(0)) for own in products)
