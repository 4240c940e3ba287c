"""One record beside its model: the steps that the checks of every kind of claim are made of."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from suffice.answers.wording import in_words
from suffice.arrays import Bools, Floats
from suffice.budget import UNLIMITED, Budget, Limits
from suffice.columns.box import Box
from suffice.columns.column import Name
from suffice.columns.domain import Domain
from suffice.columns.rows import Rows
from suffice.models.goal import Goal
from suffice.queries import batch, changes
from suffice.queries.context import Case, Draft, Result
from suffice.records import checker, decoding, encoding
from suffice.records.obligations import Unprovable, obligation
from suffice.records.shapes import Misshapen
from suffice.verification import domains
from suffice.verification.findings import (
    NEEDS_REFERENCE,
    OUT_OF_TIME,
    SEARCHED,
    UNDECIDED,
    Findings,
)
from suffice.verification.subjects import Subject

REPLAYED = "The model itself confirms it."
_ROUNDINGS = 16


class Examination:
    def __init__(
        self, record: Mapping[str, Any], subject: Subject, findings: Findings, limits: Limits
    ) -> None:
        self.record, self.claim, self.subject = record, record["claim"], subject
        self.context, self.decoder = subject.context, subject.decoder
        self.decision, self.features = self.context.decision, self.context.features
        self.note, self.require, self.budget = findings.note, findings.require, Budget(limits)
        self._findings, self._drafts = findings, list[Draft[Any]]()
        self.case = None if record["row"] is None else self._case()
        if self.case is None:
            self.domain = self.context.domains.everywhere("A claim without a row")
        else:
            self.domain = self.context.domain(self.case)
        self.certified = False  # the checker has shown the claim's main part

    # The row and the domain

    def case_at(self, row: Floats) -> Case:
        return self.context.case(Rows.of_numbers(row[None]))

    def _case(self) -> Case:
        case = self.case_at(self.decoder.row(self.record["row"]))
        outcome = self.replay(case.values, self.claim["prediction"], "prediction")
        told = self.decision.tell(self.decision.label(outcome))
        self.note("prediction", True, f"The model itself predicts {told} for the row.")
        return case._replace(outcome=outcome)

    def replay(self, row: Floats, stated: Any, part: str) -> Any:
        """The recorded outcome, once the user's own model has given it too."""
        decision, outcome = self.decision, decoding.outcome(self.decision, stated)
        real = decision.replay(row[None]).tolist()[0]
        if not (real == outcome or self._within_rounding(row, real, outcome)):
            told, said = (decision.tell(decision.label(own)) for own in (real, outcome))
            self.note(part, False, f"The model predicts {told} where the record says {said}.")
        return outcome

    def _within_rounding(self, row: Floats, real: Any, stated: Any) -> bool:
        """A regressor's last digits depend on the machine, and on the rows in the same call."""
        model, copy = self.context.model, self.decision.copy
        if self.decision.classes is not None or copy.schema.bits:
            return False
        scale, scores, error = copy.scale(None), model.scores(row[None]), model.error(row[None])
        band = np.abs(scale.values(scores, error) - scale.values(scores, -error)).item()
        return bool(abs(real - stated) <= band + _ROUNDINGS * scale.link.roundoff * abs(real))

    def check_domain(self, domain: Domain | None = None) -> None:
        """`domain` is what the claim's own constraints make of the usual one."""
        self.domain = self.domain if domain is None else domain
        domains.check(self.record, self.subject, self.domain, self._findings)

    def lacks_data(self, part: str, measure: str, free: Bools) -> bool:
        """Whether a count needs the writer's table, which was not given. If so, it says so."""
        if self.record["reference"] is None or self.context.data is not None:
            return False
        if (
            measure == "uniform"
            and not self.domain.box.missing[self.context.engine.columns(free)].any()
        ):
            return False
        self.note(part, None, f"The count weighs values by the data. {NEEDS_REFERENCE}")
        return True

    # Features

    def named(self, names: Sequence[Any]) -> tuple[Name, ...]:
        if len(own := self.features.in_order(names, "The claim")) < len(names):
            raise Misshapen("its claim names a feature twice")
        return own

    def members(self, names: Sequence[Any]) -> Bools:
        return self.features.mask(self.named(names))

    def columns(self, names: Sequence[Any]) -> Bools:
        return np.isin(np.arange(len(self.domain)), self.features.columns_of(self.named(names)))

    # Witnesses

    def witnesses(self, *counts: int) -> list[tuple[Floats, Any]]:
        """Each row in full, with its outcome. It lies in the domain, and the model bears it out."""
        given = self.record["witnesses"]
        self.require(
            "witness", not counts or len(given) in counts, "The claim calls for other ones."
        )
        return [self._witness(own) for own in given]

    def _witness(self, given: Mapping[str, Any]) -> tuple[Floats, Any]:
        box, names = self.domain.box, self.context.schema.names
        start = np.zeros(len(names)) if self.case is None else self.case.values
        row, told = self.decoder.changed(start, given["values"]), dict(given["values"])
        groups = {str(names[columns[0]]): (columns, seen) for columns, seen in box.joint}
        for key, place in given["combinations"].items():
            if key not in groups or place >= len(groups[key][1]):
                raise Misshapen("a witness names a combination that the data lacks")
            columns, seen = groups[key]
            row[columns] = seen[place]
            told |= dict.fromkeys(str(names[column]) for column in columns)
        moved = ~self.context.schema.ignored
        if self.case is None:
            self.decoder.require_every_column(told, "witness")
        else:
            moved &= ~encoding.same(row, start)
        seen_before = all(
            encoding.same(seen, row[columns]).all(axis=1).any()
            for columns, seen in box.joint
            if moved[columns].any()
        )
        inside = seen_before and box.holds(row)[moved].all()
        self.require("witness", inside, "It lies outside the domain.")
        return row, self.replay(row, given["prediction"], "witness")

    def require_flip(self, row: Floats, free: Sequence[Any], goal: Goal) -> None:
        assert self.case is not None
        self.require_only(row, self.case.values, free)
        met = goal.accepts(goal.measure(row[None])[0])
        self.require("witness", met, "The model's prediction for it is not what the claim needs.")

    def require_only(self, first: Floats, second: Floats, free: Sequence[Any]) -> None:
        stray = np.flatnonzero(~encoding.same(first, second) & ~self.columns(free)).tolist()
        names = in_words([self.context.schema.names[column] for column in stray])
        self.require("witness", not stray, f"It changes {names}, which the claim holds fixed.")

    # Searches

    def emptiness(self, case: Case, box: Box, goal: Goal) -> Callable[[Bools], bool | None]:
        """Whether no point meets the goal, with some features held. `confirm` replays any found."""
        probe = self.context.engine.probe(case.values, box, goal)

        def is_empty(held: Bools) -> bool | None:
            if (empty := probe.check(held.copy(), self.budget, UNLIMITED)) is False:
                row, _ = changes.apply(self.context, case, probe.witness(held), box)
                self._drafts.append(Draft(row, goal, lambda outcome: None))
            elif (
                empty is None
                and held.all()
                and not goal.accepts(goal.measure(case.values[None])[0])
            ):
                return True  # The row itself is all that is left, however near it is to a tie.
            return empty

        return is_empty

    def none_in(self, case: Case, box: Box, goal: Goal) -> bool | None:
        return self.emptiness(case, box, goal)(np.zeros(len(self.features.members), bool))

    def confirm(self) -> None:
        drafts, self._drafts = self._drafts, []
        batch.confirm(self.context, drafts)

    @property
    def limits(self) -> Limits:
        """What is left, for a whole query."""
        return Limits(
            self.budget.seconds_left, max(self.budget.limits.steps - self.budget.spent, 0)
        )

    def ask(self, query: batch.AnyScope[Result], limits: Limits | None = None) -> Result:
        if self.case is None:
            return query.everywhere(limits or self.limits)
        return batch.confirm(self.context, [query(self.case, limits or self.limits)])[0]

    def rule(
        self, part: str, holds: bool | None, said: str, how: str = SEARCHED, *, main: bool = False
    ) -> None:
        """Note what a search found about the claim `said`. The `main` part may have a proof."""
        self.confirm()
        if holds is None and main and self.certified:
            holds, how = True, "Shown by the proof alone."
        self._findings.rule(part, holds, said, how)

    def leaves_open(self) -> None:
        self.witnesses(0)
        self.note("claim", None, UNDECIDED)

    # The tree of splits

    def check_proof(self) -> None:
        if (proof := self.record["proof"]) is None:
            return
        parts = self.context.source.parts
        assert parts is not None
        try:
            if (owed := obligation(self.record, parts)) is None:
                raise Unprovable("such a claim has none")
            if len(proof) != len(owed.options):
                raise checker.Flaw(
                    "it does not have one tree for each way to change the prediction"
                )
            self.certified = all(
                checker.check(owed.model, owed.region, option, own, lambda: self.budget.exhausted)
                for option, own in zip(owed.options, proof, strict=True)
            )
        except (Unprovable, checker.Flaw) as flaw:
            self.note("proof", False, f"The tree of splits is wrong: {flaw}.")
        tips = sum(own.count(None) for own in proof)
        how = (
            f"Its {tips:,} branch{'es' * (tips != 1)} checked in exact arithmetic, with no search."
        )
        self.note("proof", self.certified or None, how if self.certified else OUT_OF_TIME)
