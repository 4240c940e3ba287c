"""The heads and MLPs of a transformer as a graph, under the names that EAP-IG gives them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

SLOTS = "qkv"
MOST_EDGES = 4_000_000


class Wiring(NamedTuple):
    """Nodes are numbered in the order in which they run, and each feeds all the later layers."""

    unit: str  # "heads", "neurons", "blocks" or "edges"
    layers: int
    heads: int
    width: int  # of the residual stream
    causal: bool

    def first_head(self, layer: int) -> int:
        """Its number, which is also how many nodes feed it."""
        return 1 + layer * (self.heads + 1)

    def nodes(self) -> list[str]:
        names = ["input"]
        for layer in range(self.layers):
            names += [*(f"a{layer}.h{head}" for head in range(self.heads)), f"m{layer}"]
        return [*names, "logits"]

    def stages(self) -> Iterator[Stage]:
        start = 0
        for layer in range(self.layers + 1):
            first = self.first_head(layer)
            attention = Stage(layer, first, self.heads, len(SLOTS), start)
            mlp = Stage(layer, first + self.heads, 1, 1, attention.edges.stop)
            yield from (
                (attention, mlp) if layer < self.layers else [Stage(layer, first, 1, 1, start)]
            )
            start = mlp.edges.stop

    @property
    def edge_count(self) -> int:
        return int(max(stage.edges.stop for stage in self.stages()))

    def edges(self) -> list[str]:
        nodes = self.nodes()
        return [
            f"{parent}->{child}{slot}"
            for stage in self.stages()
            for child in nodes[stage.nodes]
            for slot in ([f"<{own}>" for own in SLOTS] if stage.slots > 1 else [""])
            for parent in nodes[: stage.first]
        ]


class Stage(NamedTuple):
    """Nodes that run side by side: a layer's heads, its MLP, or the logits."""

    layer: int
    first: int
    size: int
    slots: int  # the inputs of each node
    start: int  # the number of its first edge

    @property
    def nodes(self) -> slice:
        return slice(self.first, self.first + self.size)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Of the edges into it: (node, slot, parent)."""
        return self.size, self.slots, self.first

    @property
    def edges(self) -> slice:
        return slice(self.start, self.start + self.size * self.slots * self.first)


def ends(edge: str) -> tuple[str, str, str]:
    """The parent, the child and the slot, which is empty unless the child is a head."""
    parent, _, child = edge.partition("->")
    child, _, slot = child.partition("<")
    return parent, child, slot.rstrip(">")
