"""What the answers of one `Explainer` share, and what those of one query do."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from suffice.arrays import Floats
from suffice.columns.column import kinds_of
from suffice.columns.domain import Domains
from suffice.columns.features import Features
from suffice.decisions.decision import Decision
from suffice.readers.reading import Reading
from suffice.records import fingerprint
from suffice.records.encoding import encoded


class Parts(NamedTuple):
    decision: Decision
    features: Features
    domains: Domains
    data: Floats | None


class Source:
    """It costs nothing until a record is made. A pickle holds the `header`, and no model or row."""

    def __init__(self, parts: Parts) -> None:
        self.parts: Parts | None = parts

    def __getstate__(self) -> dict[str, Any]:
        return {"parts": None, "header": self.header}

    @cached_property
    def header(self) -> dict[str, Any]:
        assert self.parts is not None
        decision, _, _, data = self.parts
        reference = None
        if data is not None:
            digest = fingerprint.of_table(decision.copy.schema, data)
            reference = {"rows": len(data), "fingerprint": digest}
        model = described(decision.copy.reading)
        return {"model": model, "settings": _settings(self.parts), "reference": reference}


class Question(NamedTuple):
    source: Source
    kind: str  # of claim
    options: dict[str, Any]


def described(reading: Reading) -> dict[str, Any]:
    """With all that a reader learns from a table, so that the model can be read without it."""
    columns = kinds_of(reading.columns)
    bits = columns[0].is_bit
    return {
        "fingerprint": fingerprint.of_model(reading),
        "columns": list(range(len(reading.columns))) if bits else [c.name for c in columns],
        "categories": encoded({c.name: c.categories for c in columns if c.categories is not None}),
        "pandas_categories": [c.name for c in columns if c.dtype != "any"],
        "float32": [c.name for c in columns if c.single],
        "shape": encoded(reading.shape),
        "classes": encoded(reading.classes),
    }


def _settings(parts: Parts) -> dict[str, Any]:
    decision, features, domains, _ = parts
    names, threshold, radius = decision.copy.schema.names, None, None
    if cuts := decision.cuts:
        # A NumPy number's type decides how it compares with a float32.
        types = [cut.dtype.name if isinstance(cut, np.floating) else "float" for cut in cuts]
        threshold = {"class": decision.cut_class, "cuts": list(map(float, cuts)), "types": types}
    if domains.radius is not None:
        near = np.flatnonzero(np.isfinite(domains.radius)).tolist()
        radius = encoded({names[column]: domains.radius[column] for column in near})
    observed = {column for group in features.observed for column in group}
    groups = [
        {
            "name": encoded(name),
            "columns": [names[column] for column in columns],
            "observed": not observed.isdisjoint(columns),
        }
        for name, columns in (features.columns.items() if features.grouped else ())
        if [names[column] for column in columns] != [name] or columns[0] in observed
    ]
    return {
        "threshold": threshold,
        "tolerance": encoded(decision.tolerance),
        "classes": encoded(decision.classes),
        "groups": groups,
        "radius": radius,
        "stated": [names[column] for column in np.flatnonzero(domains.stated).tolist()],
    }
