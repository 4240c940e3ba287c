"""Two inputs that share some features and differ in prediction.

The free features move a sum by some amount, so the shared ones must bring it within that of a
border. With continuous columns to spare they always can; otherwise that is a subset sum.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np

from suffice.arrays import Floats
from suffice.budget import Budget
from suffice.decisions.decision import Decision
from suffice.engines.generic.sampling import Sampler
from suffice.engines.linear.line import Line, Space, search_window
from suffice.engines.linear.showing import is_clear_pair, shortened
from suffice.engines.linear.sums import Sums
from suffice.engines.questions import NOTHING, UNDECIDED, Found, PairQuestion
from suffice.models.link import Link

_HALVINGS = 40
_PARTS = 4096  # of the range of the shared sum, where a link bends the score

Move = tuple[Floats, Floats]  # two rows, of which only the free columns count


def is_plain(link: Link) -> bool:
    """Whether a regressor's prediction is its score."""
    return link.shape == "identity" and link.divisor == 1 and not link.after


def _borders(space: Space, decision: Decision) -> Iterator[tuple[Sums, int]]:
    """Each inequality that parts two classes, and holds on the side of the later one."""
    assert decision.classes is not None
    goals = [decision.other_than(outcome) for outcome in range(len(decision.classes))]
    for goal, later in combinations(goals, 2):
        back = [(set(way.terms), way.bound) for way in later.opposite.options[0]]
        for k, (way,) in enumerate(goal.options):
            if (set(way.terms), way.bound) in back:
                yield space.layout.sums(goal), k


