"""The engine for each kind of model."""

from __future__ import annotations

from collections.abc import Sequence

from suffice.columns.box import Box
from suffice.engines.base import Engine
from suffice.models.bit_network import BitNetwork
from suffice.models.diagram import Diagram
from suffice.models.ensemble import Ensemble
from suffice.models.linear import Linear
from suffice.models.mixture import Mixture
from suffice.models.model import Model
from suffice.models.network import Network
from suffice.models.perceptron import Perceptron


def engine_for(model: Model, features: Sequence[Sequence[int]], domain: Box) -> Engine:
    """Each is imported only when needed, since loading its kernels takes a moment."""
    if isinstance(model, Diagram):
        from suffice.engines.diagram.engine import DiagramEngine

        return DiagramEngine(model, features, domain)
    if isinstance(model, BitNetwork):
        from suffice.engines.bit_network.engine import BitNetworkEngine

        return BitNetworkEngine(model, features, domain)
    if isinstance(model, Network):
        from suffice.engines.network.engine import NetworkEngine

        return NetworkEngine(model, features, domain)
    if isinstance(model, Linear):
        from suffice.engines.linear.engine import LinearEngine

        return LinearEngine(model, features, domain)
    if isinstance(model, Perceptron):
        from suffice.engines.perceptron.engine import PerceptronEngine

        return PerceptronEngine(model, features, domain)
    assert isinstance(model, Ensemble | Mixture)
    from suffice.engines.ensemble.engine import EnsembleEngine

    return EnsembleEngine(model, features, domain)
