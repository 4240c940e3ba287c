"""The rows that a report was asked to show, which are the only ones that it may give away."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from suffice.answers.wording import change, in_words
from suffice.arrays import Floats
from suffice.columns.column import Name
from suffice.columns.domain import Domain
from suffice.columns.schema import Rows
from suffice.columns.values import plain

_LONGEST_LINE = 400  # letters


class Listed:
    def __init__(self, domain: Domain, rows: Rows) -> None:
        self.domain, self.values = domain, rows.values
        self.usual = dict(domain)  # A Domain makes each entry anew.
        self.labels = [one_line(str(plain(label)), 80) for label in rows.index]
        self.inside = (domain.box.holds(rows.values) | domain.schema.ignored).all(axis=1)
        self._combinations = []
        for columns, seen in domain.box.joint:
            own, known = _keys(rows.values[:, columns]), set(_keys(seen))
            self.inside &= [key in known for key in own]
            self._combinations.append(set(own))

    def withheld(self, row: Floats) -> list[tuple[Name, ...]]:
        """The observed groups in which a made-up row has the values of a row that is not listed."""
        groups = zip(self.domain.observed, self.domain.box.joint, self._combinations, strict=True)
        return [
            names for names, (columns, _), own in groups if _keys(row[None, columns])[0] not in own
        ]

    def changes(self, changes: Mapping[Name, tuple[Any, Any]], after: Floats) -> Iterator[str]:
        group_of = {name: group for group in self.withheld(after) for name in group}
        for group in dict.fromkeys(group_of[name] for name in changes if name in group_of):
            yield f"{in_words(group)} → another combination seen in the data (withheld)"
        yield from (change(n, *both, "→") for n, both in changes.items() if n not in group_of)


def one_line(text: str, longest: int = _LONGEST_LINE) -> str:
    """So that a name or a category cannot pass for further lines."""
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return text if text.isprintable() else "".join(map(_visible, text))


def within(lines: Iterable[str], room: int) -> tuple[str, bool]:
    """As many lines as fit in so many letters, and whether some did not."""
    kept: list[str] = []
    for line in lines:
        if room <= 0:
            return "\n".join(kept), True
        kept.append(one_line(line))
        room -= len(kept[-1]) + 1
    return "\n".join(kept), False


def _visible(letter: str) -> str:
    return letter if letter.isprintable() else letter.encode("unicode_escape").decode()


def _keys(rows: Floats) -> list[tuple[float, ...]]:
    return list(map(tuple, np.nan_to_num(rows, nan=np.inf).tolist()))
