"""Just enough of the FlatBuffers format to open CatBoost's models, with every offset checked."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.readers.refusals import require

_OUTSIDE = "it ends too early or points outside itself"


class Table:
    """A record whose fields are numbered in the order of its schema. Any of them may be absent."""

    def __init__(self, data: bytes, pointer: int) -> None:
        self._data = data
        self._at = self._follow(pointer)
        self._layout = self._at - self._number("<i", self._at)

    def scalar(self, field: int, code: str, default: Any = 0) -> Any:
        at = self._find(field)
        return default if at is None else self._number(code, at)

    def array(self, field: int, code: str) -> NDArray[Any]:
        dtype = np.dtype(code)
        start, length = self._vector(field, dtype.itemsize)
        return np.frombuffer(self._data, dtype, length, start)

    def text(self, field: int) -> str:
        start, length = self._vector(field, 1)
        return self._data[start : start + length].decode()

    def length(self, field: int) -> int:
        return self._vector(field, 1)[1]

    def table(self, field: int) -> Table:
        at = self._find(field)
        require(at is not None, "a part of it is missing")
        return Table(self._data, at or 0)

    def tables(self, field: int) -> list[Table]:
        start, length = self._vector(field, 4)
        return [Table(self._data, start + 4 * index) for index in range(length)]

    def _number(self, code: str, at: int) -> Any:
        require(0 <= at <= len(self._data) - struct.calcsize(code), _OUTSIDE)
        return struct.unpack_from(code, self._data, at)[0]

    def _follow(self, pointer: int) -> int:
        return int(pointer + self._number("<I", pointer))

    def _find(self, field: int) -> int | None:
        slot = 4 + 2 * field
        if slot >= self._number("<H", self._layout):
            return None
        offset = self._number("<H", self._layout + slot)
        return self._at + offset if offset else None

    def _vector(self, field: int, item_size: int) -> tuple[int, int]:
        pointer = self._find(field)
        if pointer is None:
            return 0, 0
        at = self._follow(pointer)
        length = self._number("<I", at)
        require(at + 4 + length * item_size <= len(self._data), _OUTSIDE)
        return at + 4, length
