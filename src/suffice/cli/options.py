"""The commands' options. One that nothing else takes goes to the query as a keyword argument."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from typing import Any

import click

from suffice.budget import DEFAULT_TIME_LIMIT

Command = Callable[..., Any]
Option = Callable[[Command], Command]

PATH = click.Path(path_type=Path, readable=False)  # The readers say what is wrong with a file.
_file = partial(click.option, type=PATH)
_count = partial(click.option, type=click.IntRange(min=0), metavar="N")
_amount = partial(click.option, type=click.FloatRange(min=0))
_names = partial(click.option, multiple=True, metavar="A,B")
_flag = partial(click.option, is_flag=True)

features = _names("--features", help='The columns said to suffice; "" for none.')
rule = _file("--rule", metavar="FILE", help="A TOML file of conditions and their prediction.")
codes = _names("--codes", help="The columns of DATA that hold each row's reason codes.")
fixed = _names("--features", required=True, help='The columns to fix; "" for none.')
measure = click.option(
    "--measure",
    metavar="WORD",
    help="How free columns are drawn: uniform, or by the columns or the rows of --reference.  "
    "[default: uniform]",
)
everywhere = _flag("--global", "everywhere", help="Ask about every input. It needs no DATA.")

# For each claim's option, the query and the argument that takes its columns.
QUERY_OF_CLAIM = {
    "features": ("is_sufficient", "features"),
    "can_flip": ("can_flip", "features"),
    "biased": ("is_biased", "protected"),
    "necessary": ("is_necessary", "feature"),
    "redundant": ("is_redundant", "feature"),
    "increasing": ("is_monotone", "feature"),
    "decreasing": ("is_monotone", "feature"),
}
CLAIMS: tuple[Option, ...] = (
    features,
    _names("--can-flip", help="Changing only these can flip it; with --global, at every input."),
    _names("--biased", help="These alone can change it; with --global, at some input."),
    _names("--necessary", metavar="A", help="Every reason has this column."),
    _names("--redundant", metavar="A", help="No minimal reason has it; --global: it never counts."),
    _names("--increasing", metavar="A", help="Raising this column never lowers a prediction."),
    _names("--decreasing", metavar="A", help="Raising this column never raises a prediction."),
    rule,
)

REASON: tuple[Option, ...] = (
    _flag("--widen", help="Give intervals and sets of categories, as wide as can be."),
    _flag("--ranked", help="Also order the reason's features, the most decisive first."),
    click.option(
        "--share",
        type=click.FloatRange(0, 1, min_open=True),
        metavar="S",
        help="Keep the prediction on only this share of completions, such as 0.95.",
    ),
    measure,
)

ADVICE: tuple[Option, ...] = (
    click.option(
        "--target",
        metavar="CLASS",
        help="The class or band to reach, or a number or LOW..HIGH.  [default: any other]",
    ),
    _names("--keep", help="Columns that must not change."),
    _names("--only-up", help="Columns that must not fall."),
    _names("--only-down", help="Columns that must not rise."),
    _names(
        "--change",
        metavar="A[=VALUES]",
        help="The only columns that may move, and to where: A=LOW..HIGH or A=x,y.",
    ),
    _names("--cost", metavar="A=N|distance", help="Find the cheapest change at these costs."),
    _amount("--margin", metavar="M", help="How far past the threshold the change must lead."),
    _flag("--allow-missing", help="Let a change blank a value, where the domain does."),
)

SEARCH: tuple[Option, ...] = (
    click.option(
        "--size",
        metavar="WORD",
        help="minimal (no column can be left out) or smallest.  [default: minimal]",
    ),
    _count("--at-most", help="Find a set of at most N columns, or prove that none exists."),
    _names("--order", help="The columns to try to leave out first."),
    _flag("--all", "every", help="List every minimal set, as each is found."),
)

_DECISION: tuple[Option, ...] = (
    click.option(
        "--threshold",
        metavar="[CLASS=]CUT",
        help="Pick the class from that probability up, or cut a prediction. Several make bands.",
    ),
    _amount("--tolerance", metavar="D", help="How far a regressor's prediction may move."),
    _names("--classes", help="Names for the classes or bands, in order."),
    _flag("--trust-pickle", help="Load a pickle or joblib MODEL, which runs its code."),
)

_SETTINGS: tuple[Option, ...] = (
    _file("--reference", metavar="TABLE", help="Free columns range over the values of this table."),
    _file("--domain", metavar="FILE", help="A TOML file of ranges, groups and constraints."),
    _amount("--radius", metavar="R", help="Free columns stay within R of the row."),
    _amount(
        "--time-limit",
        metavar="S",
        help=f"Seconds a row; inf for no limit.  [default: {DEFAULT_TIME_LIMIT:g}]",
    ),
    _amount("--total-time", metavar="S", help="Seconds for all rows together, easy ones first."),
    _count("--effort", help="Search steps a row, in place of seconds, so that answers repeat."),
    click.option("--jobs", "n_jobs", type=int, metavar="N", help="Workers; -1 for every core."),
    _flag("--json", "as_json", help="Print one JSON object a line."),
    _flag("--csv", "as_csv", help="Print a table that is safe to open in a spreadsheet."),
    _file(
        "--output",
        "-o",
        metavar="FILE",
        help="Write a .csv, .parquet or .jsonl file. If it is killed, the same command resumes.",
    ),
    click.option("--id", metavar="COLUMN", help="A column of DATA to carry into each answer."),
    click.option("--decisions", metavar="COLUMN", help="The logged decisions, to check ours by."),
    _file("--record", metavar="FILE", help="Also write a record of each answer, for verify."),
    _flag("--proof", help="Add a tree of splits to each record, to be checked without a search."),
    _flag("--overwrite", help="Replace the files of --output and --record."),
)


def for_rows(*own: Option, also_global: bool = True) -> Option:
    """What every question about the rows of a table takes, with the command's own options."""
    every = (
        click.argument("model", type=PATH),
        click.argument("data", type=PATH, required=not also_global),
        click.option("--row", type=int, metavar="N", help="One row, from 0.  [default: every row]"),
        *[everywhere] * also_global,
        *own,
        *_DECISION,
        *_SETTINGS,
    )
    return lambda command: reduce(lambda inner, option: option(inner), reversed(every), command)
