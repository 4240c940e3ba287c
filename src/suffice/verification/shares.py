"""The checks of counts: a share of completions, and a reason that holds on one."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from suffice.answers.wording import in_words, percent
from suffice.arrays import Bools
from suffice.columns.measure import MEASURES
from suffice.queries import likely
from suffice.queries.completions import Completions, check_measure
from suffice.records.shapes import FRACTION, NUMBER, PREDICTION, VALUE, Maybe, word
from suffice.verification import sets
from suffice.verification.examination import Examination

FIELDS = {
    "prediction": PREDICTION,
    "features": [VALUE],
    "measure": word(*MEASURES),
    "lower": FRACTION,
    "upper": FRACTION,
}
OF_A_REASON = {
    "asked": FRACTION,
    "reached": Maybe(FRACTION),
    "confidence": Maybe(NUMBER),
    "measure": word(*MEASURES),
}
_COUNTED = "Counted again."
_FIRST_STEPS, _GROWTH = 4096, 4
_FRESH_DRAWS = 20_000


def _completions(exam: Examination, measure: str) -> Completions:
    return Completions(exam.context, exam.case, exam.domain, check_measure(exam.context, measure))


def check(exam: Examination) -> None:
    claim, held = exam.claim, exam.members(exam.claim["features"])
    exam.check_domain()
    exam.witnesses(0)
    exam.check_proof()
    if exam.lacks_data("share", claim["measure"], ~held if exam.case else held | True):
        return
    lower, upper = Fraction(claim["lower"]), Fraction(claim["upper"])
    exam.require("share", 0 <= lower <= upper <= 1, "Its bounds are not those of a share.")
    share = (
        percent(lower) if lower == upper else f"from {percent(lower)} to {percent(upper, up=True)}"
    )
    fixed = in_words(exam.named(claim["features"])) or "nothing"
    said = f"with {fixed} fixed, {share} of completions keep the prediction"
    exam.rule("share", _lies_within(exam, held, lower, upper), said, _COUNTED)


def _lies_within(exam: Examination, held: Bools, lower: Fraction, upper: Fraction) -> bool | None:
    """Bounds that are apart need only part of a count, so it is given ever more steps."""
    completions, budget = _completions(exam, exam.claim["measure"]), exam.budget
    steps, least, most = None if lower == upper else _FIRST_STEPS, Fraction(0), Fraction(1)
    while True:
        with budget.at_most(steps):
            found = completions.bounds(held, budget)
        least, most = max(least, found.lower), min(most, found.upper)
        if most < lower or least > upper:
            return False
        if lower <= least and most <= upper:
            return True
        if steps is None or budget.exhausted:
            return None
        steps = steps * _GROWTH if steps < budget.limits.steps else None


def check_reason(exam: Examination) -> None:
    """Shares are not monotone, so each set that the guarantee rules out is counted by itself."""
    claim, share, everything = exam.claim, exam.claim["share"], exam.members([]) | True
    if exam.lacks_data("valid", share["measure"], everything):
        return
    completions, asked = _completions(exam, share["measure"]), Fraction(share["asked"])

    def reaches(held: Bools, level: Fraction = asked) -> bool | None:
        bounds = completions.bounds(held, exam.budget, level)
        return bounds.lower >= level if bounds.settles(level) else None

    def none_reach(rivals: Iterable[Bools]) -> bool | None:
        result: bool | None = True
        for held in rivals:
            if exam.budget.exhausted:
                return None
            if (reached := reaches(held)) is not False:
                if reached:
                    return False
                result = None
        return result

    if claim["exists"]:
        held, level = exam.members(claim["features"]), max(asked, Fraction(share["reached"] or 0))
        fixed = in_words(exam.named(claim["features"])) or "nothing"
        said = f"with {fixed} fixed, at least {percent(level)} of completions keep the prediction"
        with exam.budget.keeping_back(0.1):
            holds = reaches(held, level)
        if holds is None and share["reached"] is None:
            kept, drawn = completions.sample(
                held, _FRESH_DRAWS, np.random.default_rng(1), exam.budget
            )
            fresh = f"A fresh sample of {drawn:,} gives {percent(Fraction(kept, drawn))}."
            exam.note("valid", None, f"That {said} was sampled, and is not proved. {fresh}")
        else:
            exam.rule("valid", holds, said, _COUNTED)
        if sets.claims_minimal(exam):
            subsets = claim["guarantee"] == "minimal"
            rivals = likely.all_fewer(held) if subsets else likely.one_fewer(held)
            holds = held.sum() == len(claim["features"]) and none_reach(rivals)
            said = (
                "no part of it reaches the share" if subsets else "no one feature can be left out"
            )
            exam.rule(
                "minimal" if subsets else "irreducible",
                holds if holds is None else bool(holds),
                said,
                _COUNTED,
            )
    part, bound = sets.bound_on_size(exam)
    if bound > 0:
        sizes = range(int(min(bound, len(everything) + 1)))
        rivals = (held for size in sizes for held in likely.subsets(everything, size))
        exam.rule(part, none_reach(rivals), sets.none_smaller("such reason", bound), _COUNTED)
    if claim["exists"] is None:
        exam.leaves_open()
