"""What each field of a record may hold. A record is untrusted, so it is matched before any use."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from suffice.errors import BadInput


class Plain(NamedTuple):
    words: str
    accepts: Callable[[Any], object]


class Each(NamedTuple):
    """An object with any keys."""

    shape: Any


class Either(NamedTuple):
    """The first for an object or list of its own sort, and otherwise the second."""

    first: Any
    second: Any


class Maybe(NamedTuple):
    shape: Any


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _is_fraction(value: Any) -> bool:
    return type(value) is str and bool(
        re.fullmatch(r"-?[0-9]{1,4300}(/[1-9][0-9]{0,4299})?", value)
    )


def word(*words: str) -> Plain:
    return Plain(" or ".join(f'"{one}"' for one in words), lambda value: value in words)


ANY = Plain("anything", lambda value: True)
FLAG = Plain("true or false", lambda value: type(value) is bool)
COUNT = Plain("a count", lambda value: type(value) is int and 0 <= value < 2**63)
NUMBER = Plain("a finite number", _is_number)
FRACTION = Plain('a fraction such as "3/4"', _is_fraction)
EXACT = Plain("a number or a fraction", lambda value: _is_number(value) or _is_fraction(value))
NAME = Plain("a name or a position", lambda value: type(value) in (str, int))
VALUE = Plain("a number or text", lambda v: type(v) in (str, int, bool) or _is_number(v))
HASH = Plain("a SHA-256 hash", lambda v: type(v) is str and re.fullmatch("[0-9a-f]{64}", v))
RANGE = {"low": Maybe(NUMBER), "high": Maybe(NUMBER), "whole": FLAG, "missing": FLAG}
VALUES = Either({"values": [VALUE], "missing": FLAG}, RANGE)
PREDICTION = Maybe(Either([VALUE], Either(RANGE, VALUE)))

_THRESHOLD = {
    "class": Maybe(COUNT),
    "cuts": [NUMBER],
    "types": [word("float", "float16", "float32", "float64")],
}
RECORD = {
    "format": ANY,
    "version": ANY,
    "label": Maybe(VALUE),
    "claim": Each(ANY),  # Each kind has its own fields.
    "row": Maybe(Each(Maybe(VALUE))),
    "witnesses": [
        {"values": Each(Maybe(VALUE)), "combinations": Each(COUNT), "prediction": PREDICTION}
    ],
    "domain": Each(VALUES),
    "usual_domain": Maybe(Each(VALUES)),
    "model": {
        "fingerprint": HASH,
        "columns": [NAME],
        "categories": Each([VALUE]),
        "pandas_categories": [NAME],
        "float32": [NAME],
        "shape": Maybe([COUNT]),
        "classes": Maybe([VALUE]),
    },
    "settings": {
        "threshold": Maybe(_THRESHOLD),
        "tolerance": Maybe(EXACT),
        "classes": Maybe([VALUE]),
        "groups": [{"name": VALUE, "columns": [NAME], "observed": FLAG}],
        "radius": Maybe(Each(NUMBER)),
        "stated": [NAME],
    },
    "reference": Maybe({"rows": COUNT, "fingerprint": HASH}),
    "proof": Maybe(
        [[Maybe({"column": COUNT, "left": Either([COUNT], Maybe(NUMBER)), "gap": FLAG})]]
    ),
}


class Misshapen(BadInput):
    """A record is damaged, or is no record."""


def match(value: Any, shape: Any, where: str) -> None:
    """A dict stands for an object with exactly its keys, and a list for a list of its one item."""
    if isinstance(shape, Plain):
        if not shape.accepts(value):
            raise _misfit(value, shape.words, where)
    elif isinstance(shape, Maybe):
        if value is not None:
            match(value, shape.shape, where)
    elif isinstance(shape, Either):
        first = shape.first
        fits = type(value) is type(first) and (type(first) is list or next(iter(first)) in value)
        match(value, first if fits else shape.second, where)
    elif isinstance(shape, list):
        if type(value) is not list:
            raise _misfit(value, "a list", where)
        for at, item in enumerate(value):
            match(item, shape[0], f"{where}[{at}]")
    elif type(value) is not dict:
        raise _misfit(value, "an object", where)
    else:
        if isinstance(shape, dict) and value.keys() != shape.keys():
            key = next(k for k in (*shape, *value) if (k in shape) != (k in value))
            raise Misshapen(f"{where} {'lacks' if key in shape else 'has the unknown'} {key!r:.40}")
        for key, item in value.items():
            match(
                item, shape[key] if isinstance(shape, dict) else shape.shape, f"{where}.{key!s:.40}"
            )


def _misfit(value: Any, wanted: str, where: str) -> Misshapen:
    found = {"list": "a list", "dict": "an object"}.get(type(value).__name__)
    return Misshapen(f"{where} is {found or f'{value!r:.40}'}, and should be {wanted}")
