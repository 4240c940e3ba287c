"""Regressors that were fitted on a transformed target."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special
from sklearn import preprocessing

from suffice.arrays import Floats
from suffice.errors import UnsupportedModel
from suffice.models.link import Curve
from suffice.readers import refusals
from suffice.readers.reading import Reading
from suffice.readers.wrappers.original import Read, StandIn, Wrapped, altered, fitted

# Each rises over all numbers. A square does not: it falls below zero.
_RISING = np.exp, np.expm1, np.exp2, np.sinh, np.arcsinh, np.cbrt, special.exp10, special.expit
_SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)


def read_transformed_target(model: Any, read: Read) -> Reading:
    inside = fitted(model, "regressor_")
    inner = read(inside)
    if inner.classes is not None:
        raise UnsupportedModel(
            f"TransformedTargetRegressor around the classifier {inner.title} is not supported."
        )
    quiet = altered(model, regressor_=StandIn(inner, inside))
    return replace(
        inner,
        link=replace(inner.link, after=(*inner.link.after, *_inverse(model.transformer_))),
        original=Wrapped(quiet, inner.original),
    )


def _inverse(transformer: Any) -> list[Curve]:
    name = type(transformer).__name__
    if type(transformer) in _SCALERS:
        low, high = _undo(transformer, np.array([0.0, 1e20]))
        refusals.require(low < high, "the scaler of its target does not rise")
        return [partial(_undo, transformer)]
    if type(transformer) is preprocessing.FunctionTransformer:
        function = transformer.inverse_func
        if function is None:
            return []
        if any(function is known for known in _RISING) and not transformer.inv_kw_args:
            return [function]
        name = f"the inverse function {getattr(function, '__name__', function)}"
    raise UnsupportedModel(
        f"TransformedTargetRegressor with {name} is not supported, since that is not known to rise "
        f"over all numbers. Use a scaler, or one of {', '.join(f.__name__ for f in _RISING)} from "
        "NumPy and SciPy."
    )


def _undo(scaler: Any, values: Floats) -> Floats:
    return np.asarray(scaler.inverse_transform(values.reshape(-1, 1))).reshape(values.shape)
