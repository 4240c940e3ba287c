"""A weighted sum of bits, in exact arithmetic."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from numbers import Integral, Rational
from typing import Any

import numpy as np

from suffice.arrays import Floats, Integers, integers
from suffice.errors import BadInput
from suffice.models.bits import MOST_FEATURES, BitModel

_MOST_BITS = 2**32  # in all the weights, once they are brought to one denominator
_MOST_EXPONENT = 9999  # of a number in text, which could otherwise take any amount of memory
_FAR = 2**1000


def exact_number(value: Any, what: str) -> int | Fraction:
    """A float counts as its exact binary value, and text such as "3/4" or "0.1" as it reads."""
    try:
        if isinstance(value, Integral | np.bool_):
            return int(value)
        if isinstance(value, str):
            if abs(int(value.lower().partition("e")[2] or 0)) <= _MOST_EXPONENT:
                return Fraction(value)
        elif isinstance(value, Rational):
            return Fraction(int(value.numerator), int(value.denominator))
        else:
            return Fraction(*value.as_integer_ratio())
    except (AttributeError, ValueError, OverflowError, ZeroDivisionError):
        pass
    raise BadInput(f'{what} is {value!r:.60}. Give a finite number, or text such as "3/4".')


class Perceptron(BitModel):
    """Class 1 exactly where `weights . x + bias > 0`, for `x` of 0 and 1. Nothing is rounded.

    A number may be an integer of any size, a `Fraction`, a float, or text such as "3/4".
    """

    def __init__(self, weights: Iterable[Any], bias: Any = 0) -> None:
        if isinstance(weights, np.ndarray):
            weights = weights.tolist()
        if isinstance(weights, str | Mapping) or not isinstance(weights, Iterable):
            raise BadInput(f"The perceptron's weights are {weights!r:.60}. Give a list of numbers.")
        numbers = [
            own if type(own) is int else exact_number(own, f"The perceptron's weight {at}")
            for at, own in enumerate(weights)
        ]
        if not 1 <= len(numbers) <= MOST_FEATURES:
            raise BadInput(
                f"The perceptron has {len(numbers):,} weights. Give from 1 to {MOST_FEATURES:,}."
            )
        super().__init__(len(numbers))
        numbers.append(exact_number(bias, "The perceptron's bias"))
        # All are kept as whole numbers of one unit, which is 1 / denominator.
        self.denominator = _common_denominator(numbers)
        if self.denominator > 1 or not all(type(own) is int for own in numbers):
            numbers = [own.numerator * (self.denominator // own.denominator) for own in numbers]
        self.size = sum(abs(own.numerator) for own in numbers)  # No sum is greater in magnitude.
        self.units, self.offset = integers(numbers[:-1], self.size), int(numbers[-1])
        self.read = np.asarray(self.units != 0)
        self.importance = np.abs(self._rounded(self.units))

    def __repr__(self) -> str:
        return f"Perceptron({self.n_features} weights)"

    def sums(self, rows: Floats) -> Integers:
        """The exact scores, in units."""
        bits = np.asarray(rows) != 0
        if bits.shape[1:] != (self.n_features,):
            raise BadInput(f"The rows have shape {bits.shape}. Give (rows, {self.n_features}).")
        return np.asarray(np.where(bits, self.units, 0).sum(axis=1) + self.offset)

    def scores(self, rows: Floats) -> Floats:
        return self._rounded(self.sums(rows))[:, None]

    def _rounded(self, sums: Integers) -> Floats:
        """As floats, each of which keeps its sign however small or large it is."""
        if max(self.size, self.denominator) < 2**53:
            return np.asarray(sums / self.denominator, np.float64)
        far = _FAR * self.denominator
        near = [max(-far, min(own, far)) / self.denominator for own in sums.tolist()]
        return np.where(np.array(near) == 0, np.sign(sums).astype(np.float64) / float(_FAR), near)


def _common_denominator(numbers: list[int | Fraction]) -> int:
    common = 1
    for denominator in {number.denominator for number in numbers}:
        common = math.lcm(common, denominator)
        if common.bit_length() * len(numbers) > _MOST_BITS:
            raise BadInput(
                "The perceptron's weights have so many different denominators that exact sums "
                "would not fit in memory. Round them to a common one."
            )
    return common
