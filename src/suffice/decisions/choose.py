"""From `threshold`, `tolerance` and `classes` to a decision."""

from __future__ import annotations

from functools import partial
from typing import Any

from suffice.columns.values import show
from suffice.decisions.classes import Bands, OwnClasses
from suffice.decisions.decision import Decision
from suffice.decisions.exact_tolerance import ExactTolerance
from suffice.decisions.settings import settle
from suffice.decisions.tolerance import Tolerance
from suffice.decisions.tuples import Tuples
from suffice.models.exact import ExactModel, exact_number
from suffice.readers.copy import Copy


def choose(copy: Copy, threshold: Any, tolerance: Any, classes: Any) -> Decision:
    if exact := isinstance(copy.model, ExactModel) and tolerance is not None:
        tolerance = exact_number(tolerance, "tolerance")
    settings = settle(copy.reading, threshold, tolerance, classes)
    if isinstance(copy.model, ExactModel) and copy.score_count > 1:
        return Tuples(copy, copy.model, tolerance, classes)
    if settings.tolerance is not None:
        return ExactTolerance(copy, tolerance) if exact else Tolerance(copy, settings.tolerance)
    assert settings.classes is not None
    cuts, label = list(settings.cuts), settings.label
    if not cuts:
        assert copy.reading.classes is not None
        return OwnClasses(copy, copy.reading.classes, settings.classes)
    # One cut picks between the model's own two classes, which keep their order.
    order = [1, 0] if label == 0 and len(cuts) == 1 else list(range(len(cuts) + 1))
    bands = Bands(copy, label, cuts, order, settings.classes)
    if classes is None and (label is None or len(cuts) > 1):
        bands.describe = bands.tell = partial(_numbered_band, cuts)
    return bands


def _numbered_band(cuts: list[float], band: int) -> str:
    """A bare number would read as a regressor's prediction."""
    ends = [f"from {show(cuts[band - 1])}"] if band else []
    ends += [f"below {show(cuts[band])}"] if band < len(cuts) else []
    return f"band {band} ({', '.join(ends)})"
