"""The exact models over bits, as objects or as JSON that names their "type"."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from suffice.columns.column import BitColumns
from suffice.errors import UnsupportedModel
from suffice.models.bit_network import BitNetwork
from suffice.models.bits import BitModel
from suffice.models.link import Link
from suffice.models.perceptron import Perceptron
from suffice.readers.reading import Reading


def read_document(document: Mapping[str, Any]) -> Reading:
    kind = document["type"]
    if kind == "fbdd":
        from suffice.models.diagram import Diagram

        return read_object(Diagram(document["nodes"], document["root"], document["n_features"]))
    if kind == "perceptron":
        return read_object(Perceptron(document["weights"], document["bias"]))
    if kind == "mlp":
        return read_object(BitNetwork(document.get("weights"), document.get("biases")))
    known = 'The JSON models that are read have the type "fbdd", "perceptron" or "mlp".'
    raise UnsupportedModel(f"This model has the unknown type {kind!r:.60}. {known}")


def read_object(model: BitModel) -> Reading:
    return Reading(
        title=type(model).__name__,
        columns=BitColumns(model.n_features),
        scorer=model,
        link=Link(),
        classes=np.arange(2),
        importance=model.importance,
        original=model,
        boundary=model.boundary,
        has_chances=False,
    )
