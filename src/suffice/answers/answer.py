"""What every answer has."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from suffice.answers import notebook, plots
from suffice.answers.changed import Changed
from suffice.answers.shown import Shown
from suffice.answers.wording import in_words
from suffice.arrays import Floats
from suffice.budget import TIME_LIMIT, Limits
from suffice.columns.column import Name
from suffice.columns.domain import Domain
from suffice.columns.values import plain, show
from suffice.errors import SufficeError
from suffice.files import write_whole
from suffice.records import FORMAT, VERSION, encoding, writing
from suffice.records.proving import add_proof
from suffice.records.source import Question

_PLAIN = frozenset([str, int, bool, float, type(None)])
_REACH = {
    "numbers": "any finite number",
    "bits": "0 or 1",
    "data": "any value in the range of the data and of the model's splits",
    "stated": "any value of its domain",
    "radius": "any value of its domain within the radius",
}


@dataclass(kw_only=True, repr=False, eq=False)
class Answer(ABC):
    complete: bool
    seconds: float
    domain: Domain
    usual_domain: Domain  # before a radius or a constraint narrows it
    feature_count: int
    describe: Callable[[Any], str] = show  # a prediction in words
    tell: Callable[[Any], str] = show  # likewise, without the tolerance around it
    noun: str = "column"  # "feature" where columns are grouped
    tolerance: float | None = None
    question: Question | None = None  # one object for a whole batch
    unrecorded: str = "Use to_dict()."  # without a question: why, and the way out
    numbers: Floats | None = None  # the row that it is about, as the model's copy takes it

    @property
    @abstractmethod
    def status(self) -> str: ...

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The main fields, as `explain` tabulates them."""

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON. A missing value and an infinite bound are both null."""
        domain = {name: dict(own) for name, own in self.domain.as_json.items()}
        return self.without_domain() | {"domain": domain}

    def without_domain(self) -> dict[str, Any]:
        """The rest of `to_dict`."""
        fields = {"answer": type(self).__name__.lower(), **self.summary(), **self._details()}
        fields |= {"single_valued": self.domain.single_valued, "observed": self.domain.observed}
        return {name: jsonable(value) for name, value in fields.items()}

    def _details(self) -> dict[str, Any]:
        return {}

    def record(
        self,
        label: Any = None,
        *,
        proof: bool = False,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> dict[str, Any]:
        """Plain JSON that `suffice.verify` can check. `label` is any id to know the row by.

        With `proof`, a tree of splits is sought within the limits. If none is found, it warns.
        """
        if (question := self.question) is None:
            raise SufficeError(f"This {type(self).__name__} has no record. {self.unrecorded}")
        domain, usual = self._domains()
        record = {
            "format": FORMAT,
            "version": VERSION,
            "label": plain(label),
            "claim": {"kind": question.kind, **encoding.encoded(question.options | self._claim())},
            "row": None if self.numbers is None else encoding.row(self.domain.schema, self.numbers),
            "witnesses": self._witnesses(),
            "domain": domain,
            "usual_domain": None if domain == usual else usual,
            **question.source.header,
            "proof": None,
        }
        return add_proof(record, question.source, Limits(time_limit, effort)) if proof else record

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        label: Any = None,
        proof: bool = False,
        time_limit: float | None = TIME_LIMIT,
        effort: int | None = None,
    ) -> None:
        """Write the `record` to a file."""
        record = self.record(label, proof=proof, time_limit=time_limit, effort=effort)
        write_whole(path, [writing.line(record)])

    def _domains(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The claim's and the usual one, as a record spells them."""
        return encoding.domain(self.domain), encoding.domain(self.usual_domain)

    def _claim(self) -> dict[str, Any]:
        """All that the answer asserts. Its kind's function in `verification` checks each field."""
        return {}

    def _witnesses(self) -> list[dict[str, Any]]:
        return []

    def _recorded(
        self, changed: Changed | None, prediction: Any, shown: tuple[Shown, ...] = ()
    ) -> list[dict[str, Any]]:
        if changed is None:
            return [encoding.witness(self.domain, one.numbers, one.prediction) for one in shown]
        return [encoding.witness(self.domain, changed.numbers, prediction, self.numbers)]

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return notebook.view(self)

    def plot(self, shape: Any = None, *, ax: Any = None) -> Any:
        """Draw it on matplotlib axes, and return them. With a `shape`, the row is an image."""
        raise plots.nothing_to_draw(self, "picture")

    def _count(self, count: float) -> str:
        return f"{count:,.10g} {self.noun}{'' if count == 1 else 's'}"

    def _scope(self, fixed: Collection[Name] = (), *, everywhere: bool = False) -> str:
        """Which values of a freed column the proof covers, and what counts as a change."""
        gaps = " or be missing" if len(self.domain.gaps) else ""
        gaps += " where the domain allows" if gaps and not self.domain.box.missing.all() else ""
        text = f"A free column may take {_REACH[self.domain.origin]}{gaps}."
        for columns in self.domain.observed:
            text += f" Only combinations seen in the data count for {in_words(columns)}."
        if everywhere and self.tolerance:  # At one row, the prediction is shown with it.
            text += f" A move of up to {show(self.tolerance)} counts as no change."
        stuck = [name for name in self.domain.single_valued if name not in fixed]
        return text + (f" The domain allows only one value for {in_words(stuck)}." if stuck else "")


def jsonable(value: Any) -> Any:
    if (kind := type(value)) in _PLAIN:  # the commonest, and so the first
        return plain(value) if kind is float else value
    if isinstance(value, (list, tuple)):
        return [jsonable(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    return jsonable(value.to_dict()) if hasattr(value, "to_dict") else plain(value)
