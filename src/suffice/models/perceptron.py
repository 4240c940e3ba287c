"""A weighted sum of bits, in exact arithmetic."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from suffice.arrays import Floats, Integers, integers
from suffice.errors import BadInput
from suffice.models.bits import MOST_FEATURES
from suffice.models.exact import ExactModel, Spellings, common_denominator, exact_number


class Perceptron(ExactModel):
    """Class 1 exactly where `weights . x + bias > 0`, for `x` of 0 and 1. Nothing is rounded.

    A number may be an integer of any size, a `Fraction`, a float, or text such as "3/4".
    """

    def __init__(self, weights: Iterable[Any], bias: Any = 0) -> None:
        if isinstance(weights, np.ndarray):
            weights = weights.tolist()
        if isinstance(weights, str | Mapping) or not isinstance(weights, Iterable):
            raise BadInput(f"The perceptron's weights are {weights!r:.60}. Give a list of numbers.")
        numbers = Spellings().numbers(weights, "The perceptron's weight {}")
        if not 1 <= len(numbers) <= MOST_FEATURES:
            raise BadInput(
                f"The perceptron has {len(numbers):,} weights. Give from 1 to {MOST_FEATURES:,}."
            )
        super().__init__(len(numbers))
        numbers.append(exact_number(bias, "The perceptron's bias"))
        # All are kept as whole numbers of one unit, which is 1 / denominator.
        self.denominator = common_denominator(numbers, "The perceptron's")
        if self.denominator > 1 or not all(type(own) is int for own in numbers):
            numbers = [own.numerator * (self.denominator // own.denominator) for own in numbers]
        self.size = sum(abs(own.numerator) for own in numbers)
        self.units, self.offset = integers(numbers[:-1], self.size), int(numbers[-1])
        self.read = np.asarray(self.units != 0)
        self.importance = np.abs(self._rounded(self.units))

    def __repr__(self) -> str:
        return f"Perceptron({self.n_features} weights)"

    def sums(self, rows: Floats) -> Integers:
        bits = self._bits(rows)
        return np.asarray(np.where(bits, self.units, 0).sum(axis=1) + self.offset)
