"""Convolution, pooling and the other steps that torch and ONNX share, lowered onto a `Chain`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from suffice.arrays import Floats, Ints
from suffice.errors import UnsupportedModel
from suffice.readers.networks.chain import Chain, require_modest
from suffice.readers.refusals import require

_NORM_ROUNDINGS = 8  # the square root, the quotient and the products, however they are folded

Reduction = Callable[[Chain, Sequence[int], bool], None]


def unknown_step(name: str) -> UnsupportedModel:
    return UnsupportedModel(
        f"This network uses {name}, which is not supported. Supported are chains of linear, "
        "convolution, batch norm, average pooling, flatten, dropout, ReLU and leaky ReLU layers, "
        "with a sigmoid or softmax at the very end."
    )


def branching(name: str) -> UnsupportedModel:
    return unknown_step(f"{name} on a second path, as a skip connection does")


class Window(NamedTuple):
    """How a kernel slides along one axis."""

    size: int
    stride: int = 1
    before: int = 0
    after: int = 0
    dilation: int = 1

    @property
    def span(self) -> int:
        return self.dilation * (self.size - 1) + 1

    def reads(self, length: int, ceil: bool = False) -> Ints:
        """(outputs, size): the positions under the kernel; those in the padding are outside."""
        require(min(self.size, self.stride, self.dilation) > 0, "a kernel or its stride is empty")
        room = length + self.before + self.after - self.span
        count = (room + (self.stride - 1) * ceil) // self.stride + 1
        if ceil and (count - 1) * self.stride >= length + self.before:
            count -= 1
        require(count > 0, "a kernel is larger than its input")
        require_modest(count * self.size)
        starts = np.arange(count) * self.stride - self.before
        return starts[:, None] + np.arange(self.size) * self.dilation


def convolve(
    chain: Chain, kernels: Floats, bias: Floats | None, windows: Sequence[Window], groups: int
) -> None:
    """Kernels (outputs, inputs of a group, *sizes), over the last axes, padded with zeros."""
    *outer, channels = chain.shape[: -len(windows)]
    lengths, (outputs, taken) = chain.shape[-len(windows) :], kernels.shape[:2]
    require(math.prod(outer) == 1 and channels == taken * groups, "a kernel misses its channels")
    places, inside, sizes = np.zeros((1, 1), np.int64), np.ones((1, 1), bool), []
    for window, length in zip(windows, lengths, strict=True):
        reads = window.reads(length)[None, :, None, :]
        require_modest(places.size * reads.size * outputs * taken)
        sizes.append(reads.shape[1])
        places = (places[:, None, :, None] * length + reads).reshape(math.prod(sizes), -1)
        inside = inside[:, None, :, None] & (reads >= 0) & (reads < length)
        inside = inside.reshape(places.shape)
    spot, tap = np.nonzero(inside)
    output, own = np.arange(outputs)[:, None, None], np.arange(taken)[:, None]
    channel = output // (outputs // groups) * taken + own
    rows, columns = np.broadcast_arrays(
        output * len(places) + spot, channel * math.prod(lengths) + places[spot, tap]
    )
    weights = kernels.reshape(outputs, taken, -1)[:, :, tap].ravel()
    matrix = sparse.csr_array(
        (weights, (rows.ravel(), columns.ravel())), (outputs * len(places), chain.count)
    )
    shift = np.zeros(()) if bias is None else bias.reshape(-1, *[1] * len(windows))
    chain.affine(matrix, shift, (*outer, outputs, *sizes))


def pool(chain: Chain, windows: Sequence[Window], counts_padding: bool, ceil: bool) -> None:
    """Averages over the last axes."""
    shares = []
    for window, length in zip(windows, chain.shape[-len(windows) :], strict=True):
        reads = window.reads(length, ceil)
        inside = (reads >= 0) & (reads < length)
        counts = (reads < length + window.after if counts_padding else inside).sum(axis=1)
        spot = np.nonzero(inside)[0]
        shares.append(
            sparse.csr_array((1 / counts[spot], (spot, reads[inside])), (len(reads), length))
        )
    _average(chain, shares)


def pool_to(chain: Chain, sizes: Sequence[int]) -> None:
    """Adaptive averages, which leave the last axes with these sizes."""
    shares = []
    for size, length in zip(sizes, chain.shape[-len(sizes) :], strict=True):
        require_modest(size * length)
        spot, place = np.arange(size)[:, None], np.arange(length)
        inside = (place >= spot * length // size) & (place * size < (spot + 1) * length)
        shares.append(sparse.csr_array(inside / inside.sum(axis=1, keepdims=True)))
    _average(chain, shares)


def mean(chain: Chain, axes: Sequence[int], keeps_axes: bool) -> None:
    gone = {axis % len(chain.shape) for axis in axes}
    pool_to(chain, [1 if axis in gone else length for axis, length in enumerate(chain.shape)])
    if not keeps_axes:
        chain.reshape(tuple(own for axis, own in enumerate(chain.shape) if axis not in gone))


def total(chain: Chain, axes: Sequence[int], keeps_axes: bool) -> None:
    before = chain.count
    mean(chain, axes, keeps_axes)
    calculate(chain, "mul", np.array(before / chain.count), False)


def _average(chain: Chain, shares: Sequence[sparse.csr_array]) -> None:
    outer = chain.shape[: -len(shares)]
    require_modest(math.prod(outer) * math.prod(own.nnz for own in shares))
    matrix = reduce(
        lambda left, right: sparse.kron(left, right, "csr"),
        shares,
        sparse.eye_array(math.prod(outer)),
    )
    shape = (*outer, *(own.shape[0] for own in shares))
    chain.affine(matrix, np.zeros(()), shape, extra=2 * len(shares))


def normalize(
    chain: Chain, centre: Floats, variance: Floats, weight: Floats, bias: Floats, epsilon: float
) -> None:
    """Batch norm, by channel along the second axis."""
    factor = weight / np.sqrt(variance + epsilon)
    factor, shift, size = (
        own.reshape(-1, *[1] * (len(chain.shape) - 2))
        for own in (factor, bias - centre * factor, np.abs(bias) + np.abs(centre * factor))
    )
    chain.scale(factor, shift, _NORM_ROUNDINGS, size)


def clip(chain: Chain, low: Floats | None = None, high: Floats | None = None) -> None:
    """Another way to write a ReLU."""
    if low is None or low.size != 1 or low.any() or high is not None:
        raise unknown_step("a clamp or Clip other than from 0 upwards")
    chain.activate(0.0)


def learned_leak(chain: Chain, slopes: Floats) -> None:
    if slopes.min() != slopes.max():
        raise unknown_step("a PReLU with several slopes")
    chain.activate(float(slopes.max()))


def negate(chain: Chain) -> None:
    chain.scale(-np.ones(()), np.zeros(()), roundings=0)


def calculate(chain: Chain, operation: str, constant: Floats, constant_first: bool) -> None:
    """`operation` is add, sub, mul or div."""
    one, zero = np.ones(()), np.zeros(())
    if operation == "div" and constant_first:
        raise unknown_step("a division by its own values")
    if operation in ("mul", "div"):
        factor = constant if operation == "mul" else 1 / constant
        chain.scale(factor, zero, roundings=3)
    elif operation == "sub":
        sign = -one if constant_first else one
        chain.scale(sign, -sign * constant, roundings=2)
    else:
        chain.scale(one, constant, roundings=2)
