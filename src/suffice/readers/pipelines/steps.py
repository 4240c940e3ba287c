"""Follow wires through the steps that arrange others: Pipeline, ColumnTransformer, FeatureUnion."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils._set_output import _get_output_config

from suffice.errors import UnsupportedModel
from suffice.readers import refusals
from suffice.readers.pipelines import encoders, numeric
from suffice.readers.pipelines.flow import Flow, Refused
from suffice.readers.pipelines.operations import Multiply
from suffice.readers.pipelines.wire import Wire
from suffice.readers.refusals import require

__all__ = ["Flow", "flattened", "gives_frames", "one_job", "require_known", "through"]

_WHAT_IS_READ = (
    "Supported are the steps that treat each column by itself: scalers, SimpleImputer, encoders, "
    "binning, feature selection and monotone transforms."
)


def flattened(pipeline: Any) -> list[tuple[str, Any]]:
    """The steps that do something, with nested pipelines spliced in."""
    refusals.require_exact_type(pipeline, [Pipeline])
    steps: list[tuple[str, Any]] = []
    for name, step in pipeline.steps:
        if type(step) is Pipeline:
            steps += flattened(step)
        elif step is not None and not isinstance(step, str):
            steps.append((name, step))
    return steps


def gives_frames(step: Any) -> bool:
    return bool(_get_output_config("transform", step)["dense"] != "default")


def one_job(step: Any) -> Any:
    """The same step, without a pool of workers to start for every few rows."""
    if getattr(step, "n_jobs", None) not in (None, 1):
        step = copy.copy(step)
        step.n_jobs = 1
    return step


def _refusal(name: str, step: Any, why: str) -> UnsupportedModel:
    return UnsupportedModel(f"The step {name!r} ({type(step).__name__}) is not supported. {why}")


def require_known(name: str, step: Any) -> None:
    if type(step) not in _READERS:
        raise _refusal(name, step, _WHAT_IS_READ)
    if "transform" in vars(step):
        raise _refusal(name, step, "Its transform method was replaced. Pass it as it was fitted.")


def through(name: str, step: Any, flow: Flow) -> Flow:
    if step is None or isinstance(step, str):  # "passthrough"
        return flow
    require_known(name, step)
    if type(step) not in (Pipeline, FeatureUnion, FunctionTransformer):
        if not hasattr(step, "n_features_in_"):
            raise refusals.unfitted(step)
        require(step.n_features_in_ == len(flow.wires), "its steps do not fit together")
    try:
        return _READERS[type(step)](step, flow)
    except Refused as why:
        raise _refusal(name, step, str(why)) from None


def _pipeline(pipeline: Any, flow: Flow) -> Flow:
    for name, step in flattened(pipeline):
        flow = through(name, step, flow)
    return flow


def _branches(joiner: Any, flow: Flow, parts: Iterable[tuple[str, Any, list[Wire]]]) -> list[Flow]:
    branches = []
    for name, step, wires in parts:
        if wires and not (isinstance(step, str) and step == "drop"):
            branch = through(name, step, flow._replace(wires=wires))
            if (weight := (joiner.transformer_weights or {}).get(name)) is not None:
                branch = branch.then([Multiply(float(weight))] * len(branch.wires))
            branches.append(branch)
    return branches


def _joined(flow: Flow, branches: list[Flow], sparse: bool) -> Flow:
    wires: list[Wire] = []
    for branch in branches:
        if sparse:
            wires += (branch if branch.sparse else branch.made_sparse()).wires
        else:
            wires += [wire.dense() for wire in branch.wires]
    return flow._replace(wires=wires, sparse=sparse)


def _column_transformer(step: Any, flow: Flow) -> Flow:
    chosen = step._transformer_to_input_indices
    parts = [
        (name, own, [flow.wires[i] for i in chosen[name]]) for name, own, _ in step.transformers_
    ]
    return _joined(flow, _branches(step, flow, parts), bool(step.sparse_output_))


def _union(step: Any, flow: Flow) -> Flow:
    if any(getattr(own, "copy", True) is False for own in step.get_params().values()):
        raise Refused("With copy=False, one of its parts overwrites the input of the next.")
    parts = [(name, own, flow.wires) for name, own in step.transformer_list]
    branches = _branches(step, flow, parts)
    return _joined(flow, branches, any(branch.sparse for branch in branches))


_READERS = {
    Pipeline: _pipeline,
    ColumnTransformer: _column_transformer,
    FeatureUnion: _union,
    **numeric.READERS,
    **encoders.READERS,
}
