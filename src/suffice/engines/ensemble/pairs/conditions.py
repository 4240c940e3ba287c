"""What the sums of a twin must do for its two points to get different predictions."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from suffice.engines.ensemble.pairs.borders import Border, borders
from suffice.engines.ensemble.pairs.twin import Role
from suffice.engines.questions import PairQuestion
from suffice.models.ensemble import Ensemble
from suffice.models.goal import Below, Terms
from suffice.models.link import Link

_UP: Terms = ((0, 1),)
_DOWN: Terms = ((0, -1),)
_LEVELS = 2**16  # at which a link is tabulated
_STRETCHES = 32  # of the score, each with the least move that it takes there


class Condition(NamedTuple):
    """`below` gives the limit, its band and the intercepts; `parts` are the trees to add up."""

    below: Below | None  # None if the sum need only be negative
    parts: list[tuple[Role, Below]]
    decides: bool = True  # false if being under the limit is needed, and never enough


class Way(NamedTuple):
    """One way for the predictions to differ."""

    moving: Terms  # the signed scores that fall from the first point to the second
    needed: Terms  # one of these falls in some tree, however the library rounds
    conditions: list[Condition]


def _at(point: Role, below: Below) -> Condition:
    return Condition(below, [(Role.SHARED, below), (point, below)])


def _difference(terms: Terms, bound: float, blur: float) -> Below:
    """Of a sum at two points: the intercepts cancel, and both points' errors count."""
    return Below(terms + Below(terms, 0.0, 0.0).opposite().terms, bound, blur)


def _way(model: Ensemble, move: Below, monotone: bool, conditions: list[Condition]) -> Way:
    """Adds what the conditions imply, since that is what prunes. The sum changes by under `move`.

    Within the band only the leaves can tell. Equal ones get the same arithmetic, and if that is
    `monotone`, no sum falls unless one of its terms does.
    """
    every = tuple((score, sign) for score in range(len(model.trees.intercept)) for sign in (1, -1))
    needed, role = (move.terms, Role.FALLS) if monotone else (every, Role.DIFFERS)
    implied = [
        Condition(None, [(role, Below(needed, 0.0, 0.0))]),
        Condition(_difference(*move[:3]), [(Role.CHANGE, move)]),
    ]
    return Way(move.terms, needed, implied + conditions)


def _across(model: Ensemble, question: PairQuestion, border: Border) -> Way:
    crossing = border.crossing
    # Votes are compared as they are. Through a softmax, a third score can tip a near tie.
    monotone = crossing.tie is not None or (
        question.direction != 0 and len(model.trees.intercept) == 1
    )
    ends = [_at(Role.FIRST, below) for below in border.first]
    ends += [_at(Role.SECOND, below) for below in border.second]
    return _way(model, Below(crossing.terms, 0.0, 2 * crossing.blur), monotone, ends)


def _least_moves(link: Link, reach: float, tolerance: float) -> list[tuple[float, float, float]]:
    """Stretches of the lower score, each with a rise that leaves the prediction within bounds."""
    scores = np.linspace(-reach, reach, _LEVELS + 1)
    least, most = (link(scores, lean) for lean in (-1.0, 1.0))
    with np.errstate(all="ignore"):
        # The last step of the link is rounded too, and so is the distance between predictions.
        slack = 32 * link.roundoff
        allowed = least + tolerance - slack * (np.abs(least) + tolerance)
        most = np.maximum.accumulate(np.nan_to_num(most + slack * np.abs(most), nan=np.inf))
    safe = most.searchsorted(np.where(np.isfinite(allowed), allowed, -np.inf)[:-1], side="right")
    rise = np.where(safe > 0, scores[safe - 1] - scores[1:], -2 * reach)
    rise = np.where(safe > _LEVELS, np.inf, rise).reshape(_STRETCHES, -1).min(axis=1)
    ends = scores[:: _LEVELS // _STRETCHES].tolist()
    return [one for one in zip(ends, ends[1:], rise.tolist(), strict=False) if one[2] < np.inf]


def _beyond(model: Ensemble, question: PairQuestion, sign: int, whole: bool) -> list[Way]:
    """The prediction moves up (1) or down (-1) by more than the tolerance."""
    link, tolerance = question.decision.copy.scale(None).link, question.decision.tolerance or 0.0
    reach, terms = float(model.reach()[0]) + model.trees.error, _DOWN if sign > 0 else _UP
    reach, lower = reach * (1 + 1e-9) + 1e-300, Role.FIRST if sign > 0 else Role.SECOND
    if is_plain := link.shape == "identity" and not link.after:
        stretches = [(-reach, reach, tolerance * link.divisor)]
    else:
        stretches = _least_moves(link, reach, tolerance)
    # The rounding of a division, and of the distance. The stretches allow for that of a curve.
    blur, ways = 8 * Link("identity", link.divisor, link.roundoff).blur(reach), []
    for low, high, rise in stretches:
        move = Below(terms, -min(rise, 4 * reach + 2 * blur), blur)
        parts = [(Role.SECOND, move), (Role.FIRST, move.opposite())]
        own = [Condition(_difference(*move[:3]), parts, is_plain)]
        if whole or not is_plain:
            own += [_at(lower, Below(_DOWN, -low, 0.0)), _at(lower, Below(_UP, high, 0.0))]
        ways.append(_way(model, move, question.direction != 0, own))
    return ways


def ways(model: Ensemble, question: PairQuestion, symmetric: bool, whole: bool) -> list[Way]:
    """Every pair takes one of them, but for swapping its points if the twin is `symmetric`.

    Unless `whole`, they may leave out the shared trees, which move a difference only by rounding.
    """
    if question.decision.classes is not None:
        return [_across(model, question, border) for border in borders(question)]
    signs = [question.direction] if question.direction else [1] if symmetric else [1, -1]
    return [way for sign in signs for way in _beyond(model, question, sign, whole)]
