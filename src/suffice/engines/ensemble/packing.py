"""From a goal on scores to blocks of integer leaves and their limits."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from suffice.arrays import Floats, Ints
from suffice.engines.ensemble.goals import Sum, Term
from suffice.engines.ensemble.kernel.state import Index, Pack
from suffice.engines.ensemble.layout import Layout, starts
from suffice.engines.ensemble.needs import spread_masks, trace
from suffice.models.ensemble import Ensemble
from suffice.models.goal import Below, Goal, Terms
from suffice.models.trees import LEAF

_SUM_BITS = 58  # leaves room in an int64 for sums of prices, which are differences of leaves
_EXACT_GRAIN = 2.0**24  # multiples of its inverse add up exactly in float64


class Block(NamedTuple):
    """The trees that feed these signed scores. `allowance` is taken off each inexact leaf."""

    terms: Terms
    allowance: float
    role: int = 0  # for a packer that has several sets of trees


class _Leaves(NamedTuple):
    """Sorted by tree, then by value. A negative node stands for all the highest leaves."""

    per_tree: Ints
    node: Ints
    value: Ints
    kind: Ints


class Valued(NamedTuple):
    """Every leaf in play, sorted by tree, then by value."""

    tree: Ints
    node: Ints
    value: Ints
    kind: Ints


class Inequality(NamedTuple):
    """The leaves may meet it where their sum is below `limit`, and do below `sure`."""

    leaves: Valued
    limit: int
    sure: int


class Packer:
    extras = 1

    def __init__(self, ensemble: Ensemble, layout: Layout) -> None:
        self.ensemble, self.layout = ensemble, layout
        trees = ensemble.trees
        self.scale = 2.0 ** min(_SUM_BITS - math.frexp(2 * ensemble.reach().max())[1], 1000)
        self._all_exact = bool((trees.value * _EXACT_GRAIN % 1 == 0).all())
        leaves = np.flatnonzero(trees.left == LEAF)
        self._need_count = np.zeros(len(trees.left) + 1, np.int64)  # The last is for node -1.
        self._need_count[leaves] = self._trace(leaves, np.empty(0, np.uint32))
        self._leaves = leaves[self._need_count[leaves] >= 0]

    def _trace(self, leaves: Ints, sides: Index) -> Ints:
        space, count = self.layout.space, np.empty(len(leaves), np.int64)
        scratch = np.full(2 * len(space.table_start), -1)
        trace(
            self.ensemble.parent, self.layout.way_in, space.axis_of, leaves, count, sides, scratch
        )
        return count

    def _band(self, below: Below) -> float:
        return below.blur + len(below.terms) * self.ensemble.trees.error

    def _allowance(self, below: Below) -> float:
        # Where ties are decided exactly, the band is charged to the leaves that can cause it.
        return 0.0 if below.tie is None else self._band(below)

    def _blocks_of(self, below: Below) -> list[Block]:
        allowance = self._allowance(below)
        if len(self.ensemble.trees.intercept) <= 2:
            return [Block(tuple(sorted(below.terms)), allowance)]
        return [Block((term,), allowance) for term in below.terms]  # shared between rivals

    def blocks(self, goal: Goal) -> tuple[Block, ...]:
        found = (b for option in goal.options for below in option for b in self._blocks_of(below))
        return tuple(dict.fromkeys(found))

    def _parts(self, block: Block, leaves: Ints) -> tuple[Ints, Floats]:
        """The leaves that feed the block, and the numbers that each adds to it."""
        trees, tree_of = self.ensemble.trees, self.ensemble.tree_of
        weights = np.zeros(len(trees.intercept), np.int64)
        for score, sign in block.terms:
            weights[score] = sign
        by_tree = weights[trees.output[:, None] + np.arange(trees.value.shape[1])]
        node = leaves[by_tree.any(axis=1)[tree_of[leaves]]]
        feeds = np.flatnonzero(by_tree.any(axis=0))
        return node, trees.value[node[:, None], feeds] * by_tree[tree_of[node][:, None], feeds]

    def _valued(self, block: Block) -> Valued:
        (node, parts), tree_of = self._parts(block, self._leaves), self.ensemble.tree_of
        value = np.floor(parts * self.scale).astype(np.int64).sum(axis=1)
        if block.allowance:
            value -= self.units(block.allowance) * (parts * _EXACT_GRAIN % 1 != 0).any(axis=1)
        order = np.lexsort((value, tree_of[node]))
        node, value, parts, tree = node[order], value[order], parts[order], tree_of[node[order]]
        new_tree = np.diff(tree, prepend=-1) != 0
        new_kind = new_tree | (np.diff(parts, axis=0, prepend=np.nan) != 0).any(axis=1)
        return Valued(np.cumsum(new_tree) - 1, node, value, np.cumsum(new_kind))

    def inequality(self, below: Below) -> Inequality:
        leaves = self._valued(Block(below.terms, self._allowance(below)))
        _, limit, sure = self._sum(below, [], int(leaves.tree.max(initial=0)) + 1)
        return Inequality(leaves, limit, sure)

    def _sorted_leaves(self, block: Block) -> _Leaves:
        tree, node, value, kind = self._valued(block)
        # A tree gives its highest value wherever it gives no other, so those leaves need no masks.
        last = np.cumsum(np.bincount(tree)) - 1
        highest = kind == kind[last][tree]
        node[last[np.bincount(tree[highest]) > 1]] = -1
        highest[last] = False
        keep = ~highest
        return _Leaves(np.bincount(tree[keep]), node[keep], value[keep], kind[keep])

    def units(self, amount: float) -> int:
        return math.ceil(min(max(amount * self.scale, -(2.0**60)), 2.0**60))

    def pack(self, blocks: tuple[Block, ...]) -> Pack:
        parts = [self._sorted_leaves(block) for block in blocks]
        leaves = _Leaves(*map(np.concatenate, zip(*parts, strict=True)))
        tree_words = starts((leaves.per_tree + 63) // 64)
        block_trees = starts([len(part.per_tree) for part in parts])
        shift = 64 * tree_words[:-1].astype(np.int64) - starts(leaves.per_tree)[:-1]
        bit = np.arange(len(leaves.node)) + np.repeat(shift, leaves.per_tree)

        def by_bit(values: Ints | int) -> Ints:
            spread = np.zeros(64 * int(tree_words[-1]), np.int64)
            spread[bit] = values
            return spread

        leaf_needs = starts(by_bit(self._need_count[leaves.node]))
        sides = np.empty(leaf_needs[-1], np.uint32)
        self._trace(leaves.node, sides)
        axis_of = self.layout.space.axis_of
        word_block = np.repeat(np.arange(len(blocks)), np.diff(tree_words[block_trees]))
        escape = np.empty(len(sides), np.uint64)
        shared = leaf_needs, sides, axis_of, word_block, escape
        scratch = np.zeros(2 * len(axis_of), np.uint64), np.full((3, 2 * len(axis_of)), -1)
        kill_start = np.zeros(2 * len(blocks) * len(axis_of) + 1, np.uint32)
        spread_masks(*shared, kill_start, np.empty(0, np.uint32), np.empty(0, np.uint64), *scratch)
        kill_start = np.cumsum(kill_start, dtype=np.uint32)
        kills = np.empty(kill_start[-1], np.uint32), np.empty(kill_start[-1], np.uint64)
        spread_masks(*shared, kill_start, *kills, *scratch)
        everything = np.packbits(by_bit(1).astype(bool), bitorder="little").view(np.uint64)
        value, kind = by_bit(leaves.value), by_bit(leaves.kind).astype(np.uint32)
        return Pack(
            block_trees,
            tree_words,
            everything,
            value,
            kind,
            leaf_needs,
            sides,
            escape,
            kill_start,
            *kills,
        )

    def _sum(self, below: Below, blocks: list[int], trees: int) -> Sum:
        """Packed leaves may meet `below` under the sum's limit, and do under its other one."""
        intercept, band = self.ensemble.trees.intercept, self._band(below)
        offset = sum(self.units(sign * intercept[score]) for score, sign in below.terms)
        low, high = (self.units(below.bound + side * band) - offset for side in (-1, 1))
        slop = len(below.terms) + 2 + min(self.units(math.ulp(abs(below.bound) + band)), 2**58)
        if below.tie is None:
            return Sum([Term(blocks)], high + slop, low - slop - 2 * trees)
        limit = 1 - self.units(-below.bound) if below.tie else self.units(below.bound)
        doubt = 0 if self._all_exact else (self.units(band) + 2) * (trees + 1)
        return Sum([Term(blocks)], limit, limit - doubt)

    def sums(self, goal: Goal, pack: Pack) -> list[list[Sum]]:
        number = {block: i for i, block in enumerate(self.blocks(goal))}
        sizes = np.diff(pack.block_trees).tolist()

        def one(below: Below) -> Sum:
            blocks = [number[block] for block in self._blocks_of(below)]
            return self._sum(below, blocks, sum(sizes[block] for block in blocks))

        return [[one(below) for below in option] for option in goal.options]
