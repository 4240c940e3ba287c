"""Hand a fitted model or a saved file to the reader for its library."""

from __future__ import annotations

import importlib
import os
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from suffice.errors import BadInput, SufficeError, UnsupportedModel
from suffice.readers import files
from suffice.readers.reading import Reading
from suffice.readers.refusals import Damaged, unknown_kind

# From the name that is imported to the name that is installed.
_LIBRARIES = {
    "catboost": "catboost",
    "lightgbm": "lightgbm",
    "sklearn": "scikit-learn",
    "xgboost": "xgboost",
}


def read(model: object) -> Reading:
    """A faithful copy of a fitted model, or of the one saved at a path; otherwise a refusal."""
    path = Path(os.fsdecode(model)) if isinstance(model, str | os.PathLike) else None
    try:
        with warnings.catch_warnings(action="ignore"):
            return _read_object(model) if path is None else _read_file(path)
    except SufficeError:
        raise
    except Exception as error:  # Damage shows as any error, in our parsing or in the library's.
        subject = f"This {type(model).__name__}" if path is None else path
        raise BadInput(
            f"{subject} is damaged or incomplete: {_cause(error)}. "
            f"{'Fit' if path is None else 'Save'} the model again."
        ) from error


def _read_object(model: object) -> Reading:
    for base in type(model).__mro__:
        library = base.__module__.partition(".")[0]
        if library == "sklearn" and isinstance(model, tuple((linear := _linear()).TYPES)):
            return linear.read_object(model)  # type: ignore[no-any-return]
        if library in _LIBRARIES:
            reading: Reading = _reader(library).read_object(model)
            return reading
    raise unknown_kind(model)


def _linear() -> Any:
    return importlib.import_module("suffice.readers.from_linear")


def _read_file(path: Path) -> Reading:
    library, data, document = files.open_model(path)
    reader = _reader(library)
    reading: Reading = (
        reader.read_file(data) if document is None else reader.read_document(data, document)
    )
    # The libraries check some of their settings only when they first predict.
    reading.original.predict(np.zeros((1, len(reading.columns))))
    return reading


def _reader(library: str) -> Any:
    """Imported on demand, since each library takes a second or so."""
    try:
        importlib.import_module(library)
    except (ImportError, OSError, ValueError) as error:
        raise UnsupportedModel(
            f"Reading this model needs {library}, which cannot be imported ({_cause(error)}). "
            f"Install it with: pip install {_LIBRARIES[library]}"
        ) from error
    return importlib.import_module(f"suffice.readers.from_{library}")


def _cause(error: Exception) -> str:
    """One short line, without the source locations and stack traces of compiled code."""
    if isinstance(error, KeyError):
        return f"it has no entry {error}"[:200]
    line = str(error).strip().partition("\n")[0]
    if not isinstance(error, Damaged):
        line = re.sub(r"^.*\.(cc|cpp|h):\d+: ", "", line)
    return line[:200].rstrip(". :") or type(error).__name__
