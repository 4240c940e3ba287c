"""Read a scikit-learn Pipeline: its last step, behind the steps before it."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Floats
from suffice.columns.column import Name
from suffice.errors import UnsupportedModel
from suffice.models.linear import Weights
from suffice.models.network import Layers
from suffice.readers import reference, refusals
from suffice.readers.pipelines.operations import Check, Codes, Encode, GoesRight, Single, Table
from suffice.readers.pipelines.wire import Wire
from suffice.readers.pipelines.wiring import Wiring, connect, wirings_of
from suffice.readers.reading import Original, Reading
from suffice.readers.refusals import require
from suffice.readers.signature import make_columns


@dataclass(frozen=True)
class _Original:
    steps: list[Any]
    last: Original

    def predict(self, rows: Any) -> NDArray[Any]:
        return self.last.predict(self._transform(rows))

    def scores(self, rows: Any) -> Floats:
        return self.last.scores(self._transform(rows))

    def chances(self, rows: Any) -> NDArray[Any]:
        return self.last.chances(self._transform(rows))

    def _transform(self, rows: Any) -> Any:
        rows = rows.copy()  # A step with copy=False would overwrite them.
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            for step in self.steps:
                rows = step.transform(rows)
        return rows


def read_pipeline(pipeline: Any, read_last: Callable[[object], Reading]) -> Reading:
    # Imported here because scikit-learn is slow to load, and boosters need none of it.
    from suffice.readers.pipelines import steps

    named = steps.flattened(pipeline)
    before, last = named[:-1], named[-1][1] if named else None
    if not hasattr(last, "predict"):
        raise UnsupportedModel("This Pipeline does not end in an estimator. Add one and fit it.")
    if not before:
        return read_last(last)
    first = before[0][1]
    steps.require_known(*before[0])
    if not hasattr(first, "n_features_in_"):
        raise refusals.unfitted(pipeline)
    stated = make_columns(getattr(first, "feature_names_in_", None), first.n_features_in_)
    labels = [column.name for column in stated]
    checks: list[Wire] = []
    singles = [reference.is_single(name, at) for at, name in enumerate(labels)]
    flow = steps.Flow([Wire(at, (Single(),) * own) for at, own in enumerate(singles)], checks)
    for name, step in before:
        flow = steps.through(name, step, flow)
    with reference.renamed([None if w.chain else (labels[w.column], w.column) for w in flow.wires]):
        inner = read_last(last)
    require(len(inner.columns) == len(flow.wires), "its steps do not fit together")
    wirings = [_behind(flow.wires, checks, flow.sparse, own) for own in wirings_of(inner)]
    reading = _over(labels, wirings, inner, steps.gives_frames(before[-1][1]))
    if isinstance(reading.scorer, Weights | Layers):
        reading = replace(reading, scorer=_behind_float32(reading.scorer, wirings[0]))
    source = [wire.column for wire in flow.wires]
    return replace(
        reading,
        title=f"Pipeline with {inner.title}",
        importance=np.bincount(source, inner.importance, len(labels)).astype(np.float64),
        original=_Original([steps.one_job(step) for _, step in before], inner.original),
    )


def _behind_float32(scorer: Weights | Layers, wiring: Wiring) -> Weights | Layers:
    """A scaler that rounds to float32 makes stairs of a line, which the rounding band must hold."""
    offsets = [wire.offset() for wire in wiring.wires]
    if all(offset is None for offset in offsets):
        return scorer
    sizes, roundoff = np.array([own or 0.0 for own in offsets]), max(scorer.roundoff, 2.0**-24)
    if isinstance(scorer, Layers):
        first, *later = scorer.layers
        first = replace(first, size_bias=first.size_bias + first.size @ sizes)
        return replace(scorer, layers=(first, *later), roundoff=roundoff)
    offset = sizes @ np.abs(scorer.matrix).max(axis=1)
    return replace(scorer, roundoff=roundoff, offset=float(offset))


def _over(labels: list[Name], wirings: list[Wiring], inner: Reading, frames: bool) -> Reading:
    columns, inputs = connect(labels, wirings)
    if not frames:
        columns = tuple(replace(c, rounds_integer_frames=c.rounds_integer_arrays) for c in columns)
    if not isinstance(inner.scorer, tuple):
        return replace(inner, columns=columns, inputs=inputs[0])
    members = (replace(m, inputs=own) for m, own in zip(inner.scorer, inputs, strict=True))
    return replace(inner, columns=columns, scorer=tuple(members))


def _behind(given: list[Wire], checks: list[Wire], sparse: bool, inner: Wiring) -> Wiring:
    """The wiring of a model whose columns are the wires `given`."""
    plain = Check | Codes | GoesRight | Encode | Table
    is_plain = all(isinstance(o, plain) for wire in inner.wires for o in wire.chain)
    if sparse and (inner.sparse == "mixed" or not is_plain):
        raise UnsupportedModel(
            "This Pipeline passes a sparse matrix to further steps, or to unlike members, inside "
            "its last estimator, which is not supported. Make it dense with sparse_threshold=0 or "
            "sparse_output=False."
        )
    if not is_plain and any(wire.single for wire in given):
        raise UnsupportedModel(
            "This Pipeline passes float32 to further steps inside its last estimator, which is not "
            "supported. Convert the data with astype(float), both here and for the model."
        )
    if sparse and inner.sparse == "finite":
        checks = checks + [wire.then(Check(missing=False)) for wire in given]
    given = given if inner.sparse == "gaps" else [wire.dense() for wire in given]
    wires, own = (
        [given[w.column].then(*w.chain) for w in ws] for ws in (inner.wires, inner.checks)
    )
    return Wiring(wires, [wire.dense() for wire in checks] + own, inner.sparse)
