"""Work out from a column's wires which values the model takes there."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, get_args

import numpy as np

from suffice.arrays import Bools, Floats
from suffice.columns.column import Column, Dtype, Name
from suffice.errors import UnsupportedModel
from suffice.models.bisection import last_alike
from suffice.readers import reference
from suffice.readers.pipelines.operations import Check, Encode, Fill, Table
from suffice.readers.pipelines.wire import Trial, Wire, objects

_LARGEST = sys.float_info.max
_FAR = np.append(10.0 ** np.arange(15, 309), _LARGEST)  # No real value is as large as any of these.


def describe(name: Name, place: int, inputs: list[Wire], checks: list[Wire]) -> Column:
    if not (wires := inputs + checks):
        return Column(name, ignored=True)
    operations = list(dict.fromkeys(operation for wire in wires for operation in wire.chain))
    for wire in wires:
        _require_faithful(name, wire)
    rounds = any(
        isinstance(w.chain[0], Check) and w.chain[0].rounds_integers for w in wires if w.chain
    )
    dtypes = [operation.dtype for operation in operations if isinstance(operation, Encode)]
    column = Column(
        name,
        rounds_integer_arrays=rounds,
        dtype=max(dtypes, key=get_args(Dtype).index, default="any"),
        refused_dtypes=frozenset().union(*map(_refused_dtypes, wires)),
    )
    known = [own for wire in wires if (own := wire.levels()) is not None]
    levels = list(dict.fromkeys(v for own in {id(k): k for k in known}.values() for v in own))
    column = _with_gap(column, wires, inputs, None in levels and all(v == v for v in levels))
    if not known:
        if column.gap == "None":  # Among numbers, only NaN can be handed to the model.
            column = replace(column, takes_missing=False, gap="NaN")
        return _with_range(column, wires)
    markers: list[Any] = [
        o.marker for o in operations if isinstance(o, Fill) and isinstance(o.marker, Real | str)
    ]
    if (seen := reference.column(name, place)) is not None and seen.isna().any():
        # A missing value stands for these, unless the data holds them too.
        placeholders = [o.value for o in operations if isinstance(o, Fill) and o.is_placeholder]
        levels = [level for level in levels if level not in placeholders] or levels
    return _with_categories(column, place, wires, levels + markers)


def _refused_dtypes(wire: Wire) -> frozenset[str]:
    """Those in which an operation would compute, were the column to have them."""
    refused: frozenset[str] = frozenset()
    for operation in wire.chain:
        refused |= operation.refused_dtypes
        if not operation.keeps_values:
            break
    return refused


def _require_faithful(name: Name, wire: Wire) -> None:
    discrete = False
    for at, operation in enumerate(wire.chain):
        if operation.levels() is not None and not discrete and wire.levels() is None:
            raise UnsupportedModel(
                f"Column {name!r} is rescaled and then read as categories, which is not "
                "supported. Encode it first, or bin it with KBinsDiscretizer."
            )
        discrete |= operation.discrete
        if isinstance(operation, Table) and operation.dtype in _refused_dtypes(
            Wire(wire.column, wire.chain[at + 1 :])
        ):
            raise UnsupportedModel(
                f"Column {name!r} is encoded as {operation.dtype}, and a later step computes with "
                "it in less than float64, which is not supported. Encode it with dtype=float."
            )


def _with_gap(
    column: Column, wires: Sequence[Wire], inputs: Sequence[Wire], knows_only_none: bool
) -> Column:
    trial = Trial(objects([np.nan, None]))
    (nan, none), outputs = trial.accepted(wires).tolist(), trial.outputs(inputs)
    if nan == none and (not nan or np.array_equal(outputs[0], outputs[1], equal_nan=True)):
        return replace(column, takes_missing=nan)
    return replace(column, gap="None" if none and (knows_only_none or not nan) else "NaN")


def _with_categories(
    column: Column, place: int, wires: Sequence[Wire], levels: list[Hashable]
) -> Column:
    """Those that the model knows, and those of the user's data that it has a treatment for."""
    present = [value for value in levels if value is not None and value == value]
    present = list(dict.fromkeys(present + reference.others(column.name, place, present)))
    accepted = Trial(objects(present)).accepted(wires)
    if not accepted.any():
        raise UnsupportedModel(
            f"The model accepts no category in column {column.name!r}. Fit it again without it."
        )
    numbers = [value for value in present if isinstance(value, int | float)]
    unknown = max(numbers) + 1 if numbers else "\0unknown"
    return replace(
        column,
        categories=tuple(objects(present)[accepted].tolist()),
        takes_unknown=bool(Trial(objects([unknown])).accepted(wires)[0]),
    )


def _with_range(column: Column, wires: Sequence[Wire]) -> Column:
    def accepts(numbers: Floats) -> Bools:
        return Trial(numbers).accepted(wires)

    stated = [o.largest for wire in wires for o in wire.chain if isinstance(o, Check)]
    far = np.unique(np.append(_FAR, [size for size in stated if size >= _FAR[0]]))
    starts = np.array([1.5, 0.5, 0.0, -0.5, -1.5, 1e3, -1e3, 1e6, -1e6, 1e9, -1e9])
    fine = accepts(np.concatenate([-far, far, starts]))
    if not (inside := starts[fine[2 * len(far) :]][:1]).size:
        raise UnsupportedModel(
            f"The model accepts no number in column {column.name!r}, and has no encoder for it."
        )
    largest, limits = _LARGEST, [-np.inf, np.inf]
    for side, sign in enumerate((-1.0, 1.0)):
        reached = np.logical_and.accumulate(fine[side * len(far) :][: len(far)])
        if reached[0]:
            largest = min(largest, float(far[reached][-1]))
        else:
            limits[side] = last_alike(accepts, inside, sign * far[:1]).item()
    column = replace(column, largest=largest, limits=(limits[0], limits[1]))
    _require_no_holes(column, wires)
    return column


def _require_no_holes(column: Column, wires: Sequence[Wire]) -> None:
    low, high = column.ends
    with np.errstate(all="ignore"):
        breaks = np.concatenate([wire.breaks(column.ends) for wire in wires])
    edges = np.concatenate([breaks, np.nextafter(breaks, np.inf), [low, high]])
    edges = edges[(low <= edges) & (edges <= high)]
    for number in edges[~Trial(edges).accepted(wires)][:1].tolist():
        raise UnsupportedModel(
            f"The model rejects {number:g} in column {column.name!r}, but takes numbers on both "
            "sides of it, which is not supported. Let its encoders handle unknown values."
        )
