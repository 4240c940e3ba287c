"""A goal's inequalities as arrays, with rounding folded into each column's term.

The *excess* of an inequality is its sum less its bound, so it holds where that is negative. Each
number comes twice: the library's excess is at least the `LOW` one, and at most the `HIGH` one.
A column's share of the error grows with its own term, so a huge bound blurs only points near it.
"""

from __future__ import annotations

import numpy as np

from suffice.arrays import Floats, Ints
from suffice.models.goal import Goal
from suffice.models.linear import Linear

LOW, HIGH = 0, 1
_SIDES = np.array([[-1.0], [1.0]])
_UNDERFLOW = float(np.finfo(np.float32).tiny)


class Sums:
    def __init__(self, model: Linear, goal: Goal) -> None:
        belows = [below for option in goal.options for below in option]
        lengths, intercept = [len(option) for option in goal.options], model.weights.intercept
        self.first: Ints = np.cumsum([0, *lengths])  # each option's first inequality
        self.options = [slice(*self.first[i : i + 2].tolist()) for i in range(len(lengths))]
        self.alone = [option.start for option in self.options if option.stop == option.start + 1]
        self.all_alone = len(self.alone) == len(belows)
        self.signs: Floats = np.zeros((len(intercept), len(belows)))
        for k, below in enumerate(belows):
            for score, sign in below.terms:
                self.signs[score, k] += sign
        self.scores = np.array([len(below.terms) for below in belows])
        bound, blur = np.array([(below.bound, below.blur) for below in belows]).T
        # This covers the differences, running sums and multipliers of the engine itself.
        self._own = self.scores * (len(model.read) + len(belows) + 8) * 2.0**-51
        self.error: Floats = self.scores * model.relative_error + self._own
        self.constant = intercept @ self.signs - bound
        size = np.abs(intercept).max() + model.weights.offset
        self._blur = blur + self.error * size + self._own * np.abs(bound)
        self._blur += _UNDERFLOW

    def values(self, terms: Floats, sizes: Floats) -> Floats:
        """From terms (..., scores) and their sizes (...) to (..., side, inequality)."""
        plain = terms.reshape(-1, terms.shape[-1]).dot(self.signs)
        plain = plain.reshape(*sizes.shape, 1, len(self.error))
        return np.asarray(plain + sizes[..., None, None] * (_SIDES * self.error))

    def excess(self, values: Floats, sizes: Floats) -> Floats:
        """Of whole rows: from (..., column, side, inequality) to (..., side, inequality)."""
        blur = self._blur + sizes.sum(axis=-1)[..., None, None] * self._own
        return np.asarray(values.sum(axis=-3) + self.constant + _SIDES * blur)

    def band(self, size: float) -> Floats:
        """The most by which `LOW` and `HIGH` differ, among rows of up to this size."""
        return np.asarray(2 * (self._blur + size * (self.error + self._own)))
