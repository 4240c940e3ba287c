"""The arrays in which one search keeps its state."""

from __future__ import annotations

import numpy as np

from suffice.engines.ensemble.kernel.state import Frame, Pack, Scratch, Space, Work

_FIRST_DEPTH = 32


class Memory:
    def __init__(self, space: Space, pack: Pack, extras: int) -> None:
        features, variables = len(space.feature_variables) - 1, len(space.variable_axes) - 1
        slots, axes, levels = (
            int(space.variable_slots[-1]),
            len(space.table_start),
            len(space.axis_of),
        )
        trees, words = len(pack.tree_words) - 1, len(pack.everything)
        longest = np.maximum.reduceat(np.diff(pack.leaf_needs), 64 * pack.tree_words[:-1])
        entries = int(longest.sum()) + slots + 1
        self.frame = Frame(
            allowed=np.zeros((2, slots), bool),
            span=np.zeros((2, 2 * axes), np.int32),
            tangled=np.zeros((2, variables), bool),
            home=np.zeros(variables, np.int64),
            held=np.zeros(features, bool),
            state=np.zeros(variables, np.uint8),
            root=np.zeros(2 * axes, np.int32),
            extra=np.zeros((extras, 4, slots), np.int64),
            flat=np.zeros((extras, variables), bool),
            cover=np.zeros((2 * features, words), np.uint64),
        )
        self.work = Work(
            at=np.zeros(8, np.int64),
            alive=np.zeros((_FIRST_DEPTH, words), np.uint64),
            box=np.zeros((_FIRST_DEPTH, 2 * axes), np.int32),
            other=np.zeros(_FIRST_DEPTH, np.int64),
            trial=np.zeros(words, np.uint64),
            point=np.zeros(variables, np.int64),
            witness=np.zeros(variables, np.int64),
        )
        self.scratch = Scratch(
            lowest=np.zeros(trees, np.int64),
            paid=np.zeros(trees + 2 * levels, np.int64),
            raw=np.zeros(0, np.int64),
            entry_tree=np.zeros(entries, np.uint32),
            entry_price=np.zeros(entries, np.int64),
            entry_next=np.zeros(entries, np.uint32),
            waiting=np.zeros(entries, np.uint32),
            head=np.zeros(2 * levels, np.uint32),
            rest=np.zeros(2 * levels, np.int64),
            pull=np.zeros(2 * levels),
            marks=np.zeros((2, levels // 64 + 1), np.uint64),
            cuts=np.zeros(max(levels, slots), np.uint32),
            loss=np.zeros(levels),
            ideal=np.zeros(axes, np.int64),
        )

    def reset(self, terms: int) -> None:
        self.work.at[:] = 0
        if len(self.scratch.raw) < terms:
            self.scratch = self.scratch._replace(raw=np.zeros(terms, np.int64))

    def deepen(self) -> None:
        alive, box, other = self.work.alive, self.work.box, self.work.other
        self.work = self.work._replace(
            alive=np.concatenate([alive, alive]),
            box=np.concatenate([box, box]),
            other=np.concatenate([other, other]),
        )
