"""Open a saved model and tell its format from its bytes. Nothing here runs code from a file."""

from __future__ import annotations

import re
import stat
from pathlib import Path
from typing import Any

from suffice.errors import BadInput, UnsupportedModel
from suffice.readers import documents

LARGEST_FILE = 512 * 2**20
PICKLE, SKOPS, EXACT, ONNX = "pickle", "skops", "exact", "onnx"

FORMATS = (
    "Files are read in these formats: skops, ONNX, and XGBoost JSON and UBJSON, LightGBM text, and "
    "CatBoost cbm and JSON, as each library's save_model writes them; and diagrams and "
    'perceptrons as JSON with a "type".'
)
_PICKLE = re.compile(rb"\x80[\x02-\x05]|c[\w.]+\n\w+\n[pq(]|\([dl]p0\n")
_COMPRESSED = re.compile(
    rb"\x1f\x8b|\x78[\x01\x5e\x9c\xda]|BZh|\xfd7zXZ|\]\0\0|\x04\x22\x4d\x18|ZF"
)
_ZIP = b"PK\x03\x04"
_ONNX = b"\x08"  # the tag of its first field, the version
_MODEL_START = re.compile(_ZIP + b"|" + _ONNX + rb"|tree\r?\n|CBM1|\s*\{")
_HEAD = 256  # bytes that are enough to recognise a format


def open_model(path: Path, trust_pickle: bool) -> tuple[str, bytes, Any]:
    """The library that wrote the file, its bytes, and its decoded document if it is one."""
    data = _contents(path, trust_pickle)
    if _is_pickle(data[:_HEAD]):
        return PICKLE, data, None
    if data.startswith(_ZIP):
        return SKOPS, data, None
    if data.startswith(_ONNX):
        return ONNX, data, None
    if data.startswith(b"tree"):
        return "lightgbm", data, None
    if data.startswith(b"CBM1"):
        return "catboost", data, None
    document = documents.decode(data)
    if "learner" in document:
        return "xgboost", data, document
    if "features_info" in document and not documents.is_ubjson(data):
        return "catboost", data, document
    if "type" in document:
        return EXACT, data, document
    raise BadInput(f"{path} holds JSON, but not a saved model. {FORMATS}")


def _contents(path: Path, trust_pickle: bool) -> bytes:
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise BadInput(f"{path} is a directory. Give the path of the model's file.")
        if not stat.S_ISREG(status.st_mode):  # A pipe or a device may never end.
            raise BadInput(f"{path} is not a regular file. Give the path of the model's file.")
        with path.open("rb") as file:
            head = file.read(_HEAD)
            _require_model(path, head, trust_pickle)
            if status.st_size > LARGEST_FILE:
                raise BadInput(
                    f"{path} is larger than the limit of {LARGEST_FILE >> 20} MiB for a model "
                    "file. Load it in Python and pass the model itself."
                )
            return head + file.read()
    except FileNotFoundError as error:
        raise BadInput(f"There is no model file at {path}.") from error
    except OSError as error:
        raise BadInput(f"{path} cannot be opened: {error.strerror}.") from error


def _is_pickle(head: bytes) -> bool:
    return bool(_PICKLE.match(head) or _COMPRESSED.match(head))


def _require_model(path: Path, head: bytes, trust_pickle: bool) -> None:
    if not head:
        raise BadInput(f"{path} is empty. Save the model again.")
    if _is_pickle(head):
        if trust_pickle is True:  # and no other true value, such as "false"
            return
        kind = "a pickle or joblib file" if _PICKLE.match(head) else "compressed, as by joblib"
        raise UnsupportedModel(
            f"{path} is {kind}. Loading a pickle runs code from the file, so it is not loaded. "
            "If you trust it, say so with --trust-pickle, or trust_pickle=True in Python."
        )
    if not _MODEL_START.match(head):
        raise BadInput(f"{path} is not a model file. {FORMATS}")
