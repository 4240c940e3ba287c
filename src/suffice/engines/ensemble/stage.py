"""One layout, with the packs made for it so far."""

from __future__ import annotations

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from suffice.arrays import Ints
from suffice.engines.ensemble.goals import Sum, flatten, priced
from suffice.engines.ensemble.kernel.state import Goals, Pack
from suffice.engines.ensemble.memory import Memory
from suffice.engines.ensemble.packing import Block, Packer
from suffice.models.goal import Goal

_KEPT_NEEDS = 40_000_000  # about 1 GB of packs; a model with many classes repacks beyond it


class Aim:
    """A goal as the kernel takes it. `spare` holds the memories of finished searches."""

    def __init__(self, pack: Pack, spare: list[Memory], sums: list[list[Sum]]) -> None:
        self.pack, self.spare, self._sums, self.goals = pack, spare, sums, flatten(sums)
        self.terms = len(self.goals.term) + len(sums)
        self.pace = 1e9 / (1000 + 40 * len(pack.tree_words) + 30 * len(pack.everything))

    @cached_property
    def priced(self) -> Goals:
        return priced(self._sums)

    @cached_property
    def price_sums(self) -> Ints:
        return self.priced.option_sums[:-1].astype(np.int64)


class Stage:
    def __init__(self, packer: Packer) -> None:
        self.packer, self.layout = packer, packer.layout
        self._packs: dict[tuple[Block, ...], tuple[Pack, list[Memory]]] = {}
        self._aims: WeakKeyDictionary[Goal, Aim] = WeakKeyDictionary()

    def aim(self, goal: Goal) -> Aim:
        if (aim := self._aims.get(goal)) is None:
            blocks = self.packer.blocks(goal)
            if (packed := self._packs.get(blocks)) is None:
                if sum(len(pack.need_side) for pack, _ in list(self._packs.values())) > _KEPT_NEEDS:
                    self._packs, self._aims = {}, WeakKeyDictionary()
                packed = self._packs[blocks] = self.packer.pack(blocks), []
            aim = self._aims[goal] = Aim(*packed, self.packer.sums(goal, packed[0]))
        return aim

    def memory(self, aim: Aim) -> Memory:
        try:
            memory = aim.spare.pop()
        except IndexError:
            memory = Memory(self.layout.space, aim.pack, self.packer.extras)
        memory.reset(aim.terms)
        return memory
