"""What domain files and rule files share: loading, checked types, and sets of values."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from suffice.cli import spelling
from suffice.columns import names
from suffice.columns.column import Column, Name
from suffice.columns.values import OneOf, Range, Values
from suffice.errors import BadInput

Entry = TypeVar("Entry")

LARGEST_FILE = 8 * 2**20
_MOST_PARTS = 100  # of a dotted key, for which tomllib takes quadratic time and memory
_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_PART}\.){{{_MOST_PARTS}}}", re.MULTILINE)
NUMBER = (int, float), "a number"
SWITCH = (bool,), "true or false"
VALUE = (int, float, str, bool), "a number or a category"
_KEYS = {
    "low": NUMBER,
    "high": NUMBER,
    "whole": SWITCH,
    "missing": SWITCH,
    "values": ((list,), "a list, such as [0, 1]"),
}


@contextmanager
def opened(path: Path) -> Iterator[dict[str, Any]]:
    """The document. An error about its contents is given the file's name."""
    try:
        yield tomllib.loads(_text(path))
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. Check the path.") from error
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error
    except RecursionError as error:
        raise BadInput(f"{path} is nested too deeply. It needs at most four levels.") from error
    except (ValueError, OverflowError) as error:
        raise BadInput(f"{path} is not valid TOML: {error!s:.200}.") from error


def _text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise BadInput(
            f"It is larger than the limit of {LARGEST_FILE >> 20} MiB. Give its contents in Python."
        )
    if _LONG_KEY.search(text := data.decode("utf-8-sig")):
        raise BadInput(f"It has a key of more than {_MOST_PARTS} parts. It needs at most four.")
    return text


def section(document: dict[str, Any], name: str) -> dict[str, Any]:
    found: dict[str, Any] = document.get(name, {})
    require(found, (dict,), f"a section that starts with [{name}]", name)
    return found


def by_name(
    table: dict[str, Any],
    known: Sequence[Name],
    where: str,
    read: Callable[[Name, Any, str], Entry],
) -> dict[Name, Entry]:
    entries: dict[Name, Entry] = {}
    for typed, entry in table.items():
        if (name := spelling.find(typed, known, f"[{where}]")) in entries:
            raise BadInput(f"[{where}] names the column {name!r} twice. Keep one.")
        entries[name] = read(name, entry, f"{where}.{typed}")
    return entries


def name_list(entry: Any, known: Sequence[Name], where: str) -> list[Name]:
    require(entry, (list,), 'a list of columns, such as ["a", "b"]', where)
    return [spelling.find(str(typed), known, where) for typed in entry]


def amount(_: Name, entry: Any, where: str) -> float:
    require(entry, *NUMBER, where)
    return float(entry)


def values(column: Column, entry: Any, where: str) -> Values:
    """A bare list is for categories only: with numbers, [0, 9] could be meant as a range."""
    if type(entry) in VALUE[0]:
        entry = {"values": [entry]}
    elif isinstance(entry, list) and column.categories is not None:
        entry = {"values": entry}
    require(entry, (dict,), "{low = 0, high = 9} or {values = [0, 1]}", where)
    require_known(entry, list(_KEYS), where)
    for key, value in entry.items():
        require(value, *_KEYS[key], f"{where}.{key}")
    for value in entry.get("values", ()):
        require(value, *VALUE, f"One of {where}.values")
    if "values" in entry and entry.keys() - {"values", "missing"}:
        raise BadInput(f"{where} has both a list of values and a range. Keep one.")
    if "values" not in entry and column.categories is not None:
        raise BadInput(f'{where} holds categories. List them, as in {{values = ["a", "b"]}}.')
    try:
        return OneOf(*entry.pop("values"), **entry) if "values" in entry else Range(**entry)
    except BadInput as error:
        raise BadInput(f"{where}: {error}") from error


def require(value: Any, types: tuple[type, ...], wanted: str, where: str) -> None:
    if type(value) not in types:  # isinstance would take `true` for a number
        raise BadInput(f"{where} is {value!r:.80}. Give {wanted}.")


def require_known(table: dict[str, Any], keys: Sequence[str], where: str) -> None:
    for key in table:
        if key not in keys:
            raise names.unknown(key, keys, where)
