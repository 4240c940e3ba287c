"""Which picture suits a circuit, and the plain values for it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from suffice.answers.plots import caption, nothing_to_draw
from suffice.models.units import INNER
from suffice.pictures import neurons

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from suffice.answers.circuit import Circuit


def plot(circuit: Circuit, ax: Axes | None) -> Axes:
    return neurons.draw(_marked(circuit), caption(circuit), ax)


def dot(circuit: Circuit) -> str:
    return neurons.dot(_marked(circuit), caption(circuit).title)


def _marked(circuit: Circuit) -> neurons.Marked:
    if circuit.units is None:
        raise nothing_to_draw(circuit, "units")
    units = circuit.among
    members = np.isin(np.arange(len(units.names)), units.numbers(circuit.units, "units"))
    by_layer = np.split(members, np.flatnonzero(np.diff(units.layers)) + 1)
    alone = circuit.kind == "sufficient" and units.usual[units.roles == INNER].all()
    return neurons.Marked(circuit.wiring, by_layer, bool(alone))
