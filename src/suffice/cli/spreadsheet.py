"""Answers as lines of a CSV file in which a spreadsheet finds no formula."""

from __future__ import annotations

import csv
import io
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
from suffice.columns.values import plain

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
    fields = answer.summary()
    if isinstance(answer, Reason):
        own = answer.own_values.get() if answer.own_values else {}
        fields["conditions"] = _conditions(answer, answer.conditions, own)
        fields |= {"ranked": answer.ranked} if ranked else {}
    elif isinstance(answer, Contrast):
        new = {name: both[1] for name, both in (answer.changes or {}).items()}
        fields["changes"] = _changes(answer.changes)
        fields["conditions"] = _conditions(answer, answer.conditions, new)
        fields["original_prediction"] = answer.original_prediction
    elif isinstance(answer, Verdict):
        fields["witness"] = _witness(answer, answer)
        fields["witness_prediction"] = answer.witness_prediction
        if answer.shown:
            fields["witness_prediction"] = tuple(one.prediction for one in answer.shown)
    return [fields]


def line(values: Iterable[Any]) -> str:
    return _joined(map(_safe, values))


def _conditions(answer: Answer, held: Mapping[Name, Any] | None, around: Mapping[Name, Any]) -> str:
    return " and ".join(
        condition(name, values, answer.domain[name], around.get(name))
        for name, values in (held or {}).items()
    )


def _witness(answer: Answer, of: Verdict | Role) -> str | tuple[str, ...]:
    if of.shown:
        return tuple(_conditions(answer, one.values, {}) for one in of.shown)
    return _changes(of.changed.changes if of.changed else None)


def _changes(changes: Mapping[Name, tuple[Any, Any]] | None) -> str:
    return " and ".join(change(name, *both) for name, both in (changes or {}).items())


def _safe(value: Any) -> Any:
    value = _joined(value) if isinstance(value, tuple) else plain(value)
    return _FORMULA_START.sub("'", value) if isinstance(value, str) else value


def _joined(values: Iterable[Any]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerow(values)  # Its own line ending makes it quote both CR and LF.
    return buffer.getvalue().removesuffix("\r\n")
