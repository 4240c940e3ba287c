"""Follow one row through a network's steps, and multiply each run of affine ones into a layer."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from suffice.arrays import Floats, Ints
from suffice.errors import UnsupportedModel
from suffice.models.network import Layer, Layers
from suffice.readers.refusals import require

MOST_WEIGHTS = 2**25  # in all layers together, as dense matrices
MOST_VALUES = 2**20  # that one step takes or gives
ZERO = -1  # the place of a value that padding adds

Matrix = Any  # (outputs, inputs): an array, or a sparse one


def require_modest(count: int, most: int = MOST_WEIGHTS, what: str = "weights") -> None:
    if count > most:
        raise UnsupportedModel(
            f"This network needs at least {count:,} {what}, with its convolutions written out as "
            f"matrices; the limit is {most:,}. Use fewer channels, larger strides or smaller rows."
        )


class Chain:
    """`shape` is that of the values so far, which matrices take and give in C order.

    A step with n roundings is off by at most n roundoffs of its terms' magnitudes, in any order
    of addition. Over a run of steps the counts add up and the magnitudes multiply, which also
    covers a library that folds one step into the weights of another.
    """

    _as_they_stand: bool
    _additions: int

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self.shape, self.floats = shape, np.finfo(dtype)
        self.roundoff = float(self.floats.eps) / 2
        require(min(shape) > 0, "its input is empty")
        require_modest(self.count, MOST_VALUES, "values in one step")
        self._layers: list[Layer] = []
        self._room = MOST_WEIGHTS
        # For inputs up to x in size, no value exceeds `gain * x + offset`: by value, and over all.
        self._reach, self._peak = np.tile([1.0, 0.0], (self.count, 1)), np.array([1.0, 0.0])
        self._begin_layer()
        self.scale(np.ones(()), np.zeros(()), roundings=1)  # A row is cast to the network's dtype.

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def places(self) -> Ints:
        return np.arange(self.count).reshape(self.shape)

    def reshape(self, shape: tuple[int, ...]) -> None:
        require(math.prod(shape) == self.count, f"it reshapes {self.shape} to {shape}")
        self.shape = shape

    def rearrange(self, places: Ints) -> None:
        """Each new value is the old one at that place, or `ZERO`."""
        flat = places.ravel()
        if np.array_equal(flat, np.arange(self.count)):
            return self.reshape(places.shape)
        kept = np.flatnonzero(flat != ZERO)
        picks = sparse.csr_array((np.ones(len(kept)), (kept, flat[kept])), (len(flat), self.count))
        self._step(picks, np.zeros(len(flat)), np.zeros(len(flat)), 0, places.shape)

    def affine(self, matrix: Matrix, bias: Floats, shape: tuple[int, ...], extra: int = 0) -> None:
        """`extra` counts roundings beyond those of the sum, to which a zero adds none."""
        terms = int((matrix != 0).sum(axis=1).max()) + bool(bias.any())
        bias = np.broadcast_to(bias, shape).ravel()
        self._additions = terms if self._as_they_stand and not extra else 0
        self._as_they_stand = False
        self._step(matrix, bias, np.abs(bias), terms + extra, shape)

    def dense(self, weights: Floats, bias: Floats, extra: int = 0) -> None:
        """Weights (outputs, inputs), along the last axis."""
        fits = weights.ndim == 2 and self.shape[-1:] == weights.shape[1:]
        require(fits, f"values of shape {self.shape} meet weights of shape {weights.shape}")
        repeats = self.count // self.shape[-1]
        require_modest(repeats * weights.size)
        matrix = weights if repeats == 1 else sparse.kron(sparse.eye_array(repeats), weights, "csr")
        self.affine(matrix, bias, (*self.shape[:-1], len(weights)), extra)

    def scale(
        self, factor: Floats, shift: Floats, roundings: int, shift_size: Floats | None = None
    ) -> None:
        """`factor * values + shift`. `shift_size` is for a shift that is itself a sum."""
        shape = np.broadcast_shapes(self.shape, factor.shape, shift.shape)
        require(math.prod(shape) == self.count, f"it spreads values of {self.shape} over {shape}")
        size = np.abs(shift) if shift_size is None else shift_size
        factor, shift, size = (np.broadcast_to(own, shape).ravel() for own in (factor, shift, size))
        self._as_they_stand &= not size.any()
        self._additions *= bool((np.abs(factor) == 1).all())
        self._step(sparse.diags_array(factor, format="csr"), shift, size, roundings, shape)

    def activate(self, leak: float) -> None:
        if not 0 <= leak <= 1:
            raise UnsupportedModel(
                f"A leaky ReLU with the slope {leak:g} is not supported. Use one from 0 to 1."
            )
        if leak != 1:
            self._end_layer(leak)
            self._begin_layer()

    def finish(self) -> Layers:
        self._end_layer(1.0)
        return Layers(tuple(self._layers), self.roundoff)

    def largest_input(self, largest_value: float) -> float:
        """Up to this size of input, no value on the way exceeds `largest_value`."""
        gain, offset = self._peak.tolist()
        if not max(gain, 2 * offset) < largest_value:
            raise UnsupportedModel(
                f"The weights of this network are so large that its values may pass "
                f"{largest_value:g} on inputs of size 1, which is not supported. Scale them down."
            )
        return float((largest_value - offset) / gain)

    def _begin_layer(self) -> None:
        self._weights = self._size = sparse.eye_array(self.count, format="csr")
        self._bias = self._size_bias = np.zeros(self.count)
        self._roundings, self._single_paths = 0, True
        # Whether each value is still a multiple of one input, and the length of a sum of such.
        self._as_they_stand, self._additions = True, 0

    def _step(
        self, matrix: Matrix, bias: Floats, size: Floats, roundings: int, shape: tuple[int, ...]
    ) -> None:
        require(matrix.shape[0] > 0, "one of its steps gives no values")
        require_modest(matrix.shape[0], MOST_VALUES, "values in one step")
        if not all(_is_diagonal_like(own) for own in (matrix, self._size)):
            require_modest(MOST_WEIGHTS - self._room + matrix.shape[0] * self._size.shape[1])
        magnitude = abs(matrix)
        finite = math.isfinite(magnitude.sum()) and math.isfinite(size.sum())
        require(finite, "a weight is not a finite number")
        # What underflows here is magnified by the later steps, as a rounding of this size would be.
        underflow = float(self.floats.tiny) / self.roundoff if roundings else 0.0
        self._single_paths &= _is_diagonal_like(matrix) or _never_branches(self._size)
        self._weights, self._bias = matrix @ self._weights, matrix @ self._bias + bias
        self._size = magnitude @ self._size
        self._size_bias = magnitude @ self._size_bias + size + underflow
        self._roundings += roundings
        self._reach = magnitude @ self._reach + np.outer(size, [0.0, 1.0])
        self._peak = np.maximum(self._peak, self._reach.max(axis=0))
        self.shape = shape

    def _end_layer(self, leak: float) -> None:
        self._room -= math.prod(self._weights.shape)
        require_modest(MOST_WEIGHTS - self._room)
        # Our own products of the steps are rounded as often, in float64.
        roundings = self._roundings + math.ceil(self._roundings * 2.0**-53 / self.roundoff)
        if roundings * self.roundoff > 0.25:
            raise UnsupportedModel("This network has sums too long to bound their rounding errors.")
        weights, size = _as_array(self._weights), _as_array(self._size)
        errors = roundings, size, self._size_bias, self._single_paths, self._additions
        self._layers.append(Layer(weights, self._bias, leak, *errors))


def _never_branches(matrix: Matrix) -> bool:
    return bool(sparse.issparse(matrix)) and _is_diagonal_like(matrix.T.tocsr())


def _is_diagonal_like(matrix: Matrix) -> bool:
    """Products of such matrices stay small, however many values they act on."""
    return bool(sparse.issparse(matrix) and np.diff(matrix.indptr).max() <= 1)


def _as_array(matrix: Matrix) -> NDArray[np.float64]:
    return np.ascontiguousarray(matrix.toarray() if sparse.issparse(matrix) else matrix, np.float64)
