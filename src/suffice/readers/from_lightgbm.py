"""Read LightGBM's estimators, boosters and saved files."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Floats, Ints
from suffice.errors import UnsupportedModel
from suffice.models.link import Link, Shape
from suffice.models.trees import LEAF, Trees
from suffice.readers import lightgbm_categories as categories
from suffice.readers import reference, refusals
from suffice.readers.nodes import (
    Nodes,
    SetTest,
    assemble,
    positions,
    require_trees,
    spread,
    with_set_tests,
)
from suffice.readers.pipelines.native import with_categories
from suffice.readers.reading import Reading
from suffice.readers.refusals import require
from suffice.readers.signature import (
    as_given,
    make_classes,
    make_columns,
    real_names,
    require_sane_counts,
)

LIBRARY = "LightGBM"
_ZERO = float(np.float32(1e-35))  # Any input this close to zero is replaced by zero.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2  # the low bits of decision_type
_ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2  # its high bits; at 0, NaN is replaced by zero
_SHAPES: dict[str, Shape] = {
    r"binary sigmoid:(?P<slope>\d+(\.\d+)?(e[-+]\d+)?)": "sigmoid",
    r"multiclass num_class:(?P<classes>\d+)": "softmax",
    "cross_entropy": "sigmoid",
    "cross_entropy_lambda": "softplus",
    "poisson|gamma|tweedie": "exp",
    "regression|regression_l1|huber|fair|quantile|mape": "identity",
    "(regression|regression_l1|fair|quantile|mape) sqrt": "signed_square",
}
_SPLIT_FIELDS = ("split_feature", "threshold", "decision_type", "left_child", "right_child")
_NUMBER_LIST = re.compile(r"[-+.0-9einf ]*")
_MOST_TREES, _MOST_LINES = 500_000, 12_000_000  # of a file

Fields = dict[str, str]


@dataclass(frozen=True)
class _Original:
    """The estimators add only the choice of a label to their booster's prediction."""

    booster: Any
    classes: NDArray[Any] | None

    def predict(self, rows: Any) -> NDArray[Any]:
        if self.classes is None:
            return self._call(rows, raw=False)
        return np.asarray(self.classes[self.chances(rows).argmax(axis=1)])

    def chances(self, rows: Any) -> NDArray[Any]:
        output = self._call(rows, raw=False)
        return output if output.ndim == 2 else np.column_stack([1.0 - output, output])

    def scores(self, rows: Any) -> Floats:
        return self._call(rows, raw=True).reshape(rows.shape[0], -1)

    def _call(self, rows: Any, *, raw: bool) -> Floats:
        data = as_given(rows)
        return np.asarray(self.booster.predict(data, raw_score=raw, verbose=-1, num_threads=1))


def read_object(model: Any, file_text: str | None = None) -> Reading:
    known = (lightgbm.Booster, lightgbm.LGBMClassifier, lightgbm.LGBMRegressor)
    refusals.require_exact_type(model, known)
    bare = type(model) is lightgbm.Booster
    booster = model if bare else _booster_of(model)
    text = file_text or booster.model_to_string()  # Like predict, it stops at the best round.
    header, blocks = _parse(text)
    (trees, tests), link = _trees(header, blocks), _link(header, len(blocks))
    title = "LightGBM Booster" if bare else type(model).__name__
    if bare:
        classifies = header["objective"].startswith(("binary", "multiclass"))
    else:
        classifies = type(model) is lightgbm.LGBMClassifier
    if link.shape not in ("sigmoid", "softmax") if classifies else link.shape == "softmax":
        raise refusals.unknown_objective(title, header["objective"])
    labels = getattr(model, "classes_", None)
    classes = make_classes(labels, len(trees.intercept)) if classifies else None
    importance = booster.feature_importance() if bare else model.feature_importances_
    names = real_names(header["feature_names"].split(" "), "Column_{}")
    reading = Reading(
        title=title,
        columns=make_columns(
            names and reference.respelled(names),
            booster.num_feature(),
            rounds_integer_arrays=True,
            sparse="zeros",
            refused_dtypes=["category"],
        ),
        scorer=trees,
        link=link,
        classes=classes,
        importance=np.nan_to_num(np.asarray(importance, np.float64)),
        original=_Original(booster, classes),
    )
    coding = categories.coding(text, header, tests, [column.name for column in reading.columns])
    return with_categories(reading, coding, tests, listed_go_right=False)


