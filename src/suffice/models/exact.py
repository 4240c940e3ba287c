"""Numbers read without rounding, and the models whose scores are whole numbers of one unit."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterable
from fractions import Fraction
from numbers import Integral, Rational
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.arrays import Bools, Floats, Integers
from suffice.errors import BadInput
from suffice.models.bits import BitModel
from suffice.models.goal import Below, Goal

_MOST_BITS = 2**32  # in all the weights, once they are brought to one denominator
_MOST_EXPONENT = 9999  # of a number in text, which could otherwise take any amount of memory
_WIDEST = 2**18  # bits of a denominator, or of a network's sums
_LONG, _MOST_LONG_BITS = 256, 2**27  # in all the numbers that text spells and that are so long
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


class Spellings:
    """Reads the numbers of one model. Six letters can spell one of 10,000 digits."""

    def __init__(self) -> None:
        self._long_bits = 0

    def numbers(self, values: Iterable[Any], what: str) -> list[int | Fraction]:
        """`what` names one of them, with {} for its place."""
        return [
            own if type(own) is int else self._number(own, what.format(at))
            for at, own in enumerate(values)
        ]

    def _number(self, value: Any, what: str) -> int | Fraction:
        number = exact_number(value, what)
        if isinstance(value, str):
            bits = number.numerator.bit_length() + number.denominator.bit_length()
            self._long_bits += bits * (bits > _LONG)
            if self._long_bits > _MOST_LONG_BITS:
                raise BadInput(
                    f"{what} takes the model's long numbers past {_MOST_LONG_BITS >> 23} MiB, "
                    "which is the limit. Scale or round them."
                )
        return number


def require_narrow(bits: int, whose: str) -> None:
    if bits > _WIDEST:
        raise BadInput(
            f"{whose} exact sums would take more than {_WIDEST:,} bits each, which is the limit. "
            "Scale or round its weights."
        )


def common_denominator(numbers: list[int | Fraction], whose: str) -> int:
    common = 1
    for denominator in {number.denominator for number in numbers}:
        common = math.lcm(common, denominator)
        require_narrow(common.bit_length(), whose)
        if common.bit_length() * len(numbers) > _MOST_BITS:
            raise BadInput(
                f"{whose} weights have so many different denominators that exact sums "
                "would not fit in memory. Round them to a common one."
            )
    return common


class ExactModel(BitModel):
    denominator: int  # The unit is 1 / denominator.
    size: int  # No sum is greater in magnitude.

    @abstractmethod
    def sums(self, rows: Floats) -> Integers:
        """The exact scores, in units: (rows,), or (rows, scores) if there are several."""

    def exact_scores(self, rows: Floats) -> NDArray[Any]:
        """As integers or `Fraction`s, in the shape of `sums`."""
        sums = self.sums(rows).astype(object)
        return sums if self.denominator == 1 else np.asarray(sums * Fraction(1, self.denominator))

    def scores(self, rows: Floats) -> Floats:
        return self._rounded(self.sums(rows).ravel()).reshape(-1, self.score_count)

    def most_units(self, below: Below, goal: Goal) -> int:
        """The greatest signed sum that meets one inequality of the goal."""
        ((_, sign),), bound = below.terms, Fraction(below.bound)
        tie = goal.accepts(sign * bound) if below.tie is None else below.tie
        units = bound * self.denominator
        return math.floor(units) if tie else math.ceil(units) - 1

    def _bits(self, rows: Floats) -> Bools:
        bits: Bools = np.asarray(rows) != 0
        if bits.shape[1:] != (self.n_features,):
            raise BadInput(f"The rows have shape {bits.shape}. Give (rows, {self.n_features}).")
        return bits

    def _rounded(self, sums: Integers) -> Floats:
        """As floats, each of which keeps its sign however small or large it is."""
        if max(self.size, self.denominator) < 2**53:
            return np.asarray(sums / self.denominator, np.float64)
        far = _FAR * self.denominator
        near = [max(-far, min(own, far)) / self.denominator for own in sums.tolist()]
        return np.where(np.array(near) == 0, np.sign(sums).astype(np.float64) / float(_FAR), near)
