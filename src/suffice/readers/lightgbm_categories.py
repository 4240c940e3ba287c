"""The categories of a LightGBM model: its splits on sets, and the names behind its codes."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from suffice.arrays import Ints
from suffice.columns.column import Name
from suffice.errors import UnsupportedModel
from suffice.readers import reference
from suffice.readers.nodes import LARGEST_CODE, SetTest, set_bits
from suffice.readers.pipelines.native import by_code, by_name
from suffice.readers.pipelines.wire import Chain
from suffice.readers.refusals import require

SET_FIELDS = ("cat_boundaries", "cat_threshold")


def tree_sets(block: dict[str, str]) -> list[frozenset[int]]:
    """The sets of codes that go left, to which a tree's thresholds point."""
    if (count := int(block.get("num_cat", 0))) == 0:
        return []
    require(
        all(re.fullmatch(r"[0-9]{1,10}( [0-9]{1,10})*", block[key]) for key in SET_FIELDS),
        "a set of categories is not a list of numbers",
    )
    ends, words = (np.array(block[key].split(), np.int64) for key in SET_FIELDS)
    require(len(ends) == count + 1 and bool(ends[-1] == len(words)), "it miscounts its categories")
    require((np.diff(ends) >= 0) & (np.diff(ends) <= LARGEST_CODE // 32), "a set is out of range")
    require(words < 2**32, "a set is out of range")
    return [set_bits(words[ends[i] : ends[i + 1]]) for i in range(count)]


def split_sets(blocks: Sequence[dict[str, str]], trees: Ints, places: Any) -> list[frozenset[int]]:
    """For each categorical split, given its tree and its threshold."""
    sets = [tree_sets(block) for block in blocks]
    counts = np.array([len(own) for own in sets])[trees]
    require((places >= 0) & (places < counts), "a split names a set that does not exist")
    return [sets[tree][int(place)] for tree, place in zip(trees, places, strict=True)]


def stored_levels(text: str) -> list[list[Any]] | None:
    """The levels of each pandas category in training. They are in order, but have no names."""
    found = re.search(r"^pandas_categorical:(.*)$", text, re.MULTILINE)
    levels = json.loads(found[1]) if found else None
    require(
        all(
            isinstance(own, list)
            and all(isinstance(level, str | int | float) for level in own)
            and len(set(own)) == len(own)
            for own in levels or ()
        ),
        "its pandas categories are not lists of distinct values",
    )
    return levels


def coding(
    text: str, header: dict[str, str], tests: Sequence[SetTest], names: Sequence[Name]
) -> dict[int, Chain]:
    codes: dict[int, set[int]] = {}
    if declared := re.search(r"^\[categorical_feature: ([0-9,]+)\]$", text, re.MULTILINE):
        codes = {int(at): {0} for at in declared[1].split(",")}
    for at, seen in enumerate(header.get("feature_infos", "").split(" ")):
        if re.fullmatch(r"-?\d+(:-?\d+)*", seen):
            codes[at] = {int(code) for code in seen.split(":") if int(code) >= 0} or {0}
    for at, listed in tests:
        codes.setdefault(at, set()).update(listed)
    require(all(at < len(names) for at in codes), "a categorical column does not exist")
    chains = {at: by_code(own) for at, own in codes.items()}
    levels = stored_levels(text) or []
    for at, own in zip(_pandas_columns(codes, levels, names), levels, strict=True):
        chains[at] = by_name(own, range(len(own)), takes_unknown=True)
    return chains


def _pandas_columns(
    codes: dict[int, set[int]], levels: list[list[Any]], names: Sequence[Name]
) -> list[int]:
    if not levels:
        return []
    dtypes = (getattr(reference.column(name, at), "dtype", None) for at, name in enumerate(names))
    shown = [at for at, dtype in enumerate(dtypes) if isinstance(dtype, pd.CategoricalDtype)]
    for columns in shown, sorted(codes):
        if len(columns) == len(levels) and all(
            max(codes.get(at, {0})) < len(own) for at, own in zip(columns, levels, strict=True)
        ):
            return columns
    raise UnsupportedModel(
        "This LightGBM model does not say which of its columns were pandas categories, as happens "
        "with ordered ones. Give data, as a DataFrame with the dtypes that it had in training."
    )
