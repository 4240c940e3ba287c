"""Imputers, encoders and binning. Their outputs are found by asking them."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context, impute, preprocessing

from suffice.readers.pipelines.flow import Flow, Refused, StepReader
from suffice.readers.pipelines.operations import (
    Array,
    Bin,
    Check,
    Encode,
    Fill,
    FillNumber,
    IsMarked,
    Present,
    Table,
)
from suffice.readers.pipelines.wire import objects


def _ask(step: Any, table: Any) -> Array:
    """The step's dense output for a table without names."""
    plain = copy.copy(step)
    for setting in "feature_names_in_", "_sklearn_output_config":
        vars(plain).pop(setting, None)
    with config_context(transform_output="default"):
        output = plain.transform(table)
    return np.asarray(output.toarray() if hasattr(output, "toarray") else output)


def _is_nan(marker: Any) -> bool:
    return marker is not pd.NA and marker != marker


def _check_marker(flow: Flow, marker: Any) -> None:
    if marker is not pd.NA and not _is_nan(marker):
        flow.check(Present(np.nan))


def _imputer(step: Any, flow: Flow) -> Flow:
    marker, holds_text = step.missing_values, step._fit_dtype.kind == "O"
    _check_marker(flow.dense(), marker)
    if not holds_text:
        flow.check(Check(missing=True))
    plain = copy.copy(step)
    plain.add_indicator = False
    gap = np.nan if marker is pd.NA else marker
    values = _ask(plain, np.full((1, len(flow.wires)), gap, object if holds_text else float))[0]
    # A column that was empty in training is dropped.
    kept = (
        flow
        if len(values) == len(flow.wires)
        else flow.only(np.flatnonzero(~pd.isna(step.statistics_)))
    )
    converts = step.strategy in ("mean", "median") and _is_nan(gap)
    filled = kept.then(
        FillNumber(v)
        if converts
        else Fill(marker, v, step.strategy == "constant" and isinstance(v, str))
        for v in values.tolist()
    )
    if not step.add_indicator:
        return filled
    flags = _flags(flow.only(step.indicator_.features_), pd.NA if converts else marker, "float64")
    return filled._replace(wires=filled.wires + flags.wires)


def _flags(flow: Flow, marker: Any, dtype: str) -> Flow:
    flags = flow.then([IsMarked(marker)] * len(flow.wires))
    return (
        flags
        if dtype == "float64"
        else flags.then([Table(np.arange(2.0), dtype)] * len(flow.wires))
    )


def _indicator(step: Any, flow: Flow) -> Flow:
    marker = step.missing_values
    _check_marker(flow.dense(), marker)
    if step.error_on_new:
        flow.only(np.setdiff1d(range(len(flow.wires)), step.features_)).check(Present(marker))
    flags = _flags(flow.only(step.features_), marker, "bool")
    return flags.made_sparse() if step.sparse is True else flags


def _with_unknown(levels: Array) -> Array:
    if levels.dtype.kind in "OUS":
        return objects([*levels.tolist(), "\0unknown"])
    return np.append(levels, 2 * np.nanmax(np.abs(levels.astype(np.float64)), initial=0) + 1)


def _widths(step: Any) -> list[int]:
    if type(step) is preprocessing.OneHotEncoder:
        return list(step._n_features_outs)
    several = getattr(step, "target_type_", None) == "multiclass"
    return [len(step.classes_) if several else 1] * len(step.categories_)


def encoder(step: Any, flow: Flow) -> Flow:
    known = [tuple(np.asarray(levels).tolist()) for levels in step.categories_]
    known = [tuple(v.item() if isinstance(v, np.generic) else v for v in own) for own in known]
    if any(levels.dtype.kind in "mM" for levels in step.categories_) or not all(
        value is None or isinstance(value, str | int | float) for own in known for value in own
    ):
        raise Refused("Its categories must be text, numbers or booleans. Convert them to text.")
    takes_unknown = getattr(step, "handle_unknown", None) != "error"
    asked = [_with_unknown(own) if takes_unknown else own for own in step.categories_]
    count = max(map(len, asked))
    table = {at: pd.Series(np.resize(own, count), dtype=own.dtype) for at, own in enumerate(asked)}
    output = _ask(step, pd.DataFrame(table))
    blocks = np.split(output.astype(np.float64), np.cumsum(_widths(step))[:-1], axis=1)
    codes = flow.dense().then(Encode(own, takes_unknown) for own in known).check()
    wires = [
        wire.then(Table(np.resize(outputs, len(own) + 1), output.dtype.name))
        for wire, own, block in zip(codes.wires, known, blocks, strict=True)
        for outputs in block.T
    ]
    flow = flow._replace(wires=wires)
    return flow.made_sparse() if getattr(step, "sparse_output", False) else flow


def _bins(step: Any, flow: Flow) -> Flow:
    if step.dtype not in (None, np.float64):
        raise Refused("It rounds its input to float32. Fit it with dtype=None.")
    # A value on an edge goes up.
    tops = [np.nextafter(edges[1:-1].astype(np.float64), -np.inf) for edges in step.bin_edges_]
    flow = flow.dense().check(Check(missing=False)).then(map(Bin, tops))
    if step.encode == "ordinal":
        return flow
    pairs = zip(flow.wires, step.n_bins_, strict=True)
    flow = flow._replace(wires=[wire.then(Table(one)) for wire, n in pairs for one in np.eye(n)])
    return flow.made_sparse() if step.encode == "onehot" else flow


def _binarizer(step: Any, flow: Flow) -> Flow:
    above = Bin(np.array([step.threshold], np.float64))
    return flow.dense().not_single().check(Check(missing=False)).then([above] * len(flow.wires))


READERS: dict[type, StepReader] = {
    impute.SimpleImputer: _imputer,
    impute.MissingIndicator: _indicator,
    preprocessing.OneHotEncoder: encoder,
    preprocessing.OrdinalEncoder: encoder,
    preprocessing.TargetEncoder: encoder,
    preprocessing.KBinsDiscretizer: _bins,
    preprocessing.Binarizer: _binarizer,
}
