"""Are the reason codes in use true, and if not, what do they lack?"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from suffice.answers.verdict import Audit
from suffice.budget import Budget, Limits
from suffice.columns.column import Name
from suffice.columns.containers import is_polars
from suffice.columns.features import as_list
from suffice.columns.schema import Rows
from suffice.errors import BadInput
from suffice.models.goal import Goal
from suffice.queries.context import Case, Context, Draft
from suffice.queries.sufficiency import claim, refute, with_witness
from suffice.search.shrink import shrink

_FIRST_COMPLETIONS, _MOST_COMPLETIONS = 100, 10_000
_TIME_FOR_COMPLETIONS = 0.5  # of the limit


class AuditClaims:
    def __init__(self, context: Context, rows: Rows, claimed: Any) -> None:
        self.context, self.question = context, context.question("audit")
        self.claims = [context.features.in_order(own, "claimed") for own in _by_row(rows, claimed)]
        data = np.empty((0, 0)) if context.data is None else context.data
        # Shuffled, so that the rows that there is time for are a fair sample.
        self.real = data[np.random.default_rng(0).permutation(len(data))[:_MOST_COMPLETIONS]]

    def __call__(self, case: Case, limits: Limits) -> Audit | Draft[Audit]:
        context, features, claimed = self.context, self.context.features, self.claims[case.at]
        domain, goal = context.domain(case), context.decision.other_than(case.outcome)
        probe, budget, held = (
            context.probe(case, domain, goal),
            Budget(limits),
            features.mask(claimed),
        )
        kept, tried = self._completions(case, features.columns_of(claimed), goal, budget)
        with budget.keeping_back(0.4):
            holds, change = refute(context, probe, held, budget)
        add: tuple[Name, ...] | None = () if holds else None
        minimal = bool(holds)
        if holds is False:
            order = features.order[~held[features.order]]
            enough = shrink(probe, np.ones_like(held), order, budget)
            add, minimal = features.named(enough.members & ~held), not len(enough.undecided)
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
            left = _TIME_FOR_COMPLETIONS * budget.limits.seconds - budget.elapsed
            count = int(np.clip(tried * left / (budget.elapsed + 1e-6), 0, _MOST_COMPLETIONS))
        return kept, tried


def _by_row(rows: Rows, claimed: Any) -> list[list[Any]]:
    """One list of names for all rows, a list for each, or a table with a code in each cell."""
    count = len(rows.values)
    by_label = isinstance(claimed, Mapping) or isinstance(rows.source, pd.DataFrame)
    if isinstance(claimed, Mapping):
        claimed = pd.Series(claimed, dtype=object)
    elif is_polars(claimed):  # Iterating would give its columns.
        claimed = claimed.rows()
    if isinstance(claimed, pd.Series | pd.DataFrame):
        if by_label and not claimed.index.equals(rows.index):
            if not (claimed.index.is_unique and rows.index.isin(claimed.index).all()):
                raise BadInput(
                    "claimed has another index than the rows, so they cannot be paired. "
                    "Give it the rows' index, or pass a list in the rows' order."
                )
            claimed = claimed.loc[rows.index]
        each = [as_list(own) for own in claimed.to_numpy(object)]
    else:
        each = as_list(claimed)
        if all(
            isinstance(own, Hashable) and not isinstance(own, tuple | frozenset) for own in each
        ):
            each = [each] * count
    if len(each) != count:
        raise BadInput(f"claimed has {len(each)} entries for {count} rows. Give one for each row.")
    return [[name for name in as_list(own) if pd.isna(name) is not True] for own in each]
