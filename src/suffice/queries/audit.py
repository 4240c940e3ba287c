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
from suffice.queries.context import Case, Context, Draft
from suffice.queries.sufficiency import claim, refute, with_witness
from suffice.search.shrink import shrink

_MOST_COMPLETIONS = 10_000


class AuditClaims:
    def __init__(self, context: Context, rows: Rows, claimed: Any) -> None:
        self.context = context
        self.claims = [context.features.in_order(own, "claimed") for own in _by_row(rows, claimed)]
        self.real = data = context.data
        if data is not None and len(data) > _MOST_COMPLETIONS:
            self.real = data[np.random.default_rng(0).permutation(len(data))[:_MOST_COMPLETIONS]]

    def __call__(self, case: Case, limits: Limits) -> Audit | Draft[Audit]:
        context, features, claimed = self.context, self.context.features, self.claims[case.at]
        domain, goal = context.domain(case), context.decision.other_than(case.outcome)
        probe, budget, held = (
            context.probe(case, domain, goal),
            Budget(limits),
            features.mask(claimed),
        )
        share = None
        if self.real is not None:
            completions, columns = self.real.copy(), features.columns_of(claimed)
            completions[:, columns] = case.values[columns]
            outcomes, counts = np.unique(context.decision.outcomes(completions), return_counts=True)
            kept = [not goal.accepts(outcome) for outcome in outcomes.tolist()]
            share = float(counts[kept].sum() / len(completions))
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
            share=share,
            share_rows=0 if self.real is None else len(self.real),
            share_is_sampled=self.real is not context.data,
            **claim(context, case, claimed),
            **context.basics(domain, budget),
        )
        return with_witness(context, case, goal, change, answer) if holds is False else answer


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
