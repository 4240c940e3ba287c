"""Put the question of `suffice circuit`, print its answers and write its files."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from suffice.answers.answer import Answer
from suffice.answers.circuit import Circuit
from suffice.circuits import Circuits
from suffice.cli import files
from suffice.cli.circuit_network import open_network, tables
from suffice.cli.circuit_prompts import open_transformer
from suffice.cli.circuit_usage import FILES, FOR_NETWORKS, FOR_PROMPTS, KINDS, spelled
from suffice.cli.exits import Status
from suffice.cli.messages import as_typed
from suffice.cli.output import Printer
from suffice.cli.recording import Recorder
from suffice.engines.choose_subject import names_a_transformer
from suffice.errors import BadInput
from suffice.files import replacing, write_whole
from suffice.optional import require_installed
from suffice.pictures.canvas import pyplot

_SUFFIXES = {"picture": (".png", ".svg", ".pdf"), "pruned": (".onnx", ".json"), "eap": (".json",)}


def answer(typed: dict[str, Any]) -> Status:
    hooked = names_a_transformer(typed["model"])
    for name in sorted(typed.keys() & (FOR_NETWORKS if hooked else FOR_PROMPTS)):
        model = "the name or folder of a transformer"
        model = (
            f"{typed['model']}, which is no file and so is taken for {model}"
            if hooked
            else f"a file. It needs {model}"
        )
        raise BadInput(f"{spelled(name)} does not go with {model}.")
    _check_files(typed)
    for name in typed.keys() & {"check", "units", "among"}:
        typed[name] = _units(typed[name], name)
    recorder = Recorder(typed["record"], {}) if "record" in typed else None
    printer = Printer("json" if "as_json" in typed else "words", False, recorder)
    circuits, read = (open_transformer if hooked else open_network)(typed)
    if isinstance(read.get("check"), Path):
        read["check"] = circuits.read_eap(read["check"])
    with as_typed():
        found = _ask(circuits, read)
        if not isinstance(found, Answer):
            status = printer.show((None, circuit) for circuit in found)
            return status if found.complete else Status.INCOMPLETE
    status = printer.show([(None, found)])
    if isinstance(found, Circuit) and found.units is not None:
        _write(found, typed)
    return Status.INTERRUPTED if getattr(found, "interrupted", False) else status


def _check_files(typed: dict[str, Any]) -> None:
    """Before the search, which may take long."""
    written = [typed[name] for name in (*FILES, "record") if name in typed]
    read = [Path(typed["model"]), typed.get("reference"), typed.get("domain")]
    files.check_paths(written, [*read, *tables(typed).values()])
    if "overwrite" not in typed:
        files.refuse_existing(written)
    for name, suffixes in _SUFFIXES.items():
        if name in typed and typed[name].suffix.lower() not in suffixes:
            raise BadInput(f"--{name} is {typed[name]}. End it with {' or '.join(suffixes)}.")
    graphed = typed["kind"] == "sufficient" and typed.get("units", "").lower() not in (
        "neurons",
        "blocks",
    )
    if "eap" in typed and not graphed:
        raise BadInput("--eap holds sufficient circuits of heads or edges. Leave it out.")
    if "picture" in typed:
        pyplot().switch_backend("agg")
    if "pruned" in typed and typed["pruned"].suffix.lower() == ".onnx":
        require_installed("Writing ONNX", "onnx")


def _units(text: str, name: str) -> Any:
    """As "1:0,1:3", or as an answer prints them. A single word stays as it is."""
    if name == "units" and text.isalpha():
        return text.lower()
    if name == "check" and text.lower().endswith(".json"):
        return Path(text)
    words = re.findall(r"[^,;\s]+", text)
    if words and all(
        "->" in own or re.fullmatch(r"\d{1,18}", own) for own in words
    ):  # edges, or blocks
        return [own if "->" in own else int(own) for own in words]
    pair = r"(\d{1,18})\s*[:.]\s*(\d{1,18})|[(\[]\s*(\d{1,18})\s*,\s*(\d{1,18})\s*[)\]]"
    if rest := re.sub(pair, "", text).strip(",; []\t\r\n"):
        raise BadInput(f"--{name} has {rest!r:.40}. Give LAYER:INDEX pairs, such as 1:0,1:3.")
    return [tuple(map(int, filter(None, own))) for own in re.findall(pair, text)]


def _ask(circuits: Circuits, typed: dict[str, Any]) -> Any:
    def given(*names: str) -> dict[str, Any]:
        return {name: typed[name] for name in names if name in typed}

    name, limits = typed["kind"], given("time_limit", "effort")
    if "robust" in typed:
        return circuits.is_robust(typed["robust"], **given("among"), **limits)
    if "robustness" in typed:
        return circuits.robustness(**given("among"), **limits)
    if name == "gnostic":
        limits |= given("causal", "among")
        return circuits.gnostic(typed["data"], typed.get("off", ()), typed["level"], **limits)
    kind = getattr(circuits, name)(**given(*KINDS[name]))
    limits |= given("size", "at_most", "exactly")
    if "check" in typed:
        return kind.check(typed["check"], **limits)
    return (kind.count if "count" in typed else kind.all if "every" in typed else kind.find)(
        **limits
    )


def _write(circuit: Circuit, typed: dict[str, Any]) -> None:
    if "dot" in typed:
        write_whole(typed["dot"], [circuit.to_dot()])
    if "picture" in typed:
        figure = circuit.plot().figure
        with replacing(typed["picture"]) as draft:
            figure.savefig(draft, format=typed["picture"].suffix[1:].lower(), dpi=150)
        pyplot().close(figure)
    if "eap" in typed:
        circuit.to_eap(typed["eap"])
    if "pruned" in typed:
        circuit.pruned().save(typed["pruned"])
