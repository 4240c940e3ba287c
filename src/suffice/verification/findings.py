"""What a verification found, as fields, words and JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from suffice.columns.values import show
from suffice.errors import Undecided

SEARCHED = "Proved again by search."
OUT_OF_TIME = "Time ran out, or the search met a tie within rounding."
NEEDS_REFERENCE = "Give the table that the record was made with as --reference, or reference=."
UNDECIDED = "The record leaves it undecided, so there is nothing to prove."
_STATUS = {True: "proved", False: "refuted", None: "unknown"}
_MARK = {True: "holds", False: "FAILS", None: "open"}
_RULING = {True: "verified", False: "rejected", None: "not fully checked"}


class Check(NamedTuple):
    part: str  # such as "model", "valid" or "smallest"
    holds: bool | None
    how: str


class Rejected(Exception):
    """One part fails, so the rest of the record is not worth the time."""


def _all(rulings: Iterable[bool | None]) -> bool | None:
    seen = set(rulings)
    return False if False in seen else None if None in seen else True


@dataclass
class Findings:
    """About one record. `number` is its place in the file, from 0."""

    number: int
    label: Any = None
    kind: str | None = None
    checks: list[Check] = field(default_factory=list)

    @property
    def holds(self) -> bool | None:
        return _all(check.holds for check in self.checks)

    def note(self, part: str, holds: bool | None, how: str) -> None:
        self.checks.append(Check(part, holds, how))
        if holds is False:
            raise Rejected

    def require(self, part: str, condition: object, otherwise: str) -> None:
        if not condition:
            self.note(part, False, otherwise)

    def rule(self, part: str, holds: bool | None, said: str, how: str = SEARCHED) -> None:
        """Note what a search found about the claim `said`."""
        if holds is False:
            self.note(part, False, f"It is false that {said}.")
        elif holds is None:
            self.note(part, None, f"Whether {said} is open. {OUT_OF_TIME}")
        else:
            self.note(part, True, f"{said[:1].upper()}{said[1:]}. {how}")

    def to_dict(self) -> dict[str, Any]:
        about = {"record": self.number, "label": self.label, "kind": self.kind}
        checks = [check._asdict() for check in self.checks]
        return about | {"holds": self.holds, "status": _STATUS[self.holds], "checks": checks}

    def __str__(self) -> str:
        about = ", ".join(filter(None, [self.kind, "" if self.label is None else show(self.label)]))
        lines = [f"Record {self.number}{about and f' ({about})'}: {_RULING[self.holds]}."]
        lines += [f"  {_MARK[holds]:5}  {part}: {how}" for part, holds, how in self.checks]
        return "\n".join(map(_printable, lines))


def _printable(line: str) -> str:
    """A record's own text must not be able to forge a line of this report."""
    return (
        line
        if line.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    )


def totals(rulings: Counter[bool | None]) -> str:
    counts = (f"{rulings[holds]:,} {word}" for holds, word in _RULING.items() if rulings[holds])
    return f"{rulings.total():,} records: {', '.join(counts)}."


@dataclass(repr=False)
class Verification:
    """`holds` is True if every part of every record was confirmed, and False if any part fails."""

    records: list[Findings]
    seconds: float

    @property
    def holds(self) -> bool | None:
        return _all(record.holds for record in self.records)

    @property
    def status(self) -> str:
        return _STATUS[self.holds]

    @property
    def complete(self) -> bool:
        return self.holds is not None

    @property
    def checks(self) -> list[Check]:
        return [check for record in self.records for check in record.checks]

    def __bool__(self) -> bool:
        if self.holds is None:
            raise Undecided("Some part was neither confirmed nor refuted. Read .checks to see why.")
        return self.holds

    def to_dict(self) -> dict[str, Any]:
        about = {"holds": self.holds, "status": self.status, "complete": self.complete}
        return about | {"seconds": self.seconds, "records": [r.to_dict() for r in self.records]}

    def __repr__(self) -> str:
        last = [totals(Counter(record.holds for record in self.records))] * (len(self.records) > 1)
        return "\n\n".join([*map(str, self.records), *last])
