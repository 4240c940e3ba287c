"""Yes-or-no questions about features, at one row or at every input."""

from __future__ import annotations

from abc import abstractmethod
from functools import partial
from typing import Any

from suffice.answers.verdict import Verdict
from suffice.answers.wording import in_words
from suffice.budget import Budget, Limits
from suffice.columns.domain import Domain
from suffice.columns.features import as_list
from suffice.columns.values import show
from suffice.engines.questions import NOTHING, Found, PairQuestion
from suffice.errors import BadInput
from suffice.queries import everywhere
from suffice.queries.context import Case, Context, Draft
from suffice.queries.relevance import needed_at, tolerated_everywhere
from suffice.queries.row_query import RowQuery
from suffice.queries.sufficiency import Ruling, claim, refute, with_witness

_PROXIES = "This is about direct effects only: other columns may stand in for these as proxies."


class _Claim(RowQuery[Ruling, Verdict]):
    kind: str  # of claim, as a record names it
    note, fixes = "", False

    def __init__(self, context: Context, features: Any, where: str = "features") -> None:
        self.context, self.features = context, context.features.in_order(features, where)
        self.mask, self.words = context.features.mask(self.features), in_words(self.features)
        tolerance = context.decision.tolerance
        self.beyond = f" by more than {show(float(tolerance))}" if tolerance else ""
        self.question = context.question(self.kind)

    def search(self, case: Case, domain: Domain, limits: Limits) -> tuple[Ruling, Budget]:
        """Whether the features that the claim fixes suffice: these, or else all the others."""
        goal = self.context.decision.other_than(case.outcome)
        probe, budget = self.context.probe(case, domain, goal), Budget(limits)
        held = self.mask.copy() if self.fixes else ~self.mask
        reusing = partial(self.reuse.refuted, case, domain, budget, probe)
        return refute(self.context, probe, held, budget, reusing), budget

    @abstractmethod
    def everywhere(self, limits: Limits) -> Verdict: ...

    def _verdict(
        self, holds: bool | None, said: str, domain: Domain, budget: Budget, **more: Any
    ) -> Verdict:
        fields: dict[str, Any] = {
            "claim": said,
            "prediction": None,
            "features": self.features,
            "note": self.note,
            "fixes": self.fixes,
        }
        fields |= more | self.context.basics(domain, budget, self.question)
        return Verdict(holds=holds, complete=holds is not None, **fields)

    def _unless_stuck(self, verdict: Verdict, no_effect: bool) -> Verdict:
        """A column that the domain never lets move has not been shown to have no effect."""
        stuck = self.context.stuck(verdict.domain, self.features)
        if verdict.holds is no_effect and stuck:
            verdict.holds, verdict.complete = None, False
            verdict.obstacle = (
                f"the model reads {in_words(stuck)}, which the domain holds to one value. Widen it"
            )
        return verdict

    def _flip(
        self, case: Case, domain: Domain, found: Ruling, budget: Budget, said: str
    ) -> Verdict | Draft[Verdict]:
        """Whether a change of these features alone gives the row another prediction."""
        context, (safe, change) = self.context, found
        goal = context.decision.other_than(case.outcome)
        label = context.decision.label(case.outcome)
        holds = None if safe is None else not safe
        verdict = self._verdict(holds, said, domain, budget, prediction=label, numbers=case.values)
        return with_witness(context, case, goal, change, verdict) if holds else verdict

    def _global(
        self, found: Found, proves: bool, said: str, budget: Budget, pair: PairQuestion | None
    ) -> Verdict:
        """`proves` says whether points that are found prove the claim, or refute it."""
        holds = None if found.exists is None else bool(found.exists) == proves
        (rows,) = everywhere.shown(self.context, [found.points], pair)
        return self._verdict(holds, said, self.context.domains.usual, budget, shown=rows)

    def _pair(self, free: Any, proves: bool, said: str, limits: Limits) -> Verdict:
        budget, question = Budget(limits), PairQuestion(self.context.decision, free)
        found = everywhere.differing_pair(self.context, free, budget)
        return self._global(found, proves, said, budget, question)

    def _always_flips(self, said: str, limits: Limits) -> Verdict:
        budget = Budget(limits)
        found = everywhere.stubborn_point(self.context, self.mask, budget)
        return self._global(found, False, said, budget, None)


def _one(feature: Any) -> list[Any]:
    if len(given := as_list(feature)) != 1:
        raise BadInput(
            f"This takes one feature, and got {feature!r}. Ask about each, or group them."
        )
    return given


class IsSufficient(_Claim):
    kind, fixes = "sufficient", True

    def __init__(self, context: Context, features: Any) -> None:
        super().__init__(context, features)

    def finish(
        self, case: Case, domain: Domain, found: Ruling, budget: Budget
    ) -> Verdict | Draft[Verdict]:
        context, (holds, change) = self.context, found
        goal = context.decision.other_than(case.outcome)
        fields = claim(context, case, self.features)
        verdict = self._verdict(holds, fields.pop("claim"), domain, budget, **fields)
        return with_witness(context, case, goal, change, verdict) if holds is False else verdict

    def everywhere(self, limits: Limits) -> Verdict:
        said = f"the prediction depends on {self.words} alone"
        if self.beyond or not self.features:
            inputs = f"inputs that share {self.words}" if self.features else "inputs"
            said = f"no two {inputs} differ in prediction{self.beyond}"
        return self._pair(~self.mask, False, said, limits)


