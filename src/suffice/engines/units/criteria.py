"""What counts as the same behaviour, judged on a model's outputs as (inputs, classes) arrays."""

from __future__ import annotations

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_softmax

from suffice.arrays import Bools, Floats, Ints
from suffice.engines.units.subject import KEPT
from suffice.errors import BadInput

TOP = "top"


@dataclass(frozen=True, eq=False)
class LogitDifference:
    """The answer's lead over the distractor keeps `share` of what it is in the whole model.

    The share is counted from the lead on the counterfactual inputs, and without any from zero.
    Give one answer and one distractor, or one for each input: tokens, or numbers of classes.
    With `two_sided`, the share may not pass 1 by more than it may fall short. It is a share of
    the mean lead, or with `each` of every input's own.
    """

    answers: Any
    distractors: Any
    share: float = 0.85
    two_sided: bool = False
    each: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.share, Real) and 0 < self.share <= 1):
            raise BadInput(f"share is {self.share!r:.60}. Give a number above 0 and at most 1.")


@dataclass(frozen=True)
class KL:
    """The divergence from the whole model's distribution is at most so many nats.

    That holds for the mean over the inputs, or with `each` for every one.
    """

    at_most: float
    each: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.at_most, Real) and 0 <= self.at_most < math.inf):
            raise BadInput(f"at_most is {self.at_most!r:.60}. Give a number of nats, 0 or more.")


class Reading(NamedTuple):
    """Both arrays have one entry for each input, or a single one for them all."""

    kept: Bools
    margins: Floats  # by how much, in logits; NaN where the outputs are not numbers
    score: float


class Judge(ABC):
    """A criterion, bound to the outputs that it compares with."""

    behaviour: str
    measure: str
    loss: str | None = None  # the opposite of keeping it, where "change" would mislead
    columns: Ints | None = None  # (inputs, k): the only logits that it reads, if not all
    graded = True  # whether margins say more than their sign
    peaked = False  # whether the slope vanishes at the whole model

    def narrow(self, logits: Floats) -> Floats:
        """From all the logits to those that `read` and `slope` take."""
        return logits if self.columns is None else np.take_along_axis(logits, self.columns, 1)

    @abstractmethod
    def read(self, logits: Floats) -> Reading: ...

    @abstractmethod
    def slope(self, logits: Floats, rows: slice, keeps: bool) -> Floats:
        """For the logits of these rows: the direction in which the behaviour is kept better.

        The rows that are furthest from keeping it count most, or else those from losing it.
        """


def _urgency(margins: Floats, keeps: bool) -> Floats:
    return np.asarray(expit(-margins if keeps else margins))[:, None]


class _SameTop(Judge):
    behaviour, measure = "the prediction", KEPT

    def __init__(self, target: Floats) -> None:
        self._top = target.argmax(axis=1)

    def _leads(self, logits: Floats, top: Ints) -> tuple[Floats, Ints]:
        rows, others = np.arange(len(top)), logits.copy()
        others[rows, top] = -np.inf
        return logits[rows, top] - others.max(axis=1), others.argmax(axis=1)

    def read(self, logits: Floats) -> Reading:
        kept = logits.argmax(axis=1) == self._top
        return Reading(kept, self._leads(logits, self._top)[0], float(kept.mean()))

    def slope(self, logits: Floats, rows: slice, keeps: bool) -> Floats:
        top, slope = self._top[rows], np.zeros_like(logits)
        leads, rivals = self._leads(logits, top)
        slope[np.arange(len(top)), top], slope[np.arange(len(top)), rivals] = 1, -1
        return slope * _urgency(leads, keeps)


