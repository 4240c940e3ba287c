"""Decode JSON and its binary form, UBJSON, within limits on size and nesting."""

from __future__ import annotations

import json
import re
import struct
import sys
from typing import Any

import numpy as np

from suffice.readers.refusals import Damaged, require, require_within

DEEPEST_NESTING = 200  # The libraries' own parsers recurse without a limit.
MOST_VALUES, MOST_CONTAINERS, MOST_UBJSON_VALUES = 50_000_000, 12_000_000, 3_000_000

_TOO_DEEP = f"it is nested more than {DEEPEST_NESTING} levels deep"
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_FORMATS = dict(zip(b"iUIlLdD", (">b", ">B", ">h", ">i", ">q", ">f", ">d"), strict=True))
_NUMBERS = {marker: struct.Struct(code) for marker, code in _FORMATS.items()}
_DTYPES = {marker: np.dtype(code) for marker, code in _FORMATS.items()}
_CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}
_OBJECT, _OBJECT_END, _ARRAY, _ARRAY_END, _TEXT, _TYPED, _COUNTED = b"{}[]S$#"


def is_ubjson(data: bytes) -> bool:
    return re.match(rb"\{[iUIlL]", data) is not None


def nesting(data: bytes) -> int:
    """How deep JSON goes, without parsing it."""
    brackets = np.frombuffer(_STRING.sub(b"", data).translate(None, _NOT_BRACKETS), np.uint8)
    steps = np.where((brackets == _OBJECT) | (brackets == _ARRAY), np.int8(1), np.int8(-1))
    return int(np.cumsum(steps, dtype=np.int32).max(initial=0))


def require_modest_json(data: bytes) -> None:
    """By its punctuation, since a list of two bytes takes seventy once it is parsed."""
    require_within(data.count(b"[") + data.count(b"{"), MOST_CONTAINERS, "lists and objects")
    require_within(max(data.count(b","), data.count(b'"') // 2), MOST_VALUES, "values")
    require(nesting(data) <= DEEPEST_NESTING, _TOO_DEEP)


def decode(data: bytes) -> Any:
    """A file's dictionaries, lists and scalars."""
    if is_ubjson(data):
        return decode_ubjson(data, MOST_UBJSON_VALUES)
    require_modest_json(data)
    try:
        return json.loads(data)
    except ValueError as error:
        raise Damaged(f"it is not valid JSON: {error}") from error


def decode_ubjson(data: bytes, most_values: int = sys.maxsize) -> Any:
    """A typed array becomes a NumPy view, and counts as one value."""
    try:
        return _Ubjson(data, most_values).value(0, 0)[0]
    except (IndexError, struct.error) as error:
        raise Damaged("it ends too early") from error


class _Ubjson:
    """Each method gives what starts at `at`, and where it ends."""

    def __init__(self, data: bytes, most_values: int) -> None:
        self._data, self._values, self._most = data, 0, most_values

    def value(self, at: int, depth: int) -> tuple[Any, int]:
        marker, self._values = self._data[at], self._values + 1
        require_within(self._values, self._most, "values")
        if marker in (_ARRAY, _OBJECT):
            require(depth < DEEPEST_NESTING, _TOO_DEEP)
            return (self._array if marker == _ARRAY else self._object)(at + 1, depth + 1)
        if marker == _TEXT:
            return self._text(at + 1)
        if marker in _NUMBERS:
            number = _NUMBERS[marker]
            return number.unpack_from(self._data, at + 1)[0], at + 1 + number.size
        if marker not in _CONSTANTS:
            raise Damaged(f"byte {at} is not valid UBJSON")
        return _CONSTANTS[marker], at + 1

    def _length(self, at: int) -> tuple[int, int]:
        number = _NUMBERS.get((data := self._data)[at])
        length = number.unpack_from(data, at + 1)[0] if number else None
        if number is None or not isinstance(length, int) or not 0 <= length <= len(data) - at:
            raise Damaged(f"the length at byte {at} does not fit the file")
        return length, at + 1 + number.size

    def _text(self, at: int) -> tuple[str, int]:
        length, at = self._length(at)
        return self._data[at : at + length].decode(), at + length

    def _object(self, at: int, depth: int) -> tuple[dict[str, Any], int]:
        members = {}
        while self._data[at] != _OBJECT_END:
            key, at = self._text(at)
            members[key], at = self.value(at, depth)
        return members, at + 1

    def _array(self, at: int, depth: int) -> tuple[Any, int]:
        if (data := self._data)[at] == _TYPED:
            dtype = _DTYPES.get(data[at + 1])
            if dtype is None or data[at + 2] != _COUNTED:
                raise Damaged(f"byte {at} is not valid UBJSON")
            length, at = self._length(at + 3)
            end = at + length * dtype.itemsize
            require(end <= len(data), "it ends too early")
            return np.frombuffer(data, dtype, length, at), end
        count = None
        if data[at] == _COUNTED:
            count, at = self._length(at + 1)
        items: list[Any] = []
        while data[at] != _ARRAY_END if count is None else len(items) < count:
            item, at = self.value(at, depth)
            items.append(item)
        return items, at + (count is None)