class PairSearch:
    def __init__(self, space: Space, question: PairQuestion, budget: Budget) -> None:
        self.space, self.question, self.budget = space, question, budget
        self.free, self.shared = space.among(question.free), space.among(~question.free)
        self.moving = space.layout.columns(question.free)
        self.missed: list[Move] = []

    def run(self) -> Found:
        decision = self.question.decision
        if not self.free:
            return NOTHING
        if decision.classes is None:
            return self._beyond_tolerance()
        result = NOTHING
        # With three scores or more, a border is crossed in vain where a third class leads.
        one_line = len(self.space.model.weights.intercept) <= 2
        for sums, k in _borders(self.space, decision):
            line, band = self.space.line(sums.signs[:, k]), self.space.band(sums).item(k)
            exact = one_line and self.space.is_exact(sums)
            find = partial(line.find, self.shared, budget=self.budget)
            moves, doubtful = self._falls(line, band)
            result = UNDECIDED if doubtful else result
            for move in moves:
                if self.budget.exhausted:
                    return UNDECIDED
                start, end = (-sums.constant.item(k) - line.sum(self.moving, own) for own in move)
                found = search_window(start, end, band, find, partial(self._check, move), exact)
                if found.exists:
                    return found
                if found.exists is None:
                    result = UNDECIDED
                    self.missed.append(move)
        return result

    def _falls(self, line: Line, band: float) -> tuple[list[Move], bool]:
        """Moves that take the sum down. If any move of the kind asked for crosses a border, one of
        these does; unless the flag says that rounding alone might."""
        space, direction = self.space, self.question.direction
        if not direction:
            each = [line.pushes(*space.movers[i][:2]) for i in self.free]
            if all((own == own[0, 0]).all() for own in each):
                return [], False
            top, bottom = (line.at_end(space.row, self.free, up) for up in (True, False))
            return [(top, bottom)], False
        numbers, terms, pushes = self._in_order(line)
        rise, moves = np.diff(terms), []
        suspect = np.asarray((np.diff(pushes, axis=0) < 0).any(axis=1))
        for at in np.flatnonzero(suspect & (rise <= band)).tolist():
            moves.append(self._move(numbers[at], numbers[at + 1]))
        # Along a slope, products that move both ways can round to a fall between close numbers.
        column, lengths = self.moving.argmax(), np.abs(np.diff(numbers)[::2])
        steep = space.box.whole[column] & ~space.model.curved[column] & (rise[::2] > band * lengths)
        return moves, bool((suspect[::2] & (rise[::2] > band) & ~steep).any())

    def _in_order(self, line: Line) -> tuple[Floats, Floats, Floats]:
        """The ends of the free column's pieces in the direction asked, their terms and pushes."""
        (columns, ends, _), step = self.space.movers[self.free[0]], self.question.direction
        numbers = np.sort(ends[~np.isnan(ends)])[::step]
        if not len(numbers):
            return numbers, numbers, numbers[:, None]
        return (
            numbers,
            line.terms(columns, numbers[:, None]),
            line.pushes(columns, numbers[:, None]),
        )

    def _move(self, start: float, end: float) -> Move:
        return np.full(len(self.moving), start), np.full(len(self.moving), end)

    def _rows(self, move: Move, point: Floats) -> Floats:
        rows = np.where(self.moving, np.array(move), point)
        return rows[::-1] if self.question.direction < 0 else rows

    def _check(self, move: Move, point: Floats, tie: bool) -> Found:
        rows, question, space = self._rows(move, point), self.question, self.space
        self.budget.spent += 4
        if tie:
            outcomes = question.decision.outcomes(rows)
            met = question.is_met(outcomes[:1], outcomes[1:])[0]
            return Found(True, tuple(rows)) if met else NOTHING
        accept = partial(is_clear_pair, space.layout, question)
        short = shortened(space.layout, space.box, rows, accept)
        return UNDECIDED if short is None else Found(True, tuple(short))

    def near_borders(self, sampler: Sampler) -> Found:
        """Among many classes: close in on a border along the continuous columns, and try there."""
        space, decision = self.space, self.question.decision
        loose = np.zeros(len(self.moving), bool)
        loose[
            [space.movers[i].columns[0] for i in self.shared if space.movers[i].listed is None]
        ] = 1
        for move in self.missed if loose.any() else ():
            near = np.where(self.moving, move[0], sampler.points)
            far, own = np.roll(near, 1, axis=0), decision.outcomes(near)
            far = np.where(loose & ~np.isnan(near + far), far, near)
            apart = decision.outcomes(far) != own
            near, far, own = near[apart], far[apart], own[apart]
            for _ in range(_HALVINGS if apart.any() else 0):
                if self.budget.exhausted:
                    return UNDECIDED
                self.budget.spent += 8
                middle = np.where(loose, near / 2 + far / 2, near)
                middle = np.where(loose & space.box.whole, np.round(middle), middle)
                here = decision.outcomes(middle)
                there = decision.outcomes(np.where(self.moving, move[1], middle))
                for point in middle[there > here][:1]:
                    if (found := self._check(move, point, False)).exists:
                        return found
                same = (here == own)[:, None]
                near, far = np.where(same, middle, near), np.where(same, far, middle)
        return UNDECIDED

    def _beyond_tolerance(self) -> Found:
        space, decision = self.space, self.question.decision
        assert decision.tolerance is not None
        sums, line = space.layout.sums(decision.other_than(0.0)), space.line(-np.ones(1))
        link, intercept = decision.copy.reading.link, space.model.weights.intercept.item()
        band = 4 * sums.error.item(0) * (space.size + abs(intercept))  # of a score alone
        moves, doubtful = self._falls(line, band)
        if not (moves or doubtful):
            return NOTHING
        if self.question.direction:
            numbers, terms, _ = self._in_order(line)
            end = int((np.maximum.accumulate(terms) - terms).argmax())
            moves = [self._move(numbers[terms[: end + 1].argmax()], numbers[end])]
        start, stop = (-line.sum(self.moving, own) for own in moves[0])
        if is_plain(link):
            exact = space.is_exact(sums)
            if stop - start + (0 if exact else 2 * band) <= decision.tolerance:
                return NOTHING
            return self._check(moves[0], space.row, exact)
        # The link never falls, so between two shared sums it is bounded by its values at them.
        least, most = line.ranges[self.shared].sum(axis=0).tolist()
        shared = np.linspace(least, most, _PARTS + 1)
        scores = intercept - shared
        before, after = link(scores + start - band, -1.0), link(scores + stop + band, 1.0)
        with np.errstate(invalid="ignore"):
            slop = 1e3 * link.roundoff * (np.abs(before[1:]) + np.abs(after[:-1]))
            if (after[:-1] - before[1:] + slop <= decision.tolerance).all():
                return NOTHING
            best = int(np.nan_to_num(after - before).argmax())
        window = shared[max(best - 1, 0)] - band, shared[min(best + 1, _PARTS)] + band
        found = line.find(self.shared, *window, self.budget)
        return self._check(moves[0], found.points[0], False) if found.exists else UNDECIDED