class _Lead(Judge):
    measure = "share of the logit difference"

    def __init__(
        self, given: LogitDifference, columns: Ints, target: Floats, baseline: Floats | None
    ) -> None:
        self._given, self.columns, self.peaked = given, columns, given.two_sided
        self._full = self._leads(target)
        self._floor = 0 * self._full if baseline is None else self._leads(baseline)
        self._gaps = self._pooled(self._full - self._floor)
        if not self._gaps.all():
            where = f"on input {np.abs(self._gaps).argmin()}" if given.each else "on average"
            cause = "is zero" if baseline is None else "is the same on the counterfactual inputs"
            raise BadInput(
                f"The logit difference {cause} {where}, so there is no share of it to keep. "
                "Give inputs on which the model tells the answer from the distractor."
            )
        most = f" to {200 - 100 * given.share:g}%" if given.two_sided else ""
        whole = f"the {'' if given.each else 'mean '}logit difference"
        self.behaviour = f"{100 * given.share:g}%{most} of {whole}"
        self.loss = f"{'move' if given.two_sided else 'lower'} {whole} by over "
        self.loss += f"{100 - 100 * given.share:.6g}%"

    def _leads(self, logits: Floats) -> Floats:
        return logits[:, 0] - logits[:, 1]

    def _pooled(self, values: Floats) -> Floats:
        return values if self._given.each else values.mean(keepdims=True)

    def _slack(self, shares: Floats) -> Floats:
        given = self._given
        return (np.minimum(shares, 2 - shares) if given.two_sided else shares) - given.share

    def read(self, logits: Floats) -> Reading:
        shares = self._pooled(self._leads(logits) - self._floor) / self._gaps
        slack = self._slack(shares)
        return Reading(slack >= 0, slack * np.abs(self._gaps), shares.item(slack.argmin()))

    def slope(self, logits: Floats, rows: slice, keeps: bool) -> Floats:
        leads, gaps = self._leads(logits), self._gaps[rows if self._given.each else slice(None)]
        pull = np.sign(gaps) * np.ones(len(leads))
        if self._given.two_sided and keeps:
            pull = self._full[rows] - leads
        slope = pull[:, None] * np.array([1.0, -1.0])
        if self._given.each:
            slope *= _urgency(self._slack((leads - self._floor[rows]) / gaps) * np.abs(gaps), keeps)
        return np.asarray(slope)


class _Divergence(Judge):
    measure, peaked = "KL divergence", True

    def __init__(self, given: KL, target: Floats) -> None:
        self._given, self._logs = given, log_softmax(target, axis=1)
        self._chances = np.exp(self._logs)
        whole = f"the {'' if given.each else 'mean '}KL divergence"
        self.behaviour = f"{whole} within {given.at_most:g}"
        self.loss = f"raise {whole} above {given.at_most:g}"

    def read(self, logits: Floats) -> Reading:
        with np.errstate(invalid="ignore"):  # A class that is ruled out has a logit of -inf.
            terms = self._chances * (self._logs - log_softmax(logits, axis=1))
        nats = terms.sum(axis=1, where=self._chances > 0)
        nats = nats if self._given.each else nats.mean(keepdims=True)
        return Reading(nats <= self._given.at_most, self._given.at_most - nats, float(nats.max()))

    def slope(self, logits: Floats, rows: slice, keeps: bool) -> Floats:
        return np.asarray(self._chances[rows] - np.exp(log_softmax(logits, axis=1)))


class _Function(_Divergence):
    """A function has no slope, so the divergence lends its own."""

    measure, graded = "share that the function accepts", False

    def __init__(self, function: Any, target: Floats, native: Callable[[Floats], Any]) -> None:
        super().__init__(KL(0), target)
        self.behaviour, self.loss = "what the function asks", None
        self._function, self._target, self._native = function, target, native
        try:
            inspect.signature(function).bind(target, target)
        except TypeError:
            raise BadInput(
                "keeps must take two arguments: the logits of a run, and the whole model's."
            ) from None

    def read(self, logits: Floats) -> Reading:
        said = self._function(self._native(logits.copy()), self._native(self._target.copy()))
        kept = np.atleast_1d(said.tolist() if hasattr(said, "tolist") else said)
        if kept.dtype != bool or kept.shape not in ((1,), (len(logits),)):
            raise BadInput(
                f"keeps returned {said!r:.60}. It must return True or False, once or for each of "
                f"the {len(logits)} inputs. Compare a score with its threshold inside it."
            )
        return Reading(kept, np.where(kept, 1.0, -1.0), float(kept.mean()))


