"""A column's domain laid out along a line, with a proved part and a row's value on it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from suffice.columns.values import OneOf, Range, Values, is_missing, plain

Span = tuple[float, float]

GAP: Span = (0.89, 1.0)  # where "missing" lies
_END = 0.86  # of the other values
_MOST_SLOTS_APART = 40
_MOST_NAMED_SLOTS = 8
_THINNEST = 0.008


class Tick(NamedTuple):
    start: float
    end: float
    text: str
    align: str = "center"


class Track(NamedTuple):
    """All places are from 0 to 1."""

    label: str
    ground: list[Span]
    proved: list[Span]
    ticks: list[Tick]
    places: list[float]  # of the row's value, and of what it changes to
    remark: str = ""  # below the label


def track(label: str, domain: Values, proved: Values | None, values: Sequence[Any]) -> Track:
    """The line stretches to hold `values`, which may lie beyond the domain."""
    present = [value for value in values if not is_missing(value)]
    if isinstance(domain, Range):
        ground, spans, ticks, places = _numbers(domain, proved, present)
    else:
        ground, spans, ticks, places = _slots(domain, proved, present)
    if domain.missing or len(present) < len(values):
        ground, ticks = [*ground, GAP], [*ticks, Tick(*GAP, "missing")]
        spans += [GAP] * (proved is not None and proved.missing)
    found = iter(places)
    places = [sum(GAP) / 2 if is_missing(value) else next(found) for value in values]
    return Track(label, ground, spans, ticks, places)


_Parts = tuple[list[Span], list[Span], list[Tick], list[float]]


def _numbers(domain: Range, proved: Values | None, values: list[Any]) -> _Parts:
    ends = [(proved.low, proved.high)] if isinstance(proved, Range) else []
    ends += [(value, value) for value in proved.values] if isinstance(proved, OneOf) else []
    every = [domain.low, domain.high, *values, *(end for both in ends for end in both)]
    finite = [number for number in every if math.isfinite(number)] or [0.0]
    low, high = min(finite), max(finite)
    # An open end takes a fifth of the line, so that the last number does not look like a bound.
    first, last = 0.2 * _END * (min(every) < low), _END - 0.2 * _END * (max(every) > high)

    def place(number: float) -> float:
        if math.isinf(number):
            return 0.0 if number < 0 else _END
        width = high / 2 - low / 2  # Halves do not overflow.
        return first + (last - first) * ((number / 2 - low / 2) / width if width else 0.5)

    spans = [(place(a), max(place(b), place(a) + _THINNEST)) for a, b in ends]
    ticks = [
        Tick(0, _END / 2, _short(min(every)), "left"),
        Tick(_END / 2, _END, _short(max(every)), "right"),
    ]
    return [(0.0, _END)], spans, ticks, [place(value) for value in values]


def _slots(domain: OneOf, proved: Values | None, values: list[Any]) -> _Parts:
    every = list(dict.fromkeys([*domain.values, *values]))
    if not every:
        return [], [], [], []
    width = _END / len(every)
    room = 0.006 * (len(every) <= _MOST_SLOTS_APART)
    slots = {value: (i * width, (i + 1) * width - room) for i, value in enumerate(every)}
    held = set(proved.values) if isinstance(proved, OneOf) else proved or ()
    spans = [slot for value, slot in slots.items() if value in held]
    ticks = [Tick(0, _END, f"{len(every):,} values")]
    if len(every) <= _MOST_NAMED_SLOTS:
        ticks = [Tick(*slot, str(plain(value))) for value, slot in slots.items()]
    places = [sum(slots[value]) / 2 for value in values]
    return _joined(list(slots.values())), _joined(spans), ticks, places


def _joined(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in spans:
        if joined and joined[-1][1] >= start:
            start = joined.pop()[0]
        joined.append((start, end))
    return joined


def _short(number: float) -> str:
    return f"{number:.6g}".replace("inf", "∞")
