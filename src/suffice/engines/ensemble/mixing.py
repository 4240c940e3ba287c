"""A mixture for the kernel: each member is a term, and its link the term's curve."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cache

import numpy as np

from suffice.arrays import Bools, Floats, Ints
from suffice.columns.box import Box
from suffice.engines.ensemble.goals import Curve, Sum, Term
from suffice.engines.ensemble.kernel.state import Pack
from suffice.engines.ensemble.layout import Layout
from suffice.engines.ensemble.packing import Block, Packer
from suffice.errors import BadInput, UnsupportedModel
from suffice.models.ensemble import Ensemble
from suffice.models.goal import Below, Goal
from suffice.models.linear import Linear
from suffice.models.link import first_reaching
from suffice.models.mixture import Mixture
from suffice.models.trees import LEAF, Trees

_STEPS = 2**16
_CHANCE_UNITS = 2.0**50
_SATURATED = (
    1e-7  # A curve's steps cover the scores at which it is further than this from its ends.
)
_SCORE_BITS = 28  # for the stretch that the steps cover; the rest is for linear members far outside
_PIECES = 32  # Linear members may disagree about a column, but not by much within a small piece.


class _AllInputs:
    """The members' inputs one after another."""

    def __init__(self, mixture: Mixture) -> None:
        self._parts = parts = [member.inputs for member in mixture.members]
        self.column: Ints = np.concatenate([part.column for part in parts])
        self.curved: Bools = np.concatenate([part.curved for part in parts])
        self.bare: Bools = np.concatenate([part.bare for part in parts])

    def breaks(self, column: int) -> Floats:
        return np.unique(np.concatenate([part.breaks(column) for part in self._parts]))

    def of(self, column: int, numbers: Floats) -> Floats:
        return np.hstack([part.of(column, numbers) for part in self._parts])

    def all(self, rows: Floats) -> Floats:
        return np.hstack([part.all(rows) for part in self._parts])


def as_ensemble(mixture: Mixture, domain: Box) -> Ensemble:
    """All members' trees, with a score for each member. A linear one has only its intercept."""
    parts, nodes, inputs, ends = [], 0, 0, np.nan_to_num(domain.ends(), posinf=0, neginf=0)
    for score, member in enumerate(mixture.members):
        trees = (
            member.scorer if isinstance(member.scorer, Trees) else _bare(member.scorer.intercept)
        )
        split = trees.left != LEAF
        left, right = (np.where(split, side + nodes, LEAF) for side in (trees.left, trees.right))
        moved = replace(trees, left=left, right=right, input=trees.input + inputs * split)
        parts.append(replace(moved, start=trees.start[:-1] + nodes, output=trees.output + score))
        nodes, inputs = nodes + len(left), inputs + len(member.inputs.column)
    holes = {part.hole for part in parts if part.hole_is_missing.any()} or {(0.0, 0.0)}
    if len(holes) > 1:
        raise UnsupportedModel("The members take different numbers to be missing. Use NaN in all.")
    arrays = [name for name, value in vars(parts[0]).items() if isinstance(value, np.ndarray)]
    joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in arrays}
    joined["start"] = np.append(joined["start"], nodes)
    cuts = [
        np.append(mixture.grid.cuts(column), np.linspace(low, high, _PIECES) if smooth else [])
        for column, (smooth, low, high) in enumerate(zip(mixture.smooth, *ends, strict=True))
    ]
    trees = Trees(**joined, error=0.0, hole=holes.pop())
    return Ensemble(trees, mixture.columns, _AllInputs(mixture), cuts)


def _bare(intercept: Floats) -> Trees:
    zero, leaf, no = np.zeros(1, np.int64), np.array([LEAF]), np.zeros(1, bool)
    value = np.zeros((1, 1))
    return Trees(np.arange(2), zero, leaf, leaf, zero, value[0], no, no, value, intercept, 0.0)


class MixturePacker(Packer):
    """Extra `1 + 2 * i` is linear member `i`, and the next is its negative."""

    def __init__(self, mixture: Mixture, ensemble: Ensemble, layout: Layout) -> None:
        super().__init__(ensemble, layout)
        self.mixture = mixture
        self.linear = {i: part for i, part in enumerate(mixture.parts) if isinstance(part, Linear)}
        self.extras = 1 + 2 * len(self.linear)
        self._stretches = [self._stretch(member) for member in range(len(mixture.members))]
        widest = max(float(np.abs(self._stretches).max()), 1e-9)
        self.scale = min(self.scale, 2.0 ** (_SCORE_BITS - math.frexp(widest)[1]))
        self._curve = cache(self._make_curve)

    def _stretch(self, member: int) -> tuple[float, float]:
        link = self.mixture.members[member].link
        reach = 1e30 if member in self.linear else float(self.ensemble.reach()[member])
        least, most = link(np.array([-reach, reach]))
        ends = first_reaching(link, np.array([least + _SATURATED, most - _SATURATED]))
        low, high = np.clip(ends, -reach, reach).tolist()
        return (low, high) if least + _SATURATED < most else (-1.0, 1.0)

    def _blocks_of(self, below: Below) -> list[Block]:
        ((_, sign),) = below.terms
        return [Block(((member, sign),), 0.0) for member in range(len(self.mixture.members))]

    def _make_curve(self, index: int, sign: int) -> Curve:
        """The weighted chance by the score less its intercept, both times `sign`."""
        member, intercept = self.mixture.members[index], self.ensemble.trees.intercept[index]
        low, high = sorted(self.units(sign * (end - intercept)) for end in self._stretches[index])
        shift = max(0, math.ceil(math.log2((high - low + 8) / _STEPS)))
        inputs = (low - 4 + (np.arange(_STEPS) << shift)) / self.scale
        scores = sign * np.concatenate([[-1e30], inputs, [1e30]]) + intercept
        weight = sign * member.weight * _CHANCE_UNITS
        least, most = (
            np.floor(weight * np.clip(member.link(ends, sign * lean), 0, 1))
            for ends, lean in ((scores[:-1], -1), (scores[1:], 1))
        )
        # Rounding must not make the steps fall, nor take them to the unsafe side.
        steps = np.array([np.minimum.accumulate(least[::-1])[::-1], most], np.int64)
        off = 4
        if isinstance(member.scorer, Trees):
            off += self.units(member.scorer.error) + len(member.scorer.output)
        return Curve(low - 4, shift, steps, off)

    def sums(self, goal: Goal, pack: Pack) -> list[list[Sum]]:
        number = {block: i for i, block in enumerate(self.blocks(goal))}
        extra = {member: 1 + 2 * i for i, member in enumerate(self.linear)}

        def one(below: Below) -> Sum:
            terms = []
            for block in self._blocks_of(below):
                ((member, sign),) = block.terms
                own = extra[member] + (sign < 0) if member in extra else -1
                terms.append(Term([number[block]], own, self._curve(member, sign)))
            band = below.blur + 2 * self.mixture.rounding
            low, high = np.clip([below.bound - band, below.bound + band], -2, 2) * _CHANCE_UNITS
            return Sum(terms, math.ceil(high) + 1, math.floor(low) - len(terms))

        return [[one(below) for below in option] for option in goal.options]

    def whole_units(self, scores: Floats) -> Ints:
        """Rounded down."""
        if not np.abs(scores).max() * self.scale * len(self.layout.columns) < 2.0**60:
            raise BadInput(
                "A linear member of this model has no usable bound on its score. "
                "Give the Explainer data, or a domain that bounds each of its columns."
            )
        return np.floor(scores * self.scale).astype(np.int64)
