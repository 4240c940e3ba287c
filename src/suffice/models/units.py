"""The parts of a model of which circuits are made."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from suffice.arrays import Bools, Ints
from suffice.errors import BadInput

Unit = Hashable  # such as (layer, index)
INNER, INPUT, OUTPUT = range(3)


@dataclass(frozen=True, eq=False)
class Units:
    """Arrays by unit, in the model's order. A unit's number is its place in them."""

    noun: str  # such as "neuron"
    names: Sequence[Unit]
    layers: Ints
    roles: Ints
    usual: Bools  # those that the user chose, or else all the inner ones
    form: str  # how they are named, as in "Give (layer, head), each from 0 to 11."

    @cached_property
    def _numbers(self) -> dict[Unit, int]:
        return {name: number for number, name in enumerate(self.names)}

    def numbers(self, given: Any, where: str) -> Ints:
        """Of the units that the user named in an option: rising, and each once."""
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise BadInput(f"{where} is {given!r:.60}. Give a list of {self.noun}s. {self.form}")
        numbers = set()
        for own in given:
            name = own.tolist() if hasattr(own, "tolist") else own
            name = tuple(name) if isinstance(name, list) else name
            try:
                numbers.add(self._numbers[name])
            except (KeyError, TypeError):
                raise BadInput(
                    f"{where} has {name!r:.60}, and this model has no such {self.noun}. {self.form}"
                ) from None
        return np.array(sorted(numbers), np.int64)

    def named(self, numbers: Ints) -> tuple[Unit, ...]:
        return tuple(self.names[number] for number in numbers.tolist())
