"""The checks of a reason: plain, widened, global or with a share."""

from __future__ import annotations

from functools import partial

from suffice.answers.wording import in_words
from suffice.queries.reasons import Why
from suffice.records import decoding
from suffice.records.shapes import VALUE, VALUES, Each, Maybe, Misshapen
from suffice.verification import conditions, sets, shares
from suffice.verification.examination import Examination

FIELDS = sets.FIELDS | {
    "conditions": Maybe(Each(VALUES)),
    "unwidened": [VALUE],
    "share": Maybe(shares.OF_A_REASON),
}


def check(exam: Examination) -> None:
    claim, case = exam.claim, exam.case
    sets.require_coherent(exam, "conditions")
    widened, likely = claim["conditions"] is not None, claim["share"] is not None
    if (case is None) + widened + likely > 1:
        raise Misshapen("its reason is more than one of global, widened and likely")
    exam.check_domain()
    exam.witnesses(0)
    exam.named(claim["features"] or [])
    exam.check_proof()
    if likely:
        return shares.check_reason(exam)
    if claim["exists"]:
        _check_set(exam)
    sets.check_size(exam, "reason", lambda most: exam.ask(Why(exam.context, "valid", most)))


def _check_set(exam: Examination) -> None:
    claim, case, held = exam.claim, exam.case, exam.members(exam.claim["features"])
    words = in_words(exam.named(claim["features"])) or "no feature"
    suffice: sets.Property = partial(sets.alone_decide, exam)
    said = f"every prediction depends on {words} alone"
    if case is not None:
        suffice = exam.emptiness(case, exam.domain.box, decoding.sought(exam.decision, claim))
        said = f"with {words} fixed, the prediction cannot change"
    if claim["conditions"] is None:
        exam.rule("valid", suffice(held), said, main=True)
    else:
        conditions.check_reason(exam)
    if sets.claims_minimal(exam):
        needed = sets.each_needed(exam, suffice, held, claim["features"])
        exam.rule("minimal", needed, "no feature can be left out", sets.FOUND_ROWS)