def read_file(data: bytes) -> Reading:
    refusals.require_within(data.count(b"\nTree="), _MOST_TREES, "trees")
    refusals.require_within(data.count(b"\n"), _MOST_LINES, "lines")
    text = data.decode().replace("\r\n", "\n")
    header, blocks = _parse(text)
    _link(header, len(blocks))
    _trees(header, blocks)
    checked = _checked_text(header, blocks, categories.stored_levels(text))
    return read_object(lightgbm.Booster(model_str=checked), text)


def _booster_of(model: Any) -> Any:
    if not model.__sklearn_is_fitted__():
        raise refusals.unfitted(model)
    if callable(model.objective_):
        raise refusals.unknown_objective(LIBRARY, model.objective_)
    if str(model.get_params().get("pred_early_stop")).lower() not in ("none", "false", "-"):
        raise UnsupportedModel(
            "With pred_early_stop, LightGBM skips trees row by row, which is not supported. "
            "Switch it off with set_params(pred_early_stop=False)."
        )
    return model.booster_


def _parse(text: str) -> tuple[Fields, list[Fields]]:
    """The header, and the fields of each tree."""
    body, ended, _ = text.partition("\nend of trees")
    require(bool(ended), "it ends before its last tree")
    head, *parts = body.split("\nTree=")
    require_trees(len(parts))
    header = _fields(head)
    if "tree_sizes" in header:
        lengths = [str(len("Tree=\n") + len(part)) for part in parts]
        require(header["tree_sizes"].split() == lengths, "its trees do not have their stated sizes")
    return header, [_fields(part) for part in parts]


def _fields(part: str) -> Fields:
    return {key: value for key, _, value in (line.partition("=") for line in part.split("\n"))}


def _checked_text(header: Fields, blocks: list[Fields], levels: Any) -> str:
    """The file's validated lines alone: on a bad line, LightGBM prints or aborts the process."""
    names = header["feature_names"]
    require("\0" not in names and "\r" not in names, "a column's name holds a control character")
    columns = int(header["max_feature_idx"]) + 1
    require(len([*filter(None, names.split(" "))]) == columns, "its names miscount the columns")
    lines = ["tree", "label_index=0", f"max_feature_idx={columns - 1}", f"feature_names={names}"]
    lines += ["feature_infos=" + " ".join(["none"] * columns), f"objective={header['objective']}"]
    lines += [f"{key}={int(header[key])}" for key in ("num_class", "num_tree_per_iteration")]
    lines += ["average_output"] * ("average_output" in header)
    for index, block in enumerate(blocks):
        leaves = int(block["num_leaves"])
        sets = int(block.get("num_cat", 0))
        lines += ["", f"Tree={index}", f"num_leaves={leaves}", f"num_cat={sets}"]
        lines += [f"{key}={block[key]}" for key in categories.SET_FIELDS if sets]
        lines += [f"{key}={block[key]}" for key in (*_SPLIT_FIELDS, "split_gain", "leaf_value")]
    splits = np.array([int(block["num_leaves"]) - 1 for block in blocks])
    _numbers(blocks, "split_gain", splits, np.float64)
    return "\n".join(
        [*lines, "", "", "end of trees", "", f"pandas_categorical:{json.dumps(levels)}", ""]
    )


