"""Are the reason codes in use true, and if not, what do they lack?"""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from suffice.answers.verdict import Audit
from suffice.arrays import Floats
from suffice.budget import Budget, Limits
from suffice.columns.column import Name
from suffice.columns.containers import is_polars
from suffice.columns.domain import Domain
from suffice.columns.features import as_list
from suffice.columns.schema import Rows
from suffice.engines.protocol import Change
from suffice.errors import BadInput
from suffice.models.goal import Goal
from suffice.queries.context import Case, Context, Draft
from suffice.queries.row_query import RowQuery
from suffice.queries.sufficiency import claim, refute, with_witness
from suffice.search.shrink import shrink

_FIRST_COMPLETIONS, _MOST_COMPLETIONS = 100, 10_000
_TIME_FOR_COMPLETIONS = 0.5  # of the limit


class _Finding(NamedTuple):
    holds: bool | None
    change: Change
    add: tuple[Name, ...] | None
    minimal: bool
    kept: int
    tried: int


def real_rows(data: Floats, count: int) -> Floats:
    """Shuffled, so that the rows that there is time for are a fair sample. Records rely on how."""
    return data[np.random.default_rng(0).permutation(len(data))[:count]]


class AuditClaims(RowQuery[_Finding, Audit]):
    """Each case brings its own claim."""

    def __init__(self, context: Context) -> None:
        self.context, self.question = context, context.question("audit")
        data = np.empty((0, 0)) if context.data is None else context.data
        self.real = real_rows(data, _MOST_COMPLETIONS)

    def search(self, case: Case, domain: Domain, limits: Limits) -> tuple[_Finding, Budget]:
        context, features, claimed = self.context, self.context.features, case.claim or ()
        goal, held = context.decision.other_than(case.outcome), features.mask(claimed)
        probe, budget = context.probe(case, domain, goal), Budget(limits)
        real = partial(self._completions, case, features.columns_of(claimed), goal, budget)
        kept, tried = self.reuse.sets(case, domain, budget, real, "share")
        reusing = partial(self.reuse.refuted, case, domain, budget, probe)
        with budget.keeping_back(0.4):
            holds, change = refute(context, probe, held, budget, reusing)
        add: tuple[Name, ...] | None = () if holds else None
        minimal = bool(holds)
        if holds is False:
            order = features.order[~held[features.order]]
            find = partial(shrink, probe, np.ones_like(held), order, budget)
            enough = self.reuse.sets(case, domain, budget, find, "add")
            add, minimal = features.named(enough.members & ~held), not len(enough.undecided)
        return _Finding(holds, change, add, minimal, kept, tried), budget

    def finish(
        self, case: Case, domain: Domain, found: _Finding, budget: Budget
    ) -> Audit | Draft[Audit]:
        context, claimed = self.context, case.claim or ()
        holds, change, add, minimal, kept, tried = found
        goal = context.decision.other_than(case.outcome)
        answer = Audit(
            holds=holds,
            complete=minimal,
            add=add,
            add_is_minimal=minimal,
            share=kept / tried if tried else None,
            share_rows=tried,
            share_is_sampled=context.data is not None and tried < len(context.data),
            **claim(context, case, claimed),
            **context.basics(domain, budget, self.question),
        )
        return with_witness(context, case, goal, change, answer) if holds is False else answer

    def _completions(
        self, case: Case, columns: list[int], goal: Goal, budget: Budget
    ) -> tuple[int, int]:
        """How many real rows keep the prediction given these columns, and how many were tried."""
        kept, tried, count = 0, 0, _FIRST_COMPLETIONS
        while count and len(rows := self.real[tried : tried + count].copy()):
            rows[:, columns] = case.values[columns]
            outcomes, counts = np.unique(self.context.decision.outcomes(rows), return_counts=True)
            kept += int(counts[[not goal.accepts(outcome) for outcome in outcomes.tolist()]].sum())
            tried += len(rows)
            left = _TIME_FOR_COMPLETIONS * budget.seconds - budget.elapsed
            count = int(np.clip(tried * left / (budget.elapsed + 1e-6), 0, _MOST_COMPLETIONS))
        return kept, tried


def claims_by_row(context: Context, rows: Rows, claimed: Any) -> NDArray[np.object_]:
    """One list of names for all rows, a list for each, or a table with a code in each cell."""
    if claimed is None:
        raise BadInput("audit takes claimed: the features that are said to suffice.")
    count = len(rows.values)
    if is_polars(claimed):  # Iterating would give its columns.
        claimed = claimed.rows()
    claimed = rows.paired(claimed, "claimed")
    if isinstance(claimed, pd.Series | pd.DataFrame):
        each = [as_list(own) for own in claimed.to_numpy(object)]
    else:
        each = as_list(claimed)
        if all(
            isinstance(own, Hashable) and not isinstance(own, tuple | frozenset) for own in each
        ):
            each = [each] * count
    if len(each) != count:
        raise BadInput(f"claimed has {len(each)} entries for {count} rows. Give one for each row.")
    named = ([name for name in as_list(own) if pd.isna(name) is not True] for own in each)
    return np.fromiter((context.features.in_order(own, "claimed") for own in named), object, count)
