"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

from __future__ import annotations

import gc
import io
import sys
from typing import Any

import click

from suffice.cli import options, reporting
from suffice.cli.circuit import circuit
from suffice.cli.exits import ReportingGroup, Status
from suffice.cli.verifying import verify

# Imports make many objects and little garbage, so collecting at the usual 700 only slows start-up.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


@click.group(cls=ReportingGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="suffice")
def commands() -> None:
    """Prove which columns force a model's prediction, and what flips it.

    MODEL is a file saved by skops, XGBoost, LightGBM or CatBoost; a network in ONNX; or a
    diagram, perceptron or network in JSON. DATA is a CSV, TSV, xlsx or Parquet table of the rows
    to explain.

    Exit status: 0 answered, 1 a checked claim is refuted, 2 bad input or usage, 3 some answer is
    incomplete.
    """


@commands.command()
@options.for_rows(*options.SEARCH, *options.REASON)
def why(**given: Any) -> Status:
    """Find columns that force the prediction."""
    if given["measure"] and given["share"] is None:
        raise click.UsageError("--measure goes with --share.")
    return _ask("why", given)


@commands.command()
@options.for_rows(*options.SEARCH, *options.ADVICE)
def why_not(**given: Any) -> Status:
    """Find a change that flips the prediction."""
    return _ask("why_not", given)


@commands.command()
@options.for_rows(*options.CLAIMS)
def check(**given: Any) -> Status:
    """Prove or refute one claim about some columns, or a rule."""
    claims = {name: given.pop(name) for name in ("rule", *options.QUERY_OF_CLAIM)}
    if len(made := [name for name, value in claims.items() if value]) != 1:
        listed = ", ".join(f"--{name.replace('_', '-')}" for name in [*claims][1:])
        raise click.UsageError(f"Give one claim: {listed} or --rule.")
    (claim,) = made
    if claim in ("rule", "increasing", "decreasing"):
        if given["row"] is not None:
            raise click.UsageError(f"--row does not go with --{claim}, which is about every input.")
        if claim == "rule" and given["data"]:
            raise click.UsageError("Give either DATA and --features, or --rule without DATA.")
        given["everywhere"] = True
    if claim == "rule":
        return _ask("implies", given | {"rule": claims[claim]})
    return _ask(options.QUERY_OF_CLAIM[claim][0], given | {claim: claims[claim]})


@commands.command()
@options.for_rows()
def features(**given: Any) -> Status:
    """Sort the columns into necessary, relevant and redundant."""
    return _ask("features", given)


@commands.command()
@options.for_rows(options.fixed, options.measure)
def count(**given: Any) -> Status:
    """Count how often the prediction stays when only some columns are fixed."""
    return _ask("completions", given)


@commands.command()
@options.for_rows(options.features, options.codes, also_global=False)
def audit(**given: Any) -> Status:
    """Prove or refute reason codes, and name what they lack."""
    if bool(given["features"]) == bool(given["codes"]):
        raise click.UsageError("Give either --codes, for each row's own, or --features, for all.")
    return _ask("audit", given)


commands.add_command(circuit)
commands.add_command(reporting.report)
commands.add_command(verify)


@commands.command()
def demo() -> None:
    """Show a reason, a flip and a refuted claim on a real table."""
    from suffice.cli.demo import show_demo

    show_demo()


def _ask(query: str, given: dict[str, Any]) -> Status:
    form = _form(given)
    if not given.pop("everywhere", False):
        if given["data"] is None:
            raise click.UsageError("Give DATA, the rows to ask about, or --global for every input.")
    elif given["row"] is not None or given.get("ranked"):
        option = "--ranked" if given["row"] is None else "--row"
        raise click.UsageError(f"{option} does not go with --global, which is about every input.")
    else:
        given["data"] = None  # It holds rows to explain, and so has no say in the domain.
    if given["proof"] and given["record"] is None:
        raise click.UsageError("--proof goes with --record.")
    if given["proof"] and given["total_time"] is not None:
        raise click.UsageError("--total-time would not cover --proof. Use --time-limit.")
    row, every = given.pop("row"), given.pop("every", False)
    output, overwrite = given.pop("output"), given.pop("overwrite")
    for name in "output", "id", "decisions", "total_time":
        if (output if name == "output" else given[name]) is not None and given["data"] is None:
            raise click.UsageError(f"--{name.replace('_', '-')} is for the rows of DATA.")
    if output is None:
        from suffice.cli.ask import ask

        return ask(query, row=row, form=form, every=every, overwrite=overwrite, **given)
    if row is not None or every:
        raise click.UsageError("--output writes one line for every row. Leave out --row and --all.")
    if form != "words":
        raise click.UsageError(f"The name of --output sets its format. Leave out --{form}.")
    from suffice.cli.batches.running import run

    return run(query, output, overwrite, given)


def _form(given: dict[str, Any]) -> str:
    """Takes the options that choose it out of `given`."""
    as_json, as_csv = given.pop("as_json"), given.pop("as_csv")
    if as_json and as_csv:
        raise click.UsageError("Give either --json or --csv.")
    return "json" if as_json else "csv" if as_csv else "words"


def main() -> None:
    """Run the commands as a process of their own."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error always does
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        commands(prog_name="suffice")
    finally:
        gc.freeze()  # The interpreter would otherwise walk every object several times as it ends.
