"""The network and the tables of `suffice circuit`, as `Circuits` takes them."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import pandas as pd

from suffice.circuits import Circuits
from suffice.cli.reading import check_rows, read_rows
from suffice.cli.subject import load
from suffice.errors import BadInput


def open_network(typed: dict[str, Any]) -> tuple[Circuits, dict[str, Any]]:
    """With the options again, in which each table has been read."""
    names = "reference", "domain", "radius", "threshold", "tolerance", "trust_pickle"
    own: dict[str, Any] = {name: typed.get(name) for name in names}
    subject, _ = load(model=Path(typed["model"]), classes=typed.get("classes", ()), **own)
    if subject.stated.groups:
        raise BadInput("Circuits take no groups of columns. Remove them from the --domain file.")

    def table(path: Path) -> pd.DataFrame:
        check_rows(rows := read_rows(path, subject.reading), subject.reading, path)
        return rows

    read = typed | {name: table(path) for name, path in tables(typed).items()}
    if "rows" in typed:
        read["data"] = read["data"].iloc[row_numbers(typed["rows"], len(read["data"]))]
    options: dict[str, Any] = {n: read[n] for n in read.keys() & {"units", "removed", "held_out"}}
    if isinstance(word := options.get("removed"), str):
        options["removed"] = word.lower()
    options |= {"data": subject.seen, "domain": subject.stated.domain or None, **subject.settings}
    return Circuits(subject.reading, read.get("data"), **options), read


def tables(typed: dict[str, Any]) -> dict[str, Path]:
    names = ["data", "held_out", "source", "off"]
    names += ["removed"] * (typed.get("removed", "zero").lower() not in ("zero", "mean"))
    return {name: Path(typed[name]) for name in names if name in typed}


def row_numbers(text: str, count: int) -> list[int]:
    numbers: list[int] = []
    for part in text.split(","):
        if not (found := re.fullmatch(r"\s*(\d{1,18})\s*(?:(?:\.\.|-)\s*(\d{1,18})\s*)?", part)):
            raise BadInput(f"--rows has {part!r:.40}. Give numbers and ranges, such as 0..19,25.")
        first, last = int(found[1]), int(found[2] or found[1])
        if not first <= last < count:
            raise BadInput(f"--rows has {part.strip()}. Give rows from 0 up to {count - 1}.")
        numbers += range(first, last + 1)
    return numbers
