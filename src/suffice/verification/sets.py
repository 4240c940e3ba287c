"""What reasons and contrasts both claim: that a set has a property, and that none less has."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from suffice.answers.set_answer import SetAnswer
from suffice.arrays import Bools
from suffice.engines.questions import PairQuestion
from suffice.queries import everywhere
from suffice.records.shapes import COUNT, FLAG, NUMBER, PREDICTION, VALUE, Maybe, Misshapen, word
from suffice.search.find import GUARANTEES
from suffice.verification.examination import Examination

Property = Callable[[Bools], bool | None]

FIELDS = {
    "prediction": PREDICTION,
    "exists": Maybe(FLAG),
    "features": Maybe([VALUE]),
    "guarantee": Maybe(word(*GUARANTEES)),
    "lower_bound": Maybe(NUMBER),
    "at_most": Maybe(COUNT),
}
FOUND_ROWS = "For each, a row was found that the model itself confirms."


def require_coherent(exam: Examination, *only_with_a_set: str) -> None:
    claim = exam.claim
    if bool(claim["exists"]) != (claim["features"] is not None):
        raise Misshapen("its claim has features exactly where it should have none")
    if not claim["exists"] and any(
        claim[name] is not None for name in ("guarantee", *only_with_a_set)
    ):
        raise Misshapen("its claim describes a set that it does not have")
    if claim["exists"] and claim["at_most"] is not None:
        fits = len(claim["features"]) <= claim["at_most"]
        exam.require("valid", fits, f"It has more than {claim['at_most']} features.")


def none_of(rulings: Iterable[bool | None]) -> bool | None:
    result: bool | None = True
    for holds in rulings:
        if holds:
            return False
        result = None if holds is None else result
    return result


def negated(holds: bool | None) -> bool | None:
    return None if holds is None else not holds


def each_needed(
    exam: Examination, has: Property, whole: Bools, names: Sequence[Any]
) -> bool | None:
    """Whether the set loses its property without any one of these features."""
    if len(own := exam.features.numbers(exam.named(names))) < len(names):
        return False  # The model never reads one of them.
    every = np.arange(len(whole))
    return none_of(None if exam.budget.exhausted else has(whole & (every != at)) for at in own)


def claims_minimal(exam: Examination) -> bool:
    return exam.claim["guarantee"] not in (None, "valid") and bool(exam.claim["features"])


def bound_on_size(exam: Examination) -> tuple[str, float]:
    """The part that the record's lower bound belongs to, and the least size that it leaves."""
    claim = exam.claim
    bound = math.inf if claim["lower_bound"] is None else math.ceil(claim["lower_bound"])
    if claim["exists"] is False:
        return "impossible", max(
            bound, math.inf if claim["at_most"] is None else claim["at_most"] + 1
        )
    if claim["guarantee"] == "smallest":
        return "smallest", max(bound, len(claim["features"]))
    return "lower bound", bound


def none_smaller(thing: str, bound: float) -> str:
    if bound == math.inf:
        return f"no {thing} exists"
    return f"no {thing} has fewer than {bound:,} feature{'s' * (bound != 1)}"


def check_size(exam: Examination, thing: str, at_most: Callable[[int | None], SetAnswer]) -> None:
    part, bound = bound_on_size(exam)
    if bound > 0:
        smaller = at_most(None if bound > len(exam.features.names) else int(bound) - 1)
        said = none_smaller(thing, bound)
        exam.rule(part, negated(smaller.exists), said, main=part == "impossible")
    if exam.claim["exists"] is None:
        exam.leaves_open()


def alone_decide(exam: Examination, held: Bools) -> bool | None:
    """Whether every prediction depends on these features alone."""
    found = everywhere.differing_pair(exam.context, ~held, exam.budget)
    everywhere.shown(exam.context, [found.points], PairQuestion(exam.decision, ~held))
    return negated(found.exists)


def always_flip(exam: Examination, free: Bools) -> bool | None:
    return negated(everywhere.stubborn_point(exam.context, free, exam.budget).exists)
