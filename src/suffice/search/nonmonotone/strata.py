"""Every set with the property, size by size."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from suffice.arrays import Bools, Ints
from suffice.budget import Budget
from suffice.search.nonmonotone.trial import Trial, without

Ruled = tuple[Bools, bool | None]  # a set, and True or else None where it stayed undecided


def quotas(trial: Trial, within: Bools, size: int) -> Iterator[Ints]:
    """The ways to spread a size over the layers. Fixing one makes an engine's bounds tight."""
    room = np.minimum(trial.counts(within), trial.shape.widths).tolist()
    later = np.cumsum([0, *room[::-1]])[::-1].tolist()

    def spread(at: int, left: int, depth: int) -> Iterator[tuple[int, ...]]:
        if not left:
            yield (0,) * (len(room) - at)
        elif depth and left <= sum(sorted(room[at:])[-depth:]):
            for own in range(max(0, left - later[at + 1]), min(left, room[at]) + 1):
                for rest in spread(at + 1, left - own, depth - bool(own)):
                    yield own, *rest

    return (np.array(own, np.int64) for own in spread(0, size, trial.shape.depth))


def with_quota(
    trial: Trial, within: Bools, quota: Ints | None, avoided: Sequence[Bools], budget: Budget
) -> Iterator[Ruled]:
    for members, sure in trial.candidates(within, quota, avoided, budget):
        holds = True if sure and quota is not None else trial.holds(members, budget)
        if holds is not False:
            yield members, holds


def breaking_points(
    trial: Trial, members: Bools, budget: Budget
) -> Iterator[tuple[int, bool | None]]:
    """Each member, and whether the set is lost without it."""
    for member in np.flatnonzero(members).tolist():
        holds = trial.holds(without(members, member), budget)
        yield member, None if holds is None else not holds


def combined(rulings: Iterator[bool | None], decisive: bool) -> bool | None:
    """`any` where `decisive` is true and `all` where it is false, over three values."""
    result: bool | None = not decisive
    for ruling in rulings:
        if ruling is decisive:
            return decisive
        result = None if ruling is None else result
    return result


class Strata:
    """The sets that have a guarantee, the smallest first. `size` is the one that it has got to."""

    def __init__(self, trial: Trial, guarantee: str, least: int, most: int) -> None:
        self.trial, self.guarantee, self.least = trial, guarantee, least
        spare = guarantee in ("valid", "quasi-minimal")
        self.within = np.ones(trial.size, bool) if spare else trial.useful
        self.most = min(most, int(np.count_nonzero(self.within)))
        # Only the smaller sets can show that one is minimal.
        self.size = 0 if guarantee in ("minimal", "smallest") else least
        self._found: list[Bools] = []
        self._doubtful: list[Bools] = []

    def sets(self, budget: Budget) -> Iterator[Ruled]:
        """It raises `OutOfBudget` unless it gets to the end."""
        while self.size <= self.most:
            avoided, doubtful = list(self._found), list(self._doubtful)
            for quota in quotas(self.trial, self.within, self.size):
                for members, holds in with_quota(self.trial, self.within, quota, avoided, budget):
                    if self.guarantee in ("minimal", "smallest"):
                        (self._found if holds else self._doubtful).append(members)
                    if self.size >= self.least:
                        earned = self._earns(members, doubtful, budget)
                        if earned is not False:
                            yield members, holds and earned
                    if holds and self.guarantee == "smallest":
                        self.most = self.size
            self.size += 1

    def _earns(self, members: Bools, doubtful: list[Bools], budget: Budget) -> bool | None:
        if self.guarantee == "valid" or not self.size:
            return True
        if self.guarantee == "smallest":
            return None if doubtful else True
        if self.guarantee == "minimal":
            return None if any(not (own & ~members).any() for own in doubtful) else True
        needed = (lost for _, lost in breaking_points(self.trial, members, budget))
        return combined(needed, self.guarantee == "quasi-minimal")
