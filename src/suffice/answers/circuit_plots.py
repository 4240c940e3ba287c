"""Which picture suits a circuit, and the plain values for it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from suffice.answers.plots import caption, nothing_to_draw
from suffice.arrays import Bools
from suffice.models.units import INNER
from suffice.models.wiring import Wiring
from suffice.pictures import edges, neurons, parts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from suffice.answers.circuit import Circuit


def plot(circuit: Circuit, ax: Axes | None) -> Axes:
    if circuit.noun == "edge":
        return edges.draw(circuit.wiring, _edges(circuit), caption(circuit), ax)
    if _is_hooked(circuit):
        return parts.draw(_layered(circuit), caption(circuit), ax)
    return neurons.draw(_marked(circuit), caption(circuit), ax)


def dot(circuit: Circuit) -> str:
    if circuit.noun == "edge":
        return edges.dot(_edges(circuit), caption(circuit).title)
    if _is_hooked(circuit):
        return parts.dot(_layered(circuit), caption(circuit).title)
    return neurons.dot(_marked(circuit), caption(circuit).title)


def _is_hooked(circuit: Circuit) -> bool:
    return circuit.noun == "channel" or isinstance(circuit.wiring, Wiring)


def _by_layer(circuit: Circuit) -> list[Bools]:
    if circuit.units is None:
        raise nothing_to_draw(circuit, "units")
    units = circuit.among
    members = np.isin(np.arange(len(units.names)), units.numbers(circuit.units, "units"))
    return np.split(members, np.flatnonzero(np.diff(units.layers)) + 1)


def _marked(circuit: Circuit) -> neurons.Marked:
    units = circuit.among
    alone = circuit.kind == "sufficient" and units.usual[units.roles == INNER].all()
    return neurons.Marked(circuit.wiring, _by_layer(circuit), bool(alone))


def _layered(circuit: Circuit) -> parts.Layered:
    members = _by_layer(circuit)
    titles = [f"layer {layer}" for layer in range(len(members))]
    if circuit.noun == "channel":
        names: Any = circuit.among.names
        titles = list(dict.fromkeys(module for module, _ in names))
    return parts.Layered(circuit.noun, titles, members)


def _edges(circuit: Circuit) -> list[str]:
    if circuit.units is None:
        raise nothing_to_draw(circuit, "units")
    return list(map(str, circuit.units))
