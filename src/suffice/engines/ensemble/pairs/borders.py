"""The borders between classes, one of which lies between the two points of any pair."""

from __future__ import annotations

from typing import NamedTuple

from suffice.engines.questions import PairQuestion
from suffice.models.goal import Below
from suffice.models.rule import Cuts


class Border(NamedTuple):
    """`crossing` fails at the first point and holds at the second."""

    start: int  # the class on the first point's side
    end: int
    crossing: Below
    first: list[Below]  # all that holds at the first point
    second: list[Below]


def borders(question: PairQuestion) -> list[Border]:
    """Those that a pair may cross, in the direction that the question asks for."""
    rule, classes, found = question.decision.rule, question.decision.classes, []
    assert classes is not None
    if isinstance(rule, Cuts):
        labels = rule.labels.tolist()
        for low, high, cut in zip(labels, labels[1:], rule.cuts, strict=False):
            for start, end, way in (low, high, cut), (high, low, cut.opposite()):
                found.append(Border(start, end, way, [way.opposite()], [way]))
    else:
        ways = [rule.ways_out(label) for label in range(len(classes))]
        within = [[way.opposite() for way in own] for own in ways]
        for start, own in enumerate(ways):
            rivals = [end for end in range(len(classes)) if end != start]
            for end, way in zip(rivals, own, strict=True):
                found.append(Border(start, end, way, within[start], within[end]))
    return [one for one in found if (one.end - one.start) * question.direction >= 0]
