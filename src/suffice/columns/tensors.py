"""Torch tensors in and out, without importing torch."""

from __future__ import annotations

import sys
from typing import Any

from numpy.typing import NDArray


def is_tensor(rows: Any) -> bool:
    return isinstance(rows, getattr(sys.modules.get("torch"), "Tensor", ()))


def device_of(rows: Any) -> str | None:
    """Where a tensor, or a list of them, is kept. None for anything else."""
    first = rows[0] if isinstance(rows, list | tuple) and rows else rows
    return str(first.device) if is_tensor(first) else None


def without_tensors(rows: Any) -> Any:
    """What numpy can read, even of a tensor that requires grad or lies on a GPU."""
    if device_of(rows) is None:
        return rows
    if not is_tensor(rows):
        return [without_tensors(row) for row in rows]
    rows = rows.detach().cpu().to_dense()
    lacking = rows.dtype == sys.modules["torch"].bfloat16  # float32 holds each of its values.
    return (rows.float() if lacking else rows).numpy()


def as_tensor(array: NDArray[Any], device: str) -> Any:
    return sys.modules["torch"].as_tensor(array, device=device)
