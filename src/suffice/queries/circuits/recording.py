"""What the record of an answer about circuits says of its question."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from suffice.columns.domain import Domains
from suffice.columns.features import Features
from suffice.engines.units.subject import Subject
from suffice.models.exact import exact_number
from suffice.models.units import INNER
from suffice.records.encoding import Table
from suffice.records.source import Parts, Question, Source


def question(subject: Subject, sets: str, options: Mapping[str, Any]) -> Question | str:
    """Or why there can be no record. `sets` names the method of `Circuits` that took `options`."""
    if isinstance(setting := subject.setting, str):
        return setting
    copy, units, options = setting.decision.copy, subject.units, dict(options)
    schema, removed = copy.schema, setting.removed
    if "source" in options:
        options["source"] = Table(schema, schema.many(options["source"]).values)
    if "value" in options:
        options["value"] = exact_number(options["value"], "value")
    every = np.array_equal(units.usual, units.roles == INNER)
    claim = {
        "sets": sets,
        "options": options,
        "neurons": None if every else units.named(np.flatnonzero(units.usual)),
        "removed": removed if isinstance(removed, str) else Table(schema, removed),
        "inputs": None if setting.inputs is None else Table(schema, setting.inputs),
    }
    features = Features(schema, None, copy.model.read, copy.reading.importance)
    domains = setting.domains or Domains(schema, copy.model.grid, None, None, None, [])
    return Question(Source(Parts(setting.decision, features, domains, setting.data)), "", claim)
