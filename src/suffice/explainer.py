"""The entry point for questions about a model's inputs: rows in, answers out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from suffice.answers.answer import Answer
from suffice.answers.contrast import Contrast
from suffice.answers.enumeration import Enumeration
from suffice.answers.reason import Reason
from suffice.answers.roles import Roles
from suffice.answers.share import Share
from suffice.answers.verdict import Verdict
from suffice.arrays import Floats
from suffice.budget import TIME_LIMIT, Limits
from suffice.columns.column import Name
from suffice.columns.domain import Domains
from suffice.columns.features import Features
from suffice.columns.schema import Rows
from suffice.columns.values import Values
from suffice.decisions.choose import choose
from suffice.decisions.decision import Decision
from suffice.errors import BadInput
from suffice.queries import batch, enumeration, tables
from suffice.queries.claims import (
    CanFlip,
    IsBiased,
    IsMonotone,
    IsNecessary,
    IsRedundant,
    IsSufficient,
)
from suffice.queries.completions import CountCompletions
from suffice.queries.constraints import Distance
from suffice.queries.context import Case, Context, Result
from suffice.queries.contrasts import WhyNot
from suffice.queries.options import MINIMAL
from suffice.queries.reasons import Why
from suffice.queries.relevance import FindRoles
from suffice.queries.rules import implies
from suffice.readers.copy import Copy
from suffice.readers.load import read
from suffice.readers.reading import Reading
from suffice.readers.refusals import NeedsShape
from suffice.readers.self_check import self_check
from suffice.waiting import Waiting

_State = tuple[Decision, Features, Domains, Floats | None]


class Explainer:
    """Proofs about one fitted model, or the one saved at a path.

    `data` sets the values that a freed column may take, and `domain` overrides it. `radius` keeps
    freed numbers near the row. `groups` names columns that are fixed or freed together.
    `threshold` cuts a probability or a prediction into classes, which `classes` names. `tolerance`
    is how far a regressor's prediction may move and still count as the same. A pickle or joblib
    file runs code when it is loaded, so it is loaded only with `trust_pickle`. `shape` is that of
    one row, for a network that does not state it.

    Leave `row` out to ask about every input of the domain.
    Every query takes `time_limit`, in seconds a row, and `effort`, in search steps a row.
    """

    @batch.collecting_seldom()
    def __init__(
        self,
        model: Any,
        data: Any = None,
        *,
        domain: Values | Mapping[Any, Values] | None = None,
        radius: float | Mapping[Any, float] | None = None,
        groups: Mapping[Any, Any] | None = None,
        threshold: Any = None,
        tolerance: float | None = None,
        classes: Iterable[Any] | None = None,
        shape: Sequence[int] | None = None,
        trust_pickle: bool = False,
    ) -> None:
        if not isinstance(model, Reading):
            try:
                model = read(model, data, shape=shape, trust_pickle=trust_pickle)
            except NeedsShape as lack:
                options: dict[str, Any] = {
                    "domain": domain,
                    "radius": radius,
                    "groups": groups,
                    "classes": classes,
                }
                options |= {"threshold": threshold, "tolerance": tolerance}
                build = partial(Explainer.__init__, self, model, trust_pickle=trust_pickle)
                self._waiting = Waiting(self, partial(build, **options), lack)
                return
        copy = Copy(model)
        decision, schema = choose(copy, threshold, tolerance, classes), copy.schema
        seen = None if data is None else schema.many(data).values
        features = Features(schema, groups, copy.model.read, copy.reading.importance)
        domains = Domains(schema, copy.model.grid, seen, domain, radius, features.observed)
        domains.require_bounds(copy.model.smooth)
        decision.check(self_check(copy, seen))
        self.__setstate__((decision, features, domains, seen))

    if not TYPE_CHECKING:  # It would hide every misspelled attribute from a type checker.

        def __getattr__(self, name):
            if name in ("columns", "classes", "domain", "_context") and "_waiting" in vars(self):
                raise BadInput(self._waiting.message)
            return object.__getattribute__(self, name)

    def __getstate__(self) -> _State:
        """The engine is left out of a pickle, and built again from the rest."""
        context = self._context
        return context.decision, context.features, context.domains, context.data

    def __setstate__(self, state: _State) -> None:
        decision, _, domains, _ = state
        self._context, self._schema = Context.of(*state), decision.copy.schema
        self.columns: tuple[Name, ...] = self._schema.names
        self.classes = decision.classes
        self.domain = domains.usual
        self.interrupted: pd.DataFrame | None = None  # what a batch finished before Ctrl-C

    def predict(self, rows: Any) -> NDArray[Any]:
        """The model's predictions, as this package reads it."""
        decision = self._context.decision
        outcomes = decision.outcomes(self._schema.many(rows).values)
        return outcomes if self.classes is None or decision.tuples else self.classes[outcomes]

    def is_sufficient(
        self,
        features: Iterable[Name] | Name,
        row: Any = None,
        *,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> Verdict:
        """Whether the row's values of `features` force its prediction, whatever the others are."""
        return self._ask(IsSufficient(self._context, features), row, time_limit, effort)

    def why(
        self,
        row: Any = None,
        size: str = MINIMAL,
        at_most: int | None = None,
        order: Iterable[Name] | None = None,
        *,
        widen: bool = False,
        share: float | None = None,
        measure: str = "uniform",
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> Reason:
        """Features that force the row's prediction. `order` lists those to try to drop first.

        With `widen`, the conditions are intervals and sets of categories, as wide as can be.
        With `share`, they need keep the prediction only on that share of completions.
        """
        query = Why(self._context, size, at_most, order, widen, share, measure)
        return self._ask(query, row, time_limit, effort)

    def why_not(
        self,
        row: Any = None,
        size: str = "minimal",
        target: Any = None,
        keep: Iterable[Name] = (),
        only_up: Iterable[Name] = (),
        only_down: Iterable[Name] = (),
        change: Mapping[Any, Any] | Iterable[Name] | None = None,
        cost: Mapping[Any, float] | Distance | str | None = None,
        margin: float = 0,
        *,
        at_most: int | None = None,
        order: Iterable[Name] | None = None,
        allow_missing: bool = False,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> Contrast:
        """Features whose change gives another prediction, or `target`, with the changed row.

        `change` names the only columns that may move, and to where. With a `cost`, by feature or
        by "distance", the cheapest change is sought. `margin` is how far past the threshold the
        new probability must be.
        """
        advice = keep, only_up, only_down, change, cost, margin
        query = WhyNot(self._context, size, target, *advice, at_most, order, allow_missing)
        return self._ask(query, row, time_limit, effort)

    def can_flip(
        self,
        features: Iterable[Name] | Name,
        row: Any = None,
        *,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> Verdict:
        """Whether changing only these can change the prediction; globally, of every input."""
        return self._ask(CanFlip(self._context, features), row, time_limit, effort)

    def is_necessary(
        self,
        feature: Name,
        row: Any = None,
        *,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> Verdict:
        """Whether every reason has this feature; globally, at every input."""
        return self._ask(IsNecessary(self._context, feature), row, time_limit, effort)

    def is_redundant(
        self,
        feature: Name,
        row: Any = None,
        *,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> Verdict:
        """Whether no minimal reason has this feature; globally, at any input."""
        return self._ask(IsRedundant(self._context, feature), row, time_limit, effort)

    def is_biased(
        self,
        protected: Iterable[Name] | Name,
        row: Any = None,
        *,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> Verdict:
        """Whether these alone can change the prediction; globally, of some input."""
        return self._ask(IsBiased(self._context, protected), row, time_limit, effort)

    def is_monotone(
        self,
        feature: Name,
        increasing: bool = True,
        *,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> Verdict:
        """Whether raising it never moves a prediction the other way, in the order of `classes`."""
        return self._ask(IsMonotone(self._context, feature, increasing), None, time_limit, effort)

    def completions(
        self,
        features: Iterable[Name] | Name,
        row: Any = None,
        measure: str = "uniform",
        *,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> Share:
        """The share of completions that keep the prediction when these features are fixed."""
        return self._ask(
            CountCompletions(self._context, features, measure), row, time_limit, effort
        )

    def features(
        self,
        row: Any = None,
        *,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> pd.DataFrame:
        """Each feature's `status`: necessary, relevant, redundant or undecided, with a witness."""
        return self.roles(row, time_limit=time_limit, effort=effort).table()

    def roles(
        self,
        row: Any = None,
        *,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> Roles:
        """What `features` tabulates, as an answer with words and JSON."""
        return self._ask(FindRoles(self._context), row, time_limit, effort)

    def reasons(
        self,
        row: Any = None,
        *,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> Enumeration[Reason]:
        """Every minimal reason, each found only when it is asked for."""
        return enumeration.reasons(self._context, self._case(row), Limits(time_limit, effort))

    def contrasts(
        self,
        row: Any = None,
        *,
        keep: Iterable[Name] = (),
        only_up: Iterable[Name] = (),
        only_down: Iterable[Name] = (),
        change: Mapping[Any, Any] | Iterable[Name] | None = None,
        allow_missing: bool = False,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> Enumeration[Contrast]:
        """Every minimal set whose change flips the prediction, each found when it is asked for."""
        advice = keep, only_up, only_down, change
        query = WhyNot(self._context, "minimal", None, *advice, allow_missing=allow_missing)
        return enumeration.contrasts(
            self._context, self._case(row), query, Limits(time_limit, effort)
        )

    def implies(
        self,
        conditions: Mapping[Any, Any],
        prediction: Any,
        *,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> Verdict:
        """Whether every input that meets the conditions gets that prediction."""
        draft = implies(self._context, conditions, prediction, Limits(time_limit, effort))
        return batch.confirm(self._context, [draft])[0]

    def audit(self, rows: Any, claimed: Any, **options: Any) -> pd.DataFrame:
        """Whether each row's claimed features suffice; if not, a refuting row and what to add."""
        return self.explain(rows, "audit", claimed=claimed, **options)

    @batch.collecting_seldom()
    def explain(
        self,
        rows: Any,
        query: str = "why",
        n_jobs: int | None = None,
        progress: bool | None = None,
        total_time: float | None = None,
        decisions: Any = None,
        **options: Any,
    ) -> pd.DataFrame:
        """One query for each row: a table of the main fields, with the object under `answer`.

        `n_jobs` counts joblib's workers. `total_time` is seconds for all the rows together.
        `decisions` are the logged ones, from which ours must not differ.
        """
        options |= {"n_jobs": n_jobs, "progress": progress, "total_time": total_time}
        checked, chunks = tables.start(
            self._context, rows, query, options | {"decisions": decisions}
        )
        answers: list[Answer] = []
        try:
            with closing(chunks):
                for chunk in chunks:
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
        total_time: float | None = None,
        decisions: Any = None,
        **options: Any,
    ) -> Iterator[Answer]:
        """As `explain`, but yields the answers in order as they are finished."""
        options |= {"n_jobs": n_jobs, "progress": progress, "total_time": total_time}
        _, chunks = tables.start(self._context, rows, query, options | {"decisions": decisions})
        return (answer for chunk in chunks for answer in chunk)

    def _case(self, row: Any) -> Case | None:
        if row is None:
            self._context.domains.everywhere("A global question")
            return None
        return self._context.case(self._schema.one(row))

    def _ask(
        self, query: batch.AnyScope[Result], row: Any, time_limit: float | None, effort: int | None
    ) -> Result:
        limits, case = Limits(time_limit, effort), self._case(row)
        if case is None:
            return query.everywhere(limits)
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
