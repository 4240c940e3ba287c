"""CatBoost's binary format, which holds exactly what the library evaluates."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.errors import UnsupportedModel
from suffice.models.trees import LEAF, Trees
from suffice.readers import refusals
from suffice.readers.flatbuffer import Table
from suffice.readers.nodes import Nodes, assemble, positions, require_trees, spread
from suffice.readers.refusals import require
from suffice.readers.rounding import cut_at_most
from suffice.readers.signature import require_sane_counts

LIBRARY = "CatBoost"
DEEPEST_OBLIVIOUS_TREE = 16  # CatBoost's own limit
_HEADER = 8  # the letters CBM1, and the length of the rest
_NAN_AS_TRUE = 2

# The fields of CatBoost's schema, in order.
_Core = IntEnum("_Core", "VERSION TREES METADATA PARTS", start=0)
_Feature = IntEnum("_Feature", "HAS_NANS INDEX FLAT_INDEX BORDERS NAME NAN_TREATMENT", start=0)
_Field = IntEnum(
    "_Field",
    "SCORES SPLITS SIZES STARTS CATEGORIES NUMBERS ONE_HOTS STATISTICS LEAF_VALUES LEAF_WEIGHTS "
    "STEPS LEAF_OF_NODE TEXTS ESTIMATES SCALE BIAS BIASES PACKED_SPLITS EMBEDDINGS",
    start=0,
)


@dataclass(frozen=True)
class Contents:
    trees: Trees
    names: list[str]  # by column; empty where a column has none
    metadata: dict[str, str]
    has_leaf_weights: bool


@dataclass(frozen=True)
class _Tests:
    """Every border of every column, in order. A split is an index into these."""

    input: Ints
    cut: Floats
    missing_left: Bools


def parse(data: bytes) -> Contents:
    require(int.from_bytes(data[4:_HEADER], "little") <= len(data) - _HEADER, "it ends too early")
    core = Table(data, _HEADER)
    model = core.table(_Core.TREES)
    if any(map(model.length, (_Field.TEXTS, _Field.EMBEDDINGS, _Field.ESTIMATES))):
        raise text_features()
    if any(map(model.length, (_Field.CATEGORIES, _Field.ONE_HOTS, _Field.STATISTICS))):
        raise refusals.categorical(LIBRARY)
    require(core.length(_Core.PARTS) == 0, "it lists parts that its features do not need")
    scores = model.scalar(_Field.SCORES, "<i")
    require_sane_counts(model.length(_Field.NUMBERS), scores)
    features = model.tables(_Field.NUMBERS)

    stored = model.array(_Field.LEAF_VALUES, "<f8")
    weights = model.length(_Field.LEAF_WEIGHTS)
    require(len(stored) % scores == 0, "its leaves do not match its classes")
    require(weights in (0, len(stored) // scores), "its leaves do not match their weights")
    with np.errstate(all="ignore"):
        values = stored.reshape(-1, scores) * model.scalar(_Field.SCALE, "<d", 1.0)
    intercept = model.array(_Field.BIASES, "<f8").copy()
    if len(intercept) == 0:
        intercept = np.full(scores, model.scalar(_Field.BIAS, "<d", 0.0))
    require(len(intercept) == scores, "its biases do not match its classes")
    return Contents(
        trees=assemble(_nodes(model, _tests(features), values), len(features), intercept),
        names=[feature.text(_Feature.NAME) for feature in features],
        metadata={entry.text(0): entry.text(1) for entry in core.tables(_Core.METADATA)},
        has_leaf_weights=weights > 0,
    )


def text_features() -> UnsupportedModel:
    return UnsupportedModel(
        "This CatBoost model has text or embedding features, which are not supported. "
        "Turn them into numeric columns and fit it again."
    )


def _tests(features: list[Table]) -> _Tests:
    borders, missing_left = [], []
    for column, feature in enumerate(features):
        indices = {feature.scalar(key, "<i", -1) for key in (_Feature.INDEX, _Feature.FLAT_INDEX)}
        require(indices == {column}, "its columns are misnumbered")
        border = feature.array(_Feature.BORDERS, "<f4")
        # CatBoost counts the borders below a value, which is a test only if they are sorted.
        require(border[:-1] <= border[1:], "a column's borders are out of order")
        treatment = feature.scalar(_Feature.NAN_TREATMENT, "<B")
        require(treatment <= _NAN_AS_TRUE, "a column has an unknown rule for missing values")
        borders.append(border)
        has_nans = feature.scalar(_Feature.HAS_NANS, "<B")
        missing_left.append(not (has_nans and treatment == _NAN_AS_TRUE))
    column_of, _ = positions(np.array([len(border) for border in borders]))
    with np.errstate(invalid="ignore"):
        cut = cut_at_most(np.concatenate(borders, dtype=np.float64))
    return _Tests(column_of, cut, np.array(missing_left)[column_of])


def _nodes(model: Table, tests: _Tests, values: Floats) -> Nodes:
    splits, counts, starts = (
        model.array(field, "<i4").astype(np.int64)
        for field in (_Field.SPLITS, _Field.SIZES, _Field.STARTS)
    )
    require_trees(len(counts))
    require(
        counts.min() >= 0
        and counts.sum() == len(splits)
        and np.array_equal(starts, np.cumsum(counts) - counts),
        "its trees do not have their stated sizes",
    )
    borders = max(len(tests.cut), 1)  # A stored leaf names border 0, even if there is none.
    require((splits >= 0) & (splits < borders), "a node tests a border that does not exist")
    if model.length(_Field.STEPS):
        shape = _stepped(model, counts, values.shape[1])
    else:
        shape = _oblivious(counts, len(values))
    split = shape.left != LEAF
    require(split | (shape.leaf < len(values)), "a leaf has no value")
    test = splits[shape.split[split]]
    return Nodes(
        sizes=shape.sizes,
        left=shape.left,
        right=shape.right,
        input=spread(split, tests.input[test]),
        cut=spread(split, tests.cut[test]),
        missing_left=spread(split, tests.missing_left[test]),
        value=values[np.where(split, 0, shape.leaf)],
        spare=True,
    )


@dataclass(frozen=True)
class _Shape:
    """Ordinary trees, whose nodes point to the stored splits and leaves."""

    sizes: Ints
    left: Ints
    right: Ints
    split: Ints
    leaf: Ints


def _oblivious(depths: Ints, leaves: int) -> _Shape:
    """Full trees in which level `d` makes split `d`, which sets bit `d` of the leaf's index."""
    require(
        depths.max() <= DEEPEST_OBLIVIOUS_TREE and (1 << depths).sum() == leaves,
        "its leaves do not match its trees",
    )
    widths = 1 << depths
    tree, place = positions(2 * widths - 1)
    levels = range(int(depths.max()) + 1)
    level = np.repeat(levels, [1 << d for d in levels])[place]
    bits: list[Ints] = [np.zeros(1, np.int64)]
    for d in levels[:-1]:
        bits.append(np.column_stack([bits[-1], bits[-1] + (1 << d)]).ravel())
    return _Shape(
        sizes=2 * widths - 1,
        left=np.where(level < depths[tree], 2 * place + 1, LEAF),
        right=2 * place + 2,
        split=(np.cumsum(depths) - depths)[tree] + level,
        leaf=(np.cumsum(widths) - widths)[tree] + np.concatenate(bits)[place],
    )


def _stepped(model: Table, counts: Ints, scores: int) -> _Shape:
    """Depthwise and Lossguide trees. A stored node steps ahead, or by 0 to its own value.

    So stored node `n` becomes node `2n`, and its value becomes the leaf `2n + 1`.
    """
    steps = model.array(_Field.STEPS, "<u4").view("<u2").reshape(-1, 2).astype(np.int64)
    offset = model.array(_Field.LEAF_OF_NODE, "<u4").astype(np.int64)
    require(len(steps) == len(offset) == counts.sum(), "a tree's arrays differ in length")
    ends_here = (steps == 0).any(axis=1)
    require(~ends_here | (offset % scores == 0), "its leaves do not match its classes")
    place = 2 * positions(counts)[1][:, None]
    children = np.full((len(steps), 2, 2), LEAF)
    children[:, 0] = np.where(steps == 0, place + 1, place + 2 * steps)
    children[~steps.any(axis=1)] = LEAF
    return _Shape(
        sizes=2 * counts,
        left=children[:, :, 0].ravel(),
        right=children[:, :, 1].ravel(),
        split=np.repeat(np.arange(len(steps)), 2),
        leaf=np.repeat(np.where(ends_here, offset // scores, 0), 2),
    )
