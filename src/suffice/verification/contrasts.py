"""The checks of a contrast: its changed row, its constraints, its cost, and that none is less."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from suffice.answers.contrast import Contrast
from suffice.answers.wording import condition, in_words
from suffice.arrays import Floats
from suffice.columns.features import Features
from suffice.columns.values import show
from suffice.queries.constraints import Constraints, Distance
from suffice.queries.contrasts import WhyNot
from suffice.records import decoding
from suffice.records.encoding import same
from suffice.records.shapes import (
    FLAG,
    NAME,
    NUMBER,
    PREDICTION,
    VALUES,
    Each,
    Either,
    Maybe,
    Misshapen,
)
from suffice.verification import conditions, sets
from suffice.verification.examination import REPLAYED, Examination

FIELDS = sets.FIELDS | {
    "target": PREDICTION,
    "margin": NUMBER,
    "keep": [NAME],
    "only_up": [NAME],
    "only_down": [NAME],
    "change": Each(VALUES),
    "allow_missing": FLAG,
    "prices": Maybe(Either({"per_unit": Each(NUMBER)}, {"per_feature": Each(NUMBER)})),
    "cost": Maybe(NUMBER),
    "conditions": Maybe(Each(VALUES)),
}
_ROUNDING = 1e-9  # of a sum of costs
# A cheapest change by distance moves on to numbers that are easy to type, which may add this share
# of its cost, and this share of each new value.
_SHORTENING, _LAST_DIGITS = 5e-3, 2e-6


def check(exam: Examination) -> None:
    claim, case = exam.claim, exam.case
    sets.require_coherent(exam, "cost", "conditions")
    query, row = _query(exam, "valid", None), None
    if case is None:
        query.require_plain()
    exam.check_domain(None if case is None else query.constraints.domain(case))
    if terms := _terms(exam, query):
        exam.note("constraints", True, f"All that follows is under these: {'; '.join(terms)}.")
    witnesses = exam.witnesses(int(bool(claim["exists"] and case)))
    if claim["exists"]:
        row = witnesses[0][0] if case else None
        _check_set(exam, query, row)
    exam.check_proof()
    if query.priced:
        _check_cheapest(exam, query, row)
    else:
        sets.check_size(exam, "allowed change", lambda most: exam.ask(_query(exam, "valid", most)))


def _terms(exam: Examination, query: WhyNot) -> list[str]:
    claim, schema, terms = exam.claim, exam.context.schema, []
    if query.target is not None:
        terms.append(f"the target is {exam.decision.describe(query.target)}")
    if query.margin:
        terms.append(f"the margin is {show(query.margin)}")
    for key in "keep", "only_up", "only_down":
        terms += [f"{key.replace('_', ' ')} {in_words(claim[key])}"] * bool(claim[key])
    terms += [condition(*own) for own in schema.by_name(query.constraints.moves).items()]
    blanks = exam.case is not None and query.constraints.never_blanks
    return terms + ["no value is made missing"] * blanks


def _query(exam: Examination, size: str, at_most: int | None) -> WhyNot:
    context, claim, decoder = exam.context, exam.claim, exam.decoder
    target = None if claim["target"] is None else decoding.label(exam.decision, claim["target"])
    cost: Any = claim["prices"]
    if cost is not None and "per_unit" in cost:
        names = {str(name): name for name in context.schema.names}
        cost = Distance({names.get(key, key): one for key, one in cost["per_unit"].items()})
    elif cost is not None:
        names = {str(name): name for name in exam.features.names}
        cost = {names.get(key, key): one for key, one in cost["per_feature"].items()}
    query = WhyNot(context, size, target, cost=cost, margin=claim["margin"], at_most=at_most)
    # The record names columns, and a group may have the name of one.
    by_column = Features(context.schema, None, context.model.read, np.zeros(len(exam.domain)))
    kept, change = set(claim["keep"]), None
    if claim["change"]:
        change = {name: None for name in context.schema.names if name not in kept}
        change |= decoder.by_name(claim["change"])
    advice = claim["keep"], claim["only_up"], claim["only_down"], change, claim["allow_missing"]
    query.constraints = Constraints(replace(context, features=by_column), *advice)
    return query


def _check_set(exam: Examination, query: WhyNot, row: Floats | None) -> None:
    claim, case, free = exam.claim, exam.case, exam.members(exam.claim["features"])
    words = in_words(exam.named(claim["features"])) or "nothing"
    flips: sets.Property = partial(sets.always_flip, exam)
    if (claim["conditions"] is None) != (case is None) or claim["cost"] is None:
        raise Misshapen("its contrast lacks a cost, or has conditions without a row or the reverse")
    if case is None or row is None:
        exam.rule("valid", flips(free), f"changing {words} can flip every input")
    else:
        goal = decoding.sought(exam.decision, claim)
        exam.require_flip(row, claim["features"], goal)
        told = exam.decision.tell(
            decoding.label(exam.decision, exam.record["witnesses"][0]["prediction"])
        )
        exam.note("valid", True, f"An allowed change of {words} gives {told}. {REPLAYED}")
        conditions.check_flip(exam, row, goal)
        is_empty = exam.emptiness(case, exam.domain.box, goal)

        def flips(own: Any) -> bool | None:
            return sets.negated(is_empty(~own))

    cost = _cost(exam, query, row)
    fits = math.isclose(cost, claim["cost"], rel_tol=_ROUNDING)
    exam.require("cost", fits, f"It is {cost:.6g}, and the record says {claim['cost']:.6g}.")
    # The nearest change may move more features than it has to.
    nearest = query.by_distance and claim["guarantee"] == "smallest"
    if sets.claims_minimal(exam) and not nearest:
        needed = sets.each_needed(exam, flips, free, claim["features"])
        exam.rule("minimal", needed, "no feature can be left out")


def _cost(exam: Examination, query: WhyNot, row: Floats | None) -> float:
    if query.by_distance and exam.case is not None and row is not None:
        return query.prices.total(exam.case.values, row)
    if query.wanted.cost is None:
        return len(exam.claim["features"])
    return float(query.wanted.cost[exam.members(exam.claim["features"])].sum())


def _check_cheapest(exam: Examination, query: WhyNot, row: Floats | None) -> None:
    claim, part = exam.claim, sets.bound_on_size(exam)[0]
    bound = math.inf if claim["lower_bound"] is None else claim["lower_bound"]
    bound = {"impossible": math.inf, "smallest": max(bound, claim["cost"] or 0)}.get(part, bound)
    if bound > 0:
        again: Contrast = exam.ask(_query(exam, "smallest", claim["at_most"]))
        least = bound * (1 - (_SHORTENING if query.by_distance else _ROUNDING))
        if query.by_distance and row is not None and exam.case is not None:
            moved = ~same(row, exam.case.values)
            least -= _LAST_DIGITS * np.nansum((query.prices.per_unit * (np.abs(row) + 1e-3))[moved])
        holds = True if again.exists is False or again.lower_bound >= least else None
        if again.cost is not None and again.cost < least:
            holds = False
        what = "allowed change" + ("" if claim["at_most"] is None else " that small")
        said = f"no {what} {'exists' if bound == math.inf else f'costs under {bound:.4g}'}"
        exam.rule(part, holds, said, main=part == "impossible")
    if claim["exists"] is None:
        exam.leaves_open()
