"""The transformer and the tables of prompts of `suffice circuit`, as `Circuits` takes them."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from suffice.circuits import Circuits, HeldOut
from suffice.cli.circuit_network import row_numbers, tables
from suffice.cli.tables import read_table
from suffice.engines.choose_subject import require_transformers
from suffice.engines.units.criteria import KL, TOP, LogitDifference
from suffice.engines.units.subject import Mean
from suffice.errors import BadInput

_HELD_BACK = 0.25
_OPTIONS = {"units", "scored", "batch_size"}
_WITHOUT = {
    "counterfactual": "--removed zero or mean needs no counterfactual",
    "answer": "--kl and --top need no answer or distractor",
}


def open_transformer(typed: dict[str, Any]) -> tuple[Circuits, dict[str, Any]]:
    """With the options again, in which each table has become a list of prompts."""
    paths, removal = tables(typed), typed.get("removed", "").lower()
    columns = ["prompt", *["counterfactual"] * (not removal)]
    columns += [] if typed.keys() & {"kl", "top"} else ["answer", "distractor"]
    frames = {
        name: _table(path, columns if name in ("data", "held_out") else ["prompt"])
        for name, path in paths.items()
    }
    if "rows" in typed:
        frames["data"] = frames["data"].iloc[row_numbers(typed["rows"], len(frames["data"]))]
    options = {name: typed[name] for name in typed.keys() & _OPTIONS}
    if "positions" in typed:
        options["positions"] = _positions(typed["positions"])

    require_transformers()
    from suffice.engines.transformer import loading

    with loading.quietly():
        model = loading.load_model(typed["model"], typed.get("device", "cpu"))
        if model.main_input_name != "input_ids":
            raise BadInput(f"{typed['model']} does not take text. Use it from Python.")
        options["tokenizer"] = loading.load_tokenizer(typed["model"])
    shared = Mean(frames["removed"].prompt.tolist()) if "removed" in frames else removal

    def task(rows: pd.DataFrame) -> HeldOut:
        removed = shared or rows.counterfactual.tolist()
        return HeldOut(rows.prompt.tolist(), removed, _keeps(typed, rows, model))

    def circuits(rows: pd.DataFrame, held: pd.DataFrame | None) -> Circuits:
        inputs, removed, keeps = task(rows)
        # Held-out prompts are scored with the mean of the searched ones.
        other = None if held is None else task(held)._replace(**{"removed": None} if shared else {})
        return Circuits(model, inputs, removed=removed, keeps=keeps, held_out=other, **options)

    searched, held = _split(typed, frames["data"], frames.get("held_out"))
    read = {name: frame.prompt.tolist() for name, frame in frames.items()}
    try:
        return circuits(searched, held), typed | read
    except BadInput as error:
        # A number would count the prompts that are left after the split, so the text must do.
        raise BadInput(re.sub(r"^Prompt \d+ does", "A prompt does", str(error))) from error


def _table(path: Path, columns: list[str]) -> pd.DataFrame:
    try:
        frame = read_table(path, columns, columns)
    except BadInput as error:
        hints = [hint for name, hint in _WITHOUT.items() if repr(name) in str(error)]
        raise BadInput(" ".join([str(error), *(f"{hint}." for hint in hints)])) from error
    for row, column in np.argwhere(frame.isna().to_numpy())[:1].tolist():
        raise BadInput(
            f"{path}: row {row} has no {columns[column]}. Fill it in, or remove the row."
        )
    return frame


def _split(
    typed: dict[str, Any], rows: pd.DataFrame, held: pd.DataFrame | None
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """At random, since a table is often sorted; and the same way each time."""
    scored = typed["kind"] in ("sufficient", "ablation", "clamping")
    if held is not None or not scored or typed.keys() & {"count", "robust", "robustness"}:
        return rows, held
    distinct = rows.prompt.unique()
    if not (count := int(len(distinct) * typed.get("hold_back", _HELD_BACK))):
        return rows, None
    back = rows.prompt.isin(np.random.RandomState(0).permutation(distinct)[:count])
    print(
        f"Holding back {back.sum():,} of the {len(rows):,} prompts, to score the answer on. "
        "--hold-back 0 uses them all.",
        file=sys.stderr,
    )
    return rows[~back], rows[back]


def _keeps(typed: dict[str, Any], rows: pd.DataFrame, model: Any) -> Any:
    each = "per_prompt" in typed
    if "top" in typed or "kl" in typed:
        return KL(typed["kl"], each) if "kl" in typed else TOP
    if model.get_output_embeddings() is None:
        labels = model.config.label2id
        sides = [
            [labels.get(c, int(c) if c.isdecimal() else c) for c in rows[n]]
            for n in ("answer", "distractor")
        ]
    else:  # A cell loses the space with which most tokens begin.
        space = "" if "no_space" in typed else " "
        sides = [[space + cell for cell in rows[name]] for name in ("answer", "distractor")]
    return LogitDifference(sides[0], sides[1], typed.get("share", 0.85), "two_sided" in typed, each)


def _positions(text: str) -> list[int]:
    if not re.fullmatch(r"\s*-?\d{1,9}\s*(,\s*-?\d{1,9}\s*)*", text):
        raise BadInput(f"--positions is {text!r:.40}. Give numbers, such as 4,-1.")
    return [int(own) for own in text.split(",")]
