"""Proofs about what a model does: which inputs force a prediction, and what flips it."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from suffice.errors import BadInput, SufficeError, Undecided, UnsupportedModel

if TYPE_CHECKING:
    from suffice.answers.circuit import Circuit, Count
    from suffice.answers.contrast import Contrast
    from suffice.answers.reason import Reason
    from suffice.answers.roles import Roles
    from suffice.answers.share import Share
    from suffice.answers.verdict import Verdict
    from suffice.circuits import Circuits, HeldOut
    from suffice.columns.features import Observed
    from suffice.columns.patches import patches
    from suffice.columns.values import OneOf, Range
    from suffice.engines.units.criteria import KL, LogitDifference
    from suffice.engines.units.subject import Mean
    from suffice.explainer import Explainer
    from suffice.models.diagram import Diagram
    from suffice.models.perceptron import Perceptron
    from suffice.queries.constraints import Distance
    from suffice.reports.making import Report, report
    from suffice.verification.findings import Verification
    from suffice.verification.verify import verify

__all__ = [
    "KL",
    "BadInput",
    "Circuit",
    "Circuits",
    "Contrast",
    "Count",
    "Diagram",
    "Distance",
    "Explainer",
    "HeldOut",
    "LogitDifference",
    "Mean",
    "Observed",
    "OneOf",
    "Perceptron",
    "Range",
    "Reason",
    "Report",
    "Roles",
    "Share",
    "SufficeError",
    "Undecided",
    "UnsupportedModel",
    "Verdict",
    "Verification",
    "patches",
    "report",
    "verify",
]

# Imported on first use, so that `suffice --help` does not wait for pandas and numba.
_HOMES = {
    "Circuit": "answers.circuit",
    "Circuits": "circuits",
    "Contrast": "answers.contrast",
    "Count": "answers.circuit",
    "Diagram": "models.diagram",
    "Distance": "queries.constraints",
    "Explainer": "explainer",
    "HeldOut": "circuits",
    "KL": "engines.units.criteria",
    "LogitDifference": "engines.units.criteria",
    "Mean": "engines.units.subject",
    "Observed": "columns.features",
    "OneOf": "columns.values",
    "Perceptron": "models.perceptron",
    "Range": "columns.values",
    "Reason": "answers.reason",
    "Report": "reports.making",
    "Roles": "answers.roles",
    "Share": "answers.share",
    "Verdict": "answers.verdict",
    "Verification": "verification.findings",
    "patches": "columns.patches",
    "report": "reports.making",
    "verify": "verification.verify",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'suffice' has no attribute {name!r}")
    return getattr(importlib.import_module(f"suffice.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
