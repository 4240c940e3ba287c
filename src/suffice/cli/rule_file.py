"""Read the TOML file of `--rule` into the arguments of `implies`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from suffice.cli import deciding
from suffice.cli import toml_file as toml
from suffice.columns.column import Column, Name
from suffice.columns.values import Values
from suffice.errors import BadInput


def read_rule_file(
    path: Path, columns: Mapping[Name, Column], outcomes: Sequence[Any] | None
) -> tuple[dict[Name, Values], Any]:
    with toml.opened(path) as document:
        toml.require_known(document, ("prediction", "conditions"), "The file")
        if "prediction" not in document:
            raise BadInput('Say what the rule predicts, above [conditions]: prediction = "bad".')
        toml.require(document["prediction"], *toml.VALUE, "prediction")
        conditions = toml.by_name(
            toml.section(document, "conditions"),
            list(columns),
            "conditions",
            lambda name, entry, where: toml.values(columns[name], entry, where),
        )
        return conditions, deciding.target(str(document["prediction"]), outcomes, "prediction")
