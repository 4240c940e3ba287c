"""Circuits in the JSON of EAP-IG, which the MIB benchmark uses too."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from suffice.errors import BadInput
from suffice.models.units import Unit
from suffice.models.wiring import MOST_EDGES, Wiring, ends
from suffice.readers import documents
from suffice.readers.files import LARGEST_FILE
from suffice.readers.refusals import Damaged, require


def graph(wiring: Any, running: Collection[Unit]) -> dict[str, Any]:
    """Of the heads or edges that run. The format wants scores: 1 inside, and 0 outside."""
    _require_graph(wiring)
    edges = wiring.edges()
    if wiring.unit == "edges":
        inside = set(map(str, running))
        nodes = {"logits", *(node for edge in inside for node in ends(edge)[:2])}
    else:
        heads, kept = _heads(wiring), set(running)
        nodes = {name for name in wiring.nodes() if name not in heads or heads[name] in kept}
        inside = {edge for edge in edges if ends(edge)[0] in nodes}
    return {
        "cfg": _shape(wiring),
        "nodes": {name: {"in_graph": name in nodes} for name in wiring.nodes()},
        "edges": {own: {"score": float(own in inside), "in_graph": own in inside} for own in edges},
    }


def read(wiring: Any, source: Any, top: int | None, absolute: bool) -> tuple[Unit, ...]:
    """The heads or edges that are in the graph, or else the `top` by their scores."""
    _require_graph(wiring)
    name = "This graph" if isinstance(source, Mapping) else f"{source!s:.200}"
    try:
        document = source if isinstance(source, Mapping) else _document(source)
        _check(wiring, document)
        if wiring.unit == "edges":
            chosen = _chosen(document["edges"], top, absolute)
            return tuple(edge for edge in wiring.edges() if edge in chosen)
        heads = _heads(wiring)
        chosen = _chosen({k: v for k, v in document["nodes"].items() if k in heads}, top, absolute)
        if top is None:
            _require_whole_nodes(wiring, document, chosen | (set(wiring.nodes()) - set(heads)))
        return tuple(unit for node, unit in heads.items() if node in chosen)
    except Damaged as error:
        raise BadInput(f"{name} cannot be read as a circuit of this model: {error}.") from error


def _require_graph(wiring: Any) -> None:
    if not (isinstance(wiring, Wiring) and wiring.causal and wiring.unit in ("heads", "edges")):
        raise BadInput(
            "The format of EAP-IG holds the heads or the edges of a causal language model. Use "
            "such a model, with units='heads' or 'edges'."
        )
    if wiring.edge_count > MOST_EDGES:
        raise BadInput(f"This model has {wiring.edge_count:,} edges. The limit is {MOST_EDGES:,}.")


def _shape(wiring: Wiring) -> dict[str, Any]:
    sizes = {"n_layers": wiring.layers, "n_heads": wiring.heads, "d_model": wiring.width}
    return sizes | {"parallel_attn_mlp": False}


def _heads(wiring: Wiring) -> dict[str, Unit]:
    pairs = ((layer, head) for layer in range(wiring.layers) for head in range(wiring.heads))
    return {f"a{layer}.h{head}": (layer, head) for layer, head in pairs}


def _document(source: Any) -> Any:
    if not (isinstance(source, str | os.PathLike) and os.path.isfile(source)):
        raise BadInput(f"There is no file at {source!s:.200}. Give the path of a JSON file.")
    path = Path(source)
    require(path.stat().st_size <= LARGEST_FILE, f"it is over {LARGEST_FILE >> 20} MiB")
    try:
        return documents.decode(path.read_bytes())
    except OSError as error:
        raise BadInput(f"{path} cannot be opened: {error.strerror}.") from error


def _check(wiring: Wiring, document: Any) -> None:
    for key in "cfg", "nodes", "edges":
        present = isinstance(document, Mapping) and isinstance(document.get(key), Mapping)
        require(present, f'it has no object "{key}"')
    for key, size in _shape(wiring).items():
        stated = document["cfg"].get(key)
        require(stated == size, f"its {key} is {stated!r:.40}, and the model's is {size}")
    for key, known in ("nodes", set(wiring.nodes())), ("edges", set(wiring.edges())):
        for name, own in document[key].items():
            require(name in known, f"its {key} include {name!r:.60}, which the model lacks")
            flagged = isinstance(own, Mapping) and own.get("in_graph") in (True, False)
            require(flagged, f'{name} has no "in_graph" of true or false')
            dimensions = own.get("neurons", [])
            whole = not own["in_graph"] or (isinstance(dimensions, list) and all(dimensions))
            require(whole, f"it keeps only some output dimensions of {name}, which are not units")


def _chosen(entries: Mapping[str, Any], top: int | None, absolute: bool) -> set[str]:
    if top is None:
        return {name for name, own in entries.items() if own["in_graph"]}
    scores = {}
    for name, own in entries.items():
        score = own.get("score")
        require(
            isinstance(score, int | float) and -math.inf < score < math.inf, f"{name} has no score"
        )
        scores[name] = abs(score) if absolute else score
    require(top <= len(scores), f"it scores {len(scores):,} units, and top is {top:,}")
    return set(sorted(scores, key=scores.__getitem__, reverse=True)[:top])


def _require_whole_nodes(wiring: Wiring, document: Any, nodes: set[str]) -> None:
    """Its heads alone would be a larger circuit than the file holds, and might pass for it."""
    inside = _chosen(document["edges"], None, False)
    present = _chosen(document["nodes"], None, False) | {"logits"}
    between = (edge for edge in wiring.edges() if nodes.issuperset(ends(edge)[:2]))
    whole = nodes <= present and (not inside or inside.issuperset(between))
    require(whole, "it leaves out MLPs or single edges. Read it with units='edges'")
