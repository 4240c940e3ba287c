"""Answers as lines of a CSV file in which a spreadsheet finds no formula."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from suffice.answers.answer import Answer
from suffice.answers.contrast import Contrast
from suffice.answers.reason import Reason
from suffice.answers.roles import Role, Roles
from suffice.answers.verdict import Verdict
from suffice.answers.wording import change, condition
from suffice.columns.column import Name
from suffice.columns.values import Range, plain

# A spreadsheet that is set to split at semicolons or tabs starts a cell after each of them too.
_FORMULA_START = re.compile(r'^(?=[\t\r])|(?:^|(?<=[;\t\r\n]))(?=[ "]*[-=+@])')


def records(answer: Answer, *, ranked: bool) -> list[dict[str, Any]]:
    """The cells of each line. Every answer of one query has the same keys."""
    if isinstance(answer, Roles):
        return [
            {"feature": name, "status": role.status, "complete": role.complete}
            | {"prediction": answer.prediction, "witness": _witness(answer, role)}
            for name, role in answer.roles.items()
        ]
    return [fields(answer, ranked=ranked)]


def fields(answer: Answer, *, ranked: bool) -> dict[str, Any]:
    """The cells of one line for the whole answer."""
    cells = answer.summary()
    if isinstance(answer, Reason):
        own = answer.own_values.get() if answer.own_values else {}
        cells["conditions"] = _conditions(answer, answer.conditions, own)
        cells |= {"ranked": answer.ranked} if ranked else {}
    elif isinstance(answer, Contrast):
        new = {name: both[1] for name, both in (answer.changes or {}).items()}
        cells["changes"] = _changes(answer.changes)
        cells["conditions"] = _conditions(answer, answer.conditions, new)
        cells["original_prediction"] = answer.original_prediction
    elif isinstance(answer, Verdict):
        cells["witness"] = _witness(answer, answer)
        cells["witness_prediction"] = answer.witness_prediction
        if answer.shown:
            cells["witness_prediction"] = tuple(one.prediction for one in answer.shown)
    return cells


def line(values: Iterable[Any]) -> str:
    return ",".join(map(_cell, values))


def id_cell(id: str | None) -> str:
    """A negative whole number is no formula, and a program will want to join on it."""
    return id if id and id.removeprefix("-").isdecimal() else _cell(id)


def _conditions(answer: Answer, held: Mapping[Name, Any] | None, around: Mapping[Name, Any]) -> str:
    return " and ".join(
        [
            condition(name, own, answer.domain[name], around.get(name))
            if type(own) is Range
            else condition(name, own)
            for name, own in (held or {}).items()
        ]
    )


def _witness(answer: Answer, of: Verdict | Role) -> str | tuple[str, ...]:
    if of.shown:
        return tuple(_conditions(answer, one.values, {}) for one in of.shown)
    return _changes(of.changed.changes if of.changed else None)


def _changes(changes: Mapping[Name, tuple[Any, Any]] | None) -> str:
    return " and ".join(change(name, *both) for name, both in (changes or {}).items())


def _cell(value: Any) -> str:
    """By hand, since the csv module takes a fifth as long over a line as an easy search does."""
    if (kind := type(value)) is int or kind is bool:
        return str(value)
    if kind is not str:
        value = _joined(value) if isinstance(value, tuple) else plain(value)
        if not isinstance(value, str):
            return "" if value is None else str(value)
    if value[:1] in ' "-=+@' or ";" in value or "\t" in value or "\r" in value or "\n" in value:
        value = _FORMULA_START.sub("'", value)
    return _quoted(value)


def _joined(values: tuple[Any, ...]) -> str:
    text = " ".join(texts := list(map(str, values)))
    return ",".join(texts if _quoted(text) is text else map(_quoted, texts))


def _quoted(text: str) -> str:
    if "," in text or '"' in text or "\n" in text or "\r" in text:
        return '"' + text.replace('"', '""') + '"'
    return text
