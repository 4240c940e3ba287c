"""From what a person typed to the model's own names and labels."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Sequence
from typing import Any

from suffice.columns import names
from suffice.columns.values import plain
from suffice.errors import BadInput


def find(typed: str, known: Sequence[Any], where: str) -> Any:
    """The one known name that `typed` spells. An exact spelling wins over a loose one."""
    found = matches(typed, known)
    if not found:
        raise names.unknown(typed, known, where)
    if len(found) > 1:
        raise BadInput(
            f"{where} names {typed!r}, which could be any of {names.listed(found)}. "
            "Spell it exactly."
        )
    return found[0]


def find_all(lists: Iterable[str], known: Sequence[Any], where: str) -> list[Any]:
    """Each list is one whole name, or else names between commas, quoted as in a CSV file."""
    return [find(typed, known, where) for text in lists for typed in split(text, known, where)]


def new_names(lists: Iterable[str], where: str) -> list[str]:
    return [typed.strip() for text in lists for typed in split(text, (), where)]


def option(argument: str) -> str:
    return f"--{argument.replace('_', '-')}"


def assignment(text: str, known: Sequence[Any], where: str) -> tuple[Any, str | None]:
    """The two sides of NAME=VALUE, either of which may hold "=". Without a value, the text."""
    if "=" not in text or all(matches(name, known) for name in split(text, known, where)):
        return text, None
    signs = [at for at, letter in enumerate(text) if letter == "="]
    at = next((at for at in reversed(signs) if matches(text[:at], known)), signs[0])
    return find(text[:at], known, where), text[at + 1 :]


def split(text: str, known: Sequence[Any], where: str) -> list[str]:
    if matches(text, known):
        return [text]
    try:
        lines = list(csv.reader(text.splitlines(), skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise BadInput(
            f"{where} has a stray quote in {text!r}. Quote names as in a CSV file."
        ) from error
    return [typed for line in lines for typed in line if typed.strip()]


def matches(typed: str, known: Sequence[Any]) -> list[Any]:
    wanted = names.loose(typed)
    exact = [name for name in known if str(name) == typed]
    # Answers print the label 1.0 as 1, so both must be understood.
    found = exact or [name for name in known if wanted in map(names.loose, (name, plain(name)))]
    return list(dict.fromkeys(found))
