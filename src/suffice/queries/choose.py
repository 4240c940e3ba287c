"""The query that a batch names, with its options."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from suffice.answers.answer import Answer
from suffice.columns import names
from suffice.errors import BadInput
from suffice.queries.audit import AuditClaims
from suffice.queries.claims import CanFlip, IsBiased, IsNecessary, IsRedundant, IsSufficient
from suffice.queries.completions import CountCompletions
from suffice.queries.context import Context
from suffice.queries.contrasts import WhyNot
from suffice.queries.reasons import Why
from suffice.queries.relevance import FindRoles
from suffice.queries.row_query import RowQuery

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


def query_for(context: Context, name: str, options: dict[str, Any]) -> RowQuery[Any, Answer]:
    """What an audit's rows claim comes with the rows, and is no option."""
    if name not in _QUERIES:
        raise names.unknown(name, list(_QUERIES), "query")
    signature = _signature(name)
    try:
        signature.bind(context, **options)
    except TypeError as error:
        known = ["claimed"] * (name == "audit") + list(signature.parameters)[1:]
        raise BadInput(f"{name} takes {', '.join(known)}: {error}") from error
    return _QUERIES[name](context, **options)


@cache
def _signature(name: str) -> inspect.Signature:
    return inspect.signature(_QUERIES[name])
