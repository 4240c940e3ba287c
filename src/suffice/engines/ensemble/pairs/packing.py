"""A twin for the kernel: each block takes the trees of one role."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from suffice.arrays import Floats, Ints
from suffice.engines.ensemble.goals import Sum, Term
from suffice.engines.ensemble.kernel.state import FAR, Pack
from suffice.engines.ensemble.layout import Layout
from suffice.engines.ensemble.packing import Block, Packer
from suffice.engines.ensemble.pairs.conditions import Condition, Way
from suffice.engines.ensemble.pairs.twin import Role, Twin
from suffice.models.goal import Goal


@dataclass(frozen=True, eq=False)
class PairGoal(Goal):
    """Its options are `ways`."""

    ways: tuple[Way, ...] = ()


class TwinPacker(Packer):
    """Each point's sums are made of the model's own leaves, so ties stay exact.

    The products serve only as bounds.
    """

    def __init__(self, twin: Twin) -> None:
        (ensemble, self._roles), self._twin = twin.ensemble(), twin
        variables = [[dial] for dial in range(len(twin.dials))]
        super().__init__(ensemble, Layout(ensemble, variables, ensemble.grid.possible, ()))
        self._products = twin.product_nodes

    def _blocks_in(self, condition: Condition) -> list[Block]:
        blocks = []
        for role, below in condition.parts:
            own = [Block(below.terms, 0.0)] if role == Role.DIFFERS else self._blocks_of(below)
            blocks += [block._replace(role=role) for block in own]
        return blocks

    def blocks(self, goal: Goal) -> tuple[Block, ...]:
        assert isinstance(goal, PairGoal)
        conditions = (one for way in goal.ways for one in way.conditions)
        return tuple(dict.fromkeys(block for one in conditions for block in self._blocks_in(one)))

    def _parts(self, block: Block, leaves: Ints) -> tuple[Ints, Floats]:
        ensemble = self.ensemble
        leaves = leaves[self._roles[ensemble.tree_of[leaves]] == min(block.role, Role.CHANGE)]
        leaves, parts = super()._parts(block, leaves)
        if block.role < Role.CHANGE:
            return leaves, parts
        nodes = self._products[leaves - (len(ensemble.cut) - len(self._products))]
        if block.role == Role.CHANGE:
            before, after = self._twin.ends(nodes, block.terms)
            return leaves, np.hstack([after, -before])
        return leaves, self._twin.falls(nodes, block.terms)[:, None] / -self.scale

    def sums(self, goal: Goal, pack: Pack) -> list[list[Sum]]:
        assert isinstance(goal, PairGoal)
        number = {block: i for i, block in enumerate(self.blocks(goal))}
        sizes = np.diff(pack.block_trees).tolist()

        def one(condition: Condition) -> Sum:
            blocks = [number[block] for block in self._blocks_in(condition)]
            if condition.below is None:
                return Sum([Term(blocks)], 0, 0)
            found = self._sum(condition.below, blocks, sum(sizes[block] for block in blocks))
            return found if condition.decides else found._replace(sure=-FAR)

        return [[one(condition) for condition in way.conditions] for way in goal.ways]
