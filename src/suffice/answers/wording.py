"""Columns, conditions and changes in words."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

from suffice.columns.column import Name
from suffice.columns.names import MOST_LISTED
from suffice.columns.rounding import short_number
from suffice.columns.values import OneOf, Range, Values, is_missing, show

_MOST_WHOLE = 40  # A longer list, as of an image's pixels, is printed only in part.

DRAWN = {
    "uniform": "Free columns are drawn uniformly from their domains.",
    "columns": "Each free column is drawn by its own frequencies in the data.",
    "rows": "Free columns are filled in from whole rows of the data.",
}


def percent(share: Fraction | float, *, up: bool = False) -> str:
    """Rounded down or up, never to the nearest, so that 0% and 100% mean what they say."""
    return f"{(math.ceil if up else math.floor)(Fraction(share) * 10**5) / 10**3:g}%"


def label(name: Name) -> str:
    return f"column {name}" if isinstance(name, int) else name


def in_words(names: Sequence[Name]) -> str:
    labels = [label(name) for name in names[: 2 * MOST_LISTED]]
    labels += [f"{len(names) - len(labels)} more"] * (len(names) > len(labels))
    return " and ".join(filter(None, [", ".join(labels[:-1]), *labels[-1:]]))


def abridged(items: Iterable[str]) -> list[str]:
    every, shown = list(items), 2 * MOST_LISTED
    if len(every) <= _MOST_WHOLE:
        return every
    return [*every[:shown], f"... and {len(every) - shown:,} more"]


def indented(items: Iterable[str], groups: Sequence[Name] = ()) -> list[str]:
    """A line for each column. Where some are left out, the `groups` that they form are named."""
    lines = abridged(every := list(items))
    if groups and len(lines) < len(every):
        lines[-1] += f". The features are {in_words(groups)}."
    return [f"  {line}" for line in lines]


def change(name: Name, old: Any, new: Any, arrow: str = "->") -> str:
    return f"{label(name)}: {show(old)} {arrow} {show(new)}"


def condition(name: Name, held: Any, domain: Values | None = None, value: Any = None) -> str:
    """A value, or a set of them around `value`. An end that is just the domain's is left out."""
    subject = label(name)
    if type(held) is float and held == held:  # A large table has millions of these.
        return f"{subject} = {show(held)}"
    if not isinstance(held, Range | OneOf):
        return f"{subject} is missing" if is_missing(held) else f"{subject} = {show(held)}"
    if isinstance(held, OneOf):
        if not held.values:
            return f"{subject} is missing"
        shown = ", ".join(map(show, held.values))
        text = f"{subject} = {shown}" if len(held.values) == 1 else f"{subject} in {{{shown}}}"
        return text + (" or missing" if held.missing else "")
    outer = domain if isinstance(domain, Range) else Range()
    low, high = _short_ends(held, value)
    above, below = (
        math.isfinite(end) and end != usual
        for end, usual in ((held.low, outer.low), (held.high, outer.high))
    )
    if not (above or below):
        return f"{subject} is {'anything' if held.missing or not outer.missing else 'not missing'}"
    if held.low == held.high:
        text = f"{subject} = {show(held.low)}"
    elif above and below:
        text = f"{show(low)} ≤ {subject} ≤ {show(high)}"
    else:
        text = f"{subject} ≥ {show(low)}" if above else f"{subject} ≤ {show(high)}"
    return text + (" or missing" if held.missing else "")


def _short_ends(held: Range, value: Any) -> tuple[float, float]:
    """Rounded inwards, so that they claim no more than was proved, and never past `value`."""
    low, high = held.low, held.high
    if held.whole or value is None:  # Without a value, it is the user's own rule.
        return low, high
    inside = low <= value <= high
    if math.isfinite(low):
        low = short_number(low, value if inside else high, math.nextafter(low, -math.inf))
    if math.isfinite(high):
        high = short_number(value if inside else low, high, math.nextafter(high, math.inf))
    return low, high