class CanFlip(_Claim):
    kind = "can_flip"

    def __init__(self, context: Context, features: Any) -> None:
        super().__init__(context, features)
        self.changing = f"changing {f'only {self.words}' if self.features else 'nothing'}"

    def finish(
        self, case: Case, domain: Domain, found: Ruling, budget: Budget
    ) -> Verdict | Draft[Verdict]:
        said = f"{self.changing} can change this row's prediction{self.beyond}"
        return self._flip(case, domain, found, budget, said)

    def everywhere(self, limits: Limits) -> Verdict:
        said = f"{self.changing} can change every input's prediction{self.beyond}"
        return self._always_flips(said, limits)


class IsNecessary(_Claim):
    """A feature is in every reason exactly if changing it alone can change the prediction."""

    kind = "necessary"

    def __init__(self, context: Context, feature: Any) -> None:
        super().__init__(context, _one(feature), "feature")

    def finish(
        self, case: Case, domain: Domain, found: Ruling, budget: Budget
    ) -> Verdict | Draft[Verdict]:
        return self._flip(
            case, domain, found, budget, f"every reason for this row's prediction has {self.words}"
        )

    def everywhere(self, limits: Limits) -> Verdict:
        return self._always_flips(f"every reason for every input has {self.words}", limits)


class IsBiased(_Claim):
    kind, note = "biased", _PROXIES

    def __init__(self, context: Context, protected: Any) -> None:
        super().__init__(context, protected, "protected")
        self.alone = f"{self.words or 'nothing'} alone can change"

    def finish(
        self, case: Case, domain: Domain, found: Ruling, budget: Budget
    ) -> Verdict | Draft[Verdict]:
        answer = self._flip(
            case, domain, found, budget, f"{self.alone} this row's prediction{self.beyond}"
        )
        return answer if isinstance(answer, Draft) else self._unless_stuck(answer, False)

    def everywhere(self, limits: Limits) -> Verdict:
        said = f"{self.alone} some input's prediction{self.beyond}"
        return self._unless_stuck(self._pair(self.mask, True, said, limits), False)


class IsRedundant(_Claim):
    kind = "redundant"

    def __init__(self, context: Context, feature: Any) -> None:
        super().__init__(context, _one(feature), "feature")

    def search(self, case: Case, domain: Domain, limits: Limits) -> tuple[Ruling, Budget]:
        budget = Budget(limits)
        find = partial(needed_at, self.context, case, domain, self.mask, budget)
        relevant, decided = self.reuse.sets(case, domain, budget, find)
        return (not relevant[self.mask].any() if decided[self.mask].all() else None, {}), budget

    def finish(self, case: Case, domain: Domain, found: Ruling, budget: Budget) -> Verdict:
        said = f"no minimal reason for this row's prediction has {self.words}"
        label = self.context.decision.label(case.outcome)
        about = {"prediction": label, "numbers": case.values}
        return self._unless_stuck(self._verdict(found[0], said, domain, budget, **about), True)

    def everywhere(self, limits: Limits) -> Verdict:
        context = self.context
        if context.decision.classes is not None:
            said = f"{self.words} never changes a prediction"
            return self._unless_stuck(self._pair(self.mask, False, said, limits), True)
        budget, said = Budget(limits), f"no minimal reason for any input has {self.words}"
        found = tolerated_everywhere(context, self.mask, budget)
        verdict = self._global(
            found, False, said, budget, PairQuestion(context.decision, self.mask)
        )
        if found.exists is None and not budget.exhausted:
            verdict.obstacle = (
                f"no change of it alone was found to move a prediction{self.beyond}, but smaller "
                "moves can add up with those of other columns"
            )
        return self._unless_stuck(verdict, True)


class IsMonotone(_Claim):
    def __init__(self, context: Context, feature: Any, increasing: bool = True) -> None:
        self.kind = "increasing" if increasing else "decreasing"
        super().__init__(context, _one(feature), "feature")
        columns, self.increasing = context.features.columns_of(self.features), increasing
        if len(columns) > 1 or context.schema.categorical[columns[0]]:
            raise BadInput(f"{self.words} is not one column of numbers, so it has no up or down.")

    def finish(self, case: Case, domain: Domain, found: Ruling, budget: Budget) -> Verdict:
        raise BadInput("Monotonicity is about every input. Leave the row out.")

    def everywhere(self, limits: Limits) -> Verdict:
        decision, budget = self.context.decision, Budget(limits)
        question = PairQuestion(decision, self.mask, -1 if self.increasing else 1)
        found = self.context.engine.pair(question, budget) if self.mask.any() else NOTHING
        said = (
            f"raising {self.words} never {'lowers' if self.increasing else 'raises'} the prediction"
        )
        if decision.classes is None:
            said += self.beyond
        else:
            said += (
                f", in the order {' < '.join(map(decision.describe, decision.classes.tolist()))}"
            )
        return self._unless_stuck(self._global(found, False, said, budget, question), True)
