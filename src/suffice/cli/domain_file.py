"""Read the TOML file of `--domain` into the arguments of `Explainer`."""

from __future__ import annotations

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from suffice.cli import spelling
from suffice.columns import names
from suffice.columns.column import Name
from suffice.columns.values import OneOf, Range, Values
from suffice.errors import BadInput

Entry = TypeVar("Entry")

_SETTINGS = ("radius", "threshold", "tolerance", "classes")
_SECTIONS = ("domain", "groups", *_SETTINGS)
_NUMBER = (int, float), "a number"
_SWITCH = (bool,), "true or false"
_KEYS = {
    "low": _NUMBER,
    "high": _NUMBER,
    "whole": _SWITCH,
    "missing": _SWITCH,
    "values": ((list,), "a list, such as [0, 1]"),
}


@dataclass(frozen=True)
class DomainFile:
    domain: dict[Name, Values] = field(default_factory=dict)
    groups: dict[str, list[Name]] = field(default_factory=dict)
    radius: float | dict[Name, float] | None = None
    threshold: Any = None  # These three are checked against the model, as the options are.
    tolerance: Any = None
    classes: Any = None


def read_domain_file(path: Path, columns: Sequence[Name]) -> DomainFile:
    try:
        return _interpret(tomllib.loads(path.read_text(encoding="utf-8-sig")), columns)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}. Check the path.") from error
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error
    except (ValueError, OverflowError, RecursionError) as error:
        raise BadInput(f"{path} is not valid TOML: {error}.") from error


def _interpret(document: dict[str, Any], columns: Sequence[Name]) -> DomainFile:
    if "trust_pickle" in document:  # Such a file may have come with the pickle.
        raise BadInput("A file cannot vouch for a pickle. Give --trust-pickle yourself.")
    _require_known(document, _SECTIONS, "The file")
    domain, groups = document.get("domain", {}), document.get("groups", {})
    for name, section, entry in ("domain", domain, dict), ("groups", groups, list):
        _require(section, (dict,), f"a section that starts with [{name}]", name)
        for setting in section.keys() & _SETTINGS:
            if type(section[setting]) is not entry:  # or else a column or group has that name
                raise BadInput(f"{setting} is inside [{name}]. Move it above the first section.")
    radius: float | dict[Name, float] | None = None
    if isinstance(stated := document.get("radius"), dict):
        radius = _by_column(stated, columns, "radius", _distance)
    elif stated is not None:
        radius = _distance(stated, "radius")
    return DomainFile(
        _by_column(domain, columns, "domain", _values),
        {name: _members(group, columns, f"groups.{name}") for name, group in groups.items()},
        radius,
        threshold=document.get("threshold"),
        tolerance=document.get("tolerance"),
        classes=document.get("classes"),
    )


def _by_column(
    section: dict[str, Any], columns: Sequence[Name], where: str, read: Callable[[Any, str], Entry]
) -> dict[Name, Entry]:
    entries: dict[Name, Entry] = {}
    for typed, entry in section.items():
        if (name := spelling.find(typed, columns, f"[{where}]")) in entries:
            raise BadInput(f"[{where}] names the column {name!r} twice. Keep one.")
        entries[name] = read(entry, f"{where}.{typed}")
    return entries


def _values(entry: Any, where: str) -> Values:
    _require(entry, (dict,), "{low = 0, high = 9} or {values = [0, 1]}", where)
    _require_known(entry, list(_KEYS), where)
    for key, value in entry.items():
        _require(value, *_KEYS[key], f"{where}.{key}")
    for value in entry.get("values", ()):
        _require(value, (int, float, str, bool), "a number or a category", f"One of {where}.values")
    if "values" in entry and entry.keys() - {"values", "missing"}:
        raise BadInput(f"{where} has both a list of values and a range. Keep one.")
    try:
        return OneOf(*entry.pop("values"), **entry) if "values" in entry else Range(**entry)
    except BadInput as error:
        raise BadInput(f"{where}: {error}") from error


def _distance(entry: Any, where: str) -> float:
    _require(entry, *_NUMBER, where)
    return float(entry)


def _members(group: Any, columns: Sequence[Name], where: str) -> list[Name]:
    _require(group, (list,), 'a list of columns, such as ["a", "b"]', where)
    return [spelling.find(str(typed), columns, where) for typed in group]


def _require(value: Any, types: tuple[type, ...], wanted: str, where: str) -> None:
    if type(value) not in types:  # isinstance would take `true` for a number
        raise BadInput(f"{where} is {value!r}. Give {wanted}.")


def _require_known(table: dict[str, Any], keys: Sequence[str], where: str) -> None:
    for key in table:
        if key not in keys:
            raise names.unknown(key, keys, where)
