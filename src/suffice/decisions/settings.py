"""Check `threshold`, `tolerance` and `classes` against a model, before any costly work."""

from __future__ import annotations

import math
import sys
from collections.abc import Hashable, Mapping, Set
from dataclasses import dataclass
from itertools import pairwise
from numbers import Rational, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from suffice.columns import names
from suffice.columns.features import as_list
from suffice.errors import BadInput
from suffice.readers.reading import Reading


@dataclass(frozen=True)
class Settings:
    """With neither cuts nor a tolerance, the model's own `predict` decides."""

    classes: NDArray[Any] | None = None
    cuts: tuple[float, ...] = ()
    label: int | None = None  # the class whose probability is cut
    tolerance: float | None = None


def settle(
    reading: Reading, threshold: Any, tolerance: Any, classes: Any, dashes: str = ""
) -> Settings:
    """`dashes` goes before the name of an option in messages."""
    return _Checker(reading, dashes).settle(threshold, tolerance, classes)


def _is_number(value: Any) -> bool:
    if isinstance(value, Rational):  # It may be too large to become a float.
        return (
            not isinstance(value, bool)
            and abs(int(value.numerator) // int(value.denominator)) <= sys.float_info.max
        )
    return isinstance(value, Real) and math.isfinite(value)


class _Checker:
    def __init__(self, reading: Reading, dashes: str) -> None:
        self.reading, self.typed = reading, bool(dashes)
        self.threshold, self.tolerance, self.classes = (
            dashes + option for option in ("threshold", "tolerance", "classes")
        )

    def settle(self, threshold: Any, tolerance: Any, classes: Any) -> Settings:
        own, title = self.reading.classes, self.reading.title
        if own is None or (tolerance is not None and self.reading.columns[0].is_bit):
            return self._for_regressor(threshold, tolerance, classes)
        if tolerance is not None:
            raise BadInput(
                f"{self.tolerance} is for regressors, and this {title} predicts classes."
            )
        if threshold is None:
            return Settings(self._named(classes, own))
        if self.reading.columns[0].is_bit:
            raise BadInput(f"This {title} predicts its output bit. Leave {self.threshold} out.")
        if len(own) > 2:
            raise BadInput(
                f"{self.threshold} needs a model with two classes, and this has {len(own)}."
            )
        if not self.reading.has_chances:
            raise BadInput(
                f"{self.threshold} is a probability, and this {title} gives none that can be read. "
                "Calibrate it, or wrap it in FixedThresholdClassifier to cut its score."
            )
        return self._on_probability(own, threshold, classes)

    def _for_regressor(self, threshold: Any, tolerance: Any, classes: Any) -> Settings:
        if tolerance is not None:
            if threshold is not None or classes is not None:
                raise BadInput(
                    f"{self.tolerance} goes with neither {self.threshold} nor {self.classes}. "
                    "Give one kind."
                )
            if not (_is_number(tolerance) and tolerance >= 0):
                raise BadInput(
                    f"{self.tolerance} is {tolerance!r:.60}. Give a finite distance of 0 or more."
                )
            return Settings(tolerance=float(tolerance))
        if threshold is None:
            raise BadInput(
                f"This {self.reading.title} predicts a number, so say what counts as the same "
                f"prediction: give a {self.tolerance} (how far it may move) or a {self.threshold} "
                "(which side it is on)."
            )
        if isinstance(threshold, Mapping):
            raise BadInput(
                f"A regressor has no classes. Give {self.threshold} as a number, or a list."
            )
        return self._bands(self._cuts(threshold), None, classes)

    def _on_probability(self, own: NDArray[Any], threshold: Any, classes: Any) -> Settings:
        by_class = isinstance(threshold, Mapping)
        if by_class and len(threshold) != 1:
            raise BadInput(
                f"{self.threshold} must name exactly one class, as in {self._example('bad', 0.3)}."
            )
        name, given = next(iter(threshold.items())) if by_class else (1, threshold)
        cuts = self._cuts(given)
        if not (cuts[0] > 0 and cuts[-1] < 1):
            raise BadInput(
                f"{self.threshold} is {given!r}. A probability cut lies between 0 and 1."
            )
        renamed = self._named(classes, own) if len(cuts) == 1 else own
        if not by_class and own.tolist() != [0, 1]:
            first, second = (self._example(label, given) for label in own.tolist())
            raise BadInput(
                f"A bare {self.threshold} does not say which class it is for. Write {first} or "
                f"{second}, for the class that is chosen from that probability up."
            )
        known = renamed.tolist() if name in renamed.tolist() else own.tolist()
        if name not in known:
            raise names.unknown(name, renamed.tolist(), self.threshold)
        label = known.index(name)
        if len(cuts) == 1:
            return Settings(renamed, cuts, label)
        return self._bands(cuts, label, classes)

    def _example(self, label: Any, given: Any) -> str:
        if self.typed:
            return f"{label}={','.join(map(str, as_list(given)))}"
        return repr({label: given})

    def _bands(self, cuts: tuple[float, ...], label: int | None, classes: Any) -> Settings:
        return Settings(self._named(classes, np.arange(len(cuts) + 1)), cuts, label)

    def _cuts(self, given: Any) -> tuple[Any, ...]:
        """A NumPy number keeps its type, which decides how it compares with a float32."""
        cuts = as_list(given[()] if isinstance(given, np.ndarray) else given)
        if not cuts or not all(map(_is_number, cuts)):
            raise BadInput(f"{self.threshold} is {given!r}. Give a number, or a list of numbers.")
        if any(low >= high for low, high in pairwise(cuts)):
            raise BadInput(
                f"{self.threshold} is {given!r}. List the cuts from low to high, each once."
            )
        return tuple(cut if isinstance(cut, np.floating) else float(cut) for cut in cuts)

    def _named(self, classes: Any, own: NDArray[Any]) -> NDArray[Any]:
        if classes is None:
            return own
        given = as_list(classes)
        if isinstance(classes, Mapping | Set) or not all(
            np.ndim(name) == 0 and isinstance(name, Hashable) for name in given
        ):
            raise BadInput(f"{self.classes} is {classes!r}. Give a list of names, in order.")
        if len(given) != len(own) or len(set(given)) != len(own):
            raise BadInput(
                f"{self.classes} is {given!r}, and there are {len(own)} outcomes. "
                "Give each a name of its own, in order."
            )
        labels = own.tolist()
        moved = any(new != old and new in labels for new, old in zip(given, labels, strict=True))
        # Numbers from 0 may stand for any labels, such as 1 and 2, but not in another order.
        if moved and (labels != list(range(len(own))) or set(given) == set(labels)):
            raise BadInput(
                f"{self.classes} is {given!r}, and the model's own are {labels}. Renaming would "
                f"swap their meaning: leave {self.classes} out."
            )
        return np.array(given, object if len(set(map(type, given))) > 1 else None)
