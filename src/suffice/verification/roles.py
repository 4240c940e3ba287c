"""The checks of every feature's role."""

from __future__ import annotations

import numpy as np

from suffice.answers.roles import Role
from suffice.answers.wording import in_words
from suffice.arrays import Floats
from suffice.columns.column import Name
from suffice.queries.relevance import FindRoles
from suffice.records import decoding
from suffice.records.encoding import same
from suffice.records.shapes import PREDICTION, VALUE, Misshapen
from suffice.verification.examination import REPLAYED, Examination
from suffice.verification.verdicts import require_pair

_STATUSES = "necessary", "relevant", "redundant"
FIELDS = {"prediction": PREDICTION} | {
    key: [VALUE] for key in (*_STATUSES, "undecided", "maybe_necessary")
}


def check(exam: Examination) -> None:
    claim = exam.claim
    every = exam.named([name for key in (*_STATUSES, "undecided") for name in claim[key]])
    unsure = set(claim["maybe_necessary"])
    if every != exam.features.names or not unsure <= set(claim["relevant"]):
        raise Misshapen("its claim does not give each feature one role")
    exam.check_domain()
    exam.check_proof()
    shown = _check_witnesses(exam)
    if len(claim["undecided"]) == len(every):
        return exam.leaves_open()
    again = exam.ask(FindRoles(exam.context)).roles
    for status in (status for status in _STATUSES if claim[status]):
        rulings: dict[bool | None, list[Name]] = {False: [], None: [], True: []}
        for name in exam.named(claim[status]):
            by_witness = name in shown and (name in unsure or (exam.case and status == "necessary"))
            rulings[bool(by_witness) or _agrees(status, name in unsure, again[name])].append(name)
        holds, names = next((holds, names) for holds, names in rulings.items() if names)
        exam.rule(status, holds, f"these are {status}: {in_words(names)}")


def _agrees(status: str, maybe_necessary: bool, again: Role) -> bool | None:
    if again.status == "undecided":
        return None
    if maybe_necessary or "redundant" in (status, again.status):
        return (status == "redundant") == (again.status == "redundant")
    return status == again.status if again.complete else None


def _check_witnesses(exam: Examination) -> set[Name]:
    """The features that are shown to matter by themselves."""
    case, witnesses, shown = exam.case, exam.witnesses(), set()
    allowed = {*exam.claim["necessary"], *(exam.claim["relevant"] if case is None else ())}
    owner = {column: name for name, own in exam.features.columns.items() for column in own}

    def changed_feature(first: Floats, second: Floats) -> list[Name]:
        name = owner[int(np.argmin(same(first, second)))]
        exam.require(
            "witness", name in allowed, f"One changes {in_words([name])}, against its role."
        )
        shown.add(name)
        return [name]

    if case is None:
        exam.require("witness", len(witnesses) % 2 == 0, "They do not come in pairs.")
        for pair in zip(witnesses[::2], witnesses[1::2], strict=True):
            require_pair(exam, pair, changed_feature(pair[0][0], pair[1][0]))
    else:
        for row, _ in witnesses:
            goal = decoding.sought(exam.decision, exam.claim)
            exam.require_flip(row, changed_feature(row, case.values), goal)
    if shown:
        exam.note("witness", True, f"Each changes a prediction by one feature alone. {REPLAYED}")
    return shown
