"""The categories of an XGBoost model: its splits on sets, and the names behind its codes."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xgboost

from suffice.arrays import Ints
from suffice.columns.column import Name
from suffice.errors import UnsupportedModel
from suffice.readers import reference
from suffice.readers.nodes import LARGEST_CODE, SetTest
from suffice.readers.pipelines.native import by_code, by_name
from suffice.readers.pipelines.wire import Chain
from suffice.readers.refusals import require

_LISTS = ("categories_nodes", "categories_segments", "categories_sizes", "categories")


def split_sets(stored: Sequence[Any], sizes: Ints) -> dict[int, frozenset[int]]:
    """By node, counted through all trees: the codes that go right."""
    sets = {}
    for tree, size, root in zip(stored, sizes, (np.cumsum(sizes) - sizes).tolist(), strict=True):
        if not any(len(tree.get(name, ())) for name in _LISTS):
            continue
        nodes, starts, counts, codes = (np.array(tree[name], np.int64) for name in _LISTS)
        require(len(nodes) == len(starts) == len(counts), "it miscounts its sets of categories")
        require(np.diff(nodes, prepend=-1, append=size) > 0, "a set of categories has no node")
        fits = (
            (starts >= 0) & (starts < len(codes)) & (counts > 0) & (counts <= len(codes) - starts)
        )
        require(fits, "a set of categories lies outside its list")
        require((codes >= 0) & (codes <= LARGEST_CODE), "a category's code is out of range")
        for node, start, count in zip(nodes.tolist(), starts, counts, strict=True):
            sets[root + node] = frozenset(codes[start : start + count].tolist())
    return sets


def stored_levels(model: Any, columns: int) -> list[list[Any]]:
    """By column: its training levels, as integers or bytes. Empty where none were stored."""
    stored = model.get("cats", {})
    if not len(entries := stored.get("enc", ())):
        return [[] for _ in range(columns)]
    require(len(entries) == columns, "its categories miscount the columns")
    levels = [_levels(entry) for entry in entries]
    counts = [len(own) for own in levels]
    ends, order = (np.array(stored[key], np.int64) for key in ("feature_segments", "sorted_idx"))
    require(np.array_equal(ends, np.cumsum([0, *counts])), "it miscounts its categories")
    require(len(order) == ends[-1], "it miscounts its categories")
    require((order >= 0) & (order < np.repeat(counts, counts)), "a category is misnumbered")
    return levels


def _levels(entry: Any) -> list[Any]:
    values = np.array(entry["values"], np.int64)
    if "offsets" not in entry:
        return list(values.tolist())
    offsets, text = np.array(entry["offsets"], np.int64), values.astype(np.int8).tobytes()
    require(np.diff(offsets, prepend=0, append=len(text)) >= 0, "a category's name is cut off")
    return [text[start:end] for start, end in pairwise(offsets.tolist())]


def level_dtypes(learner: Any) -> dict[int, Any]:
    """By column with integer levels: their dtype in training, on which XGBoost insists."""
    booster = learner["gradient_booster"]
    entries = booster.get("gbtree", booster).get("model", {}).get("cats", {}).get("enc", ())
    return {
        at: np.asarray(entry["values"]).dtype.newbyteorder("=")
        for at, entry in enumerate(entries)
        if "offsets" not in entry and len(entry["values"])
    }


def as_trained(rows: Any, dtypes: dict[int, Any]) -> Any:
    if dtypes and isinstance(rows, pd.DataFrame):
        rows = rows.copy()
        for at, dtype in dtypes.items():
            levels = rows.iloc[:, at].cat
            rows.isetitem(at, levels.rename_categories(levels.categories.astype(dtype)).array)
    return rows


def coding(
    learner: Any, levels: list[list[Any]], tests: Sequence[SetTest], names: Sequence[Name]
) -> dict[int, Chain]:
    kinds = learner.get("feature_types", ())
    coded = {at for at, kind in enumerate(kinds) if kind == "c"} | {at for at, _ in tests}
    chains = {}
    for at, own in enumerate(levels):
        if any(isinstance(level, bytes) and not level.isascii() for level in own):
            known = _true_names(
                own, at, names, [n for n, s in zip(names, levels, strict=True) if s]
            )
            chains[at] = by_name(known, _ask(known), takes_unknown=False, dtype="same category")
        elif own:
            known = [level.decode() if isinstance(level, bytes) else level for level in own]
            chains[at] = by_name(
                known, range(len(known)), takes_unknown=False, dtype="ascii category"
            )
        elif at in coded:
            # Only the codes that go right are stored. Without data, one more stands for the rest.
            top = max((max(codes) for tested, codes in tests if tested == at), default=0)
            chains[at] = by_code(range(top + 1 + (reference.column(names[at], at) is None)))
    return chains


def _as_stored(known: Sequence[Hashable]) -> list[bytes]:
    """XGBoost 3.2 cuts the bytes of the names at offsets that count their characters."""
    text = "".join(map(str, known)).encode()
    return [text[a:b] for a, b in pairwise(np.cumsum([0, *(len(str(name)) for name in known)]))]


def _true_names(
    stored: list[bytes], at: int, names: Sequence[Name], text: Sequence[Name]
) -> list[Any]:
    values = reference.column(names[at], at)
    known = [] if values is None else values.astype("category").cat.categories.tolist()
    if stored not in (_as_stored(known), [str(name).encode() for name in known]):
        raise reference.NeedsData(
            f"XGBoost may garble the categories of {names[at]!r}, since their names are not all "
            "ASCII. Give data in which that column has exactly its training categories, in their "
            "training order.",
            names,
            text,
        )
    return known


def _ask(known: list[Any]) -> list[int]:
    """The code that each name is scored as, by a stand-in that stores the same garbled names."""
    count = len(known)
    frame = pd.DataFrame({"names": pd.Categorical(known, known)})
    table = xgboost.DMatrix(frame, np.arange(count), enable_categorical=True, nthread=1)
    exact = {"eta": 1, "lambda": 0, "min_child_weight": 0, "max_depth": 0, "nthread": 1}
    settings = exact | {"max_cat_to_onehot": 1, "max_cat_threshold": count, "max_leaves": count}
    stand_in = xgboost.train(settings, table, 1)
    by_codes = stand_in.inplace_predict(np.arange(float(count))[:, None], validate_features=False)
    codes = {score: code for code, score in enumerate(by_codes.tolist())}
    if len(codes) < count:
        raise UnsupportedModel(
            "XGBoost cannot say how it reads category names that are not ASCII. Rename them."
        )
    return [codes[score] for score in stand_in.inplace_predict(frame).tolist()]
