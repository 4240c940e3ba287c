"""What a replaced neuron outputs."""

from __future__ import annotations

from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from suffice.arrays import Floats, Ints
from suffice.engines.neurons.dense import Dense, Numbers, denominator_of
from suffice.models.network import activated


class Fill:
    """A constant; or the outputs on `rows`, which are one for all inputs or one for each."""

    def __init__(
        self, dense: Dense, constant: Any = 0, rows: Floats | None = None, mean: bool = False
    ) -> None:
        self._dense, self._constant, self.rows, self._mean = dense, constant, rows, mean
        self.denominator: int | None = Fraction(constant).denominator  # beside the network's own
        if rows is None:
            self.values: Floats = np.full((1, dense.count), float(constant))
            self.reach = np.abs(self.values)
            return
        inputs = dense.inputs(rows)
        values, sizes = [inputs], [np.abs(inputs)]
        for at, (weights, bias) in list(enumerate(zip(*dense.floats, strict=True)))[:-1]:
            sums, size = values[-1] @ weights + bias, sizes[-1] @ dense.sizes[at] + np.abs(bias)
            values.append(activated(sums, dense.leaks[at]))
            # A neuron that is surely off outputs exactly 0.
            sizes.append(
                size * ((sums + dense.relative_error * size >= 0) | (dense.leaks[at] != 0))
            )
        # The magnitudes of each value's terms, of which its rounding is a share.
        self.values, self.reach = self._pooled(np.hstack(values)), self._pooled(np.hstack(sizes))
        if (fine := denominator_of(inputs)) is None or (mean and not dense.exact):
            self.denominator = None
        else:
            self.denominator = fine * (len(rows) if mean else 1)

    def _pooled(self, outputs: Numbers) -> Numbers:
        outputs = outputs[:, : self._dense.count]
        if not self._mean:
            return np.ascontiguousarray(outputs)
        if outputs.dtype == object:
            return np.asarray(outputs.sum(axis=0, keepdims=True) * Fraction(1, len(outputs)))
        # Along the last axis numpy adds in pairs, so its error hardly grows with the rows.
        return np.asarray(np.ascontiguousarray(outputs.T).mean(axis=1)[None])

    @cached_property
    def exact(self) -> Numbers:
        """For a network in exact numbers."""
        if self.rows is None:
            return np.full(self.values.shape, self._constant, object)
        return self._pooled(self._dense.outputs(self.rows, exactly=True))

    @property
    def counterfactuals(self) -> Floats | None:
        return None if self._mean else self.rows

    @property
    def varies(self) -> bool:
        return len(self.values) > 1

    def of(self, table: Numbers, origins: Ints) -> Numbers:
        """One of its tables, for rows that stem from these inputs."""
        return table[origins] if self.varies else table
