"""The command `circuit`. It imports what it needs when it runs, so that `--help` is instant."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import click

from suffice.budget import CIRCUIT_TIME_LIMIT
from suffice.cli import options
from suffice.cli.circuit_usage import FOR_NETWORKS, KINDS, check_usage
from suffice.cli.exits import Status

_PATH = click.Path(path_type=Path, readable=False)
_file = partial(click.option, type=_PATH, metavar="FILE")
_table = partial(click.option, type=_PATH, metavar="TABLE")
_count = partial(click.option, type=click.IntRange(min=0), metavar="N")
_flag = partial(click.option, is_flag=True)
_units = partial(click.option, metavar="1:0,1:3")

_SHARED = *FOR_NETWORKS, "as_json"
_asking = click.command()(options.for_rows()(lambda: None))


@click.command(params=[param for param in _asking.params if param.name in _SHARED])
@click.argument("model")
@click.argument("data", type=_PATH, required=False)
@click.option("--rows", metavar="0..19,25", help="The rows of DATA to use.  [default: all]")
@click.option(
    "--kind",
    type=click.Choice(KINDS, case_sensitive=False),
    help="What the units must do.  [default: sufficient]",
)
@click.option(
    "--size",
    metavar="WORD",
    help="valid, quasi-minimal, irreducible, minimal or smallest.  [default: irreducible]",
)
@_count("--at-most", help="Only sets of at most N units.")
@_count("--exactly", help="Only sets of exactly N units.")
@_units("--check", help='Prove or refute that these units are such a set; "" for none.')
@_flag("--count", help="Count such sets.")
@_flag("--all", "every", help="List every such set, the smallest first.")
@_count("--robust", help="Prove or refute that removing up to N units changes nothing.")
@_flag("--robustness", help="Find the largest such N.")
@_units("--units", help="What a circuit is made of.  [default: hidden neurons, or heads]")
@_units("--among", help="The units to choose from.")
@click.option(
    "--removed",
    metavar="zero|mean|TABLE",
    help="What a removed unit outputs; a table holds counterfactuals, or prompts to average.  "
    "[default: zero, or the column counterfactual]",
)
@_table("--held-out", help="Other inputs, on which the answer is scored.")
@click.option(
    "--hold-back",
    type=click.FloatRange(0, 1, max_open=True),
    metavar="SHARE",
    help="prompts: the share of DATA to use as --held-out.  [default: 0.25]",
)
@click.option(
    "--share",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="S",
    help="prompts: the share of the logit difference to keep.  [default: 0.85]",
)
@_flag("--two-sided", help="prompts: nor may the share pass 1 by more than it may fall short.")
@click.option("--kl", type=float, metavar="NATS", help="prompts: keep the KL divergence this low.")
@_flag("--top", help="prompts: keep the top prediction of each.")
@_flag("--per-prompt", help="prompts: --share or --kl holds for each, and not for their mean.")
@_flag("--no-space", help="prompts: put no space before an answer or distractor.")
@click.option("--positions", metavar="4,-1", help="prompts: replace units at these tokens only.")
@click.option("--scored", type=int, metavar="N", help="prompts: the token whose logits count.")
@click.option("--batch-size", type=click.IntRange(min=1), metavar="N", help="prompts: at once.")
@click.option("--device", metavar="NAME", help="prompts: such as cuda.  [default: cpu]")
@_count("--max-width", help="sufficient: the most units in one layer.")
@_count("--max-depth", help="sufficient: the most layers with any.")
@click.option("--on", metavar="every|some", help="ablation: the inputs that must change.")
@_flag("--keep-layers", help="ablation: leave no layer empty.")
@click.option("--value", metavar="NUMBER", help="clamping: the value to hold the units at.")
@_table("--source", help="patching: the input to copy from, or one for each.")
@_flag("--each", help="necessary: meet every circuit of any one input.")
@_table("--off", help="gnostic: the inputs on which the units stay below --level.")
@click.option("--level", type=float, metavar="X", help="gnostic: what they reach on all of DATA.")
@_flag("--causal", help="gnostic: only units whose removal changes the behaviour.")
@click.option(
    "--time-limit",
    type=click.FloatRange(min=0),
    metavar="S",
    help=f"Seconds; inf for no limit.  [default: {CIRCUIT_TIME_LIMIT:g}]",
)
@_count("--effort", help="Search steps, in place of seconds, so that answers repeat.")
@_file("--dot", help="Also write the circuit for Graphviz.")
@_file("--picture", help="Also draw it, as .png, .svg or .pdf.")
@_file("--pruned", help="Also write it as a network of its own, in .onnx or .json.")
@_file("--eap", help="Also write its heads or edges in the JSON of EAP-IG and MIB.")
@_flag("--overwrite", help="Replace those files.")
def circuit(**given: Any) -> Status:
    """Find the units of a network that carry or break a behaviour.

    MODEL is a ReLU network's file, and DATA its inputs. Or it is a Hugging Face name or folder, and
    DATA has the columns prompt, counterfactual, answer and distractor.
    """
    typed = {name: own for name, own in given.items() if own is not False and own not in (None, ())}
    typed["kind"] = "ablation" if typed.keys() & {"robust", "robustness"} else "sufficient"
    typed["kind"] = given["kind"] or typed["kind"]
    check_usage(typed)
    from suffice.cli.circuit_answers import answer

    return answer(typed)
