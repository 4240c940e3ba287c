"""Categories that a tree library reads by itself, as steps before its trees."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from suffice.columns.column import Dtype
from suffice.readers.nodes import SetTest
from suffice.readers.pipelines.operations import Codes, Encode, GoesRight, Table
from suffice.readers.pipelines.wire import Chain, Wire
from suffice.readers.pipelines.wiring import Wiring, connect, wiring_of
from suffice.readers.reading import Reading


def by_name(
    levels: Sequence[Hashable],
    codes: Iterable[float],
    *,
    takes_unknown: bool,
    dtype: Dtype = "category",
) -> Chain:
    """A column of pandas categories. An unknown one, if it is taken at all, counts as missing."""
    table = Table(np.array([*codes, np.nan, np.nan], np.float64))
    return Encode((*levels, np.nan), takes_unknown, dtype), table


def by_code(codes: Iterable[int]) -> Chain:
    return (Codes(tuple(sorted(set(codes)))),)


def with_categories(
    reading: Reading,
    coding: Mapping[int, Chain],
    tests: Sequence[SetTest],
    *,
    listed_go_right: bool,
) -> Reading:
    """`coding` turns columns into codes. The trees' inputs are the columns, and then the tests."""
    if not coding:
        return reading
    bare = wiring_of(reading.columns, None)
    wires = [Wire(at, coding.get(at, ())) for at in range(len(reading.columns))]
    checks = [check for check in bare.checks if check.column not in coding]
    checks += [Wire(at, chain) for at, chain in coding.items()]
    wires += [wires[at].then(GoesRight(codes, listed_go_right)) for at, codes in tests]
    labels = [column.name for column in reading.columns]
    columns, (inputs,) = connect(labels, [Wiring(wires, checks, bare.sparse)])
    return replace(reading, columns=columns, inputs=inputs)
