"""The model that a command asks about, with its domain and its decision."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from suffice.cli import deciding
from suffice.cli.domain_file import DomainFile, read_domain_file
from suffice.cli.reading import read_model
from suffice.columns.column import Column, Name
from suffice.explainer import Explainer
from suffice.readers.reading import Reading


@dataclass(frozen=True)
class Subject:
    reading: Reading
    seen: pd.DataFrame | None
    columns: dict[Name, Column]
    stated: DomainFile
    settings: dict[str, Any]  # the options, or else the file's keys of the same names
    outcomes: list[Any] | None

    @property
    def features(self) -> list[Name]:
        return [*self.stated.groups, *self.columns]

    def explainer(self) -> Explainer:
        domain, groups = self.stated.domain, self.stated.groups
        return Explainer(self.reading, self.seen, domain=domain, groups=groups, **self.settings)


def load(
    *,
    model: Path,
    reference: Path | None,
    domain: Path | None,
    radius: float | None,
    threshold: str | None,
    tolerance: float | None,
    classes: tuple[str, ...],
    trust_pickle: bool,
    **others: Any,
) -> tuple[Subject, dict[str, Any]]:
    """The subject, and those of the other options that were given."""
    reading, seen = read_model(model, reference, trust_pickle)
    columns = {column.name: column for column in reading.columns}
    stated = DomainFile() if domain is None else read_domain_file(domain, columns)
    settings, outcomes = deciding.interpret(reading, stated, threshold, tolerance, classes)
    settings["radius"] = stated.radius if radius is None else radius
    given = {name: v for name, v in others.items() if v is not False and v not in (None, ())}
    return Subject(reading, seen, columns, stated, settings, outcomes), given
