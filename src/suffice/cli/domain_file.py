"""Read the TOML file of `--domain` into the arguments of `Explainer` and `why_not`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from suffice.cli import toml_file as toml
from suffice.columns.column import Column, Name
from suffice.columns.features import Observed
from suffice.columns.values import Values
from suffice.errors import BadInput
from suffice.queries.constraints import Distance

COLUMN_LISTS = ("keep", "only_up", "only_down")
_SETTINGS = ("radius", "threshold", "tolerance", "classes")
_SECTIONS = ("domain", "groups", "why_not")
_PLAIN_ADVICE = {"target": toml.VALUE, "margin": toml.NUMBER, "allow_missing": toml.SWITCH}


@dataclass(frozen=True)
class DomainFile:
    domain: dict[Name, Values] = field(default_factory=dict)
    groups: dict[str, list[Name] | Observed] = field(default_factory=dict)
    advice: dict[str, Any] = field(default_factory=dict)
    radius: float | dict[Name, float] | None = None
    threshold: Any = None  # These three are checked against the model, as the options are.
    tolerance: Any = None
    classes: Any = None


def read_domain_file(path: Path, columns: Mapping[Name, Column]) -> DomainFile:
    with toml.opened(path) as document:
        return _interpret(document, columns)


def _interpret(document: dict[str, Any], columns: Mapping[Name, Column]) -> DomainFile:
    if "trust_pickle" in document:  # Such a file may have come with the pickle.
        raise BadInput("A file cannot vouch for a pickle. Give --trust-pickle yourself.")
    toml.require_known(document, (*_SECTIONS, *_SETTINGS), "The file")
    known = list(columns)
    domain, groups, advice = sections = [toml.section(document, name) for name in _SECTIONS]
    for name, section in zip(_SECTIONS, sections, strict=True):
        for setting in section.keys() & _SETTINGS:
            is_group = name == "groups" and isinstance(section[setting], list | dict)
            if not is_group and not (name == "domain" and isinstance(section[setting], dict)):
                raise BadInput(f"{setting} is inside [{name}]. Move it above the first section.")
    radius: float | dict[Name, float] | None = None
    if isinstance(stated := document.get("radius"), dict):
        radius = toml.by_name(stated, known, "radius", toml.amount)
    elif stated is not None:
        radius = toml.amount("radius", stated, "radius")
    return DomainFile(
        toml.by_name(domain, known, "domain", lambda c, *rest: toml.values(columns[c], *rest)),
        {name: _group(group, known, f"groups.{name}") for name, group in groups.items()},
        _advice(advice, columns, [*groups, *known]),
        radius,
        threshold=document.get("threshold"),
        tolerance=document.get("tolerance"),
        classes=document.get("classes"),
    )


def _group(entry: Any, known: Sequence[Name], where: str) -> list[Name] | Observed:
    if not isinstance(entry, dict):
        return toml.name_list(entry, known, where)
    toml.require_known(entry, ["observed"], where)
    return Observed(toml.name_list(entry.get("observed"), known, f"{where}.observed"))


def _advice(
    section: dict[str, Any], columns: Mapping[Name, Column], features: Sequence[Name]
) -> dict[str, Any]:
    def move(name: Name, entry: Any, where: str) -> Values | None:
        if entry == {}:
            return None
        if name not in columns:
            raise BadInput(f"{where} gives values to a group. Give them by column.")
        return toml.values(columns[name], entry, where)

    toml.require_known(section, (*COLUMN_LISTS, "change", "cost", *_PLAIN_ADVICE), "[why_not]")
    advice: dict[str, Any] = {}
    for key, entry in section.items():
        where = f"why_not.{key}"
        if key in _PLAIN_ADVICE:
            toml.require(entry, *_PLAIN_ADVICE[key], where)
            advice[key] = str(entry) if key == "target" else entry  # read as the option is
        elif key == "cost":
            advice[key] = _cost(entry, features, where)
        elif key == "change" and isinstance(entry, dict):
            advice[key] = toml.by_name(entry, features, where, move)
        else:
            advice[key] = toml.name_list(entry, features, where)
    return advice


def _cost(entry: Any, features: Sequence[Name], where: str) -> dict[Name, float] | Distance:
    if entry == "distance":
        return Distance()
    toml.require(entry, (dict,), '"distance", or costs by column, such as {a = 2}', where)
    if list(entry) == ["distance"] and isinstance(entry["distance"], dict):
        return Distance(toml.by_name(entry["distance"], features, f"{where}.distance", toml.amount))
    return toml.by_name(entry, features, where, toml.amount)