def _link(header: Fields, trees: int) -> Link:
    objective = header.get("objective", "custom")
    scores = int(header["num_tree_per_iteration"])
    for pattern, shape in _SHAPES.items():
        if found := re.fullmatch(pattern, objective, re.ASCII):
            settings = found.groupdict()
            slope, classes = float(settings.get("slope", 1)), int(settings.get("classes", 1))
            require(0 < slope < np.inf, "its sigmoid does not rise")
            require(classes == scores == int(header["num_class"]), "it miscounts its classes")
            require(scores > 0 and trees % scores == 0, "its last round is incomplete")
            return Link(shape, (trees // scores if "average_output" in header else 1) / slope)
    # multiclassova ends here too: its sigmoids saturate, and then the largest score need not win.
    named = None if objective == "custom" else objective.split(" ")[0]
    raise refusals.unknown_objective(LIBRARY, named)


def _trees(header: Fields, blocks: list[Fields]) -> tuple[Trees, list[SetTest]]:
    if any(block.get("is_linear", "0") != "0" for block in blocks):
        raise UnsupportedModel(
            "This LightGBM model has linear leaves, which are not supported. "
            "Fit it with linear_tree=False."
        )
    inputs, scores = int(header["max_feature_idx"]) + 1, int(header["num_tree_per_iteration"])
    require_sane_counts(inputs, scores)
    output = np.arange(len(blocks)) % scores
    nodes, tests = with_set_tests(*_nodes(blocks), inputs)
    intercept, hole = np.zeros(scores), (-_ZERO, _ZERO)
    return assemble(nodes, inputs + len(tests), intercept, output=output, hole=hole), tests


def _numbers(blocks: list[Fields], key: str, counts: Ints, dtype: Any) -> Any:
    """The numbers under `key` in every tree, end to end."""
    lists = [block[key] for block in blocks]
    found = [text.count(" ") + 1 if text else 0 for text in lists]
    text = " ".join(filter(None, lists))
    require(_NUMBER_LIST.fullmatch(text) is not None, f"a {key} is not a number")
    numbers = np.fromstring(text, dtype, sep=" ")
    require(found == counts.tolist() and len(numbers) == sum(found), f"a tree miscounts its {key}")
    return numbers


def _nodes(blocks: list[Fields]) -> tuple[Nodes, dict[int, frozenset[int]]]:
    """Each tree's splits, followed by its leaves; and by node, the codes that go left."""
    leaves = np.array([int(block["num_leaves"]) for block in blocks], np.int64)
    leaf_value = _numbers(blocks, "leaf_value", leaves, np.float64)
    require(leaves > 0, "a tree has no leaves")
    column, threshold, decision, left, right = (
        _numbers(blocks, key, leaves - 1, np.float64 if key == "threshold" else np.int64)
        for key in _SPLIT_FIELDS
    )
    on_sets = (decision & _CATEGORICAL) != 0
    mode = decision >> 2
    require((mode >= 0) & (mode <= _NAN_IS_MISSING), "a split has an unknown decision_type")

    sizes = 2 * leaves - 1
    tree, place = positions(sizes)
    split = place < (leaves - 1)[tree]
    first_leaf = (leaves - 1)[tree[split]]

    def child(stored: Ints) -> Any:
        require((stored < first_leaf) & (~stored <= first_leaf), "a child lies outside its tree")
        return spread(split, np.where(stored < 0, first_leaf + ~stored, stored), LEAF)

    # Inputs that are replaced by zero all go the way of zero.
    zero_left = threshold >= 0
    cut = np.where(
        zero_left, np.maximum(threshold, _ZERO), np.minimum(threshold, np.nextafter(-_ZERO, -1))
    )
    value = np.zeros((len(split), 1))
    value[~split, 0] = leaf_value
    missing_left = ~on_sets & np.where(mode == 0, zero_left, (decision & _DEFAULT_LEFT) != 0)
    sets = categories.split_sets(blocks, tree[split][on_sets], threshold[on_sets])
    nodes = Nodes(
        sizes=sizes,
        left=child(left),
        right=child(right),
        input=spread(split, column),
        cut=spread(split, cut),
        missing_left=spread(split, missing_left),
        value=value,
        hole_is_missing=spread(split, mode == _ZERO_IS_MISSING),
    )
    return nodes, dict(zip(np.flatnonzero(split)[on_sets].tolist(), sets, strict=True))
