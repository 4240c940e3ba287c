"""The command `report`. It imports what it needs when it runs, so that `--help` is instant."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from suffice.cli import options
from suffice.cli.exits import Status
from suffice.errors import BadInput
from suffice.reports import TOTAL_TIME

# Of what the questions about rows take, these suit a report too.
_SHARED = (
    *("model", "data", "target", "keep", "only_up", "only_down", "change", "cost", "margin"),
    *("allow_missing", "threshold", "tolerance", "classes", "trust_pickle", "reference", "domain"),
    *("radius", "time_limit", "effort", "n_jobs"),
)
_asking = click.command()(options.for_rows(*options.ADVICE, also_global=False)(lambda: None))


@click.command(params=[param for param in _asking.params if param.name in _SHARED])
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    required=True,
    metavar="FILE",
    help="The page to write. Only an earlier report is replaced.",
)
@click.option("--protected", multiple=True, metavar="A,B", help="Test each of these by itself.")
@click.option("--id", "id_column", metavar="COLUMN", help="The column that names each row.")
@click.option("--title", metavar="TEXT", help="The heading.  [default: the files' names]")
@click.option("--size", metavar="WORD", help="Of reasons: minimal or smallest.  [default: minimal]")
@click.option("--no-widen", is_flag=True, help="Give each row's own values in place of intervals.")
@click.option(
    "--total-time",
    type=click.FloatRange(min=0),
    metavar="S",
    help=f"Seconds for all searches; inf for no limit.  [default: {TOTAL_TIME:g}]",
)
def report(
    *,
    data: Path,
    output: Path,
    protected: tuple[str, ...],
    id_column: str | None,
    title: str | None,
    no_widen: bool,
    **given: Any,
) -> Status:
    """Write one page of reasons, flips and rules for a reviewer."""
    from suffice.cli import arguments, spelling
    from suffice.cli.data import Table
    from suffice.cli.messages import as_typed
    from suffice.cli.reading import check_rows
    from suffice.cli.subject import load
    from suffice.reports import making

    making.check_target(output)
    subject, typed = load(**given)
    table = Table(data, subject, id_column, None, [])
    making.check_size(len(frame := table.whole()), len(subject.columns))
    rows = table.inputs(frame)
    if id_column is not None:
        if None in (ids := table.ids(frame)):
            raise BadInput(f"{data}: the --id column {id_column!r} has an empty cell. Fill it in.")
        rows = rows.set_axis(ids)
    check_rows(rows, subject.reading, data)
    names = spelling.find_all(protected, subject.features, "--protected")
    limits = "size", "time_limit", "effort", "total_time", "n_jobs"
    own = {name: typed.pop(name) for name in limits if name in typed}
    advice, from_file = arguments.for_query("why_not", typed, subject, everywhere=False)
    own |= {"title": title or f"{given['model'].name} on {data.name}", "widen": not no_widen}
    with as_typed(from_file):
        made = making.report(subject.explainer(), rows, output, names, why_not=advice, **own)
    click.echo(made)
    return Status.ANSWERED if made.complete else Status.INCOMPLETE
