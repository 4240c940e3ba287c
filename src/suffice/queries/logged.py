"""Check our decisions against those that production logged."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from suffice.columns.features import as_list
from suffice.columns.values import show
from suffice.decisions.decision import Decision
from suffice.errors import BadInput
from suffice.queries.context import Block

_LOGGED_PRECISION = 1e-6  # relative; a log often holds a prediction as a float32
WAY_OUT = "Check that the model, its threshold and the row are those that were used."


def differences(
    decision: Decision, outcomes: NDArray[Any], logged: Sequence[Any]
) -> Iterator[tuple[int, str]]:
    """The place of each row that differs, and how it does."""
    for at, (outcome, theirs) in enumerate(zip(outcomes.tolist(), logged, strict=True)):
        if not _same(ours := decision.label(outcome), theirs, decision.tolerance):
            yield at, f"the log says {show(theirs)}, and the model gives {show(ours)}"


def check(decision: Decision, block: Block, decisions: Any) -> None:
    """`decisions` has one for each row, or names the column of the rows that holds them."""
    rows = block.rows
    if isinstance(decisions, str):
        if not (isinstance(rows.source, pd.DataFrame) and decisions in rows.source):
            raise BadInput(
                f"decisions is {decisions!r}, and the rows have no such column. Name one, or give "
                "the logged decision of each row."
            )
        decisions = rows.source[decisions]
    decisions = rows.paired(decisions, "decisions")
    if hasattr(decisions, "shape") and not decision.tuples:  # It may stand in a column.
        decisions = np.asarray(decisions, object).ravel()
    logged = as_list(decisions.to_numpy() if isinstance(decisions, pd.DataFrame) else decisions)
    if len(logged) != len(block):
        raise BadInput(
            f"decisions has {len(logged)} entries for {len(block)} rows. Give one for each row."
        )
    if found := list(differences(decision, block.outcomes, logged)):
        at, how = found[0]
        raise BadInput(
            f"The logged decision differs from the model's for {len(found):,} of {len(block):,} "
            f"rows. For {rows.label(at)}, {how}. {WAY_OUT}"
        )


def _same(ours: Any, theirs: Any, tolerance: float | None) -> bool:
    if isinstance(ours, tuple):
        each = as_list(theirs)
        pairs = zip(ours, each, strict=False)
        return len(each) == len(ours) and all(_same(a, b, tolerance) for a, b in pairs)
    if tolerance is None:
        return (same := ours == theirs) is True or same is np.True_
    allowed = tolerance + _LOGGED_PRECISION * abs(ours)
    return isinstance(theirs, Real) and bool(abs(theirs - ours) <= allowed)
