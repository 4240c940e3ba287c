"""Hand a fitted model or a saved file to the reader for its library."""

from __future__ import annotations

import importlib
import os
import re
import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from suffice.errors import BadInput, SufficeError, UnsupportedModel
from suffice.models.bits import BitModel
from suffice.optional import require_installed
from suffice.readers import files, float32, from_json, reference
from suffice.readers.reading import Reading
from suffice.readers.refusals import Damaged, unknown_kind

_LIBRARIES = "catboost", "lightgbm", "sklearn", "xgboost"
# By the module in which scikit-learn defines a class.
_LINEAR = ("sklearn.discriminant_analysis", "sklearn.linear_model", "sklearn.svm")
_WRAPPERS = (
    "sklearn.calibration",
    "sklearn.compose._target",
    "sklearn.ensemble._stacking",
    "sklearn.ensemble._voting",
    "sklearn.frozen",
    "sklearn.model_selection",
)


def read(
    model: object, data: Any = None, *, shape: Any = None, trust_pickle: bool = False
) -> Reading:
    """A faithful copy of a fitted model, or of the one saved at a path; otherwise a refusal.

    `data` supplies the categories that the model takes but cannot list, and says which columns
    it is given as float32. `shape` is that of one row, for a network that does not state it.
    """
    path = Path(os.fsdecode(model)) if isinstance(model, str | os.PathLike) else None
    once = partial(_read_whole, model, data, shape)
    if path is not None:
        once = partial(_read_file, path, data, shape, trust_pickle)
    try:
        with warnings.catch_warnings(action="ignore"), reference.given(data):
            reading = once()
            with reference.given(data, keeps_float32=True):
                return float32.for_data(reading, once)
    except SufficeError:
        raise
    except Exception as error:  # Damage shows as any error, in our parsing or in the library's.
        subject = f"This {type(model).__name__}" if path is None else path
        if isinstance(error, MemoryError):
            raise BadInput(f"{subject} takes more memory than is free. Free some.") from error
        raise BadInput(
            f"{subject} is damaged or incomplete: {cause(error)}. "
            f"{'Fit' if path is None and not isinstance(model, Mapping) else 'Save'} "
            "the model again."
        ) from error


def _read_whole(model: Any, data: Any, shape: Any) -> Reading:
    """A torch or ONNX network is never a part of another model."""
    bases = {(base.__module__.partition(".")[0], base.__name__) for base in type(model).__mro__}
    if ("torch", "Module") in bases:
        from suffice.readers.networks import from_torch

        return from_torch.read_object(model, data, shape)
    if type(model).__name__ == "ModelProto":
        reading: Reading = _onnx_reader().read_object(model, shape)
        return reading
    _refuse_shape(shape)
    return _read_object(model)


def _refuse_shape(shape: Any) -> None:
    if shape is not None:
        raise BadInput("shape is for torch and ONNX networks. Leave it out.")


def _read_object(model: object) -> Reading:
    if isinstance(model, BitModel):
        return from_json.read_object(model)
    if isinstance(model, Mapping) and "type" in model:
        return from_json.read_document(model)
    for base in type(model).__mro__:
        library = base.__module__.partition(".")[0]
        if base.__module__ == "sklearn.pipeline" and base.__name__ == "Pipeline":
            from suffice.readers.pipelines import read_pipeline

            return read_pipeline(model, _read_object)
        if base.__module__.startswith(_LINEAR):
            from suffice.readers import from_linear

            return from_linear.read_object(model)
        if base.__module__.startswith("sklearn.neural_network"):
            from suffice.readers.networks import from_mlp

            return from_mlp.read_object(model)
        if base.__module__.startswith(_WRAPPERS):
            from suffice.readers.wrappers import read_wrapper

            return read_wrapper(model, _read_object)
        if library in _LIBRARIES:
            reading: Reading = _reader(library).read_object(model)
            return reading
    raise unknown_kind(model)


def _read_file(path: Path, table: Any, shape: Any, trust_pickle: bool) -> Reading:
    library, data, document = files.open_model(path, trust_pickle)
    if library in (files.PICKLE, files.SKOPS):
        from suffice.readers import saved

        return _read_whole(saved.load(path, library, data), table, shape)
    if library == files.ONNX:
        network: Reading = _onnx_reader().read_file(data, path, shape)
        return network
    _refuse_shape(shape)
    if library == files.EXACT:
        return from_json.read_document(document)
    reader = _reader(library)
    reading: Reading = (
        reader.read_file(data) if document is None else reader.read_document(data, document)
    )
    # The libraries check some of their settings only when they first predict.
    reading.original.predict(np.zeros((1, len(reading.columns))))
    return reading


def _reader(library: str) -> Any:
    """Imported on demand, since each library takes a second or so."""
    require_installed("Reading this model", library, error=UnsupportedModel)
    return importlib.import_module(f"suffice.readers.from_{library}")


def _onnx_reader() -> Any:
    require_installed("Reading this model", "onnx", "onnxruntime", error=UnsupportedModel)
    return importlib.import_module("suffice.readers.networks.from_onnx")


def cause(error: Exception) -> str:
    """One short line, without the source locations and stack traces of compiled code."""
    if isinstance(error, KeyError):
        return f"it has no entry {error}"[:200]
    line = str(error).strip().partition("\n")[0]
    if not isinstance(error, Damaged):
        line = re.sub(r"^.*\.(cc|cpp|h):\d+: ", "", line)
    return line[:200].rstrip(". :") or type(error).__name__
