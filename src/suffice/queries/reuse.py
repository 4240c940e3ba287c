"""One search for all the rows that the model and the domain cannot tell apart."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from suffice.arrays import Bools
from suffice.budget import Budget
from suffice.columns.domain import Domain
from suffice.engines.protocol import Probe
from suffice.queries.context import Case, Context

Sets = TypeVar("Sets")

_MOST_BYTES = 2**24
_BYTES_BESIDE_A_ROW = 700  # the key, the result and their place in the dict


class Reuse:
    """Remembers sets of features, for one query with its options; without a context, nothing."""

    def __init__(self, context: Context | None = None) -> None:
        self._context = context
        self._known: dict[Hashable, tuple[Any, int]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Reuse, (self._context,)

    def sets(
        self,
        case: Case,
        domain: Domain,
        budget: Budget,
        search: Callable[[], Sets],
        part: Hashable = "",
    ) -> Sets:
        """What `search` finds, or found for a like row. The caller must not change it.

        `part` tells the searches apart, where a query has several.
        """
        if (context := self._context) is None:
            return search()
        usual, engine = context.domains.usual, context.engine
        # Any other domain was made from the row's own values, by a radius, constraint or stretch.
        shared = domain is usual or domain is usual.without_missing
        like = engine.likeness(case.values, case.digest) if shared else case.values.tobytes()
        key = like, shared, part, case.outcome, case.claim, budget.limits.seconds
        if (known := self._known.get(key)) is not None:
            budget.spent += known[1]  # so that what follows has the same effort left
            found: Sets = known[0]
            return found
        before, found = budget.spent, search()
        if len(self._known) * (_BYTES_BESIDE_A_ROW + len(like)) > _MOST_BYTES:
            self._known = {}
        self._known[key] = found, budget.spent - before
        return found

    def refuted(
        self,
        case: Case,
        domain: Domain,
        budget: Budget,
        probe: Probe,
        search: Callable[[], tuple[Sets, Bools | None]],
    ) -> tuple[Sets, Bools | None]:
        """Likewise, where `search` also gives a set for which `probe` is to have a witness."""
        if self._context is None or not probe.shares_witnesses:
            return search()

        def with_cells() -> tuple[Sets, Bools | None, object]:
            found, held = search()
            return found, held, None if held is None else probe.witness_cells(held)

        found, held, cells = self.sets(case, domain, budget, with_cells)
        if held is not None:
            probe.adopt_witness(held, cells)
        return found, held
