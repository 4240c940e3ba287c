"""Everything that a report shows. Answers are summed up as they come, and not kept."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from suffice.answers.reason import Reason
from suffice.columns.column import Name
from suffice.reports import entries
from suffice.reports.asking import Asking
from suffice.reports.entries import Entry
from suffice.reports.listed import Listed
from suffice.reports.protected import Protected, examine
from suffice.reports.rules import Candidates, Rule

MOST_CLASSES_APART = 6  # With more, they get no colours or rules of their own.

# Of the time that is left when each starts. Reasons come last, and have all the rest.
_FOR_PROTECTED, _FOR_ROLES, _FOR_FLIPS = 0.25, 0.15, 0.5


class Findings:
    def __init__(
        self,
        asking: Asking,
        listed: Listed,
        protected: Sequence[Name],
        why: Mapping[str, Any],
        why_not: Mapping[str, Any],
    ) -> None:
        self.asking, self.listed, self.why, self.why_not = asking, listed, why, why_not
        self.local = listed.domain.origin == "radius"  # Nothing is then asked about every input.
        classes = asking.explainer.classes
        self.by_class = classes is not None and len(classes) <= MOST_CLASSES_APART
        self.protected: list[Protected] = [
            examine(asking, listed, name, _FOR_PROTECTED / len(protected)) for name in protected
        ]
        self.roles = {} if self.local else self._roles()
        self.flips: list[Entry] = []
        self.in_flips: Counter[Name] = Counter()
        for flip in asking.each_row("why_not", _FOR_FLIPS, **why_not):
            self.flips.append(entries.of_flip(flip, listed))
            self.in_flips.update(flip.features or ())
        self.reasons: list[Entry] = []
        self.in_reasons: defaultdict[str, Counter[Name]] = defaultdict(Counter)  # by `kind`
        self._find_reasons()
        self.features = list(self.roles) or list(
            dict.fromkeys(chain(protected, self.in_flips, *self.in_reasons.values()))
        )

    def kind(self, prediction: str) -> str:
        return prediction if self.by_class else ""

    def _roles(self) -> dict[Name, str]:
        found = self.asking.explainer.roles(**self.asking.limits(_FOR_ROLES))
        roles = {name: role.status for name, role in found.roles.items()}
        for own in self.protected:  # Their own searches may have settled more.
            if roles[own.name] == "undecided" and own.anywhere:
                roles[own.name] = "relevant"
            elif own.anywhere is False and not found.tolerance:
                roles[own.name] = "redundant"
        return roles

    def _find_reasons(self) -> None:
        candidates = Candidates(self.listed, self.by_class)
        reason: Reason
        for at, reason in enumerate(self.asking.each_row("why", 1.0, **self.why)):
            self.reasons.append(entry := entries.of_reason(reason, self.listed, self.why["size"]))
            self.in_reasons[self.kind(entry.prediction)].update(reason.features or ())
            if not self.local:
                candidates.add(at, reason)
        self.rules: list[Rule] = [] if self.local else candidates.best()
        self.rules_tried, self.sample = candidates.tried, reason

    def open_rows(self) -> list[bool]:
        """For each row, whether anything about it stayed undecided."""
        return [
            bool(reason.open or flip.open or any(own.rows[at] is None for own in self.protected))
            for at, (reason, flip) in enumerate(zip(self.reasons, self.flips, strict=True))
        ]

    def open_features(self) -> list[Name]:
        names = [name for name, status in self.roles.items() if status == "undecided"]
        names += [own.name for own in self.protected if own.anywhere is None and not self.local]
        return list(dict.fromkeys(names))
