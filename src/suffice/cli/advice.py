"""From the typed constraints and costs of `why-not` to the arguments of `why_not`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from suffice.cli import numbers, spelling
from suffice.cli.domain_file import COLUMN_LISTS
from suffice.cli.subject import Subject
from suffice.columns.categories import spelled
from suffice.columns.column import Column, Name
from suffice.columns.values import OneOf, Values
from suffice.errors import BadInput
from suffice.queries.constraints import Distance


def from_options(typed: dict[str, Any], subject: Subject) -> dict[str, Any]:
    options = dict(typed)
    for name in typed.keys() & COLUMN_LISTS:
        options[name] = spelling.find_all(typed[name], subject.features, spelling.option(name))
    if "change" in typed:
        options["change"] = _changes(typed["change"], subject)
    if "cost" in typed:
        options["cost"] = _cost(typed["cost"], subject)
    return options


def _changes(texts: Sequence[str], subject: Subject) -> dict[Name, Values | None]:
    changes: dict[Name, Values | None] = {}
    for text in texts:
        name, values = spelling.assignment(text, subject.features, "--change")
        if values is None:
            changes |= dict.fromkeys(spelling.find_all([text], subject.features, "--change"))
        elif name not in subject.columns:
            raise BadInput(f"--change gives values to the group {name!r}. Give them by column.")
        elif changes.get(name) is not None:
            raise BadInput(f"--change gives values to {name!r} twice. List them in one option.")
        else:
            changes[name] = _values(values, subject.columns[name])
    return changes


def _values(text: str, column: Column) -> Values:
    known = column.categories
    listed = [typed.strip() for typed in spelling.split(text, known or (), "--change")]
    try:
        if known is not None:
            return OneOf(*(spelled(typed, known) for typed in listed))
        return numbers.span(text) if ".." in text else OneOf(*map(numbers.finite, listed))
    except ValueError:
        wanted = "a range such as 100..200, or numbers" if known is None else "categories"
        raise BadInput(
            f"--change has {text!r} for {column.name!r}. Give {wanted} between commas."
        ) from None


def _cost(texts: Sequence[str], subject: Subject) -> dict[Name, float] | Distance:
    """Beside the word "distance", the amounts are for each unit moved."""
    items = [item for text in texts for item in spelling.split(text, (), "--cost")]
    priced = [item for item in items if item.strip().lower() != "distance"]
    amounts = {}
    for item in priced:
        name, amount = spelling.assignment(item, subject.features, "--cost")
        try:
            amounts[name] = numbers.finite(amount or "")
        except ValueError:
            raise BadInput(f"--cost has {item!r}. Write distance, or COLUMN=NUMBER.") from None
    return amounts if priced == items else Distance(amounts)
