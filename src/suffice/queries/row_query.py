"""A question about one row, in two halves, of which the first may run in another process."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

from suffice.budget import Budget, Limits
from suffice.columns.domain import Domain
from suffice.queries.context import Case, Context, Draft, Result
from suffice.queries.reuse import Reuse
from suffice.records.source import Question

Finding = TypeVar("Finding")


class RowQuery(ABC, Generic[Finding, Result]):
    context: Context
    question: Question
    reuse = Reuse()  # A batch gives it one that remembers.

    @property
    def usual(self) -> Domain:
        """The domain of a row that changes nothing about it."""
        return self.context.domains.usual

    def domain(self, case: Case) -> Domain:
        return self.context.domain(case)

    @abstractmethod
    def search(self, case: Case, domain: Domain, limits: Limits) -> tuple[Finding, Budget]:
        """The dear half. What it finds is small, and refers to neither the model nor the table."""

    @abstractmethod
    def finish(
        self, case: Case, domain: Domain, found: Finding, budget: Budget
    ) -> Result | Draft[Result]:
        """The answer, in the row's own values."""

    def __call__(self, case: Case, limits: Limits) -> Result | Draft[Result]:
        domain = self.domain(case)
        return self.finish(case, domain, *self.search(case, domain, limits))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"question": self.question[1:]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A question's source would have lost the model, which the context brings along."""
        vars(self).update(state)
        self.question = Question(self.context.source, *state["question"])
