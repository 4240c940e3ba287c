"""The limits of a report's searches, which share one total time."""

from __future__ import annotations

from collections.abc import Iterator
from time import perf_counter
from typing import Any

from suffice.budget import Limits
from suffice.columns.schema import Rows
from suffice.explainer import Explainer

_VALUES_AT_ONCE = 400_000  # A batch with a total time holds all its answers until it ends.


class Asking:
    """Each question takes at most a `share` of the time that is left."""

    def __init__(
        self,
        explainer: Explainer,
        rows: Rows,
        time_limit: float | None,
        effort: int | None,
        total_time: float | None,
        **batch: Any,
    ) -> None:
        self.explainer, self._rows, self._batch = explainer, rows, batch
        self.seconds, self.effort = Limits(time_limit, effort).seconds, effort
        self.total = Limits(None, None, total_time).total
        self._started = perf_counter()

    def _seconds(self, share: float) -> float:
        return share * max(self.total - (perf_counter() - self._started), 0.0)

    def limits(self, share: float) -> dict[str, Any]:
        """For a single question."""
        return {"time_limit": min(self.seconds, self._seconds(share)), "effort": self.effort}

    def each_row(self, query: str, share: float, **options: Any) -> Iterator[Any]:
        (count, columns), source = self._rows.values.shape, self._rows.source
        step, ends = max(_VALUES_AT_ONCE // columns, 1), perf_counter() + self._seconds(share)
        options |= self._batch | {"time_limit": self.seconds, "effort": self.effort}
        for first in range(0, count, step):
            part = min(step / (count - first), 1.0)
            options["total_time"] = part * max(ends - perf_counter(), 0.0)
            rows = (
                source if count <= step else getattr(source, "iloc", source)[first : first + step]
            )
            yield from self.explainer.stream(rows, query, **options)
