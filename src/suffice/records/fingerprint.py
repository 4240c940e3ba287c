"""SHA-256 of what a model computes, and of a table.

A model's is taken from our copy, so a fitted object and the file saved from it have the same one.
It leaves out what such a file may lack: labels, importances and training settings. Records hold
these hashes, so any change to them needs a new version of the format.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from suffice.arrays import Floats
from suffice.columns.schema import Schema
from suffice.columns.values import plain
from suffice.models.bit_network import BitNetwork
from suffice.models.diagram import Diagram
from suffice.models.inputs import Inputs
from suffice.models.linear import Weights
from suffice.models.link import Curve, Link
from suffice.models.network import Layers
from suffice.models.perceptron import Perceptron
from suffice.models.trees import Trees
from suffice.readers.pipelines import operations
from suffice.readers.pipelines.wiring import Wired
from suffice.readers.reading import Reading

# These only reject values, or depend on the table beside which the model was read.
_NOT_HASHED = operations.Check | operations.Present | operations.Codes | operations.Single
_SIZES = np.ldexp(np.arange(16, 32)[:, None], np.arange(-24, 28)).ravel()
_PROBES = np.concatenate([-_SIZES, [0.0], _SIZES])
_ROWS_AT_ONCE = 65_536


def of_model(reading: Reading) -> str:
    digest = hashlib.sha256()
    for part in _reading(reading):
        data = _bytes(part)
        digest.update(len(data).to_bytes(8, "little") + data)
    return digest.hexdigest()


def of_table(schema: Schema, values: Floats) -> str:
    digest = hashlib.sha256()
    for first in range(0, len(values), _ROWS_AT_ONCE):
        digest.update(_bytes(values[first : first + _ROWS_AT_ONCE, ~schema.ignored]))
    return digest.hexdigest()


def _bytes(part: Any) -> bytes:
    if not isinstance(part, np.ndarray):
        return json.dumps(part, default=plain).encode()
    numbers = part.astype(np.float64) + 0.0  # There are two zeros, and many NaNs.
    return np.where(np.isnan(numbers), np.inf, numbers).astype("<f8").tobytes() + (
        np.isnan(numbers).tobytes()
    )


def _reading(reading: Reading) -> Iterator[Any]:
    columns = reading.columns
    # LightGBM stores a space as an underscore.
    yield len(columns) if columns[0].is_bit else [str(c.name).replace(" ", "_") for c in columns]
    yield [reading.classes is None, float(reading.boundary), reading.cutoff]
    yield from _model(reading.scorer, reading.inputs, reading.link)


def _model(scorer: Any, inputs: Inputs | None, link: Link) -> Iterator[Any]:
    yield [link.shape, float(link.divisor)]
    yield from map(_curve, link.after)
    for wire in inputs.wiring.wires if isinstance(inputs, Wired) else ():
        yield wire.column
        for step in wire.chain:
            if not isinstance(step, _NOT_HASHED):
                yield type(step).__name__
                yield from map(_setting, step.settings() if is_dataclass(step) else ())
    if isinstance(scorer, Trees):
        yield from ("trees", scorer.start, scorer.output, scorer.left, scorer.right, scorer.input)
        yield from (scorer.cut, scorer.missing_left, scorer.hole_is_missing, np.array(scorer.hole))
        # CatBoost's JSON loses a leaf's last digit, and that of a logarithm depends on the machine.
        yield from (_coarse(scorer.value), _coarse(scorer.intercept))
    elif isinstance(scorer, Weights):
        yield from ("weights", scorer.matrix, scorer.intercept)
    elif isinstance(scorer, Layers):
        for layer in scorer.layers:
            yield from ("layer", layer.weights, layer.bias, float(layer.leak))
    elif isinstance(scorer, Diagram):
        yield from ("diagram", scorer.nodes, scorer.root)
    elif isinstance(scorer, Perceptron):
        yield from ("perceptron", _whole(scorer.units), _whole([scorer.offset, scorer.denominator]))
    elif isinstance(scorer, BitNetwork):
        yield from ("bit network", _whole([scorer.denominator]))
        yield from (_whole(own) for layer in scorer.layers for own in layer)
    else:
        for member in scorer:
            yield from ("member", float(member.weight))
            yield from _model(member.scorer, member.inputs, member.link)


def _setting(value: Any) -> Any:
    if isinstance(value, frozenset):
        return sorted(value)
    return _curve(value) if callable(value) else value


def _curve(curve: Curve) -> Floats:
    """A function is known only by its values."""
    with np.errstate(all="ignore"):
        return _coarse(curve(_PROBES.copy()))


def _coarse(numbers: Floats) -> Floats:
    fractions, exponents = np.frexp(np.asarray(numbers, np.float64))
    return np.asarray(np.ldexp(fractions.astype(np.float32).astype(np.float64), exponents))


def _whole(numbers: Any) -> list[str]:
    """Of any size."""
    return list(map(hex, np.asarray(numbers, object).ravel().tolist()))
