"""The checks of a yes or no: by its witnesses where they show it, and otherwise by search."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from suffice.answers.verdict import Verdict
from suffice.answers.wording import in_words
from suffice.arrays import Floats
from suffice.budget import Limits
from suffice.engines.questions import PairQuestion
from suffice.queries import batch, claims, rules
from suffice.queries.audit import real_rows
from suffice.records import decoding
from suffice.records.shapes import (
    COUNT,
    FLAG,
    NUMBER,
    PREDICTION,
    VALUE,
    VALUES,
    Each,
    Maybe,
    Misshapen,
)
from suffice.verification import sets
from suffice.verification.examination import REPLAYED, Examination
from suffice.verification.findings import NEEDS_REFERENCE, SEARCHED

FIELDS = {"prediction": PREDICTION, "features": [VALUE], "holds": Maybe(FLAG)}
OF_A_RULE = FIELDS | {"conditions": Each(VALUES)}
OF_AN_AUDIT = FIELDS | {
    "add": Maybe([VALUE]),
    "add_is_minimal": FLAG,
    "share": Maybe(NUMBER),
    "share_rows": COUNT,
}

Witness = tuple[Floats, Any]


class Question(NamedTuple):
    query: Callable[..., batch.AnyScope[Verdict]]
    flip_shows: bool | None  # what a changed row makes of the claim, if it can show either
    pair_shows: bool | None  # likewise two rows, without a row of the user's
    direction: int = 0


QUESTIONS = {
    "sufficient": Question(claims.IsSufficient, False, False),
    "can_flip": Question(claims.CanFlip, True, None),
    "necessary": Question(claims.IsNecessary, True, None),
    "biased": Question(claims.IsBiased, True, True),
    "redundant": Question(claims.IsRedundant, None, False),
    "increasing": Question(partial(claims.IsMonotone, increasing=True), None, False, -1),
    "decreasing": Question(partial(claims.IsMonotone, increasing=False), None, False, 1),
}


def check(exam: Examination, kind: str | None = None) -> None:
    claim, case = exam.claim, exam.case
    question, named = QUESTIONS[kind or claim["kind"]], exam.named(claim["features"])
    query, free = question.query(exam.context, named), list(named)
    if question.query is claims.IsSufficient:
        free = [name for name in exam.features.names if name not in named]
    exam.check_domain()
    exam.check_proof()
    if claim["holds"] is None:
        return exam.leaves_open()
    how = REPLAYED
    holds: bool | None = True
    if case is not None and claim["holds"] is question.flip_shows:
        ((row, _),) = exam.witnesses(1)
        exam.require_flip(row, free, decoding.sought(exam.decision, claim))
    elif case is None and claim["holds"] is question.pair_shows:
        require_pair(exam, exam.witnesses(2), free, question.direction)
    elif case is None and question.pair_shows is None and not claim["holds"]:
        ((row, outcome),) = exam.witnesses(1)
        stubborn = exam.case_at(row)._replace(outcome=outcome)
        is_empty = exam.emptiness(stubborn, exam.domain.box, exam.decision.other_than(outcome))
        holds, how = is_empty(~exam.members(free)), f"At its witness, nothing flips. {SEARCHED}"
    else:
        exam.witnesses(0)
        return _agrees(exam, exam.ask(query))
    _rule(exam, holds, _words(exam, query), how)


def _words(exam: Examination, query: batch.AnyScope[Verdict]) -> str:
    """A query that is given no time only words its claim."""
    return exam.ask(query, Limits(0, 0)).claim


def _rule(exam: Examination, holds: bool | None, said: str, how: str) -> None:
    said = f'the claim "{said}" is {"true" if exam.claim["holds"] else "refuted"}'
    exam.rule("claim", holds, said, how, main=True)


def _agrees(exam: Examination, again: Verdict) -> None:
    holds = None if again.holds is None else again.holds == exam.claim["holds"]
    _rule(exam, holds, again.claim, SEARCHED)


def require_pair(
    exam: Examination, pair: Sequence[Witness], free: Sequence[Any], direction: int = 0
) -> None:
    (first, _), (second, _) = pair
    exam.require_only(first, second, free)
    if direction:
        rises = (first < second)[exam.columns(free)].all()
        exam.require("witness", rises, "Its second row does not have the greater value.")
    outcomes = exam.decision.replay(np.array([first, second]))
    question = PairQuestion(exam.decision, exam.members(free), direction)
    met = question.is_met(outcomes[:1], outcomes[1:])[0]
    exam.require("witness", met, "The model's predictions for it are not what the claim needs.")


def check_rule(exam: Examination) -> None:
    claim, context = exam.claim, exam.context
    conditions = exam.decoder.by_name(claim["conditions"])
    if exam.case is not None or claim["features"] != list(conditions):
        raise Misshapen("its rule has a row, or other features than those of its conditions")
    ask = partial(
        rules.implies, context, conditions, decoding.label(exam.decision, claim["prediction"])
    )
    (worded,) = batch.confirm(context, [ask(Limits(0, 0))])
    exam.check_domain(worded.domain)
    exam.check_proof()
    if claim["holds"] is None:
        return exam.leaves_open()
    if claim["holds"]:
        exam.witnesses(0)
        return _agrees(exam, batch.confirm(context, [ask(exam.limits)])[0])
    ((row, _),), goal = exam.witnesses(1), decoding.sought(exam.decision, claim)
    exam.require("witness", goal.accepts(goal.measure(row[None])[0]), "It obeys the rule.")
    _rule(exam, True, worded.claim, REPLAYED)


def check_audit(exam: Examination) -> None:
    claim, case, add = exam.claim, exam.case, exam.claim["add"]
    if case is None or (claim["holds"] is None) != (add is None) or (claim["holds"] and add):
        raise Misshapen("its audit lacks a row, or what it adds does not go with its verdict")
    exam.named(claim["features"] + (add or []))
    check(exam, "sufficient")
    goal = decoding.sought(exam.decision, claim)
    if claim["holds"] is False:
        held, suffice = (
            exam.members(claim["features"] + add),
            exam.emptiness(case, exam.domain.box, goal),
        )
        exam.rule(
            "add",
            suffice(held),
            f"adding {in_words(exam.named(add)) or 'nothing'} makes it true",
            main=True,
        )
        if claim["add_is_minimal"]:
            needed = sets.each_needed(exam, suffice, held, add)
            exam.rule("minimal", needed, "no added feature can be left out", sets.FOUND_ROWS)
    if claim["share"] is None:
        return None
    if (data := exam.context.data) is None:
        exam.require("share", exam.record["reference"], "It was made without any data.")
        return exam.note("share", None, f"It is a share of real rows. {NEEDS_REFERENCE}")
    rows, fixed = real_rows(data, claim["share_rows"]), exam.columns(claim["features"])
    exam.require("share", 0 < len(rows) == claim["share_rows"], "The data has not that many rows.")
    rows[:, fixed] = case.values[fixed]
    kept = sum(not goal.accepts(outcome) for outcome in exam.decision.replay(rows).tolist())
    said = f"it holds on {100 * claim['share']:.4g}% of {len(rows):,} real completions"
    exam.rule("share", kept / len(rows) == claim["share"], said, REPLAYED)