def bind(
    keeps: Any,
    target: Floats,
    baseline: Floats | None = None,
    token: Callable[[str], int] | None = None,
    native: Callable[[Floats], Any] = np.asarray,
) -> Judge:
    """`target` holds the logits to keep, and `baseline` those that count as none of them kept.

    These are the model's on the inputs and on their counterfactuals, or for a patch on the source
    and on the inputs. `token` numbers a word, and `native` makes the arrays that a function gets.
    """
    if (columns := columns_of(keeps, target.shape, token)) is not None:
        target = np.take_along_axis(target, columns, 1)
        baseline = None if baseline is None else np.take_along_axis(baseline, columns, 1)
    return bind_narrowed(keeps, columns, target, baseline, native)


def columns_of(
    keeps: Any, shape: tuple[int, ...], token: Callable[[str], int] | None
) -> Ints | None:
    """The only logits that a criterion reads, of an array of this shape; None for all."""
    if not isinstance(keeps, LogitDifference):
        return None
    sides = {"answers": keeps.answers, "distractors": keeps.distractors}
    numbers = [_classes(own, name, shape, token) for name, own in sides.items()]
    for row in np.flatnonzero(numbers[0] == numbers[1])[:1]:
        raise BadInput(f"Input {row} has its answer as its distractor. Give two that differ.")
    return np.stack(numbers, axis=1)


def bind_narrowed(
    keeps: Any,
    columns: Ints | None,
    target: Floats,
    baseline: Floats | None,
    native: Callable[[Floats], Any],
) -> Judge:
    """As `bind`, for logits of which only `columns_of` were kept."""
    if columns is not None:
        return _Lead(keeps, columns, target, baseline)
    if callable(keeps) and not isinstance(keeps, type):
        return _Function(keeps, target, native)
    if not (keeps is None or isinstance(keeps, KL) or (isinstance(keeps, str) and keeps == TOP)):
        raise BadInput(
            f"keeps is {keeps!r:.60}. Give {TOP!r} for the same top prediction, "
            "LogitDifference(answers, distractors), KL(at_most) or a function."
        )
    if target.shape[1] < 2:
        raise BadInput("The model has one output, so it has no classes. Give keeps a function.")
    return _Divergence(keeps, target) if isinstance(keeps, KL) else _SameTop(target)


def for_rows(keeps: Any, rows: Ints | None) -> Any:
    """The criterion for some of its inputs, or with None for inputs that it has not seen."""
    if not isinstance(keeps, LogitDifference):
        return keeps

    def chosen(given: Any) -> Any:
        if not isinstance(own := _plain(given), list):
            return own
        if rows is None:
            raise BadInput(
                "Other inputs need answers and distractors of their own. Give them as keeps, as "
                "in held_out=HeldOut(inputs, removed, LogitDifference(answers, distractors))."
            )
        return [own[row] for row in rows.tolist()]

    return replace(keeps, answers=chosen(keeps.answers), distractors=chosen(keeps.distractors))


def _plain(given: Any) -> Any:
    own = given.tolist() if hasattr(given, "tolist") else given
    return list(own) if isinstance(own, tuple | range) else own


def _classes(
    given: Any, name: str, shape: tuple[int, ...], token: Callable[[str], int] | None
) -> Ints:
    (count, classes), own = shape, _plain(given)
    if isinstance(own, list) and len(own) != count:
        raise BadInput(f"There are {len(own)} {name} for {count} inputs. Give one for each.")
    numbers = []
    for item in map(_plain, own if isinstance(own, list) else [own] * count):
        if isinstance(item, list) and len(item) != 1:
            raise BadInput(f"{name} has {item!r:.60}, which is {len(item)} tokens. Give just one.")
        number = item[0] if isinstance(item, list) else item
        number = token(number) if isinstance(number, str) and token is not None else number
        if not (isinstance(number, Integral) and 0 <= int(number) < classes):
            raise BadInput(
                f"{name} has {item!r:.60}. Give the number of an output, from 0 to {classes - 1}."
            )
        numbers.append(int(number))
    return np.array(numbers, np.int64)
