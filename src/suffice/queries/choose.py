"""The query that a batch names, with its options."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

from suffice.answers.answer import Answer
from suffice.budget import TIME_LIMIT, Limits
from suffice.columns import names
from suffice.errors import BadInput
from suffice.queries.audit import AuditClaims
from suffice.queries.claims import CanFlip, IsBiased, IsNecessary, IsRedundant, IsSufficient
from suffice.queries.completions import CountCompletions
from suffice.queries.context import Context
from suffice.queries.contrasts import WhyNot
from suffice.queries.reasons import Why
from suffice.queries.relevance import FindRoles
from suffice.queries.reuse import Reuse
from suffice.queries.row_query import RowQuery
from suffice.workers.crew import worker_count

_QUERIES: dict[str, Callable[..., RowQuery[Any, Answer]]] = {
    "why": Why,
    "why_not": WhyNot,
    "is_sufficient": IsSufficient,
    "can_flip": CanFlip,
    "is_necessary": IsNecessary,
    "is_redundant": IsRedundant,
    "is_biased": IsBiased,
    "completions": CountCompletions,
    "features": FindRoles,
    "audit": AuditClaims,
}


class Asked(NamedTuple):
    query: RowQuery[Any, Answer]
    limits: Limits
    workers: int
    claimed: Any  # for an audit; it goes with the rows

    @staticmethod
    def of(context: Context, name: str, arguments: Mapping[str, Any]) -> Asked:
        options = dict(arguments)
        each_row = options.pop("time_limit", TIME_LIMIT), options.pop("effort", None)
        limits = Limits(*each_row, options.pop("total_time", None))
        workers = worker_count(options.pop("n_jobs", None))
        claimed = options.pop("claimed", None) if name == "audit" else None
        return Asked(_query(context, name, options), limits, workers, claimed)


def _query(context: Context, name: str, options: dict[str, Any]) -> RowQuery[Any, Answer]:
    if name not in _QUERIES:
        raise names.unknown(name, list(_QUERIES), "query")
    signature = _signature(name)
    try:
        signature.bind(context, **options)
    except TypeError as error:
        known = ["claimed"] * (name == "audit") + list(signature.parameters)[1:]
        raise BadInput(f"{name} takes {', '.join(known)}: {error}") from error
    query = _QUERIES[name](context, **options)
    query.reuse = Reuse(context)
    return query


@cache
def _signature(name: str) -> inspect.Signature:
    return inspect.signature(_QUERIES[name])
