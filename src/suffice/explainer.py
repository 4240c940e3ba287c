"""The entry point for questions about a model's inputs: rows in, answers out."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from suffice.answers.answer import Answer
from suffice.answers.contrast import Contrast
from suffice.answers.reason import Reason
from suffice.answers.verdict import Verdict
from suffice.budget import TIME_LIMIT, Limits
from suffice.columns import names
from suffice.columns.column import Name
from suffice.columns.domain import Domains
from suffice.columns.features import Features
from suffice.columns.schema import Rows
from suffice.columns.values import Values
from suffice.engines.ensemble.engine import EnsembleEngine
from suffice.errors import BadInput
from suffice.progress import with_progress
from suffice.queries import batch
from suffice.queries.context import Context, Result
from suffice.queries.contrasts import WhyNot
from suffice.queries.reasons import Why
from suffice.queries.sufficiency import IsSufficient
from suffice.readers.copy import Copy
from suffice.readers.load import read
from suffice.readers.reading import Reading
from suffice.readers.self_check import self_check
from suffice.search.hitting import load_kernels

_QUERIES: dict[str, Callable[..., batch.Query[Answer]]] = {
    "why": Why,
    "why_not": WhyNot,
    "is_sufficient": IsSufficient,
}


class Explainer:
    """Proofs about one fitted model, or the one saved at a path.

    `data` sets the values that a freed column may take, and `domain` overrides it. `radius` keeps
    freed numbers near the row. `groups` names columns that are fixed or freed together.

    Every query takes `time_limit`, in seconds a row, and `effort`, in search steps a row.
    """

    def __init__(
        self,
        model: Any,
        data: Any = None,
        *,
        domain: Values | Mapping[Any, Values] | None = None,
        radius: float | Mapping[Any, float] | None = None,
        groups: Mapping[Any, Any] | None = None,
    ) -> None:
        copy = Copy(model if isinstance(model, Reading) else read(model))
        schema = copy.schema
        seen = None if data is None else schema.many(data).values
        features = Features(schema, groups, copy.read, copy.reading.importance)
        domains = Domains(schema, copy.ensemble.grid, seen, domain, radius)
        self_check(copy, seen)
        self.__setstate__((copy, features, domains))

    def __getstate__(self) -> tuple[Copy, Features, Domains]:
        """The engine is left out of a pickle, and built again from the rest."""
        return self._context.copy, self._context.features, self._context.domains

    def __setstate__(self, state: tuple[Copy, Features, Domains]) -> None:
        copy, features, domains = state
        self._schema = schema = copy.schema
        engine = EnsembleEngine(
            copy.ensemble, features.member_columns, domains.usual.box, copy.judge
        )
        engine.prepare(map(copy.rule.other_than, range(len(copy.classes))))
        load_kernels()
        self._context = Context(copy, features, domains, engine)
        self.columns: tuple[Name, ...] = schema.names
        self.classes: NDArray[Any] = copy.classes
        self.domain = domains.usual
        self.interrupted: pd.DataFrame | None = (
            None  # the rows that `explain` finished before Ctrl-C
        )

    def predict(self, rows: Any) -> NDArray[Any]:
        """The model's predictions, as this package reads it."""
        return self.classes[self._context.copy.outcomes(self._schema.many(rows).values)]

    def is_sufficient(
        self,
        features: Iterable[Name] | Name,
        row: Any,
        *,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> Verdict:
        """Whether the row's values of `features` force its prediction, whatever the others are."""
        return self._ask(IsSufficient(self._context, features), row, time_limit, effort)

    def why(
        self,
        row: Any,
        size: str = "minimal",
        at_most: int | None = None,
        order: Iterable[Name] | None = None,
        *,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> Reason:
        """Features that force the row's prediction. `order` lists those to try to drop first."""
        return self._ask(Why(self._context, size, at_most, order), row, time_limit, effort)

    def why_not(
        self,
        row: Any,
        size: str = "minimal",
        target: Any = None,
        *,
        at_most: int | None = None,
        order: Iterable[Name] | None = None,
        allow_missing: bool = False,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> Contrast:
        """Features whose change gives another prediction, or `target`, with the changed row."""
        query = WhyNot(self._context, size, target, at_most, order, allow_missing)
        return self._ask(query, row, time_limit, effort)

    def explain(
        self,
        rows: Any,
        query: str = "why",
        n_jobs: int | None = None,
        progress: bool | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """One query for each row: a table of the main fields, with the object under `answer`."""
        checked, answers = self._schema.many(rows), []
        try:
            for chunk in self._chunks(checked, query, n_jobs, progress, **options):
                answers += chunk
        except KeyboardInterrupt as interrupt:
            self.interrupted = _table(answers, checked)
            interrupt.add_note(f"The {len(answers)} finished rows are in Explainer.interrupted.")
            raise
        return _table(answers, checked)

    def stream(
        self,
        rows: Any,
        query: str = "why",
        n_jobs: int | None = None,
        progress: bool | None = None,
        **options: Any,
    ) -> Iterator[Answer]:
        """As `explain`, but yields the answers in order as they are finished."""
        chunks = self._chunks(self._schema.many(rows), query, n_jobs, progress, **options)
        return (answer for chunk in chunks for answer in chunk)

    def _chunks(
        self,
        rows: Rows,
        query: str,
        n_jobs: int | None,
        progress: bool | None,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
        **options: Any,
    ) -> Iterator[list[Answer]]:
        if query not in _QUERIES:
            raise names.unknown(query, list(_QUERIES), "query")
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise BadInput(f"n_jobs is {n_jobs!r}. Give a number of threads, or -1 for every core.")
        context = self._context
        try:
            ask = _QUERIES[query](context, **options)
        except TypeError as error:
            known = list(inspect.signature(_QUERIES[query]).parameters)[1:]
            raise BadInput(f"{query} takes {', '.join(known)}: {error}") from error
        chunks = batch.run(context, ask, context.cases(rows), Limits(time_limit, effort), n_jobs)
        return with_progress(chunks, len(rows.values), progress)

    def _ask(
        self, query: batch.Query[Result], row: Any, time_limit: float | None, effort: int | None
    ) -> Result:
        limits, (case,) = Limits(time_limit, effort), self._context.cases(self._schema.one(row))
        return batch.confirm(self._context, [query(case, limits)])[0]


def _table(answers: list[Answer], rows: Rows) -> pd.DataFrame:
    summaries = [answer.summary() | {"answer": answer} for answer in answers]
    columns = {}
    for name in summaries[0] if summaries else ():
        values = [summary[name] for summary in summaries]
        numeric = all(isinstance(value, int | float) for value in values)
        # Saying "object" keeps None apart from NaN, and spares pandas its slow guessing.
        columns[name] = np.array(values) if numeric else np.fromiter(values, object, len(values))
    return pd.DataFrame(columns, rows.index[: len(answers)], copy=False)
