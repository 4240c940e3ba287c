"""Which engine finds the circuits of which model."""

from __future__ import annotations

from typing import Any

from suffice.engines.units.subject import Subject


def subject_for(model: Any, inputs: Any, units: Any, **options: Any) -> Subject:
    from suffice.engines.neurons.subject import open_network

    return open_network(model, inputs, units, **options)
