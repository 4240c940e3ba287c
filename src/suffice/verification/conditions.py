"""The checks of ranges and sets of categories: those of a widened reason, and those of a flip."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from suffice.answers.wording import in_words
from suffice.arrays import Floats
from suffice.columns.box import Box
from suffice.columns.domain import Domain
from suffice.columns.values import Range
from suffice.models.goal import Goal
from suffice.queries import widening
from suffice.records import decoding
from suffice.records.encoding import same
from suffice.verification import sets
from suffice.verification.examination import Examination


def _box(exam: Examination, outer: Box, row: Floats, wanted: list[int]) -> Box:
    """The claim's conditions, which must be on these columns, around the row and in the domain."""
    given, names = exam.claim["conditions"], exam.context.schema.names
    columns = sorted(map(exam.decoder.column, given))
    exam.require("conditions", columns == sorted(wanted), "They are not those of the features.")
    box = exam.decoder.within(outer, given)
    missed = [names[column] for column in columns if not box.holds(row)[column]]
    exam.require("conditions", not missed, f"The row does not meet that on {in_words(missed)}.")
    beyond = [names[c] for c in columns if _leaves(box, exam.domain.box, c, row.item(c))]
    exam.require("conditions", not beyond, f"That on {in_words(beyond)} goes beyond the domain.")
    return box


def _leaves(inner: Box, outer: Box, column: int, own: float) -> bool:
    """Whether `inner` has a value other than the row's own that `outer` lacks."""
    (low, high), ranged = (end[column] for end in inner.ends()), column not in inner.listed
    if (
        ranged
        and low < high
        and (column in outer.listed or outer.whole[column] > inner.whole[column])
    ):
        return True
    numbers = [low, high] * bool(low <= high) if ranged else inner.numbers(column).tolist()
    values = np.array(numbers + [math.nan] * bool(inner.missing[column]))[:, None]
    return not (outer.holds(values, np.array([column])) | same(values, np.array(own))).all()


def check_flip(exam: Examination, row: Floats, goal: Goal) -> None:
    """Around the changed row, with every other column held."""
    assert exam.case is not None
    held = exam.domain.box.copy()
    for column, number in enumerate(row.tolist()):
        held.pin(column, number)
    observed = {column for group in exam.features.observed for column in group}
    moved = [c for c in np.flatnonzero(~same(row, exam.case.values)).tolist() if c not in observed]
    box, case = _box(exam, held, row, moved), exam.case._replace(values=row)
    if moved:
        said = "every value in the stated ranges works too"
        exam.rule("conditions", exam.none_in(case, box, goal.opposite), said)


def check_reason(exam: Examination) -> None:
    case, claim, goal = exam.case, exam.claim, decoding.sought(exam.decision, exam.claim)
    assert case is not None
    columns = exam.features.columns_in_use(exam.named(claim["features"]))
    box = _box(exam, exam.domain.box, case.values, columns)
    said = "every input that meets the conditions gets the prediction"
    exam.rule("valid", exam.none_in(case, box, goal), said, main=True)
    unwidened = {exam.decoder.column(str(name)) for name in claim["unwidened"]}
    if columns := [column for column in columns if column not in unwidened]:
        safe = (own for column in columns for own in _wider(exam, box, goal, column))
        said = "no other condition" if unwidened else "no condition"
        exam.rule("widest", sets.none_of(safe), f"{said} can be widened", sets.FOUND_ROWS)


def _wider(exam: Examination, box: Box, goal: Goal, column: int) -> Iterator[bool | None]:
    """For each least way to widen one condition, whether the reason would still hold."""
    case, outer = exam.case, exam.domain.box
    assert case is not None
    (low, high), (least, most) = ([end.item(column) for end in own.ends()] for own in (box, outer))
    pieces = [(math.nan, math.nan)] * bool(outer.missing[column] > box.missing[column])
    if column in outer.listed:
        numbers = outer.numbers(column)
        pieces += [(n, n) for n in numbers[~box.holds(numbers[:, None], np.array([column]))[:, 0]]]
    elif low <= high:
        step = _step(exam, column, most - least)
        below, above = math.nextafter(low, -math.inf), math.nextafter(high, math.inf)
        pieces += [(max(min(low - step, below), least), below)] * (low > least)
        pieces += [(above, min(max(high + step, above), most))] * (high < most)
    elif least <= most:
        yield _takes_a_number(exam, box, goal, column)
    for start, stop in pieces:
        wider = box.copy()
        if start != start:
            wider.pin(column, start)
        else:
            wider.adopt(column, outer)
            wider.take(column, outer, np.array([start]), np.array([stop]))
        yield None if exam.budget.exhausted else exam.none_in(case, wider, goal)


def _step(exam: Examination, column: int, width: float) -> float:
    """Along a slope, a condition is widened only to within a step."""
    sloping, whole = exam.context.model.smooth[column], exam.domain.box.whole[column]
    if whole:
        return math.ceil(width / widening.MOST_WHOLE_STEPS) if sloping else 1
    return width / widening.STEPS_OF_A_SLOPE if sloping else 0.0


def _takes_a_number(exam: Examination, box: Box, goal: Goal, column: int) -> bool | None:
    """Whether a condition that allows only a missing value could allow some number too."""
    context, case, outer = exam.context, exam.case, box.copy()
    assert case is not None
    outer.adopt(column, exam.domain.box)
    held, domain = exam.features.members_of([column]), Domain(context.schema, outer, "stated")
    probe = context.engine.probe(case.values, outer, goal)
    found, undecided = widening.widen(
        context, probe, case.values, domain, goal, held, [column], exam.budget
    )
    if not isinstance(found[context.schema.names[column]], Range):
        return None if undecided else False
    # The rest of a group was held at the row, which is safer than what its conditions allow.
    wider = exam.decoder.within(box, {str(n): v.to_dict() for n, v in found.items()})
    return exam.none_in(case, wider, goal) or None
