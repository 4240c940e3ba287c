"""Look all over a region for an input whose prediction a replacement changes, or keeps."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from suffice.arrays import Floats
from suffice.budget import Budget
from suffice.engines.network.atoms import Atoms
from suffice.engines.network.kernel.state import Sums
from suffice.engines.network.packing import at_row
from suffice.engines.network.search import Search
from suffice.engines.neurons.behaviour import Borders
from suffice.engines.neurons.beside import Replacement, beside
from suffice.engines.neurons.region import Region, as_sums, layout_of, outside, unbounded
from suffice.errors import BadInput
from suffice.models.network import Layers, Network


class Pursuit:
    """For an input whose prediction is the `same` as the model's own there, or else is not.

    With a `target`, that takes the place of the model's own. `accept` rules on a row.
    """

    def __init__(
        self,
        region: Region,
        change: Replacement,
        same: bool,
        target: Any,
        unit: int | None,
        accept: Callable[[Floats], bool | None],
        budget: Budget,
    ) -> None:
        self._region, self._change, self._same, self._unit = region, change, same, unit
        self._accept, self._budget, self._dense = accept, budget, region.dense
        self.unsettled = False
        self._outcomes = [target]
        if target is None and region.decision.classes is not None:
            self._outcomes = list(region.classes(budget))
        # Where the model has one prediction all over, it need not be run beside.
        self._whole = self._outcomes == [None] or len(self._outcomes) > 1
        self._searches: dict[int | None, tuple[Search, Any]] = {}

    def attack(self) -> bool:
        search, box = self._search(None)
        for sums in self._ways():
            if not search.rules_out(sums, box):
                point = self._region.atoms.home.copy()
                if search.attack(sums, box, point) < 0 and search.accept(point):
                    return True
        return False

    def find(self) -> bool:
        """False with `unsettled` unset is a proof."""
        search, box = self._search(None)
        ways = [sums for sums in self._ways() if not search.rules_out(sums, box)]
        for wired in self._suspects() if ways else ():
            search, box = self._search(wired)
            for sums in ways if wired is None else map(_with_wire, ways):
                if not search.rules_out(sums, box) and search.find(sums, box) is not None:
                    return True
            self.unsettled |= search.unsettled
        return False

    def _suspects(self) -> list[Any]:
        """Along a border both networks are tied, which no bound can tell from a disagreement.

        But they can differ only where the model has a removed neuron on, so each is asked for.
        """
        dense, (replaced, _, reach) = self._dense, self._change
        neurons = np.flatnonzero(replaced)
        plain = not reach[neurons].any() and not any(dense.leaks[:-1])
        if (
            self._same
            or not (self._whole and plain)
            or neurons.min(initial=0x7FFFFFFF) < dense.widths[0]
        ):
            return [None]
        return neurons[~self._region.off(self._budget)[neurons]].tolist()  # type: ignore[no-any-return]

    def _search(self, wired: int | None) -> tuple[Search, Any]:
        if wired not in self._searches:
            region, model = self._region, self._dense.network
            both, atoms = beside(self._dense, self._change, self._whole, wired), region.atoms
            if both.first is None:
                stack, columns = (
                    Layers(both.layers, model.roundoff),
                    self._dense.copy.reading.columns,
                )
                atoms = Atoms(
                    layout_of(Network(stack, columns, model.inputs)), region.row, region.box
                )
            rows = slice(None) if both.first is None else both.first
            net = at_row(both.packed(model), atoms.entry[rows], atoms.bias[rows], atoms.error[rows])
            search = Search(net, self._budget, region.noisy, partial(self._at, atoms))
            search.bound(box := unbounded(atoms, net))
            self._searches[wired] = search, box
        return self._searches[wired]

    def _at(self, atoms: Atoms, point: Floats) -> bool | None:
        return self._accept(self._region.rows_at(atoms, point[None]))

    def _ways(self) -> Iterator[Sums]:
        if self._outcomes == [None]:
            near = self._within_tolerance()
            yield from [near] if self._same else outside(near)
            return
        for outcome in self._outcomes:
            inside = self._region.inside(outcome, self._unit)
            for way in [inside] if self._same else outside(inside):
                yield _side_by_side(inside, way) if self._whole else way

    def _within_tolerance(self) -> Sums:
        dense, decision, count = self._dense, self._region.decision, self._dense.widths[-1]
        link = decision.copy.reading.link
        if link.shape != "identity" or link.after:
            raise BadInput(
                "Over a radius or a domain, a tolerance needs a network whose prediction is its "
                "score, with no curve after it. Give a threshold, or inputs alone."
            )
        move = Fraction(decision.tolerance or 0) * Fraction(link.divisor)
        bounds = self._region.bounds(self._budget)
        blur = dense.doubt(np.maximum(-bounds.low, bounds.high)[-count:].max() + float(move))
        scores, shape = np.arange(2 * count)[None], (1, 2 * count)
        fixed = np.full(shape, -move, object), np.ones(shape, bool), np.full(shape, blur)
        return as_sums(Borders(scores, np.roll(scores, count), *fixed), 2 * count, self._unit)


def _side_by_side(model: Sums, changed: Sums) -> Sums:
    count = model.weight.shape[1]
    weight = np.zeros((len(model.shift) + len(changed.shift), 2 * count))
    weight[: len(model.shift), :count], weight[len(model.shift) :, count:] = (
        model.weight,
        changed.weight,
    )
    return Sums(weight, np.append(model.shift, changed.shift), np.append(model.blur, changed.blur))


def _with_wire(sums: Sums) -> Sums:
    weight = np.pad(sums.weight, (0, 1))
    weight[-1, -1] = -1.0
    return Sums(weight, np.append(sums.shift, 0.0), np.append(sums.blur, 0.0))
