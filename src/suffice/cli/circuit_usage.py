"""Which options of `suffice circuit` go together."""

from __future__ import annotations

from typing import Any

import click

# Each kind, and the options that are its own.
KINDS = {
    "sufficient": ("max_width", "max_depth"),
    "ablation": ("on", "keep_layers", "among"),
    "clamping": ("value", "among"),
    "patching": ("source", "among"),
    "necessary": ("each", "among"),
    "gnostic": ("off", "level", "causal", "among"),
}
QUESTIONS = "check", "count", "every", "robust", "robustness"
FILES = "dot", "picture", "pruned", "eap"
# The options that only one sort of model takes.
FOR_PROMPTS = (
    *("share", "two_sided", "kl", "top", "per_prompt", "no_space", "hold_back", "positions"),
    *("scored", "batch_size", "device", "eap"),
)
FOR_NETWORKS = (
    *("everywhere", "threshold", "tolerance", "classes", "trust_pickle", "reference", "domain"),
    *("radius", "pruned", "record"),
)


def check_usage(typed: dict[str, Any]) -> None:
    kind, questions = typed["kind"], [name for name in QUESTIONS if name in typed]
    if ("data" in typed) == ("everywhere" in typed):
        raise click.UsageError("Give either DATA, the inputs, or --global for every input.")
    others = {name for own in KINDS.values() for name in own} - set(KINDS[kind])
    sizes = {"size", "at_most", "exactly"}
    clashes = {
        f"--kind {kind}": others | ({"robust", "robustness"} if kind != "ablation" else set())
    }
    if kind == "gnostic":
        clashes["--kind gnostic"] |= {
            *QUESTIONS,
            *sizes,
            "everywhere",
            "radius",
            "pruned",
            "record",
        }
    if "everywhere" in typed:
        clashes["--global"] = {"rows"}
    criteria = {"kl": {"top"}, "top": {"per_prompt"}}
    for name in typed.keys() & criteria.keys():
        clashes[spelled(name)] = {"share", "two_sided", "no_space", *criteria[name]}
    if "held_out" in typed:
        clashes["--held-out"] = {"hold_back"}
    for name in questions:
        robust = sizes | {"on", "keep_layers"}
        unused = {"check": sizes - {"size"}, "count": set(), "every": {"exactly"}}.get(name, robust)
        clashes[spelled(name)] = {*QUESTIONS, *FILES, *unused} - {name}
        clashes[spelled(name)] |= {"record"} if name in ("count", "robustness") else set()
    for option, names in clashes.items():
        for name in sorted(names & typed.keys()):
            raise click.UsageError(f"{spelled(name)} does not go with {option}.")
    needed = {"clamping": "value", "patching": "source", "gnostic": "level"}.get(kind)
    if needed and needed not in typed:
        raise click.UsageError(f"--kind {kind} needs {spelled(needed)}.")


def spelled(name: str) -> str:
    return {"every": "--all", "everywhere": "--global"}.get(name, f"--{name.replace('_', '-')}")
