"""Scalers, monotone transforms and feature selection."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from scipy import special, stats
from sklearn import feature_selection, preprocessing
from sklearn.utils import get_tags

from suffice.arrays import Floats
from suffice.readers.pipelines.flow import Flow, Refused, StepReader
from suffice.readers.pipelines.operations import (
    Add,
    Check,
    Clip,
    Curve,
    Divide,
    Multiply,
    NumPyCurve,
    Present,
)

_MONOTONE = (
    *(np.log, np.log1p, np.log2, np.log10, np.sqrt, np.cbrt, np.exp, np.expm1, np.exp2),
    *(np.tanh, np.arctan, np.sinh, np.arcsinh, np.negative, special.expit),
)
_SELECTORS = (
    "GenericUnivariateSelect RFE RFECV SelectFdr SelectFpr SelectFromModel SelectFwe SelectKBest "
    "SelectPercentile SequentialFeatureSelector VarianceThreshold"
)


def _floats(constants: Any) -> list[float]:
    return [float(constant) for constant in constants]


def _rescaled(flow: Flow, centres: Any, scales: Any) -> Flow:
    flow.check(Check(missing=True))
    if centres is not None:
        flow = flow.dense().then(Add(-centre) for centre in _floats(centres))
    if scales is None:
        return flow
    if flow.sparse:
        return flow.then(map(Multiply, _floats(1 / scales)))
    return flow.then(map(Divide, _floats(scales)))


def _clipped(step: Any, flow: Flow, low: float, high: float) -> Flow:
    clips = getattr(step, "clip", False)
    return flow.then([Clip(float(low), float(high))] * len(flow.wires)) if clips else flow


def _standard(step: Any, flow: Flow) -> Flow:
    dtype = np.float32 if flow.single and not flow.sparse else None  # This one casts its constants.
    centres = np.asarray(step.mean_, dtype) if step.with_mean else None
    return _rescaled(flow, centres, np.asarray(step.scale_, dtype) if step.with_std else None)


def _robust(step: Any, flow: Flow) -> Flow:
    centres = step.center_ if step.with_centering else None
    return _rescaled(flow, centres, step.scale_ if step.with_scaling else None)


def _max_abs(step: Any, flow: Flow) -> Flow:
    return _clipped(step, _rescaled(flow, None, step.scale_), -1, 1)


def _min_max(step: Any, flow: Flow) -> Flow:
    flow = flow.dense().check(Check(missing=True)).then(map(Multiply, _floats(step.scale_)))
    return _clipped(step, flow.then(map(Add, _floats(step.min_))), *step.feature_range)


def _box_cox(power: float, numbers: Floats) -> Floats:
    return np.where(numbers > 0, special.boxcox(numbers, power), np.nan)


def _yeo_johnson(step: Any, power: float, numbers: Floats) -> Floats:
    """scikit-learn 1.8 has a formula of its own, which rounds otherwise."""
    return np.asarray(getattr(step, "_yeo_johnson_transform", stats.yeojohnson)(numbers, power))


def _power(step: Any, flow: Flow) -> Flow:
    function = _box_cox if step.method == "box-cox" else partial(_yeo_johnson, step)
    curves = (Curve(partial(function, power)) for power in step.lambdas_)
    flow = flow.dense().not_single().check(Check(missing=True)).then(curves).check()
    return _standard(step._scaler, flow) if step.standardize else flow


def _rank(step: Any, place: int, numbers: Floats) -> Floats:
    return np.asarray(step._transform_col(numbers.copy(), step.quantiles_[:, place], False))


def _quantile(step: Any, flow: Flow) -> Flow:
    curves = (Curve(partial(_rank, step, place)) for place in range(len(flow.wires)))
    return flow.dense().not_single().check(Check(missing=True)).then(curves).check()


def _apply(function: Any, numbers: Floats) -> Floats:
    # NumPy may round differently in the loop that it uses for scattered numbers.
    return np.asarray(function(np.ascontiguousarray(numbers)))


def _function(step: Any, flow: Flow) -> Flow:
    if step.validate:
        flow.check(Check(missing=False))
    if step.func is None:
        return flow
    if step.kw_args or not any(step.func is known for known in _MONOTONE):
        raise Refused(
            f"Its function {getattr(step.func, '__name__', step.func)} is not known to be monotone "
            f"in each column. Use one of NumPy's {', '.join(f.__name__ for f in _MONOTONE[:-1])}."
        )
    curves = [NumPyCurve(partial(_apply, step.func))] * len(flow.wires)
    return flow.dense().not_single().then(curves).check()


def _selector(step: Any, flow: Flow) -> Flow:
    if not get_tags(step).input_tags.allow_nan:
        flow.check(Present(np.nan))
    flow.check(Check(missing=True))
    return flow.only(step.get_support(indices=True))


READERS: dict[type, StepReader] = {
    preprocessing.StandardScaler: _standard,
    preprocessing.RobustScaler: _robust,
    preprocessing.MaxAbsScaler: _max_abs,
    preprocessing.MinMaxScaler: _min_max,
    preprocessing.PowerTransformer: _power,
    preprocessing.QuantileTransformer: _quantile,
    preprocessing.FunctionTransformer: _function,
    **{getattr(feature_selection, name): _selector for name in _SELECTORS.split()},
}
