"""Decode JSON and its binary form, UBJSON, within a limit on nesting."""

from __future__ import annotations

import json
import re
import struct
from typing import Any

import numpy as np

from suffice.readers.refusals import Damaged, require

DEEPEST_NESTING = 200  # The libraries' own parsers recurse without a limit.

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


def decode(data: bytes) -> Any:
    """Dictionaries, lists and scalars. The typed arrays of UBJSON become NumPy views."""
    if is_ubjson(data):
        try:
            return _value(data, 0, 0)[0]
        except (IndexError, struct.error) as error:
            raise Damaged("it ends too early") from error
    require(nesting(data) <= DEEPEST_NESTING, _TOO_DEEP)
    try:
        return json.loads(data)
    except ValueError as error:
        raise Damaged(f"it is not valid JSON: {error}") from error


def _value(data: bytes, at: int, depth: int) -> tuple[Any, int]:
    """The value that starts at `at`, and where it ends."""
    marker = data[at]
    if marker in (_ARRAY, _OBJECT):
        require(depth < DEEPEST_NESTING, _TOO_DEEP)
        return (_array if marker == _ARRAY else _object)(data, at + 1, depth + 1)
    if marker == _TEXT:
        return _text(data, at + 1)
    if marker in _NUMBERS:
        number = _NUMBERS[marker]
        return number.unpack_from(data, at + 1)[0], at + 1 + number.size
    require(marker in _CONSTANTS, f"byte {at} is not valid UBJSON")
    return _CONSTANTS[marker], at + 1


def _length(data: bytes, at: int) -> tuple[int, int]:
    number = _NUMBERS.get(data[at])
    length = number.unpack_from(data, at + 1)[0] if number else None
    if number is None or not isinstance(length, int) or not 0 <= length <= len(data) - at:
        raise Damaged(f"the length at byte {at} does not fit the file")
    return length, at + 1 + number.size


def _text(data: bytes, at: int) -> tuple[str, int]:
    length, at = _length(data, at)
    return data[at : at + length].decode(), at + length


def _object(data: bytes, at: int, depth: int) -> tuple[dict[str, Any], int]:
    members = {}
    while data[at] != _OBJECT_END:
        key, at = _text(data, at)
        members[key], at = _value(data, at, depth)
    return members, at + 1


def _array(data: bytes, at: int, depth: int) -> tuple[Any, int]:
    if data[at] == _TYPED:
        dtype = _DTYPES.get(data[at + 1])
        if dtype is None or data[at + 2] != _COUNTED:
            raise Damaged(f"byte {at} is not valid UBJSON")
        length, at = _length(data, at + 3)
        end = at + length * dtype.itemsize
        require(end <= len(data), "it ends too early")
        return np.frombuffer(data, dtype, length, at), end
    count = None
    if data[at] == _COUNTED:
        count, at = _length(data, at + 1)
    items: list[Any] = []
    while data[at] != _ARRAY_END if count is None else len(items) < count:
        item, at = _value(data, at, depth)
        items.append(item)
    return items, at + (count is None)
