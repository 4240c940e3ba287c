"""All that these searches know of a model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.budget import Budget, OutOfBudget

_MOST_REMEMBERED = 2**26  # bytes of sets


class Shape(NamedTuple):
    """The most members in each layer, and the most layers that have any."""

    widths: Ints
    depth: int

    def allows(self, counts: Ints) -> bool:
        return bool((counts <= self.widths).all() and np.count_nonzero(counts) <= self.depth)


class Trial(ABC):
    """A property of sets. A set is a mask over the members, which lie in `layers`, from 0.

    Only `_run` decides anything. The other methods order or narrow the sets that are put to it.
    """

    monotone = False  # whether every superset does inherit the property after all
    patience: int | None = None  # steps for a first try at a check, where some take far longer
    scoring_seconds = 0.0  # what `score` takes, where that is worth keeping back

    def __init__(self, layers: Ints) -> None:
        self.layers, self.size = layers, len(layers)
        self.shape = Shape(np.bincount(layers), self.size)
        self.useful: Bools = np.ones(self.size, bool)  # The others make no difference to any set.
        self.passes = 0  # runs of the model
        self._known: dict[bytes, bool] = {}

    def counts(self, members: Bools) -> Ints:
        return np.bincount(self.layers[members], minlength=len(self.shape.widths))

    def holds(self, members: Bools, budget: Budget) -> bool | None:
        """None if the budget ran out, or the set is too close to a tie."""
        if not self.shape.allows(self.counts(members)):
            return False
        holds = self._known.get(np.packbits(members).tobytes())
        if holds is None and not budget.exhausted:
            budget.spent += 1
            if (holds := self._run(members, budget)) is not None:
                self.remember(members, holds)
        return holds

    def remember(self, members: Bools, holds: bool) -> None:
        if len(self._known) * (100 + self.size // 8) > _MOST_REMEMBERED:
            self._known.clear()
        self._known[np.packbits(members).tobytes()] = holds

    @abstractmethod
    def _run(self, members: Bools, budget: Budget) -> bool | None: ...

    def replay(self, members: Bools) -> float | None:
        """The score of a set that is about to be returned as having the property."""
        return self.score(members)

    def score(self, members: Bools) -> float | None:
        """How well the behaviour is kept, on the criterion's own scale."""
        return None

    def witness(self, members: Bools) -> Any:
        """An input that shows what `holds` said of the set, where one input can; or None."""
        return None

    def worth(self, members: Bools, budget: Budget) -> Floats:
        """By member: a guess at how much it does for the property, around this set."""
        return np.zeros(self.size)

    def ranking(self, members: Bools, budget: Budget) -> Ints:
        """The set's members, in an order of which a short beginning may have the property."""
        own = np.flatnonzero(members)
        return own[np.argsort(-self.worth(members, budget)[own], kind="stable")]

    def outline(self, best: Bools | None, budget: Budget) -> Iterator[Bools]:
        """A quick part of `suggest`, for a model whose `ranking` is no good on a large set."""
        return iter(())

    def suggest(self, best: Bools | None, budget: Budget, again: int) -> Iterator[Bools]:
        """Sets that are smaller than `best` and likely to have the property.

        `again` counts the earlier calls of this search. It may raise `OutOfBudget`.
        """
        return iter(())

    def sweep(
        self, within: Bools, most: Callable[[], int], budget: Budget
    ) -> Iterator[Bools | None] | None:
        """Each subset that may have the property, in any order, if one pass over them is in reach.

        Those above `most`, which may fall on the way, are left out. None in between is a pause.
        """
        return None

    def candidates(
        self, within: Bools, quota: Ints | None, avoided: Sequence[Bools], budget: Budget
    ) -> Iterator[tuple[Bools, bool]]:
        """Each subset that may have the property, once, and whether it is sure to.

        They have `quota` members in each layer, or else any number, and hold no avoided set.
        It raises `OutOfBudget` unless it gets to the end.
        """
        if quota is None:
            own = np.flatnonzero(within).tolist()
            picks = (pick for size in range(len(own) + 1) for pick in combinations(own, size))
        else:
            pools = [np.flatnonzero(within & (self.layers == at)) for at in np.flatnonzero(quota)]
            picks = _picks([own.tolist() for own in pools], quota[quota > 0].tolist())
        bans = np.array(avoided, bool).reshape(len(avoided), self.size)
        for pick in picks:
            if budget.exhausted:
                raise OutOfBudget
            members = np.zeros(self.size, bool)
            members[list(pick)] = True
            if (bans & ~members).any(axis=1).all():
                yield members, False
            else:
                budget.spent += 1


def _picks(pools: list[list[int]], counts: list[int]) -> Any:
    """`itertools.product` would list every layer's combinations first."""
    if not pools:
        yield ()
        return
    for first in combinations(pools[0], counts[0]):
        for rest in _picks(pools[1:], counts[1:]):
            yield first + rest


def without(members: Bools, dropped: Any) -> Bools:
    rest = members.copy()
    rest[dropped] = False
    return rest
